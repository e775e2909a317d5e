"""Layouts that the plain reading, a row for each date with forecasts beside it, would get wrong.

A layout is a module with `recognise(table, actuals)`. For a table of its kind it returns a plain
one, reshaped if need be and with the options that a user would otherwise have to give.
"""

from hindcheck.readers.layouts import (
    autogluon,
    horizon_columns,
    hubverse,
    nixtla,
    prophet,
    quantile_rows,
    series_columns,
    stacked,
)
from hindcheck.readers.table import Table

LAYOUTS = (
    hubverse,
    quantile_rows,
    stacked,
    prophet,
    autogluon,
    nixtla,
    horizon_columns,
    series_columns,
)


def to_plain(table: Table, actuals: Table | None) -> Table:
    """The first layout that recognises the table has it."""
    return next(filter(None, (layout.recognise(table, actuals) for layout in LAYOUTS)), table)
