"""Times as the probe holds them: integers, which are nanoseconds for dates or else count steps."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hindcheck._util.arrays import Ints, changes
from hindcheck.probe.inside.sheets import to_times
from hindcheck.tables.dates import FIRST_YEAR, LAST_YEAR
from hindcheck.tables.formats import plain_frame
from hindcheck.tables.table import Column, Table
from hindcheck.tables.time_columns import date_columns

NO_TIME = np.iinfo(np.int64).min
DAY = 86_400 * 10**9
PERIODS = {
    "year": "datetime64[Y]",
    "quarter": "datetime64[3M]",
    "month": "datetime64[M]",
    "day": "datetime64[D]",
}
"""Those that a row's date may stand for. A week may be dated by either end, so it is not here."""

_FIRST, _LAST = (np.datetime64(f"{year}-01-01") for year in (FIRST_YEAR, LAST_YEAR))
_FEWEST_PERIODS = 3  # one or two dates may be the first of a month by chance
_IN_A_DRAW = 0.25  # of the rows step against the others; in a full shuffle, half do


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """In order. `np.unique` takes many times as long over a million whole numbers."""
    ordered = np.sort(values, axis=None)
    return ordered[changes(ordered)]


def as_integers(times: Column) -> Ints:
    """What `Table.times` gives, with `NO_TIME` on the rows that have none."""
    if times.dtype.kind == "M":
        return np.asarray(to_times(times).view(np.int64))
    return times.to_numpy(dtype=np.int64, na_value=NO_TIME)


def as_dates(values: Column, name: Hashable = "") -> Ints | None:
    """The column as nanoseconds, or None if it is not one of dates."""
    # Each run asks this of each output, and plain dates with none missing need no reading.
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "M" and len(values):
        times = values.to_numpy()
        days = np.array([times.min(), times.max()]).astype("datetime64[D]")
        if days[0] >= _FIRST and days[1] < _LAST:
            return times.astype("datetime64[ns]").view(np.int64)
    table = typed(pd.DataFrame({name: values}))
    names = date_columns(table)
    return as_integers(table.times(names[0])) if names else None


def typed(frame: pd.DataFrame, name: str = "") -> Table:
    """A program's data as a table, with each row and column in its place."""
    columns = [column for _, column in frame.items()]
    return Table(name, plain_frame(list(frame), columns, len(frame)), tolerant=True)


def usual_step(times: Ints) -> int:
    """The middle gap from one time to the next."""
    gaps = np.diff(distinct(times[times != NO_TIME]))
    return int(np.median(gaps)) if len(gaps) else 0


def periods_begun(times: Ints) -> list[str]:
    """The periods of which each of these dates is the first instant, longest first."""
    dates = distinct(times[times != NO_TIME]).view("datetime64[ns]")
    periods = list(PERIODS) if len(dates) >= _FEWEST_PERIODS else ["day"]
    return [each for each in periods if (dates.astype(PERIODS[each]) == dates).all()]


def period_ends(times: Ints, period: str | None) -> Ints:
    """The last instant of the period that each time begins."""
    if period is None:
        return times
    following = times.view("datetime64[ns]").astype(PERIODS[period]) + 1
    return np.where(
        times == NO_TIME, NO_TIME, following.astype("datetime64[ns]").view(np.int64) - 1
    )


def is_out_of_order(steps: Ints) -> bool:
    """Whether rows are neither oldest first nor newest first."""
    moves = np.diff(steps)
    rarer = min(np.count_nonzero(moves < 0), np.count_nonzero(moves > 0))
    return bool(rarer > _IN_A_DRAW * len(moves))
