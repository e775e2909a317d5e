"""The times at which each series has a value, for counting steps between dates."""

from typing import Any

import numpy as np
import pandas as pd

from hindcheck.arrays import Ints, Runs, Timeline, Times, changes, kept, sort_order
from hindcheck.findings import AuditError
from hindcheck.readers.table import Column

DAY = np.timedelta64(1, "D")


class Calendar:
    """Past its ends, and across any hole in it, a calendar goes on by its usual step."""

    def __init__(self, series: Ints, time: Times, *, may_have_holes: bool = False) -> None:
        order = sort_order(series, time)
        series, time = series[order], time[order]
        series, self.time = kept(changes(series, time), series, time)
        self._timeline = Timeline(series, self.time)
        gaps = np.diff(self.time)
        self.gaps = gaps[np.diff(series) == 0]
        dated = time.dtype.kind == "M"
        middle = len(self.gaps) // 2
        self.step = np.partition(self.gaps, middle)[middle] if len(self.gaps) else dated * DAY or 1
        starts = changes(series)
        if may_have_holes and dated:
            # Longer than any weekend or run of holidays.
            longest = 3 * self.step if self.step > 6 * DAY else max(14 * self.step, 5 * DAY)
            starts[1:] |= gaps > longest
        self.holes = int(starts.sum() - changes(series).sum())
        runs = Runs.of(starts.cumsum())
        self._first, self._last = runs.spread(runs.starts), runs.spread(runs.ends)
        self._series = series

    def shift(self, series: Ints, time: Times, steps: int | Ints) -> Times:
        """The time that many steps later, or earlier if negative."""
        row = self._timeline.latest(series, time)
        between = self.time[row] != time
        wanted = row + steps + (between & (np.asarray(steps) < 0))
        reached = np.clip(wanted, self._first[row], self._last[row])
        shifted = self.time[reached] + (wanted - reached) * self.step
        outside = (row < 0) | (between & (row == self._last[row]) & (np.asarray(steps) > 0))
        return np.where(outside, time + steps * self.step, shifted)

    def steps(self, series: Ints, start: Times, end: Times) -> Ints:
        """How many times lie after `start`, up to `end`."""
        before = np.searchsorted(self._series, series) - 1
        rows = [np.maximum(self._timeline.latest(series, t), before) for t in (start, end)]
        return rows[1] - rows[0]

    def latest(self, series: Ints, time: Times) -> Times:
        """The last time at or before each, unless a later one may be missing."""
        row = self._timeline.latest(series, time)
        known = self.time[row]
        if ((row < 0) | (known == time)).all():
            return time
        if time.dtype.kind == "M" and self.step >= DAY and not has_weekends(self.time):
            days = (each.astype("datetime64[D]") + DAY for each in (known, time))
            fresh = np.busday_count(*days) == 0
        else:
            fresh = np.zeros(len(time), dtype=bool)
        if np.count_nonzero(np.abs(self.gaps - self.step) <= self.step / 8) > 0.9 * len(self.gaps):
            fresh |= time - known < self.step
        return np.where((row >= 0) & fresh, known, time)


def has_weekends(times: Times) -> bool:
    return not np.is_busday(times.astype("datetime64[D]")).all()


def on_one_clock(columns: list[Column]) -> list[Times]:
    """Columns of times made comparable: in one zone, and plain dates if none is intraday."""
    if len({column.dtype.kind == "M" for column in columns}) > 1:
        raise AuditError("some of its times are dates and others only numbers; give --date.")
    if columns[0].dtype.kind != "M":
        return [column.to_numpy(dtype=np.int64) for column in columns]
    zone = next((column.dt.tz for column in columns if column.dt.tz), None)
    local = [
        (c.dt.tz_convert(zone).dt.tz_localize(None) if c.dt.tz else c).to_numpy("datetime64[ns]")
        for c in columns
    ]
    distinct = [np.sort(pd.unique(times)) for times in local]
    if any(
        (np.diff(times) < np.timedelta64(20, "h")).mean() > 0.1
        for times in distinct
        if len(times) > 1
    ):
        return local
    return [_days(times, each) for times, each in zip(local, distinct, strict=True)]


def _days(times: Times, distinct: Times) -> Times:
    days = distinct.astype("datetime64[D]")
    if (days == distinct).all():
        return times
    # Midnight in Tokyo or Berlin, saved in UTC, falls on the day before.
    early = has_weekends(days) and not has_weekends(days + DAY)
    return np.asarray(times.astype("datetime64[D]") + early * DAY, dtype=times.dtype)


def stated_date(text: Any, option: str) -> np.datetime64:
    try:
        date = pd.to_datetime(str(text), format="ISO8601").tz_localize(None).as_unit("ns")
    except ValueError:
        date = pd.NaT  # type: ignore[assignment]
    if pd.isna(date):
        raise AuditError(f"{option} takes a date such as 2024-01-31, not {text}.")
    return date.to_datetime64()
