"""Leave no process and no folder behind."""

from __future__ import annotations

import ctypes
import glob
import os
import shutil
import signal
import sys
import time
from contextlib import suppress

_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
_GRACE = 0.5  # seconds, in which multiprocessing's tracker frees the shared memory of the dead


def adopt_orphans() -> None:
    """On Linux, a descendant whose parent ends becomes a child of this process, daemons too."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, ctypes.c_ulong(1))


def end_descendants(group: int) -> None:
    """End a process group, and then those that left it and were adopted."""
    _signal(group, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE
    while reap():
        if time.monotonic() > deadline:
            _signal(group, signal.SIGKILL)
            _kill_children()
        time.sleep(0.002)
    _signal(group, signal.SIGKILL)  # where orphans are not adopted, none was waited for


def reap() -> bool:
    """Collect the children that have ended, and say whether any are left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def remove_folder(top: str | os.PathLike[str]) -> None:
    """With any folders that a run made read-only.

    Before Python 3.11.8, `TemporaryDirectory` would follow links and unlock the user's own files.
    """
    shutil.rmtree(top, ignore_errors=True)
    for folder, names, _ in os.walk(top):
        for path in (os.path.join(folder, name) for name in names):
            if not os.path.islink(path):
                with suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(top, ignore_errors=True)


def _signal(group: int, number: int) -> None:
    with suppress(OSError):
        os.killpg(group, number)


def _kill_children() -> None:
    for path in glob.glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError), open(path, "rb") as file:
            stat = file.read()
            if int(stat.rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(int(stat.split()[0]), signal.SIGKILL)
