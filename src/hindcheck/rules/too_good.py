"""Is a forecast better than anyone can be?"""

import numpy as np
import scipy

from hindcheck import stats
from hindcheck._util import wording
from hindcheck._util.arrays import Floats, evenly, share, wild_limit
from hindcheck.core.findings import Status
from hindcheck.core.verdict import Verdict
from hindcheck.rules.given_away import OWN_ROW, gives_target_away
from hindcheck.rules.lookahead import PROBE
from hindcheck.rules.per_model import fail_if_traded, model_rule
from hindcheck.scoring import lags
from hindcheck.scoring.kinds.classes import Classes
from hindcheck.scoring.kinds.volatility import Variance
from hindcheck.scoring.scores import ENOUGH_ROWS, Scored
from hindcheck.scoring.traits import Traits

IMPOSSIBLE = 1 / 3
"""No honest forecast of a random walk has a relative MAE below this."""
SUSPICIOUS = 0.95
"""And few have one below this."""
LONG_TRACK = 100
"""In a large panel, some shorter track is always extreme by chance."""

FORESIGHT = 0.35
"""An honest forecast of a volatility correlates below zero with the change in its window."""

PERFECT, BEST_HONEST, BEYOND_CHANCE = 0.9, 0.75, 0.001
"""A hit rate that nobody has, if it is above the best honest one at this p-value."""
BEST_TIMING, LUCK = 0.4, 3
"""No position correlates more than this with its return, beyond this many standard errors."""
COIN = 0.7
"""A direction is hard to call if no constant call and no repeated one is right this often."""
FLAWLESS, FEW_CHANCES = 0.99, 10
"""Luck keeps this share of calls right, over this many that could go either way, once in 1,000."""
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
    error of a regression on the past. It warns under 10%, and of forecasts that look like a
    smoothed target. It fails a direction that is never wrong on 30 rows whose error is larger than
    their move, and warns from 10. It fails a volatility forecast that moves with the last day of
    its own window, and a position that correlates clearly above 0.4 with its return.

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
        return gives_target_away(scored) or _foresees_shocks(scored) or _perfect_direction(scored)
    found = _impossible(scored) or gives_target_away(scored) or _perfect_direction(scored)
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


def _perfect_direction(scored: Scored) -> Verdict | None:
    sample, rows = scored.sample, evenly(scored.pooled.n, MOST_ROWS)
    last = sample.last[rows]
    went, called = sample.actual[rows] - last, scored.forecasts.point[rows] - last
    hits = share(np.sign(went) == np.sign(called))
    if scored.task.is_random_walk and _beyond_anyone(scored, hits, np.sign(went)):
        message = (
            f"The forecasts call the direction of the move rightly on {hits:.1%} of rows, though "
            "it is as hard to guess as a coin."
        )
        return fail_if_traded(scored.quantity, message, OWN_ROW, direction=hits)
    return _never_errs_across(scored, went, called)


def _never_errs_across(scored: Scored, went: Floats, called: Floats) -> Verdict | None:
    """An honest error that is larger than the move turns the call about half of the time."""
    if not scored.pooled.relative_mae < 1:
        return None  # A forecast that overshoots every move is merely poor.
    at_risk = (went != 0) & (np.abs(called - went) > np.abs(went))
    went, called = went[at_risk], called[at_risk]
    # A series that only rises gives its direction away, and overlapping moves share theirs.
    chances = 2 * min(np.count_nonzero(went > 0), np.count_nonzero(went < 0))
    chances //= scored.sample.longest_horizon
    if chances < FEW_CHANCES or (right := share(went * called > 0)) < FLAWLESS:
        return None
    return Verdict(
        Status.FAIL if chances >= ENOUGH_ROWS else Status.WARN,
        f"The forecasts know the direction of the move: on {len(went):,} rows their error is "
        f"larger than the move, and still {right:.0%} of those point the right way, where about "
        "half of honest ones do.",
        OWN_ROW,
        direction=right,
    )


def _foresees_returns(scored: Scored) -> Verdict | None:
    """A label that was made from the coming return may pass for a signal."""
    sample = scored.sample
    strength = stats.information_coefficient(sample.actual, scored.forecasts.point)
    independent = scored.pooled.independent_origins / (sample.history.once(Traits).overlap or 1)
    if not strength > BEST_TIMING + LUCK / np.sqrt(max(independent, 1)):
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
