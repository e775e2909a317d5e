"""Dates for scored arrays that the data does not place, from the program's own tables.

A stage may turn raw records into a series that is nowhere in the data, such as a count of orders a
day, or mix the classes of several series. The table that it writes for the next stage, or that it
cut the array from, still says which date each of those values belongs to.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.times import DAY
from hindcheck.probe.forecasts.matching import Matcher
from hindcheck.probe.inside.records import CapturePoint, Captures
from hindcheck.probe.inside.sheets import Columns, has_dates, rows_of

CaptureDates = Mapping[tuple[CapturePoint, int], Any]
_FEWEST_ROWS = 8  # Fewer values may stand in a table by chance.
_SAME = 1e-9  # A number that is written as text and read again may differ in its last digit.


def dates_of_scored(
    captures: Captures, tables: Iterable[Columns], matcher: Matcher
) -> CaptureDates:
    """For each undated pair that the data does not place, if the tables agree on its dates."""
    dated = [(dates, table) for table in tables if (dates := _only_dates(table)) is not None]
    found = {}
    for key, capture in captures.items() if matcher.history.dated else ():
        if key[0].kind != "metric" or any(map(has_dates, capture.sheets)):
            continue
        firsts = (next(iter(sheet["columns"].values())) for sheet in capture.sheets)
        sides = [each.astype(float) for each in firsts if each.dtype.kind in "iuf"]
        options = [
            dates[rows]
            for side in sides
            for dates, table in dated
            for rows in _places_of(side, table)
        ]
        options = options if capture.dates is None else [capture.dates]
        agree = all(np.array_equal(each, options[0]) for each in options)
        is_sound = options and agree and not _are_misread(options[0], matcher.history)
        if is_sound and not any(matcher.matches(side) for side in sides):
            found[key] = options[0]
    return found


def with_dates(captures: Captures, dates: CaptureDates) -> Captures:
    """The captures of any run, with their own dates or, if as long as then, the first run's."""
    dated = dict(captures)
    for key in dates.keys() & captures.keys():
        capture = captures[key]
        own = dates[key] if capture.dates is None else capture.dates
        if rows_of(capture.sheets[0]) == len(own):
            sheets = [{**each, "index": {"date": own}} for each in capture.sheets]
            dated[key] = replace(capture, sheets=sheets)
    return dated


def _are_misread(dates: Any, history: InputHistory) -> bool:
    """Whether they come as often as the data's, on other days: a program may swap day and month."""
    times = np.unique(dates.astype("datetime64[ns]").view(np.int64))
    is_dense = len(times) > 1 and np.median(np.diff(history.steps(times))) <= 1
    days = np.isin(times // DAY, history.timeline // DAY)
    return bool(is_dense and np.median(np.diff(times)) <= DAY and not days.all())


def _only_dates(table: Columns) -> Any:
    dates = [each for each in table.values() if each.dtype.kind == "M"]
    return dates[0] if len(dates) == 1 else None


def _places_of(values: Any, table: Columns) -> Iterator[slice]:
    """Each run of rows in which some column holds just those values."""
    if len(values) < _FEWEST_ROWS or len(np.unique(values)) < _FEWEST_ROWS // 2:
        return
    for column in (each for each in table.values() if each.dtype.kind in "iuf"):
        starts = np.arange(max(len(column) - len(values) + 1, 0))
        for offset, value in enumerate(values):
            starts = starts[np.isclose(column[starts + offset], value, _SAME, 0, equal_nan=True)]
            if not len(starts):
                break
        yield from (slice(start, start + len(values)) for start in starts)
