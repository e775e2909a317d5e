"""When a line of forecasts reacts to a move in the actuals: before it, on time or late."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hindcheck._util.arrays import (
    Floats,
    Ints,
    Times,
    changes,
    floats,
    ratio,
    residuals,
    without_outliers,
)
from hindcheck._util.grouping import Moments
from hindcheck.scoring.scores import Scored
from hindcheck.scoring.task import ScoringTask
from hindcheck.stats.lagged import lag_correlations

MIN_ROWS = 30
"""A correlation on fewer rows says nothing."""
MAX_LAG = 400
"""A little over a year of days."""
MAX_ROWS = 20_000
"""A longer track is judged on its last rows, which is ample for a correlation."""
SUSPECTS = 10
"""Of many tracks, this many by each of two cheap signs get the full analysis."""
CLEAR_RESPONSE = 4.5
"""The z-score that chance does not reach at any lag of one track."""
NEWS_ORDER, ROWS_A_TERM = 7, 20
"""News is what a week of earlier moves leaves unexplained, or fewer on a short track."""
ROWS_A_MOVE = 2
"""A track counts as no more than this many rows for each on which its actual moves."""
LARGEST_NEWS = 2.5
"""In standard deviations."""


class Realigned(NamedTuple):
    """The MAE before and after forecasts are moved."""

    before: float
    after: float
    gain: float
    """The share of the error that goes, with outliers or without, whichever is less."""

    @classmethod
    def of(cls, errors_before: Floats, errors_after: Floats) -> Self:
        both = np.abs([errors_before, errors_after])
        before, after = both.mean(axis=1)
        usual_before, usual_after = without_outliers(both.ravel()).reshape(2, -1).mean(axis=1)
        return cls(
            before, after, 1 - float(ratio([after, usual_after], [before, usual_before]).max())
        )


@dataclass(frozen=True, eq=False)
class LagResponse:
    """The correlation of news in the forecasts with news in the actuals some rows earlier.

    News is what a series' own past does not explain. An honest forecast, however slow, starts to
    respond at lag `due`. A negative lag is a response to moves after the target.
    """

    series: str
    target: Times
    point: Floats
    actual: Floats
    due: int
    is_level: bool
    is_random_walk: bool
    threshold: float
    """The z-score that chance should not reach, given how many tracks and lags are searched."""

    @property
    def reach(self) -> int:
        return min(len(self.point) // 2, MAX_LAG)

    @cached_property
    def _correlations(self) -> Floats:
        ours, theirs = (_news(v, self.is_level) for v in (self.point, self.actual))
        sums = len(ours) * lag_correlations(ours, theirs, self.reach)
        lags = np.arange(-self.reach, self.reach + 1)
        # Each lag pairs the start of one side with the end of the other.
        scale = np.sqrt(
            np.maximum(_squares_after(ours, lags) * _squares_after(theirs, -lags), 1e-6)
        )
        return floats(np.clip(sums[lags] / scale, -0.999, 0.999))

    @cached_property
    def _most_pairs(self) -> int:
        """Two series that seldom move can match by one coincidence, however long they are."""
        return ROWS_A_MOVE * int(np.count_nonzero(self.actual[1:] != self.actual[:-1]))

    def at(self, first: int, last: int) -> Floats:
        """The correlations from lag `first` to lag `last`."""
        return self._correlations[first + self.reach : last + self.reach + 1]

    def z(self, first: int, last: int) -> Floats:
        """Those correlations in standard errors."""
        pairs = len(self.point) - np.abs(np.arange(first, last + 1))
        pairs = np.maximum(np.minimum(pairs, self._most_pairs) - 3, 0)
        return np.asarray(np.arctanh(self.at(first, last)) * np.sqrt(pairs))

    def errors_if_moved(self, rows: int) -> Realigned:
        """The errors as they are and with each forecast moved `rows` earlier, on the same rows."""
        targets = np.arange(max(0, -rows), len(self.point) - max(0, rows))
        actual = self.actual[targets]
        return Realigned.of(actual - self.point[targets], actual - self.point[targets + rows])


def responses(scored: Scored) -> list[LagResponse]:
    """The response of each track that is long enough, the most suspicious first."""
    return scored.once(_responses)


def _next_moves(task: ScoringTask) -> Moments:
    tracks = task.sample.tracks
    return tracks.moments(tracks.lagged(task.sample.move, -1))


def _responses(scored: Scored) -> list[LagResponse]:
    sample, point, task = scored.sample, scored.forecasts.point, scored.task
    tracks = sample.tracks
    is_long = tracks.sizes >= MIN_ROWS
    if sample.issued is not None:  # Where a target is forecast many times, rows are no steps.
        is_long &= 2 * tracks.sum(floats(changes(sample.target))) > tracks.sizes
    long = np.flatnonzero(is_long)
    foresight = tracks.correlation(point - sample.actual, task.once(_next_moves))
    signs = (foresight * np.sqrt(tracks.sizes), np.nan_to_num(scored.track_relative_mae))
    suspects = np.concatenate([long[np.argsort(-sign[long])[:SUSPECTS]] for sign in signs])
    return [
        LagResponse(
            series=sample.name_of(tracks.starts[track]),
            target=sample.target[tracks[track]][-MAX_ROWS:],
            point=point[tracks[track]][-MAX_ROWS:],
            actual=sample.actual[tracks[track]][-MAX_ROWS:],
            due=int(task.track_lags[track]),
            is_level=sample.is_level,
            is_random_walk=bool(task.random_walks[track]),
            threshold=float(np.sqrt(CLEAR_RESPONSE**2 + 2 * np.log(len(long)))),
        )
        for track in dict.fromkeys(suspects)
    ]


def _squares_after(values: Floats, cuts: Ints) -> Floats:
    """The sum of squares without the first `cut` values, or if it is negative the last."""
    totals = np.concatenate([[0], np.cumsum(values**2)])
    return floats(totals[len(values) + np.minimum(cuts, 0)] - totals[np.maximum(cuts, 0)])


def _news(values: Floats, is_level: bool) -> Floats:
    """Standardised residuals of a short autoregression, trimmed so that no one day decides."""
    moves = np.diff(values, prepend=values[0]) if is_level else values
    moves = _standardise(without_outliers(moves))
    order = min(NEWS_ORDER, len(moves) // ROWS_A_TERM)
    padded = np.concatenate([np.zeros(order), moves])
    past = np.array([padded[start : start + len(moves)] for start in range(order)]).T
    return _standardise(np.clip(_standardise(residuals(past, moves)), -LARGEST_NEWS, LARGEST_NEWS))


def _standardise(values: Floats) -> Floats:
    centred = values - values.sum() / len(values)
    deviation = np.sqrt(centred @ centred / len(values))
    return floats(centred / deviation if deviation else centred)
