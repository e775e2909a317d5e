"""Array types, and sums over consecutive runs of rows without a Python loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Times = NDArray[Any]
"""Either `datetime64[ns]` or, for undated data, `int64` row numbers."""


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64)


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """Division in which zero below gives infinity or NaN without a warning."""
    with np.errstate(all="ignore"):
        return floats(floats(top) / floats(bottom))


def share(rows: Mask) -> float:
    """The mean of a mask, several times faster."""
    return float(ratio(np.count_nonzero(rows), rows.size))


def residuals(inputs: Floats, target: Floats) -> Floats:
    """What a least-squares fit on the columns leaves of the target.

    The normal equations are ten times faster than `lstsq`; a tiny ridge allows repeated columns.
    """
    products = inputs.T @ inputs
    squares = products.diagonal()
    ridge = np.diag(np.where(squares > 0, 1e-12 * squares, 1))
    return floats(target - inputs @ np.linalg.solve(products + ridge, inputs.T @ target))


def changes(*keys: NDArray[Any]) -> Mask:
    """True on the first row, and wherever any key differs from the row before."""
    changed = np.zeros(len(keys[0]), dtype=bool)
    changed[:1] = True
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return changed


def sort_order(*keys: NDArray[Any]) -> Ints | slice:
    """An index that sorts by the first key, then the second, and so on, keeping ties in order.

    Most tables arrive sorted, and then it is a slice, which copies nothing.
    """
    decided = np.zeros(max(len(keys[0]) - 1, 0), dtype=bool)
    for key in keys:
        key = key.view(np.int64)
        if ((key[1:] < key[:-1]) & ~decided).any():
            return _lexical_order(keys)
        decided |= key[1:] > key[:-1]
    return slice(None)


def _lexical_order(keys: tuple[NDArray[Any], ...]) -> Ints:
    """Ranks and the row number, packed into one integer, sort several times faster than keys."""
    used = row_bits = len(keys[0]).bit_length()
    packed = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        rank, distinct = ranks(key)
        if (used := used + (len(distinct) - 1).bit_length()) > 63:
            return np.lexsort([key.view(np.int64) for key in reversed(keys)])
        packed *= len(distinct)
        packed += rank
    packed <<= row_bits
    packed += np.arange(len(packed))
    packed.sort()
    packed &= (1 << row_bits) - 1
    return packed


def kept(rows: Mask, *columns: NDArray[Any]) -> list[NDArray[Any]]:
    """The chosen rows of each column, with no copy if all are chosen."""
    return list(columns) if rows.all() else [column[rows] for column in columns]


def ranks(values: NDArray[Any]) -> tuple[Ints, Ints]:
    """The rank of each value among the distinct ones, and those in order, as whole numbers."""
    values = values.view(np.int64)
    falls = values[1:] < values[:-1]
    if not falls.any():
        first = changes(values)
        return first.cumsum() - 1, values[first]
    period = int(falls.argmax()) + 1
    if len(values) % period == 0 and (values.reshape(-1, period) == values[:period]).all():
        codes, distinct = ranks(values[:period])  # series that share all their dates
        return np.tile(codes, len(values) // period), distinct
    codes, distinct = pd.factorize(values, sort=True, size_hint=1024)  # hashing beats np.unique
    return codes.astype(np.int64, copy=False), distinct


@dataclass(frozen=True, eq=False)
class Runs:
    """A split of sorted rows into consecutive runs, such as one for each series."""

    starts: Ints
    sizes: Ints

    @classmethod
    def of(cls, *keys: NDArray[Any]) -> Self:
        starts = np.flatnonzero(changes(*keys))
        return cls(starts, np.diff(starts, append=len(keys[0])))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, run: int) -> slice:
        return slice(int(self.starts[run]), int(self.starts[run] + self.sizes[run]))

    @cached_property
    def ends(self) -> Ints:
        """The last row of each run."""
        return self.starts + self.sizes - 1

    def spread(self, per_run: NDArray[Any]) -> NDArray[Any]:
        """One value for each run, repeated on each of its rows."""
        return np.repeat(per_run, self.sizes)

    def sum(self, values: NDArray[Any]) -> Floats:
        return floats(np.add.reduceat(values, self.starts, dtype=np.float64))

    def mean(self, values: NDArray[Any]) -> Floats:
        return self.sum(values) / self.sizes

    def dot(self, left: Floats, right: Floats) -> Floats:
        if (self.sizes == self.sizes[0]).all():  # one pass, with no array of products
            rows = len(self), -1
            return floats(np.einsum("ij,ij->i", left.reshape(rows), right.reshape(rows)))
        return self.sum(left * right)

    def centre(self, values: Floats) -> Floats:
        means = self.spread(self.mean(values))
        return floats(np.subtract(values, means, out=means))

    def correlator(self, fixed: Floats) -> Callable[[Floats], Floats]:
        """Pearson's correlation with `fixed` within each run; zero where a side is constant."""
        fixed = self.centre(fixed)
        fixed_size = np.sqrt(self.dot(fixed, fixed))

        def correlation(values: Floats) -> Floats:
            values = self.centre(values)
            scale = np.sqrt(self.dot(values, values)) * fixed_size
            return np.where(scale > 0, ratio(self.dot(values, fixed), scale), 0.0)

        return correlation

    def lagged(self, values: NDArray[Any], lag: int | Ints, fill: float = 0) -> NDArray[Any]:
        """The value `lag` rows earlier in the same run (later, if negative), or else `fill`.

        Each run may have a lag of its own.
        """
        lags = np.broadcast_to(lag, len(self))
        if (lags == lags[0]).all():
            moved = np.roll(values, lags[0])
        else:
            moved = values.take(np.arange(len(values)) - self.spread(lags), mode="wrap")
        lost = np.minimum(np.abs(lags), self.sizes)
        first_lost = np.where(lags > 0, self.starts, self.ends + 1 - lost)
        moved[np.repeat(first_lost - (lost.cumsum() - lost), lost) + np.arange(lost.sum())] = fill
        return moved

    def positions(self) -> Floats:
        """How many rows of its run come before each row."""
        positions = np.arange(self.sizes.sum(), dtype=np.float64)
        positions -= self.spread(self.starts)
        return positions

    def running_sum(self, values: Floats) -> Floats:
        total = np.cumsum(values)
        total -= self.spread(total[self.starts] - values[self.starts])
        return total

    def running_mean(self, values: Floats) -> Floats:
        counts = self.positions() + 1
        return floats(np.divide(self.running_sum(values), counts, out=counts))

    def stacks(self, alike: Ints) -> Iterator[tuple[Ints, Ints | slice]]:
        """Runs of one size and one `alike` value, each set with an index of its rows."""
        order = np.lexsort((alike, self.sizes))
        for runs in np.split(order, Runs.of(self.sizes[order], alike[order]).starts[1:]):
            if len(runs) == len(self):
                yield runs, slice(None)
            else:
                yield runs, (self.starts[runs, None] + np.arange(self.sizes[runs[0]])).ravel()


