"""Which column holds the horizons, and in what unit."""

import re

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats
from hindcheck._util.errors import AuditError
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.options import LONGEST_HORIZON
from hindcheck.readers.roles.evidence import grow_with, is_whole
from hindcheck.readers.roles.names import horizon_in
from hindcheck.readers.time_columns import ForecastTimes, cross, date_column, step_of
from hindcheck.tables import words as w
from hindcheck.tables.table import Column
from hindcheck.tables.time_columns import UNEVEN_MONTHS
from hindcheck.tables.words import Vocabulary, first_filled, listed

_UNIT = Vocabulary("steps? days? hours? hrs? minutes? mins? weeks? months? quarters? idx index")

_NO_LEAD = Vocabulary(r"seed run trial id model\w* fold config\w* version order window lags?")
_UNITS = (
    (np.timedelta64(1, "m"), r"\b(minutes|\d+ min(s|utes?)?|mins?$|mins? \d)\b"),
    (np.timedelta64(1, "h"), r"\b(hours?|hrs?|\d+ h)\b"),
    (np.timedelta64(1, "D"), r"\b(days?|\d+ d)\b"),
)
MOST_LEADS = 200


def unit_in(text: str) -> np.timedelta64 | None:
    """The unit of time that a horizon is stated in, as in `lead_hours` or `pred_24h`."""
    spaced = " ".join(w.words(text))
    return next((unit for unit, spelling in _UNITS if re.search(spelling, spaced)), None)


def steps_in_unit(
    unit: np.timedelta64 | None,
    leads: Floats,
    dates: "Column | None",
    actuals: ForecastTable | None,
) -> float:
    """How many steps of the series make one unit of the leads. It is 1 where they count steps."""
    if unit is None or not len(leads):
        return 1
    found = actuals and date_column(actuals)
    dates = found.values if found else dates
    if dates is None or dates.dtype.kind != "M" or dates.nunique() <= 1:
        return 1
    step = float(step_of(dates) / unit)
    if not found and len(leads) > 1:  # the dates may be those of origins, which are sparser
        step = min(step, float(np.diff(np.sort(leads)).min()))
    steps = leads / step
    return 1 / step if np.allclose(steps, steps.round(), rtol=UNEVEN_MONTHS) else 1


def _is_measured(table: ForecastTable, name: str) -> bool:
    if table.contents[name] != "number" or 2 * table.count_distinct(name) <= len(table.frame):
        return False
    values = table.numbers(name)
    return bool((np.nan_to_num(values) % 1).any() or np.nanmax(values) > 2 * len(values))


def _starts_again(table: ForecastTable, step: str, found: ForecastTimes) -> bool:
    """A horizon goes back to its start at each origin, where the steps of a backtest only rise."""
    if table.count_distinct(step) > len(table.frame) / 2:
        return False
    if "origin" in found.values or table.contents[step] != "number":
        return True
    when = next(iter(found.values.values()))
    spans = pd.Series(table.numbers(step), when.index).groupby(when).agg(["min", "max"])
    only_rises = spans["min"].is_monotonic_increasing and spans["min"].equals(spans["max"])
    # One path for each of many series rises too, by one on every date.
    return not only_rises or bool(spans["min"].is_unique)


def horizon_columns(table: ForecastTable) -> list[str]:
    def states_horizon(name: str) -> bool:
        return w.HORIZON(name) and not _UNIT.strip(w.HORIZON.strip(w.FORECAST.strip(name)))

    names = [n for n in table.columns if states_horizon(n) and table.contents[n] != "empty"]
    # A column such as `day_ahead` that has a new value on most rows is the forecast itself.
    names = [name for name in names if not _is_measured(table, name)]
    return names or table.having("text", lambda name: _holds_horizons(table, name))


def _holds_horizons(table: ForecastTable, name: str) -> bool:
    """Whether its labels differ only in a horizon, as `1 wk ahead` and `2 wk ahead` do."""
    if name in table.options.model or not horizon_in(str(table.frame[name].iloc[0])):
        return False
    found = [horizon_in(label) for label in table.labels(name).cat.categories[:MOST_LEADS]]
    rests = {each[1] if each else None for each in found}
    # `week 1` and `day 2` on their own may as well be times.
    is_ahead = re.search(r"(?i)ahead|\+|^h|step", str(table.frame[name].iloc[0]))
    return bool(is_ahead) and len(rests) == 1 and None not in rests


def add_horizon(table: ForecastTable, found: ForecastTimes, actuals: ForecastTable | None) -> None:
    names = horizon_columns(table)
    step = table.named("step", "forecast_step")
    if not names and step and found.values and _starts_again(table, step, found):
        names = [step]
    if not (names := first_filled(names, lambda name: table.contents[name] == "number", bool)):
        return
    labels = table.labels(names[0])
    numbers = labels.cat.categories.str.extract(r"^\D*?(-?\d+)(?:\.0)?[^\d.]*$")[0].astype(float)
    steps = pd.Series(numbers.to_numpy()[labels.cat.codes], labels.index)
    if (
        numbers.notna() | (labels.cat.categories == "")
    ).all() and steps.abs().max() < LONGEST_HORIZON:
        unit = unit_in(f"{names[0]} {labels.iloc[0]}")
        steps *= steps_in_unit(unit, steps.dropna().unique(), found.values.get("date"), actuals)
        found.add("horizon", steps.round(), names[0])
    elif len(found.values) <= 1:
        raise AuditError(f"{names[0]} should count steps, but holds {listed(labels.unique(), 3)}.")


def add_unnamed_horizon(
    table: ForecastTable, found: ForecastTimes, actual: str, forecast: str
) -> None:
    """Small whole numbers that tell a date's rows apart, and with which the errors grow."""
    options, dates = table.options, found.values["date"]
    if options.horizon or options.origin_every or 2 * dates.nunique() > len(dates):
        return
    taken = (*found.used, actual, forecast, *options.series, *options.model)
    values = table.numbers(actual)
    for name in table.having("number", lambda name: name not in taken and not _NO_LEAD(name)):
        if table.frame[name].iloc[: 2 * MOST_LEADS].nunique() > MOST_LEADS or not is_whole(
            table, name
        ):
            continue
        steps = pd.Series(table.numbers(name), dates.index)
        if not 0 <= steps.min() < steps.max() <= MOST_LEADS or not cross(steps, dates):
            continue
        if 2 * (counts := steps.value_counts()).min() < counts.max():
            continue
        errors = np.abs(table.numbers(forecast) - values)
        means = pd.DataFrame({"error": errors, "actual": values}).groupby(steps.to_numpy()).mean()
        # Stores that are numbered by their size have growing errors too.
        is_one_series = np.ptp(means["actual"]) < np.nanstd(values) / 2
        if is_one_series and grow_with(means.index.to_numpy(), means["error"].to_numpy()):
            found.add("horizon", steps, name)
            table.assumptions.append(f"{name} is the horizon, as the errors grow with it (--model)")
            return
