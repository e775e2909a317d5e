"""Dates in any one spelling. One format must fit a whole column, and only one."""

import re
import warnings
from collections.abc import Mapping, Sequence
from datetime import timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hindcheck._util.arrays import Ints
from hindcheck._util.errors import AuditError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"""\d{{4}}[-/.]\d\d?[-/.]\d | \d\d?[-/.]\d\d?[-/.]\d\d
    | \d{{4}}[-/m]\d\d?$ | \d\d?[-/]\d{{4}}$
    | \d{{4}}[-:\ ]?[qw]\d | q\d[- ]\d{{4}} | \d{{8}}[t\ ]\d | \d{{4}}年
    | (?:[a-z]+,?\ )?(?:\d+(?:st|nd|rd|th)?\.?[-/\ ]?{_MONTH}[-/\ ,.]*\d\d|{_MONTH}[-/\ ,._]+\d)
    | \d{{4}}[-/\ _]{_MONTH}""",
    re.VERBOSE | re.IGNORECASE,
)
_OFFSET = (
    r"(?i)^(?P<local>.*:\d\d(?:\.\d+)?) ?"
    r"(?P<offset>Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d:?(?:\d\d)?)$"
)
_CLOCK = r"(?i)^(?P<day>.*?)[T ,]+(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]M)?)$"

# Each is tried on the date without its time of day, with `/` for every separator.
_SPELLINGS = (
    *("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%Y%m%d"),
    *("%d/%b/%Y", "%b/%d/%Y", "%Y/%b/%d", "%d/%b/%y", "%b/%d/%y"),
    *("%Y/%m", "%m/%Y", "%b/%Y", "%Y/%b", "%b/%y"),
)
_REWRITES = {
    r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$": r"\1",  # a week, as pandas prints it
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)": "",
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": r"/\1/",
    r"^q(\d)\W*(\d{4})$": r"\2q\1",
    r"[-/.,:_ 年月日]+|(?<=\d)m(?=\d)": "/",
    r"^/|/$": "",
}
_EPOCH_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
EPOCH_SECONDS = (1e8, 5e9)
"""From 1973 to 2128. Smaller numbers are more likely counts."""
SERIALS = (10_000, 80_000)
"""A spreadsheet's days from 1927 to 2119."""
_MINUTES_A_DAY = 24 * 60

FIRST_YEAR, LAST_YEAR = 1700, 2200
"""Nanoseconds reach from 1678 to 2262, and a horizon needs room at either end."""
EVEN_GAPS = 20
"""The longest gap of evenly spaced dates, in usual steps.

A weekend is 3. Months or quarters taken for days of January have a gap of 100 or more each year.
"""
READABLE_SHARE = 0.9
"""Where stray cells are tolerated, this much of a column must still be dates."""


