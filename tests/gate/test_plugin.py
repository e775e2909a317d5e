import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

PROJECT = """
code = false
[[check]]
files = "predictions.csv"
strict = true
[[check]]
files = "gone.csv"
[[probe]]
pipeline = "train_leaky.py"
[[accept]]
rule = "skill"
reason = "A teaching example."
"""


@pytest.fixture
def run_pytest(sh):
    def run(*arguments, **how):
        plugins = ["-p", "hindcheck", "-p", "xdist"]
        return sh("pytest", *plugins, *arguments, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, **how)

    return run


@pytest.mark.slow
def test_the_items_are_the_findings_under_xdist_and_junit(example, audited, run_pytest):
    Path("hindcheck.toml").write_text(PROJECT)
    arguments = ["--audit", ".", "-n", "2", "--junitxml=out.xml", "--audit-report=out.md"]
    out = run_pytest(*arguments, code=1, GITHUB_ACTIONS="true")
    outcomes, findings = set(), []
    for case in ElementTree.parse("out.xml").iter("testcase"):
        findings.append(finding := json.loads(case.find("properties/property").get("value")))
        result = next((each.get("type", each.tag) for each in case if each.tag != "properties"), "")
        outcomes.add(("accepted" if "accepted" in finding else finding["status"], result))
    assert sorted(findings, key=str) == sorted(audited()[1], key=str)
    assert outcomes == {
        ("fail", "failure"),
        ("error", "error"),
        ("accepted", "pytest.xfail"),
        ("not_checked", "pytest.skip"),
        ("warn", ""),
        ("pass", ""),
    }
    assert "lookahead (train_leaky.py:8)" in out
    assert "center=True" in out
    assert "AuditWarning" in out
    assert out.count("::error file=train_leaky.py,line=8,") == 1
    assert "Traceback" not in out
    assert "items.py" not in out
    assert "hindcheck: FAIL" in Path("out.md").read_text(encoding="utf-8")


def test_k_chooses_and_the_projects_own_tests_still_run(example, run_pytest):
    Path("test_own.py").write_text("def test_skill(): pass")
    out = run_pytest("--audit", "predictions.csv", "-k", "skill", "-v", "-W", "error")
    assert "hindcheck::skill[" in out
    assert "test_own.py::test_skill PASSED" in out
    assert "2 passed" in out


def test_a_warning_does_not_have_python_load_the_forecast_file_as_source(example, run_pytest):
    Path("conftest.py").write_text(
        "import linecache\ndef pytest_unconfigure(): print('Loaded:', *linecache.cache)"
    )
    warnings, loaded = run_pytest("--audit", "predictions.csv").split("Loaded:")
    assert "AuditWarning" in warnings
    assert "predictions.csv" not in loaded


@pytest.mark.slow
def test_last_failed_runs_a_finding_again_and_a_deselected_one_is_owned_up_to(example, run_pytest):
    Path("hindcheck.toml").write_text(PROJECT)
    Path("test_own.py").write_text("def test_own(): pass")
    arguments = ["--audit", ".", "--audit-skip", "probe"]
    assert "exit code omits them" in run_pytest(*arguments, "-k", "own")
    assert "1 error" in run_pytest(*arguments, "-x", code=1)
    last_line = run_pytest(*arguments, "--lf", code=1).splitlines()[-1]
    assert ("1 error" in last_line, "passed" in last_line) == (True, False)


def test_one_file_needs_no_configuration_parser(example, run_pytest):
    Path("test_light.py").write_text(
        "import sys\ndef test_modules(): assert not {'pydantic', 'matplotlib'} & set(sys.modules)"
    )
    assert "1 passed" in run_pytest("--audit", "predictions.csv", "-k", "modules")


def test_a_bad_configuration_is_one_sentence(example, run_pytest):
    Path("hindcheck.toml").write_text("[[chek]]")
    out = run_pytest("--audit", ".", code=2)
    assert 'Did you mean "check"?' in out
    assert "Traceback" not in out


def test_an_unrelated_run_loads_nothing(tmp_path, run_pytest):
    (tmp_path / "test_light.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    heavy = ('hindcheck', 'pandas', 'numpy', 'pydantic', 'rich')\n"
        "    loaded = {name for name in sys.modules if name.startswith(heavy)}\n"
        "    loaded -= {'hindcheck._util', 'hindcheck._util.discovery'}\n"
        "    assert loaded == {'hindcheck', 'hindcheck.plugin'}\n"
    )
    assert "1 passed" in run_pytest(cwd=tmp_path)


@pytest.mark.parametrize("own", ["action='store_true'", "default='x'"])
def test_a_project_keeps_its_own_option_of_the_same_name(tmp_path, run_pytest, own):
    (tmp_path / "conftest.py").write_text(
        f"def pytest_addoption(parser): parser.addoption('--audit', {own})"
    )
    (tmp_path / "test_own.py").write_text(
        "def test_own(pytestconfig): assert pytestconfig.option.audit"
    )
    given = "--audit" if "store_true" in own else "--audit=y"
    assert "1 passed" in run_pytest(given, cwd=tmp_path)


def test_the_options_of_a_conftest_among_the_tests_are_still_found(example, run_pytest):
    Path("tests").mkdir()
    Path("tests/conftest.py").write_text("def pytest_addoption(parser): parser.addoption('--own')")
    assert "passed" in run_pytest("--audit", "predictions.csv", "--own=1")
