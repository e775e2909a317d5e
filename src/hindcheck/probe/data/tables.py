"""One table of a pipeline's data: when each row happened, and which columns are measurements."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints
from hindcheck._util.errors import AuditError
from hindcheck._util.wording import count, listing
from hindcheck.probe.data.calendar import are_holidays, is_settled_by_date, is_settled_by_row
from hindcheck.probe.data.cells import editable_numbers, written_like
from hindcheck.probe.data.derived import Derivation, derivations
from hindcheck.probe.data.times import DAY, NO_TIME, as_integers, distinct, periods_begun, typed
from hindcheck.tables import words as w
from hindcheck.tables.keys import TRUE_REPEATS, key_columns
from hindcheck.tables.table import SAMPLED_CELLS, Table, about
from hindcheck.tables.time_columns import TimeColumn, date_columns, find_time, step_counter

MOST_LEVELS = 12
"""A column with no more values than this is a category."""
NEARLY_ALL = 0.9
"""The share of rows that must follow a pattern for a column to have it, which allows for slips."""
UNEVEN_STEP = 0.15
"""Even steps differ by less than this share, as months do."""
ROWS_A_STRETCH = 3
"""A label that lasts this long on average, and never comes back, names a stretch of time."""


@dataclass(frozen=True)
class Dataset:
    name: str
    frame: pd.DataFrame
    """The cells as they were given."""
    times: Ints
    dated: bool
    clock: Sequence[Hashable]
    """The columns that tell the time."""
    series: Sequence[Ints]
    """The rows of each series, oldest first. A panel has several."""
    columns: dict[Hashable, Floats] = field(default_factory=dict)
    """What the probe alters. A category that is text is coded as its place in `categories`."""
    categories: dict[Hashable, "pd.Index[Any]"] = field(default_factory=dict)
    marks: dict[Hashable, str] = field(default_factory=dict)
    """The decimal mark of each column of numbers that are held as text."""
    known: list[Hashable] = field(default_factory=list)
    """Columns that are known in advance, and so are left alone."""
    labels: set[Hashable] = field(default_factory=set)
    """Columns whose later cells only change places, as a made-up one might fit nothing else: free
    text, codes, and the categories of events."""
    other_dates: dict[Hashable, Ints] = field(default_factory=dict)
    in_utc: bool = False
    """Whether its times stated their zone. Others are as a local clock showed them."""

    @cached_property
    def period(self) -> str | None:
        """What each row covers, if its time is the start of a day, month, quarter or year."""
        return next(iter(periods_begun(self.times)), None) if self.dated else None

    @cached_property
    def in_order(self) -> Ints:
        """The rows that have a time, oldest first."""
        rows = np.argsort(self.times, kind="stable")
        return np.asarray(rows[self.times[rows] != NO_TIME])

    @cached_property
    def is_list(self) -> bool:
        """Whether it has a row only on odd days, as a list of promotions or of strikes does."""
        gaps = np.diff(distinct(self.times[self.times != NO_TIME]))
        return self.dated and _is_irregular(gaps) and bool(np.median(gaps) > DAY)

    @cached_property
    def lists_holidays(self) -> bool:
        return self.is_list and are_holidays(self.times[self.times != NO_TIME])

    @cached_property
    def holds_events(self) -> bool:
        """Whether its rows are such as orders or trips, of which the number is itself data."""
        if not self.dated or self.lists_holidays or self.is_declared:
            return False
        times = self.times[self.in_order]
        if len(self.series) > 1:  # in a panel proper, most series have a row at each time
            return 2 * len(times) < len(self.series) * len(distinct(times))
        gaps = np.diff(times)
        repeats = bool(np.count_nonzero(gaps == 0) > TRUE_REPEATS * len(gaps))
        return repeats or self.is_list or (_is_irregular(gaps) and bool(2 * np.median(gaps) < DAY))

    @property
    def is_declared(self) -> bool:
        """Whether the user says that its very dates are known in advance."""
        return any(name in self.known for name in self.clock)

    @property
    def measures(self) -> bool:
        """Whether it has numbers to alter, and not only text."""
        return any(name not in self.categories for name in self.columns)

    @property
    def is_ragged(self) -> bool:
        """Whether some of its series end before others."""
        return len({self.times[rows[-1]] for rows in self.series}) > 1

    @cached_property
    def derived(self) -> dict[Hashable, Derivation]:
        """The columns that are a lag or a rolling mean of another."""
        rows = max(self.series, key=len)
        numbers = (name for name in self.columns if name not in {*self.categories, *self.labels})
        is_jumble = self.holds_events and len(self.series) == 1
        return {} if is_jumble else derivations({n: self.columns[n][rows] for n in numbers})

    @property
    def time_column(self) -> str | None:
        return ", ".join(map(str, self.clock)) or None

    @property
    def newest_first(self) -> bool:
        return len(self.series[0]) > 1 and bool((np.diff(self.series[0]) < 0).mean() > NEARLY_ALL)

    def changes(self, name: Hashable, values: Floats) -> tuple[Ints, Any]:
        """The rows where altered values differ, and those values in the column's own form."""
        was_missing, missing = np.isnan(self.columns[name]), np.isnan(values)
        rows = np.flatnonzero((values != self.columns[name]) & ~(was_missing & missing))
        if (was_missing == missing).all():
            return rows, self._written(name, values[rows], rows)
        # A new gap is spelled as one of the column's own, and a new value like one of its values.
        cells = self.frame[name].to_numpy()
        new, filled = cells[np.full(len(rows), was_missing.argmax())], ~missing[rows]
        like = np.where(was_missing[rows], was_missing.argmin(), rows)
        new[filled] = self._written(name, values[rows][filled], like[filled])
        return rows, new

    def _written(self, name: Hashable, new: Floats, like: Ints) -> Any:
        """As the cells in the rows `like` are."""
        old = self.frame[name]
        if name in self.categories:
            return self.categories[name][new.astype(int)].to_numpy()
        if name in self.marks:
            pairs = zip(old.iloc[like], new.tolist(), strict=True)
            mark = self.marks[name]
            cells = [written_like(c, v, mark) if isinstance(c, str) else v for c, v in pairs]
            return np.array(cells, dtype=object)
        dtype: Any = getattr(old.dtype, "numpy_dtype", old.dtype)
        if dtype.kind in "iu":
            new = new.clip(np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**62))
        return new.astype(dtype)

    def cells(self, name: Hashable, values: Floats) -> "pd.Series[Any]":
        cells = self.frame[name].copy()
        rows, new = self.changes(name, values)
        cells.iloc[rows] = new
        return cells

    def describe(self) -> str:
        size = count(int((self.times != NO_TIME).sum()), "row")
        panel = f" in {len(self.series):,} series" if len(self.series) > 1 else ""
        order = f"dated by {self.time_column}" if self.clock else "undated, taken as oldest first"
        if self.newest_first:
            order = f"{order}, newest first" if self.clock else "undated, newest first"
        known = f"; known in advance: {listing(self.known, 8)}" if self.known else ""
        altered = listing([*["which rows exist"] * self.holds_events, *self.columns], 8)
        return f"{self.name} ({size}{panel}, {order}; altering {altered}{known})"


