"""The history that a file of actuals gives for some rows of forecasts."""

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints, Times
from hindcheck._util.errors import AuditError
from hindcheck.core.forecasts import History
from hindcheck.readers.calendar import distinct_times, first_days, on_one_clock
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.keys import agree, keys_of
from hindcheck.readers.roles.evidence import Pair, Values, nearest
from hindcheck.readers.roles.names import role, subject
from hindcheck.readers.roles.priors import DECISIVE, HINT, SIGN, STRONG, actual_by_name
from hindcheck.readers.rows import ModelColumn, Rows
from hindcheck.readers.time_columns import date_column
from hindcheck.readers.undated import give_dates
from hindcheck.scoring.seasons import DAY
from hindcheck.tables import words as w
from hindcheck.tables.keys import could_be_key, group_codes, joined_labels
from hindcheck.tables.table import Column, about, with_columns
from hindcheck.tables.words import first_filled, holds, listed, squashed

TIMES = ("date", "origin", "window_start")
MAX_CANDIDATES = 20
STRAY_REPEATS, NEARLY_ALL = 2, 0.999
"""A date may come twice where the clocks change: this often, or leaving this share distinct."""
FRESHER = 0.8
"""An earlier value is no nearer to its target than this share of a usual move."""
SHORTEST_MONTH = 25 * DAY
"""Less than February, since a month may be dated by its last trading day."""


def join(rows: Rows, source: ForecastTable, actuals: ForecastTable | None) -> History | None:
    """Put the rows on the clock of the actuals, and return what those say of their series."""
    if actuals is None:
        _align(rows)
        return None
    with about(actuals.name):
        actuals = _about_these(actuals, rows)
        found = date_column(actuals)
        series = _series(actuals, rows, source)
        keys = [*(found.names if found else ()), *rows.keys.series]
        free = [name for name in actuals.having("number") if name not in keys]
        if not found:
            _pair_by_row(rows, source, actuals, free)
            return None
        dates = found.values
        if len(known := np.flatnonzero(dates.notna())) < len(dates):
            actuals, dates = actuals.with_frame(actuals.frame.iloc[known]), dates.iloc[known]
    published = _published(actuals, found.names)
    time = _align(rows, dates, keep_origins=published is not None)
    if published is not None:
        # Of several values for one time the first counts, so the newest must come first.
        order = np.argsort(published, kind="stable")[::-1]
        actuals, time = actuals.with_frame(actuals.frame.iloc[order]), time[order]
        published, known = published[order], known[order]
    names = rows.frame["series"].cat.categories
    with about(actuals.name):
        if series is not None or len(names) == 1:
            codes = np.zeros(len(time), np.int64) if series is None else series[known]
            parts = [(codes, _candidates(actuals, free, rows, source))]
        else:
            in_file_name = w.grouped_by_label([actuals.stem], names)
            columns = w.grouped_by_label(free, names) or dict.fromkeys(in_file_name, free)
            parts = [
                (np.full(len(time), code), _candidates(actuals, own, rows, source))
                for code, name in enumerate(names)
                if (own := columns.get(name))
            ]
        if not any((codes >= 0).any() for codes, _ in parts):
            raise AuditError(f"it holds none of the series {listed(names)}.")
    if not rows.date_name:
        give_dates(
            rows, source, _whole_history(actuals, time, [(c, n[0]) for c, n in parts]), actuals
        )
    with about(actuals.name):
        chosen = [(codes, _choose(actuals, codes, time, own, rows)) for codes, own in parts]
    history = _whole_history(actuals, time, chosen)
    _keep_fitting(rows, source, history)
    if published is not None:
        _add_vintages(rows, source, actuals, time, published, chosen)
    source.notes.append(
        f"actuals from {listed(name for _, name in chosen)} in {actuals.name}, dated by "
        f"{listed(found.names)}."
    )
    if absent := list(names.delete(history.series[history.runs.starts])):
        source.notes.append(f"{actuals.name} has no actuals for {listed(absent)}.")
    return history


def _unnamed(rows: Rows, source: ForecastTable) -> list[ModelColumn]:
    """The models that only a guess took for forecasts."""
    if source.options.forecast or source.options.kind == "class" or "actual" in rows.frame:
        return []
    own = [model for model in rows.models if model.name in rows.columns.forecasts]
    return [model for model in own if role(model.name) in ("unknown", "last")]


