"""Tell when a test period has moved, so that its rows cannot be compared with the control's.

A filter on the values keeps other rows of an altered future. A split that goes by share, or counts
from the end, then falls elsewhere. Earlier forecasts change with it, and that is no leak.
"""

from dataclasses import replace

import numpy as np

from hindcheck._util.arrays import Floats
from hindcheck.probe.comparison import Comparison
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.times import is_out_of_order
from hindcheck.probe.forecasts.matching import Match, is_discrete

_FIRST_ROWS = 30  # Over fewer, a smooth series may rise and fall alike from two starts.
_OUT_OF_TURN = 0.02  # of the pairs of rows, which ties and filled gaps account for


def split_moved(comparison: Comparison, alteration: Alteration, history: InputHistory) -> bool:
    """Whether the altered run's forecasts begin at another row of the data."""
    old, new, match = comparison.control, comparison.altered, comparison.timing.match
    if old.is_position or is_out_of_order(comparison.timing.origins):
        return False
    if old.times is not None and new.times is not None and len(new.times):
        latest = old.times[comparison.made_by_cut].max(initial=old.times.min())
        before, after = (np.sort(times[times > latest]) for times in (old.times, new.times))
        return bool(old.times.min() != new.times.min()) and not np.array_equal(before, after)
    if not match or old.actual is None or new.actual is None or is_discrete(old.actual):
        return False
    if alteration.style == "swap" and len(old.actual) == len(new.actual):
        return False  # The filter kept as many rows, if not the same.
    expected = _altered_actuals(match, alteration, history)
    return bool(expected) and not any(_begin_alike(each, new.actual[:, 0]) for each in expected)


def _altered_actuals(match: Match, alteration: Alteration, history: InputHistory) -> list[Floats]:
    """In each form that the program may give them. There are none for a total or a panel."""
    name, column = match.series.source or ("", None)
    table = next((each for each in history.tables if each.name == name), None)
    if table is None or column not in table.columns or len(table.series) > 1:
        return []
    steps = history.steps_of(table)[table.in_order]
    rows = table.in_order[np.searchsorted(steps, match.series.steps).clip(max=len(steps) - 1)]
    is_same = np.isclose(table.columns[column][rows], match.series.values, equal_nan=True)
    if is_same.mean() < 1 - _OUT_OF_TURN:
        return []
    series = replace(match.series, values=alteration.apply(history, table)[column][rows])
    return [np.take(form, match.places, mode="clip") for form in series.forms(match.span)]


def _begin_alike(one: Floats, other: Floats) -> bool:
    """Whether their first rows are in the same order of size."""
    rows = min(len(one), len(other), _FIRST_ROWS)
    own, others = (np.subtract.outer(each[:rows], each[:rows]) for each in (one, other))
    return bool((own * others < 0).mean() <= _OUT_OF_TURN)
