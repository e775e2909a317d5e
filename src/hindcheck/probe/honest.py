"""What a pipeline would have forecast had the future not been there.

For one origin, every input is held at its last known value from there on, the pipeline runs, and
that origin's forecasts are kept. One run gives one origin, so origins are sampled.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints
from hindcheck._util.errors import AuditError
from hindcheck._util.parallel import parallel_map
from hindcheck.probe.attempts import usual_workers
from hindcheck.probe.captured import CapturedModel, Part
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.forecasts.matching import is_discrete
from hindcheck.probe.forecasts.outputs import Output
from hindcheck.probe.options import SearchOptions
from hindcheck.probe.runner import Run, Runner

FEWEST_PAST_ROWS = 3
"""Any two points lie on a line, so it takes three to see that two runs have the same actuals."""
_SAME_ROWS = 0.9  # the correlation of two runs' past actuals; smoothed ones differ near the cut
_ROUNDING = 1e-5  # of the actuals' spread


class Held(NamedTuple):
    """One model's cells in one run, in the units of the data. NaN where they are of no use."""

    point: Floats
    actual: Floats


@dataclass
class Replayed:
    """One model's forecasts, each from the run that was held at its origin. NaN until then."""

    point: Floats
    actual: Floats
    """What took the place of each actual in that run."""
    last: Floats
    """The actual at the origin in that run. A smoothed one differs from the control's."""


@dataclass
class Replay:
    """The replays of some models, on more origins with each call of `extend`."""

    runner: Runner
    models: Sequence[CapturedModel]
    options: SearchOptions
    runs: int = 0
    failures: list[str] = field(default_factory=list)
    """Why runs failed, as words that follow "With the future held, "."""

    def __post_init__(self) -> None:
        self.results = {
            model: Replayed(*np.full((3, len(model.origins)), np.nan)) for model in self.models
        }

    def extend(self, origins: Sequence[int], progress: str | None = None) -> None:
        """One run for each origin."""
        # A position that is filled at the open may know it, unless forecasts share the run.
        strategies = [model.strategy for model in self.models]
        opens = [key for each in strategies if each and all(strategies) for key in each.opens]
        held = Alteration(
            0, "hold", spared=frozenset(opens), is_replay=True, period=summed_over(self.models[0])
        )
        outcomes = parallel_map(
            partial(_hold, self.runner, held),
            origins,
            workers=self.options.workers or usual_workers(self.runner),
            scheduler=self.options.scheduler,
            threads=self.runner.isolated,
            progress=progress,
        )
        with closing(outcomes):
            for cut, outcome in outcomes:
                self.runs += 1
                if isinstance(outcome, str):
                    self.failures.append(outcome)
                    continue
                for model, result in self.results.items():
                    start = 0
                    for part in model.parts:
                        _keep(part, outcome, cut, result, start)
                        start += len(part.rows)


def summed_over(model: CapturedModel) -> int:
    """The steps in each actual, if that is the sum of a column over all events. Otherwise 0."""
    series = model.units.series if model.units else None
    if not (series and series.source):
        return 0
    name, column = series.source
    table = next(each for each in model.history.tables if each.name == name)
    if not table.holds_events or column not in table.columns:
        return 0
    is_sum = np.isclose(np.nansum(series.values), np.nansum(table.columns[column]))
    return int(is_sum * np.median(np.diff(series.steps)))


def _hold(runner: Runner, held: Alteration, cut: int) -> Run | str:
    try:
        return Run(runner.run(replace(held, cut=cut)).outputs)
    except AuditError as error:
        return str(error)


def _keep(part: Part, run: Run, cut: int, result: Replayed, start: int) -> None:
    """Note the forecasts that one part made at the cut. It begins at `start` in the result."""
    cells = np.flatnonzero(part.origins == cut)
    if not len(cells) or not (held := _in_run(part, run, cut)):
        return
    result.point[start + cells], result.actual[start + cells] = (
        held.point[cells],
        held.actual[cells],
    )
    if len(at_origin := np.flatnonzero(part.targets == cut)):
        result.last[start + cells] = held.actual[at_origin[0]]


def _in_run(part: Part, run: Run, cut: int) -> Held | None:
    """None unless the run has the same rows, on a scale that can be told."""
    old, new = part.output, run.outputs.get(part.output.name)
    if new and part.strategy:
        point = part.strategy.weights(new)
        return Held(point[part.rows, part.columns], np.full(len(part.rows), np.nan))
    if new is None or new.actual is None or new.values.shape[1] != old.values.shape[1]:
        return None
    rows = _rows_in(old, new)[part.rows]
    point = np.where(rows >= 0, new.values[rows, part.columns], np.nan)
    actual = np.where(rows >= 0, new.actual[rows, part.actual_columns], np.nan)
    if not (line := _change_of_scale(part, actual, cut)):
        return None
    slope, intercept = line
    point = np.where(np.isfinite(point), point, np.nan)
    return Held(*(part.convert(slope * each + intercept) for each in (point, actual)))


def _rows_in(old: Output, new: Output) -> Ints:
    """Where each row is in the other run, or -1. With nothing to tell them by, none may be lost."""
    if old.keys is not None:
        return old.rows_in(new)
    if len(old.values) == len(new.values) and (old.row_numbers is None or new.row_numbers is None):
        return np.arange(len(old.values))
    if old.row_numbers is not None and new.row_numbers is not None:
        if np.array_equal(old.row_numbers, new.row_numbers):
            return np.arange(len(old.values))
        # An index that starts from 0 only counts the output's own rows.
        if (numbers := pd.Index(new.row_numbers)).is_unique and old.row_numbers.min() > 0:
            return np.asarray(numbers.get_indexer(pd.Index(old.row_numbers)))
    return np.full(len(old.values), -1)


def _change_of_scale(part: Part, actual: Floats, cut: int) -> tuple[float, float] | None:
    """The line from a run's numbers to the control's, by the actuals that were known at the cut.

    A scaler that is fitted on all the rows has another scale in each run.
    """
    past = np.flatnonzero((part.targets <= cut) & np.isfinite(actual + part.actual))
    past = past[np.argsort(part.targets[past])]
    old, new = part.actual[past], actual[past]
    is_same = np.allclose(new, old, rtol=0, atol=_ROUNDING * np.nanstd(part.actual))
    if is_same and (len(past) >= FEWEST_PAST_ROWS or not may_be_scaled(part)):
        return 1, 0
    if len(past) < FEWEST_PAST_ROWS or is_discrete(part.actual) or not np.ptp(new) * np.ptp(old):
        return None
    if np.corrcoef(old, new)[0, 1] < _SAME_ROWS:
        return None
    # The control's newest actuals would bring in the future, if they are smoothed over it.
    early = slice(max(len(past) // 2, FEWEST_PAST_ROWS))
    early = early if np.ptp(new[early]) else slice(None)
    slope, intercept = np.polyfit(new[early], old[early], 1)
    return float(slope), float(intercept)


def may_be_scaled(part: Part) -> bool:
    """Whether a run on other data may give these numbers on another scale."""
    if part.units:
        return part.units.is_scaled
    return not (part.strategy or is_discrete(part.actual))


def usable_origins(models: Sequence[CapturedModel]) -> Ints:
    """Those at which some model's held forecasts can be read, oldest first."""
    found = []
    for part in (part for model in models for part in model.parts):
        origins = part.origins[np.isfinite(part.point + part.actual)]
        if may_be_scaled(part):
            targets = np.sort(part.targets)
            origins = origins[np.searchsorted(targets, origins, "right") >= FEWEST_PAST_ROWS]
        found.append(origins)
    return np.unique(np.concatenate(found))
