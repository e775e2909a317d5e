"""Place undated rows by which of their actuals move when the data after a cut is altered.

The first row that moves has its target just after the cut. The others are counted off from there,
so their origins are estimates. Each further run places the rows at its own cut exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hindcheck._util.arrays import Floats, Ints, Mask
from hindcheck.probe.data.history import InputHistory

_MOST_TRIES = 4  # at a cut that falls within the rows
_LONGEST_COINCIDENCE = 2  # rows on end whose actuals keep their values by chance
_ONE_A_STEP = 0.75  # rows; with fewer, a row may sum up several steps

Moved = Callable[[int], Mask | None]
"""For a cut, the rows whose actuals change, if that run has the same rows."""


@dataclass(frozen=True)
class Counting:
    rate: float
    """Rows of one series to a step. A panel in order of time counts as one series."""
    ahead: int
    """Steps from an origin to its target."""
    informative: Mask
    """The rows whose actuals an alteration would move, as it does not move a zero."""
    earliest: Ints
    latest: Ints
    """The bounds that are known for each row's target."""
    thins: bool = False
    """Whether its actuals move only when events are taken away."""
    is_newest_first: bool = False

    def backwards(self) -> "Counting":
        """For the same rows in the other order."""
        return replace(
            self,
            informative=self.informative[::-1],
            earliest=self.earliest[::-1],
            latest=self.latest[::-1],
            is_newest_first=not self.is_newest_first,
        )

    def targets(self, cut: int, moved: Mask) -> Ints | None:
        """None unless the cut falls within the rows."""
        if self.is_newest_first:
            found = self.backwards().targets(cut, moved[::-1])
            return None if found is None else found[::-1]
        moved = _without_coincidences(moved, self.informative)
        starts, rows = _starts(moved), np.arange(len(moved))
        if not len(starts):
            return None
        # A row that moved counts on from the last start, and any other back from the next.
        nearest = np.searchsorted(starts, rows, side="right") - moved
        is_counted = (nearest >= 0) & (nearest < len(starts))
        steps = np.floor((rows - starts[nearest.clip(0, len(starts) - 1)]) / self.rate).astype(int)
        targets = np.where(is_counted, cut + 1 + steps, np.where(moved, self.latest, cut))
        return self.bounded(targets)

    def bounded(self, targets: Ints) -> Ints:
        return np.minimum(np.maximum(targets, self.earliest), self.latest)

    def after(self, step: int, rows: Mask) -> "Counting":
        """With some rows known to have their targets after a step."""
        return replace(self, earliest=np.where(rows, self.earliest.clip(step + 1), self.earliest))


def middle_cut(history: InputHistory, rows: int) -> int:
    """A first guess at a step within so many rows, which usually end with the data."""
    width = max(len(table.times) for table in history.tables) / len(history.timeline)
    return max(history.last - max(int(rows / width / 2), 1), history.last // 2)


def counted(
    actual: Floats, moved_at: Moved, cut: int, last: int, ahead: int, is_one_series: bool
) -> tuple[Counting, Ints, int] | None:
    """How to count the rows, their targets, and the cut at which those are exact.

    The search starts at `cut`. `last` is the last step of the data.
    """
    informative, rows = np.isfinite(actual) & (actual != 0), len(actual)
    for _ in range(_MOST_TRIES):
        if (found := moved_at(cut)) is None:
            return None
        moved = _without_coincidences(found, informative)
        if starts := len(_starts(moved)):
            break
        cut = (cut + last) // 2 if moved.any() else max(last - 4 * (last - cut), cut // 2)
    else:
        return None

    rate = moved.sum() / starts / (last - cut)  # if the rows run on to the end of the data
    for _ in range(_MOST_TRIES):
        earlier = max(cut - max(round((rows - moved.sum()) / starts / rate / 2), 1), 0)
        found = moved_at(earlier) if earlier < cut else None
        more = moved if found is None else _without_coincidences(found, informative)
        if found is None or len(_starts(more)) != starts:
            break
        gained = (more.sum() - moved.sum()) / starts
        rate = gained / (cut - earlier) if gained else min(rate, 1 / (cut - earlier)) / 2
        if 4 * gained * starts >= rows - moved.sum():  # enough rows to measure the rate by
            break

    latest = np.full(rows, last)
    if is_one_series and starts == 1 and len(np.unique(actual)) > _ONE_A_STEP * rows:
        # Actuals that are smoothed over later data move sooner than their rows can lie.
        latest -= np.arange(rows)[::-1]
    counting = Counting(float(rate), ahead, informative, np.zeros(rows, dtype=np.int64), latest)
    if rate < _ONE_A_STEP:
        cut = _last_cut_to_move(_starts(moved)[0], moved_at, cut, min(cut + int(2 / rate), last))
        moved = found if (found := moved_at(cut)) is not None else moved
    targets = counting.targets(cut, moved)
    return None if targets is None else (counting, targets, cut)


def counted_backwards(
    actual: Floats, moved_at: Moved, cut: int, last: int, ahead: int, is_one_series: bool
) -> tuple[Counting, Ints, int] | None:
    """As `counted`, for rows that are newest first."""

    def oldest_first(cut: int) -> Mask | None:
        return None if (moved := moved_at(cut)) is None else moved[::-1]

    found = counted(actual[::-1], oldest_first, cut, last, ahead, is_one_series)
    return found and (found[0].backwards(), found[1][::-1], found[2])


def _last_cut_to_move(row: int, moved_at: Moved, low: int, high: int) -> int:
    """The step before a row's target. Only there does a forecast show that uses its own period."""
    while high - low > 1:
        middle = (low + high) // 2
        moved = moved_at(middle)
        low, high = (middle, high) if moved is not None and moved[row] else (low, middle)
    return low


def _starts(moved: Mask) -> Ints:
    return np.flatnonzero(moved[1:] & ~moved[:-1]) + 1


def _without_coincidences(moved: Mask, informative: Mask) -> Mask:
    """A row that tells nothing goes with the next that does, and a short gap is closed."""
    rows = np.arange(len(moved))
    following = np.minimum.accumulate(np.where(informative | moved, rows, len(rows))[::-1])[::-1]
    moved = np.append(moved, moved.any())[following]
    before = np.maximum.accumulate(np.where(moved, rows, -len(rows)))
    after = np.minimum.accumulate(np.where(moved, rows, len(rows))[::-1])[::-1]
    return np.asarray(moved | (after - before <= _LONGEST_COINCIDENCE + 1))
