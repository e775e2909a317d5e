"""Are the rows in time order, and each forecast on its own row?"""

import numpy as np
import pandas as pd

from hindcheck import stats
from hindcheck._util import wording
from hindcheck._util.arrays import Floats, Ints, changes, evenly, floats, share
from hindcheck.core.findings import Status
from hindcheck.core.forecasts import Sample
from hindcheck.core.verdict import Verdict
from hindcheck.rules.per_model import model_rule
from hindcheck.scoring.scores import ENOUGH_ROWS, Scored

BY_DATE = "Split by date, not at random, and save the dates with the forecasts."

CHANCE_DEVIATIONS = 3
"""A correlation within this many standard errors of zero is none."""
UNDATED, DATED = (0.8, 0.95), (0.95, 0.99)
"""How closely forecasts must follow unrelated actuals to draw a warning, and to fail."""
PERSISTENT = 0.7
"""The autocorrelation of a series whose order shows."""
SORTED_GAIN = 5
"""The right values on the wrong rows have this many times less error once both are sorted."""
FAR_OFF, PLAINLY_OFF = 3, 2
"""A series that has another's forecasts has a relative MAE above the one; a panel, the other."""
UNRELATED = 0.5
"""Forecasts that are merely bad still rank the series by size better than this."""
EITHER_WAY = 0.4
"""Forecasts of a total that only grows do not fall on this share of rows."""
MOST_ROWS = 20_000


@model_rule("shuffled", only="levels")
def shuffled(scored: Scored) -> Verdict | None:
    """Rows must be in time order, and each forecast on its own row and series.

    After a shuffled split the previous row is no baseline, and the model was trained on the
    neighbours of each test day. This fails, on 50 rows or more, when the actuals bear no relation
    to the rows before them while the forecasts follow them closely (correlation above 0.95, or 0.99
    with dates; it warns from 0.8, or 0.95 with dates). That must hold of the ranks too, so that no
    outlier decides. A split shuffles every series alike, so it examines the longest. It warns of
    undated rows that are sorted by their actual.

    It also fails when the forecasts are the right values on the wrong rows, or on the wrong series:
    as when two are swapped, or forecasts sorted by date are pasted beside actuals sorted by series.

    Fix: split by date (`shuffle=False`), and join forecasts to actuals by series and date.
    """
    if found := _on_other_series(scored) or out_of_order(scored) or _on_other_rows(scored):
        return found
    sample = scored.sample
    longest = sample.tracks.sizes.max()
    if longest < ENOUGH_ROWS and sample.dated:
        return None
    if longest < stats.MIN_INDEPENDENT_ORIGINS:
        return Verdict(Status.NOT_CHECKED, "Too few rows to tell whether they are in time order.")
    scope = wording.among(1, len(sample.tracks), "with the most rows")
    return Verdict(Status.PASS, f"The rows show no sign of shuffling.{scope}")


def out_of_order(scored: Scored) -> Verdict | None:
    """Whether the actuals themselves are in no order of time."""
    sample = scored.sample
    rows = sample.tracks[int(sample.tracks.sizes.argmax())]
    actual, point = sample.actual[rows], scored.forecasts.point[rows]
    if len(actual) < _least_rows(sample):
        return None
    if not sample.dated and _is_sorted_by_actual(actual, point):
        message = (
            "The rows look sorted by their actual: it only ever goes one way, while the forecasts "
            "go up and down. The previous row is then no baseline."
        )
        return Verdict(Status.WARN, message, BY_DATE)
    chance = CHANCE_DEVIATIONS / np.sqrt(len(actual))
    order, match = _persistence(actual), stats.information_coefficient(actual, point)
    suspect, certain = DATED if sample.dated else UNDATED
    if not (abs(order) < chance and match > suspect) or scored.task.seasons:
        return None
    robust_match = min(match, _rank_correlation(actual, point))
    if not (robust_match > suspect and abs(_persistence(_ranks(actual))) < chance):
        return None
    return Verdict(
        Status.FAIL if robust_match > certain else Status.WARN,
        "The rows look shuffled: each actual is unrelated to the one before it (correlation "
        f"{order:.2f}), yet the forecasts follow them closely ({match:.3f}). The previous row is "
        "then no baseline. If the rows are in order, the forecasts may hold their own actuals.",
        BY_DATE,
        autocorrelation=order,
        correlation=match,
    )


