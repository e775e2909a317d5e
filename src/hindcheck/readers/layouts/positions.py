"""A trading rule's positions, beside the prices or returns of what it trades."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, ratio
from hindcheck._util.errors import AuditError
from hindcheck._util.grouping import Runs
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.options import PERCENT
from hindcheck.readers.returns import changes_sign
from hindcheck.readers.roles.evidence import FIRST_ROWS, Pair, Values
from hindcheck.readers.roles.names import role
from hindcheck.tables import words as w
from hindcheck.tables.keys import could_be_key, group_codes, key_columns
from hindcheck.tables.table import with_columns
from hindcheck.tables.time_columns import find_time
from hindcheck.tables.words import Vocabulary, first_filled

ORDER = 28
MOST_LEVERAGE, MOST_SIGNALS = 10, 5
"""A larger position is a number of shares, and a signal with more values is an indicator."""
COSTS = 0.25
"""A column is what the positions earned if it differs from that by less than this share."""
SAME_RETURNS = 0.95
"""Simple and log returns of one price, in any unit, correlate by more than this."""

_HELD = Vocabulary("positions? pos exposure")
_EARNED = Vocabulary(r"strat\w* portfolio pnl profit equity nav net gross cum\w* total")
_PRICE = Vocabulary("close closing settle price")
_AHEAD = Vocabulary("next fwd forward future target actual true reali[sz]ed")
_SIDES = {"long": 1, "buy": 1, "short": -1, "sell": -1, "flat": 0, "cash": 0, "neutral": 0}


class Trade(NamedTuple):
    position: str
    market: str
    delay: int
    """How many rows after its own a position is held."""
    evidence: str | None


def recognise(table: ForecastTable, actuals: ForecastTable | None) -> ForecastTable | None:
    options = table.options
    if options.kind not in (None, "position"):
        return None
    stated = [table.require(name, "--forecast") for name in options.forecast[:1]]
    calls = [] if stated else _calls(table)
    numeric = [name for name in table.having("number") if name not in calls]
    forecasts = any(role(name) in ("forecast", "model") for name in numeric)
    if not options.kind and (not all(map(w.POSITION, stated)) or (forecasts and not stated)):
        return None
    named = stated or [name for name in table.columns if w.POSITION(name) and not _EARNED(name)]
    names = [*dict.fromkeys([*named, *calls])]
    if not names or len(options.forecast) > 1:
        return None
    table, runs, keys = _in_order(table)
    positions = {name: sizes for name in names if (sizes := _sizes(table, name)) is not None}
    positions = _holdings(positions, runs)
    # Of a price and its returns the fuller comes first, whatever the order of the columns.
    found = _returns(table, runs, set(positions))
    markets = dict(sorted(found, key=lambda each: bool(np.isnan(each[1][0]))))
    trade = _as_earned(positions, markets, runs)
    if not trade:
        if not options.kind and any(role(name) in ("forecast", "model") for name in calls):
            return None
        positions = {name: each for name, each in positions.items() if name in named}
    if not (trade or stated or options.kind):
        positions = {name: each for name, each in positions.items() if _is_plausible(name, each)}
    if not positions:
        return None
    trade = trade or _as_named(table, positions, markets, runs)
    if not trade:
        return _for_other_actuals(table, positions) if actuals else None
    if options.dated_by:
        trade = trade._replace(delay=int(options.dated_by == "origin"), evidence="--dated-by")
    bar = "the next row's" if trade.delay else "its own row's"
    held = f"{trade.position} is held over {bar} return, from {trade.market}"
    if trade.evidence:
        table.notes.append(f"{held}, as {trade.evidence} shows.")
    else:
        table.assumptions.append(f"{held} (--dated-by)")
        table.bar_assumed = not trade.delay
    position = positions[trade.position]
    columns = {
        trade.position: runs.lagged(position, 1, np.nan) if trade.delay else position,
        "actual return": markets[trade.market],
    }
    unused = [name for name in table.columns if name not in (*keys, trade.position, trade.market)]
    if unused:
        table.notes.append(f"not scored: {w.listed(unused, 12)}.")
    table = table.with_frame(with_columns(table.frame[keys], columns))
    chosen = {"actual": "actual return", "forecast": (trade.position,), "dated_by": "target"}
    return table.with_options(kind="position", horizon=options.horizon or 1, **chosen)


def _calls(table: ForecastTable) -> list[str]:
    """Beside what a strategy earned, any column of sides may be its position, whatever its name."""
    numeric = table.having("number")
    if not any(map(_EARNED, numeric)) or "actual" in map(role, numeric):
        return []
    few = [n for n in table.columns if table.frame[n].iloc[:FIRST_ROWS].nunique() <= MOST_SIGNALS]
    sizes = ((n, _sizes(table, n)) for n in few if table.contents[n] in ("number", "text"))
    return [
        n for n, each in sizes if each is not None and Values(each).is_side and not w.DERIVED(n)
    ]


def _in_order(table: ForecastTable) -> tuple[ForecastTable, Runs, list[str]]:
    """The rows by series and time, each series' run of them, and the columns that say which."""
    stated = table.options.date and table.require(table.options.date, "--date")
    time = find_time(table, stated)
    keys = [table.require(name, "--series") for name in table.options.series]
    keys += [table.require(name, "--model") for name in table.options.model]
    keys = keys or table.having("text", lambda name: w.SERIES(name) and could_be_key(table, name))
    if time:
        places = [time.values, *(table.frame[name] for name in keys)]
        spare = table.having("text") + table.having("number", w.SERIES)
        keys += key_columns(
            table, places, [n for n in spare if n not in keys and not w.POSITION(n)]
        )
    series = np.zeros(len(table.frame), dtype=np.int64)
    if keys:
        series = group_codes([table.frame[name] for name in keys])
    when = time.values.rank().to_numpy(float, na_value=np.nan) if time else np.arange(len(series))
    order = np.lexsort([when, series])
    keys += time.names if time else []
    return table.with_frame(table.frame.iloc[order]), Runs.of(series[order]), keys


