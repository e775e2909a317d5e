"""What the values of columns show, alone and in pairs. No name is read here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints, kept
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.returns import changes_sign

BLOCKS, BLOCK_ROWS = 8, 250
"""A large table is judged on this many stretches of this many rows, from its start to its end."""
FEWEST_ROWS = 10
"""Fewer rows show no pattern that chance would not."""
FIRST_ROWS = 100
"""What holds by arithmetic holds on these, so no more need be tried."""
NEARLY_ALL = 0.95
FEW_DECIMALS, SINGLE_PRECISION = 2, 2e-7
"""A measurement has no more decimals than this, though 22.8 may be saved as 22.799999."""
ROUNDING = 0.05
"""How far a saved error may be from the true one, as a share of its spread."""
EXACTLY, LONGEST_AVERAGE = 0.999, 60
"""A correlation that only a formula reaches, and the longest moving average that is tried."""
TRACKS = 0.7
"""The correlation of a column that moves with another."""
CHANCE_DEVIATIONS = 3
CLEAR_LEAD = 0.3
"""One column follows another if its moves correlate this much more with earlier than later ones."""
FEWEST_LEADS, STEADILY, GROWTH = 3, 0.8, 1.2
"""Over this many horizons, errors correlate this well with them and grow by this factor."""
FEWEST_TO_CHOOSE, PLAINLY_NEARER = 3, 4
"""Forecasts are about a column if, on this many rows, they sit this many times nearer to it."""


class Values:
    """One column's numbers, with NaN where it has none."""

    def __init__(self, values: Floats) -> None:
        self.all = np.where(np.isfinite(values), values, np.nan)
        self.known = self.all[~np.isnan(self.all)]

    @cached_property
    def distinct(self) -> Floats:
        return np.unique(self.known)

    @cached_property
    def span(self) -> Floats:
        """Its 2nd, 50th and 98th percentiles."""
        places = (np.array([0.02, 0.5, 0.98]) * (len(self.known) - 1)).round().astype(int)
        return np.sort(self.known)[places] if len(self.known) else np.full(3, np.nan)

    @property
    def is_rounded(self) -> bool:
        """What was measured is rounded, and what a model worked out seldom is."""
        values = self.known[:FIRST_ROWS]
        return bool(np.allclose(values, values.round(FEW_DECIMALS), rtol=SINGLE_PRECISION, atol=0))

    @cached_property
    def is_whole(self) -> bool:
        return not (self.known % 1).any()

    @property
    def is_share(self) -> bool:
        return bool(len(self.known) and self.distinct[0] >= 0 and self.distinct[-1] <= 1)

    @property
    def is_side(self) -> bool:
        """Whether it is only ever short, flat or long."""
        return self.is_whole and bool(np.abs(self.known).max(initial=0) == 1)

    @property
    def changes_sign(self) -> bool:
        return not self.is_side and changes_sign(self.known)

    @cached_property
    def counts_rows(self) -> bool:
        moves = np.diff(self.known)
        in_turn = int(max(np.count_nonzero(moves == 1), np.count_nonzero(moves == -1)))
        return len(moves) >= FEWEST_ROWS and in_turn > NEARLY_ALL * len(moves)

    def has_room_for(self, other: "Values") -> bool:
        """Whether the other's values lie where these do."""
        low, middle, high = self.span
        margin = max((high - low) / 2, abs(middle) / 4)
        low = max(low - margin, low / 3) if low > 0 else low - margin
        return bool(low <= other.span[1] <= high + margin)


