"""The rows of a sample that can be scored, and the strongest baseline on them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np

from hindcheck import stats
from hindcheck.arrays import Floats, Ints, Mask, Runs, Timeline, floats, ratio
from hindcheck.baselines import simple_baselines, weak_baselines
from hindcheck.forecasts import Sample
from hindcheck.stats.comparison import Test

T = TypeVar("T")

RANDOM_WALK_LIMIT = 0.1
"""A series is like a random walk if its own past explains less than this share of its moves."""


class OriginGroups:
    """Rows split into groups, each tested on its mean at each origin and never on pooled rows."""

    def __init__(self, sample: Sample, keys: Ints) -> None:
        order = np.lexsort((sample.origin, keys))
        self._order = slice(None) if (np.diff(order) == 1).all() else order
        keys, origin = keys[self._order], sample.origin[self._order]
        self.rows, self._cells = Runs.of(keys), Runs.of(keys, origin)
        self.keys = keys[self.rows.starts]
        self.origins = origin[self._cells.starts]
        self._groups = Runs.of(keys[self._cells.starts])

        # How many origins one target spans: those that come before it is known.
        group = self._groups.spread(np.arange(len(self._groups)))
        reach = np.maximum.reduceat(sample.target[self._order], self._cells.starts)
        spans = Timeline(group, self.origins).latest(group, reach - 1) - np.arange(len(group)) + 1
        longest = np.maximum.reduceat(sample.horizon[self._order], self.rows.starts)
        self.overlap: Ints = np.maximum.reduceat(spans, self._groups.starts).clip(
            1, longest.clip(1)
        )
        self.origin_counts = self._groups.sizes
        self._stacks = list(self._groups.stacks(self.overlap))

    def mean(self, values: Floats | Mask) -> Floats:
        """One mean for each group."""
        return self.rows.mean(values[self._order])

    def by_origin(self, values: Floats | Mask) -> Floats:
        """One mean for each origin of each group."""
        return self._cells.mean(values[self._order])

    def test(self, values: Floats, test: Test = "ewc") -> tuple[Floats, Floats, Floats]:
        """For each group: the mean, its 95% margin, and the p-value that it is zero."""
        means = self.by_origin(values)
        results = np.empty((3, len(self.keys)))
        for groups, cells in self._stacks:
            result = stats.diebold_mariano(means[cells], int(self.overlap[groups[0]]), test)
            results[:, groups] = result.mean, result.margin, result.p_value
        return results[0], results[1], results[2]


@dataclass(frozen=True, eq=False)
class Benchmark:
    """What every model on one sample is measured against."""

    whole: Sample
    rows: Mask
    """Which of its rows are scored."""
    sample: Sample
    """Just those rows."""
    name: str
    baselines: dict[str, Floats]
    """Every simple baseline; the others may be NaN where the strongest is not."""
    dropped: dict[str, int]
    """How many rows are not scored, by reason."""
    _results: dict[object, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, sample: Sample) -> Self:
        baselines = simple_baselines(sample)
        reasons = {
            "repeat an earlier row": sample.repeated,
            "have a target that is not after its origin": sample.target <= sample.origin,
            "have no actual": np.isnan(sample.actual),
            "have no earlier actual for the baseline": np.isnan(sample.last),
        }
        name = _strongest(sample.actual, baselines, ~np.any(list(reasons.values()), axis=0))
        reasons["have no actual one season earlier for the baseline"] = np.isnan(baselines[name])
        rows, dropped = np.ones(len(sample), dtype=bool), {}
        for reason, unfit in reasons.items():
            if count := int(np.count_nonzero(rows & unfit)):
                dropped[reason] = count
                rows &= ~unfit
        kept = {key: values[rows] for key, values in baselines.items()}
        return cls(sample, rows, sample.take(rows), name, kept, dropped)

    def once(self, compute: Callable[[Self], T]) -> T:
        """A result that is the same for every model, computed for the first one that asks."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return cast(T, self._results[compute])

    @property
    def baseline(self) -> Floats:
        return self.baselines[self.name]

    @property
    def title(self) -> str:
        """The baseline in plain words."""
        titles = {
            "last-value": "the random walk (the last value)",
            "zero": "the random walk (a zero return)",
        }
        steps = self.name.removeprefix("seasonal-")
        return titles.get(
            self.name, f"the seasonal naive forecast (the value {steps} steps earlier)"
        )

    @cached_property
    def error(self) -> Floats:
        """The baseline's absolute error on each row."""
        return stats.loss(self.sample.actual, self.baseline)

    @cached_property
    def weak(self) -> dict[str, Floats]:
        return weak_baselines(self.sample)

    @cached_property
    def pooled(self) -> OriginGroups:
        return OriginGroups(self.sample, np.zeros(len(self.sample), dtype=np.int64))

    @cached_property
    def by_series(self) -> OriginGroups:
        return OriginGroups(self.sample, self.sample.series)

    @cached_property
    def by_horizon(self) -> OriginGroups:
        return OriginGroups(self.sample, self.sample.horizon)

    @cached_property
    def track_lags(self) -> Ints:
        """For each track, how many of its rows back the newest actual known at an origin lies."""
        sample, tracks = self.sample, self.sample.tracks
        track = tracks.spread(np.arange(len(tracks)))
        known = Timeline(track, sample.target).latest(track, sample.origin)
        back = np.where(known >= 0, np.arange(len(sample)) - known, 1)
        return np.maximum.reduceat(back, tracks.starts)

    @cached_property
    def predictability(self) -> Floats:
        """For each track, the share of its moves that trend, reversion or recent moves explain."""
        sample, tracks = self.sample, self.sample.tracks
        move, lag = sample.move, tracks.spread(self.track_lags)
        chance = self.track_lags / tracks.sizes
        echoes = [tracks.correlation(move, tracks.lagged(move, lag + k)) for k in range(7)]
        shares = [
            np.square(echoes).sum(axis=0) - 10 * chance,
            tracks.correlation(move, sample.last) ** 2 - 5 * chance,
            np.nan_to_num(ratio(tracks.mean(move) ** 2, tracks.mean(move**2)), nan=1) - 2 * chance,
        ]
        return floats(np.clip(np.max(shares, axis=0), 0, 1))

    @cached_property
    def random_walks(self) -> Mask:
        """For each track, whether it moves like a price: not seasonal, barely predictable."""
        return (self.predictability < RANDOM_WALK_LIMIT) & (len(self.baselines) == 1)

    @cached_property
    def is_random_walk(self) -> bool:
        """Whether most rows belong to such tracks."""
        return bool(np.average(self.random_walks, weights=self.sample.tracks.sizes) > 0.5)


def _strongest(actual: Floats, baselines: dict[str, Floats], usable: Mask) -> str:
    """The baseline with the least error, among those known on at least half of the rows."""
    first = next(iter(baselines))
    known = {name: usable & ~np.isnan(values) for name, values in baselines.items()}
    names = [name for name in baselines if known[name].sum() >= usable.sum() / 2]
    common = np.all([known[name] for name in names], axis=0)
    if not common.any():
        return first
    return min(names, key=lambda name: stats.mae(actual[common], baselines[name][common]))
