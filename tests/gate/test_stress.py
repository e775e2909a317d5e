"""A machine in trouble: no exit code lies, and no file is lost or half written."""

import json
import os
import resource
import signal
import stat
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from hindcheck import Audit, AuditError, write_report
from hindcheck.cli import main
from hindcheck.report import page

CHECK = ["check", "predictions.csv"]
"""It passes, so any exit code but 0 comes from the machine."""


def start(*arguments, disk=resource.RLIM_INFINITY, stdout=None, stderr=None, **environment):
    """`disk` is the size in bytes past which no file can grow."""
    quiet = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": ""}

    def prepare():
        resource.setrlimit(resource.RLIMIT_FSIZE, (disk, disk))
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.

    return subprocess.Popen(
        [sys.executable, "-m", *arguments],
        env=os.environ | quiet | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | environment,
        stdout=stdout or subprocess.PIPE,
        stderr=stderr or subprocess.STDOUT,
        preexec_fn=prepare,
    )


def finish(process):
    said = b"".join(filter(None, process.communicate(timeout=120))).decode("latin-1")
    assert "Traceback" not in said
    assert "Exception ignored" not in said
    return process.returncode, said


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "option"),
    [
        (["hindcheck", *CHECK], "--report"),
        (["pytest", "-s", "-p", "hindcheck", "--audit", "predictions.csv"], "--audit-report"),
    ],
)
def test_a_full_disk_costs_no_earlier_file(example, command, option):
    names = ["a.md", "a.json"]
    for name in names:
        write_report(Audit([]), name)
    Path("summary").write_text("From an earlier command.")
    before = contents(example)
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary"}
    arguments = [*command, *(f"{option}={name}" for name in names)]
    no_cache = {"PYTEST_ADDOPTS": "-p no:cacheprovider"}
    code, said = finish(start(*arguments, disk=300, **github, **no_cache))
    assert code == 2
    assert all(f"{name} cannot be written" in said for name in [*names, "summary"])
    assert contents(example) == before


def test_init_leaves_no_half_draft(example):
    Path("hindcheck.toml").unlink()
    before = contents(example)
    code, said = finish(start("hindcheck", "init", disk=100))
    assert (code, "hindcheck.toml cannot be written" in said) == (2, True)
    assert contents(example) == before


def test_a_read_only_folder():
    with TemporaryDirectory() as folder:
        write_report(Audit([]), report := Path(folder, "a.md"))
        before, me = report.read_bytes(), os.geteuid()
        report.parent.chmod(0o555)
        os.seteuid(me or 65534)  # no mode binds root
        try:
            with pytest.raises(AuditError, match="left as it was: Permission denied"):
                write_report(Audit([], notes=["New."]), report)
        finally:
            os.seteuid(me)
        assert report.read_bytes() == before


def test_a_report_keeps_its_link_and_its_mode_and_a_pipe_stays_one(tmp_path):
    real, link, pipe = (tmp_path / f"{name}.json" for name in ("real", "link", "pipe"))
    real.touch(0o600)
    link.symlink_to(real)
    write_report(Audit([]), link)
    assert json.loads(real.read_text())["findings"] == []
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o600)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_report(Audit([]), pipe)
        assert reader.read() == real.read_bytes()


@pytest.mark.parametrize("environment", [{}, {"FORCE_COLOR": "1", "TERM": "xterm"}])
def test_a_closed_pipe_is_no_failed_check_and_the_report_is_still_written(example, environment):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*CHECK, "--report", "a.md"]
    process = start("hindcheck", *arguments, stdout=writer, stderr=subprocess.PIPE, **environment)
    os.close(writer)
    assert finish(process) == (141, "Wrote a.md\n")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_an_error(example):
    with Path("/dev/full").open("w") as full:
        code, said = finish(start("hindcheck", *CHECK, stdout=full, stderr=subprocess.PIPE))
        assert (code, "No space left" in said) == (2, True)
        assert finish(start("hindcheck", "check", "gone.csv", stdout=full)) == (2, "")


def test_no_standard_output_at_all(example, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(CHECK) == 0
    sys.stdout.close()


def test_an_ascii_terminal(example):
    code, said = finish(start("hindcheck", "explain", "skill", PYTHONIOENCODING="ascii"))
    assert (code, "R\\xb2" in said) == (0, True)


@pytest.mark.parametrize(("fault", "code"), [("ImportError", 2), ("KeyboardInterrupt", 130)])
def test_a_fault_while_loading_is_no_failed_check(example, fault, code):
    Path("pandas.py").write_text(f"raise {fault}")  # `python -m` looks here first
    process = start("hindcheck", *CHECK)
    assert b"nothing was judged" in process.communicate()[0]
    assert process.returncode == code


def test_an_interrupted_audit_writes_nothing(example):
    os.mkfifo("slow.toml")
    process = start("hindcheck", *CHECK, "--claims", "slow.toml", "--report", "a.md")
    with Path("slow.toml").open("w"):  # returns once hindcheck is reading it
        process.send_signal(signal.SIGINT)
    code, said = finish(process)
    assert (code, "interrupted" in said, Path("a.md").exists()) == (130, True, False)


def test_no_earlier_pass_survives_a_crash(example, monkeypatch):
    arguments = [*CHECK, "--report", "a.html"]
    write_report(Audit([]), "a.html")
    monkeypatch.setattr(page.charts, "of_model", lambda scored: 1 / 0)
    assert main(arguments) == 2
    assert "hindcheck crashed" in Path("a.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_two_audits_at_once(example):
    before = contents(example)
    runs = [start("hindcheck", "audit", "--report", "a.json") for _ in range(2)]
    first, second = map(finish, runs)
    assert (first[0], second[0]) == (0, 0)
    after = contents(example)
    assert json.loads(after.pop("a.json"))["runs"] > 0
    assert after == before
