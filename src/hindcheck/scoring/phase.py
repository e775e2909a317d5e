"""Whether forecasts of a seasonal series run ahead of its cycle or behind it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from hindcheck import stats
from hindcheck._util.arrays import Floats, Ints, evenly, ranks, residuals
from hindcheck.scoring.kinds.classes import EVEN_ODDS
from hindcheck.scoring.lags import Realigned
from hindcheck.scoring.scores import Scored

MOST_ROWS = 5000
MOST_OFFSETS = 56
"""Fourteen hours, the widest offset of a time zone, in quarter-hours."""
LEAST_GAIN = 0.15
"""The share of its error that a forecast must lose by being moved."""
FITS = 1.25
"""Once moved, it must have a relative MAE below this. Else it is poor, and not just displaced."""
BEYOND_AVERAGING = 0.7
"""No average of past seasons has less than this share of the seasonal naive forecast's error."""
HALVED = 0.5
MORE_LAGS = 6
"""Beyond twice its window, this many lags take in the tail of an exponential smoother."""
BEYOND_CHANCE = 0.001
"""The p-value of the sign test over cycles, which takes 10 of them."""


class PhaseShift(NamedTuple):
    series: str
    steps_late: int
    season: int
    errors: Realigned
    baseline_mae: float


def phase_shift(scored: Scored) -> PhaseShift | None:
    """The offset, in the longest series, at which the forecasts fit better in cycle after cycle.

    An offset that following the last values could explain does not count.
    """
    sample, history = scored.sample, scored.sample.history
    if not scored.task.seasons:
        return None
    season = min(scored.task.seasons)
    series = int(np.bincount(sample.series[sample.tracks.starts], sample.tracks.sizes).argmax())
    rows = np.arange(*np.searchsorted(sample.series, [series, series + 1]))
    rows = rows[evenly(len(rows), MOST_ROWS)]
    offsets = _offsets(sample.horizon[rows], season)
    start, stop = np.searchsorted(history.series, [series, series + 1])
    place = history.timeline.exactly(sample.series[rows], sample.target[rows])
    inside = (place - max(offsets, default=0) >= start) & (place - min(offsets, default=0) < stop)
    rows, place = rows[inside], place[inside]
    if not offsets or not len(rows):
        return None
    point = scored.forecasts.point[rows]

    def errors(offset: int) -> Floats:
        return stats.loss(history.value[place - offset], point)

    best = min(offsets, key=lambda offset: errors(offset).sum())
    realigned = Realigned.of(errors(0), errors(best))
    if not best or not realigned.gain > LEAST_GAIN:
        return None
    # A forecast that stays near the last value gains from any move towards its origin.
    stale = stats.mae(history.value[place - best], sample.last[rows])
    baseline_mae = float(scored.task.error[rows].mean())
    if realigned.after > (1 - LEAST_GAIN) * stale or realigned.after > FITS * baseline_mae:
        return None
    horizon = int(np.median(sample.horizon[rows]))
    if best < horizon:
        if best > 0 and not scored.task.baseline.season:
            return None
    elif best == horizon or not (
        realigned.gain > HALVED
        and realigned.after < BEYOND_AVERAGING * baseline_mae
        and _has_errors_of_its_own(history.value[start:stop], place - start, point, horizon, best)
    ):
        return None
    gains = np.bincount(ranks(place // season)[0], errors(0) - errors(best))
    if scipy.special.bdtrc(np.count_nonzero(gains > 0) - 1, len(gains), EVEN_ODDS) > BEYOND_CHANCE:
        return None
    return PhaseShift(sample.names[series], best, season, realigned, baseline_mae)


def _has_errors_of_its_own(
    values: Floats, place: Ints, point: Floats, horizon: int, offset: int
) -> bool:
    """Whether the forecasts are neither a weighted sum nor a median of the latest known values.

    Those trail the cycle honestly, and fit it well once they are moved back.
    """
    window = 2 * (offset - horizon) + 1
    latest = (place - horizon).clip(0)
    known = values[(latest[:, None] - np.arange(2 * window + MORE_LAGS)).clip(0)]
    left = np.abs(residuals(known - known.mean(axis=0), point - point.mean())).mean()
    for size in range(window - 1, window + 3):
        medians = pd.Series(values).rolling(size, min_periods=1).median().to_numpy()
        left = min(left, stats.mae(medians[latest], point))
    return bool(left > HALVED * stats.mae(values[place - offset], point))


def _offsets(horizons: Ints, season: int) -> range:
    """A forecast that trails the last value is a horizon late, which may look like being early."""
    reach, horizon = min(season // 2, MOST_OFFSETS), int(np.median(horizons))
    if np.ptp(horizons) or horizon % season == 0:
        return range(-reach, min(reach, horizon - 1) + 1)
    return range(-reach, reach + 1) if 4 * horizon <= season else range(0)
