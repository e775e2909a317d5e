"""Which columns of a table of results are forecasts, and which holds their actuals.

A header such as `actual` or `forecast` is taken at its word, as `hindcheck check` takes it. Where
there is none, the values tell.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hindcheck._util.arrays import Floats
from hindcheck.probe.data.derived import AHEAD
from hindcheck.probe.forecasts.candidates import Value
from hindcheck.probe.forecasts.outputs import NoForecastsError, is_key, times_in
from hindcheck.probe.forecasts.roles import Roles
from hindcheck.tables import words

_ERROR = words.Vocabulary(r"err\w* resid\w* loss hits? correct r?mse [sw]?ma[ps]?e")
_ROW_NUMBER = re.compile(r"(?i)|unnamed.*|index")
_BOUND = re.compile(
    r"(?i)(q|p|quantile)?_?0?\.?\d+%?|.*(lo|hi)[-_]\d+|.*(lower|upper).*|median|sigma"
)
_MOST_SEARCHED = 30  # columns, for the one that is found in the data
_SAME = 1 - 1e-6  # a correlation, with room for the decimals that a file drops


class ColumnRoles(NamedTuple):
    forecasts: tuple[str, ...]
    actual: str | None
    actual_is_guessed: bool
    """Nothing says that it holds the target's value, and not the origin's."""
    are_sure: bool
    """Whether their header, or the model that made them, shows them to be forecasts."""


def sort_columns(table: Value, roles: Roles, chosen: Sequence[str] = ()) -> ColumnRoles:
    """`chosen` are the forecasts, if the user named them. Raises `NoForecastsError`."""
    history, listed = roles.matcher.history, ", ".join(table.sheet["columns"])
    if missing := [name for name in chosen if name not in table.sheet["columns"]]:
        raise NoForecastsError(table.text, f"has no column {missing[0]!r}. It has {listed}")
    times = times_in(table.sheet["columns"], history.tables[0].time_column)
    rest = {name: each for name, each in table.sheet["columns"].items() if name not in times}
    if len(rest) == 1:
        return ColumnRoles(tuple(rest), None, False, True)

    usable = [name for name in rest if not _ERROR(name)]
    named = list(chosen) or [name for name in usable if _says_forecast(name)]
    numbers = [
        name
        for name in usable
        if rest[name].dtype.kind in "biuf"
        and not (is_key(name, rest[name]) or _ROW_NUMBER.fullmatch(name) or name in named)
    ]
    actual = next((name for name in usable if name not in named and _says_actual(name)), None)
    is_guessed = actual is None
    if is_guessed and not all(name.isdigit() for name in rest):  # An array has no other columns.
        actual, is_guessed = _found_in_the_data(table, numbers, roles)
    others = [name for name in numbers if name != actual and not _says_actual(name)]
    new = [name for name in others if name not in history.column_names]
    if chosen:
        return ColumnRoles(tuple(chosen), actual, is_guessed, True)
    made = [name for name in new if roles.is_predicted(table.column(name))]
    if not all(map(words.BASELINE, named)) or made:
        bounds = filter(_BOUND.fullmatch, new)
        return ColumnRoles(tuple(dict.fromkeys([*named, *made, *bounds])), actual, is_guessed, True)
    forecasts = [*named, *_without_errors(table, new or others, actual)]
    if not forecasts:
        raise NoForecastsError(table.text, f"holds no forecasts. Its columns: {listed}")
    return ColumnRoles(tuple(forecasts), actual, is_guessed, False)


def _says_forecast(name: str) -> bool:
    return words.FORECAST(name) or words.PROBABILITY(name)


def _says_actual(name: str) -> bool:
    is_said = words.ACTUAL(name) or words.LIKELY_ACTUAL(name) or AHEAD(name)
    return is_said and not _says_forecast(name)


def _found_in_the_data(table: Value, names: list[str], roles: Roles) -> tuple[str | None, bool]:
    """The latest, and whether it may be the origin's. One that lies after its row's date is not."""
    history = roles.matcher.history
    columns = {name: table.column(name) for name in names[:_MOST_SEARCHED]}
    found = [name for name, each in columns.items() if roles.matches(each)]
    found = [name for name in found if roles.is_input(columns[name])] or found
    found = [name for name in found if not roles.is_predicted(columns[name])]
    if not found:
        return next((name for name in names if name in history.column_names), None), True
    latest, dates = max(found, key=lambda name: roles.end_of(columns[name])), table.dates
    is_label = dates is not None and roles.end_of(columns[latest]) > history.steps(dates).max()
    return latest, not is_label


def _without_errors(table: Value, names: list[str], actual: str | None) -> list[str]:
    """Those that are not worked out from the actuals and an earlier column."""
    if actual is None or len(names) > _MOST_SEARCHED:
        return names
    kept: dict[str, Floats] = {}
    truth = table.column(actual).numbers
    for name in names:
        values = table.column(name).numbers
        if not any(is_error(values, truth, other) for other in kept.values()):
            kept[name] = values
    return list(kept)


def is_error(values: Floats, actual: Floats, forecast: Floats) -> bool:
    """Whether they are a usual loss of a forecast, or its hits, or what it would earn."""
    with np.errstate(all="ignore"):
        miss, side = actual - forecast, np.sign(forecast)
        losses = [miss, abs(miss), miss**2, miss / actual, abs(miss / actual), 1.0 * (miss == 0)]
        losses += [actual * forecast, actual * side, np.sign(actual) * side]
        return any(are_alike(values, each, either_sign=True) for each in losses)


def are_alike(one: Floats, other: Floats, either_sign: bool = False, least: float = _SAME) -> bool:
    """Whether they are the same but for their scale."""
    both = np.isfinite(one + other)
    if not both.any() or not np.ptp(one[both]) or not np.ptp(other[both]):
        return False
    correlation = np.corrcoef(one[both], other[both])[0, 1]
    return bool((abs(correlation) if either_sign else correlation) > least)
