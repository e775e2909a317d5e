"""The pick that ends a search, of models or of strategies, as an output of its own.

The best may be reported without being run again, so that no forecast or position shows the choice.
It must be made before the period whose result is reported, and so stay whatever happens in that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hindcheck._util.arrays import Floats
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.forecasts.outputs import Output
from hindcheck.probe.forecasts.timing import OutputTiming
from hindcheck.probe.inside.records import CapturePoint, Captures
from hindcheck.probe.inside.trades import MOST_CALLS
from hindcheck.probe.result import location_of

Key = tuple[CapturePoint, int]

_ROUNDING = 1e-5  # of a score in single precision
_STAYS_THE_BEST = (
    "The search at {} picks by scores of the test period. The same variant stayed the best on all "
    "the other data that was tried, so no leak is proved. Make this choice on a validation period "
    "that ends before the test period."
)


class Pick(NamedTuple):
    """One time that the program took the best of several things."""

    key: Key
    place: int
    among: int
    is_idle: bool
    """Whether it is a sort that left the order as it was."""
    scores: Floats

    @classmethod
    def at(cls, key: Key, captures: Captures) -> "Pick":
        summary, scores = (next(iter(s["columns"].values())) for s in captures[key].sheets[:2])
        place, among, is_idle = map(int, summary)
        return cls(key, place, among, bool(is_idle), scores)


@dataclass(frozen=True, eq=False)
class Choice:
    """Its one value is the number of the best variant, from 1."""

    key: Key
    output: Output
    timing: OutputTiming
    is_by_score: bool = False
    """Whether that value is the best score instead."""

    @classmethod
    def of(cls, pick: Pick, what: str, start: int, trials: Sequence[Alteration]) -> "Choice":
        """Among variants of `what`, whose result is reported from the origin `start` on."""
        site = pick.key[0].scope[0]
        name = f"the choice among {pick.among:,} variants of {what}"
        output = Output(name, np.array([[pick.place + 1.0]]), ["0"], 0, picked_at=site)
        reason = "it must be made before the period whose result is reported"
        return cls(pick.key, output, OutputTiming(np.array([start]), reason, trials=trials))

    @property
    def name(self) -> str:
        return self.output.name

    def by_score(self, captures: Captures) -> "Choice":
        """One variant may win on any data. That is no proof, but neither is it a pass."""
        assert self.output.picked_at
        question = _STAYS_THE_BEST.format(location_of(*self.output.picked_at))
        timing = replace(self.timing, trials=(), question=question)
        output = replace(self.output, name=f"the best score in {self.name}", rounding=_ROUNDING)
        choice = Choice(self.key, output, timing, is_by_score=True)
        return replace(choice, output=choice.read(captures))

    def read(self, captures: Captures) -> Output:
        """A run that never gets to choose, as when all its variants fail, shows no other choice."""
        if (key := same_call(self.key, captures)) not in captures:
            return self.output
        pick = Pick.at(key, captures)
        value = pick.scores[pick.place] if self.is_by_score else pick.place + 1.0
        return replace(self.output, values=np.array([[value]]))


def same_call(key: Key, captures: Captures) -> Key:
    """Where a call is in another run. Of many, the last is kept, however many there are."""
    point, call = key
    if call < MOST_CALLS:
        return key
    return point, max((number for each, number in captures if each == point), default=0)
