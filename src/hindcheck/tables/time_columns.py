"""Which columns tell the time of each row."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from numbers import Real

import numpy as np
import pandas as pd

from hindcheck._util.errors import AuditError
from hindcheck.tables import dates
from hindcheck.tables import words as w
from hindcheck.tables.table import Column, Table
from hindcheck.tables.words import Vocabulary, first_filled, listed

_TIME = Vocabulary(
    "(target_|forecast_|trade_)?date ds t time time_stamp date_time time_idx datum year_month "
    "yyyymm(dd)? unix epoch ms"
)
_MAY_BE_MEASURED = Vocabulary("t time ms")
_STEP = Vocabulary("step period day week month dt ts")
_ATTRIBUTE = Vocabulary(r"buil[td] birth born found\w* establish\w* open\w* since model sold")
_CLOCK = r"\d\d?:\d\d(?::\d\d)?|\d\d?\.\d\d\.\d\d"

SMALLEST_STAMP = 100 * dates.FIRST_YEAR
"""A month written as 170001. Under a name such as `travel_time`, less than that is a quantity."""
IN_ORDER = 0.9
"""The share of a counter's moves that go one way. It goes back only where a series starts."""
UNEVEN_MONTHS, EVEN_SHARE = 0.1, 0.7
"""Steps count as even if they differ no more than months do, on all rows but the weekends'."""
MONTHS_A_YEAR, LAST_WEEK = 12, 53
_PARTS = {
    "week": (Vocabulary(r"\w*week(ofyear|num\w*|no)? wk woy semana semaine woche"), LAST_WEEK),
    "month": (Vocabulary(r"month(num\w*|no)? mes mois monat bulan"), MONTHS_A_YEAR),
    "quarter": (Vocabulary("quarter trimestre quartal"), 4),
}
HOURS_A_DAY, LONGEST_DAY, SHORTEST_DAY = 24, 25, 23
"""A day gains or loses an hour when the clocks change."""


@dataclass(frozen=True)
class TimeColumn:
    names: list[str]
    """Several, where the year, the day or the hour has a column of its own."""
    values: Column
    """Dates, or whole numbers that count steps."""


def find_time(
    table: Table, stated: str | None = None, preferred: Callable[[str], object] = bool
) -> TimeColumn | None:
    """The time of each row, or None if the table has none.

    Of several columns it is the first that is fine enough and, if any of those is, `preferred`.
    """
    names = [stated] if stated else time_candidates(table)
    if len(names) > 1:
        sizes = {name: table.count_distinct(name) for name in names}
        names = [name for name in names if 2 * sizes[name] > max(sizes.values())]
        names = first_filled(names, preferred, bool)
    found = TimeColumn(names[:1], table.times(names[0])) if names else _from_parts(table)
    return found and _with_time_of_day(table, found)


def time_candidates(table: Table) -> list[str]:
    """The columns that could each tell the time. What is called a date must then be read as one."""
    if found := table.having("date") or stamps(table):
        return found
    counters = table.having("number", lambda name: _is_counter(table, name))
    with suppress(AuditError):  # a column of years that holds none leaves the counter
        parts = _from_parts(table) if counters else None
        if parts and parts.values.nunique() >= table.count_distinct(counters[0]):
            return []
    if counters or table.tolerant:
        return counters
    return table.having("text", lambda name: _TIME.is_all_of(name) and not _is_clock(table, name))


def date_columns(table: Table) -> list[str]:
    """Every column of dates, be they spelled in words or in numbers. Years count."""
    named = table.having("number", lambda name: w.DATE.is_all_of(name) and _are_years(table, name))
    return table.having("date") + stamps(table) + named


def year_columns(table: Table) -> list[str]:
    """Columns such as `fiscal_year`, if they do hold years and these tell the time."""

    def tells_time(name: str) -> bool:
        return w.YEAR(name) and not _ATTRIBUTE(name) and _are_years(table, name)

    return table.having("number", tells_time)


def stamps(table: Table) -> list[str]:
    """Columns of numbers that spell dates, such as 20240131 or seconds since 1970."""

    def is_stamp(name: str) -> bool:
        if w.squashed(name).endswith("date") and _are_serials(table, name):
            return True
        is_index = name.startswith("index")
        if not (w.TIME_STAMP(name) or w.DATE.is_all_of(name) or is_index) or w.holds(name, "week"):
            return False
        values = pd.Series(table.numbers(name))
        if not values.min() >= (dates.EPOCH_SECONDS[0] if is_index else SMALLEST_STAMP):
            return False
        return dates.from_numbers(values, serial=False) is not None

    return table.having("number", is_stamp)


def step_counter(table: Table) -> TimeColumn | None:
    """For a table with no time: a column such as `step` or `day` whose whole numbers are sorted."""
    for name in table.having("number", lambda name: _STEP.is_all_of(name) or w.TIME_STAMP(name)):
        values = pd.Series(table.numbers(name), table.frame.index)
        is_sorted = values.is_monotonic_increasing or values.is_monotonic_decreasing
        if is_sorted and (values % 1 == 0).all() and values.nunique() > 1:
            return TimeColumn([name], values.astype("Int64"))
    return None


