"""Capture what may be positions and what they earn. The probe works out which are.

| Kind of capture | Its sheets |
|---|---|
| `product` | Two factors and their product, all of one shape |
| `total` | What was summed, averaged or compounded |
| `ledger` | The numbers that met at one operator on each turn of a loop, and its length |
| `basket` | The turns of a loop, the assets on each, and the two numbers that each was given |
| `orders` | What a backtesting library held, the prices that it was given, and more of its own |
| `pick` | The place of the best of several things, their scores, and any labels of a search |
"""

from __future__ import annotations

import builtins
import functools
import itertools
import operator
from collections import defaultdict
from contextlib import suppress
from typing import Any, Callable, Collection, Iterable, Iterator, Sequence, Tuple, get_args

import numpy as np

from . import baskets
from .picks import MOST_VARIANTS, Pick, as_score, going_through, may_be_variants, noting, picked
from .places import user_stack
from .records import Capture, CapturePoint, Captures, TradeKind
from .reuse.steps import Watcher
from .sheets import is_pandas, to_sheet
from .trade_sites import CHOICES, COMPILED, HOOK, PICKS, PRODUCTS

KINDS = get_args(TradeKind)
FEWEST_BARS = 20
"""A shorter array or loop is no backtest."""
MOST_CALLS = 24
"""Of one place, so many of the first are kept, and the last. A search may make thousands."""
_MOST_CELLS = 5_000_000  # that are kept of one place, which bounds the memory
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_FLOATS = (float, np.floating)

_Site = Tuple[str, ...]
_Values = Callable[[], Sequence[Any]]


class _Loop:
    """A loop that is running, with the turn and both numbers of each operation so far."""

    __slots__ = ("baskets", "events", "names", "stack", "turn")

    def __init__(self) -> None:
        self.turn = 0
        self.stack: Any = None
        self.names: Sequence[str] = ()
        """The texts that the last loop within it went through."""
        self.events: dict[_Site, list[tuple[int, Any, Any]]] = defaultdict(list)
        self.baskets: dict[_Site, dict[int, baskets.Basket]] = defaultdict(dict)


