"""One strategy's positions: when each is filled, how to read them, and where to try them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints, Mask
from hindcheck.probe.data.alter import Alteration, Style
from hindcheck.probe.data.history import Input
from hindcheck.probe.data.times import NO_TIME, distinct
from hindcheck.probe.forecasts.choices import Choice, same_call
from hindcheck.probe.forecasts.outputs import Output
from hindcheck.probe.forecasts.timing import OutputTiming
from hindcheck.probe.inside.records import Capture, CapturePoint, Captures
from hindcheck.probe.inside.sheets import Sheet
from hindcheck.probe.strategies.market import Market
from hindcheck.probe.strategies.prices import Price

Reader = Callable[[Capture, Alteration | None], Output]
Stops = Literal["none", "range", "closes"]
"""What could set off a stop on the bar after a fill: its high or low, or else its close, in a
library that is given no more."""

_ROUNDING = 1e-7  # positions in single precision are the same in each run, or differ by more
# Where among the turns each trial cuts: from the middle, which leaves both a past and a future.
_PLACES = (0.5, 0.5, 0.75, 0.1, 0.25, 0.9, 0.6, 0.03)
# For a turn that a fall made, and one that a rise made. The second doubts which it was, and the
# fourth is small enough to get past a filter for outliers.
_STYLES: Sequence[tuple[Style, Style]] = (
    ("soar", "crash"),
    ("crash", "soar"),
    ("soar", "crash"),
    ("rise", "fall"),
)


@dataclass(frozen=True, eq=False)
class Strategy:
    """Positions, as an output. Each may depend on nothing that is known only after its fill."""

    point: CapturePoint
    call: int
    reader: Reader
    output: Output
    timing: OutputTiming
    returns: Floats
    """For each position, the simple return of the bar that follows its fill."""
    opens: frozenset[Input] = frozenset()
    """The opening prices, if it is filled at one. It may then know those of the next step."""
    highs: frozenset[Input] = frozenset()
    lows: frozenset[Input] = frozenset()
    stops: Stops = "none"
    has_stop: bool = False
    """Whether it is seen to earn something else on the bars on which it is stopped out."""
    ends: Ints | None = None
    """The step at which each return ends, where the program's own returns are the actuals."""
    holds: bool = True
    """Whether its values say what is held, and not only what is traded."""
    variants: int = 1
    """How many versions of it the run was seen to try on the same returns."""

    @property
    def name(self) -> str:
        return self.output.name

    def read(self, captures: Captures, alteration: Alteration | None = None) -> Output | None:
        """Its positions in another run. Those that may rightly change are left as they were."""
        found = self.read_as_it_is(captures, alteration)
        if found is None or alteration is None or found.values.shape[1] != self.width:
            return found
        if alteration.is_replay:  # The control's positions would bring the leak back in.
            return found
        old, rows = self.output.values, self.output.rows_in(found)
        excused = self.may_change(found, alteration) & (rows >= 0)[:, None]
        values = found.values.copy()
        places, columns = np.nonzero(excused)
        values[rows[places], columns] = old[places, columns]
        return replace(found, values=values)

    def read_as_it_is(self, captures: Captures, alteration: Alteration | None) -> Output | None:
        if (capture := captures.get(same_call((self.point, self.call), captures))) is None:
            return None
        own, found = self.output, self.reader(capture, alteration)
        return replace(found, name=own.name, group=own.group)

    @property
    def extremes(self) -> frozenset[Input]:
        return self.highs | self.lows

    def adverse(self, style: Style) -> tuple[int, frozenset[Input]]:
        """The side that a style's jump goes against, and the prices that would stop it out."""
        return (1, self.lows) if style in ("fall", "crash") else (-1, self.highs)

    @property
    def width(self) -> int:
        return int(self.output.values.shape[1])

    def active(self, last: int) -> Ints:
        """The origins of the positions that are tested, and are not flat."""
        origins = self.timing.origins
        return np.asarray(origins[np.nan_to_num(self.output.values).any(axis=1) & (origins < last)])

    def weights(self, output: Output) -> Floats:
        """Its values in some run as shares of the capital, laid out like `returns`.

        A loop or a library holds units, of which only the side is taken.
        """
        values = np.nan_to_num(self.output.values_in(output))[:, : self.returns.shape[1]]
        return values if self.ends is not None else np.sign(values)

    def may_change(self, found: Output, alteration: Alteration) -> Mask:
        """The positions that are filled at the cut, and may know some of what was altered."""
        old, new = self.output.values, self.output.values_in(found)
        excused = np.full(old.shape, not self.opens <= alteration.spared)
        may_be_a_stop = (old == 0) != (new == 0)
        if self.stops == "closes":
            excused |= may_be_a_stop & (np.nan_to_num(np.roll(old, 1, axis=0)) != 0)
        elif self.stops == "range" and not self.extremes <= alteration.spared:
            # With the low spared, a fall stops no long position. It can only undo a breakout.
            side, adverse = self.adverse(alteration.style)
            is_jump = alteration.style in ("rise", "fall", "soar", "crash")
            is_undone = (np.sign(old) == side) & (is_jump and adverse <= alteration.spared)
            excused |= may_be_a_stop & ~is_undone
        if self.ends is not None and self.output.actual is not None and found.actual is not None:
            # Where nothing is earned, a position may not show.
            earned = replace(self.output, values=self.output.actual)
            returns = earned.values * earned.values_in(replace(found, values=found.actual))
            excused |= ~(np.abs(returns) > 0)
        return np.asarray(excused & (self.timing.origins == alteration.cut)[:, None])

    def trials(self, last: int) -> list[Alteration]:
        """Alterations that would flip a position if it knew the bar after its fill.

        Most positions would not flip for one bar, whatever it did. One that has just turned is at
        its threshold, so each cut is at a turn, and the next move goes the other way.
        """
        origins, sides = self.timing.origins, np.sign(np.nan_to_num(self.output.values))
        sides = sides[:, : self.returns.shape[1]]
        before = np.roll(sides, 1, axis=0) * self.holds
        is_usable = ((origins >= 0) & (origins < last))[:, None] & np.isfinite(self.returns)
        turns = np.argwhere((sides != before) & is_usable)
        turns = turns if len(turns) else np.argwhere(is_usable & (sides != 0))
        turns = turns[np.argsort(origins[turns[:, 0]], kind="stable")]
        is_in = sides[turns[:, 0], turns[:, 1]] != 0
        kinds = [each for each in (turns[is_in], turns[is_in], turns[~is_in]) if len(each)]
        # Most strategies follow a move. One that knows the next bar may plainly go against it.
        agreement = np.sign((sides - before) * np.nan_to_num(self.returns))
        follows = agreement.sum() > -np.sqrt(np.count_nonzero(agreement))
        trials = []
        for number, place in enumerate(_PLACES if len(turns) else ()):
            # An entry is tried in both directions, and an exit too may be what looks ahead.
            among = kinds[number % len(kinds)]
            row, column = among[int(place * len(among))]
            is_up = (sides[row, column] > before[row, column]) == follows
            style = _STYLES[number % len(_STYLES)][int(is_up)]
            side, adverse = self.adverse(style)
            extremes = adverse if sides[row, column] == side else self.extremes
            spared = self.opens | (extremes if self.stops == "range" else frozenset())
            trials.append(Alteration(int(origins[row]), style, spared=spared))
        # Another setting is the best only on another future, and shows only on a past with turns.
        is_search = self.variants > 1
        cuts = list(dict.fromkeys(each.cut for each in trials if each.cut <= trials[0].cut))
        for number, cut in enumerate(cuts if is_search else cuts[:1]):
            trials.insert(
                2 * number + (1 if is_search else 2), Alteration(cut, "storm", spared=self.opens)
            )
        return list(dict.fromkeys(trials))