class Groups:
    """Rows grouped by a key. Any order works, and the two usual ones are summed with no look-up."""

    def __init__(self, keys: Ints) -> None:
        self._runs: Runs | None = None
        self._codes: Ints | None = None
        stalls = keys[1:] <= keys[:-1]
        period = int(stalls.argmax()) + 1 if stalls.any() else len(keys)
        if len(keys) % period == 0 and (keys.reshape(-1, period) == keys[:period]).all():
            self.keys = keys[:period].copy()  # the same rising keys, over and over
            self.sizes = np.broadcast_to(len(keys) // period, period)
        elif (keys[1:] >= keys[:-1]).all():
            self._runs = Runs.of(keys)
            self.keys, self.sizes = keys[self._runs.starts], self._runs.sizes
        else:
            self._codes, self.keys = ranks(keys)
            self.sizes = np.bincount(self._codes)

    def mean(self, values: NDArray[Any]) -> Floats:
        if self._codes is None and len(values) == len(self.keys):
            return floats(values)
        return floats(self._reduce(np.add, values, np.float64, 0) / self.sizes)

    def max(self, values: Ints) -> Ints:
        return np.asarray(self._reduce(np.maximum, values, np.int64, np.iinfo(np.int64).min))

    def _reduce(self, how: np.ufunc, values: NDArray[Any], dtype: type, start: int) -> Any:
        if self._runs is not None:
            return how.reduceat(values, self._runs.starts, dtype=dtype)
        if self._codes is None:
            return how.reduce(values.reshape(-1, len(self.keys)), dtype=dtype)
        results: NDArray[Any] = np.full(len(self.keys), start, dtype)
        how.at(results, self._codes, values.astype(dtype, copy=False))
        return results


class Timeline:
    """Look-ups by time within groups, over rows sorted by group and then by time."""

    def __init__(self, group: Ints, time: Times) -> None:
        self._group, self._time = group, time
        rank, self._calendar = ranks(time)
        self._width = len(self._calendar) + 1
        self._keys: NDArray[Any] = group * self._width + rank + 1
        # Where groups share their dates, a table of every answer is small, and beats a search.
        size = (group.max(initial=0) + 2) * self._width
        self._tabled = size <= 8 * len(group)
        if self._tabled:
            table = np.full(size, -1, dtype=np.int32)
            table[self._keys] = np.arange(len(group), dtype=np.int32)
            by_group = table.reshape(-1, self._width)
            self._keys = np.maximum.accumulate(by_group, axis=1, out=by_group).ravel()

    def latest(self, group: Ints, time: Times) -> Ints:
        """The group's last row at or before each time, or -1."""
        if not len(self._time):
            return np.full(len(time), -1)
        own = np.array_equal(time.view(np.int64), self._time.view(np.int64))
        if own and np.array_equal(group, self._group) and changes(group, time).all():
            return np.arange(len(time))
        keys, distinct = ranks(time)
        np.searchsorted(self._calendar, distinct, "right").take(keys, out=keys, mode="clip")
        keys += group * self._width
        if self._tabled:
            keys[:] = self._keys.take(keys, mode="clip")  # both ends of the table hold -1
            return keys
        row = np.searchsorted(self._keys, keys, "right") - 1
        return np.where((row >= 0) & (self._group[row] == group), row, -1)

    def exactly(self, group: Ints, time: Times) -> Ints:
        """The group's row at each time, or -1."""
        row = self.latest(group, time)
        if len(self._time):
            row[self._time[row] != time] = -1
        return row


def pick(values: Floats, rows: Ints) -> Floats:
    """`values[rows]`, with NaN where a look-up gave -1."""
    if not len(values):
        return np.full(len(rows), np.nan)
    picked = values.take(rows)
    picked[rows < 0] = np.nan
    return picked
