"""run.py, with stand-ins for venv and pip."""

import importlib.util
import shutil

import pytest

from fixtures.files import ROOT


@pytest.fixture
def run(tmp_path):
    for name in "constraints.txt", "pyproject.toml":
        (tmp_path / name).touch()
    spec = importlib.util.spec_from_file_location("run", shutil.copy(ROOT / "run.py", tmp_path))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_an_interrupted_installation_is_carried_on(run, monkeypatch):
    packages, steps = run.VENV / "lib/python3/site-packages", []

    def installer(package):
        def install(*args, **options):
            (packages / f"{package}-1.dist-info").mkdir(parents=True)  # fails if one was left
            (run.VENV / "pyvenv.cfg").touch()
            steps.append(package)
            if steps.count(package) == 1:
                raise KeyboardInterrupt
            (packages / f"{package}-1.dist-info/INSTALLER").touch()

        return install

    monkeypatch.setattr("venv.create", installer("pip"))
    monkeypatch.setattr("subprocess.call", installer("numpy"))
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run.install("audits")
    run.install("audits")
    run.install("audits")
    assert steps == ["pip", "pip", "numpy", "numpy"]
