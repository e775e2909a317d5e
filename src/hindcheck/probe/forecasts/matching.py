"""Find actuals in the data, and so the time of each forecast's target.

Actuals are seldom a plain copy of a column. But nearly all rise and fall with one column's level
or with its change over some steps: scaled prices, log returns, classes for up and down.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, permutations, product

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints, Mask
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.tables import MOST_LEVELS
from hindcheck.probe.data.times import distinct
from hindcheck.probe.forecasts.series import (
    DataSeries,
    data_series,
    grouped_by_name,
    joined,
    pooled,
    totals,
)

# The numbers of steps that people take a change over, the commonest first.
_SPANS = (1, 5, 2, 3, 7, 10, 20, 4, 6, 12, 14, 21, 24, 30, 15, 22, 28, 60)
_LIKELY_SPANS = 2  # so many of them are tried before the totals are
_FEW_SERIES = 40  # With more, a loop over them must not search them all each time.
_LATEST_VALUES = 100  # of each, among which its actuals usually end
_MOST_TOTALLED = 200  # series, each by itself
_MOST_VALUES = 8_000_000  # that are compared with one set of actuals
_MISSES_A_HALVING, _MOST_HALVINGS = 15, 7  # What is left then still finds a plain level.
_OVERHEAD = 2000  # a comparison takes as long as so many more values would

# A baseline copies the last value, or the one a season before its target: 5, 7, 12 or 24 steps.
_BASELINE_LAGS = (0, 4, 6, 11, 23)
_ROWS_OF_A_COPY, _SERIES_OF_A_COPY = 1000, 100  # a sample of this size is quick, and shows it
_ROUNDING = 1e-6  # a share of the values that single precision, or a scaler's round trip, stays in
_LOOKUP_ROUNDING = 2e-7  # single precision alone, so that few values of a series collide
_WIDEST_WINDOW = 100  # steps of a forecast's path
_MOST_WINDOWS = 2  # widths tried; a value may also come again by chance

_FEWEST_ROWS = 5  # fewer would agree with some stretch by chance
_FEWEST_TURNS = 4  # a series that only rises would agree with any stretch of another that does
_ROWS_OF_AN_END = 60  # of classes, which so many place beyond chance
_MOST_REORDERED = 3  # classes; four could be in 24 orders
_ROWS_A_CLASS = 3  # with fewer rows for each, distinct values are measurements
_LEAST_FOUND, _LEAST_UNIQUE = 0.98, 0.8  # shares of the rows, for their values to place them
_EXACT_CORRELATION = 1 - 1e-10  # a linear function, but for rounding
_TIE = 1e-9  # between two correlations, as a share of the larger
_LEAST_SPREAD = 1e-12  # as a share of the largest: below it, a stretch is constant
_OFFSETS_TRIED = 3  # the best correlation need not be the one that agrees in rank
# The last labels may look past the end of the data: one row in 20, and 30 at most.
_ROWS_AN_OVERHANG, _LONGEST_OVERHANG = 20, 30
# Ties and filled gaps put a few rows out of order: one in 100 rows, and one in 20 turns, at most.
_ROWS_AN_INVERSION, _TURNS_AN_INVERSION = 100, 20
_MANY_ROWS, _SAMPLE_STEP = 10_000, 10  # above so many, each tenth row shows a mismatch sooner
# Millions of places are tried, so a run of classes must be rarer than that by far.
_LEAST_ARRANGEMENTS, _MOST_SWITCHES_COUNTED = 1e9, 16


@dataclass(frozen=True)
class Match:
    """Row i of the actuals is the level at, or the change up to, `series.values[places[i]]`."""

    series: DataSeries
    places: Ints
    span: int
    """0 for a level."""
    unplaced: Mask | None = None
    """Rows that could not be placed. They are taken to be the last."""

    def steps(self, back: int | Ints = 0) -> Ints:
        """The step of each target, or of the value so many before it."""
        steps, places = self.series.steps, self.places
        if self.series.all_steps is not None:
            inside = places.clip(0, len(steps) - 1)
            places = np.searchsorted(self.series.all_steps, steps[inside]) + places - inside
            steps = self.series.all_steps
        places = places - back
        found = steps[places.clip(0, len(steps) - 1)] + np.minimum(places, 0)
        if self.unplaced is not None:
            found = np.where(self.unplaced, steps.max(), found)
        return np.asarray(found)

    @property
    def identity(self) -> Hashable:
        """What tells its series from another."""
        return self.series.source, self.series.values[-_FEWEST_ROWS:].tobytes()

    def is_copied_by(self, values: Floats) -> bool:
        """Whether the values that it was found for are on the data's own scale."""
        for form in self.series.forms(self.span):
            copied = np.take(form, self.places, mode="clip")
            same = np.isclose(copied, values, _ROUNDING, _ROUNDING**2)[np.isfinite(copied + values)]
            if len(same) and same.mean() > _LEAST_FOUND:
                return True
        return False

    def describe(self) -> str:
        """What the actuals are, in words."""
        name = self.series.name
        return f"the {self.span}-step change in {name}" if self.span else name