def _sizes(table: ForecastTable, name: str) -> Floats | None:
    if table.contents[name] == "number":
        return table.numbers(name)
    labels = table.labels(name).cat
    sides = [
        (_SIDES | {"true": 1, "false": 0}).get(label.casefold()) for label in labels.categories
    ]
    if any(side is None and label for side, label in zip(sides, labels.categories, strict=True)):
        return None  # "Hold" could keep a position or have none
    return np.array(sides, dtype=float)[labels.codes] if any(sides) else None


def _holdings(positions: dict[str, Floats], runs: Runs) -> dict[str, Floats]:
    """Without the columns that only list the changes of another, the likeliest names first."""

    def is_trades(values: Floats) -> bool:
        moves = (other - runs.lagged(other, 1, np.nan) for other in positions.values())
        return any(_are_same(values, each) for each in moves)

    names = [name for name, values in positions.items() if not is_trades(values)]
    return {name: positions[name] for name in sorted(names, key=lambda name: not _HELD(name))}


def _is_plausible(name: str, values: Floats) -> bool:
    is_small = np.nanmax(np.abs(values)) <= MOST_LEVERAGE
    is_share = w.holds(name, "weight") and np.nanmax(np.abs(values)) <= 1
    return bool(
        is_small and (_HELD(name) or is_share or pd.Series(values).nunique() <= MOST_SIGNALS)
    )


