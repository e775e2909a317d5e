"""Columns that the date alone settles, shown by their values: weekdays, trends, public holidays."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints
from hindcheck.probe.data.times import distinct

DAYS_A_YEAR = 366
"""No part of the calendar has more values."""
RECURRENCES = 1.5
"""A part of the date that has come round this often shows by itself what depends on it."""

_EXACT = 1e-12  # what a correlation of 1 loses to rounding
_WAVE_ROUNDING = 1e-3  # of its range: a sine may have been saved with three decimals
_FEWEST_ON_A_WAVE = 6  # a wave has three parameters, so fewer values could fit one by chance
_FEWEST_TO_COUNT, _FEWEST_ROUNDS = 24, 3  # With fewer, a measurement may be as regular by chance.
_OFF_THE_LINE = 0.1  # of a step: in a year with decimals, the months differ in length
_FEWEST_HOLIDAYS = 3  # fewer days could be some country's holidays by chance
_MOST_DAYS_OFF = 0.15  # of all days: no country has more
_LEAST_IN_CALENDAR = 0.9  # of the marked days; an employer adds one or two of its own
_LEAST_MARKED = 0.5  # of the calendar's days; many files mark only the main ones


def is_settled_by_date(values: Floats, times: Ints, is_text: bool) -> bool:
    """`times` are in order. A value may be missing, as the name of a holiday is on other days."""
    dates = pd.DatetimeIndex(times.view("datetime64[ns]"))
    # The codes of text rise with time if each is new, so their size says nothing.
    has_size = not is_text or bool(np.nanmax(values) <= 1)
    if has_size and np.isfinite(values).all():
        for elapsed in (times, np.unique(times, return_inverse=True)[1]):  # days, or rows so far
            if _is_linear(values, elapsed):
                return True
    values = np.where(np.isfinite(values), values, np.nanmin(values) - 1)
    if len(distinct(values)) > DAYS_A_YEAR:
        return False
    return _follows_a_part(values, dates, has_size) or _marks_holidays(values, dates)


def is_settled_by_row(values: Floats) -> bool:
    """In a table with no dates: whether they count off time, as a year or a month does."""
    if len(values) < _FEWEST_TO_COUNT or not np.isfinite(values).all():
        return False
    line, moves = np.linspace(values[0], values[-1], len(values)), np.diff(values)
    if np.abs(values - line).max() < _OFF_THE_LINE * abs(line[1] - line[0]):
        return True
    if not np.isin(moves, (0, 1, moves.min())).all():  # A counter goes up by one, or starts again.
        return False
    periods = range(2, min(DAYS_A_YEAR, len(moves) // _FEWEST_ROUNDS) + 1)
    return any(np.array_equal(moves[period:], moves[:-period]) for period in periods)


def are_holidays(times: Ints) -> bool:
    """Whether the dates of a list are the public holidays of one calendar."""
    days = pd.DatetimeIndex(times.view("datetime64[ns]"))
    return _is_a_calendar(set(days.date), pd.date_range(days.min(), days.max()))


def _follows_a_part(values: Floats, dates: pd.DatetimeIndex, has_size: bool) -> bool:
    """Any function of a part that recurs. Of one that does not, only itself or its sine."""
    for part, periods in _parts(dates):
        by_part = pd.Series(values).groupby(part)
        if not np.array_equal(level := by_part.min(), by_part.max()):
            continue
        if periods and np.count_nonzero(np.diff(part)) >= RECURRENCES * len(level):
            return True
        each, places = np.asarray(level, dtype=float), np.asarray(level.index, dtype=float)
        waves = (_is_wave(each, places / period) for period in periods)
        if has_size and (_is_linear(each, places) or any(waves)):
            return True
    return False


def _parts(dates: pd.DatetimeIndex) -> Iterator[tuple[Any, tuple[float, ...]]]:
    """Each part of the dates, and the periods that people give a wave over it."""
    yield dates.day_of_week, (7,)
    yield dates.month, (12,)
    yield dates.quarter, (4,)
    yield dates.day, (30, 31)
    yield dates.hour + dates.minute / 60, (24,)
    yield dates.day_of_year, (365, 365.25, 366)
    yield 31 * dates.month + dates.day, (12 * 31,)  # the same day in a leap year
    weeks = dates.isocalendar()
    yield weeks["week"].to_numpy(dtype=int), (52, 53)
    yield weeks["year"].to_numpy(dtype=int), ()
    yield dates.year, ()
    for edge in ("month_end", "quarter_start", "quarter_end", "year_start", "year_end"):
        yield getattr(dates, f"is_{edge}").astype(int), ()


def _is_linear(values: Floats, along: Any) -> bool:
    return bool(np.ptp(along)) and abs(np.corrcoef(values, along)[0, 1]) > 1 - _EXACT


def _is_wave(values: Floats, turns: Floats) -> bool:
    if len(distinct(values.round(6))) < _FEWEST_ON_A_WAVE / 2 or len(values) < _FEWEST_ON_A_WAVE:
        return False
    angles = 2 * np.pi * turns
    basis = np.column_stack([np.ones(len(values)), np.sin(angles), np.cos(angles)])
    fitted = basis @ np.linalg.lstsq(basis, values, rcond=None)[0]
    return bool(np.abs(fitted - values).max() < _WAVE_ROUNDING * np.ptp(values))


def _marks_holidays(values: Floats, dates: pd.DatetimeIndex) -> bool:
    """Whether the days that differ from others of their weekday are one calendar's holidays."""
    by_day = pd.Series(values).groupby(dates.normalize())
    if not np.array_equal(daily := by_day.min(), by_day.max()):
        return False
    days = pd.DatetimeIndex(daily.index)
    usual = daily.groupby(days.day_of_week).transform(lambda each: each.mode().iloc[0])
    return _is_a_calendar(set(days[daily != usual].date), days)


def _is_a_calendar(marked: set[date], days: pd.DatetimeIndex) -> bool:
    """Of any country, region or stock exchange. One year rules out nearly all of them."""
    if not _FEWEST_HOLIDAYS <= len(marked) <= _MOST_DAYS_OFF * len(days):
        return False
    import holidays

    # A flag for working days cannot mark a holiday that falls on a weekend.
    weekdays = set(days[np.is_busday(days.to_numpy("datetime64[D]"))].date)
    years = [day.year for day in marked]
    fullest = max(sorted(set(years)), key=years.count)
    sample = {day for day in marked if day.year == fullest}
    markets = holidays.list_supported_financial(include_aliases=False)
    calendars = [partial(holidays.financial_holidays, market) for market in markets]
    for country, regions in holidays.list_supported_countries(include_aliases=False).items():
        national = holidays.country_holidays(country, years=fullest)
        if len(sample & set(national)) >= _LEAST_MARKED * len(sample):
            calendars += [
                partial(holidays.country_holidays, country, subdiv=region)
                for region in (None, *regions)
            ]
    for calendar in calendars:
        if len(sample & set(calendar(years=fullest))) < _LEAST_MARKED * len(sample):
            continue
        public = set(calendar(years=range(min(years), max(years) + 1)))
        explained = len(marked & public) >= _LEAST_IN_CALENDAR * len(marked)
        if explained and len(marked) >= _LEAST_MARKED * len(public & weekdays):
            return True
    return False
