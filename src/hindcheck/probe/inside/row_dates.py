"""The dates of a scored series, from a table of the program's that it was cut from."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Iterable

import numpy as np

from .components import times_of
from .sheets import is_pandas, to_array

_FEWEST_CHANGES = 10  # from one row to the next; values with fewer may stand in a table by chance
_MOST_COLUMNS = 500


def dates_in_tables(series: Any, variables: Iterable[Any]) -> Any:
    """None unless some dated table holds the series, and all that do agree."""
    tables = {id(each): each for each in variables if is_pandas(each, "DataFrame")}
    found = []
    for table in tables.values():
        with suppress(Exception):  # a user's object may fail in any way
            if (dates := _dates_in(table, series)) is not None:
                found.append(dates)
    agree = all(np.array_equal(each, found[0]) for each in found)
    return found[0] if found and agree else None


def _dates_in(table: Any, series: Any) -> Any:
    """Its rows are found by their labels, or else it must have as many as the table."""
    values = np.squeeze(to_array(series))
    if values.ndim != 1 or np.count_nonzero(values[1:] != values[:-1]) < _FEWEST_CHANGES:
        return None
    options = [np.arange(len(table))] if len(table) == len(values) else []
    if is_pandas(series) and table.index.is_unique:
        options.append(table.index.get_indexer(series.index))
    for rows in (each for each in options if each.min() >= 0):
        columns = (table.iloc[:, n].to_numpy() for n in range(min(table.shape[1], _MOST_COLUMNS)))
        if any(each[rows[0]] == values[0] and (each[rows] == values).all() for each in columns):
            times = times_of(table)
            return None if times is None else times[rows]
    return None
