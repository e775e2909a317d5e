"""Two forecasts head to head, on the rows that both made, with multiple comparisons counted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from hindcheck import stats
from hindcheck.arrays import Floats, Ints, Mask
from hindcheck.benchmark import OriginGroups
from hindcheck.claims.metrics import METRICS, Rows
from hindcheck.forecasts import Sample
from hindcheck.scores import ROUNDING, SIGNIFICANCE, Scored

SAME_ACTUALS = 0.05
"""Two files' actuals may differ by this share of the baseline's error, as rounding makes them."""


class Scope(NamedTuple):
    """The forecasts that a claim is about. None means all."""

    series: str | None
    horizon: int | None

    def rows(self, sample: Sample) -> Mask:
        rows = np.ones(len(sample), dtype=bool)
        if self.series is not None:
            code = sample.names.index(self.series) if self.series in sample.names else -1
            rows &= sample.series == code
        if self.horizon is not None:
            rows &= sample.horizon == self.horizon
        return rows

    def slices(self, sample: Sample) -> Ints:
        """A key for each row that splits the sample into all the scopes of this shape."""
        series = sample.series * (self.series is not None)
        horizon = sample.horizon * (self.horizon is not None)
        return series * (int(np.ptp(horizon)) + 1) + horizon


@dataclass(frozen=True, eq=False)
class Duel:
    """A model against another, or with no `rival` against its baseline."""

    model: Scored
    rival: Scored | None
    metric: str
    scope: Scope

    @cached_property
    def rival_point(self) -> Floats:
        """On each of the model's rows; NaN unless the rival has the same series, origin, target."""
        if self.rival is None:
            return self.model.benchmark.baseline
        ours, theirs = self.model.forecasts.sample, self.rival.forecasts.sample
        if ours is theirs:
            return self.rival.forecasts.point
        point = np.full(len(ours), np.nan)
        if ours.dated == theirs.dated:
            match = _index(theirs).get_indexer(_index(ours))
            shared = match >= 0
            gap = np.abs(ours.actual[shared] - theirs.actual[match[shared]]).sum()
            if gap <= SAME_ACTUALS * self.model.benchmark.error[shared].sum():
                point[shared] = self.rival.forecasts.point[match[shared]]
        return point

    @cached_property
    def rows(self) -> Mask:
        return self.scope.rows(self.model.forecasts.sample) & ~np.isnan(self.rival_point)

    @cached_property
    def sizes(self) -> list[int]:
        """How many forecasts each side has in scope, shared or not."""
        sides = (self.model, self.rival or self.model)
        return [int(self.scope.rows(side.forecasts.sample).sum()) for side in sides]

    @property
    def comparable(self) -> bool:
        """Whether they share most of the rows of at least one of them."""
        return bool(2 * self.rows.sum() > min(self.sizes))

    def value(self, forecast: Floats, metric: str | None = None) -> float:
        """The metric of any forecast of the model's rows, on the shared ones."""
        sample, baseline = self.model.forecasts.sample, self.model.benchmark.baseline
        columns = (sample.actual, forecast, sample.last, baseline)
        return METRICS[metric or self.metric].measure(Rows(*(c[self.rows] for c in columns)))

    def differential(self, rival: Floats, metric: str | None = None) -> Floats:
        """The model's loss less the rival's, on each of the model's rows."""
        loss, model = METRICS[metric or self.metric].loss, self.model.forecasts
        assert loss is not None
        with np.errstate(invalid="ignore"):
            return loss(model.sample.actual, model.point) - loss(model.sample.actual, rival)

    def ahead_of(self, rival: Floats, metric: str | None = None) -> bool:
        return bool(self.differential(rival, metric)[self.rows].mean() < 0)

    def is_stronger(self, other: Floats) -> bool:
        """Whether another forecast has less loss than the rival."""
        gain = self.differential(other) - self.differential(self.rival_point)
        return bool(gain[self.rows].mean() > 0)

    def clearly_ahead_of(self, other: Floats) -> bool:
        """By a one-sided test, as the skill rule asks of drift and the mean of the past."""
        sample = self.model.forecasts.sample.take(self.rows)
        groups = OriginGroups(sample)
        _, _, p_value = groups.test(self.differential(other)[self.rows], self.model.test)
        return self.ahead_of(other) and bool(p_value[0] / 2 < SIGNIFICANCE)

    @property
    def identical(self) -> bool:
        distance = stats.loss(self.rival_point, self.model.forecasts.point)[self.rows]
        return bool(distance.sum() <= ROUNDING * self.model.benchmark.error[self.rows].sum())

    @cached_property
    def tests(self) -> "pd.DataFrame":
        """The mean differential and its p-value in every scope of this shape, by slice key."""
        differential = self.differential(self.rival_point)
        shared = np.isfinite(differential)
        if not shared.any():
            return pd.DataFrame({"mean": [], "p": []})
        sample = self.model.forecasts.sample
        groups = OriginGroups(sample.take(shared), self.scope.slices(sample)[shared])
        mean, _, p_value = groups.test(differential[shared], self.model.test)
        return pd.DataFrame({"mean": mean, "p": p_value}, index=groups.keys)

    @property
    def test(self) -> tuple[float, float]:
        """The mean differential and its uncorrected p-value, in this scope."""
        key = self.scope.slices(self.model.forecasts.sample)[self.rows][:1]
        found = self.tests.reindex(key)
        return (found["mean"].iloc[0], found["p"].iloc[0]) if len(found) else (np.nan, np.nan)


class Family:
    """All the comparisons that a claim's author could have picked from, for Holm's correction.

    That is every model against each reference that the claims name, in every scope of one shape.
    """

    def __init__(
        self,
        scores: Sequence[Scored],
        references: Iterable[Scored | None],
        metric: str,
        scope: Scope,
    ) -> None:
        pairs = {
            frozenset((model, reference)): Duel(model, reference, metric, scope)
            for reference in references
            for model in scores
            if model is not reference and not (reference is None and model.forecasts.is_baseline)
        }
        p_values = np.concatenate([[], *(duel.tests["p"] for duel in pairs.values())])
        self._p_values = np.sort(p_values[~np.isnan(p_values)])

    def __len__(self) -> int:
        return len(self._p_values)

    def corrected(self, p_value: float) -> float:
        """Holm's value for a member: it depends on the smaller p-values, and on the count."""
        smaller = self._p_values[self._p_values < p_value * (1 - 1e-9)]
        rest = np.ones(max(len(self) - len(smaller) - 1, 0))
        return float(stats.holm([p_value, *smaller, *rest])[0])


def _index(sample: Sample) -> pd.MultiIndex:
    series = np.array(sample.names, dtype=object)[sample.series]
    return pd.MultiIndex.from_arrays([series, sample.origin, sample.target])
