"""Does a forecast use what was not yet known?"""

import numpy as np

from hindcheck import stats
from hindcheck._util import wording
from hindcheck._util.arrays import Ints, evenly, share
from hindcheck.core.findings import Status
from hindcheck.core.verdict import Verdict
from hindcheck.rules.per_model import model_rule
from hindcheck.scoring import lags
from hindcheck.scoring.kinds.classes import Classes
from hindcheck.scoring.kinds.positions import knows_its_bar
from hindcheck.scoring.lags import LagResponse
from hindcheck.scoring.phase import LEAST_GAIN
from hindcheck.scoring.scores import ENOUGH_ROWS, Scored
from hindcheck.scoring.task import ScoringTask

PROBE = "Run `hindcheck probe` on the script that made the forecasts."
NO_TARGET = f"Check that the target is not among the features. {PROBE}"

NEAR = 10
"""A two-sided filter spreads its response over about this many rows."""
CLEARLY_MORE = 3
"""A response to the future must exceed any to the past by this many standard errors."""
EXACT = 1e-3
"""A relative MAE below this is rounding."""
FEW_CHANGES, MANY_ROWS = 10, 100
"""Over this many rows, even a class that seldom changes is missed now and then."""
ECHO = 2
"""The echo of a season is not this many times as strong as every response to the past."""

MOST_ROWS = 2000
"""Copies are looked for among this many rows."""
COMMON_VALUE = 0.02
"""A value that this share of actuals have, such as zero or a cap, can be hit honestly."""
LEAST_VALUES = 20
"""Forecasts with fewer distinct values do not show how finely they are rounded."""
SINGLE_PRECISION = 2.4e-7
"""The gap between two numbers of 32 bits, as a share of their size, at the widest and doubled."""
FAR = 3
"""In rounding steps: a hit is no luck if the baseline misses by more."""
LEAST_COPIES, COPIED_SHARE = 10, 0.1
STANDS_OUT = 4
"""No error at all must be this many times as common as any other size of error."""


@model_rule("lookahead")
def lookahead(scored: Scored) -> Verdict:
    """A forecast must not depend on anything dated after its origin.

    `hindcheck probe` tests this directly: it alters the future, runs the pipeline again, and fails
    if an earlier forecast changes.

    A forecast file can only show the gross cases. Forecasts equal their actuals, exactly or as
    rounded, on a tenth of the rows where luck cannot explain it. Or they respond to moves after
    their target, as when they are shifted early or smoothed with a centred window: that is found on
    100 rows or more, for shifts up to a third of the track with noise up to half a typical move. Or
    a class that changes 30 times, or 10 times in 100 rows, is never missed. Or three in four
    changes of a position go the way of the very return that it is multiplied by. A file cannot show
    a scaler fitted on all the data, so it never passes this rule.

    Fix: fit every step on the past alone, use trailing windows, and trade a signal on the next bar.
    """
    if isinstance(scored.quantity, Classes):
        found = _never_misses(scored, scored.quantity)
    elif not scored.quantity.is_amount:
        found = _knows_its_bar(scored)
    else:
        found = _equals_actuals(scored) or _copies_actuals(scored) or _sees_past_target(scored)
    message = (
        "Leakage was not checked: most leaks, such as a scaler fitted on all the data, leave no "
        "trace in a forecast file."
    )
    return found or Verdict(Status.NOT_CHECKED, message, PROBE)


def _never_misses(scored: Scored, classes: Classes) -> Verdict | None:
    actual = scored.sample.actual
    changes = np.count_nonzero(actual != scored.sample.tracks.lagged(actual, 1, actual[0]))
    least = FEW_CHANGES if len(actual) >= MANY_ROWS else ENOUGH_ROWS
    if changes < least or (classes.calls(scored.forecasts.point) != actual).any():
        return None
    message = (
        f"The forecasts name the right class on all {len(actual):,} rows, though it changes "
        f"{changes:,} times."
    )
    return Verdict(Status.FAIL, message, NO_TARGET, hit_rate=1)


