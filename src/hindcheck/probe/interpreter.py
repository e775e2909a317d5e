"""The user's Python, kept warm: the other end of `inside.server`."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hindcheck.findings import AuditError
from hindcheck.probe.runner import RunFailed

_SERVER = Path(__file__).with_name("inside") / "__main__.py"
# One thread a run makes sums repeat exactly, and leaves the other cores to other runs.
_THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA")
_DEFAULTS = {
    **{f"{library}_NUM_THREADS": "1" for library in _THREADS},
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
}
_SETTINGS = {
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "Agg",
    "BROWSER": "true",
    "JOBLIB_MULTIPROCESSING": "0",  # its workers would be neither seeded nor watched
}


@dataclass(frozen=True)
class Interpreter:
    scratch: Path

    @classmethod
    @contextmanager
    def started(cls, python: str, script: Path) -> Iterator["Interpreter"]:
        if not hasattr(os, "fork"):
            raise AuditError("Scripts are probed on Linux and macOS. On Windows, use WSL.")
        scratch = Path(tempfile.mkdtemp(prefix="hindcheck-")).resolve()
        try:
            server = _launch(python, script, scratch)
            try:
                yield cls(scratch)
            finally:
                with suppress(subprocess.TimeoutExpired):
                    server.communicate(timeout=5)  # closes its lifeline
                server.kill()
                server.wait()
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A place for one run's orders, altered files and writes."""
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def run(self, folder: Path, orders: Mapping[str, Any], timeout: float) -> dict[str, Any]:
        """The report of `inside.job`."""
        (folder / "orders").write_bytes(pickle.dumps(_portable(orders), protocol=4))
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(str(self.scratch / "socket"))
                request = {"folder": str(folder), "timeout": timeout}
                connection.sendall(json.dumps(request).encode() + b"\n")
                reply = json.loads(connection.makefile().read())
        except (OSError, ValueError) as error:
            log = (self.scratch / "log").read_text(errors="replace")
            raise AuditError(f"The interpreter stopped. {_last_words(log)}".strip()) from error
        if reply["status"] is None:
            raise RunFailed(f"it was still running after {timeout:.0f} s (see --timeout)")
        if reply["status"] or not (folder / "report").exists():
            ended = "was killed by signal" if reply["status"] < 0 else "ended early with status"
            raise RunFailed(f"it {ended} {abs(reply['status'])}. {_last_words(reply['output'])}")
        report: dict[str, Any] = pickle.loads((folder / "report").read_bytes())
        return report


def _launch(python: str, script: Path, scratch: Path) -> "subprocess.Popen[bytes]":
    with socket.socket(socket.AF_UNIX) as listener, (scratch / "log").open("wb") as log:
        listener.bind(str(scratch / "socket"))
        listener.listen(128)
        own = {"HINDCHECK_SOCKET": str(listener.fileno()), "TMPDIR": str(scratch)}
        try:
            return subprocess.Popen(
                [os.path.abspath(shutil.which(python) or python), _SERVER, scratch, script],  # noqa: PTH100
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=_DEFAULTS | os.environ | _SETTINGS | own,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
        except OSError as error:
            raise AuditError(f"{python} cannot be run: {error.strerror}.") from error


class _Array:
    """Pickles as a call that every NumPy has: NumPy 1 cannot read NumPy 2's own pickles."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __reduce__(self) -> Any:

        if self.array.dtype.hasobject:
            return np.array, (self.array.tolist(), "O")
        return np.ndarray, (self.array.shape, self.array.dtype.str, bytearray(self.array.tobytes()))


def _portable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _portable(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_portable, value))
    return _Array(value) if hasattr(value, "tobytes") else value


def _last_words(output: str) -> str:
    lines = output.strip().splitlines()
    return f"Its last output: {lines[-1][-300:]}" if lines else ""
