"""What the altered runs show besides a leak: that the test could have failed, and the lead."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hindcheck.probe.comparison import Comparison
from hindcheck.probe.forecasts.timing import OutputTiming


class MeasuredLead(NamedTuple):
    """Steps before a target."""

    newest: int | None
    """Where the newest data that moved a forecast lay, if any after the first origin did."""
    tested: tuple[int, int]
    """The least and the most at which the origins lie."""
    is_stated: bool


@dataclass
class Measured:
    moved: set[str] = field(default_factory=set)
    """The outputs that some alteration has reached."""
    _actuals_moved: dict[str, bool] = field(default_factory=dict)
    _could_move: bool = False
    """Whether some run altered data that lies before a target."""
    _leads: list[int] = field(default_factory=list)
    reactions: list[int] = field(default_factory=list)
    """For each run that moved a position, by how many steps its fill followed the cut."""

    def add(self, comparisons: Iterable[Comparison]) -> None:
        for each in comparisons:
            name = each.control.name
            if each.changed.any():
                self.moved.add(name)
            if each.control.is_position and each.changed.any():
                first = each.timing.origins[each.changed.any(axis=1)].min()
                self.reactions.append(int(first) - each.cut)
            if each.timing.targets is not None:
                self._could_move |= bool((each.timing.targets > each.cut + 1).any())
            if (lead := each.lead) is not None:
                self._leads.append(lead)
            if each.timing.match and (moved := each.moved_its_actuals) is not None:
                self._actuals_moved[name] = moved or self._actuals_moved.get(name, False)

    @property
    def misplaced(self) -> list[str]:
        """The outputs whose actuals never moved with the data that they were matched to."""
        return [name for name, moved in self._actuals_moved.items() if not moved]

    def lead(self, timings: Mapping[str, OutputTiming]) -> MeasuredLead | None:
        """None if no target is known, or no run could tell."""
        placed = [each for each in timings.values() if each.targets is not None]
        ahead = np.concatenate(
            [[], *(t.targets - t.origins for t in placed if t.targets is not None)]
        )
        is_stated = any(each.is_stated for each in placed)
        if not (ahead := ahead[ahead > 0]).size or not (self._could_move or is_stated):
            return None
        tested = int(ahead.min()), int(ahead.max())
        return MeasuredLead(min(self._leads, default=None), tested, is_stated)
