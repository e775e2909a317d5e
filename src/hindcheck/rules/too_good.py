"""Is a forecast better than anyone can be?"""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from hindcheck import stats
from hindcheck._util import wording
from hindcheck._util.arrays import Floats, evenly, ratio, residuals, share, wild_limit
from hindcheck.core.findings import Status
from hindcheck.core.verdict import Verdict
from hindcheck.rules.lookahead import PROBE
from hindcheck.rules.per_model import fail_if_traded, model_rule
from hindcheck.scoring import lags
from hindcheck.scoring.kinds.classes import Classes
from hindcheck.scoring.kinds.volatility import Variance
from hindcheck.scoring.lags import LagResponse
from hindcheck.scoring.scores import ENOUGH_ROWS, Scored
from hindcheck.scoring.traits import Traits

OWN_ROW = f"Look for features from the target's own row. {PROBE}"

IMPOSSIBLE = 1 / 3
"""No honest forecast of a random walk has a relative MAE below this."""
SUSPICIOUS = 0.95
"""And few have one below this."""
LONG_TRACK = 100
"""In a large panel, some shorter track is always extreme by chance."""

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
FORESIGHT = 0.35
"""An honest forecast of a volatility correlates below zero with the change in its window."""
LONGEST_WINDOW, ROWS_A_TERM, LEAST_ORIGINS = 30, 10, 60
"""The regression on the past has this many terms at most, and needs this much data."""
KNOWS_SOMETHING = 3
"""Below this z-score, a forecast does not respond to its target, and the regression is spared."""
OTHER_TRACKS = 2
"""A window is the same in every series, so outside markets this many tracks are tried."""

PERFECT, BEST_HONEST, BEYOND_CHANCE = 0.9, 0.75, 0.001
"""A hit rate that nobody has, if it is above the best honest one at this p-value."""
BEST_TIMING = 0.4
"""No position correlates more than this with its return, beyond what luck adds."""
COIN = 0.7
"""A direction is hard to call if no constant call and no repeated one is right this often."""
FLAWLESS, ROUGH = 0.99, 0.3
"""Elsewhere this hit rate is odd beside errors of this share of a move, which flip small ones."""
MOST_ROWS = 20_000


@model_rule("too-good")
def too_good(scored: Scored) -> Verdict | None:
    """A forecast of a market must not be better than anyone can be.

    Where a series' own past explains under a tenth of its moves, as with market prices, honest
    models tie the last value. This warns of a significant win of 5% or more, the usual mark of a
    decomposition or a feature computed on the whole series. It fails a relative MAE below 1/3 on 30
    rows or more, as when the forecast is the actual plus noise of a quarter of a typical move; a
    direction that is right 90% of the time; and, on 60 rows or more, forecasts from which the
    target can be worked out. One series of a panel is enough, given 100 rows if the panel has over
    20 tracks. Outliers and the seams between stacked series do not count.

    All that fails only traded prices and returns, and warns where the kind is unknown. Weather or
    demand may well be forecast so closely. In any kind it fails forecasts that give their target
    away by arithmetic, as a moving average that includes it does, or that leave under 3% of the
    error of a regression on the past. It warns under 10%, of forecasts that look like a smoothed
    target, and of a direction that is never wrong although the sizes are. It fails a volatility
    forecast that moves with the last day of its own window, and a position that correlates clearly
    above 0.4 with its return.

    Fix: probe the pipeline. If it is clean, name the outside information that gives the edge.
    """
    quantity = scored.quantity
    if scored.pooled.n < ENOUGH_ROWS:
        return None
    if isinstance(quantity, Classes):
        return _calls_a_coin(scored, quantity)
    if not quantity.is_amount:
        return _foresees_returns(scored)
    if not scored.task.is_random_walk:
        return _gives_target_away(scored) or _foresees_shocks(scored) or _perfect_direction(scored)
    found = _impossible(scored) or _gives_target_away(scored) or _perfect_direction(scored)
    relative = scored.pooled.relative_mae
    if found:
        return found
    wins = scored.pooled.outcome == "better" and relative <= SUSPICIOUS
    if wins and scored.usual_relative_mae <= SUSPICIOUS:
        message = f"The win is suspicious: {_size('', relative)}"
        return Verdict(Status.WARN, message, PROBE, relative_mae=relative)
    return Verdict(
        Status.PASS, "The accuracy is plausible for such a series.", relative_mae=relative
    )


def _size(series: str, relative: float) -> str:
    return (
        f"the forecasts{wording.of_series(series)} remove {1 - relative:.0%} of the baseline's "
        "error on a series that moves like a random walk, where honest models tie."
    )


def _impossible(scored: Scored) -> Verdict | None:
    sample, task = scored.sample, scored.task
    tracks = sample.tracks
    least = ENOUGH_ROWS if len(tracks) <= 2 * lags.SUSPECTS else LONG_TRACK
    best = np.where(task.random_walks & (tracks.sizes >= least), scored.track_relative_mae, np.inf)
    track = int(np.nan_to_num(best, nan=np.inf).argmin())
    if best[track] < IMPOSSIBLE:
        rows, relative = tracks[track], float(best[track])
        series = sample.name_of(rows.start)
        ours, theirs = np.abs(sample.actual[rows] - scored.forecasts.point[rows]), task.error[rows]
        usual = theirs <= wild_limit(theirs)
        holds = ours[usual].sum() < IMPOSSIBLE * theirs[usual].sum()
    else:
        series, relative = "", scored.pooled.relative_mae
        holds = relative < IMPOSSIBLE and scored.usual_relative_mae < IMPOSSIBLE
    if not holds or tracks.sizes.max() < ENOUGH_ROWS:
        return None
    message = f"Too good to be true: {_size(series, relative)}"
    return fail_if_traded(scored.quantity, message, OWN_ROW, relative_mae=relative)