class AmbiguousDates(AuditError):
    """The day and the month could be either way round."""

    def __init__(self, message: str, spellings: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.spellings = spellings


def is_date(cell: str) -> bool:
    return bool(_DATE.match(cell.strip())) and "\n" not in cell.strip()


def from_text(cells: "pd.Index[str]", spelling: str | None = None) -> pd.DatetimeIndex:
    """Distinct cells as dates. They keep a time zone only if they all state an offset."""
    if spelling and "%z" not in spelling:
        try:
            stated = pd.to_datetime(cells, format=spelling, errors="coerce")
        except (ValueError, re.error) as error:
            raise AuditError(f"--date-format {spelling} is no format: {error}.") from error
        if stated.notna().all():
            return stated
    if not spelling and (iso := _plain_iso(cells)) is not None:
        return iso
    if len(ends := cells[0].split(" - ")) > 1 and all(map(is_date, ends)):
        cells = pd.Index([cell.partition(" - ")[0] for cell in cells])  # a span, by its start
    times, codes, offsets = _split(cells, _OFFSET)
    local = _local(times, spelling)
    if offsets == [""]:
        return local
    if "" in offsets:
        raise AuditError(
            f"{cells[codes == offsets.index('')][0]!r} has no time zone, unlike others."
        )
    minutes = np.array([_minutes(offset) for offset in offsets])[codes]
    if np.abs(minutes).max() >= _MINUTES_A_DAY:
        raise AuditError(f"{cells[np.abs(minutes).argmax()]!r} has no real time zone.")
    if np.ptp(minutes) and (local - local.normalize()).nunique() == 1:
        return local
    # One offset throughout, so that the hour repeated each autumn stays two hours.
    standard = int(minutes.min())
    zone = timezone(timedelta(minutes=standard))
    return pd.DatetimeIndex(local - pd.to_timedelta(minutes - standard, unit="min"), tz=zone)


def from_numbers(values: "pd.Series[Any]", *, serial: bool) -> "pd.Series[Any] | None":
    """Years, 20240131, 202401, epoch times and spreadsheet serials. None for a mere count."""
    low, high = values.min(), values.max()
    if (values.dropna() % 1 == 0).all():
        for spelling, scale in (("%Y", 1), ("%Y%m", 100), ("%Y%m%d", 10_000)):
            if FIRST_YEAR * scale <= low and high < LAST_YEAR * scale:
                text = values.astype("Int64").astype("string")
                dates = pd.to_datetime(text, format=spelling, errors="coerce")
                if dates.count() == values.count():
                    return dates
    for unit, per_second in _EPOCH_UNITS.items():
        if EPOCH_SECONDS[0] <= high / per_second < EPOCH_SECONDS[1] and low > -high * 10:
            return pd.to_datetime(values, unit=unit)  # type: ignore[call-overload,no-any-return]
    if serial and SERIALS[0] <= low <= high < SERIALS[1]:
        return pd.to_datetime(values, unit="D", origin="1899-12-30").dt.round("s")
    return None


def evenly_spaced(readings: Mapping[str, pd.DatetimeIndex]) -> str | None:
    """The one spelling that makes a regular series of the dates, if only one does."""
    even = [each for each, times in readings.items() if unevenness(times) <= EVEN_GAPS]
    if len(even) > 1:
        # The first of every month of a year is likelier than the first twelve days of January.
        even = [each for each in even if _are_month_starts_of_a_year(readings[each])]
    return even[0] if len(even) == 1 else None


def unevenness(times: pd.DatetimeIndex) -> float:
    """The longest gap between distinct times, as a multiple of the usual one."""
    gaps = np.diff(times.unique().sort_values().to_numpy("datetime64[s]")).astype(float)
    return float(gaps.max() / max(np.median(gaps), 1)) if len(gaps) else 1.0


def most_of(cells: "pd.Index[str]") -> pd.DatetimeIndex | None:
    """The cells that fit the spelling of the first, if nearly all do. The others are missing."""
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(cells, errors="coerce", utc=True)
    return times if np.mean(times.notna()) > READABLE_SHARE else None


def _are_month_starts_of_a_year(times: pd.DatetimeIndex) -> bool:
    return (
        bool(times.is_month_start.all()) and times.min() + pd.DateOffset(months=11) <= times.max()
    )


def _plain_iso(cells: "pd.Index[str]") -> pd.DatetimeIndex | None:
    """Arrow reads the usual spelling twenty times faster than the general way below."""
    try:
        times = pa.array(cells, pa.string()).cast(pa.timestamp("us")).cast(pa.timestamp("ns"))
    except pa.ArrowInvalid:
        return None
    return pd.DatetimeIndex(times.to_pandas())


def _local(cells: "pd.Index[str]", spelling: str | None) -> pd.DatetimeIndex:
    if not spelling and re.match(r"\d{4}-\d\d-\d\d", cells[0]):
        iso = pd.to_datetime(cells, format="ISO8601", errors="coerce")
        if iso.notna().all():
            return iso
    dates, clock_codes, clocks = _split(cells, _CLOCK)
    codes, days = pd.factorize(dates)
    since_midnight = pd.to_timedelta([_seconds(clock) for clock in clocks], unit="s")
    return _days(pd.Index(days), spelling)[codes] + since_midnight[clock_codes]


def _split(cells: "pd.Index[str]", pattern: str) -> tuple["pd.Index[str]", Ints, list[str]]:
    """Each cell's first group, then its second as codes into a list. Without a match that is ""."""
    whole = pa.array(cells, pa.string())
    head, tail = pc.extract_regex(whole, pattern).flatten()
    endings = tail.fill_null("").dictionary_encode()
    heads = pd.Index(pc.coalesce(head, whole).to_pandas())
    return heads, endings.indices.to_numpy(), endings.dictionary.to_pylist()


def _minutes(offset: str) -> int:
    digits = re.sub(r"\D", "", offset).ljust(4, "0")
    minutes = 60 * int(digits[:2]) + int(digits[2:])
    return -minutes if "-" in offset else minutes


def _seconds(clock: str) -> float:
    hours, minutes, seconds = [*map(float, re.findall(r"[\d.]+", clock)), 0, 0, 0][:3]
    if clock.upper().endswith("M"):
        hours = hours % 12 + (12 if "P" in clock.upper() else 0)
    return 3600 * hours + 60 * minutes + seconds


def _days(cells: "pd.Index[str]", spelling: str | None) -> pd.DatetimeIndex:
    text = cells.astype(object)
    if not spelling:
        text = text.str.lower()
        for pattern, replacement in _REWRITES.items():
            text = text.str.replace(pattern, replacement, regex=True)
        if text.str.fullmatch(r"(?:1[7-9]|2[01])[0-9]{2}/?q[1-4]").all():
            return pd.PeriodIndex(text.str.replace("/", ""), freq="Q").to_timestamp()
        if text.str.fullmatch(r"\d{4}/?w\d\d?").all():
            text, spelling = text.str.replace("/", "") + "/1", "%Gw%V/%u"
    tried = {
        each: pd.to_datetime(text, format=each, errors="coerce")
        for each in ([spelling] if spelling else _SPELLINGS)
    }
    fits = {each: dates for each, dates in tried.items() if dates.notna().all()}
    if not fits:
        nearest = max(tried.values(), key=lambda dates: np.count_nonzero(dates.notna()))
        odd = cells[nearest.isna()][0]
        why = "is not a date like the others" if nearest.notna().any() else "is no known date"
        raise AuditError(f"{odd[:40]!r} {why}; correct it, or give --date-format.")
    if "." in cells[0]:
        fits = {each: d for each, d in fits.items() if not each.startswith("%m/%d")} or fits
    if "%y/%m/%d" in fits:
        # Taking the day for the year scatters neighbouring rows over decades.
        spans = {each: dates.max() - dates.min() for each, dates in fits.items()}
        fits = {each: fits[each] for each in fits if spans[each] <= 2 * min(spans.values())}
    (first, dates), *others = fits.items()
    for other, rival in others:
        if (differ := np.flatnonzero(dates != rival)).size:
            row = differ[0]
            mark = re.findall(r"\W", cells[row])[0]
            spellings = [each.replace("/", mark) for each in (first, other)]
            raise AmbiguousDates(
                f"{cells[row]} could be {dates[row]:%d %B %Y} or {rival[row]:%d %B %Y}: say "
                f"--date-format {' or '.join(spellings)}.",
                spellings,
            )
    return dates