class Pair:
    """A column that may be the actuals, and one that may forecast it."""

    def __init__(self, actual: Floats, forecast: Floats) -> None:
        self.actual, self.forecast = kept(~np.isnan(actual + forecast), actual, forecast)

    def __len__(self) -> int:
        return len(self.actual)

    @cached_property
    def correlation(self) -> float:
        return correlation(self.actual, self.forecast)

    @property
    def are_related(self) -> bool:
        """Whether they correlate, either way, by more than chance would make them."""
        return bool(abs(self.correlation) * len(self) ** 0.5 > CHANCE_DEVIATIONS)

    @property
    def is_separated(self) -> bool:
        """Whether one threshold on the forecast gives the class of every row."""
        order = np.argsort(self.forecast, kind="stable")
        return len(self) > FIRST_ROWS and np.count_nonzero(np.diff(self.actual[order])) == 1

    @cached_property
    def distance(self) -> float:
        """The mean absolute error."""
        return float(np.abs(self.actual - self.forecast).mean()) if len(self) else np.nan

    @property
    def is_close(self) -> bool:
        """Whether the forecast is nearer to the actual than a constant is."""
        return len(self) > 1 and self.distance < np.abs(self.actual - self.actual.mean()).mean()

    @property
    def tracks(self) -> bool:
        return self.correlation > TRACKS or self.is_close

    @property
    def are_same(self) -> bool:
        same = np.isclose(self.actual, self.forecast, rtol=1e-6, atol=0)
        return bool(len(self) and same.mean() > NEARLY_ALL)

    @property
    def is_lagged_copy(self) -> bool:
        """Whether the forecast is the actual of some rows before."""
        size = min(len(self), 2 * FIRST_ROWS)
        if (longest := min(LONGEST_AVERAGE, size - FEWEST_ROWS)) < 1:
            return False
        earlier = self.actual[np.arange(longest, size) - np.arange(1, longest + 1)[:, None]]
        same = np.isclose(earlier, self.forecast[longest:size], rtol=1e-5)
        return bool(same.mean(axis=1).max() > NEARLY_ALL)

    @property
    def follows(self) -> bool:
        """Whether it answers the actual's moves a row later, as forecasts do."""
        ours, theirs = np.diff(self.forecast), np.diff(self.actual)
        gap = correlation(ours[1:], theirs[:-1]) - correlation(ours[:-1], theirs[1:])
        return bool(gap > max(CLEAR_LEAD, CHANCE_DEVIATIONS / max(len(self), 1) ** 0.5))

    @property
    def side(self) -> int:
        """1 if it stays above the actual, as a day's high does its close; -1 if below; else 0."""
        gaps = self.forecast - self.actual
        return int(gaps.min() >= 0) - int(gaps.max() <= 0) if len(self) >= 3 * FEWEST_ROWS else 0

    def is_average(self, delay: int) -> bool:
        """Whether it is a moving or exponential average of the actuals up to `delay` rows back."""
        size = min(len(self), 2 * FIRST_ROWS) - delay
        actual, forecast = self.actual[:size], self.forecast[delay:][:size]
        moves = np.diff(forecast)
        if correlation(moves, actual[1:] - forecast[:-1]) > EXACTLY:
            return True
        if (longest := min(LONGEST_AVERAGE, size - FEWEST_ROWS)) <= 1:
            return False
        # Each step adds the newest actual and drops the one from a window before.
        windows = np.arange(2, longest + 1)[:, None]
        added = actual[longest:] - actual[np.arange(longest, size) - windows]
        misses = np.abs(added / windows - moves[longest - 1 :]).mean(axis=1)
        return bool(misses.min() < ROUNDING * np.abs(moves).mean())