def _keep_fitting(rows: Rows, source: ForecastTable, history: History) -> None:
    """Now that there are actuals, they show which unnamed columns are forecasts of them."""
    if len(rows.models) <= 1 or not (unnamed := _unnamed(rows, source)):
        return
    actual = history.at(rows.series, rows.dates)
    move = np.nanmean(np.abs(np.diff(history.value)))
    pairs = {model.name: Pair(actual, model.point) for model in unnamed}
    # What is called the previous value is a forecast only if it is fresher than that.
    stale = [n for n, p in pairs.items() if role(n) == "last" and not p.distance < FRESHER * move]
    rows.models = [model for model in rows.models if model.name not in stale]
    if stale:
        source.notes.append(f"{listed(stale)} holds earlier values, and was not scored.")
    scale = Values(actual)
    unfit = [
        n for n in pairs if n not in stale and not scale.has_room_for(Values(pairs[n].forecast))
    ]
    if unfit and len(scale.known) and len(rows.models) > len(unfit):
        raise AuditError(
            f"{listed(unfit)} may be of other things than these actuals: name the forecasts with "
            "--forecast, and their column of actuals with --actual."
        )


def merged(parts: list[History]) -> History:
    """Where two have a value for one time, the first counts."""
    if len(parts) == 1:
        return parts[0]
    columns = (np.concatenate([getattr(p, c) for p in parts]) for c in ("series", "time", "value"))
    return History.of(*columns, separate=True)


def _releases(actuals: ForecastTable) -> list[str]:
    """The column that says when each value was published, beside the one that dates it."""
    dates = actuals.having("date")
    return [name for name in dates if w.PUBLISHED(name)][:1] if len(dates) > 1 else []


def _published(actuals: ForecastTable, dated_by: list[str]) -> Times | None:
    for name in set(_releases(actuals)) - set(dated_by):
        with about(actuals.name):
            if (dates := actuals.times(name)).hasnans:
                if not actuals.frame.duplicated(dated_by).any():
                    return None  # With one value for each date, nothing was revised.
                raise AuditError(f"{name} is missing on {dates.isna().sum():,} rows.")
        return dates.dt.tz_localize(None).to_numpy()
    return None


def _add_vintages(
    rows: Rows,
    source: ForecastTable,
    actuals: ForecastTable,
    time: Times,
    published: Times,
    chosen: list[tuple[Ints, str]],
) -> None:
    """Let the baseline know only what had been published, if the forecasts have dates of issue."""
    # A hub's origin has already been moved back to its last known value.
    issued = rows.states_origins and "origin" in rows.frame and not source.model
    if not issued or published.min() > rows.frame["origin"].median():
        if np.ptp(published):
            source.assumptions.append("the baseline may use the newest revision of each value")
        return
    names = rows.frame["series"].cat.categories
    rows.vintages = pd.concat(
        pd.DataFrame(
            {
                "series": pd.Categorical.from_codes(codes, names),
                "time": time,
                "published": published,
                "value": actuals.numbers(column),
            }
        )
        for codes, column in chosen
    )


def _align(rows: Rows, theirs: "Column | None" = None, *, keep_origins: bool = False) -> Times:
    names = [name for name in TIMES if name in rows.frame and rows.date_name]
    columns = [rows.frame[name] for name in names] + ([] if theirs is None else [theirs])
    times = on_one_clock(columns) if columns else [np.array([])]
    own = dict(zip(names, times, strict=False))
    if theirs is not None and names and (months := _common_period(times[0], times[-1])):
        for name, each in own.items():
            # An origin on another day of the month than the targets is a date of issue.
            is_period = not keep_origins and _day_of_month(each) == _day_of_month(times[0])
            own[name] = first_days(each, months) if name != "origin" or is_period else each
        times[-1] = first_days(times[-1], months)
    rows.frame = with_columns(rows.frame, own)
    return times[-1]


