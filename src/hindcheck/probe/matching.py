"""Find actuals in the data, and so the time of each forecast's target.

Actuals are seldom a plain copy of a column. But nearly all rise and fall with one column's level
or with its change over some steps: scaled prices, log returns, classes for up and down.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from scipy import fft

from hindcheck.probe.history import History
from hindcheck.probe.inside import names
from hindcheck.probe.tables import MOST_LEVELS
from hindcheck.probe.times import Floats, Ints

_SPANS = (1, 5, 2, 3, 7, 10, 20, 4, 6, 12, 14, 21, 24, 30, 15, 22, 28, 60)
_PERIODS = {"h": "hour", "D": "day", "W": "week", "M": "month", "Q": "quarter"}
_MOST_VALUES = 3_000_000  # that are compared with one layout of the actuals


@dataclass(frozen=True)
class Series:
    name: str
    steps: Ints
    values: Floats
    grid: Ints | None = None
    """The steps of all its rows, if those that it lacks a value for were left out."""


@dataclass(frozen=True)
class Match:
    """Row i of the actuals is the level at, or the change up to, `series.values[places[i]]`."""

    series: Series
    places: Ints
    span: int
    """0 for a level."""

    def steps(self, back: int = 0) -> Ints:
        """The step of each target, or of the value so many before it."""
        steps, places = self.series.steps, self.places
        if self.series.grid is not None:
            inside = places.clip(0, len(steps) - 1)
            places = np.searchsorted(self.series.grid, steps[inside]) + places - inside
            steps = self.series.grid
        places = places - back
        return np.asarray(steps[places.clip(0, len(steps) - 1)] + np.minimum(places, 0))

    def describe(self) -> str:
        return f"the {self.span}-step change in " * bool(self.span) + self.series.name


class Matcher:
    def __init__(self, history: History, horizon: int | None, splits: Sequence[Ints] = ()) -> None:
        """`splits` are the row numbers that the program held out, in the order it did."""
        self.history, self.splits = history, splits
        self.spans = list(dict.fromkeys([horizon or 1, *_SPANS]))
        self._known: dict[bytes, list[Match]] = {}

    def matches(
        self, actual: Floats, dates: Ints | None = None, numbers: Ints | None = None
    ) -> list[Match]:
        """The simplest ways to find these values. Columns that repeat one another give several."""
        key = b"".join(part.tobytes() for part in (actual, dates, numbers) if part is not None)
        if key not in self._known:
            self._known[key] = self._search(actual, dates, numbers) or self._looked_up(actual)
        return self._known[key]

    def is_level(self, values: Floats) -> bool:
        """Whether these are a stretch of one column, on any scale."""
        if len(np.unique(values[np.isfinite(values)])) < 2:
            return False
        rows = np.arange(len(values))
        longer = (series for series in self._columns if len(series.values) >= len(rows))
        return any(_offset(values, rows, series.values) is not None for series in longer)

    def is_copy(self, values: Floats, origins: Ints) -> bool:
        """Whether forecasts only repeat values that were known at their origins."""
        for series in self._columns:
            places = np.searchsorted(series.steps, origins, side="right") - 1
            for lag in (0, 4, 6, 11, 23):
                if np.allclose(series.values[(places - lag).clip(0)], values, rtol=1e-6, atol=0):
                    return True
        return False

    def _search(self, actual: Floats, dates: Ints | None, numbers: Ints | None) -> list[Match]:
        if len(np.unique(actual[np.isfinite(actual)])) < 2:
            return []
        found: list[Match] = []
        budget = _MOST_VALUES
        for span, pool in self._pools():
            for series in pool:
                for values in _views(series.values, span):
                    budget -= len(values) * bool(span)
                    for layout in self._layouts(actual, series, dates, numbers):
                        if (offset := _offset(actual, layout, values)) is not None:
                            found.append(Match(series, layout + offset, span))
                            break
            # A label that was worked out beforehand is a level of its own column. Look on.
            labels = [m for m in found if names.is_actual(m.series.name) and not m.span]
            ready_made = labels == found and len(self._columns) > 1 and span < 5
            if (found and not ready_made) or budget < 0:
                break
        return [match for match in found if match.span] or found

    def _pools(self) -> Iterator[tuple[int, Sequence[Series]]]:
        yield 0, self._columns
        yield from ((span, self._columns) for span in self.spans[:2])
        yield from ((span, self._totals) for span in (0, 1))
        yield from ((span, self._columns) for span in self.spans[2:])

    @cached_property
    def _columns(self) -> list[Series]:
        """Each series, with its gaps filled and with them dropped."""
        columns = []
        for name, steps, values in islice(self.history.measurements(), 2000):
            present = np.isfinite(values)
            if present.sum() > 2:
                columns.append(Series(str(name), steps, values))
                if not present.all():
                    columns.append(Series(str(name), steps[present], values[present], steps))
        # Files that follow one another, as test follows train, are also one series.
        for name in dict.fromkeys(series.name for series in columns):
            parts = [each for each in columns if each.name == name and each.grid is None]
            parts.sort(key=lambda each: each.steps[0])
            if len(parts) > 1 and all(a.steps[-1] < b.steps[0] for a, b in pairwise(parts)):
                steps, values = (
                    np.concatenate([getattr(p, f) for p in parts]) for f in ("steps", "values")
                )
                columns = [each for each in columns if each.name != name] + [
                    Series(name, steps, values)
                ]
        return columns

    @cached_property
    def _totals(self) -> list[Series]:
        """Each column by longer periods, and over all of a panel's series."""
        totals = []
        for table in self.history.tables:
            steps = self.history.steps(table.times)
            frame = pd.DataFrame(table.columns)[steps >= 0]
            steps = steps[steps >= 0]
            frame, steps = frame.iloc[np.argsort(steps, kind="stable")], np.sort(steps)
            periods = {"step": steps}
            if table.dated:
                dates = pd.DatetimeIndex(self.history.timeline[steps].view("datetime64[ns]"))
                periods |= {name: dates.to_period(code).asi8 for code, name in _PERIODS.items()}  # type: ignore[attr-defined]
            for period, groups in periods.items():
                ends = pd.Series(steps).groupby(groups).max().to_numpy()
                if 8 < len(ends) < 0.7 * len(steps):
                    for how in ("mean", "sum", "last"):
                        for name, values in frame.groupby(groups).agg(how).ffill().bfill().items():
                            totals.append(Series(f"{name} by {period}", ends, values.to_numpy()))
        return totals

    def _layouts(
        self, actual: Floats, series: Series, dates: Ints | None, numbers: Ints | None
    ) -> Iterator[Ints]:
        """Where the rows may lie in a series, up to an offset."""
        rows = np.arange(len(actual))
        layouts = [rows, *(split for split in self.splits if len(split) == len(rows))]
        if dates is not None:
            layouts.insert(0, np.searchsorted(series.steps, self.history.steps(dates)))
        elif numbers is not None:
            layouts.insert(0, numbers)
        if any(table.newest_first for table in self.history.tables):
            layouts += [-layout for layout in layouts]
        # Windows of several steps, each one step after the last, laid end to end.
        for width in np.flatnonzero(actual[2:100] == actual[1])[:2] + 2:
            if len(rows) % width == 0 and np.array_equal(
                actual[width::width], actual[1:-width:width]
            ):
                layouts.append(rows // width + rows % width)
        distinct = {(each - each.min()).tobytes(): each - each.min() for each in layouts}
        return (each for each in distinct.values() if each.max() < len(series.values))

    def _looked_up(self, actual: Floats) -> list[Match]:
        """Rows in any order and of any series, if their values say which they are."""
        known = np.isfinite(actual)
        by_name: dict[Hashable, list[Series]] = {}
        for series in self._columns:
            if series.grid is None:
                by_name.setdefault(series.name, []).append(series)
        timeline = np.arange(self.history.last + 1)
        for span in (0, *self.spans[:8]):
            for name, group in by_name.items():
                steps = np.concatenate([series.steps for series in group])
                for views in zip(*(_views(series.values, span) for series in group), strict=False):
                    values = np.concatenate(views)
                    order = np.argsort(values)
                    margin = 2e-7 * np.abs(actual)
                    low = np.searchsorted(values[order], actual - margin)
                    high = np.searchsorted(values[order], actual + margin, side="right")
                    hits = (high - low)[known]
                    if (hits > 0).mean() > 0.98 and (hits == 1).mean() > 0.8 and len(hits) > 4:
                        # A value that is missing or repeated is taken at its latest.
                        places = [
                            steps[order[a:b]].max() if b > a and ok else timeline[-1] + span + 1
                            for a, b, ok in zip(low, high, known, strict=True)
                        ]
                        series = Series(str(name), timeline, np.empty(0))
                        return [Match(series, np.array(places), span)]
        return []


def is_discrete(values: Floats) -> bool:
    return len(np.unique(values[np.isfinite(values)])) <= min(MOST_LEVELS, len(values) / 3)


def _views(values: Floats, span: int) -> Iterator[Floats]:
    """A series as levels or as changes: plain, and if it is positive, as ratios and in logs."""
    before = np.concatenate([np.full(span, np.nan), values])[: len(values)]
    yield values - before if span else values
    if np.nanmin(values) > 0:
        yield np.log(values / before) if span else np.log(values)
        if span:
            yield values / before - 1


def _offset(actual: Floats, layout: Ints, values: Floats) -> int | None:
    """Where along `values` the actuals fit, found by correlating at every offset at once."""
    known = np.isfinite(actual)
    actual, layout = actual[known] - actual[known].mean(), layout[known]
    if not np.isfinite(values).any():
        return None
    centred = pd.Series(values - np.nanmean(values)).ffill().fillna(0).to_numpy()
    size = fft.next_fast_len(len(values) + int(layout.max()) + 1, real=True)
    weights = fft.rfft([np.bincount(layout, each, size) for each in (actual, None)]).conj()
    signals = fft.rfft([centred, centred**2], size)
    products, sums, squares = fft.irfft(weights[[0, 1, 1]] * signals[[0, 0, 1]], size)
    spread = squares - sums**2 / len(actual)
    correlation = products / np.sqrt(np.maximum(spread, 1e-12 * spread.max() + 1e-300))
    # The last labels may look past the end of the data.
    correlation = correlation[: len(values) - layout.max() + min(len(actual) // 20, 30)]
    for offset in np.argsort(-correlation)[:3]:
        inside = layout + offset < len(values)
        if _agree(actual[inside], values[layout[inside] + offset]):
            return int(offset)
    return None


def _agree(actual: Floats, values: Floats) -> bool:
    """Whether one is a rising function of the other, beyond chance."""
    actual, values = actual[np.isfinite(values)], values[np.isfinite(values)]
    if len(actual) < 5 or not np.ptp(values) or not np.ptp(actual):
        return False
    if not is_discrete(actual) and np.corrcoef(actual, values)[0, 1] > 1 - 1e-10:
        return True
    # A series that only rises would agree with any stretch of another that does.
    turns = min(np.count_nonzero(np.diff(actual) > 0), np.count_nonzero(np.diff(actual) < 0))
    ordered = actual[np.lexsort((-actual, values))]
    falls = np.count_nonzero(np.diff(ordered) < -1e-6 * np.ptp(actual))
    # Millions of places are tried, so a run of classes must be rarer than that by far.
    rare = not is_discrete(actual) or math.comb(len(actual), min(2 * turns, len(actual) // 2)) > 1e9
    return bool(rare and turns >= 4 and falls <= min(len(actual) // 100, turns // 20))