def _knows_its_bar(scored: Scored) -> Verdict | None:
    if not (found := knows_its_bar(scored.forecasts)):
        return None
    return Verdict(
        Status.FAIL,
        f"The position knows its own bar: {found.right:.0%} of its {found.changes:,} changes go "
        "the way of the return that it is then multiplied by, where honest ones do about half of "
        "the time.",
        "Hold each position from the bar after its signal, as `signal.shift(1) * returns` does. If "
        "the rows are dated by their signal, say --dated-by origin.",
        changes=found.changes,
        share=found.right,
    )


def _equals_actuals(scored: Scored) -> Verdict | None:
    score = scored.pooled
    if score.n < stats.MIN_INDEPENDENT_ORIGINS or not score.relative_mae < EXACT:
        return None
    if not scored.usual_relative_mae < EXACT and score.mae:
        return None
    message = f"The forecasts equal their own actuals (relative MAE {score.relative_mae:.2g})."
    return Verdict(Status.FAIL, message, NO_TARGET, relative_mae=score.relative_mae)


def _copies_actuals(scored: Scored) -> Verdict | None:
    """Honest errors spread over many sizes, even on a grid. Copies pile up at zero."""
    rows, sample = scored.task.once(_rows_with_rare_actuals), scored.sample
    actual, point = sample.actual[rows], scored.forecasts.point[rows]
    values = np.unique(point)
    if len(values) < LEAST_VALUES:
        return None
    step = np.maximum(np.diff(values).min(), SINGLE_PRECISION * np.abs(actual))
    hard = np.minimum(scored.task.error[rows], np.abs(actual - sample.last[rows])) > FAR * step
    steps_off = np.rint(np.abs(actual - point) / step)[hard]
    copies = np.count_nonzero(steps_off == 0)
    if copies < max(LEAST_COPIES, COPIED_SHARE * len(steps_off)):
        return None
    _, others = np.unique(steps_off[steps_off > 0], return_counts=True)
    if copies < STANDS_OUT * others.max(initial=0):
        return None
    copied = share(steps_off == 0)
    message = (
        f"The forecasts equal their own actuals, to the last digit that they give, on {copied:.0%} "
        f"of {len(steps_off):,} rows where luck could not do that."
    )
    return Verdict(Status.FAIL, message, NO_TARGET, share=copied)


def _rows_with_rare_actuals(task: ScoringTask) -> Ints:
    rows = np.arange(len(task.sample))[evenly(len(task.sample), MOST_ROWS)]
    _, which, counts = np.unique(task.sample.actual[rows], return_inverse=True, return_counts=True)
    return rows[counts[which] <= max(1, COMMON_VALUE * len(rows))]


def _sees_past_target(scored: Scored) -> Verdict | None:
    for response in lags.responses(scored):
        if ahead := _rows_ahead(response):
            strength, on_time = response.at(-ahead, 0)[[0, -1]]
            return Verdict(
                Status.FAIL,
                f"The forecasts{wording.of_series(response.series)} respond to moves "
                f"{wording.count(ahead, 'row')} after their own target (correlation "
                f"{strength:.2f}, against {on_time:.2f} with the target's move), which nobody "
                "could have known.",
                "Look for a shift in the wrong direction, a centred window or reversed rows. "
                f"{PROBE}",
                rows_ahead=ahead,
                correlation=strength,
            )
    return None


def _rows_ahead(response: LagResponse) -> int:
    """How far past the target the forecasts see, or 0.

    Good forecasts of a persistent series also correlate with later moves, but less than with the
    moves up to their target.
    """
    future, known = response.z(-response.reach, -1)[::-1], response.z(0, response.reach)
    if future.max() > max(response.threshold, known.max() + CLEARLY_MORE):
        ahead = int(future.argmax()) + 1
        # A response can be the next season's echo. A real shift also fits its own rows better,
        # unless what it saw of the future has made a smooth forecast better than it was.
        is_alone = future.max() > max(ECHO * known.max(), known.max() + response.threshold)
        is_plain = ahead <= NEAR and (response.is_random_walk or is_alone)
        return ahead if is_plain or response.errors_if_moved(-ahead).gain > LEAST_GAIN else 0
    near, recent = future[:NEAR], known[: NEAR + response.due]
    spread = near.sum() / np.sqrt(NEAR) > response.threshold and (near**2).sum() > (recent**2).sum()
    return int(near.argmax()) + 1 if spread and response.is_level and response.is_random_walk else 0
