"""The data that a pipeline reads, seen as columns of numbers on one timeline."""

import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hindcheck.findings import AuditError
from hindcheck.probe.times import NO_TIME, TIME_NAME, Floats, Ints, as_dates

_CALENDAR_NAME = re.compile(r"(?i)holiday|working_?day|^(year|yr|season|week(_?of_?year)?)$")
_KEY_NAME = re.compile(r"(?i)(^|_)(id|nbr|code)$|ticker|symbol|series|store|item|sku|dept|station")
_DATE_PARTS = ("year", "month", "day", "hour", "minute")
_MOST_CATEGORIES = 12


@dataclass(frozen=True)
class Table:
    """One input: when each row happened, and which of its columns are measurements."""

    name: str
    times: Ints
    dated: bool
    time_column: str | None
    series: Sequence[Ints]
    """The rows of each series, oldest first. A panel has several."""
    columns: dict[Hashable, Floats]
    """What the probe alters. Text is coded as its place in `categories`."""
    categories: dict[Hashable, "pd.Index[Any]"]
    known: Sequence[Hashable]
    """Columns that are known in advance, and so are left alone."""

    def cells(self, name: Hashable, values: Floats, like: "pd.Series[Any]") -> "pd.Series[Any]":
        """Altered values in the type of the column that they replace."""
        rows = np.isfinite(values) & (values != self.columns[name])
        new: Any = values[rows]
        if name in self.categories:
            new = self.categories[name][new.astype(int)]
        elif like.dtype.kind in "iu":
            limits = np.iinfo(getattr(like.dtype, "numpy_dtype", like.dtype))
            new = new.clip(limits.min, min(limits.max, 2**62))
        cells = like.copy()
        cells.iloc[np.flatnonzero(rows)] = pd.Series(new).astype(like.dtype).array
        return cells

    def describe(self) -> str:
        order = f"dated by {self.time_column}" if self.time_column else "undated, read oldest first"
        panel = f" in {len(self.series):,} series" if len(self.series) > 1 else ""
        known = f"; known in advance: {_listed(self.known)}" if self.known else ""
        rows = f"{len(self.times):,} rows{panel}"
        return f"{self.name} ({rows}, {order}; altering {_listed(list(self.columns))}{known})"


def read_table(
    name: str, frame: pd.DataFrame, known: Collection[str] = (), time: str | None = None
) -> Table:
    """Work out the part that each column plays. `frame` has no index of its own."""
    if time is not None and time not in frame:
        raise AuditError(f"{name} has no column {time!r}. It has {_listed(list(frame))}.")
    clock, times, dated = _find_times(frame, time)
    rest = [column for column in frame if column not in clock]
    keys = _find_keys(frame[rest], times)
    order = np.argsort(times, kind="stable")
    order = order[times[order] != NO_TIME]
    groups = frame.iloc[order].groupby(keys, dropna=False, observed=True).indices if keys else {}
    series = [order[rows] for rows in groups.values()] or [order]

    declared = {column.casefold() for column in known}
    columns, categories, in_advance = {}, {}, []
    for column in rest:
        values = frame[column]
        if column in keys or as_dates(values, column) is not None:
            continue
        if pd.api.types.is_numeric_dtype(values):
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
        elif values.nunique() <= _MOST_CATEGORIES:
            codes, categories[column] = pd.factorize(values)
            numbers = np.where(codes < 0, np.nan, codes)
        else:
            continue
        if _never_varies(numbers, series) or _counts_rows(column, numbers):
            continue
        if str(column).casefold() in declared or (dated and _is_calendar(column, numbers, times)):
            in_advance.append(column)
        else:
            columns[column] = numbers
    time_column = ", ".join(map(str, clock)) or None
    return Table(name, times, dated, time_column, series, columns, categories, in_advance)