def _gives_target_away(scored: Scored) -> Verdict | None:
    for number, response in enumerate(lags.responses(scored)):
        too_short = len(response.actual) < LEAST_ORIGINS * response.due
        if too_short or not (response.is_random_walk or number < OTHER_TRACKS):
            continue
        if response.z(0, 0)[0] > KNOWS_SOMETHING and (found := _by_regression(scored, response)):
            return found
    return None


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
        message = (
            f"{whose} all but equal their actuals: they leave {by_forecast / by_past:.1%} of the "
            "error that the best weighted sum of the past leaves."
        )
        status = Status.FAIL if by_forecast < BY_ARITHMETIC * by_past else Status.WARN
        return Verdict(status, message, OWN_ROW, **sizes)
    weight = np.linalg.lstsq(both.T, move, rcond=None)[0][0]
    if weight > DILUTED and left < min(by_forecast / 2, CLOSELY * by_past):
        message += " They look like an average of the target and its past, as when moved early."
        return Verdict(Status.WARN, message, fix, **sizes)
    return None


def _foresees_shocks(scored: Scored) -> Verdict | None:
    """From one row to the next, a window gains one day's return, which lies a horizon ahead."""
    window = scored.sample.history.once(Traits).overlap
    if not (isinstance(scored.quantity, Variance) and window):
        return None
    for response in lags.responses(scored):
        [strength], [z] = response.at(0, 0), response.z(0, 0)
        if response.due >= window and strength > FORESIGHT and z > response.threshold:
            message = (
                f"The forecasts{wording.of_series(response.series)} move with the last day of "
                f"their own {window}-step window (correlation {strength:.2f}), a market shock that "
                "nobody could have known."
            )
            fix = f"Check that no feature holds the target's window, or is moved early. {PROBE}"
            return Verdict(Status.FAIL, message, fix, correlation=strength)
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


def _perfect_direction(scored: Scored) -> Verdict | None:
    sample, rows = scored.sample, evenly(scored.pooled.n, MOST_ROWS)
    last = sample.last[rows]
    went, called = np.sign(sample.actual[rows] - last), np.sign(scored.forecasts.point[rows] - last)
    hits = share(went == called)
    if not _beyond_anyone(scored, hits, went):
        return None
    message = (
        f"The forecasts call the direction of the move rightly on {hits:.1%} of rows, though it "
        "is as hard to guess as a coin."
    )
    if scored.task.is_random_walk:
        return fail_if_traded(scored.quantity, message, OWN_ROW, direction=hits)
    rough = scored.pooled.mae > ROUGH * np.abs(sample.move).mean()
    if hits >= FLAWLESS and rough and scored.pooled.n >= LONG_TRACK and not scored.task.seasons:
        return Verdict(Status.WARN, message, OWN_ROW, direction=hits)
    return None


def _foresees_returns(scored: Scored) -> Verdict | None:
    """A label that was made from the coming return may pass for a signal."""
    sample = scored.sample
    strength = stats.information_coefficient(sample.actual, scored.forecasts.point)
    independent = scored.pooled.independent_origins / (sample.history.once(Traits).overlap or 1)
    if not strength > BEST_TIMING + KNOWS_SOMETHING / np.sqrt(max(independent, 1)):
        return None
    message = (
        f"The position correlates {strength:.2f} with the return that it earns, which nobody "
        "can foresee so well."
    )
    fix = f"Check that it is no label that was made from that return. {PROBE}"
    return Verdict(Status.FAIL, message, fix, correlation=strength)


def _calls_a_coin(scored: Scored, classes: Classes) -> Verdict | None:
    actual = scored.sample.actual
    hits = share(classes.calls(scored.forecasts.point) == actual)
    if not _beyond_anyone(scored, hits, actual):
        return None
    message = (
        f"The forecasts name the right class on {hits:.1%} of rows, though it is as hard to guess "
        "as a coin. If it is the direction of a market, nobody can do that."
    )
    in_a_market = scored.sample.history.once(Traits).trading_days
    return Verdict(Status.FAIL if in_a_market else Status.WARN, message, OWN_ROW, hit_rate=hits)


def _beyond_anyone(scored: Scored, hits: float, outcomes: Floats) -> bool:
    if hits < PERFECT:
        return False
    _, counts = np.unique(outcomes, return_counts=True)
    repeats = share(outcomes[1:] == outcomes[:-1])
    # Targets that overlap repeat their direction, which was not yet known.
    if counts.max() > COIN * len(outcomes) or (
        scored.sample.longest_horizon == 1 and repeats > COIN
    ):
        return False
    origins = scored.pooled.independent_origins
    return bool(
        scipy.special.bdtrc(round(hits * origins) - 1, origins, BEST_HONEST) < BEYOND_CHANCE
    )
