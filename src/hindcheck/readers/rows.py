"""A plain table as typed rows, with each model's forecasts beside them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints, Mask, Times
from hindcheck._util.errors import AuditError
from hindcheck.readers.bounds import medians
from hindcheck.readers.columns import ColumnRoles, assign
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.keys import (
    Keys,
    agree,
    by_actuals,
    find_keys,
    held_out,
)
from hindcheck.readers.reshape import placed, rows_by_label, shared_rows
from hindcheck.readers.roles.evidence import is_whole
from hindcheck.readers.roles.names import role
from hindcheck.readers.roles.pairing import pairings
from hindcheck.readers.roles.times import forecast_times, may_tell_time
from hindcheck.readers.side_by_side import stacked
from hindcheck.readers.time_columns import ForecastTimes
from hindcheck.tables import words as w
from hindcheck.tables.keys import (
    could_be_key,
    group_codes,
    joined_labels,
    one_spelling,
)
from hindcheck.tables.numbers import is_number
from hindcheck.tables.table import Column, text, with_columns
from hindcheck.tables.words import listed, squashed

MAX_MODELS = 2_000
MANY_LOST, MOST_LOST = 0.05, 0.25
"""The share of forecasts without their keys that the headline mentions, and that is refused."""


@dataclass(frozen=True)
class ModelColumn:
    name: str
    point: Floats
    quantiles: dict[float, Floats]
    probability_up: Floats | None = None
    is_baseline: bool = False
    class_probabilities: dict[float, Floats] = field(default_factory=dict)

    @cached_property
    def gaps(self) -> int:
        """How many rows it has no forecast for."""
        return int(np.count_nonzero(np.isnan(self.point)))

    def map(self, change: Callable[[Floats], Floats], **fields: Any) -> Self:
        up = None if self.probability_up is None else change(self.probability_up)
        bands = {level: change(values) for level, values in sorted(self.quantiles.items())}
        classes = {code: change(values) for code, values in self.class_probabilities.items()}
        fields |= {"quantiles": bands, "probability_up": up, "class_probabilities": classes}
        return replace(self, point=change(self.point), **fields)


@dataclass
class Rows:
    """The rows that some models share, in the order of the file."""

    frame: pd.DataFrame
    """`series`, and any of `date`, `origin`, `window_start`, `horizon`, `fold`, `actual`
    and `last`.

    It also holds, as `earlier NAME`, each column that may turn out to be `last`.
    """
    models: list[ModelColumn]
    columns: ColumnRoles
    keys: Keys
    date_name: str
    """Empty where the file has no dates, and `date` only counts rows."""
    constants: dict[str, str]
    """Columns of one value, which may say what the file is about."""
    origin_is_cutoff: bool = False
    """Whether its origins are called the end of the known data, rather than dates of issue."""
    origin_ends_training: bool = False
    """Whether they are called the end of training, after which a model may still read new data."""
    folds_overlap: bool = False
    """Whether several folds forecast one date, so that each must have an origin of its own."""
    vintages: pd.DataFrame | None = None
    """Of revised actuals, as `Sample.from_table` takes them."""

    def take(self, rows: Mask | Ints) -> Self:
        models = [model.map(lambda values: values[rows]) for model in self.models]
        return replace(self, frame=self.frame.iloc[rows], models=models)

    @property
    def series(self) -> Ints:
        return np.asarray(self.frame["series"].cat.codes, dtype=np.int64)

    @property
    def dates(self) -> Times:
        return self.frame["date" if "date" in self.frame else "origin"].to_numpy()

    @property
    def forecast(self) -> Mask:
        """The rows that some model forecast. The others are only history."""
        missing = np.ones(len(self.frame), dtype=bool)
        for model in self.models:
            missing &= np.isnan(model.point)
            if not missing.any():
                break
        return ~missing

    @property
    def states_origins(self) -> bool:
        return "date" in self.frame and ("origin" in self.frame or "window_start" in self.frame)


def typed_rows(
    table: ForecastTable, actuals: ForecastTable | None
) -> list[tuple[ForecastTable, Rows]]:
    """The rows of each thing that is forecast, with the table as it is read for that."""
    timed = may_tell_time(table)
    found = pairings(table, timed, actuals)
    if whole := stacked(table, found):
        return typed_rows(whole, actuals)
    times = forecast_times(table, min(found, key=lambda each: each.form != "amount"), actuals)
    scored = [name for each in found for name in (each.actual or "", *each.forecasts)]
    parts = []
    for pairing in found:
        own = table.with_options()
        own.assumptions = list(table.assumptions)
        own, columns = assign(own, pairing, [*timed, *times.used, *scored], actuals)
        parts += [(own, rows) for rows in _rows_of(own, times, columns, scored, actuals)]
    return parts


def _rows_of(
    table: ForecastTable,
    times: ForecastTimes,
    columns: ColumnRoles,
    scored: list[str],
    actuals: ForecastTable | None,
) -> list[Rows]:
    """Models share their rows, and so pool their actuals, unless those disagree."""
    options = table.options
    actual = table.numbers(columns.actual) if columns.actual else None
    split = held_out(table)
    dated = bool({"date", "origin"} & set(times.values))
    used = [*times.used, *scored, *columns.forecasts, *columns.bands, columns.actual or ""]
    used += [split[0]] if split else []
    when = list(times.values.values()) if dated else []
    by_class = [name for each in table.class_columns.values() for name in each.values()]
    fold = _fold(table, times)
    folds = [table.frame[fold]] if fold else []
    keys = find_keys(table, [*used, *by_class, fold or ""], [*when, *folds], actual, actuals)
    if actuals and actual is None:
        keys = by_actuals(keys, table, actuals)
    places = [*when, *(table.frame[name] for name in (*keys.series, *keys.model))]
    overlap = bool(fold) and group_codes(places).max() < group_codes([*places, *folds]).max()
    when += folds if overlap else []
    if dated and options.kind != "class":
        _require_distinct(table, [*places, *folds], [*used, *keys.series, *keys.model])
    _describe(table, times, columns, keys, scored)

    series, labels = joined_labels(table, keys.series), joined_labels(table, keys.model)
    series = one_spelling(series, [*when, labels], table.notes)
    labels = one_spelling(labels, [*when, series], table.notes)
    cells: dict[str, Any] = {"series": series, **times.values}
    if fold:
        cells["fold"] = table.labels(fold).cat.codes
    if actual is not None:
        cells |= {"actual": actual, **{f"earlier {n}": table.numbers(n) for n in columns.earlier}}
    frame = pd.DataFrame(cells, copy=False)
    if not dated:
        frame["date"] = _row_numbers(table, frame, labels)
    models = [_model(table, name, columns) for name in columns.forecasts]
    if split:
        name, tested = split
        table.notes.append(
            f"{(~tested).sum():,} rows that {name} marks as training or validation serve as "
            "history only."
        )
        models = [model.map(lambda values: np.where(tested, values, np.nan)) for model in models]
    labelling = table.having("text") + table.having("number", w.SERIES.is_all_of)
    constant = [name for name in labelling if table.count_distinct(name) == 1]
    constants = {name: text(table.frame[name].dropna().iloc[0]) for name in constant}
    date_name = listed(times.names.get("date") or times.names.get("origin", []))
    is_cutoff = any(map(w.CUTOFF, times.names.get("origin", ())))
    ends_training = any(map(w.TRAINING_END, times.names.get("origin", ())))
    rows = Rows(
        frame, models, columns, keys, date_name, constants, is_cutoff, ends_training, overlap
    )

    lost = np.array(frame["series"] == "") if keys.series else np.zeros(len(frame), dtype=bool)
    for values in times.values.values():
        lost |= values.isna().to_numpy()
    if lost.any():
        lacking = f"{lost.sum():,} rows lack their {' or '.join(times.used + keys.series)}"
        if lost.all() or (rows.forecast & lost).sum() > MOST_LOST * rows.forecast.sum():
            raise AuditError(f"{lacking}, too many to leave out.")
        table.notes.append(f"{lacking} and were left out.")
        if (rows.forecast & lost).sum() > MANY_LOST * rows.forecast.sum():
            table.assumptions.append(f"{lacking}, and can be left out")
        rows, labels = rows.take(~lost), labels[~lost].cat.remove_unused_categories()
    return list(_by_model(rows, labels, table)) if keys.model else [rows]


def _require_distinct(table: ForecastTable, places: list[Column], used: list[str]) -> None:
    """Many repeated rows that unread columns tell apart are a key that was missed, and no fault."""
    spare = [name for name in table.columns if name not in used and not w.DERIVED(name)]
    spare = [name for name in spare if table.contents[name] in ("text", "date")]
    spare = [n for n in spare if table.contents[n] == "date" or could_be_key(table, n)]
    if not spare:
        return
    groups = pd.Series(group_codes(places))
    repeats = len(groups) - groups.max() - 1
    if repeats <= MOST_LOST * len(groups):
        return
    left = {
        name: len(groups) - group_codes([groups, table.frame[name]]).max() - 1 for name in spare
    }
    if telling := [name for name in spare if 2 * left[name] < repeats]:
        raise AuditError(
            f"{repeats:,} of its {len(groups):,} rows share their date with another, and "
            f"{listed(telling)} tells many of them apart: name the columns that identify a "
            "forecast with --series, --model and --origin."
        )


def _fold(table: ForecastTable, times: ForecastTimes) -> str | None:
    """The column that numbers a backtest's folds, which are stretches of time."""
    if set(times.values) != {"date"}:
        return None
    for name in filter(w.FOLD.is_all_of, table.columns):
        starts = times.values["date"].groupby(table.labels(name).cat.codes.to_numpy()).min()
        is_split = any(map(w.FITTED, table.labels(name).cat.categories))
        if (
            len(starts) > 1
            and starts.is_unique
            and not is_split
            and name not in table.options.model
        ):
            return name
    return None