class Trades:
    """The program knows it as `HOOK`. `garbled` are those of the job."""

    def __init__(self, watcher: Watcher, garbled: Collection[_Site] = ()) -> None:
        self._watcher, wanted = watcher, watcher.wanted
        self._wanted = None if wanted is None else {each for each in wanted if each.kind in KINDS}
        sites = {*garbled, *(each.texts for each in self._wanted or ())}
        self._sites = None if wanted is None else sites
        self._garbled, self._noise = garbled, np.random.RandomState(0)
        self._lefts: dict[_Site, Any] = {}
        self._loops: list[_Loop] = []
        self._calls: dict[Any, int] = defaultdict(int)
        self._cells: dict[CapturePoint, int] = defaultdict(int)
        self._last: dict[CapturePoint, int] = {}
        self._records: dict[CapturePoint, tuple[list[int], list[Any]]] = {}
        self._searches: dict[int, tuple[CapturePoint, _Values]] = {}
        self._kept: dict[tuple[CapturePoint, int], _Values] = {}
        setattr(builtins, HOOK, self)

    def left(self, site: _Site, value: Any) -> Any:
        if self._sites is None or site in self._sites:
            self._lefts[site] = value
        return value

    def right(self, site: _Site, value: Any) -> Any:
        return self.note(site, self._lefts.pop(site), value) if site in self._lefts else value

    def note(self, site: _Site, left: Any, right: Any) -> Any:
        """Note two operands, and return the second."""
        if self._sites is not None and site not in self._sites:
            return right
        if isinstance(left, _NUMBERS) and isinstance(right, _NUMBERS):
            if not (self._loops and (isinstance(left, _FLOATS) or isinstance(right, _FLOATS))):
                return right
            loop = self._loops[-1]
            loop.events[site].append((loop.turn, left, right))
        elif site[0] not in "*@" or not self._product(site, _OPERATIONS[site[0]], left, right):
            return right
        return self._garble(right) if site in self._garbled else right

    def call(self, site: _Site, function: Any) -> Any:
        """A function or method that multiplies, chooses or totals."""
        if self._sites is not None and site not in self._sites:
            return function
        if site[0] in PICKS:
            return functools.partial(self._pick, site, function)

        def watching(*args: Any, **options: Any) -> Any:
            result, name = function(*args, **options), site[0]
            owner = getattr(function, "__self__", None)
            owner = getattr(owner, "obj", owner) if _is_grouped(owner) else owner
            values = [owner, *args] if _is_array(owner) else list(args)
            if name in PRODUCTS and len(values) > 1:
                rest = functools.partial(_again, name, function, owner, values[2:], options)
                self._product(site, rest, *values[:2])
            elif name == COMPILED:
                self._curves(site, result)
            elif name in CHOICES:
                self._choice(site, values, options, result)
            elif values:
                self._total(site, values[0])
                if name == "mean" and self._loops:
                    self._basket(site, baskets.chosen, values[0], self._loops[-1].names)
            return self._garble(result) if site in self._garbled else result

        return watching

    def record(self, site: _Site, is_better: Any) -> Any:
        """The test of `if score > best`. All the times that it is made are one pick."""
        if self._sites is None or site in self._sites:
            point = CapturePoint("pick", tuple(user_stack()), site)
            records, scores = self._records.setdefault(point, ([0], []))
            score = self._lefts.pop(site, None)
            if len(scores) < MOST_VARIANTS:
                records += [len(scores)] if is_better else []
                scores.append(as_score(score))
            self._kept.pop((point, 0), None)
            self._keep(point, 0, 0, lambda: Pick(records[-1], scores).sheets())
        return is_better

    def searched(self, search: Any, pick: Pick, labels: Any) -> None:
        """Note a library's search. It counts once its best score is `reported`."""
        point = CapturePoint("pick", tuple(user_stack()), (type(search).__name__,))
        self._searches[id(search)] = point, lambda: [*pick.sheets(), labels]

    def reported(self, search: Any) -> Any:
        point, values = self._searches.pop(id(search), (None, list))
        if point and point.scope and (self._wanted is None or point in self._wanted):
            self._calls[point] += 1
            self._keep(point, self._calls[point] - 1, 1, values)
        return search

    def items(self, iterable: Iterable[Any]) -> Iterable[Any]:
        return going_through(iter(iterable)) if self._sites is None else iterable

    def forever(self) -> Iterable[Any]:
        return self.turns(itertools.repeat(()))

    def turns(self, iterable: Iterable[Any]) -> Iterable[Any]:
        return iterable if self._sites == set() else self._counting(self.items(iterable))

    def keep(self, kind: TradeKind, site: _Site, cells: int, values: Callable[[], _Values]) -> None:
        """Count a call. If it is wanted, `values` takes copies, and says how to lay them out."""
        point = CapturePoint(kind, tuple(user_stack()), site)
        if point.scope and (self._wanted is None or point in self._wanted):
            self._calls[point] += 1
            self._keep(point, self._calls[point] - 1, cells, values())

    def finish(self) -> Captures:
        """All that was captured, in the order in which it happened."""
        captures: Captures = {}
        for (point, call), values in self._kept.items():
            with suppress(Exception), np.errstate(all="ignore"):  # such as an array of text
                sheets: list[Any] = [to_sheet(each) for each in values()]
                if all(sheets):
                    captures[point, call] = Capture(point.texts, sheets)
        return captures

    def _keep(self, point: CapturePoint, call: int, cells: int, values: _Values) -> None:
        self._kept.pop((point, self._last.pop(point, -1)), None)
        self._kept[point, call] = values
        self._watcher.passed.add(point)
        self._cells[point] += cells
        if call >= MOST_CALLS or (call and self._cells[point] > _MOST_CELLS):
            self._last[point] = call

    def _pick(self, site: _Site, function: Any, /, *args: Any, **options: Any) -> Any:
        owner = getattr(function, "__self__", None)
        is_method = _is_array(owner) or isinstance(owner, list)
        among: Any = owner if is_method else next(iter(args), None)
        if not may_be_variants(among):
            return function(*args, **options)
        is_in_place = is_method and (site[0] == "sort" or options.get("inplace"))
        before = among.copy() if is_in_place else among
        keys: list[Any] = []
        if callable(options.get("key")) and not is_pandas(owner):
            options["key"] = noting(options["key"], keys)
        result = function(*args, **options)
        with suppress(Exception):  # things that cannot be compared again
            by = options.get("by", options.get("columns", args[-1] if args else None))
            pick = picked(site[0], before, among if is_in_place else result, keys, by)
            self.keep("pick", site, len(pick.scores), lambda: pick.sheets)
        return result

    def _product(self, site: _Site, multiply: Any, left: Any, right: Any) -> bool:
        left, right = _as_array(left), _as_array(right)
        if left is None or right is None:
            return False
        self._basket(site, baskets.weighted, left, right)
        if self._loops and left.ndim == right.ndim == 1 and len(left) <= baskets.MOST_ASSETS:
            loop = self._loops[-1]  # weights times one bar's returns
            if (
                len(events := loop.events[site]) * len(left) < _MOST_CELLS
                and len(events) <= loop.turn
            ):
                events.append((loop.turn, left.copy(), right.copy()))
        if not (_is_long(left) or _is_long(right)):
            return bool(self._loops)
        if site[0] in ("@", "dot", "matmul"):
            if left.ndim != 2 or not 1 < right.size == left.shape[1]:
                return False  # no table of returns with a weight for each column
            multiply, right = operator.mul, right if right.ndim == 1 else np.ravel(right)

        def copies() -> _Values:
            a, b = left.copy(), right.copy()
            # The operation itself aligns and broadcasts each factor, if the other is all ones.
            return lambda: (multiply(a, _ones(b)), multiply(_ones(a), b), multiply(a, b))

        self.keep("product", site, max(left.size, right.size), copies)
        return True

    def _basket(self, site: _Site, make: Callable[..., Any], *values: Any) -> None:
        """The first of each turn."""
        for loop in self._loops[-1:]:
            if loop.turn < baskets.MOST_TURNS and loop.turn not in loop.baskets[site]:
                with suppress(Exception):  # such as a table of text
                    if basket := make(*values):
                        loop.baskets[site][loop.turn] = basket

    def _choice(self, site: _Site, values: list[Any], options: Any, result: Any) -> None:
        """`np.where(long, returns, 0)` is a product too, as is `returns.where(long, 0)`."""
        if not (_is_array(result) and _is_long(result) and len(values) > 1):
            return
        if is_pandas(result):
            first, chosen, second = (*values, options.get("other", np.nan))[:3]
            first, second = (second, first) if site[0] == "mask" else (first, second)
        else:
            chosen, first, second = (*values, None)[:3]
        is_turned = not _is_array(first)
        first, second = (second, first) if is_turned else (first, second)
        is_nothing = isinstance(second, _NUMBERS) and (second in (0, 1) or np.isnan(second))
        if not (_is_array(first) and first.shape == result.shape):
            return

        def copies() -> _Values:
            held, returns, other = np.array(chosen), first.copy(), np.array(second)
            earned = result.copy()

            def factors() -> Sequence[Any]:
                gains = np.asarray(returns, dtype=float)
                otherwise = np.where(np.abs(other) == np.abs(gains), np.sign(other * gains), 0)
                sides = np.where(held.astype(bool) != is_turned, 1, otherwise)
                return _ones(returns) * sides, returns, _ones(returns) * np.asarray(earned)

            return factors

        if np.shape(chosen) == result.shape and (is_nothing or _is_array(second)):
            self.keep("product", site, result.size, copies)

    def _total(self, site: _Site, value: Any) -> None:
        value = _as_array(value)
        if value is not None and _is_long(value):
            self.keep("total", site, value.size, lambda: [value.copy()].copy)

    def _curves(self, site: _Site, result: Any) -> None:
        """Any of them may be a strategy's equity, whose growth is then what it earned."""
        for curve in result if isinstance(result, tuple) else (result,):
            if isinstance(curve, np.ndarray) and curve.ndim == 1 and curve.dtype.kind == "f":
                with np.errstate(all="ignore"):
                    self._total(site, np.append(np.nan, curve[1:] / curve[:-1]))

    def _counting(self, iterable: Iterable[Any]) -> Iterator[Any]:
        loop = _Loop()
        names: list[str] = []
        if not self._loops:  # It may go through a few trades.
            loop.stack = tuple(user_stack())
        self._loops.append(loop)
        try:
            for turn, each in enumerate(iterable):
                loop.turn = turn
                if isinstance(each, str) and turn < baskets.MOST_ASSETS:
                    names.append(each)
                if turn == FEWEST_BARS and not loop.stack:
                    loop.stack = tuple(user_stack())
                yield each
        finally:
            self._loops.remove(loop)
            self._ended(loop)
            if self._loops:
                self._loops[-1].names = names

    def _ended(self, loop: _Loop) -> None:
        if not loop.stack:  # What a short loop did, as over a few assets, is one turn of the next.
            for outer, (site, events) in itertools.product(self._loops[-1:], loop.events.items()):
                outer.events[site] += [(outer.turn, left, right) for _, left, right in events]
            return
        call = self._calls[loop.stack]
        self._calls[loop.stack] += 1
        # On other data, a place that traded may never be reached.
        found = [CapturePoint("ledger", loop.stack, site) for site in loop.events]
        held = (site for site, each in loop.baskets.items() if len(each) >= baskets.FEWEST_TURNS)
        found += (CapturePoint("basket", loop.stack, site) for site in held)
        for point in found if self._wanted is None else self._wanted:
            if point.kind == "ledger" and point.scope == loop.stack:
                events = loop.events[point.texts]
                self._keep(point, call, len(events), functools.partial(_ledger, events, loop.turn))
            elif point.kind == "basket" and point.scope == loop.stack:
                turns = loop.baskets[point.texts]
                cells = sum(len(each.weights) for each in turns.values())
                self._keep(point, call, cells, functools.partial(baskets.sheets, turns, loop.turn))

    def _garble(self, value: Any) -> Any:
        """Other numbers, which show whether anything is computed from these."""
        try:
            return value * self._noise.uniform(-2 if np.ndim(value) else 0.5, 2, np.shape(value))
        except Exception:  # no numbers
            return value