class Matcher:
    """Searches one history for actuals. Changes over `horizon` or `shifts` are tried first."""

    def __init__(
        self,
        history: InputHistory,
        horizon: int | None,
        splits: Sequence[Ints] = (),
        shifts: Sequence[int] = (),
    ) -> None:
        """`splits` are the row numbers in each part that the program split its data into."""
        self.history, self.splits = history, splits
        self.spans = list(dict.fromkeys([horizon or min(shifts, default=1), 1, *shifts, *_SPANS]))
        self._budget = _MOST_VALUES
        self._misses = 0
        self._last_found = 0
        """A place among the columns. A loop over a panel goes on to the series after it."""
        self._known: dict[bytes, list[Match]] = {}

    def matches(
        self, actual: Floats, dates: Ints | None = None, row_numbers: Ints | None = None
    ) -> list[Match]:
        """The simplest ways to find these values. Columns that repeat one another give several."""
        key = b"".join(part.tobytes() for part in (actual, dates, row_numbers) if part is not None)
        if key not in self._known:
            self._budget = most = self._most_values
            found = self._search(actual, dates, row_numbers) or self._by_series(actual)
            for other in () if found else _in_other_orders(actual):
                self._budget = most // _MOST_REORDERED
                if found := self._search(other, dates, row_numbers):
                    break
            self._known[key] = found or self._with_holes(actual)
            self._misses += not self._known[key]
        return self._known[key]

    @property
    def _most_values(self) -> int:
        """Fewer once many searches were in vain, as for the indicators of each turn of a loop."""
        return _MOST_VALUES >> min(self._misses // _MISSES_A_HALVING, _MOST_HALVINGS)

    def is_copy(self, values: Floats, origins: Ints) -> bool:
        """Whether forecasts only repeat values that were known at their origins."""
        sample = slice(None, None, len(values) // _ROWS_OF_A_COPY + 1)
        values, origins = values[sample], origins[sample]
        for series in self._columns[:_SERIES_OF_A_COPY]:
            places = np.searchsorted(series.steps, origins, side="right") - 1
            for lag in _BASELINE_LAGS:
                known = series.values[(places - lag).clip(0)]
                if np.allclose(known, values, rtol=_ROUNDING, atol=0):
                    return True
        return False

    def _search(self, actual: Floats, dates: Ints | None, row_numbers: Ints | None) -> list[Match]:
        if _levels(actual) <= 1:
            return []
        labels: list[Match] = []
        layouts = self._layouts(actual, row_numbers if dates is None else None)
        steps = None if dates is None else self.history.steps(dates)
        if steps is not None and len(distinct(steps)) < len(steps) / 2:  # most dates repeat
            layouts, steps = [], None  # a panel's rows are no stretch of one series
        if len(self._columns) > _FEW_SERIES and (near := self._near(actual, layouts, steps)):
            return near
        for span, among in self._search_order():
            found = [self._as_a_stretch(actual, each, span, layouts, steps) for each in among]
            matches = [match for match in found if match] or self._in_any_order(actual, among, span)
            if matches and among is self._columns:
                self._last_found = next((n for n, match in enumerate(found) if match), 0)
            # A label that was worked out beforehand is a level of its own column. Look on a little.
            if matches and not span and not labels and self._may_be_label(matches):
                labels = matches
            elif matches or self._budget < 0 or (labels and span == self.spans[_LIKELY_SPANS - 1]):
                return [*labels, *matches]
        return labels

    def _may_be_label(self, matches: Sequence[Match]) -> bool:
        """Classes or changes, which have no trend and so hardly follow their own last value."""
        values = matches[0].series.values
        values = values[np.isfinite(values)]
        is_change = np.diff(values).std() > values.std()
        return 1 < len(self._columns) <= _FEW_SERIES and (is_discrete(values) or is_change)

    def _near(self, actual: Floats, layouts: list[Ints], steps: Ints | None) -> list[Match]:
        """Among many series, only the one that was last found and the next, or an exact copy."""
        places = [self._last_found, (self._last_found + 1) % len(self._columns)]
        sample = actual[np.isfinite(actual)][-_FEWEST_ROWS:].astype(np.float32).tolist()
        copies = set.intersection(*(self._holders.get(value, set()) for value in sample))
        if len(copies) == 1:
            places.insert(0, copies.pop())
        for place, span in product(places, (0, *self.spans[:_LIKELY_SPANS])):
            if match := self._as_a_stretch(actual, self._columns[place], span, layouts, steps):
                self._last_found = place
                return [match]
        return []

    @cached_property
    def _holders(self) -> dict[float, set[int]]:
        """For each of their latest values, the places of the columns that hold it."""
        holders: dict[float, set[int]] = defaultdict(set)
        for place, series in enumerate(self._columns):
            for value in series.values[-_LATEST_VALUES:].astype(np.float32).tolist():
                holders[value].add(place)
        return holders

    def _as_a_stretch(
        self, actual: Floats, series: DataSeries, span: int, layouts: list[Ints], steps: Ints | None
    ) -> Match | None:
        """The actuals as rows of one series, laid out by their own steps or as one of `layouts`."""
        if steps is not None:
            layouts = [np.searchsorted(series.steps, steps), *layouts]
        for layout, values in product(_within(layouts, series), series.forms(span)):
            if not self._spend(values):
                break
            if (offset := _offset(actual, layout, values)) is not None:
                return Match(series, layout + offset, span)
        return None

    def _in_any_order(self, actual: Floats, among: Sequence[DataSeries], span: int) -> list[Match]:
        found = [
            _by_value(actual, parts, span)
            for parts in grouped_by_name(among)
            if self._spend(*(part.values for part in parts))
        ]
        return [match for match in found if match]

    def _by_series(self, actual: Floats) -> list[Match]:
        """A panel's series, each on a scale of its own, one after another or row by row."""
        table = self.history.tables[0]
        for width in {len(table.series), len(table.columns), len(self.history.tables)} - {1}:
            if len(actual) % width == 0 and self._budget > 0:
                rows = np.arange(len(actual))
                for parts in (rows.reshape(width, -1), rows.reshape(-1, width).T):
                    first = self._search(actual[parts[0]], None, None)
                    last = first and self._search(actual[parts[-1]], None, None)
                    if last and np.array_equal(first[0].steps(), last[0].steps()):
                        places = np.empty_like(rows)
                        places[parts] = first[0].places
                        return [Match(first[0].series, places, first[0].span)]
        return []

    def _with_holes(self, actual: Floats) -> list[Match]:
        """Classes from which a few rows were dropped, if their first and last rows are found."""
        rows = min(_ROWS_OF_AN_END, len(actual) // 2)
        is_one_series = len(actual) <= len(self.history.timeline)
        if not (is_one_series and is_discrete(actual) and np.isfinite(actual).all()):
            return []
        self._budget = self._most_values
        lasts = self._search(actual[-rows:], None, None)
        for last, first in product(lasts, self._search(actual[:rows], None, None) if lasts else ()):
            if first.series is last.series and first.span == last.span:
                *_, values = last.series.forms(last.span)
                ends = np.concatenate([first.places, last.places]).clip(max=len(values) - 1)
                known = values[ends], np.concatenate([actual[:rows], actual[-rows:]])
                places = _latest_places(actual, values, known, int(last.places[-1]))
                if places[0] == first.places[0]:
                    return [Match(last.series, places, last.span)]
        return []

    def _spend(self, *arrays: Floats) -> bool:
        """Whether the search can afford these. On large data, altering the actuals is quicker."""
        self._budget -= sum(len(array) + _OVERHEAD for array in arrays)
        return self._budget >= 0

    def _search_order(self) -> Iterator[tuple[int, Sequence[DataSeries]]]:
        yield 0, self._counts  # first, since altering values would never place them
        yield from ((span, self._columns) for span in (0, *self.spans[:_LIKELY_SPANS]))
        yield from ((span, self._totals) for span in (0, 1))
        yield from ((span, self._columns) for span in self.spans[_LIKELY_SPANS:])

    @cached_property
    def _columns(self) -> list[DataSeries]:
        return data_series(self.history)

    @cached_property
    def _counts(self) -> list[DataSeries]:
        """How many events there are in each period."""
        counts = [each for each in self._columns if each.source and each.source[1] is None]
        return totals(self.history, counts) if counts else []

    @cached_property
    def _totals(self) -> list[DataSeries]:
        singly = self._columns if len(self._columns) <= _MOST_TOTALLED else []
        return totals(self.history, [*pooled(self.history, self._columns), *singly])

    def _layouts(self, actual: Floats, row_numbers: Ints | None) -> list[Ints]:
        """Where the rows may lie in a series, up to an offset."""
        rows = np.arange(len(actual))
        layouts = [] if row_numbers is None else [row_numbers]
        layouts += [rows, *(split for split in self.splits if len(split) == len(rows))]
        if any(table.newest_first or not table.clock for table in self.history.tables):
            layouts += [-layout for layout in layouts]
        # Windows of several steps, each one step after the last, laid end to end.
        # The second value then comes again at the start of the second window.
        repeats = np.flatnonzero(actual[2:_WIDEST_WINDOW] == actual[1]) + 2
        for width in repeats[:_MOST_WINDOWS]:
            if np.array_equal(actual[width::width], actual[1 : 1 - width : width]):
                layouts.append(rows // width + rows % width)
        return [layout for layout in layouts if np.ptp(layout) <= self.history.last]


def _within(layouts: Sequence[Ints], series: DataSeries) -> list[Ints]:
    """Each distinct layout that the series is long enough for, counted from 0."""
    from_zero = (layout - layout.min() for layout in layouts)
    unique = {layout.tobytes(): layout for layout in from_zero}
    return [layout for layout in unique.values() if layout.max() < len(series.values)]


def is_discrete(values: Floats) -> bool:
    """Whether these are classes, and no measurements."""
    return _levels(values) <= min(MOST_LEVELS, len(values) / _ROWS_A_CLASS)


def _in_other_orders(values: Floats) -> Iterator[Floats]:
    """The codes of a few classes, such as buy, hold and sell, need not be in order of size."""
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) <= _MOST_REORDERED and np.isfinite(levels).all():
        yield from (np.array(order)[codes] for order in islice(permutations(levels), 1, None))


def _levels(values: Floats) -> int:
    return len(distinct(values[np.isfinite(values)]))


def _by_value(actual: Floats, parts: Sequence[DataSeries], span: int) -> Match | None:
    """Rows in any order and of any series of a panel, if their values say which they are."""
    if is_discrete(actual):  # A change may well be exactly 0 on one day, and 1 on another.
        return None
    known, series = np.isfinite(actual), joined(parts)
    for forms in zip(*(part.forms(span) for part in parts), strict=False):
        values = np.concatenate(forms)
        order = np.argsort(values)
        low = np.searchsorted(values[order], actual - _LOOKUP_ROUNDING * np.abs(actual))
        high = np.searchsorted(
            values[order], actual + _LOOKUP_ROUNDING * np.abs(actual), side="right"
        )
        hits = (high - low)[known]
        if len(hits) < _FEWEST_ROWS:
            return None
        if (hits > 0).mean() > _LEAST_FOUND and (hits == 1).mean() > _LEAST_UNIQUE:
            places = order[low.clip(max=len(order) - 1)]
            for row in np.flatnonzero(known & (high - low > 1)):  # taken at its latest
                rivals = order[low[row] : high[row]]
                places[row] = rivals[series.steps[rivals].argmax()]
            return Match(series, places, span, unplaced=~known | (high == low))
    return None


def _latest_places(actual: Floats, values: Floats, known: tuple[Floats, Floats], last: int) -> Ints:
    """From the last back, each class at the latest value that `known` pairs allow for it."""
    seen, classes = known
    places, place = np.empty(len(actual), dtype=np.int64), last
    for row in reversed(range(len(actual))):
        low = seen[classes < actual[row]].max(initial=-np.inf)
        high = seen[classes > actual[row]].min(initial=np.inf)
        while 0 < place < len(values) and not low < values[place] < high:
            place -= 1
        places[row], place = place, place - 1
    return places


def _offset(actual: Floats, layout: Ints, values: Floats) -> int | None:
    """Where along `values` the actuals fit, when they lie as `layout` says."""
    known = np.isfinite(actual)
    actual, layout = actual[known] - actual[known].mean(), layout[known]
    if not np.isfinite(values).any():
        return None
    overhang = min(len(actual) // _ROWS_AN_OVERHANG, _LONGEST_OVERHANG)
    correlation = _correlations(actual, layout, values)[: len(values) - layout.max() + overhang]
    # Data that repeats itself fits in several places. The latest can raise no false alarm.
    tied = np.flatnonzero(correlation >= correlation.max() - _TIE * abs(correlation.max()))
    latest, best = tied[::-1][:_OFFSETS_TRIED], np.argsort(-correlation)[:_OFFSETS_TRIED]
    for offset in dict.fromkeys([*latest, *best]):
        inside = layout + offset < len(values)
        if _agree(actual[inside], values[layout[inside] + offset]):
            return int(offset)
    return None


def _correlations(actual: Floats, layout: Ints, values: Floats) -> Floats:
    """Of centred actuals with `values`, up to a factor, at every offset at once."""
    from scipy import fft

    centred = pd.Series(values - np.nanmean(values)).ffill().fillna(0).to_numpy()
    size = fft.next_fast_len(len(values) + int(layout.max()) + 1, real=True)
    placed = [np.bincount(layout, actual, size), np.bincount(layout, None, size)]
    actuals, rows = fft.rfft(placed).conj()
    plain, squared = fft.rfft([centred, centred**2], size)
    products, sums, squares = fft.irfft([actuals * plain, rows * plain, rows * squared], size)
    spread = squares - sums**2 / len(actual)
    floor = _LEAST_SPREAD * spread.max() + np.finfo(float).tiny
    return np.asarray(products / np.sqrt(np.maximum(spread, floor)))


def _agree(actual: Floats, values: Floats) -> bool:
    """Whether one is a rising function of the other, beyond chance."""
    actual, values = actual[np.isfinite(values)], values[np.isfinite(values)]
    if len(actual) < _FEWEST_ROWS or not np.ptp(values) or not np.ptp(actual):
        return False
    are_classes = is_discrete(actual)
    if not are_classes and np.corrcoef(actual, values)[0, 1] > _EXACT_CORRELATION:
        return True
    turns = int(min((np.diff(actual) > 0).sum(), (np.diff(actual) < 0).sum()))
    if turns < _FEWEST_TURNS:
        return False
    rare = len(actual) - int(np.unique(actual, return_counts=True)[1].max())
    switches = min(2 * turns, rare, _MOST_SWITCHES_COUNTED)
    if are_classes and math.comb(len(actual), switches) <= _LEAST_ARRANGEMENTS:
        return False
    forgiven = min(len(actual) // _ROWS_AN_INVERSION, turns // _TURNS_AN_INVERSION)
    if len(actual) > _MANY_ROWS:
        sample = slice(None, None, _SAMPLE_STEP)
        if _inversions(actual[sample], values[sample]) > len(actual) // _ROWS_AN_INVERSION:
            return False
    return _inversions(actual, values) <= forgiven


def _inversions(actual: Floats, values: Floats) -> int:
    """How often the actuals fall as the values rise, or differ where the values do not."""
    order = np.lexsort((-actual, values))
    ordered, is_tied = actual[order], np.append(False, np.diff(values[order]) == 0)
    firsts = ordered[np.maximum.accumulate(np.where(is_tied, 0, np.arange(len(order))))]
    before = np.where(is_tied, firsts, np.append(ordered[0], ordered[:-1]))
    return int(np.count_nonzero(ordered - before < -_ROUNDING * np.ptp(actual)))