def _on_other_rows(scored: Scored) -> Verdict | None:
    if not scored.pooled.relative_mae > 1:
        return None
    rows = scored.sample.once(_longest_line)
    actual, point = scored.sample.actual[rows], scored.forecasts.point[rows]
    if len(actual) < _least_rows(scored.sample):
        return None
    chance = CHANCE_DEVIATIONS / np.sqrt(len(actual))
    order, match = _persistence(actual), stats.information_coefficient(actual, point)
    is_noise = order > PERSISTENT and abs(_persistence(point)) < chance and abs(match) < chance
    if is_noise and (errors := _errors_if_sorted(actual, point)):
        message = (
            "The forecasts look shuffled against the actuals: they are the right values on the "
            f"wrong rows ({errors})."
        )
        return Verdict(Status.FAIL, message, BY_DATE, autocorrelation=order, correlation=match)
    return None


def _least_rows(sample: Sample) -> int:
    return ENOUGH_ROWS if sample.dated else stats.MIN_INDEPENDENT_ORIGINS


def _longest_line(sample: Sample) -> Ints:
    """The rows of the longest series in order of time, or of its longest track if paths overlap."""
    track = sample.tracks[int(sample.tracks.sizes.argmax())]
    series = sample.series[track.start]
    rows = np.arange(*np.searchsorted(sample.series, [series, series + 1]))
    rows = rows[np.argsort(sample.target[rows], kind="stable")]
    return rows if changes(sample.target[rows]).all() else np.arange(track.start, track.stop)


def _on_other_series(scored: Scored) -> Verdict | None:
    far_off = scored.by_series["relative_mae"].to_numpy() > FAR_OFF
    if np.count_nonzero(far_off) <= 1:
        return None
    codes = scored.task.by_series.keys
    # Where all series have moved along by one, some land on a neighbour of their own size.
    is_general = scored.pooled.relative_mae > PLAINLY_OFF and not far_off.all()
    return _fit_one_another(scored, codes[far_off]) or (
        _fit_one_another(scored, codes) if is_general else None
    )


def _fit_one_another(scored: Scored, codes: Ints) -> Verdict | None:
    sample = scored.sample
    rows = np.flatnonzero(np.isin(sample.series, codes))
    rows = rows[evenly(len(rows), MOST_ROWS)]
    actual, point, series = sample.actual[rows], scored.forecasts.point[rows], sample.series[rows]
    if len(rows) < stats.MIN_INDEPENDENT_ORIGINS or _rank_correlation(actual, point) > UNRELATED:
        return None
    # Forecasts that are only late or out of phase fit once they are sorted within their series.
    within = stats.mae(*(each[np.lexsort([each, series])] for each in (actual, point)))
    across = stats.mae(np.sort(actual), np.sort(point))
    if not SORTED_GAIN * across < within:
        return None
    return Verdict(
        Status.FAIL,
        f"The forecasts of {wording.listing([sample.names[code] for code in codes])} are the right "
        "values on the wrong series: they do not fit their own actuals in any order, and do fit "
        f"one another's ({_errors_if_sorted(actual, point)}).",
        "Join forecasts to actuals by series and date, not by position.",
        series=len(codes),
    )


def _is_sorted_by_actual(actual: Floats, point: Floats) -> bool:
    moves, rises = np.diff(actual), share(np.diff(point) > 0)
    one_way = (moves >= 0).all() or (moves <= 0).all()
    return bool(len(actual) >= ENOUGH_ROWS and one_way and EITHER_WAY < rises < 1 - EITHER_WAY)


def _errors_if_sorted(actual: Floats, point: Floats) -> str:
    """Both errors in words, if sorting each side takes most of the error away."""
    error, sorted_error = stats.mae(actual, point), stats.mae(np.sort(actual), np.sort(point))
    if not SORTED_GAIN * sorted_error < error:
        return ""
    return f"MAE {wording.number(error)}, but {wording.number(sorted_error)} with both sorted"


def _persistence(values: Floats) -> float:
    return stats.information_coefficient(values[1:], values[:-1])


def _ranks(values: Floats) -> Floats:
    return floats(pd.Series(values).rank())


def _rank_correlation(actual: Floats, point: Floats) -> float:
    return stats.information_coefficient(_ranks(actual), _ranks(point))