def read_table(
    name: str,
    frame: pd.DataFrame,
    known: Collection[str] = (),
    time: str | None = None,
    code: str = "",
) -> Dataset:
    """Work out the part that each column plays. `frame` has no index of its own.

    Of several columns of dates, one that the program's `code` mentions tells the time.
    """
    table = typed(frame, name)
    labels: dict[str, Hashable] = dict(zip(table.columns, frame, strict=True))
    stated = next((column for column, label in labels.items() if label == time), None)
    with about(name):
        found = find_time(table, stated, lambda column: _mentions(code, column))
        found = found or step_counter(table)
    parts = found and _parts_beside(table, found)
    if found and parts and not stated and _is_used(code, parts) and not _is_used(code, found):
        found, parts = parts, found
    clock, again = (each.names if each else [] for each in (found, parts))
    times = as_integers(found.values) if found else np.arange(1, len(frame) + 1)
    dated = bool(found and found.values.dtype.kind == "M")
    if not (times != NO_TIME).any():
        raise AuditError(f"{name} has no rows.")
    order = np.argsort(times, kind="stable")
    order = order[times[order] != NO_TIME]
    keys, series = _series(table, clock, times, order)

    other_dates = [column for column in date_columns(table) if column not in {*clock, *again}]
    data = Dataset(
        name,
        frame,
        times,
        dated,
        [labels[column] for column in clock],
        series,
        other_dates=dict(_dates(table, other_dates, labels)) if dated else {},
        in_utc=bool(found and dated and found.values.dt.tz and not periods_begun(times)),
    )
    # Beside times in UTC, a weekday or a holiday goes by the local date.
    calendars = [times, *data.other_dates.values(), *([as_integers(parts.values)] if parts else [])]
    calendars = [each[order] for each in calendars if dated and (each[order] != NO_TIME).all()]
    declared = {column.casefold() for column in known}
    for column, label in labels.items():
        if str(label).casefold() in declared:
            data.known.append(label)
            continue
        if column in {*clock, *keys, *other_dates, *again}:
            continue
        values, is_text = _numbers(data, table, column, label), label in data.categories
        if values is None or _never_varies(values, series):
            continue
        if not is_text and _counts_rows(values, series):
            continue
        is_fixed = is_text and data.lists_holidays
        is_fixed |= not (dated or is_text) and is_settled_by_row(values[order])
        if is_fixed or any(is_settled_by_date(values[order], each, is_text) for each in calendars):
            data.known.append(label)
        else:
            data.columns[label] = values
            if _is_label(data, column, label):
                data.labels.add(label)
    return data


def _is_irregular(gaps: Ints) -> bool:
    if not len(gaps):
        return False
    usual = np.median(gaps)
    return bool((np.abs(gaps - usual) < UNEVEN_STEP * usual).mean() < 1 / 2)


