"""Files or DataFrames in; `Forecasts`, and notes on how they were read, out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hindcheck._util.arrays import kept
from hindcheck._util.errors import AuditError
from hindcheck._util.wording import count, number, when
from hindcheck.core.findings import Note
from hindcheck.core.forecasts import Forecasts, Sample
from hindcheck.readers.actuals import join
from hindcheck.readers.alternatives import check_alternatives, check_bar
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.inference import infer_options
from hindcheck.readers.layouts import to_plain
from hindcheck.readers.loading import load_all
from hindcheck.readers.objects import as_inputs
from hindcheck.readers.options import CheckOptions
from hindcheck.readers.rows import MOST_LOST, Rows, typed_rows
from hindcheck.readers.samples import Reading
from hindcheck.tables import words as w
from hindcheck.tables.table import about


def read(
    sources: object, actuals: object, options: CheckOptions
) -> tuple[list[Forecasts], list[str]]:
    """Every model in the sources, and sentences that say what was read and what was assumed."""
    tables, truth = load_all(*as_inputs(sources, actuals), options)
    tables = _plain(tables, truth)
    by_table = []
    for table in tables:
        with about(table.name):
            by_table.append(_forecasts(table, truth))
    notes: list[str] = [
        Note(note, table.name)
        for table in filter(None, [*tables, truth])
        for note in dict.fromkeys(table.notes)
    ]
    models = _named_apart(tables, by_table)
    if options.baseline and not any(model.is_baseline for model in models):
        names = w.listed(model.model for model in models)
        raise AuditError(f"--baseline {options.baseline[0]} is none of the models: {names}.")
    if all(model.is_baseline for model in models):
        models = [replace(model, is_baseline=False) for model in models]
    return _sharing_samples(models), notes


def _plain(loaded: list[ForecastTable], truth: ForecastTable | None) -> list[ForecastTable]:
    """Plain tables. A hub keeps one model in a file for each round, and those become one."""
    groups: dict[object, list[ForecastTable]] = {}
    while loaded:
        table = loaded.pop(0)
        with about(table.name):
            table = to_plain(table, truth)
        groups.setdefault(table.model or len(groups), []).append(table)
    tables = []
    for first, *others in groups.values():
        if others:
            first = first.with_frame(pd.concat([table.frame for table in (first, *others)]))
            first.name += f" and {len(others)} more"
        tables.append(first)
    return tables


def _forecasts(table: ForecastTable, truth: ForecastTable | None) -> list[Forecasts]:
    if len(table.frame) == 1:
        raise AuditError("it has only one row of forecasts, which is too few to judge.")
    parts = typed_rows(table, truth)
    # From here each column is held only by its model, and is freed once that is sorted.
    for part in (table, *(part for part, _ in parts)):
        part.frame = pd.DataFrame()
    found: list[Forecasts] = []
    problems: list[str] = []
    has_classes = any(part.options.kind == "class" for part, _ in parts)
    while parts:
        part, rows = parts.pop(0)
        _drop_empty_models(rows, part)
        if not rows.models:
            continue
        names = w.listed(model.name for model in rows.models)
        is_side_note = has_classes and part.options.kind != "class"
        try:
            models, own = _of_rows(rows, part, truth)
            if is_side_note and len(own) == len(models):
                raise AuditError(own[0])
        except AuditError as error:
            if not is_side_note:
                raise
            # The goals of a match or the votes of a race are no series, and the outcome stands.
            table.notes.append(f"{names} could not be scored: {error}")
            continue
        found += models
        problems += own
    if len(problems) == len(found):
        raise AuditError(
            next(iter(problems), "it holds no forecasts, so there is nothing to score.")
        )
    table.notes += problems  # and a rule reports each of those models as an error
    return found


def _of_rows(
    rows: Rows, table: ForecastTable, truth: ForecastTable | None
) -> tuple[list[Forecasts], list[str]]:
    """The models of some rows, and why any of them cannot be scored."""
    history = join(rows, table, truth)
    reading = Reading(rows, history, table.options, table.kind_stated, (*table.assumptions,))
    found: list[Forecasts] = []
    problems: list[str] = []
    for each in _by_first_forecast(infer_options(reading, table.stem, table.notes)):
        _require_one_actual(each)
        problems += (own := list(_why_unscorable(each)))
        if len(own) < len(each.rows.models):
            _require_change(each)
            check_alternatives(each, table.stem, table.notes)
            if table.bar_assumed:
                check_bar(each)
        _describe(each, table)
        models = each.rows.models
        found += each.forecasts((models.pop(0) for _ in range(len(models))), table.path)
    return found, problems


def _drop_empty_models(rows: Rows, table: ForecastTable) -> None:
    if empty := [model.name for model in rows.models if model.gaps == len(model.point)]:
        table.notes.append(f"{w.listed(empty)} has no forecasts to score.")
        rows.models = [model for model in rows.models if model.name not in empty]


def _by_first_forecast(reading: Reading) -> Iterator[Reading]:
    """Batches are counted from a model's own first forecast, so such models are read apart."""
    if not reading.options.origin_every:
        yield reading
        return
    groups: dict[bytes, Rows] = {}
    for model in reading.rows.models:
        key = np.packbits(np.isnan(model.point)).tobytes()
        groups.setdefault(key, replace(reading.rows, models=[])).models.append(model)
    yield from (replace(reading, rows=rows) for rows in groups.values())