def _returns(table: ForecastTable, runs: Runs, taken: set[str]) -> Iterator[tuple[str, Floats]]:
    """Each column of returns, and the returns of each column of prices or of wealth."""
    for name in table.having("number", lambda name: name not in taken):
        values = table.numbers(name)
        is_asked = name == table.options.actual
        if (w.RETURN(name) or _EARNED(name) or is_asked or w.ACTUAL(name)) and (values < 0).any():
            if not w.holds(name, "cumulative"):
                yield name, values
        elif (_PRICE(name) or _EARNED(name) or is_asked) and np.nanmin(values) > 0:
            yield name, ratio(values, runs.lagged(values, 1, np.nan)) - 1


def _as_earned(
    positions: dict[str, Floats], markets: dict[str, Floats], runs: Runs
) -> Trade | None:
    """The trade that gives another column of the file, which is then the author's own result."""
    best, least = None, COSTS
    for position, sizes in positions.items():
        for delay, held in enumerate([sizes, runs.lagged(sizes, 1, np.nan)]):
            for market in (name for name in markets if not _EARNED(name)):
                ours = held * markets[market]
                for name, earned in markets.items():
                    for scaled in (earned, earned / PERCENT):
                        miss = np.nansum(np.abs(scaled - ours))
                        holding = np.nansum(np.abs(scaled - markets[market]))
                        share = float(ratio(miss, np.nansum(np.abs(scaled + 0 * ours))))
                        if share < least and 2 * miss < holding and not np.isclose(share, least):
                            best, least = Trade(position, market, delay, name), share
    return best


def _as_named(
    table: ForecastTable, positions: dict[str, Floats], markets: dict[str, Floats], runs: Runs
) -> Trade | None:
    position, sizes = next(iter(positions.items()))

    def is_market(name: str) -> bool:
        """A rule earns nothing while it is flat, and a market goes on moving."""
        while_flat = np.nan_to_num(markets[name][sizes == 0])
        return not _EARNED(name) and bool(2 * np.count_nonzero(while_flat) >= len(while_flat))

    def is_price(name: str) -> bool:
        return not changes_sign(table.numbers(name)) and not w.RETURN(name)

    asked = table.options.actual and table.require(table.options.actual, "--actual")
    names = [name for name in markets if name == asked] or list(filter(is_market, markets))
    prices = [markets[name] for name in names if is_price(name)]

    def is_move(name: str, delay: int) -> bool:
        """Whether it is a price's return on its own row, or that many rows later."""
        held = runs.lagged(markets[name], delay, np.nan) if delay else markets[name]
        return any(Pair(held, price).correlation > SAME_RETURNS for price in prices)

    # A rate of change over weeks is an indicator, and no return that a position could earn.
    names = [
        n for n in names if n == asked or not prices or _AHEAD(n) or is_move(n, 0) or is_move(n, 1)
    ]
    names = first_filled(names, _AHEAD, lambda name: not is_price(name), w.CLOSE, bool)
    if not names:
        if asked:
            raise AuditError(f"{asked} holds neither prices nor returns.")
        return None
    for name, signal in positions.items():
        if name != position and _are_same(sizes, runs.lagged(signal, 1, np.nan)):
            return Trade(position, names[0], 0, f"its lag behind {name}")
    if _AHEAD(names[0]) and not is_price(names[0]):
        return Trade(position, names[0], 0, "that name")
    if not is_price(names[0]) and is_move(names[0], 1) and not is_move(names[0], 0):
        return Trade(position, names[0], 0, "the next row's price")
    return Trade(position, names[0], int(is_price(names[0])), None)


def _for_other_actuals(table: ForecastTable, positions: dict[str, Floats]) -> ForecastTable:
    name, sizes = next(iter(positions.items()))
    if not table.options.dated_by:
        table.assumptions.append(f"{name} is held from its own date to the next (--dated-by)")
    table = table.with_frame(with_columns(table.frame, {name: sizes}))
    return table.with_defaults(kind="position", forecast=(name,), dated_by="origin", horizon=1)


def _are_same(one: Floats, other: Floats) -> bool:
    both = ~np.isnan(one + other)
    return bool(one[both].any() and np.allclose(one[both], other[both]))
