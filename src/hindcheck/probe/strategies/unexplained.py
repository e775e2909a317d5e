"""Returns that a program compounds, and that no position was seen to earn."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hindcheck._util.arrays import Floats
from hindcheck.probe.inside.records import Captures
from hindcheck.probe.result import location_of
from hindcheck.probe.strategies.alignment import correlation
from hindcheck.probe.strategies.market import CLOSE_FIT, Market
from hindcheck.probe.strategies.strategy import numbers_of
from hindcheck.probe.strategies.totals import totals_in

_COMPOUNDS = (("cumprod",), ("nancumprod",))
_NEAR_ONE = 0.1  # The median of gross returns lies this near.
_MOST_CALLS = 8  # A line that compounds more series is simulating them.


def unexplained(captures: Captures, market: Market, earned: Sequence[Floats]) -> list[str]:
    """The lines that compound what is neither the data's returns, nor forecasts, nor `earned`."""
    running = {key: each for key, each in captures.items() if key[0].texts[:1] in _COMPOUNDS}
    if not (totals := [each for each in totals_in(running, market) if _are_gross(each.values)]):
        return []
    calls = Counter(each.key[0] for each in totals)
    known = list(earned)
    for (point, _), capture in captures.items():
        if point.kind in ("predicted", "metric"):
            known += (numbers_of(sheet)[:, 0] for sheet in capture.sheets)
        elif point.kind == "total" and point.texts[0] == "mean":  # as for an index of all assets
            table = numbers_of(capture.sheets[0])
            known += [table.mean(axis=1)] * (table.shape[1] > 1)
    lines = []
    for total in (each for each in totals if calls[each.key[0]] <= _MOST_CALLS):
        point, values = total.key[0], total.values
        placing = market.place(values - 1, total.dates)
        ends = ((values[-len(each) :], each[-len(values) :]) for each in known)
        if max([placing.fit if placing else 0, *(correlation(*each) for each in ends)]) < CLOSE_FIT:
            lines.append(str(location_of(*point.scope[0])))
    return list(dict.fromkeys(lines))


def _are_gross(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    is_signed = len(known) and known.min() < 1 < known.max()
    return bool(is_signed and abs(np.median(known) - 1) < _NEAR_ONE)
