"""The user's files and processes are as they were, however a probe ends."""

import ast
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from hindcheck.findings import Status
from hindcheck.probe import inside
from hindcheck.probe.inside import landlock
from tests.probe.conftest import READ

FORECAST = "pred = close[-41:-1] * 1.001\ny_test = close[-40:]\n"


def contents(folder):
    return {
        p: p.read_bytes() if p.is_file() else None
        for p in folder.rglob("*")
        if p.name != "train.py"
    }


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def marked(mark):
    """Live processes that inherited a mark in their environment."""
    processes = psutil.process_iter(["environ", "status"])
    return [
        process
        for process in processes
        if (process.info["environ"] or {}).get("PROBE_TEST_MARK") == mark
        and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


@pytest.fixture
def belongings(project):
    """Small and large results, in the project and beside it."""
    for folder in (project / "out", project.parent / "elsewhere"):
        (folder / "old").mkdir(parents=True)
        for name in ("a.txt", "b.txt", "c.txt", "old/d.txt", "model.h5", "table.parquet"):
            (folder / name).write_text("mine")
        (folder / "large.bin").write_bytes(bytes(3_000_000))
    (project / "linked").symlink_to(project.parent / "elsewhere")
    return contents(project.parent)


@pytest.mark.parametrize(
    "folder", ["out", "../elsewhere", "linked", "{project}/out", "{project}/../elsewhere"]
)
def test_writes_are_seen_by_the_run_and_never_by_the_user(probe_code, project, belongings, folder):
    code = f"""
import h5py, os, pathlib, shutil, sqlite3
import pyarrow as pa, pyarrow.parquet as pq
out = pathlib.Path({folder.format(project=project)!r})
assert (out / "a.txt").read_text() == "mine" and not (out / "new").exists()
(out / "a.txt").write_text("theirs")
with open(out / "b.txt", "a") as file:
    file.write("!")
with open(out / "large.bin", "r+b") as file:
    file.write(b"x")
os.replace(out / "c.txt", out / "moved.txt")
(out / "moved.txt").write_text("moved")
shutil.rmtree(out / "old")
os.makedirs(out / "new/deep")
np.save(out / "new/deep/x.npy", close)
h5py.File(str(out / "model.h5"), "w").close()
pq.write_table(pa.table({{"x": [1]}}), str(out / "table.parquet"))
sqlite3.connect(out / "log.db").execute("create table t (x)")
pd.DataFrame({{"Close": [0]}}).to_csv({str(project / "prices.csv")!r})
assert [(out / name).read_text() for name in ("a.txt", "b.txt")] == ["theirs", "mine!"]
assert sorted(os.listdir(out)) == (
    "a.txt b.txt large.bin log.db model.h5 moved.txt new table.parquet".split()
)
"""
    result = probe_code(code + FORECAST, max_runs=3)
    assert result.status is Status.PASS, result.finding.message
    assert contents(project.parent) == belongings


@pytest.mark.skipif(not landlock.version(), reason="needs Linux 5.13 or later, with Landlock")
def test_child_processes_cannot_write_to_the_users_files(probe_code, project, belongings):
    command = f"echo x > out/a.txt; echo x > out/large.bin; rm -r {project.parent}/elsewhere"
    result = probe_code(f"import os; os.system({command!r})\n" + FORECAST, max_runs=3)
    assert result.status is Status.PASS
    assert contents(project.parent) == belongings


def test_environments_and_large_files_are_not_copied(probe_code, project, belongings):
    (project / "env").mkdir()
    (project / "env/pyvenv.cfg").touch()
    code = "import os; assert os.path.islink('env') and os.path.islink('out/large.bin')\n"
    assert probe_code(code + FORECAST, max_runs=3).status is Status.PASS


def test_a_script_that_hangs_floods_and_spawns_is_ended(probe_code, monkeypatch, tmp_path):
    monkeypatch.setenv("PROBE_TEST_MARK", str(tmp_path))
    code = """
        import subprocess
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        while True:
            print("x" * 10_000)
        """
    result = probe_code(code, timeout=1)
    assert result.status is Status.ERROR
    assert "--timeout" in result.finding.message
    assert [process for process in marked(str(tmp_path)) if process.pid != os.getpid()] == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_probe_that_is_stopped_leaves_nothing_behind(project, belongings, tmp_path_factory, how):
    scratch = tmp_path_factory.mktemp("t")
    code = "open('out/a.txt', 'w').close()\nimport os; os.system('sleep 600')\n"
    (project / "train.py").write_text(READ + code)
    command = [sys.executable, "-c", "from hindcheck.cli import main; exit(main())"]
    environment = os.environ | {"PROBE_TEST_MARK": str(scratch), "TMPDIR": str(scratch)}
    # A background job inherits an ignored SIGINT, and Python then leaves it ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    command += ["probe", "train.py"]
    with subprocess.Popen(command, env=environment, preexec_fn=heed) as process:
        assert eventually(lambda: any(each.name() == "sleep" for each in marked(str(scratch))))
        process.send_signal(how)
    assert process.returncode not in (0, 1)
    assert eventually(lambda: not marked(str(scratch)) and not any(scratch.iterdir()))
    assert contents(project.parent) == belongings


@pytest.mark.parametrize(
    "path", sorted(Path(inside.__file__).parent.glob("*.py")), ids=lambda p: p.name
)
def test_the_inside_needs_only_python_38_and_numpy(path):
    tree = ast.parse(path.read_text(), feature_version=(3, 8))
    imported = {a.name for node in tree.body if isinstance(node, ast.Import) for a in node.names}
    imported |= {n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom) and not n.level}
    assert {name.partition(".")[0] for name in imported} <= {*sys.stdlib_module_names, "numpy"}