_OPERATIONS = {"*": operator.mul, "@": operator.matmul}


def _again(name: str, function: Any, owner: Any, rest: Any, options: Any, a: Any, b: Any) -> Any:
    """The same call on other factors."""
    return getattr(a, name)(b, *rest, **options) if _is_array(owner) else function(a, b)


def _ledger(events: list[tuple[int, Any, Any]], last: int) -> Sequence[Any]:
    if events and _is_array(events[0][1]):
        events = [row for event in events for row in _by_asset(*event)]
    table = np.array(events, dtype=float).reshape(-1, 3)
    return [*(np.append(column, np.nan) for column in table.T), np.array([last + 1])]


def _by_asset(turn: int, left: Any, right: Any) -> Iterable[tuple[int, Any, Any]]:
    if is_pandas(left) and is_pandas(right) and not left.index.equals(right.index):
        left, right = left.align(right)
    return zip(itertools.repeat(turn), left, right)


def _is_array(value: Any) -> bool:
    return (isinstance(value, np.ndarray) or is_pandas(value)) and 0 < value.ndim <= 2


def _is_grouped(value: Any) -> bool:
    """Whether it is what `groupby` or `resample` returns."""
    return type(value).__module__.startswith("pandas") and hasattr(type(value), "ngroups")


def _is_long(value: Any) -> bool:
    return len(value) >= FEWEST_BARS and bool(value.size <= _MOST_CELLS)


def _as_array(value: Any) -> Any:
    """A table, a series or an array, or else None."""
    if isinstance(value, list) and value and all(isinstance(each, _NUMBERS) for each in value):
        return np.array(value)
    return value if _is_array(value) else None


def _ones(like: Any) -> Any:
    return (like.isna() | True).astype(float) if is_pandas(like) else np.ones(like.shape)
