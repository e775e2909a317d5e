"""A probe's verdict is used again only while all that it rested on is the same."""

import http.server
import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
from functools import partial
from hashlib import sha256
from pathlib import Path

import pytest

from hindcheck import audit_project
from hindcheck.cli import main
from hindcheck.project import verdict_cache
from hindcheck.project.surroundings import Unsettled, marks_of
from tests.probe.sample_data import make_frames

SCRIPT = """\
import glob, os
import numpy as np, pandas as pd
import helper
close = pd.read_csv(sorted(glob.glob("data/*.csv"))[-1]).Close.values
ahead = int(os.environ.get("AHEAD", 0)) + os.path.exists("peek") + helper.AHEAD
{more}
actual, pred = close[200:290], close[199 + ahead:289 + ahead] * 1.001
print("MAE", np.abs(actual - pred).mean())
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder, library = tmp_path / "project", tmp_path / "site-packages"
    (folder / "data").mkdir(parents=True)
    (library / "thing-1.dist-info").mkdir(parents=True)
    (library / "thing.py").write_text("AHEAD = 0")
    (library / "thing-1.dist-info/RECORD").write_text("thing.py")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(library))
    monkeypatch.setenv(verdict_cache.FOLDER, str(tmp_path / "cache"))
    make_frames()["prices"].to_csv("data/a.csv")
    Path("helper.py").write_text("from thing import AHEAD")
    write()
    return folder


def write(more="", entry='pipeline = "train.py"'):
    Path("train.py").write_text(SCRIPT.format(more=more))
    Path("hindcheck.toml").write_text(f"code = false\n[[probe]]\n{entry}\nmax-runs = 5\n")


def append(path, text="\n"):
    with Path(path).open("a") as file:
        file.write(text)


@pytest.fixture
def is_kept(monkeypatch):
    """Whether an audit would use the kept verdict. It runs no probe to find out."""

    def ask():
        with monkeypatch.context() as patch:
            patch.setattr("hindcheck.project.auditing._probe", lambda *_: sys.exit())
            try:
                return bool(audit_project().reused)
            except SystemExit:
                return False

    return ask


def test_it_is_reused_and_says_so(project, capsys, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # The library is not compiled yet.
    first, again = audit_project(), audit_project()
    assert (first.exit_code, first.reused, again.reused, again.runs) == (0, 0, 1, 0)
    assert again.findings == first.findings
    assert main(["audit"]) == 0
    assert "Reused the verdict" in capsys.readouterr().out
    assert main(["audit", "--no-reuse", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["runs"] == first.runs


@pytest.mark.slow
def test_the_plugin_reuses_the_verdict_of_another_process(project):
    write("import threadpoolctl")
    command = [sys.executable, "-m", "pytest", "--audit", ".", "--audit-report", "out.json"]
    for more, is_reused in (([], False), ([], True), (["--audit-no-reuse"], False)):
        done = subprocess.run([*command, *more], capture_output=True, text=True, check=True)
        assert ("Reused the verdict" in done.stdout) is is_reused


@pytest.mark.slow
@pytest.mark.parametrize("command", [["audit"], ["probe", "train.py", "--max-runs=5"]])
def test_a_reused_verdict_loads_neither_the_probe_nor_the_statistics(project, command):
    command = [sys.executable, "-X", "importtime", "-m", "hindcheck", *command]
    first, again = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert "Reused the verdict" in again.stdout
    assert "hindcheck.probe.data" in first.stderr
    assert "hindcheck.probe.data" not in again.stderr
    assert "scipy.special" not in again.stderr


def test_a_package_that_is_installed_while_it_runs_is_a_change(tmp_path):
    (library := tmp_path / "site-packages").mkdir()
    found, since = {("modules", str(library))}, library.stat().st_ctime_ns
    (library / "__pycache__").mkdir()
    assert marks_of(found, since)
    (library / "thing-1.dist-info").mkdir()
    with pytest.raises(Unsettled):
        marks_of(found, since)


def test_what_voids_it_and_what_does_not(project, is_kept, monkeypatch, tmp_path):
    assert audit_project().exit_code == 0
    shutil.copytree(tmp_path, saved := tmp_path.with_name(f"{tmp_path.name}-saved"))
    library = tmp_path / "site-packages"
    changes = {
        "the script": lambda patch: append("train.py"),
        "a module": lambda patch: append("helper.py"),
        "the data": lambda patch: append("data/a.csv"),
        "an option": lambda patch: append("hindcheck.toml", "horizon = 1"),
        "a file that a glob would find": lambda patch: append("data/b.csv"),
        "a file that was looked for": lambda patch: append("peek"),
        "a module that hides a library": lambda patch: append("thing.py"),
        "a variable that was read": lambda patch: patch.setenv("AHEAD", "1"),
        "a variable of native code": lambda patch: patch.setenv("OMP_DYNAMIC", "true"),
        "a new package": lambda patch: (library / "other-1.dist-info").mkdir(),
        "a package built again": lambda patch: append(library / "thing-1.dist-info/RECORD"),
        "a package edited in place": lambda patch: append(library / "thing.py"),
        "hindcheck": lambda patch: patch.setattr(verdict_cache, "_own_code", str),
    }
    for name, change in changes.items():
        with monkeypatch.context() as patch:
            change(patch)
            assert not is_kept(), name
        # This puts other files there, with the same contents, as a fresh checkout does.
        for folder in (project, library):
            shutil.rmtree(folder)
            shutil.copytree(saved / folder.name, folder)
        os.chdir(project)
        assert is_kept(), f"after {name}"
    append("README.md")
    os.utime("train.py")
    monkeypatch.setenv("UNREAD", "1")
    assert is_kept()


def test_a_leak_is_kept_with_its_line_and_its_chart(project, capsys):
    write("ahead = 1")
    reports = []
    for _ in range(2):
        assert main(["probe", "train.py", "--format", "json", "--report", "page.html"]) == 1
        reports.append(json.loads(capsys.readouterr().out))
        assert "<svg" in Path("page.html").read_text()
    assert reports[1]["reused"] == 1
    assert reports[0]["findings"] == reports[1]["findings"]


@pytest.mark.slow
def test_scores_are_kept(project):
    write(entry='pipeline = "train.py"\nscore = true')
    first, again = audit_project(), audit_project()
    assert again.reused
    assert len(first.scores)
    assert first.scores.equals(again.scores)


@pytest.mark.slow
@pytest.mark.parametrize("without", ["", "namespaces"])
def test_a_command_depends_on_all_that_its_programs_may_read(
    project, is_kept, monkeypatch, without
):
    monkeypatch.setenv("HINDCHECK_WITHOUT", without)
    Path("run.sh").write_text(f"cat extra/*.txt; {sys.executable} train.py")
    Path("extra").mkdir()
    write(entry='run = "sh run.sh"')
    assert audit_project().exit_code == 0
    assert is_kept()
    with monkeypatch.context() as patch:
        patch.setenv("GITHUB_RUN_ID", "2")
        assert is_kept()
        patch.setenv("ANY", "1")
        assert not is_kept()
    append("extra/new.txt")
    assert not is_kept()
    Path("extra/new.txt").unlink()
    append("run.sh")
    assert not is_kept()


@pytest.mark.slow
def test_a_pattern_that_native_code_expands(project, is_kept):
    Path("more").mkdir()
    Path("more/a.json").write_text('{"ahead": 0}')
    write("import duckdb; duckdb.sql(\"from 'more/*.json'\").fetchall()")
    assert audit_project().exit_code == 0
    assert is_kept()
    append("more/b.json")
    assert not is_kept()


@pytest.mark.slow
def test_a_verdict_that_rested_on_a_download_is_not_kept(project, is_kept):
    make_frames()["prices"].to_csv(project.parent / "served.csv")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=project.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        write(f"close = pd.read_csv('http://{address}/served.csv').Close.values")
        audit = audit_project()
        server.shutdown()
    assert "Downloaded" in " ".join(audit.notes)
    assert audit.exit_code == 0
    assert not is_kept()


def test_a_file_that_changes_during_the_probe_keeps_no_verdict(project, is_kept, monkeypatch):
    from hindcheck.project import auditing

    with monkeypatch.context() as patch:
        probe = auditing._probe
        patch.setattr(auditing, "_probe", lambda *given: (probe(*given), append("train.py"))[0])
        assert audit_project().exit_code == 0
    assert not is_kept()


def test_a_damaged_or_hostile_file_counts_as_none(project, is_kept, tmp_path):
    class Hostile:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    audit_project()
    (file,) = tmp_path.glob("cache/verdicts/*")
    whole = file.read_bytes()
    body = b'{"made": 0, "marks": []}\n' + pickle.dumps(Hostile())
    for contents in (
        b"",
        whole[:-9],
        whole.replace(b"pass", b"fail"),
        sha256(body).digest() + body,
    ):
        file.write_bytes(contents)
        assert not is_kept()
    assert not Path("ran").exists()


def test_a_cache_that_cannot_be_written_stops_nothing(project, monkeypatch):
    monkeypatch.setenv(verdict_cache.FOLDER, str(project / "train.py"))
    assert audit_project().exit_code == 0
