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
    with np.errstate(divide="ignore", invalid="ignore"):
        return floats(floats(top) / floats(bottom))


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
            return np.lexsort([key.view(np.int64) for key in reversed(keys)])
        decided |= key[1:] > key[:-1]
    return slice(None)


def kept(rows: Mask, *columns: NDArray[Any]) -> list[NDArray[Any]]:
    """The chosen rows of each column, with no copy if all are chosen."""
    return list(columns) if rows.all() else [column[rows] for column in columns]


def ranks(values: NDArray[Any]) -> tuple[Ints, Ints]:
    """The rank of each value among the distinct ones, and those in order, as whole numbers."""
    codes, distinct = pd.factorize(values.view(np.int64), sort=True)  # hashing beats np.unique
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
        return floats(np.add.reduceat(floats(values), self.starts))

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
        fixed_square = self.dot(fixed, fixed)

        def correlation(values: Floats) -> Floats:
            values = self.centre(values)
            scale = np.sqrt(self.dot(values, values) * fixed_square)
            return np.where(scale > 0, ratio(self.dot(values, fixed), scale), 0.0)

        return correlation

    def lagged(self, values: Floats, lag: int | Ints, fill: float = 0.0) -> Floats:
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

    def running_sum(self, values: Floats) -> Floats:
        total = np.cumsum(values)
        return floats(total - self.spread((total - values)[self.starts]))

    def stacks(self, alike: Ints) -> Iterator[tuple[Ints, Ints | slice]]:
        """Runs of one size and one `alike` value, each set with an index of its rows."""
        order = np.lexsort((alike, self.sizes))
        for runs in np.split(order, Runs.of(self.sizes[order], alike[order]).starts[1:]):
            if len(runs) == len(self):
                yield runs, slice(None)
            else:
                yield runs, (self.starts[runs, None] + np.arange(self.sizes[runs[0]])).ravel()


class Timeline:
    """Look-ups by time within groups, over rows sorted by group and then by time."""

    def __init__(self, group: Ints, time: Times) -> None:
        self._group, self._time = group, time
        rank, self._calendar = ranks(time)
        self._keys = self._key(group, rank + 1)

    def _key(self, group: Ints, dates_so_far: Ints) -> Ints:
        return group * (len(self._calendar) + 1) + dates_so_far

    def latest(self, group: Ints, time: Times) -> Ints:
        """The group's last row at or before each time, or -1."""
        if not len(self._keys):
            return np.full(len(time), -1)
        rank, distinct = ranks(time)
        keys = self._key(group, np.searchsorted(self._calendar, distinct, "right")[rank])
        row = np.searchsorted(self._keys, keys, "right") - 1
        return np.where((row >= 0) & (self._group[row] == group), row, -1)

    def exactly(self, group: Ints, time: Times) -> Ints:
        """The group's row at each time, or -1."""
        row = self.latest(group, time)
        return np.where(self._time[row] == time, row, -1) if len(self._keys) else row


def pick(values: Floats, rows: Ints) -> Floats:
    """`values[rows]`, with NaN where a look-up gave -1."""
    return np.append(values, np.nan).take(rows)
