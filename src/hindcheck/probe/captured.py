"""The forecasts that the probe captured, model by model, in the units of the data.

A program scores an array. That may hold several models, series or horizons, or be one fold of
many. So each output is cut into parts, one for each model and series, and the parts that belong to
one model are joined.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints, Mask
from hindcheck._util.errors import AuditError
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.forecasts.matching import is_discrete
from hindcheck.probe.forecasts.outputs import Output
from hindcheck.probe.forecasts.series import DataSeries, data_series
from hindcheck.probe.forecasts.timing import OutputTiming
from hindcheck.probe.runner import Runner
from hindcheck.probe.script_runner import ScriptRunner
from hindcheck.probe.strategies.strategy import Strategy
from hindcheck.probe.units import UnitFinder, Units

_ROUNDING = 1e-4  # of a sum of probabilities in single precision
_TWO_CLASSES = 2
_FEW_REPEATS = 0.01  # of the rows, as when clocks go back


@dataclass(frozen=True, eq=False)
class Part:
    """Some cells of one output: one model's forecasts of one series."""

    output: Output
    rows: Ints
    columns: Ints
    origins: Ints
    targets: Ints
    series: str
    units: Units | None
    """None where the actuals are no form of the data, and so stay in the program's units."""
    strategy: Strategy | None = None
    """If they are positions. The output then holds their weights, and the returns as actuals."""

    @property
    def point(self) -> Floats:
        return self.output.values[self.rows, self.columns]

    @property
    def actual(self) -> Floats:
        assert self.output.actual is not None
        return self.output.actual[self.rows, self.actual_columns]

    @property
    def actual_columns(self) -> Ints:
        assert self.output.actual is not None
        return self.columns if self.output.actual.shape[1] > 1 else np.zeros_like(self.columns)

    def convert(self, values: Floats) -> Floats:
        return self.units.convert(values, self.targets) if self.units else values

    @property
    def horizons(self) -> Ints:
        """In the series' own steps, which may be longer than those of the timeline."""
        if self.units:
            ends = np.searchsorted(self.units.series.steps, [self.origins, self.targets], "right")
            return np.asarray(ends[1] - ends[0]).clip(1)
        gaps = np.diff(np.unique(self.targets))
        return ((self.targets - self.origins) // (gaps.min() if len(gaps) else 1)).clip(1)

    @cached_property
    def forecast_times(self) -> set[tuple[str, int, int]]:
        pairs = zip(self.origins.tolist(), self.targets.tolist(), strict=True)
        return {(self.series, *pair) for pair in pairs}


@dataclass(eq=False)
class CapturedModel:
    """One model's forecasts. Its arrays hold one part after another."""

    name: str
    column: str
    """The output's own name for them, if it has several columns."""
    history: InputHistory
    is_stated: bool
    """Whether the program or the user gave the horizon."""
    parts: list[Part] = field(default_factory=list)

    @property
    def units(self) -> Units | None:
        return self.parts[0].units

    @property
    def strategy(self) -> Strategy | None:
        return self.parts[0].strategy

    @cached_property
    def origins(self) -> Ints:
        return np.concatenate([part.origins for part in self.parts])

    @property
    def targets(self) -> Ints:
        return np.concatenate([part.targets for part in self.parts])

    @cached_property
    def point(self) -> Floats:
        return np.concatenate([part.convert(part.point) for part in self.parts])

    @cached_property
    def rows(self) -> pd.DataFrame:
        """As `Sample.from_table` takes them."""
        tables = [
            pd.DataFrame(
                {
                    "series": part.series,
                    "origin": self._times(part.origins),
                    "target": self._times(part.targets),
                    "horizon": part.horizons,
                    "actual": part.convert(part.actual),
                }
            )
            for part in self.parts
        ]
        return self._named(pd.concat(tables, ignore_index=True))

    @property
    def known(self) -> pd.DataFrame | None:
        """Each series from its start, if the actuals were found in the data."""
        found = {part.series: part.units for part in self.parts if part.units}
        tables = [
            pd.DataFrame(
                {"series": name, "time": self._times(units.series.steps), "value": units.history}
            )
            for name, units in found.items()
        ]
        return self._named(pd.concat(tables)) if tables else None

    def _times(self, steps: Ints) -> Ints:
        times: Ints = self.history.timeline[steps.clip(0, self.history.last)]
        return times.view("datetime64[ns]") if self.history.dated else times

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        """The only series needs no name."""
        is_alone = len({part.series for part in self.parts}) == 1
        return table.drop(columns="series") if is_alone else table


@dataclass
class Captured:
    """All that a run forecast."""

    models: list[CapturedModel] = field(default_factory=list)
    unscored: dict[str, str] = field(default_factory=dict)
    """For each output that cannot be scored, why, as words that follow its name."""
    notes: list[str] = field(default_factory=list)


def captured(runner: Runner) -> Captured:
    """The forecasts of the control."""
    found, history = Captured(), runner.history
    series = data_series(history)
    traded = runner.strategies.found if isinstance(runner, ScriptRunner) else []
    strategies = {each.name: each for each in traded}
    alike: dict[Hashable, list[tuple[CapturedModel, set[tuple[str, int, int]]]]] = {}
    for name, output in runner.control.outputs.items():
        if output.picked_at:  # A search's choice forecasts nothing.
            continue
        timing = runner.timings[name]
        try:
            if strategy := strategies.get(name):
                parts = [("", "", part) for part in _positions(strategy, timing, history)]
            else:
                parts = list(_Cutter(output, timing, history, series).parts())
        except AuditError as error:
            found.unscored[name] = str(error)
            continue
        if timing.staggered:
            found.notes.append(
                f"Only the first step of each row of {name} is scored. If a row is one path from "
                f"one origin, say --horizon {output.values.shape[1]}."
            )
        is_panel = len({part.series for *_, part in parts}) > 1
        for column, label, part in parts:
            # One output may hold a panel. In a loop, another column is another quantity.
            quantity = part.units and (part.units.form.title if is_panel else part.units.title)
            key = output.group or name, column, label, quantity
            # Folds and series of one loop are one model. What repeats their rows is another.
            models = alike.setdefault(key, [])
            free = (each for each in models if each[1].isdisjoint(part.forecast_times))
            if (pair := next(free, None)) is None:
                title = " ".join(filter(None, [name, column, label]))
                model = CapturedModel(title, column, history, timing.is_stated)
                models.append(pair := (model, set()))
                found.models.append(pair[0])
            pair[0].parts.append(part)
            pair[1].update(part.forecast_times)
    return found


def _positions(strategy: Strategy, timing: OutputTiming, history: InputHistory) -> Iterator[Part]:
    """One part for each asset, whether it has a column of its own or rows of its own."""
    if not strategy.holds:
        raise AuditError("shows what is traded, and not what is held")
    weights, origins = strategy.weights(strategy.output), timing.origins
    returns = np.broadcast_to(strategy.returns[:, : weights.shape[1]], weights.shape)
    output = replace(strategy.output, values=weights, actual=returns)
    targets = origins + 1 if strategy.ends is None else strategy.ends
    usable = (origins >= 0) & (origins < targets) & (targets <= history.last)
    repeats = pd.Series(origins).groupby(origins).cumcount().to_numpy()
    if not usable.any():
        raise AuditError("has no position whose return is in the data")
    for number, (column, repeat) in enumerate(product(range(weights.shape[1]), {*repeats[usable]})):
        rows = np.flatnonzero(usable & (repeats == repeat))
        columns, name = np.full_like(rows, column), f"asset {number + 1}"
        yield Part(output, rows, columns, origins[rows], targets[rows], name, None, strategy)


@dataclass(frozen=True)
class _Cutter:
    """Cuts one output into parts."""

    output: Output
    timing: OutputTiming
    history: InputHistory
    series: Sequence[DataSeries]

    def parts(self) -> Iterator[tuple[str, str, Part]]:
        """Each with its column's name and its model's label. Raises `AuditError`."""
        output = self.output
        if output.actual is None:
            raise AuditError("has no actuals")
        if self.timing.question:
            raise AuditError("may be no forecast")
        origins, first_targets = self._origins_and_targets
        usable = (origins >= 0) & (origins < first_targets) & (first_targets <= self.history.last)
        if not usable.any():
            raise AuditError("has no row whose target is in the data")
        labels = self._labels(usable & ~self._repeats)
        groups: Any = labels.groupby(["model", "series"], sort=False).groups
        for columns in self._columns():
            is_named = len(columns) == 1 < len(output.columns) and not self._slides
            column = output.columns[columns[0]] if is_named else ""
            for (label, series), group in groups.items():
                rows, places = (each.ravel() for each in np.meshgrid(group, columns))
                targets = self._later(first_targets[rows], places * self._slides)
                yield column, label, self._part(rows, places, origins[rows], targets, series)

    def _part(self, rows: Ints, columns: Ints, origins: Ints, targets: Ints, series: str) -> Part:
        plain = Part(self.output, rows, columns, origins, targets, series, None)
        units = self._finder.find(plain.actual, targets, may_scale=not is_discrete(plain.actual))
        if units is None:
            return plain
        part = replace(plain, units=units, series=series or units.name)
        # A change that starts after its origin cannot be added to a known level.
        return plain if not units.is_return and 0 < units.form.span < part.horizons.max() else part

    def _columns(self) -> list[list[int]]:
        """Those of each model."""
        values, actual = self.output.values, self.output.actual
        assert actual is not None
        width = values.shape[1]
        if self._slides:
            return [[0] if self.timing.staggered else list(range(width))]
        if actual.shape[1] not in (1, width):
            raise AuditError("has another number of columns than its actuals")
        if width > 1 and is_discrete(actual) and np.allclose(values.sum(axis=1), 1, atol=_ROUNDING):
            if width == _TWO_CLASSES:
                return [[1]]
            if actual.shape[1] == 1:
                raise AuditError("holds probabilities, and nothing says of which classes")
        return [[column] for column in range(width)]

    @cached_property
    def _slides(self) -> bool:
        """Whether each row holds successive targets."""
        actual = self.output.actual
        assert actual is not None
        is_wide = actual.shape == self.output.values.shape and min(actual.shape) > 1
        return is_wide and np.array_equal(actual[1:, :-1], actual[:-1, 1:], equal_nan=True)

    @cached_property
    def _origins_and_targets(self) -> tuple[Ints, Ints]:
        """Where nothing says more, a forecast is for the step after its origin."""
        timing = self.timing
        if timing.origins_if_dated_by_target is not None:
            return timing.origins_if_dated_by_target, timing.origins
        if timing.targets is not None:
            return timing.origins, timing.targets
        file, column = timing.actuals or ("", None)
        made = (table.derived.get(column) for table in self.history.tables if table.name == file)
        label = next(made, None)  # A ready-made one may be a copy of later rows.
        return timing.origins, timing.origins + max(label.lead if label else 1, 1)

    def _later(self, targets: Ints, ahead: Ints) -> Ints:
        """So many steps of the series after each target."""
        if not ahead.any():
            return targets
        match = self.timing.match
        steps = np.unique(match.series.steps) if match else np.arange(self.history.last + 1)
        return np.take(steps, np.searchsorted(steps, targets) + ahead, mode="clip")

    @cached_property
    def _finder(self) -> UnitFinder:
        origins, targets = self._origins_and_targets
        width = self.output.values.shape[1] if self._slides else 1
        steps = [self._later(targets, np.full_like(targets, ahead)) for ahead in range(width)]
        series, spans = list(self.series), [1, int(np.median(targets - origins))]
        if match := self.timing.match:
            spans.append(match.span)
            is_total = all(each.name != match.series.name for each in series)
            series += [match.series] if is_total else []
        return UnitFinder(series, np.concatenate(steps), sorted({s for s in spans if s > 0}))

    @cached_property
    def _times(self) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(("origin", "target"), self._origins_and_targets, strict=True)))

    @cached_property
    def _repeats(self) -> Mask:
        """Rows that are no further series: the copies of a resampling, or a few repeated hours."""
        again = self._times.duplicated().to_numpy()
        copies = self._times.assign(value=self.output.values[:, 0]).duplicated().to_numpy()
        are_copies = np.array_equal(again, copies) and again.mean() < 1 / 2
        return again & bool(are_copies or again.mean() < _FEW_REPEATS)

    def _labels(self, rows: Mask) -> pd.DataFrame:
        """Each of those rows' `model` and `series`, where several have one origin and target."""
        assert self.output.actual is not None
        times, actual = self._times[rows], pd.Series(self.output.actual[:, 0])[rows]
        keys = self._keys(self._times)[rows] if times.duplicated().any() else times[[]]
        # A key names a model if the actuals are the same whatever its value.
        of_series = list(keys)
        for name in keys:
            others = [times["target"], *(keys[each] for each in of_series if each != name)]
            if actual.groupby(others).nunique().max() <= 1:
                of_series.remove(name)

        def joined(names: list[Hashable]) -> list[str]:
            return [" ".join(row) for row in keys[names].astype(str).to_numpy()]

        of_models = [name for name in keys if name not in of_series]
        return times.assign(model=joined(of_models), series=joined(of_series))

    def _keys(self, times: pd.DataFrame) -> pd.DataFrame:
        if self.output.keys is not None:
            keys = self.output.keys.to_frame(index=False)
            # The times among them are the same for all the rows of one origin and target.
            varies = keys.groupby([times["origin"], times["target"]]).nunique().max() > 1
            varies &= (
                keys.nunique() <= len(keys) / 2
            )  # One with a value for each row names nothing.
            if varies.any():
                return keys.loc[:, varies]
        match = self.timing.match
        if match and len(starts := np.flatnonzero(np.diff(match.series.steps) < 0)):
            return pd.DataFrame({"series": 1 + np.searchsorted(starts, match.places)})
        return pd.DataFrame({"repeat": 1 + times.groupby(list(times)).cumcount()})
