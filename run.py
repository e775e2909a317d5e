"""Build .venv from the locked versions, then run the audits or the tests in it.

    python run.py audits [PYTEST OPTIONS]   judge the claims of the two papers
    python run.py tests  [PYTEST OPTIONS]   test hindcheck itself
    python run.py models [PYTEST OPTIONS]   add the large model libraries, and test the models

Needs only Python 3.11 or later, and pip.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

# For each command: the extras that it installs, and what it gives to pytest.
COMMANDS = {
    "audits": ("audits", ["audits"]),
    "tests": ("dev", ["-m", "not models and not install"]),
    "models": ("dev,models", ["-m", "models"]),
}


def install(extras: str) -> None:
    """Do nothing if these extras were installed from the present lock."""
    lock = ROOT / "constraints.txt"
    wanted = hashlib.sha256(lock.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / f"installed-{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing .[{extras}] into .venv, which takes a few minutes.", flush=True)
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True)
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--constraint", lock.name]
    if subprocess.call([*pip, "--editable", f".[{extras}]"], cwd=ROOT):
        sys.exit("pip could not install the locked versions; its message is above.")
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before anything is installed)
        sys.exit("hindcheck needs Python 3.11 or later.")
    if not arguments or arguments[0] not in COMMANDS:
        sys.exit(__doc__)
    extras, selection = COMMANDS[arguments[0]]
    install(extras)
    pytest = [str(PYTHON), "-m", "pytest", "-n", "2", *selection, *arguments[1:]]
    path = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", "")])
    return subprocess.call(pytest, cwd=ROOT, env=os.environ | {"PATH": path})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