def _model(table: ForecastTable, name: str, columns: ColumnRoles) -> ModelColumn:
    bands = {level: table.numbers(c) for level, c in columns.quantiles.get(name, {}).items()}
    baseline = role(name) == "baseline" or _is_offered(name, table)
    up = table.numbers(columns.probability_up) if columns.probability_up and not baseline else None
    classes = {code: table.numbers(c) for code, c in table.class_columns.get(name, {}).items()}
    plain = w.CENTRE.is_all_of(name) or name in medians([name])
    shown = table.model or ("forecast" if plain and len(columns.forecasts) == 1 else name)
    return ModelColumn(shown, table.numbers(name), bands, up, baseline, classes)


def _is_offered(name: str, table: ForecastTable) -> bool:
    return squashed(name) in map(squashed, table.options.baseline)


def _row_numbers(
    table: ForecastTable, frame: pd.DataFrame, labels: "pd.Series[Any]"
) -> "pd.Series[Any]":
    tracks = [labels, *(frame[name] for name in ("series", "horizon") if name in frame)]
    counters = table.having("number", lambda name: role(name) == "other" and w.COUNTER(name))
    newest_first = len(frame) > 1 and any(
        (np.diff(table.numbers(name)) == -1).all() for name in counters
    )
    if newest_first:
        table.notes.append("its row numbers count down, so it was read from the bottom up.")
    return labels.groupby(group_codes(tracks)).cumcount(ascending=not newest_first) + 1