def _are_serials(table: Table, name: str) -> bool:
    """A spreadsheet's days come at even steps, as the amounts in `sales_to_date` do not."""
    values = pd.Series(table.numbers(name)).dropna()
    if values.empty or not dates.SERIALS[0] <= values.min() < values.max() < dates.SERIALS[1]:
        return False
    gaps = np.diff(np.unique(values))
    return bool(np.isclose(gaps, np.median(gaps), rtol=UNEVEN_MONTHS).mean() > EVEN_SHARE)


def _are_years(table: Table, name: str) -> bool:
    values = table.numbers(name)
    is_odd = (values < dates.FIRST_YEAR) | (values > dates.LAST_YEAR) | (values % 1 > 0)
    return not is_odd.any() and (w.YEAR(name) or table.times(name).dtype.kind == "M")


def _is_counter(table: Table, name: str) -> bool:
    """`T` may be a temperature and `time` a duration, so their values must show that they count."""
    if not _TIME.is_all_of(name):
        return False
    if not (_MAY_BE_MEASURED.is_all_of(name) or table.tolerant):
        return True
    values = pd.Series(table.numbers(name)).dropna()
    if (values % 1 != 0).any():
        return False
    moves = np.diff(values)
    in_order = max(np.sum(moves >= 0), np.sum(moves <= 0)) >= IN_ORDER * len(moves)
    return bool(in_order or name == "ds" or values.value_counts().nunique() == 1)


def _is_clock(table: Table, name: str) -> bool:
    cells = table.labels(name).cat.categories
    return bool(cells.str.fullmatch(f"{_CLOCK}|").all())


def _from_parts(table: Table) -> TimeColumn | None:
    """Dates from a column of years, with any of quarters, months, weeks and days."""
    named = first_filled(year_columns(table), w.YEAR.is_all_of, w.TARGET_DATE, w.DATE_PART, bool)
    year = table.named("year", "yr") or next(iter(named), None)
    if not year and (found := _from_numbered_weeks(table)):
        return found
    if not year or table.contents[year] != "number":
        return None
    years = pd.Series(table.numbers(year), table.frame.index)
    if (table.tolerant or year.lower() == "yr") and not years.min() >= dates.FIRST_YEAR:
        return None
    prefix = w.YEAR.strip(year)  # `target_month` goes with `target_year`

    def part(*units: str) -> str | None:
        found = table.named(*(f"{prefix} {unit}".strip() for unit in units))
        return found or (None if prefix else _part_by_values(table, years, units[0]))

    month, week = part("month", "mon"), part("week")
    if not month and week and table.contents[week] == "number":
        return TimeColumn([year, week], _weeks(years, pd.Series(table.numbers(week), years.index)))
    finer: dict[str | None, str] = {part("quarter", "qtr"): "Q"}
    if month:
        finer = {month: "-", part("day"): "-"}
    elif week:
        finer = {week: "-W"}
    names, cells = [year], table.labels(year).astype(str)
    for name, mark in finer.items():
        if name:
            cells += mark + table.labels(name).astype(str).str.lstrip("QW")
            names.append(name)
    joined = table.with_frame(pd.DataFrame({listed(names): cells}))
    period = table.named("period")
    if names == [year] and period and 1 < table.count_distinct(period) <= MONTHS_A_YEAR:
        return TimeColumn([year, period], _within_years(joined.times(year), table.labels(period)))
    try:
        return TimeColumn(names, joined.times(listed(names)))
    except AuditError:
        if not table.tolerant or names == [year]:
            raise
        return TimeColumn(names[:2], _within_years(table.times(year), table.labels(names[1])))


def _part_by_values(table: Table, years: Column, unit: str) -> str | None:
    """A column such as `epi_week` that runs through the weeks, months or quarters of the years."""
    if unit not in _PARTS:
        return None
    spelling, most = _PARTS[unit]
    for name in table.having("number", lambda name: spelling(name) and not w.HORIZON(name)):
        values = pd.Series(table.numbers(name), years.index)
        if (values % 1 == 0).all() and values.min() >= 0 and most / 2 < values.max() <= most:
            return name
    return None


def _from_numbered_weeks(table: Table) -> TimeColumn | None:
    """Weeks that are written as 202405, as in epidemiology."""
    name = table.named("epiweek", "year_week", "yearweek", "iso_week", "week")
    name = name or next(iter(table.having("number", lambda name: _are_weeks(table, name))), None)
    if not name or table.contents[name] != "number":
        return None
    years, weeks = divmod(pd.Series(table.numbers(name), table.frame.index), 100)
    if not (years.min() >= dates.FIRST_YEAR and years.max() <= dates.LAST_YEAR):
        return None
    return TimeColumn([name], _weeks(years, weeks)) if weeks.max() <= LAST_WEEK else None


