"""A column of forecasts for each series of the actuals file."""

import numpy as np

from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.reshape import stack
from hindcheck.readers.roles.evidence import is_whole
from hindcheck.readers.roles.names import role
from hindcheck.readers.roles.times import may_tell_time
from hindcheck.readers.side_by_side import as_series, groups_of
from hindcheck.tables.keys import key_columns
from hindcheck.tables.time_columns import find_time
from hindcheck.tables.words import ACTUAL, CLOSE, DATE, HORIZON, as_written

ORDER = 32


def recognise(table: ForecastTable, actuals: ForecastTable | None) -> ForecastTable | None:
    stated = filter(None, [table.options.actual, *table.options.forecast])
    if not actuals or any(map(table.named, stated)):
        return None
    times = may_tell_time(table)
    numeric = [name for name in table.having("number") if name not in times]
    keys = _keys(table, actuals, numeric)
    numeric = [name for name in numeric if name not in keys]
    shared = _series_of(actuals, [name for name in numeric if not _is_role(name)])
    if len(shared) > 1 and all(
        n in shared or DATE.is_all_of(n) or role(n) == "other" for n in numeric
    ):
        groups = {name: {"forecast": name} for name in shared}
        if keys:  # The rows have series too, so the actuals are needed in the same form.
            table = table.with_defaults(series=tuple(keys))
            if all(map(actuals.named, shared)):
                theirs = {name: {"actual": actuals.require(name, "--actual")} for name in shared}
                actuals.replace_frame(stack(actuals, "series", theirs))
    elif "actual" in map(role, numeric):
        return None
    else:
        names = actuals.having("number", lambda name: role(name) != "other" and not HORIZON(name))
        tickers = (
            as_written(name, ACTUAL.strip(CLOSE.strip(name)).removeprefix("adj ")) for name in names
        )
        groups = groups_of(table.with_frame(table.frame[numeric]), tickers, "forecast")
    return as_series(table, groups) if len(groups) > 1 else None


def _keys(table: ForecastTable, actuals: ForecastTable, numeric: list[str]) -> list[str]:
    """The columns of both files that name a row's series, be they words or codes."""
    if table.options.series:
        return [table.require(name, "--series") for name in table.options.series]
    codes = [name for name in numeric if is_whole(table, name) and not DATE.is_all_of(name)]
    both = [name for name in (*table.having("text"), *codes) if actuals.named(name)]
    if both and (time := find_time(table)):
        return key_columns(table, [time.values], both)
    # With no dates to tell apart, a key is what both files have alike on every row.
    both = [name for name in both if 1 < table.count_distinct(name) <= len(table.frame) / 2]
    return [name for name in both if _is_same(table, name, actuals)]


def _is_same(table: ForecastTable, name: str, actuals: ForecastTable) -> bool:
    ours, theirs = table.labels(name), actuals.labels(actuals.require(name, "--series"))
    # Actuals that an earlier file had stacked repeat their rows.
    return np.array_equal(ours.to_numpy(), theirs.to_numpy()[: len(ours)])


def _series_of(actuals: ForecastTable, names: list[str]) -> list[str]:
    """The names that the actuals have too, as columns or as the labels in one."""
    found = [name for name in names if actuals.named(name)]
    for key in actuals.having("text") if len(names) > 1 else ():
        labels = actuals.labels(key).cat.categories
        found = max(found, [name for name in names if name in labels], key=len)
    return found


def _is_role(name: str) -> bool:
    """Whether a name says what a column is for, where `y1` or `north` says what it is of."""
    return role(name) not in ("unknown", "actual") or ACTUAL(name) or DATE.is_all_of(name)
