"""Run the altered pipeline again, with some of the control's values put back."""

from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from hindcheck._util.arrays import Floats, Mask
from hindcheck._util.errors import AuditError
from hindcheck.probe.blame.plugs import Plug, plugged
from hindcheck.probe.blame.values import is_discrete
from hindcheck.probe.comparison import Comparison, compare
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.inside.records import TraceEvent, Tracing
from hindcheck.probe.runner import Runner
from hindcheck.probe.stages import changed_on_the_way


@dataclass(frozen=True)
class Outcome:
    """How the leaking output came out in one more run."""

    comparison: Comparison
    trace: Sequence[TraceEvent] = ()

    def __repr__(self) -> str:
        moved = f"{self.comparison.leaked.sum()} early forecasts by {self.size:.4g}"
        return (
            f"{moved}, {self.comparison.changed.sum()} in all, {self.moved_actuals.sum()} actuals"
        )

    @cached_property
    def forecasts(self) -> Floats:
        return self.comparison.control.values_in(self.comparison.altered)

    @cached_property
    def moved_actuals(self) -> Mask:
        """The rows whose actuals changed."""
        moved = self.comparison.control.actuals_changed_in(self.comparison.altered)
        return np.zeros(len(self.forecasts), dtype=bool) if moved is None else moved

    @cached_property
    def is_discrete(self) -> bool:
        """Whether the forecasts are classes or sides, which a leak may leave as they are."""
        return is_discrete(self.comparison.control.values)

    @property
    def horizon(self) -> int:
        """How many steps before the cut a forecast was made whose actual changed. At least 1."""
        cut, origins = self.comparison.cut, self.comparison.timing.origins
        return cut + 1 - int(origins[self.moved_actuals].min(initial=cut))

    @property
    def moves_later_forecasts(self) -> bool:
        """Whether any changed that was made after the cut, as most should."""
        return bool((self.comparison.changed & ~self.comparison.leaked).any())

    @property
    def size(self) -> float:
        """How far the forecasts that were made by the cut moved, in all."""
        moves = np.abs(self.forecasts - self.comparison.control.values)
        return float(np.nansum(moves[self.comparison.leaked]))

    def has_other_actuals(self, other: "Outcome") -> bool:
        moved = other.comparison.altered.actuals_changed_in(self.comparison.altered)
        return moved is not None and bool(moved.any())

    def differs_from(self, other: "Outcome") -> bool:
        """Whether the two runs differ in a forecast that was made by the cut."""
        control = self.comparison.control
        changed = replace(control, values=other.forecasts).changed_in(self.comparison.altered)
        early = replace(self.comparison, changed=changed).leaked
        return bool(early.any()) or self.comparison.leaks != other.comparison.leaks


@dataclass
class Experiments:
    """Further runs for a leak in the output of that name."""

    runner: Runner
    output: str
    most_runs: float = inf
    runs: int = 0

    @property
    def are_spent(self) -> bool:
        return self.runs >= self.most_runs

    def run(
        self, alteration: Alteration, plugs: Sequence[Plug] = (), traced: bool = False
    ) -> Outcome | None:
        """None if the run fails, or none is left. Nothing that goes wrong can undo the proof."""
        if self.are_spent:
            return None
        self.runs += 1
        with suppress(AuditError, OSError):
            run = plugged(self.runner, plugs).run(alteration, Tracing() if traced else None)
            for each in compare(self.runner.control, run, self.runner.timings, alteration.cut):
                if each.control.name == self.output:
                    return Outcome(each, run.trace)
        return None

    def stages(self, alteration: Alteration, inputs: Collection[tuple[str, Hashable]]) -> list[str]:
        """Where a change to just those inputs, or else to all, shows in the stages' files."""
        if not self.runner.handed_on or self.are_spent:
            return []
        self.runs += 1
        limited = replace(alteration, only=frozenset(inputs)) if inputs else alteration
        with suppress(AuditError, OSError):
            altered = self.runner.handed_on_with(limited)
            history = self.runner.history
            cut = history.timeline[limited.cut] if history.dated else None
            return list(changed_on_the_way(self.runner.handed_on, altered, cut))
        return []
