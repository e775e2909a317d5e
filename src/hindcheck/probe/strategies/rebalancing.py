"""Loops over the dates of rebalancing. Each turn's returns show the period that it holds for.

A window that weights are estimated from is multiplied by weights too. So a basket counts only if
what it earns, alone or against another of its loop, is what the program compounds.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hindcheck._util.arrays import Floats, Ints
from hindcheck.probe.forecasts.outputs import Output
from hindcheck.probe.inside.records import Capture, CapturePoint, Captures
from hindcheck.probe.strategies.alignment import correlation
from hindcheck.probe.strategies.events import Events
from hindcheck.probe.strategies.market import CLOSE_FIT, Market
from hindcheck.probe.strategies.prices import Price
from hindcheck.probe.strategies.strategy import Strategy, filled, numbers_of, positions
from hindcheck.probe.strategies.totals import totals_in

_Key = tuple[CapturePoint, int]

_ROUNDING = 1e-12  # Of all pairs of prices, some have nearly any ratio.
_LONGEST_PERIOD = 400  # steps
_MOST_MISSES = 3  # turns on end, each of which costs a search of all the prices
_MOSTLY = 0.8  # of the turns are placed, and of a turn's returns
_A_LEG = 0.25  # the least share of a total that one of its baskets makes


class _Rows(NamedTuple):
    """One for each turn and asset."""

    turns: Ints
    assets: Ints
    sides: tuple[Floats, Floats]
    length: int

    @classmethod
    def of(cls, capture: Capture) -> "_Rows":
        turns, assets, left, right = (numbers_of(sheet)[:, 0] for sheet in capture.sheets)
        whole = turns[1:].astype(np.int64), assets[1:].astype(np.int64)
        return cls(*whole, (left[1:], right[1:]), int(turns[0]) + 1)

    def table(self, side: int, assets: Ints) -> Floats:
        """A row for each turn. The last column is of all but those `assets`, which are sorted."""
        columns = np.where(np.isin(self.assets, assets), assets.searchsorted(self.assets), -1)
        table = np.zeros((self.length, len(assets) + 1))
        np.add.at(table, (self.turns, columns), np.nan_to_num(self.sides[side]))
        return table


@dataclass(frozen=True, eq=False)
class _Basket:
    key: _Key
    rows: _Rows
    side: int
    """That of the weights."""
    assets: Ints
    returns: Floats
    periods: Ints
    """For each turn, the steps of its first and last price."""

    @cached_property
    def earned(self) -> Floats:
        return np.asarray((self.rows.table(self.side, self.assets) * self.returns).sum(axis=1))


def rebalanced(captures: Captures, market: Market, known: Sequence[Strategy]) -> Iterator[Strategy]:
    """But for the loops that are `known` to go bar by bar."""
    if not any(point.kind == "basket" for point, _ in captures):
        return
    loops = {(each.point.scope, each.call) for each in known}
    periods, totals = _Periods(market), [e for e in totals_in(captures, market) if e.is_running]
    runs: dict[tuple[object, int], list[_Key]] = defaultdict(list)
    for key in captures:
        if key[0].kind in ("basket", "ledger") and (key[0].scope, key[1]) not in loops:
            runs[key[0].scope, key[1]].append(key)
    for keys in runs.values():
        sites = [Events.of(key, captures[key]) for key in keys if key[0].kind == "ledger"]
        balances = [each for each in sites if each.operation == "*" and len(each.turns)]
        compounded = [(each.values, each.dates) for each in totals if each.width == 1]
        compounded += [(values, None) for each in balances for values in each.operands]
        groups: dict[bytes, list[_Basket]] = defaultdict(list)
        for key in (each for each in keys if each[0].kind == "basket" and compounded):
            if basket := _placed(key, _Rows.of(captures[key]), periods):
                groups[basket.periods.tobytes()].append(basket)
        held: dict[_Basket, None] = {}
        for values, dates in compounded if groups else ():
            fits = (_legs(each, values, dates, market) for each in groups.values())
            fit, legs = max(fits, key=lambda each: each[0])
            held |= dict.fromkeys(legs if fit >= CLOSE_FIT else ())
        yield from (_strategy(each, captures, market, periods.prices[0]) for each in held)


def _placed(key: _Key, rows: _Rows, periods: "_Periods") -> _Basket | None:
    turns, assets = np.unique(rows.turns), np.unique(rows.assets)
    for side in (0, 1):
        returns = rows.table(1 - side, assets)
        if np.nanmin(rows.sides[1 - side], initial=1) > 0:  # They are gross.
            returns = np.where(returns == 0, 0, returns - 1)
        if returns.min() > -1 and (found := periods.of(returns, turns)) is not None:
            return _Basket(key, rows, side, assets, returns, found)
    return None


def _legs(
    baskets: Sequence[_Basket], total: Floats, dates: Ints | None, market: Market
) -> tuple[float, list[_Basket]]:
    """How well baskets of the same periods add up to what is compounded, and those that count."""
    turns = np.unique(baskets[0].rows.turns)
    gross = np.nan_to_num(total + (total <= 0).any(), nan=1)
    if 0 <= len(total) - len(turns) <= 1:  # The first may be the starting capital.
        by_turn = total[-len(turns) :]
    elif len(total) == baskets[0].rows.length:
        by_turn = total[turns]
    elif len(total) == (bars := np.diff(baskets[0].periods[turns]).ravel()).sum() and bars.all():
        by_turn = np.multiply.reduceat(gross, bars.cumsum() - bars)
    elif dates is not None:
        steps = market.history.steps(dates)
        within = ((start < steps) & (steps <= end) for start, end in baskets[0].periods[turns])
        by_turn = np.array([gross[rows].prod() for rows in within])
    else:
        return 0, []
    earned = np.column_stack([*(each.earned[turns] for each in baskets), np.ones(len(turns))])
    known = np.isfinite(by_turn + earned.sum(axis=1))
    shares = np.linalg.lstsq(earned[known], by_turn[known], rcond=None)[0]
    legs = [each for each, share in zip(baskets, shares, strict=False) if abs(share) > _A_LEG]
    return correlation(earned @ shares, by_turn), legs


def _strategy(basket: _Basket, captures: Captures, market: Market, price: Price) -> Strategy:
    key, (starts, ends) = basket.key, basket.periods.T
    reader = partial(_read, basket.side, basket.assets)
    output = replace(reader(captures[key], None), name=f"the weights in {key[0].texts[-1]}")
    what = "weights that are held from one rebalancing to the next"
    found = filled(market, key, reader, output, price, starts, basket.returns[:, :-1], what)
    return replace(found, ends=ends)


def _read(side: int, assets: Ints, capture: Capture, _: object) -> Output:
    return positions("", _Rows.of(capture).table(side, assets), None)


@dataclass
class _Periods:
    """Finds the two steps between which some assets had some returns."""

    market: Market

    @cached_property
    def prices(self) -> list[Price]:
        return [each for each in self.market.prices if each.role in ("close", "return")]

    @cached_property
    def _levels(self) -> Floats:
        """A column for each, on every step."""
        table = np.full((self.market.never, len(self.prices)), np.nan)
        for column, each in enumerate(self.prices):
            levels = np.cumprod(1 + each.values) if each.role == "return" else each.values
            table[each.steps, column] = levels
        return table

    def of(self, returns: Floats, turns: Ints) -> Ints | None:
        """For each row of returns. None unless most of the `turns` follow one another."""
        periods = np.full((len(returns), 2), self.market.never)
        end, misses = None, 0
        for turn in turns:
            if not len(gross := 1 + returns[turn][returns[turn] != 0]):
                continue
            found = self._after(end, gross) or self._anywhere(gross)
            misses = 0 if found and (end is None or found[0] >= end - 1) else misses + 1
            if misses == _MOST_MISSES:
                return None
            if found:
                periods[turn], end = found, found[1]
        return periods if (periods[turns, 0] < self.market.never).mean() >= _MOSTLY else None

    def _after(self, end: int | None, gross: Floats) -> tuple[int, int] | None:
        """A period starts where the last one ended, or a bar to either side."""
        for start in () if end is None else range(min(end + 1, len(self._levels) - 1), end - 2, -1):
            ratios = self._levels[start + 1 : start + 1 + _LONGEST_PERIOD] / self._levels[start]
            for ahead in np.flatnonzero((np.abs(ratios - gross[0]) < _ROUNDING).any(axis=1)):
                if self._fits(start, start + 1 + int(ahead), gross):
                    return start, start + 1 + int(ahead)
        return None

    def _anywhere(self, gross: Floats) -> tuple[int, int] | None:
        for levels in self._levels.T:
            order = np.argsort(levels)
            low, high = (
                levels[order].searchsorted(levels * (gross[0] + margin))
                for margin in (-_ROUNDING, _ROUNDING)
            )
            for start in np.flatnonzero(high > low)[::-1]:
                for end in order[low[start] : high[start]]:
                    if start < end and self._fits(int(start), int(end), gross):
                        return int(start), int(end)
        return None

    def _fits(self, start: int, end: int, gross: Floats) -> bool:
        ratios = self._levels[end] / self._levels[start]
        return bool((np.abs(ratios - gross[:, None]) < _ROUNDING).any(axis=1).mean() >= _MOSTLY)