def _common_period(ours: Times, theirs: Times) -> int | None:
    """The months in a period, where one file dates it by its start and the other by its end."""
    if not (_is_monthly(ours) and _is_monthly(theirs)) or np.isin(ours, theirs).all():
        return None
    usual = np.diff(distinct_times(theirs).astype("datetime64[M]").astype(np.int64)).min()
    is_by_month = np.isin(first_days(ours, 1), first_days(theirs, 1)).any()
    return 1 if is_by_month or usual not in (3, 12) else int(usual)


def _day_of_month(times: Times) -> int:
    """The usual one, where any day of the last week counts as the month's end."""
    days = (times.astype("datetime64[D]") - times.astype("datetime64[M]")).astype(np.int64)
    return int(np.median(days.clip(max=SHORTEST_MONTH // DAY)))


def _is_monthly(times: Times) -> bool:
    gaps = np.diff(distinct_times(times))
    return times.dtype.kind == "M" and len(gaps) > 0 and bool(gaps.min() > SHORTEST_MONTH)


def _about_these(actuals: ForecastTable, rows: Rows) -> ForecastTable:
    """The rows of the one target or ticker that the forecasts name."""
    for name, value in rows.constants.items():
        if column := actuals.named(name):
            labels = actuals.labels(column)
            if same := [each for each in labels.cat.categories if _plain(each) == _plain(value)]:
                actuals = actuals.with_frame(actuals.frame[labels.isin(same).to_numpy()])
            elif w.SERIES(name):
                raise AuditError(f"it has no rows where {column} is {value}, as the forecasts do.")
    return actuals


def _series(actuals: ForecastTable, rows: Rows, source: ForecastTable) -> Ints | None:
    """For actuals with a row for each series and date: the series of each, or -1."""
    names = rows.frame["series"].cat.categories
    same = [column for name in rows.keys.series if (column := actuals.named(name))]
    if not rows.keys.series:
        for key in actuals.having("text") + actuals.having("number", w.SERIES.is_all_of):
            labels = actuals.labels(key)
            hints = _hints(rows, source)
            named = [k for k in labels.cat.categories if any(holds(hint, k) for hint in hints)]
            if len(named) == 1 and (w.SERIES(key) or named[0] in rows.constants.values()):
                return np.where(labels == named[0], 0, -1)
        return None
    spelled = {_plain(name): code for code, name in enumerate(names)}
    exact = {name: code for code, name in enumerate(names)}
    if len(same) < len(rows.keys.series):
        same = _same_keys(actuals, rows) or same
    for columns in filter(None, [same, *([key] for key in ([] if same else keys_of(actuals)))]):
        labels = joined_labels(actuals, columns)
        codes = [exact.get(k, spelled.get(_plain(k), -1)) for k in labels.cat.categories]
        if max(codes) >= 0 or columns == same:
            return np.array(codes)[labels.cat.codes]
    return None


def _same_keys(actuals: ForecastTable, rows: Rows) -> list[str]:
    """For each of several keys, the column of the actuals that has its name or else its labels."""
    parts = [name.split(" | ") for name in rows.frame["series"].cat.categories]
    if len(rows.keys.series) <= 1 or {*map(len, parts)} != {len(rows.keys.series)}:
        return []
    theirs = {name: actuals.labels(name).cat.categories for name in keys_of(actuals)}
    found = [
        actuals.named(key) or next((n for n in theirs if theirs[n].isin(labels).any()), "")
        for key, labels in zip(rows.keys.series, zip(*parts, strict=True), strict=True)
    ]
    return found if all(found) else []


def _plain(label: str) -> str:
    """A spreadsheet saves the code 01 as 1."""
    return label.casefold().lstrip("0^")


def _hints(rows: Rows, source: ForecastTable) -> list[str]:
    """Names that may say what the forecasts are of."""
    own = [*rows.columns.forecasts, rows.columns.actual or "", *rows.constants.values()]
    return [*own, source.stem]


def _candidates(
    actuals: ForecastTable, free: list[str], rows: Rows, source: ForecastTable
) -> list[str]:
    if stated := actuals.options.actual:
        if found := first_filled(
            free,
            lambda name: squashed(name) == squashed(stated),
            lambda name: squashed(name).startswith(squashed(stated)) and holds(name, stated),
        ):
            free = found
        elif not rows.columns.actual:
            actuals.require(stated, "--actual")
    subjects = set(map(subject, [*rows.columns.forecasts, rows.columns.actual or ""]))
    hints = _hints(rows, source)

    def weight(name: str) -> float:
        is_hinted = any(holds(hint, w.CLOSE.strip(name)) for hint in hints)
        is_subject = " ".join(w.words(name)) in subjects and not w.MODEL(name)
        is_subject |= w.ACTUAL(name) and any(holds(each, subject(name)) for each in subjects)
        return max(actual_by_name(name), -DECISIVE) + 2 * SIGN * is_hinted + STRONG * is_subject

    weights = {name: weight(name) for name in free if not name.startswith("unnamed")}
    best = max(weights.values(), default=0)
    # A word such as `price` shows too little to rule the other columns out.
    least = min(best, 0) if best <= SIGN else best - HINT
    found = sorted((name for name in weights if weights[name] >= least), key=weight, reverse=True)
    if len(found) > MAX_CANDIDATES:
        found = list(filter(w.QUANTITY.is_all_of, found))
    if not found:
        also = " Name its --forecast too." if len(_unnamed(rows, source)) > 1 else ""
        raise AuditError(
            f"it is not clear which of {listed(actuals.columns)} is the --actual.{also}"
        )
    return found


def _fittest(values: dict[str, Floats], forecast: Floats) -> str:
    """Of columns that are in the order of their names' weights, the one that was forecast."""
    ours = Values(forecast)
    names = first_filled(list(values), lambda name: Values(values[name]).has_room_for(ours), bool)
    names = first_filled(names, lambda name: Pair(values[name], forecast).tracks, bool)
    if found := nearest({name: values[name] for name in names}, forecast):
        return found
    if actual_by_name(names[0]) > actual_by_name(names[1]):
        return names[0]
    raise AuditError(f"{listed(names)} could each be the actuals: name one with --actual.")


def _whole_history(actuals: ForecastTable, time: Times, parts: list[tuple[Ints, str]]) -> History:
    with about(actuals.name):
        history = merged([_history(actuals, series, time, column) for series, column in parts])
        if not len(history.time):
            raise AuditError(f"{listed(name for _, name in parts)} holds no dated values to use.")
    return history


def _history(actuals: ForecastTable, series: Ints, time: Times, column: str) -> History:
    values = actuals.numbers(column)
    history = History.of(series, time, values, separate=True)
    ours = (series >= 0) & ~np.isnan(values)
    if len(history.time) < ours.sum() - STRAY_REPEATS:
        keys = [series, time, *(actuals.frame[name].array for name in _releases(actuals))]
        groups = group_codes([pd.Series(key[ours]) for key in keys])
        if not agree(values[ours], groups) and len(history.time) < NEARLY_ALL * ours.sum():
            names = [n for n in actuals.columns if n != column and could_be_key(actuals, n)]
            offer = f" (it has {listed(names)})" if names else ""
            raise AuditError(
                f"it has several values of {column} for one date: choose its rows with "
                f"--where COLUMN=VALUE, or name the --series column{offer}."
            )
    return history


def _choose(actuals: ForecastTable, series: Ints, time: Times, names: list[str], rows: Rows) -> str:
    if len(names) == 1:
        return names[0]
    frame = rows.frame
    codes, dates = rows.series, rows.dates
    values = {name: _history(actuals, series, time, name).at(codes, dates) for name in names}
    if all(np.isnan(each).all() for each in values.values()):
        return names[0]
    return _fittest(
        values, frame["actual"].to_numpy() if "actual" in frame else rows.models[0].point
    )


def _pair_by_row(
    rows: Rows, source: ForecastTable, actuals: ForecastTable, free: list[str]
) -> None:
    names = _candidates(actuals, free, rows, source)
    if len(actuals.frame) != len(rows.frame) or "actual" in rows.frame:
        raise AuditError(
            f"it has no dates, so its {len(actuals.frame):,} rows cannot be matched with the "
            f"{len(rows.frame):,} of {source.name}; name its --date column."
        )
    name = _fittest({name: actuals.numbers(name) for name in names}, rows.models[0].point)
    rows.frame = rows.frame.assign(actual=actuals.numbers(name))
    source.notes.append(f"actuals from {name} in {actuals.name}, which has no dates, row by row.")
    _align(rows)