class Evidence:
    """The measurements of one table's columns. Each is made when it is first asked for."""

    def __init__(self, table: ForecastTable, names: Sequence[str]) -> None:
        self._whole = table
        self.numeric = [name for name in names if table.contents[name] == "number"]
        frame = table.frame
        if len(frame) > BLOCKS * BLOCK_ROWS:
            frame = frame.iloc[_sampled_rows(frame, self.numeric)]
        self.table = replace(table, frame=frame, tolerant=True)
        """The sampled rows. A stray word in them is missing, and refused only if it is scored."""
        self.table.contents = table.contents
        self._values: dict[str, Values] = {}
        self._pairs: dict[tuple[str, str], Pair] = {}

    def __getitem__(self, name: str) -> Values:
        if name not in self._values:
            if not pd.api.types.is_numeric_dtype(self.table.frame[name]):
                self.table.decimal = self._whole.decimal
            self._values[name] = Values(self.table.numbers(name))
        return self._values[name]

    def pair(self, actual: str, forecast: str) -> Pair:
        if (actual, forecast) not in self._pairs:
            self._pairs[actual, forecast] = Pair(self[actual].all, self[forecast].all)
        return self._pairs[actual, forecast]

    def has_errors(self, actual: str, forecast: str, among: Sequence[str]) -> bool:
        """Whether a column holds the distance between the two: as it is, squared or as a share."""
        if not (among := [name for name in among if name not in (actual, forecast)]):
            return False
        rows = np.flatnonzero(~np.isnan(self[actual].all + self[forecast].all))[:FIRST_ROWS]
        if len(rows) <= 1:
            return False
        truth = self[actual].all[rows]
        gap = np.abs(self[forecast].all[rows] - truth)
        sizes = np.abs([self[name].all[rows] for name in among])
        with np.errstate(all="ignore"):
            share = np.nan_to_num(gap / np.abs(truth), posinf=0)
            forms = np.array([gap, gap**2, share, 100 * share])[:, None]
            slack = ROUNDING * np.minimum(forms.std(axis=2), forms.mean(axis=2))[..., None]
            fits = (np.abs(forms - sizes) < slack).mean(axis=2) > NEARLY_ALL
        return bool(fits.any())

    def errors_agree(self, actual: str, one: str, other: str) -> float:
        """The correlation of two columns' errors. Models are all surprised by the same things."""
        truth = self[actual].all
        return Pair(self[one].all - truth, self[other].all - truth).correlation


def correlation(one: Floats, other: Floats) -> float:
    """0 where it is undefined."""
    if len(one) < FEWEST_TO_CHOOSE:
        return 0.0
    with np.errstate(all="ignore"):
        one, other = one - one.mean(), other - other.mean()
        found = one @ other / np.sqrt((one @ one) * (other @ other))
    return float(found) if np.isfinite(found) else 0.0


def grow_with(leads: Floats, errors: Floats) -> bool:
    """Whether errors grow with some rising numbers, as they do with a horizon."""
    is_steady = len(leads) < FEWEST_LEADS or correlation(np.log1p(leads), errors) > STEADILY
    return bool(is_steady and errors[-1] > GROWTH * errors[0])


def nearest(candidates: Mapping[str, Floats], forecast: Floats) -> str | None:
    """The column that the forecasts are plainly about, such as the adjusted close or the close."""
    (first, values), *others = candidates.items()
    if all(np.allclose(values, other, rtol=1e-6, equal_nan=True) for _, other in others):
        return first
    gaps = {n: gap[~np.isnan(gap)] for n in candidates for gap in [forecast - candidates[n]]}
    offsets = {name: abs(np.median(gap)) if len(gap) else np.inf for name, gap in gaps.items()}
    best, second = sorted(offsets, key=offsets.__getitem__)[:2]
    if len(gaps[best]) >= FEWEST_TO_CHOOSE and offsets[best] < offsets[second] / PLAINLY_NEARER:
        # A model with a bias of its own could sit on the wrong column by chance.
        error, moves = np.abs(gaps[best]).mean(), np.abs(np.diff(candidates[best]))
        if error < max(2 * np.nansum(moves) / len(gaps[best]), offsets[second] / 3):
            return best
    return None


def is_whole(table: ForecastTable, name: str) -> bool:
    return not (np.nan_to_num(table.numbers(name)) % 1).any()


def _sampled_rows(frame: pd.DataFrame, names: Sequence[str]) -> Ints:
    starts = np.linspace(0, len(frame) - BLOCK_ROWS, BLOCKS).astype(np.int64)
    rows = (starts[:, None] + np.arange(BLOCK_ROWS)).ravel()
    for name in names:
        if frame[name].iloc[rows].count() < FEWEST_ROWS:
            rows = np.union1d(rows, np.flatnonzero(frame[name].notna())[:BLOCK_ROWS])
    return rows
