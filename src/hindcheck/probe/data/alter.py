"""Give the data another future: other values, gaps and rows after a cut."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hindcheck._util.arrays import Floats, Ints, Mask
from hindcheck.probe.data import shape
from hindcheck.probe.data.history import Input, InputHistory, Reading
from hindcheck.probe.data.tables import MOST_LEVELS, Dataset
from hindcheck.probe.data.times import distinct

Style = Literal[
    "swing",
    "rise",
    "fall",
    "soar",
    "crash",
    "storm",
    "mirror",
    "within",
    "swap",
    "hold",
    "shorten",
    "remove",
]

_BAR = re.compile(r"(?i)(?<![a-z])(open|high|low|(?:adj\w*[ ._]*)?close|last|price)(?![a-z])")

MOSTLY_POSITIVE = 0.8
"""With more zeros than this leaves, keeping them in place would keep much of the old future."""
RARELY_NEGATIVE = 0.02
"""A column with no more negative values than this is kept from zero, which it may be divided by."""

_LEAP = 6  # times the usual jump, which turns even an average of 200 steps
_STORM = 2  # times the usual move, and the old range
_GENTLE = ("mirror", "within")
_SWAPPED_PARTS = 3  # Values move by a third of the future, which is seldom a whole season.
_TREMOR = 0.01  # of a typical move: too little to matter, and enough to survive being written
_LEAST_MEMORY = 0.3  # the autocorrelation below which the last value says little of the next


@dataclass(frozen=True)
class Alteration:
    """Another future for all that became known after step `cut`.

    `mirror` reverses every move and keeps its size, and leaves categories. `within` is gentler
    still, and keeps to the old range. `swap` gives later rows one another's values, so that a
    filter keeps as many. `swing` leaves the old range on both sides. `rise` and `fall` jump at once
    and leave it on one. `soar` and `crash` jump much further. A `storm` is a wild path that owes
    nothing to the old one. `hold` is a future in which nothing happens. Two styles change no value:
    `remove` takes away the later rows, and `shorten` the last row of one series of a panel.
    """

    cut: int
    style: Style = "swing"
    only: frozenset[Input] | None = None
    """Which of `history.inputs` to alter, if not all. Each gets what it would get with the rest."""
    labels: bool = True
    """Whether the later cells of each table's `labels` change places."""
    reshapes: bool = False
    """Whether gaps move, and events are thinned out."""
    reading: Reading = "latest"
    spared: frozenset[Input] = frozenset()
    """Inputs that keep their values for one step more, as the open does for a trade made at it."""
    until: int | None = None
    """The last step to alter, if the data after it is to stay."""
    is_replay: bool = False
    """Whether the run is for what it forecasts, and not for a comparison with the control."""
    period: int = 0
    """To `hold` events that are summed over so many steps, and keep that sum as it last was."""

    @classmethod
    def of_rows(cls, cut: int) -> "Alteration":
        """Of the values in later rows, whenever they became known. It shows what a row is for."""
        return cls(cut, labels=False, reading="dates")

    @property
    def only_removes(self) -> bool:
        return self.style in ("shorten", "remove")

    def edit(
        self, history: InputHistory, table: Dataset
    ) -> tuple[dict[Hashable, tuple[Ints, Any]], Ints]:
        """For each column, the rows that change and their new cells; and the rows to remove."""
        columns = self.apply(history, table)
        cells = {name: table.changes(name, values) for name, values in columns.items()}
        return cells, self.removed(history, table)

    def removed(self, history: InputHistory, table: Dataset) -> Ints:
        """The rows that the table loses, in order."""
        future = self._future(history, table, None)
        if self.style == "remove":
            # A month that has begun keeps its row, which a program may shift the last one to.
            future &= history.steps_at(table.times) > self.cut
            return np.flatnonzero(future & history.future((table.name, None), self.cut, "earliest"))
        if self.style == "shorten":
            rows = shape.last_row_of_a_survivor(table)
            return rows[future[rows]]
        if self.reshapes and table.holds_events:
            return shape.every_other_event(table, future)
        return np.empty(0, dtype=np.int64)

    def changes_shape(self, history: InputHistory) -> bool:
        """Whether it moves any gap or removes any row."""
        for table in history.tables:
            if len(self.removed(history, table)):
                return True
            for name, values in table.columns.items() if self.reshapes else ():
                moved = shape.with_gaps_moved(table, values, self._future(history, table, name))
                if not np.array_equal(moved, values, equal_nan=True):
                    return True
        return False

    def apply(self, history: InputHistory, table: Dataset) -> dict[Hashable, Floats]:
        """The table's columns, altered. The same alteration always gives the same values."""
        if self.only_removes:
            return dict(table.columns)
        futures = {n: self._unknown(history, (table.name, n)) for n in table.columns}
        if self.until is not None:
            for name, future in futures.items():
                future &= ~history.future((table.name, name), self.until, self.reading)
        altered = {
            name: self._column(table, number, name, futures[name])
            for number, name in enumerate(table.columns)
        }
        if self.period and table.holds_events:
            for name in table.columns.keys() - table.categories - set(table.labels):
                steps = history.steps_of(table)
                altered[name] = _with_sum_held(
                    table.columns[name], steps, futures[name], self.period
                )
        _keep_bars_in_order(altered, table, futures)
        for name, values in table.columns.items():
            if self.reshapes:
                altered[name] = shape.with_gaps_moved(table, altered[name], futures[name])
            if self.only is not None and (table.name, name) not in self.only:
                altered[name] = values
        return altered

    def _future(self, history: InputHistory, table: Dataset, column: Hashable) -> Mask:
        future = self._unknown(history, (table.name, column))
        return future & (self.only is None or (table.name, column) in self.only)

    def _unknown(self, history: InputHistory, key: Input) -> Mask:
        return history.future(key, self.cut + (key in self.spared), self.reading)

    def _column(self, table: Dataset, number: int, name: Hashable, future: Mask) -> Floats:
        values = table.columns[name]
        new, known = values.copy(), values[np.isfinite(values)]
        whole = bool((known == known.round()).all())
        levels = distinct(known) if whole else known
        for series, rows in enumerate(table.series):
            rows = rows[np.isfinite(values[rows])]
            if not future[rows].any():
                continue
            first = int(future[rows].argmax())
            later = rows[first:]
            # The prices of one bar travel together, as do a row's labels. All else goes its way.
            route = 0 if _BAR.search(str(name)) or name in table.labels else number + 1
            rng = np.random.default_rng([self.cut + 1, series, route])
            noise = np.random.default_rng([self.cut + 1, series, number, 1])
            if name in table.labels:
                if self.labels:
                    later = rows[future[rows]]
                    new[later] = _in_other_places(values[later], rng)
            elif self.style == "swap":
                new[later] = np.roll(values[later], len(later) // _SWAPPED_PARTS)
            elif self.style == "hold":
                held = _held(values[rows], first, noise)
                new[later] = held.round() if whole else held
            elif not (whole and len(levels) <= MOST_LEVELS):
                new[later] = _other_path(values[rows], first, self.style, rng, noise)
            elif self.style not in _GENTLE:
                new[later] = _other_levels(values[later], levels, noise)
        if whole:  # rounded away from the old value, so that no change is lost
            rounded = np.where(new > values, np.ceil(new), np.floor(new))
            new = np.where((rounded == 0) & (values > 0) & (new > 0), 1, rounded)
        return np.where(future, new, values)  # rows need not be published in their order


def _in_other_places(values: Floats, rng: np.random.Generator) -> Floats:
    """Rotated so that the first differs. Each is as common as before, so a filter keeps as many."""
    starts = rng.permutation(len(values))
    return np.roll(values, -starts[(values[starts] != values[0]).argmax()])


def _other_levels(values: Floats, levels: Floats, rng: np.random.Generator) -> Floats:
    moved = np.searchsorted(levels, values) + rng.integers(1, max(len(levels), 2), len(values))
    return levels[moved % len(levels)]


def _held(values: Floats, first: int, noise: np.random.Generator) -> Floats:
    """The last known value from `first` on, or for returns their mean.

    It trembles a little. On a flat line an RSI or a z-score is 0/0, a program drops those rows,
    and its split moves.
    """
    past = values[: max(first, 1)]
    level, centred = past[-1], past - past.mean()
    has_memory = centred[1:] @ centred[:-1] >= _LEAST_MEMORY * (centred @ centred)
    if past.min() < 0 < past.max() and not has_memory and len(distinct(past)) > MOST_LEVELS:
        level = past.mean()
    move = float(np.abs(np.diff(past)).mean()) if len(past) > 1 else abs(level)
    if past.min() >= 0:
        move = min(move, level)
    return np.asarray(level + _TREMOR * move * noise.uniform(-1, 1, len(values) - first))


def _with_sum_held(values: Floats, steps: Ints, future: Mask, period: int) -> Floats:
    """The events of each later step share what a step of the last known `period` came to."""
    is_there = np.isfinite(values) & (steps >= 0)
    past, later = is_there & ~future, is_there & future
    level = values[past & (steps > steps[past].max(initial=0) - period)].sum() / period
    held = values.copy()
    held[later] = level / np.bincount(steps[later])[steps[later]]
    return held.round() if np.array_equal(values[is_there], values[is_there].round()) else held


def _other_path(
    values: Floats, first: int, style: Style, rng: np.random.Generator, noise: np.random.Generator
) -> Floats:
    """New values from `first` on. Positive data stays positive, and its rare exceptions stay."""
    if (values < 0).mean() > RARELY_NEGATIVE:
        return _walk(values, first, style, rng, noise)
    positive = values > 0
    if positive.mean() < MOSTLY_POSITIVE and style not in _GENTLE:
        return np.abs(_walk(values, first, style, rng, noise))
    new, start = values[first:].copy(), int(positive[:first].sum())
    if positive[first:].any():
        new[positive[first:]] = np.exp(_walk(np.log(values[positive]), start, style, rng, noise))
    return new


def _walk(
    values: Floats, first: int, style: Style, rng: np.random.Generator, noise: np.random.Generator
) -> Floats:
    future, anchor = values[first:], values[max(first - 1, 0)]
    span = float(np.ptp(values)) or 1.0
    move = float(np.abs(np.diff(values)).mean()) if np.ptp(values) else 0.1
    jitter = move * noise.normal(size=len(future))
    if style in _GENTLE:
        path = 2 * anchor - future + 0.02 * jitter
        folded = values.max() - np.abs((path - values.min()) % (2 * span) - span)
        return np.asarray(path if style == "mirror" else folded)

    if style == "storm":
        # A random walk favours no setting. A short one must be wilder to outweigh the past.
        size = _STORM * np.sqrt(len(values) / len(future))
        path = size * move * np.cumsum(rng.normal(size=len(future)))
        path *= min(_STORM * span / max(np.abs(path).max(), move), 1)
        return np.asarray(anchor + path + 0.1 * jitter)

    margin = span * rng.uniform(0.1, 0.4)
    above, below = values.max() + margin, values.min() - margin
    along = np.arange(len(future))
    if style == "swing":
        path = anchor - 1.5 * (future - anchor) + 0.1 * jitter
        turns = sorted({len(future) // 2, len(future) - 1})
        aims = rng.permutation([above, below])[: len(turns)] - path[turns]
        # The first move is only reversed, so that a label for its direction flips.
        return np.asarray(path + np.interp(along, [0, *turns], [0, *aims]))

    sign, aim = (1, above) if style in ("rise", "soar") else (-1, below)
    jump = sign * rng.uniform(4, 8) * move
    if style in ("soar", "crash"):
        jump = sign * np.clip(span, abs(jump), _LEAP * abs(jump))
    # Summed over a long future, the moves of a noisy column would stray until they overflow.
    stride = min(move, span / np.sqrt(len(future)))
    path = future + 0.5 * jitter + stride * np.cumsum(rng.normal(size=len(future)))
    turn = int(rng.integers(len(future) // 3, len(future)))
    further = sign * max(sign * (aim - path[turn]), abs(jump))
    return np.asarray(path + np.interp(along, [0, turn], [jump, further]))


def _keep_bars_in_order(
    altered: dict[Hashable, Floats], table: Dataset, futures: Mapping[Hashable, Mask]
) -> None:
    """Keep each bar's high the highest of its prices and its low the lowest."""
    bars: dict[str, dict[str, Hashable]] = {}
    for name in altered:
        if field := _BAR.search(str(name)):
            bars.setdefault(_BAR.sub("", str(name)), {})[field[1].lower()] = name
    for bar in bars.values():
        if {"high", "low"} <= bar.keys():
            parts = [bar[part] for part in ("open", "high", "low", "close") if part in bar]
            prices = np.array([altered[name] for name in parts])
            for part, extreme in (("high", np.fmax), ("low", np.fmin)):
                rows = futures[bar[part]] & np.isfinite(table.columns[bar[part]])
                altered[bar[part]][rows] = extreme.reduce(prices)[rows]
