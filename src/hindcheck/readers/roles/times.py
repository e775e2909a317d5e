"""Which column holds the targets, and which the origins: the reading that weighs most."""

from contextlib import nullcontext, suppress

import numpy as np
import pandas as pd

from hindcheck._util.errors import AuditError
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.roles.candidates import Pairing
from hindcheck.readers.roles.evidence import is_whole
from hindcheck.readers.roles.horizons import add_horizon, add_unnamed_horizon, horizon_columns
from hindcheck.readers.roles.priors import DECISIVE, HINT, SIGN, STRONG
from hindcheck.readers.time_columns import ForecastTimes, cross, step_of
from hindcheck.scoring.seasons import DAY
from hindcheck.tables import words as w
from hindcheck.tables.keys import group_codes
from hindcheck.tables.table import Column
from hindcheck.tables.time_columns import (
    TimeColumn,
    find_time,
    stamps,
    time_candidates,
    year_columns,
)
from hindcheck.tables.words import Vocabulary, listed

_WINDOW_END = Vocabulary("(forecast|window|test|fold)_(end|stop)")
_TARGET = Vocabulary("target valid delivery")
_ZONE = Vocabulary("utc gmt local cet")
MOST_PERIODS = 366
MORE_REPEATS = 0.25
"""Actuals repeat for their target by this share more than they do for another time."""
MOSTLY_EARLIER = 0.8
"""An origin precedes its target on at least this share of the rows. The rest may be nowcasts."""


def may_tell_time(table: ForecastTable) -> list[str]:
    """Columns that may say when, though they be called `target_year` or `forecast_week`."""

    def counts_periods(name: str) -> bool:
        if w.ORIGIN.is_all_of(name) or name.casefold() == "period":
            return is_whole(table, name)
        rest = w.TARGET_DATE.strip(w.FORECAST.strip(w.ORIGIN.strip(name)))
        if not (w.COUNTER.is_all_of(rest) and is_whole(table, name)):
            return False
        return bool(np.nanmax(np.abs(table.numbers(name))) <= MOST_PERIODS)

    stated = filter(None, (table.options.date, table.options.origin))
    counters = table.having("number", counts_periods)
    dated = [*time_candidates(table), *stamps(table), *year_columns(table)]
    return [*filter(None, map(table.find, stated)), *dated, *counters, *horizon_columns(table)]


def forecast_times(
    table: ForecastTable, pairing: Pairing, actuals: ForecastTable | None
) -> ForecastTimes:
    """`pairing` is that of the table's amounts, if it has any."""
    found = ForecastTimes()
    target, origin = _target_and_origin(table, pairing, has_actuals_file=actuals is not None)
    if target:
        found.add("date", target.values, *target.names)
    if origin:
        meaning = "window_start" if w.WINDOW_START(origin.names[0]) and target else "origin"
        found.add(meaning, origin.values, *origin.names)
    add_horizon(table, found, actuals)
    if pairing.form == "amount" and pairing.actual and set(found.values) == {"date"}:
        add_unnamed_horizon(table, found, pairing.actual, pairing.forecasts[0])
    return found


def _target_and_origin(
    table: ForecastTable, pairing: Pairing, *, has_actuals_file: bool
) -> tuple[TimeColumn | None, TimeColumn | None]:
    options = table.options
    date = options.date and table.require(options.date, "--date")
    origin = options.origin and table.require(options.origin, "--origin")
    dated, years = time_candidates(table), year_columns(table)
    counted = [name for name in table.having("number", w.ORIGIN.is_all_of) if name not in years]
    times = {
        name: time
        for name in dict.fromkeys(filter(None, [*dated, date]))
        if name != origin and (time := find_time(table, name))
    }
    # Years are one more way to date the rows, and beside real dates they need not parse.
    is_dated = not all(map(w.ORIGIN, times))
    for year in years or ([] if is_dated else [""]):
        rest = table.frame.drop(
            columns=[*{*dated, *years, *counted, origin or ""} - {year}], errors="ignore"
        )
        with suppress(AuditError) if is_dated else nullcontext():
            if year not in (date, origin) and (time := find_time(table.with_frame(rest))):
                times.setdefault(time.names[0], time)
    targets = [times[date]] if date else list(times.values())
    if origin:
        origins = [TimeColumn([origin], table.times(origin))]
    else:
        origins = [time for name, time in times.items() if name != date]
        origins += [TimeColumn([name], table.times(name)) for name in counted if name != date]
    if not targets:
        return None, origins[0] if origin else None
    if len(targets) == 1 and all(each is targets[0] for each in origins):
        is_origin = not date and w.ORIGIN(targets[0].names[0])
        return (None, targets[0]) if is_origin else (targets[0], None)
    if len(targets) == len(origins) == 1 and (origin or w.ORIGIN(origins[0].names[0])):
        is_alike = (targets[0].values.dtype.kind == "M") == (origins[0].values.dtype.kind == "M")
        return targets[0], origins[0] if origin or is_alike else None
    readings = _TimeReadings(table, targets, pairing.actual if pairing.form == "amount" else None)
    target, made, rivals = readings.best(origins, exactly=has_actuals_file)
    # The base rate of classes is the same under any dating.
    if rivals and (pairing.form == "amount" or has_actuals_file):
        raise AuditError(
            f"{listed(dict.fromkeys([*target.names, *rivals]))} all hold dates: name the target's "
            "with --date, and the origin's, if it is there, with --origin."
        )
    return target, made