def _by_model(rows: Rows, labels: "pd.Series[Any]", table: ForecastTable) -> Iterator[Rows]:
    """Give each label's forecasts a column of their own."""
    if len(labels.cat.categories) * len(rows.models) > MAX_MODELS:
        raise AuditError(
            f"{listed(rows.keys.model)} would make over {MAX_MODELS:,} models, which is the limit; "
            "if it names series, say --series."
        )
    frame = rows.frame
    keys = [n for n in ("series", "date", "origin", "window_start", "horizon") if n in frame]
    keys += ["fold"] if rows.folds_overlap else []
    shared, first = shared_rows([frame[name] for name in keys], labels)
    size, members = len(first), rows_by_label(labels)

    def named(label: Any, model: ModelColumn) -> dict[str, Any]:
        name = f"{rows.keys.model[0]} {label}" if is_number(str(label)) else str(label)
        name = f"{name} | {model.name}" if len(rows.models) > 1 else name or model.name
        baseline = model.is_baseline or w.BASELINE(str(label)) or _is_offered(str(label), table)
        return {"name": name, "is_baseline": baseline}

    sparse = size * len(members) > max(4 * len(frame), 1_000_000)
    if sparse or ("actual" in frame and not agree(frame["actual"].to_numpy(), shared)):
        for label, own in members.items():
            part = rows.take(own)
            yield replace(part, models=[replace(m, **named(label, m)) for m in part.models])
        return
    models = []
    for label, own in members.items():
        spread = partial(placed, places=shared[own], size=size)
        models += [m.map(itemgetter(own)).map(spread, **named(label, m)) for m in rows.models]
    # Where one model's row lacks the actual, another's may have it.
    gappy = frame[[name for name in frame if name not in keys and frame[name].hasnans]]
    filled = gappy.groupby(shared).first().items() if gappy.size else ()
    frame = with_columns(frame.iloc[first], {str(n): column.to_numpy() for n, column in filled})
    yield replace(rows, frame=frame, models=models)


def _numbers_rows(table: ForecastTable, name: str) -> bool:
    """A saved index, which is not worth a mention."""
    return name.startswith("unnamed") and (
        table.contents[name] != "number" or is_whole(table, name)
    )


def _describe(
    table: ForecastTable, times: ForecastTimes, columns: ColumnRoles, keys: Keys, scored: list[str]
) -> None:
    meanings = {
        **{meaning.replace("_", " "): names for meaning, names in times.names.items()},
        "series": keys.series,
        "model": keys.model,
        "actual": [columns.actual] if columns.actual else [],
        "forecast": columns.forecasts,
        "quantiles": columns.bands,
        "probability of a rise": [columns.probability_up] if columns.probability_up else [],
    }
    read = {name for names in meanings.values() for name in names} | set(scored)
    read |= {name for each in table.class_columns.values() for name in each.values()}
    unread = [name for name in table.columns if name not in read and not _numbers_rows(table, name)]
    parts = [f"{meaning}: {listed(names, 12)}" for meaning, names in meanings.items() if names]
    parts += [f"not scored: {listed(unread, 12)}"] if unread else []
    table.notes.append(f"columns read as {'; '.join(parts)}.")
    if held := [name for name in unread if w.holds(name, "position")]:
        table.notes.append(f"--kind position would judge {listed(held)} by what it earns.")