@dataclass(frozen=True)
class History:
    """Every table that a pipeline reads. A step is a place on their common timeline."""

    tables: Sequence[Table]

    @classmethod
    def of(cls, tables: Sequence[Table], known: Collection[str] = ()) -> "History":
        """Beside dated tables, an undated one is taken for a look-up table and left alone."""
        in_advance = {str(name).casefold() for table in tables for name in table.known}
        if unknown := [name for name in known if name.casefold() not in in_advance]:
            raise AuditError(f"The data has no varying column {unknown[0]!r} to take as known.")
        tables = [table for table in tables if table.columns]
        if not tables:
            raise AuditError("The data has no column of numbers that changes over time.")
        return cls([table for table in tables if table.dated] or tables)

    @cached_property
    def timeline(self) -> Ints:
        times = np.unique(np.concatenate([table.times for table in self.tables]))
        return times[times != NO_TIME]

    @property
    def dated(self) -> bool:
        return self.tables[0].dated

    def steps(self, times: Ints) -> Ints:
        """The last step at or before each time, and -1 before the first."""
        return np.searchsorted(self.timeline, times, side="right") - 1

    def label(self, step: int) -> str:
        time = self.timeline[max(step, 0)]
        if self.dated:
            return str(pd.Timestamp(time)).removesuffix(" 00:00:00")
        return f"{self.tables[0].time_column or 'row'} {time}"

    def measurements(self) -> Iterator[tuple[Hashable, Ints, Floats]]:
        """Each column of each series: its name, its steps and its values, oldest first."""
        for table in self.tables:
            steps = self.steps(table.times)
            for rows in table.series:
                for name, values in table.columns.items():
                    yield name, steps[rows], values[rows]


def _find_times(frame: pd.DataFrame, named: str | None) -> tuple[list[Hashable], Ints, bool]:
    """The columns that tell the time, the time of each row, and whether those are dates."""
    names: list[Hashable] = [named] if named else list(frame)
    found = {name: as_dates(frame[name], name) for name in names}
    dates = {name: times for name, times in found.items() if times is not None}
    if dates:
        best = max(dates, key=lambda name: len(np.unique(dates[name])))
        return [best], dates[best], True

    parts = {str(name).lower(): name for name in names if str(name).lower() in _DATE_PARTS}
    if {"year", "month"} <= parts.keys():
        pieces = pd.DataFrame({"day": 1, **{part: frame[name] for part, name in parts.items()}})
        times = as_dates(pd.to_datetime(pieces, errors="coerce"))
        if times is not None and (times != NO_TIME).mean() > 0.9:
            return list(parts.values()), times, True

    for name in names:
        values = frame[name]
        if pd.api.types.is_integer_dtype(values) and (named or TIME_NAME.search(str(name))):
            times = values.to_numpy(dtype=np.int64)
            in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
            if named or in_order or str(name) == "ds":
                return [name], times, False
    if named:
        raise AuditError(f"The column {named!r} holds neither dates nor whole numbers.")
    return [], np.arange(1, len(frame) + 1), False


def _find_keys(frame: pd.DataFrame, times: Ints) -> list[Hashable]:
    """The columns that tell a panel's series apart, chosen while they remove repeated times."""

    def repeats(keys: list[Hashable]) -> int:
        return int(frame[keys].assign(**{" time": times}).duplicated().sum())

    keys: list[Hashable] = []
    left = repeats(keys)
    if left < len(times) / 10:
        return keys
    candidates = [
        name
        for name in frame
        if not pd.api.types.is_float_dtype(frame[name]) and frame[name].nunique() <= len(times) / 4
    ]
    candidates.sort(
        key=lambda name: (
            not _KEY_NAME.search(str(name)),
            pd.api.types.is_numeric_dtype(frame[name]),
            frame[name].nunique(),
        )
    )
    for name in candidates:
        if left and (fewer := repeats([*keys, name])) < left:
            keys, left = [*keys, name], fewer
    return keys


def _never_varies(values: Floats, series: Sequence[Ints]) -> bool:
    return all(np.fmax.reduce(values[rows]) <= np.fmin.reduce(values[rows]) for rows in series) or (
        bool(np.isnan(values).all())
    )


def _counts_rows(name: Hashable, values: Floats) -> bool:
    """A saved index or a serial number."""
    named_so = re.fullmatch(r"(?i)|unnamed.*|index|idx|id|no|s?n[or]\.?|row.*|instant|t", str(name))
    return bool(named_so) and set(np.diff(values)) in ({1.0}, {-1.0})


def _is_calendar(name: Hashable, values: Floats, times: Ints) -> bool:
    """Whether the date alone settles the value, as it does a weekday or a month."""
    if _CALENDAR_NAME.search(str(name)):
        return True
    if len(np.unique(values)) > 366:
        return False
    dates = pd.DatetimeIndex(times.view("datetime64[ns]"))
    for part in (dates.dayofweek, dates.month, dates.day, dates.hour, dates.dayofyear):
        recurs = dates.nunique() >= 3 * part.nunique()
        if recurs and pd.Series(values).groupby(part).nunique().max() == 1:
            return True
    return False


def _listed(names: Sequence[Hashable], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more or "nothing"