class _TimeReadings:
    """The ways to take one time for the target and another for the origin, and their weights."""

    def __init__(self, table: ForecastTable, targets: list[TimeColumn], actual: str | None) -> None:
        self.table = table
        self.targets = {each.names[0]: each for each in targets}
        self.sizes = {name: each.values.nunique() for name, each in self.targets.items()}
        self.repeats = dict.fromkeys(self.targets, 0.0)
        self.has_actual = bool(actual) and len(targets) > 1
        if actual and self.has_actual:
            for name, each in self.targets.items():
                self.repeats[name] = _repeated_share(each.values, table.frame[actual])

    def best(
        self, origins: list[TimeColumn], *, exactly: bool
    ) -> tuple[TimeColumn, TimeColumn | None, list[str]]:
        """The target, the origin, and other columns that would be as good a target."""
        by_name = {each.names[0]: each for each in origins}
        weights: dict[tuple[str, str | None], float] = {}
        for target in self.targets:
            weight = self._as_target(target)
            if not self.table.options.origin:
                weights[target, None] = weight
            for name in by_name.keys() - {target}:
                weights[target, name] = weight + self._as_origin(by_name[name], target)
        target, origin = max(sorted(weights, key=self._place), key=weights.__getitem__)
        close = weights[target, origin] - HINT
        rivals = [other for (other, _), weight in weights.items() if weight > close]
        rivals = [name for name in rivals if not self._are_alike(target, name, exactly=exactly)]
        return self.targets[target], by_name[origin] if origin else None, rivals

    def _place(self, names: tuple[str, str | None]) -> list[int]:
        return [self.table.columns.index(name) for name in names if name]

    def _as_target(self, name: str) -> float:
        is_year = self.table.contents[name] == "number" and w.YEAR(name)
        weight = 2 * SIGN * _TARGET(name) + (-SIGN if is_year else SIGN * w.DATE.is_all_of(name))
        weight -= DECISIVE * w.ORIGIN(name) + STRONG * (w.WINDOW_START(name) or w.MADE(name))
        weight -= STRONG * (w.PUBLISHED(name) or _WINDOW_END(name))
        weight -= STRONG * (self.sizes[name] == 1 < max(self.sizes.values()))
        weight -= STRONG * (self.targets[name].values.dtype.kind != "M")
        is_outdone = any(self._outdoes(other, name) for other in self.targets)
        return weight - (DECISIVE + SIGN) * is_outdone - self._coarseness(name)

    def _coarseness(self, name: str) -> float:
        """A month or a season beside each day's date only describes that date."""
        return (SIGN + HINT) * (2 * self.sizes[name] <= max(self.sizes.values()))

    def _outdoes(self, name: str, other: str) -> bool:
        """Whether the actuals stay the same at this time, and differ at the other."""
        return self.repeats.get(name, 0) - self.repeats.get(other, 1) > MORE_REPEATS

    def _as_origin(self, time: TimeColumn, target: str) -> float:
        if self.table.options.origin:
            return 0
        name, made, due = time.names[0], _local(time.values), _local(self.targets[target].values)
        if (made.dtype.kind == "M") != (due.dtype.kind == "M"):
            return -np.inf
        # Of two origins, the one that tells more forecasts of a target apart is theirs.
        distinct = 2 * SIGN * int(group_codes([made, due]).max() + 1) / len(due)
        if w.ORIGIN(name) or w.WINDOW_START(name):
            # Targets that are not after it are for the rules, unless it is itself what is forecast.
            return STRONG + HINT + distinct - STRONG * self._outdoes(name, target)
        # A target that is forecast from several origins has its actual as often.
        is_crossed = cross(made, due) and (
            not self.has_actual or self.repeats[target] > MORE_REPEATS
        )
        is_shown = is_crossed or self._outdoes(target, name)
        if (is_shown or _TARGET(target)) and _are_period_starts(due):
            # A period is estimated until its value is out, some time after its end.
            due = due + step_of(due) * (2 if self._outdoes(target, name) else 1)
        is_hinted = w.TARGET_DATE(target) or w.TARGET_DATE(name) or w.MADE(name)
        is_plausible = is_shown or (is_hinted and w.YEAR(name) == w.YEAR(target))
        if not (is_plausible and (made < due).mean() > MOSTLY_EARLIER):
            return -np.inf
        return STRONG + distinct + (HINT + self._coarseness(target)) * is_shown

    def _are_alike(self, one: str, other: str, *, exactly: bool) -> bool:
        """Whether two columns spell the same times, or the start and the end of the same steps."""
        first, second = (_local(self.targets[name].values) for name in (one, other))
        if first.equals(second) or exactly or first.dtype != second.dtype:
            return first.equals(second)
        reach = step_of(first)
        if _ZONE(one) or _ZONE(other):
            reach = max(reach, DAY)
        return bool((first - second).abs().max() <= reach)


def _repeated_share(times: Column, values: Column) -> float:
    """The share of the values that an earlier row has at the same time, beyond that of chance."""
    known = values.notna().to_numpy()
    when, what = (pd.factorize(each[known])[0].astype(np.int64) for each in (times, values))
    if not len(what):
        return 0.0
    shuffled = np.random.default_rng(0).permutation(what)
    real, by_chance = (len(pd.unique(when * len(what) + each)) for each in (what, shuffled))
    return 1 - real / by_chance


def _local(times: Column) -> Column:
    return times.dt.tz_localize(None) if times.dtype.kind == "M" else times


def _are_period_starts(times: Column) -> bool:
    """Whether they are months, quarters or years, each under its first day."""
    return times.dtype.kind == "M" and times.dt.day.max() == 1 and times.nunique() > 1