def _why_unscorable(reading: Reading) -> Iterator[str]:
    """One reason for each model that has no row to score."""
    sample, history = reading.sample, reading.history or reading.sample.history
    known = ~np.isnan(sample.actual)
    judged = known & (~np.isnan(sample.last) | (sample.target <= sample.origin))
    if reading.holds_classes:
        judged = known
    for model in reading.rows.models:
        if model.gaps < np.count_nonzero(judged):
            continue
        made = ~np.isnan(model.point)[sample.table_order]
        if not len(history.time):
            yield f"its column of actuals is empty, so there is nothing to score for {model.name}."
        elif not (made & known).any():
            targets = sample.target[made]
            yield (
                f"none of its forecasts ({model.name}) has an actual, so there is nothing to "
                f"score: they run from {when(targets.min())} to {when(targets.max())}, and the "
                f"actuals from {when(history.time.min())} to {when(history.time.max())}."
            )
        elif not (made & judged).any():
            error = np.abs(model.point[sample.table_order] - sample.actual)[made & known]
            yield (
                f"no actual is known at any origin of {model.name}, so no baseline can be built: "
                f"give the earlier actuals with --actuals. Its MAE is {number(error.mean())} on "
                f"{count(len(error), 'row')}."
            )


def _require_one_actual(reading: Reading) -> None:
    """Many rows with one date and different actuals are about different things, and no repeats."""
    sample = reading.sample
    if reading.holds_classes or not sample.repeated.any():
        return
    rows = np.flatnonzero(sample.repeated)
    differing = np.count_nonzero(np.abs(sample.actual[rows] - sample.actual[rows - 1]) > 0)
    if len(rows) > MOST_LOST * len(sample) and differing > MOST_LOST * len(rows):
        raise AuditError(
            f"{len(rows):,} of its {len(sample):,} rows share their date with a row that has "
            "another actual: name the column that tells them apart with --series or, if the "
            "outcomes are classes, say --kind class."
        )


def _require_change(reading: Reading) -> None:
    [actual] = kept(~np.isnan(reading.sample.actual), reading.sample.actual)
    if len(actual) > 1 and np.ptp(actual) == 0:
        raise AuditError(f"the actual is {number(actual[0])} on every row: a constant series.")


def _describe(reading: Reading, table: ForecastTable) -> None:
    timing, options = reading.timing, reading.options
    names = reading.sample.names
    if len(names) > 1:
        table.notes.append(f"it holds {len(names):,} series ({w.listed(names, 4)}).")
    if not (reading.holds_classes and timing.assumed):
        table.notes.append(f"{timing.note}.")
    if (holes := reading.calendar.holes) and not reading.holds_classes:
        table.notes.append(
            f"its dates have {holes:,} long gap(s), which no baseline reaches across."
        )
    stated = reading.rows.states_origins or "horizon" in reading.rows.frame
    if stated and (table.options.horizon or options.origin_every):
        table.notes.append("it states its own horizons, so the option for them was not used.")
    if options.start and reading.rows.date_name != "--start":
        table.notes.append("--start was not used: it dates undated rows by the --actuals file.")
    size = len(reading.rows.frame)
    if gaps := [f"{model.name} on {model.gaps:,}" for model in reading.rows.models if model.gaps]:
        table.notes.append(f"of {size:,} rows, a forecast is missing for {w.listed(gaps)}.")


def _named_apart(tables: list[ForecastTable], by_table: list[list[Forecasts]]) -> list[Forecasts]:
    """With several files, a column that is just `forecast`, or in two of them, takes its file's."""
    if len(tables) == 1:
        return by_table[0]
    stems = [table.stem for table in tables]
    if len(set(stems)) < len(stems):
        stems = [Path(Path(table.name).parent.name, table.stem).as_posix() for table in tables]
    if len(set(stems)) < len(stems):
        stems = [f"{table.name} ({n})" for n, table in enumerate(tables, 1)]
    uses = Counter(model.model for models in by_table for model in models)
    named = []
    for stem, models in zip(stems, by_table, strict=True):
        for model in models:
            if len(models) == 1 and (uses[model.model] > 1 or not _is_telling(model.model)):
                baseline = (
                    model.is_baseline or w.BASELINE(stem) or stem in tables[0].options.baseline
                )
                model = replace(model, model=stem, is_baseline=baseline)
            elif uses[model.model] > 1:
                model = replace(model, model=f"{stem}: {model.model}")
            named.append(model)
    return named


def _is_telling(name: str) -> bool:
    return w.MODEL(name) or w.BASELINE(name) or not (w.FORECAST(name) or name.isdigit())


def _sharing_samples(models: list[Forecasts]) -> list[Forecasts]:
    """Files with the same rows get one sample, so that its baselines are built once."""
    first: dict[Sample, Sample] = {}
    for sample in dict.fromkeys(model.sample for model in models):
        first[sample] = next((s for s in dict.fromkeys(first.values()) if _same(s, sample)), sample)
    return [replace(model, sample=first[model.sample]) for model in models]


def _same(one: Sample, other: Sample) -> bool:
    def parts(s: Sample) -> Iterator[object]:
        yield from (len(s), s.kind, s.has_own_actuals, s.dated, s.names)
        yield from (s.kind_inferred, s.assumptions, s.issued is None)
        yield from () if s.issued is None else (s.issued,)
        yield from map(s.column, ("target", "origin", "series", "horizon", "actual", "last"))
        yield from (s.history.time, s.history.value)

    return all(
        np.array_equal(a, b, equal_nan=True) if isinstance(a, np.ndarray) else a == b  # type: ignore[arg-type]
        for a, b in zip(parts(one), parts(other), strict=True)
    )
