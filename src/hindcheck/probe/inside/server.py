"""Import the script's libraries once, then fork for each run.

The probe connects to a socket and sends the folder that holds a run's orders. A supervisor forks
the run, keeps the end of its output, and ends every process that it started. Standard input is a
lifeline: it closes when the probe ends, however it ends, and then everything here stops.
"""

from __future__ import annotations

import ctypes
import glob
import json
import os
import select
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Any, Callable

from .overlay import Overlay

_LIFELINE = 0
_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
_TAIL = 4000


def serve(scratch: str, script: str) -> None:
    try:
        overlay = Overlay()
        overlay.install()
        from . import job, program

        program.preload(script)
        listener = socket.socket(fileno=int(os.environ.pop("HINDCHECK_SOCKET")))
        listener.set_inheritable(False)
        while _LIFELINE not in select.select([_LIFELINE, listener.fileno()], [], [])[0]:
            connection = listener.accept()[0]
            _fork(_supervise, listener, connection, lambda at: job.run(at, scratch, overlay))
            connection.close()
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
        with suppress(ChildProcessError):
            while True:
                os.wait()
        shutil.rmtree(scratch, ignore_errors=True)
    except ImportError as error:
        sys.exit(f"{type(error).__name__}: {error}")
    os._exit(0)  # the libraries' own clean-up takes longer than a run


def _fork(function: Callable[..., None], *args: Any) -> int:
    process = os.fork()
    if process == 0:
        status = 1
        try:
            function(*args)
            status = 0
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(status)
    return process


def _supervise(
    listener: socket.socket, connection: socket.socket, run: Callable[[str], None]
) -> None:
    listener.close()
    request = json.loads(connection.makefile().readline())
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, ctypes.c_ulong(1))
    output, written = os.pipe()

    def start() -> None:
        os.setsid()
        connection.close()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(written, 1)
        os.dup2(written, 2)
        run(request["folder"])

    process = _fork(start)
    os.close(written)
    deadline, tail, status = time.monotonic() + request["timeout"], b"", None
    while status is None and time.monotonic() < deadline:
        ready = select.select([output, connection.fileno(), _LIFELINE], [], [], 0.05)[0]
        if set(ready) - {output}:
            break
        if ready:
            more = os.read(output, 2**16)
            tail = (tail + more)[-_TAIL:]
            time.sleep(0 if more else 0.001)
        ended, code = os.waitpid(process, os.WNOHANG)
        if ended:
            status = -os.WTERMSIG(code) if os.WIFSIGNALED(code) else os.WEXITSTATUS(code)
    _end_descendants(process)
    with suppress(OSError):
        reply = {"status": status, "output": tail.decode(errors="replace")}
        connection.sendall(json.dumps(reply).encode())


def _end_descendants(group: int) -> None:
    """Those that left the run's process group are adopted here on Linux, as their parents end."""
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            for listing in glob.glob("/proc/self/task/*/children"):
                with open(listing) as children:
                    for child in children.read().split():
                        os.kill(int(child), signal.SIGKILL)
            os.wait()
