import subprocess

import pytest

from hindcheck import AuditError
from hindcheck.rules import RULES, hygiene


def run(rule, project):
    return RULES[rule](project=project)


def statuses(rule, project):
    return [finding.status for finding in run(rule, project)]


def test_committed_environments_and_archives_are_named_with_their_size(make, monkeypatch):
    monkeypatch.setattr(hygiene, "LARGE_ARCHIVE", 1000)
    files = {
        "my env/pyvenv.cfg": "home",
        "my env/lib/site-packages/a.py": "abc",
        "web/node_modules/x/node_modules/y/index.js": "",
        "conda/conda-meta/history": "",
        "old.tar.gz": b"x" * 1000,
        "data/prices.csv.gz": b"x" * 999,
        "data/prices.csv": b"x" * 5000,
        "env/trading.py": "",
    }
    found = {f.subject: f for f in run("committed-files", make(files, git=True))}
    assert set(found) == {"my env", "web/node_modules", "conda", "old.tar.gz"}
    assert {f.status for f in found.values()} == {"fail"}
    assert found["my env"].effect == {"files": 2, "bytes": 7}


def test_only_what_git_stores_counts(make, monkeypatch):
    monkeypatch.setattr(hygiene, "LARGE_ARCHIVE", 1000)
    files = {".gitignore": ".venv", ".venv/pyvenv.cfg": "", "data.zip": "an LFS pointer"}
    assert statuses("committed-files", make(files)) == ["not_checked"]
    make({}, git=True)
    assert statuses("committed-files", make({"data.zip": b"x" * 5000})) == ["pass"]


def test_a_repository_cannot_make_git_run_its_program(make):
    project = make({"a.py": ""}, git=True)
    subprocess.run(["git", "config", "core.fsmonitor", "touch ran"], cwd=project, check=True)
    assert statuses("committed-files", project) + statuses("undeclared-imports", project) == [
        "pass",
        "pass",
    ]
    assert not (project / "ran").exists()


def test_a_project_must_be_a_folder(tmp_path):
    with pytest.raises(AuditError, match="not a folder"):
        run("undeclared-imports", tmp_path / "absent")


PLACES = {
    "requirements.txt": "# models\n-r base.txt\nStatsModels{} ; os_name != 'x'  # why\n",
    "requirements/prod.txt": "statsmodels{} \\\n    --hash=sha256:ab\n",
    "dev-requirements.in": "statsmodels[docs]{}",
    "pyproject.toml": '[project]\ndependencies = ["statsmodels{}"]',
    "a/pyproject.toml": '[dependency-groups]\nx = ["statsmodels{}", {{include-group = "y"}}]',
    "b/pyproject.toml": '[tool.poetry.dependencies]\npython = "^3"\nstatsmodels = "{}"',
    "setup.py": 'NEEDS = ["statsmodels{}"]\nsetup(install_requires=NEEDS)',
    "setup.cfg": "[options]\ninstall_requires =\n    statsmodels{}",
    "Pipfile": '[packages]\nstatsmodels = {{version = "{}"}}',
    "environment.yml": "channels:\n- defaults\ndependencies:\n- pip:\n  - statsmodels{}\n",
    "Dockerfile": "RUN pip install -i mirror -q \\\n  'statsmodels{}' && true",
    "run.py": '# /// script\n# dependencies = ["statsmodels{}"]\n# ///\n',
}


@pytest.mark.parametrize("file", PLACES)
def test_requirements_are_read_wherever_people_put_them(make, file):
    project = make({"train.py": "import statsmodels.api", file: PLACES[file].format(">=0.14")})
    assert statuses("undeclared-imports", project) == ["pass"]
    [loose] = run("unpinned-versions", project)
    assert (loose.status, loose.effect) == ("warn", {"unpinned": 1, "requirements": 1})
    assert statuses("unpinned-versions", make({file: PLACES[file].format("==0.14.1")})) == ["pass"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_requirements_saved_on_windows(make, encoding):
    files = {"requirements.txt": "pandas==2.2.0\r\n".encode(encoding), "a.py": "import pandas"}
    assert statuses("undeclared-imports", make(files)) == ["pass"]


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"requirements.txt": "pandas", "uv.lock": ""}, "pass"),
        ({"requirements.txt": "pandas", "constraints.txt": "pandas==2.2.0"}, "pass"),
        ({"environment.yml": "dependencies:\n  - conda-forge::pandas=2.2.0=py311"}, "pass"),
        ({"requirements.txt": "git+https://example.org/a/b.git@v1"}, "pass"),
        ({"requirements.txt": "git+https://example.org/a/b.git"}, "warn"),
        ({"requirements.txt": "pandas==2.*"}, "warn"),
        ({"pyproject.toml": "[project"}, "not_checked"),
        ({"a.py": ""}, "not_checked"),
    ],
)
def test_what_counts_as_pinned(make, files, status):
    assert statuses("unpinned-versions", make(files)) == [status]


def test_a_certain_gap_fails_at_the_import(make):
    code = ["%matplotlib inline\nimport pandas", "!ls\nfrom tensorflow.keras import layers"]
    project = make({"requirements.txt": "pandas\npandas-stubs", "a.ipynb": code})
    assert statuses("undeclared-imports", project) == [
        "warn"
    ]  # what pandas-stubs brings is unknown
    [finding] = run("undeclared-imports", make({"requirements.txt": "pandas"}))
    assert (finding.status, str(finding.location)) == ("fail", "a.ipynb cell 3:2")
    assert "tensorflow" in finding.message


def test_a_package_with_a_similar_name_does_not_provide_a_common_one(make):
    project = make({"requirements.txt": "pytorch-tabnet\ntorch-summary", "a.py": "import torch"})
    assert statuses("undeclared-imports", project) == ["warn"]


HARMLESS = """
import os, numpy, yaml, sklearn, dotenv, keras, cv2, helpers, lib.tools
from . import sibling
try:
    import cupy
except ImportError:
    cupy = None
if TYPE_CHECKING:
    import polars
"""


def test_imports_that_a_fresh_install_satisfies_are_no_alarm(make):
    files = {
        "requirements.txt": "PyYAML\nscikit_learn\npython-dotenv\ntensorflow-cpu\nopencv-python",
        "train.py": HARMLESS,
        "src/helpers.py": "",
        "lib/tools.py": "",
        "tests/test_a.py": "import pytest",
        "venv/pyvenv.cfg": "",
        "venv/bin/tool.py": "import anything",
        "a.ipynb": [
            "%pip install -q ta",
            "import ta\nfrom google.colab import drive",
            "%%bash\n((",
        ],
    }
    assert statuses("undeclared-imports", make(files)) == ["pass"]


@pytest.mark.parametrize(
    "files",
    [
        {"old.py": "print 'a'"},
        {"a.R": ""},
        {"a.py": "", "Pipfile": "["},
        {"a.py": "", "b.ipynb": "{"},
    ],
)
def test_what_cannot_be_read_is_not_passed(make, files):
    assert statuses("undeclared-imports", make(files)) == ["not_checked"]
