"""For `too-good`: does a forecast hold its own target, whatever kind of series that is?"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hindcheck import stats
from hindcheck._util import wording
from hindcheck._util.arrays import Floats, evenly, ratio, residuals, wild_limit, without_outliers
from hindcheck.core.findings import Status
from hindcheck.core.verdict import Verdict
from hindcheck.rules.lookahead import PROBE
from hindcheck.rules.per_model import fail_if_traded
from hindcheck.rules.shuffled import out_of_order
from hindcheck.scoring import lags
from hindcheck.scoring.lags import LagResponse
from hindcheck.scoring.scores import ENOUGH_ROWS, Scored

OWN_ROW = f"Look for features from the target's own row. {PROBE}"

GIVEN_AWAY = 0.2
"""No forecast of a random walk can be combined with the past to leave so little of the move."""
BY_ARITHMETIC = 0.03
"""Nor, of any series, so little of what it and the past each leave alone."""
UNCANNY = 0.1
"""Outside information seldom leaves less than this share of the error that the past does."""
CLOSELY, DILUTED = 1 / 3, 1.3
"""A forecast that must be magnified this much to fix the move so closely has its target diluted."""
IN_ORDER = 0.3
"""The autocorrelation above which the rows are plainly in time order."""
LONGEST_WINDOW, ROWS_A_TERM, LEAST_ORIGINS = 30, 10, 60
"""The regression on the past has this many terms at most, and needs this much data."""
KNOWS_SOMETHING = 3
"""Below this z-score, a forecast does not respond to its target, and the regression is spared."""
OTHER_TRACKS = 2
"""A window is the same in every series, so outside markets this many tracks are tried."""
MOST_ROWS = 20_000


def gives_target_away(scored: Scored) -> Verdict | None:
    for number, response in enumerate(lags.responses(scored)):
        too_short = len(response.actual) < LEAST_ORIGINS * response.due
        if too_short or not (response.is_random_walk or number < OTHER_TRACKS):
            continue
        if response.z(0, 0)[0] > KNOWS_SOMETHING and (found := _by_regression(scored, response)):
            return found
    return _nearly_equal(scored)


def _nearly_equal(scored: Scored) -> Verdict | None:
    """Over all rows at once, for tracks that are too short or too noisy to be judged alone.

    The errors are set beside what is left one step ahead, which no longer horizon can improve on.
    """
    if not scored.pooled.relative_mae < UNCANNY or out_of_order(scored):
        return None
    sample, history, rows = scored.sample, scored.sample.history, evenly(scored.pooled.n, MOST_ROWS)
    runs, values = history.runs, history.value
    longest = int(np.median(runs.sizes)) // 2
    depth = min(LONGEST_WINDOW, longest, scored.pooled.n // ROWS_A_TERM)
    seasons = [
        lag for steps in scored.task.seasons if steps < longest for lag in (steps, steps + 1)
    ]
    back = np.unique([0, *range(1, depth + 1), *seasons])
    place = history.timeline.exactly(sample.series[rows], sample.target[rows])
    usable = (place >= 0) & (runs.positions()[place] >= back[-1])
    place, point = place[usable], scored.forecasts.point[rows][usable]
    if depth <= 1 or len(np.unique(place)) < ENOUGH_ROWS:
        return None
    # Each series counts in its own usual moves.
    sizes = runs.spread(runs.mean(np.nan_to_num(np.abs(values - runs.lagged(values, 1, np.nan)))))
    scale = np.where(sizes[place] > 0, sizes[place], np.inf)
    moves = (values[place - back[:, None]] - values[place - 1]) / scale
    move, _, *past = map(without_outliers, moves)
    left = np.abs(residuals(np.column_stack([np.ones(len(move)), *past]), move))
    errors = np.abs(point - values[place]) / scale
    # Seams between stacked series swell a sum, and runs of one value empty a median.
    typical = min(np.median(left), np.median(np.abs(move)))
    share = float(np.max([ratio(errors.sum(), left.sum()), ratio(np.median(errors), typical)]))
    return _all_but_equal(scored, "", share) if share < UNCANNY else None


def _all_but_equal(scored: Scored, series: str, share: float) -> Verdict:
    return Verdict(
        Status.FAIL if share < BY_ARITHMETIC else Status.WARN,
        f"The forecasts{wording.of_series(series)} all but equal their actuals: they leave "
        f"{share:.1%} of the error that the best weighted sum of the past leaves.",
        OWN_ROW,
        relative_mae=scored.pooled.relative_mae,
        unexplained=share,
    )


def _by_regression(scored: Scored, response: LagResponse) -> Verdict | None:
    """From how much of each move is left by the forecast, by the known past, and by both."""
    move, forecast, past = _regression(response)
    both = np.vstack([forecast, past])
    left = _left(move, both)
    if not left < CLOSELY:
        return None
    by_past, by_forecast = _left(move, past), _left(move, forecast[:1])
    whose = f"The forecasts{wording.of_series(response.series)}"
    message = (
        f"{whose} give their own target away: with the values before it, they fix each move to "
        f"within {left:.1%} of its size."
    )
    fix = f"Look for a window or an average that includes the target's own row. {PROBE}"
    sizes = {"relative_mae": scored.pooled.relative_mae, "unexplained": left}
    if left < BY_ARITHMETIC * min(by_past, by_forecast):
        return Verdict(Status.FAIL, message, fix, **sizes)
    # Seams between stacked series are foreseen, and can outweigh all the other moves.
    typical = np.median(np.abs(residuals(both.T, move))) <= CLOSELY * np.median(np.abs(move))
    if response.is_random_walk and left < GIVEN_AWAY and typical:
        return fail_if_traded(scored.quantity, message, fix, **sizes)
    if stats.information_coefficient(response.actual[1:], response.actual[:-1]) < IN_ORDER:
        return None  # The past tells nothing of such rows, and `shuffled` judges them.
    if by_forecast < UNCANNY * by_past:
        return _all_but_equal(scored, response.series, by_forecast / by_past)
    weight = np.linalg.lstsq(both.T, move, rcond=None)[0][0]
    if weight > DILUTED and left < min(by_forecast / 2, CLOSELY * by_past):
        message += " They look like an average of the target and its past, as when moved early."
        return Verdict(Status.WARN, message, fix, **sizes)
    return None


def _regression(response: LagResponse) -> tuple[Floats, Floats, Floats]:
    """Each move; its forecast and the one before; and the known past. One variable is one row."""
    point, actual, due = response.point, response.actual, response.due
    depth = min(LONGEST_WINDOW, len(actual) // ROWS_A_TERM)
    # Each column holds one actual, and then those before it.
    past = sliding_window_view(actual, len(actual) - due - depth)[::-1]
    inputs = np.vstack([past[0], point[due + depth :], point[depth:-due], past[due:]])
    if response.is_level:
        inputs -= past[due]
    inputs -= inputs.mean(axis=1, keepdims=True)
    return inputs[0], inputs[1:3], inputs[3:]


def _left(move: Floats, inputs: Floats) -> float:
    """How much of each move remains after a regression on the inputs."""
    # Sizes, not squares: a forecast that has met one huge move has not given all of them away.
    usual = np.abs(move) <= wild_limit(move)
    left = np.abs(residuals(inputs.T, move))
    return float(ratio(left @ usual, np.abs(move) @ usual))
