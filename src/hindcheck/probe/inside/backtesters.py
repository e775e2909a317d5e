"""Capture what backtesting libraries hold and order, as `trades` of the kind `orders`.

The sheets are the units held after each bar, the closing prices, the orders that wait, and the
prices of the fills.
"""

from __future__ import annotations

import functools
import sys
from contextlib import suppress
from typing import Any, Callable, Sequence

import numpy as np

from .patching import when_imported, wrap
from .places import is_users
from .trades import Trades

BACKTEST, TRIAL, PORTFOLIO = ("Backtest.run",), ("Backtest.optimize",), ("Portfolio",)
_CEREBRO = ("Cerebro.run",)
_NOT_LOOKED_INTO = {"bt": "run", "zipline": "run_algorithm"}


def patch(trades: Trades) -> None:
    when_imported("backtesting", lambda module: _Backtests(trades).install(module))
    when_imported("vectorbt", functools.partial(_watch_portfolios, trades))
    when_imported("backtrader", functools.partial(_watch_backtrader, trades))
    for library, name in _NOT_LOOKED_INTO.items():
        when_imported(library, functools.partial(_note_runs, trades, name))


class _Backtests:
    """Looks at a strategy's position and orders each time that it has seen a bar."""

    def __init__(self, trades: Trades) -> None:
        self.trades, self.is_searching = trades, False
        self.bars: dict[int, Sequence[float]] = {}
        self.strategy: Any = None
        self.latest: Any = None

    def install(self, module: Any) -> None:
        wrap(module.Strategy, "__init__", self._made)
        wrap(module.Backtest, "run", self._run)
        wrap(module.Backtest, "optimize", self._optimize)
        module.Pool = _InOrder

    def _made(self, original: Callable[..., None], strategy: Any, *args: Any, **kw: Any) -> None:
        original(strategy, *args, **kw)
        decide, bars = strategy.next, self.bars

        def watching() -> None:
            decide()
            orders = strategy.orders
            levels = (
                price for each in orders for price in (each.limit, each.stop, each.sl, each.tp)
            )
            ordered = sum(each.size for each in orders if not each.is_contingent)
            state = strategy.position.size, ordered, sum(filter(None, levels))
            bars[len(strategy.data) - 1] = state

        self.strategy, strategy.next = strategy, watching

    def _run(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        bars = self.bars = {}
        stats = original(*args, **kwargs)
        del self.strategy.next  # The result holds the strategy, and may be pickled.
        close = self.strategy.data.df["Close"].copy()

        def sheets() -> Sequence[Any]:
            state = np.zeros((len(close), 3))
            state[list(bars)] = np.reshape(list(bars.values()), (-1, 3))
            return state[:, 0], close, state[:, 1:], np.full(len(close), np.nan)

        self.latest = len(close), lambda: sheets
        self.trades.keep("orders", TRIAL if self.is_searching else BACKTEST, *self.latest)
        return stats

    def _optimize(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Its last run is the one that it chose, and reports."""
        self.is_searching = True
        try:
            result = original(*args, **kwargs)
        finally:
            self.is_searching = False
        self.trades.keep("orders", BACKTEST, *self.latest)
        return result


class _InOrder:
    """A pool whose work is done here, where it is watched."""

    imap = staticmethod(map)

    def __enter__(self) -> _InOrder:
        return self

    def __exit__(self, *raised: object) -> None:
        pass


def _watch_backtrader(trades: Trades, module: Any) -> None:
    """An analyzer is called after each `next()`. Each feed is a strategy of its own."""

    class Watching(module.Analyzer):  # type: ignore[misc]
        def start(self) -> None:
            self.bars: list[dict[Any, Sequence[float]]] = [{} for _ in self.datas]

        def next(self) -> None:
            broker = self.strategy.broker
            waiting = [each for each in (*broker.submitted, *broker.pending) if each]
            for bars, feed in zip(self.bars, self.datas):
                orders = [each for each in waiting if each.data is feed and each.alive()]
                ordered = sum(each.size for each in orders if each.parent is None)
                levels = sum(each.created.price or 0 for each in orders)
                if len(feed):
                    held = broker.getposition(feed).size
                    bars[feed.datetime.datetime(0)] = held, feed.close[0], ordered, levels

        def stop(self) -> None:
            for bars in self.bars:
                sheets = functools.partial(_of_feed, bars)
                trades.keep("orders", _CEREBRO, len(bars), lambda: sheets)  # noqa: B023

    def run(original: Callable[..., Any], cerebro: Any, *args: Any, **options: Any) -> Any:
        cerebro.addanalyzer(Watching)
        try:
            return original(cerebro, *args, **{**options, "maxcpus": 1})
        finally:
            cerebro.analyzers.pop()

    wrap(module.Cerebro, "run", run)


def _of_feed(bars: dict[Any, Sequence[float]]) -> Sequence[Any]:
    state = np.array(list(bars.values()))
    return state[:, 0], state[:, 1], state[:, 2:], np.full(len(state), np.nan)


def _note_runs(trades: Trades, name: str, module: Any) -> None:
    """As orders that cannot be placed in the data, which bar a pass."""

    def run(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
        nothing, site = [np.zeros(1)] * 4, (f"{module.__name__}.{name}",)
        trades.keep("orders", site, 1, lambda: nothing.copy)
        return original(*args, **options)

    if not is_users(module.__file__ or ""):
        wrap(module, name, run)


def _watch_portfolios(trades: Trades, module: Any) -> None:
    """Each is watched as it is made, so picking one column of another makes a strategy too."""

    def made(original: Callable[..., None], portfolio: Any, *args: Any, **kwargs: Any) -> None:
        original(portfolio, *args, **kwargs)
        with suppress(Exception):  # another version's
            cells = int(np.prod(portfolio.wrapper.shape_2d))
            trades.keep("orders", PORTFOLIO, cells, lambda: functools.partial(_held, portfolio))

    wrap(module.Portfolio, "__init__", made)


def _held(portfolio: Any) -> Sequence[Any]:
    """From the records, since the library's own methods would take seconds to compile."""
    orders, shape = portfolio.order_records, portfolio.wrapper.shape_2d
    flows, fills = np.zeros(shape), np.full(shape, np.nan)
    places = orders["idx"], orders["col"]
    np.add.at(flows, places, np.where(orders["side"] == 0, 1, -1) * orders["size"])
    fills[places] = orders["price"]
    held = flows.cumsum(axis=0)
    held[np.abs(held) <= 1e-9 * np.maximum.accumulate(np.abs(flows))] = 0  # what rounding leaves
    close = np.broadcast_to(np.asarray(portfolio.close, dtype=float).reshape(shape[0], -1), shape)
    prices = sys.modules["pandas"].DataFrame(close, portfolio.wrapper.index)
    return held, prices, np.zeros(shape[0]), fills
