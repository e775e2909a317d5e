"""Array types, and sums over consecutive runs of rows without a Python loop."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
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

    def centre(self, values: Floats) -> Floats:
        return floats(values - self.spread(self.mean(values)))

    def correlation(self, left: Floats, right: Floats) -> Floats:
        """Pearson's correlation within each run; zero where either side is constant."""
        left, right = self.centre(left), self.centre(right)
        scale = np.sqrt(self.sum(left * left) * self.sum(right * right))
        return floats(np.where(scale > 0, ratio(self.sum(left * right), scale), 0.0))

    def lagged(self, values: Floats, lag: int | Ints, fill: float = 0.0) -> Floats:
        """The value `lag` rows earlier in the same run (later, if negative), or else `fill`."""
        source = np.arange(len(values)) - lag
        inside = (source >= self.spread(self.starts)) & (source <= self.spread(self.ends))
        return np.where(inside, values.take(source, mode="clip"), fill)

    def running_sum(self, values: Floats) -> Floats:
        total = np.cumsum(values)
        return floats(total - self.spread((total - values)[self.starts]))

    def stacks(self, *alike: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Runs of equal size and equal `alike` values, each with a matrix of their row numbers."""
        kind = np.unique(np.stack([self.sizes, *alike], axis=1), axis=0, return_inverse=True)[1]
        order = np.argsort(kind.ravel(), kind="stable")
        for runs in np.split(order, Runs.of(kind.ravel()[order]).starts[1:]):
            yield runs, self.starts[runs, None] + np.arange(self.sizes[runs[0]])


class Timeline:
    """Look-ups by time within groups, over rows sorted by group and then by time."""

    def __init__(self, group: Ints, time: Times) -> None:
        self._group, self._time = group, time
        self._calendar = np.unique(time)
        self._keys = self._key(group, time)

    def _key(self, group: Ints, time: Times) -> Ints:
        return group * (len(self._calendar) + 1) + np.searchsorted(self._calendar, time, "right")

    def latest(self, group: Ints, time: Times) -> Ints:
        """The group's last row at or before each time, or -1."""
        if not len(self._keys):
            return np.full(len(time), -1)
        row = np.searchsorted(self._keys, self._key(group, time), "right") - 1
        return np.where((row >= 0) & (self._group[row] == group), row, -1)

    def exactly(self, group: Ints, time: Times) -> Ints:
        """The group's row at each time, or -1."""
        row = self.latest(group, time)
        return np.where(self._time[row] == time, row, -1) if len(self._keys) else row


def pick(values: Floats, rows: Ints) -> Floats:
    """`values[rows]`, with NaN where a look-up gave -1."""
    return np.append(values, np.nan)[rows]
