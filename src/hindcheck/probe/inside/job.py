"""One run of the user's program, in a process of its own, from orders to report."""

from __future__ import annotations

import builtins
import os
import pickle
import sys
import tempfile
import threading
import traceback
from typing import Any

from . import landlock, libraries, pools, seeds
from .execution import Execution
from .frames import Frames
from .hooks import Hooks
from .overlay import Overlay
from .places import VIEW, is_users, real_name
from .sightings import Sightings
from .stand_ins import StandIns
from .tracer import Tracer
from .yahoo import Yahoo


def run(folder: str, scratch: str, overlay: Overlay) -> None:
    with open(f"{folder}/orders", "rb") as file:
        orders = pickle.load(file)
    os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(dir=folder)
    landlock.write_only_under([scratch, "/dev", "/proc"])
    overlay.start(f"{folder}/{VIEW}", scratch, orders["folders"])
    for real, replacement in orders["files"].items():
        overlay.privately(overlay.substitute, real, replacement)
    os.chdir(orders["cwd"])

    process = os.getpid()
    report = _report(orders, overlay)
    if os.getpid() == process:  # and not a child that the program forked
        overlay.flush()
        with open(f"{folder}/report", "wb") as file:
            pickle.dump(report, file, protocol=4)


def _report(orders: dict[str, Any], overlay: Overlay) -> dict[str, Any]:
    sightings = Sightings(orders["expressions"], orders["wanted"])
    frames = Frames(orders, overlay)
    execution = Execution(orders, sightings, frames)
    hooks = Hooks(sightings, overlay, execution.execute)
    stand_ins = StandIns(orders, overlay, hooks.optional)
    builtins.__hindcheck__ = hooks  # type: ignore[attr-defined]
    overlay.stand_in = stand_ins.find
    frames.install()
    Yahoo(frames, orders["tables"]).install()
    libraries.tame(sightings, orders["offline"])
    unwatched = pools.keep_in_process()

    tracer, error = Tracer(orders["watch"]), None
    try:
        with seeds.seeded(), tracer:
            threading.settrace(sys.gettrace())
            scope = execution.run(overlay.root + orders["path"])
            _finish_background_work()
            sightings.scope("", scope, scope)
    except BaseException as raised:
        stack = traceback.extract_tb(raised.__traceback__)
        places = [(real_name(f.filename), f.lineno) for f in stack if is_users(f.filename)]
        error = (type(raised).__name__, str(raised)[:10_000], places[-1] if places else None)
    return {
        "error": error,
        "compiled": execution.compiled,
        "sightings": sightings.report(),
        "failures": sightings.failures,
        "splits": sightings.splits,
        "leads": hooks.leads,
        "unwatched": unwatched,
        "frames": frames.found,
        "framed": frames.paths,
        "read": list(overlay.read),
        "written": list(overlay.written),
        "optional": list(hooks.optional),
        "stand_ins": stand_ins.found,
        "trace": tracer.events,
    }


def _finish_background_work() -> None:
    """Wait for threads and processes that are no daemons, as Python does when a program ends."""
    threading._shutdown()  # type: ignore[attr-defined]
    if "multiprocessing.util" in sys.modules:
        sys.modules["multiprocessing.util"]._exit_function()
