"""Run the user's program in this process, with all the probe's eyes on it, and report."""

from __future__ import annotations

import builtins
import json
import os
import sys
import threading
from contextlib import suppress
from typing import Counter, Iterable, NamedTuple

from . import backtesters, libraries, pools, seeds, tuners
from .captures import Recorder
from .execution import Execution
from .frames import Frames
from .hooks import Hooks
from .isolation.boundary import Boundary
from .isolation.guard import Guard
from .isolation.kernel import Kernel
from .isolation.namespaces import Overlays
from .isolation.view import is_new
from .places import VIEW
from .records import Job, Report, Site
from .reuse.install import install as install_reuse
from .reuse.loops import Loops
from .stand_ins import StandIns, used
from .tracer import Tracer
from .trades import Trades
from .yahoo import Yahoo


class Setting(NamedTuple):
    """What all the processes of one run share."""

    boundary: Boundary
    kernel: Kernel
    overlays: Overlays
    python: str = sys.implementation.cache_tag
    """The version of the first."""


def run_and_report(
    job: Job, guard: Guard, setting: Setting, repeats: Counter[Site] | None = None
) -> Report:
    """A trace counts on in `repeats`, which holds how often each statement has run."""
    view = guard.view
    recorder = Recorder(job.expressions, job.wanted)
    frames = Frames(job, guard)
    execution = Execution(job, recorder, frames)
    hooks = Hooks(recorder, guard, execution.flow)
    stand_ins = StandIns(job, view, guard.boundary.log, hooks.optional)
    builtins.__hindcheck__ = hooks  # type: ignore[attr-defined]
    view.stand_in = stand_ins.find
    Loops(install_reuse(job.reuse, guard, recorder, job.tracing))
    frames.install()
    Yahoo(frames, job.tables).install()
    libraries.patch(recorder)
    trades = Trades(recorder, job.garbled)
    backtesters.patch(trades)
    tuners.patch(trades)
    unwatched = pools.keep_in_process()

    tracer, losses = Tracer(job.tracing, repeats), execution.losses
    folder, name = os.path.split(job.path)
    try:
        with seeds.seeded(), tracer:
            threading.settrace(sys.gettrace())
            execution.run(os.path.join(view.privately(view.folder, folder), name))
            _finish_background_work()
    except BaseException as error:
        losses.ended_by(error)
    variables = losses.sound(execution.scope)
    recorder.scope("", variables, variables, execution.flow)
    stood_in = used(guard.boundary.log)
    asked = (event for event in guard.boundary.log.read() if event.kind == "unanswered")
    return Report(
        crashes=losses.crashes,
        compiled=execution.compiled,
        captures={**recorder.finish(), **trades.finish()},
        failures=recorder.failures,
        splits=recorder.splits,
        shifts=list(dict.fromkeys(recorder.shifts)),
        dropped=dict(recorder.dropped),
        unwatched=unwatched,
        frames=frames.found,
        frame_files=frames.paths,
        digests=frames.digests.taken(),
        read=list(dict.fromkeys([*view.read, *stood_in.values()])),
        intermediate=list(view.reread),
        written=view.privately(_written, job, list(view.written), setting),
        written_by_python=set(view.written),
        unanswered=[
            event.address for event in asked if losses.could_score(json.loads(event.place))
        ],
        kernel=setting.kernel,
        python=sys.implementation.cache_tag,
        optional=list(hooks.optional),
        stand_ins=stood_in,
        skipped=list(execution.shell.skipped),
        needed_notebook=execution.shell.needed_notebook,
        trace=tracer.events,
    )


def _written(job: Job, by_python: Iterable[str], setting: Setting) -> dict[str, str]:
    """Where each file that any process has written is stored."""
    folder, overlays = setting.boundary.folder, setting.overlays
    view = f"{folder}/{VIEW}"
    candidates = [point.scope for point in job.wanted or () if point.kind == "file"]
    if job.wanted is None:
        for top in filter(None, (overlays.upper, view)):
            for parent, _, names in os.walk(top):
                candidates += (f"{parent[len(top) :]}/{name}" for name in sorted(names))
    stored = {}
    for real in (*by_python, *candidates):
        path = (overlays.upper if overlays.can_copy(real) else view) + real
        with suppress(OSError):
            if is_new(os.lstat(path), folder) and not os.path.islink(path):
                stored[real] = path
    return stored


def _finish_background_work() -> None:
    """Wait for threads and processes that are no daemons, as Python does when a program ends."""
    threading._shutdown()  # type: ignore[attr-defined]
    if "multiprocessing.util" in sys.modules:
        sys.modules["multiprocessing.util"]._exit_function()
