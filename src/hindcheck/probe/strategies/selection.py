"""Which of the positions that a run held are its results, as experiments show."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from hindcheck._util.wording import count, listing
from hindcheck.probe.data.alter import Alteration, Style
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.forecasts.choices import Choice
from hindcheck.probe.forecasts.outputs import Output
from hindcheck.probe.inside.backtesters import TRIAL
from hindcheck.probe.inside.records import CapturePoint, Captures
from hindcheck.probe.inside.trades import KINDS
from hindcheck.probe.runner import RunFailed
from hindcheck.probe.strategies.ledgers import ledger_strategies
from hindcheck.probe.strategies.market import Market
from hindcheck.probe.strategies.portfolios import portfolio_strategies
from hindcheck.probe.strategies.products import Products
from hindcheck.probe.strategies.rebalancing import rebalanced
from hindcheck.probe.strategies.round_trips import listed_trades
from hindcheck.probe.strategies.searches import calls_at, choices, variants_of
from hindcheck.probe.strategies.strategy import Strategy, numbered
from hindcheck.probe.strategies.unexplained import unexplained

Site = tuple[str, ...]

_EARLY = 0.15  # of the data: a period that starts within it had nothing earlier to be fitted on
_OVERLAP = 0.1  # of a period, which the next may share as its warm-up
_ALL_ROWS = 0.9  # of the returns: if so many move, a statistic of them all has scaled them

_UNPLACED = (
    "What could be probed shows no leak, but the program also trades {}, whose returns could not "
    "be placed in the data."
)
_UNEXPLAINED = (
    "The program compounds returns at {}, and no positions were found that earn them. Name the "
    "positions, or only the forecasts that matter, with --forecast EXPR."
)
_STOP = (
    "A position of {} ends on a bar by that bar's high or low, and then earns none of its return. "
    "That is right if a stop is filled within the bar and its loss is counted elsewhere, and a "
    "leak if not. If it is, give --stops."
)


class Rerun(Protocol):
    def __call__(
        self,
        alteration: Alteration | None,
        points: Collection[CapturePoint],
        garbled: Collection[Site] = (),
    ) -> Captures:
        """One more run, in which those points are captured too. Raises `RunFailed`."""


@dataclass
class Strategies:
    """Those to test, and what to tell the user of the rest."""

    found: list[Strategy] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    unexplained: str = ""
    """What to say if the program compounds returns whose positions were not found."""
    notes: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)

    @property
    def points(self) -> frozenset[CapturePoint]:
        return frozenset(each.point for each in self.found)

    def end(self, last: int) -> int:
        """The step that the last position is held to."""
        return max((int(each.active(last).max(initial=0)) + 1 for each in self.found), default=0)

    def read(self, captures: Captures, alteration: Alteration | None) -> dict[str, Output | None]:
        return {each.name: each.read(captures, alteration) for each in self.found}


def without_trades(captures: Captures) -> Captures:
    """The captures that may be forecasts."""
    return {key: each for key, each in captures.items() if key[0].kind not in KINDS}


def find_strategies(
    captures: Captures,
    history: InputHistory,
    rerun: Rerun,
    forecasts_differ: Callable[[Captures], bool] | None = None,
    has_stops: bool = False,
) -> Strategies:
    """The strategies among a first run's captures. With no sign of one, it makes no run.

    If the program has forecasts, `forecasts_differ` says whether another run's are other ones.
    `has_stops` is the user's word that what a bar's high or low ends is a stop.
    """
    market, result = Market(history), Strategies()
    unplaced: list[str] = []
    products = Products(captures, market, is_alone=forecasts_differ is None)
    with np.errstate(all="ignore"):
        loops = list(ledger_strategies(captures, market))
        loops += rebalanced(captures, market, list(loops))
        # Each turn of a loop over the dates of rebalancing may have a product of its own.
        baskets = {each.point.texts for each in loops if each.point.kind == "basket"}
        every = [
            *(each for each in products.strategies() if each.point.texts not in baskets),
            *loops,
            *portfolio_strategies(captures, market, unplaced),
        ]
        if not every and not forecasts_differ:
            every = list(listed_trades(captures, market))
    every = [
        each for each in every if len(each.active(history.last)) or each.point.kind == "orders"
    ]
    every = [replace(each, has_stop=each.has_stop or has_stops) for each in every]
    selection = _Selection(history, rerun, forecasts_differ, result)
    kept = _distinct([each for each in every if each.point.texts != TRIAL])
    kept = selection.out_of_sample(selection.without_inputs(kept, products.bases))
    kept = selection.confirmed(kept, unplaced)
    result.found = _with_trials(numbered(kept), every, captures, selection.leads, history.last)
    result.choices = list(choices(result.found, captures, history.last))
    if result.choices:
        # A choice is tried first, since it is nearly sure to show. A position is the better proof.
        first = result.found[0]
        trials = [result.choices[0].timing.trials[0], *first.timing.trials]
        result.found[0] = replace(first, timing=replace(first.timing, trials=trials))
    if products.untotalled:
        result.notes.append(
            f"Not probed: {listing(products.untotalled)} (times a return, but never added up)"
        )
    if not any(np.ptp(np.nan_to_num(each.output.values), axis=0).any() for each in every):
        with np.errstate(all="ignore"):
            earned = [np.nansum(each.weights(each.output) * each.returns, axis=1) for each in every]
            if lines := unexplained(captures, market, earned):
                result.unexplained = _UNEXPLAINED.format(listing(lines))
                result.obstacles.append(result.unexplained)
    if unplaced:
        result.obstacles.append(_UNPLACED.format(listing(list(dict.fromkeys(unplaced)))))
    for point in dict.fromkeys(each.point for each in result.found):
        kept_calls, calls = calls_at(point, captures)
        if lost := calls - kept_calls:
            name = next(each.name for each in result.found if each.point == point)
            result.notes.append(f"Not probed: {count(lost, 'more run')} of the code of {name}")
    return result


@dataclass(frozen=True)
class _Selection:
    history: InputHistory
    rerun: Rerun
    forecasts_differ: Callable[[Captures], bool] | None
    result: Strategies
    leads: dict[CapturePoint, Alteration] = field(default_factory=dict)
    """Alterations that were seen to change a position on the bar of its fill."""

    def without_inputs(
        self, strategies: list[Strategy], bases: Collection[CapturePoint]
    ) -> list[Strategy]:
        """What a forecast or another position is computed from is a feature, or a search."""
        groups: dict[object, list[Strategy]] = {}
        for each in strategies:
            groups.setdefault(_code(each), []).append(each)
        inputs = []
        for code, group in groups.items():
            # Loops that trade through the same functions are strategies side by side.
            shared = {each.point.texts for each in group}
            alike = {_code(each) for each in strategies if each.point.texts in shared}
            others = [e for e in strategies if _code(e) not in {code, *alike} and e not in inputs]
            if any(each.point in bases for each in group):
                others = []
            if group[0].point.kind != "orders" and self._feeds(group, others):
                inputs += group
        self._leave_out(inputs, "something else is computed from what it earns")
        return [each for each in strategies if each not in inputs]

    def _feeds(self, group: Sequence[Strategy], others: Sequence[Strategy]) -> bool:
        if not (others or self.forecasts_differ):
            return False
        try:
            captures = self.rerun(None, {e.point for e in others}, {e.point.texts for e in group})
        except RunFailed:
            return True  # Whatever failed had been given it.
        if self.forecasts_differ and self.forecasts_differ(captures):
            return True
        # A loop's own balance sizes its trades, but takes no side.
        pairs = (
            (each.output, each.read(captures)) for each in others if each.point.kind != "total"
        )
        return any(
            new
            and not np.array_equal(np.sign(old.values), np.sign(old.values_in(new)), equal_nan=True)
            for old, new in pairs
        )

    def out_of_sample(self, strategies: list[Strategy]) -> list[Strategy]:
        """A result on the rows that it was fitted to is excused if there is one on later rows."""
        last, fitted, tests = self.history.last, list[Strategy](), list[Strategy]()
        active = {each: each.active(last) for each in strategies if each.holds}
        starts = {each: steps.min() for each, steps in active.items() if len(steps)}
        rows = {each: each.timing.origins[each.timing.origins < last] for each in starts}
        for each, steps in rows.items():
            warm_up, is_first = _OVERLAP * np.ptp(steps), steps.min() < _EARLY * last
            later = [
                other
                for other, start in starts.items()
                if start >= steps.max() - warm_up
                and rows[other].min() > steps.min() + warm_up
                and (is_first or other.point != each.point)  # The folds of a loop are all tests.
            ]
            fitted += [each] * bool(later)
            tests += later
        # The same code may be run on both periods together too.
        fitted += [
            each
            for each in rows
            if each not in (*fitted, *tests)
            and _code(each) in map(_code, (*fitted, *tests))
            and any(starts[each] < np.median(rows[other]) for other in fitted)
        ]
        runs = {(each.point.scope, each.call) for each in fitted}
        fitted = [each for each in strategies if (each.point.scope, each.call) in runs]
        self._leave_out(fitted, "in sample, since later rows have a result of their own")
        return [each for each in strategies if each not in fitted]

    def confirmed(self, strategies: list[Strategy], unplaced: list[str]) -> list[Strategy]:
        """One late cut shows that each return moves with its bar, and whether there is a stop."""
        doubtful = [each for each in strategies if each.ends is not None or _may_stop(each)]
        main = next(
            (e for e in reversed(doubtful) if _may_stop(e)), doubtful[-1] if doubtful else None
        )
        if main is None or (alteration := self._against(main)) is None:
            return strategies
        points = {each.point for each in doubtful}
        try:
            captures = self.rerun(alteration, points)
        except RunFailed:
            return strategies  # The search meets the same failure, and tries gentler values.
        wrong = []
        for each in doubtful:
            found = each.read_as_it_is(captures, alteration)
            if found and not _moves_with_its_bar(each, found, alteration.cut):
                wrong.append(each)
            elif found and _changes_at_cut(each, found, alteration.cut):
                _, adverse = each.adverse(alteration.style)
                self.leads[each.point] = replace(alteration, spared=each.opens | adverse)
                if _may_stop(each):  # If the close decides, that trial is a proof instead.
                    self.result.obstacles.append(_STOP.format(each.name))
        unplaced += [each.name for each in wrong]
        return [each for each in strategies if each not in wrong]

    def _against(self, strategy: Strategy) -> Alteration | None:
        """A jump against the last position that is held, which would hit any stop."""
        origins, values = strategy.timing.origins, np.nan_to_num(strategy.output.values)
        is_held = (values != 0) & ((origins >= 0) & (origins < self.history.last - 1))[:, None]
        places = np.argwhere(is_held)
        if not len(places):
            return None
        row, column = places[origins[places[:, 0]].argmax()]
        style: Style = "fall" if values[row, column] > 0 else "rise"
        return Alteration(int(origins[row]), style, labels=False, spared=strategy.opens)

    def _leave_out(self, strategies: Sequence[Strategy], reason: str) -> None:
        if names := list(dict.fromkeys(each.name for each in strategies)):
            self.result.notes.append(f"Not probed: {listing(names)} ({reason})")


def _with_trials(
    kept: Sequence[Strategy],
    every: Sequence[Strategy],
    captures: Captures,
    leads: Mapping[CapturePoint, Alteration],
    last: int,
) -> list[Strategy]:
    """In order of promise. The calls of one place run the same code, so the last stands for all."""
    lasts, found = {(each.point, each.timing.reason): each for each in kept}.values(), []
    # A fill before the bar's end is likeliest to leak, and the last result to matter.
    for each in sorted(kept, key=lambda each: (each.stops == "none", -kept.index(each))):
        if each in lasts:
            each = replace(each, variants=variants_of(each, every, captures))
            trials = [*filter(None, [leads.get(each.point)]), *each.trials(last)]
            each = replace(each, timing=replace(each.timing, trials=trials))
        found.append(each)
    return found


def _code(strategy: Strategy) -> object:
    """The same for each call of one expression, and for all that one loop does."""
    point = strategy.point
    return point.scope[0] if point.kind in ("ledger", "basket") else (point.scope[0], point.texts)


def _may_stop(strategy: Strategy) -> bool:
    return bool(strategy.extremes) and strategy.stops == "range" and not strategy.has_stop


def _changes_at_cut(strategy: Strategy, found: Output, cut: int) -> bool:
    """Whether the position that is filled at the cut is the first to change."""
    if strategy.stops == "closes":
        return False
    changed = strategy.timing.origins[strategy.output.changed_in(found).any(axis=1)]
    return bool(len(changed)) and changed.min() == cut


def _moves_with_its_bar(strategy: Strategy, found: Output, cut: int) -> bool:
    old, ends = strategy.output, strategy.ends
    if ends is None or old.actual is None or found.actual is None or strategy.point.kind == "total":
        return True
    moved = np.asarray(
        replace(old, values=old.actual).changed_in(replace(found, values=found.actual)).any(axis=1)
    )
    is_known = (np.abs(old.actual) > 0).any(axis=1) & (old.rows_in(found) >= 0)
    # The next open may have been spared, so the bar after it counts too.
    past, coming = (
        moved[is_known & (ends <= cut)],
        moved[is_known & (ends > cut) & (ends <= cut + 2)],
    )
    if len(past) and past.mean() > _ALL_ROWS:
        return True
    # Earnings that are scaled again move with their own position, which is tested by itself.
    return (not len(coming) or bool(coming.any())) and not past[-1:].any()


def _distinct(strategies: Sequence[Strategy]) -> list[Strategy]:
    """One call that repeats another of the same line adds nothing."""
    unique = {}
    for each in strategies:
        unique[each.point, each.output.values.tobytes(), each.timing.origins.tobytes()] = each
    return list(unique.values())