def _dates(
    table: Table, columns: Sequence[str], labels: Mapping[str, Hashable]
) -> Iterator[tuple[Hashable, Ints]]:
    for column in columns:
        with suppress(AuditError):  # a column that the program may never parse
            yield labels[column], as_integers(table.times(column))


def _parts_beside(table: Table, found: TimeColumn) -> TimeColumn | None:
    """Columns of years, months and days that tell the same time again, perhaps in another zone."""
    if len(found.names) > 1 or found.values.dtype.kind != "M":
        return None
    numbers = [name for name in table.having("number") if name not in found.names]
    with suppress(AuditError):
        parts = find_time(table.with_frame(table.frame[numbers]))
        if parts and len(parts.names) > 1 and parts.values.dtype.kind == "M":
            apart = np.abs(as_integers(parts.values) - as_integers(found.values))
            return parts if (apart <= DAY).mean() > NEARLY_ALL else None
    return None


def _is_used(code: str, time: TimeColumn) -> bool:
    """Whether the code mentions the first two of its columns, as `.year` alone may be a call."""
    return all(_mentions(code, name) for name in time.names[:2])


def _mentions(code: str, column: str) -> bool:
    return bool(re.search(rf"['\".]{re.escape(column)}\b", code))


def _series(
    table: Table, clock: Sequence[str], times: Ints, order: Ints
) -> tuple[list[str], list[Ints]]:
    """The keys of a panel, and the rows of each of its series.

    Rows that no keys tell apart, such as single orders, are one series with repeated times.
    """
    if len(distinct(times[order])) > (1 - TRUE_REPEATS) * len(order):
        return [], [order]
    in_order = table.with_frame(table.frame.iloc[order])
    spare = [name for name in table.columns if name not in clock]
    if not (keys := key_columns(in_order, [pd.Series(times[order])], spare)):
        return [], [order]
    groups = in_order.frame.groupby(keys, dropna=False, observed=True).indices
    return keys, [order[rows] for rows in groups.values()]


def _numbers(data: Dataset, table: Table, column: str, label: Hashable) -> Floats | None:
    """A column's values as numbers, if it has any to alter. Notes how they are to be written."""
    cells = data.frame[label]
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(dtype=float, na_value=np.nan)
    if cells.dtype.kind == "m" or not isinstance(cells.iloc[-1], Hashable):
        return None
    if cells.dtype != "category" and (parsed := editable_numbers(table, column)):
        values, data.marks[label] = parsed
        return values
    codes, levels = pd.factorize(cells.mask(cells == "").where(data.times != NO_TIME))
    if _names_stretches(codes[max(data.series, key=len)]) or _names_rows(data, codes, levels):
        return None
    data.categories[label] = levels
    return np.where(codes < 0, np.nan, codes)


def _names_stretches(codes: Ints) -> bool:
    """Such as train and test, or the name of each week."""
    stretches = np.count_nonzero(np.diff(codes)) + 1
    return bool(1 < stretches == len(distinct(codes)) <= len(codes) / ROWS_A_STRETCH)


def _names_rows(data: Dataset, codes: Ints, levels: "pd.Index[Any]") -> bool:
    """Each row has its own, and only the digits differ: a serial number, or an unread time."""
    if len(levels) < NEARLY_ALL * len(codes) / len(data.series):
        return False
    texts = levels[:: len(levels) // SAMPLED_CELLS + 1].astype(str)
    forms = texts.str.replace(r"\d+", "0", regex=True).nunique()
    if data.dated:
        return forms == 1 and len(levels) >= NEARLY_ALL * len(codes)
    return bool(texts.str.contains(r"\d").all()) and forms <= MOST_LEVELS  # one for each month


def _is_label(data: Dataset, column: str, label: Hashable) -> bool:
    """A name decides how a column is altered, and never whether it is."""
    values = data.columns[label]
    levels = distinct(values[np.isfinite(values)])
    is_code = (w.IDENTIFIER(column) or w.ROW_NUMBER(column)) and not (levels % 1).any()
    return (is_code or label in data.categories) and (
        len(levels) > MOST_LEVELS or data.holds_events
    )


def _never_varies(values: Floats, series: Sequence[Ints]) -> bool:
    """A mark that is either there or missing varies."""
    for rows in series:
        is_mark = len(rows) / 2 < np.isnan(values[rows]).sum() < len(rows)
        if is_mark or np.fmax.reduce(values[rows]) > np.fmin.reduce(values[rows]):
            return False
    return True


def _counts_rows(values: Floats, series: Sequence[Ints]) -> bool:
    """A saved index or a serial number, of the file or of each series."""

    def counts(values: Floats) -> bool:
        steps = np.diff(values[np.isfinite(values)])
        is_monotonic = (steps > 0).all() or (steps < 0).all()
        return bool(len(steps) and is_monotonic and (np.abs(steps) == 1).mean() > NEARLY_ALL)

    return counts(values) or all(counts(values[rows]) for rows in series)
