"""Hold a statement at the values that it has on the real data, whatever is altered."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from hindcheck._util.arrays import Ints
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.inside.records import Restoration, Site, Tracing, ValuePath
from hindcheck.probe.runner import Run, Runner


class Held(NamedTuple):
    """One value of the control, to be put back at a statement."""

    event: tuple[Site, int]
    path: ValuePath
    values: Any
    """If None, the rows after the cut are taken out instead."""
    steps: Ints | None = None
    """The rows up to the cut by these steps are put back. Without them, all are."""
    rescales: bool = False
    is_lent: bool = False
    """Whether the statement reads it, and has it only while it runs."""

    def restoration(self, cut: int) -> Restoration:
        rows = None if self.steps is None else self.steps <= cut
        return Restoration(self.path, self.values, rows, self.rescales)


Plug = tuple[Held, ...]
"""The values that stop one leak, at any cut."""


def plugged(runner: Runner, plugs: Sequence[Plug]) -> Runner:
    """The same pipeline, in whose altered runs nothing passes through those leaks."""
    held = copy.copy(runner)
    held.obstacles, held.inferred = [], []
    held.run = partial(_run, runner, plugs)  # type: ignore[method-assign]
    return held


def _run(
    runner: Runner,
    plugs: Sequence[Plug],
    alteration: Alteration | None,
    tracing: Tracing | None = None,
) -> Run:
    if alteration is None or not any(plugs):
        return runner.run(alteration, tracing)
    tracing = tracing or Tracing(records=False)
    restore: dict[tuple[Site, int], list[Restoration]] = {}
    lend: dict[tuple[Site, int], list[Restoration]] = {}
    for held in (held for plug in plugs for held in plug):
        restorations = (lend if held.is_lent else restore).setdefault(held.event, [])
        restorations.append(held.restoration(alteration.cut))
    for own, given in ((restore, tracing.restore), (lend, tracing.lend)):
        for event, more in given.items():
            own.setdefault(event, []).extend(more)
    return runner.run(alteration, Tracing(restore, lend, tracing.records))