def _are_weeks(table: Table, name: str) -> bool:
    """Whether a column's values go through the weeks of years, one after another."""
    first = table.frame[name].iloc[0]
    if not (isinstance(first, Real) and dates.FIRST_YEAR <= float(first) // 100 <= dates.LAST_YEAR):
        return False
    distinct = np.unique(table.numbers(name))
    in_turn = np.count_nonzero(np.diff(distinct) == 1) >= IN_ORDER * len(distinct)
    return bool(in_turn and MONTHS_A_YEAR < (distinct % 100).max() <= LAST_WEEK)


def _within_years(starts: Column, labels: Column) -> Column:
    """Equal parts of each year, in the order of their numbers or else of their appearance."""
    kinds = labels.cat.categories
    numbers = kinds.str.extract(r"(\d+)")[0].astype(float)
    places = (numbers.rank() - 1).to_numpy() if numbers.notna().all() else np.arange(len(kinds))
    months = (places * MONTHS_A_YEAR // len(kinds)).astype(int)[labels.cat.codes]
    if starts.dtype.kind != "M":
        raise AuditError("its years are no dates; name the column that tells the time.")
    first_days = starts.to_numpy().astype("datetime64[M]") + months
    return pd.Series(first_days.astype("datetime64[ns]"), starts.index)


def _weeks(years: Column, weeks: Column) -> Column:
    """ISO weeks. Where a week 0 or 53 shows another system, weeks count from 1 January."""
    pairs, codes = np.unique(
        np.nan_to_num(np.column_stack([years, weeks])), return_inverse=True, axis=0
    )
    codes = codes.ravel()
    known = (years.notna() & weeks.notna()).to_numpy()
    if not (years[known].between(dates.FIRST_YEAR, dates.LAST_YEAR).all() and known.any()):
        raise AuditError("its year and week are no dates; name the --date column.")
    starts = np.full(len(pairs), np.datetime64("NaT"), "datetime64[D]")
    with suppress(ValueError, OverflowError):
        for code in np.unique(codes[known]):
            year, week = map(int, pairs[code])
            starts[code] = date.fromisocalendar(year, week, 1)
        return pd.Series(starts[codes].astype("datetime64[ns]"), years.index)
    first_days = pd.to_datetime(years.astype("Int64").astype("string"), format="%Y")
    days = (7 * (weeks - weeks.min())).clip(upper=364)
    return pd.Series((first_days + pd.to_timedelta(days, unit="D")).dt.as_unit("ns"))


def _with_time_of_day(table: Table, found: TimeColumn) -> TimeColumn:
    """Add the time of day, where it has a column of its own."""
    days = found.values
    if days.dtype.kind != "M":
        return found
    clocks = table.having("text") + table.having("date")
    names = [table.named(*w.TIME_OF_DAY), table.named("settlement_period", "period")]
    names += [name for name in clocks if _starts_with_clock(table, name)]
    if not (spare := [name for name in names if name and name not in found.names]):
        return found
    local = days.dt.tz_localize(None).dropna()
    if (local != local.dt.normalize()).any():
        return found
    for name in spare:
        if name != names[0] and 2 * local.nunique() > len(local):
            continue  # one row a day needs no more, and this could be the time of sunrise
        if (clock := _time_of_day(table, name, is_period=name == names[1])) is None:
            continue
        used = [*found.names, name]
        if (minute := table.named("minute")) and table.contents[minute] == "number":
            clock += pd.to_timedelta(table.numbers(minute), unit="min")
            used.append(minute)
        return TimeColumn(used, days + clock)
    return found


def _starts_with_clock(table: Table, name: str) -> bool:
    return bool(re.fullmatch(_CLOCK, str(table.frame[name].iloc[0])))


def _time_of_day(table: Table, name: str, *, is_period: bool) -> pd.TimedeltaIndex | None:
    if table.contents[name] != "number":
        if not (_is_clock(table, name) or (table.tolerant and _starts_with_clock(table, name))):
            return None
        labels = table.labels(name).cat
        parts = labels.categories.str.extract(r"^(\d\d?)\D(\d\d)\D?(\d\d)?$").astype(float)
        seconds = 3600 * parts[0] + 60 * parts[1] + parts[2].fillna(0)
        return pd.TimedeltaIndex(pd.to_timedelta(seconds.to_numpy()[labels.codes], unit="s"))
    count = table.numbers(name)
    first, last = np.nanmin(count), np.nanmax(count)
    if not is_period:
        if max(last, -first) > LONGEST_DAY:
            return None
        is_hour_ending = first == 1 and last >= HOURS_A_DAY
        return pd.TimedeltaIndex(pd.to_timedelta(count - 1 if is_hour_ending else count, unit="h"))
    # Electricity markets number the hours, half-hours or quarter-hours of a day.
    if last < SHORTEST_DAY and not table.tolerant:
        return None
    an_hour = np.ceil((last - first + 1) / LONGEST_DAY)
    return pd.TimedeltaIndex(pd.to_timedelta(np.round((count - first) * 3600 / an_hour), unit="s"))