def filled(
    market: Market,
    key: tuple[CapturePoint, int],
    reader: Reader,
    output: Output,
    price: Price,
    steps: Ints,
    returns: Floats,
    what: str,
) -> Strategy:
    """A strategy whose rows are filled at a price, on those steps. `what` describes them."""
    at_open, last = price.role == "open", market.history.last
    origins = np.where(steps > last, last, steps - at_open)
    known = "the open at which it is filled" if at_open else "its fill"
    returns = returns.reshape(len(returns), -1)
    what += f" ({returns.shape[1]:,} such series)" * (returns.shape[1] > 1)
    timing = OutputTiming(origins, f"{what}, and each may use data up to {known}")
    opens = market.inputs("open") if at_open else frozenset()
    output = replace(output, group=key[0])
    return Strategy(
        *key, reader, output, timing, returns, opens, market.inputs("high"), market.inputs("low")
    )


def positions(
    name: str, values: Floats, dates: Ints | None, actual: Floats | None = None
) -> Output:
    """Rows are known by their dates if they have any, and else by their order."""
    values = values.reshape(len(values), -1)
    keys = None
    if dates is not None:
        repeats = pd.Series(dates).groupby(dates).cumcount()
        keys = pd.MultiIndex.from_arrays([dates, repeats])
    columns = [str(number) for number in range(values.shape[1])]
    return Output(
        name, values, columns, _ROUNDING, keys, dates=dates, actual=actual, is_position=True
    )


def numbers_of(sheet: Sheet) -> Floats:
    """A column that holds no numbers is all NaN."""
    return np.column_stack(
        [
            each.astype(float) if each.dtype.kind in "biuf" else np.full(len(each), np.nan)
            for each in sheet["columns"].values()
        ]
    )


def dates_of(sheet: Sheet, market: Market) -> Ints | None:
    """Those of its index, if they lie within the data's."""
    for level in sheet["index"].values() if market.history.dated else ():
        if level.dtype.kind == "M":
            dates: Ints = level.astype("datetime64[ns]").view(np.int64)
            if (dates != NO_TIME).all() and len(distinct(market.history.steps_at(dates))) > 1:
                return dates
    return None


_Named = TypeVar("_Named", Strategy, Choice)


def numbered(named: Sequence[_Named]) -> list[_Named]:
    """With names that differ."""
    found: list[_Named] = []
    for place, each in enumerate(named):
        number = sum(other.name == each.name for other in named[: place + 1])
        name = each.name if number == 1 else f"{each.name} #{number}"
        found.append(replace(each, output=replace(each.output, name=name)))
    return found
