"""Compare an altered run with the control."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hindcheck._util.arrays import Mask
from hindcheck.probe.data.times import distinct
from hindcheck.probe.forecasts.matching import is_discrete
from hindcheck.probe.forecasts.outputs import Output
from hindcheck.probe.forecasts.timing import OutputTiming
from hindcheck.probe.runner import Run

_FEWEST_TIMES = 10  # that show a whole series to be gone, and not the end of one
_NEARLY = 1e-3  # far more than rounding
_WHOLE_SERIES = 0.9  # of the times of the forecasts


@dataclass(frozen=True)
class Comparison:
    """One output in two runs, whose data is the same up to step `cut`."""

    control: Output
    altered: Output
    timing: OutputTiming
    cut: int
    changed: Mask
    """For each value of the control, whether the altered run has another."""

    @property
    def made_by_cut(self) -> Mask:
        """The rows that were forecast by the cut, and so must be the same."""
        return self.timing.origins <= self.cut

    @property
    def leaked(self) -> Mask:
        """For each value, whether it changed though it was made by the cut."""
        origins = self.timing.origins[:, None]
        if self.timing.staggered:
            origins = origins + np.arange(self.changed.shape[1])
        return self.changed & (origins <= self.cut)

    @cached_property
    def first_leaked(self) -> tuple[int, int]:
        return divmod(int(self.leaked.argmax()), int(self.leaked.shape[1]))

    @property
    def looks_ahead(self) -> bool:
        """Whether a value that was made by the cut changed, vanished or appeared."""
        return bool(self.leaked.any()) or self._gained_rows()

    @property
    def leaks(self) -> bool:
        """Whether it looks ahead, and is surely a forecast, made when it is taken to be."""
        return self.looks_ahead and not self.timing.question and not self.moved_earlier_classes

    @property
    def moved_earlier_classes(self) -> bool:
        """Whether classes that were matched to rows before the cut follow the data after it."""
        old, new, targets = self.control.actual, self.altered.actual, self.timing.targets
        if old is None or new is None or targets is None or old.shape != new.shape:
            return False
        past = targets <= self.cut
        if not self.timing.match or past.sum() < _FEWEST_TIMES or not is_discrete(old):
            return False
        by_chance = 1 - np.unique(old[past], return_counts=True)[1].max() / old[past].size
        return bool((old[past] != new[past]).mean() > by_chance / 2 > 0)

    @property
    def leaks_if_dated_by_target(self) -> bool:
        """Whether it would be a leak, if dates that may be origins are targets."""
        origins = self.timing.origins_if_dated_by_target
        return origins is not None and bool(self.changed[origins <= self.cut].any())

    @property
    def has_other_rows(self) -> bool:
        rows = self.control.rows_in(self.altered)
        return len(rows) != len(self.altered.values) or bool((rows < 0).any())

    @property
    def keeps_its_rows(self) -> bool:
        """Whether these are surely the same forecasts, though the data has other gaps or rows.

        With another number of rows, a split by share moves, and that changes forecasts too.
        """
        old, new, by_target = self.control, self.altered, self.timing.origins_if_dated_by_target
        made = self.made_by_cut if by_target is None else by_target <= self.cut
        same_gaps = np.array_equal(np.isnan(old.values[made]), np.isnan(old.values_in(new)[made]))
        if len(old.values) != len(new.values) or not same_gaps or self._gained_rows():
            return False
        if old.keys is not None:
            return True
        # Undated rows are known by their actuals, of which the earliest come before the cut.
        moved, first = old.actuals_changed_in(new), np.argsort(self.timing.origins, kind="stable")
        half = first[: np.count_nonzero(made) // 2]
        return moved is not None and len(half) >= _FEWEST_TIMES and not moved[half].any()

    @property
    def lost_a_series(self) -> bool:
        """Whether a forecast is gone at nearly every time."""
        old = self.control
        times = self.timing.origins if old.dates is None else old.dates
        gone = old.rows_in(self.altered) < 0
        lost = np.count_nonzero(gone) if old.keys is None else len(distinct(times[gone]))
        return bool(lost >= max(_FEWEST_TIMES, _WHOLE_SERIES * len(distinct(times))))

    def changed_by_removal(self, steps: int) -> Mask:
        """The forecasts made by the cut that differ, in a run without the last `steps` steps."""
        old, new = self.control, self.altered
        if old.keys is None and len(old.values) - len(new.values) != steps:
            return np.zeros_like(self.changed)  # there is no telling which row is which
        return np.asarray(self.leaked & np.isfinite(old.values + old.values_in(new)))

    @property
    def reach(self) -> int:
        """How many steps past its origin a forecast must have looked."""
        origins = self.timing.origins[self.leaked.any(axis=1)]
        return max(self.cut + 1 - int(origins.min(initial=self.cut)), 1)

    @property
    def lead(self) -> int | None:
        """At most so many steps lie between a target and the newest data that its forecast used."""
        targets = self.timing.targets
        if targets is None or not (moved := self.changed[:, 0]).any():
            return None
        return int(targets[moved].min()) - self.cut - 1

    @property
    def moved_its_actuals(self) -> bool | None:
        """Whether the first targets after the cut changed, as they must. None if it cannot show."""
        old, new, targets = self.control.actual, self.altered.actual, self.timing.targets
        if old is None or new is None or targets is None or len(old) != len(new):
            return None
        later = targets > self.cut
        if not later.any() or (later.all() and targets.min() > self.cut + 1) or is_discrete(old):
            return None
        first = (targets == targets[later].min()) & np.isfinite(old[:, 0]) & (old[:, 0] != 0)
        return bool((old[first, 0] != new[first, 0]).any()) if first.any() else None

    def _gained_rows(self) -> bool:
        old, new = self.control.times, self.altered.times
        if old is None or new is None or not self.made_by_cut.any():
            return False
        latest = old[self.made_by_cut].max()
        return bool(np.count_nonzero(new < latest) > np.count_nonzero(old < latest))


def compare(
    control: Run, altered: Run, timings: Mapping[str, OutputTiming], cut: int
) -> Iterator[Comparison]:
    """Each output that both runs made."""
    groups: dict[Hashable, list[Output]] = defaultdict(list)
    for output in altered.outputs.values():
        groups[output.group].append(output)
    for name, old in control.outputs.items():
        if name not in altered.outputs or name not in timings:
            continue
        comparison = _compared(old, altered.outputs[name], timings[name], cut)
        if comparison.looks_ahead and old.group is not None:
            # Models that are reported in order of their score swap places, and nothing leaks.
            others = (other for other in groups[old.group] if _may_be_same(comparison, other))
            options = (_compared(old, other, timings[name], cut) for other in others)
            comparison = next((each for each in options if not each.looks_ahead), comparison)
        yield comparison


def _compared(old: Output, new: Output, timing: OutputTiming, cut: int) -> Comparison:
    if timing.counting:
        timing = timing.counted_from(cut, old.actuals_changed_in(new))
    return Comparison(old, new, timing, cut, old.changed_in(new))


def _may_be_same(comparison: Comparison, other: Output) -> bool:
    """A quick look at one value, since a loop may score thousands of outputs."""
    old = comparison.control.values
    if other.values.shape != old.shape:
        return len(other.columns) == len(comparison.control.columns)
    place = comparison.first_leaked
    return not bool(abs(other.values[place] - old[place]) > _NEARLY * abs(old[place]))
