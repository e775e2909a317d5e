"""The variants that a program tries of a strategy, and its choice among them."""

from collections.abc import Iterator, Sequence

import numpy as np

from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.times import distinct
from hindcheck.probe.forecasts.choices import Choice, Pick
from hindcheck.probe.inside.picks import FEWEST_VARIANTS
from hindcheck.probe.inside.records import CapturePoint, Captures
from hindcheck.probe.strategies.strategy import Strategy

_SAME_RETURN = 0.05  # a log return is within this share of the simple one
_NEARLY_ALL = 0.9
_STORMS = 3  # each has a new best, unless by chance


def calls_at(point: CapturePoint, captures: Captures) -> tuple[int, int]:
    """How many calls of a place were kept, and how many there were."""
    calls = [call for each, call in captures if each == point]
    return len(calls), max(calls) + 1


def variants_of(strategy: Strategy, every: Sequence[Strategy], captures: Captures) -> int:
    """The positions that differ on the same returns. Calls that were not kept count in share."""
    seen: dict[CapturePoint, set[bytes]] = {}
    origins, own = strategy.timing.origins, strategy.returns[:, 0]
    for other in (each for each in every if each.holds):
        steps, rows, others = np.intersect1d(origins, other.timing.origins, return_indices=True)
        if len(steps) <= len(distinct(origins)) / 2:
            continue
        # A table may hold one asset under many settings.
        alike = np.isclose(own[rows, None], other.returns[others], _SAME_RETURN, equal_nan=True)
        weights = other.weights(other.output)[others]
        for column in np.flatnonzero(alike.mean(axis=0) > _NEARLY_ALL):
            seen.setdefault(other.point, set()).add(weights[:, column].tobytes())
    total = len(set().union(*seen.values()))
    for point, differing in seen.items():
        kept, calls = calls_at(point, captures)
        total += round((calls - kept) * len(differing) / kept)
    return max(total, 1)


def choices(strategies: Sequence[Strategy], captures: Captures, last: int) -> Iterator[Choice]:
    """For each search, the first pick that follows it, among as many things as it has variants."""
    keys, seen = list(captures), set()
    for each in strategies:
        if each.variants < FEWEST_VARIANTS:
            continue
        calls = [place for place, key in enumerate(keys) if key[0] == each.point]
        tried = (keys[calls[-1]][1] + 1) * each.returns.shape[1]
        picks = (Pick.at(key, captures) for key in keys[calls[-1] :] if key[0].kind == "pick")
        fits = (pick for pick in picks if _is_among_variants(pick, each, tried))
        if tried >= FEWEST_VARIANTS and (pick := next(fits, None)) and pick.key not in seen:
            seen.add(pick.key)
            start = int(each.active(last).min(initial=last - 1))
            trials = [Alteration(cut, "storm") for cut in range(start, min(start + _STORMS, last))]
            yield Choice.of(pick, each.name.partition(" #")[0], start, trials)


def _is_among_variants(pick: Pick, strategy: Strategy, tried: int) -> bool:
    """Some may be skipped, before they are run or after. The worst day is no variant."""
    among, bars = pick.among, len(strategy.returns)
    is_of_bars = _NEARLY_ALL * bars <= among <= bars / _NEARLY_ALL
    fewest = min(tried, strategy.variants) / 2
    return not pick.is_idle and (among == tried or (fewest < among <= 2 * tried and not is_of_bars))
