"""Returns that a program compounds, and that no position was seen to earn."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hindcheck._util.arrays import Floats
from hindcheck.probe.inside.records import Captures
from hindcheck.probe.inside.trade_sites import COMPILED
from hindcheck.probe.result import location_of
from hindcheck.probe.strategies.alignment import correlation
from hindcheck.probe.strategies.market import CLOSE_FIT, Market
from hindcheck.probe.strategies.strategy import numbers_of
from hindcheck.probe.strategies.totals import Total, totals_in

_COMPOUNDS = (("cumprod",), ("nancumprod",), (COMPILED,))
_NEAR_ONE = 0.1  # The median of gross returns lies this near.
_NEARLY_ALL = 0.9  # Some bars of any series have no return.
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
        if point.texts[0] == COMPILED and not _is_equity(values, market):
            continue
        ends = ((values[-len(each) :], each[-len(values) :]) for each in known)
        if not (_is_of_the_data(total, market) or any(correlation(*e) >= CLOSE_FIT for e in ends)):
            lines.append(str(location_of(*point.scope[0])))
    return list(dict.fromkeys(lines))


def _is_of_the_data(total: Total, market: Market) -> bool:
    """On nearly every bar. A strategy that is at times flat has the data's returns on the rest."""
    placing = market.place(total.values - 1, total.dates)
    if placing is None or placing.fit < CLOSE_FIT:
        return False
    return len(np.unique(placing.ends)) > _NEARLY_ALL * len(total.values)


def _is_equity(growth: Floats, market: Market) -> bool:
    """Whether a curve mostly grows as a price does, unlike an indicator."""
    return market.place_turns(growth, np.arange(len(growth)), len(growth), ["gross"]) is not None


def _are_gross(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    is_signed = len(known) and known.min() < 1 < known.max()
    return bool(is_signed and abs(np.median(known) - 1) < _NEAR_ONE)
