"""Probe a Python function in this process: data in, forecasts out."""

import copy
import os
import tempfile
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Ints
from hindcheck._util.errors import AuditError
from hindcheck._util.wording import listing
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.known import columns_meant, is_table
from hindcheck.probe.data.tables import read_table
from hindcheck.probe.forecasts.candidates import SheetAddress, Value
from hindcheck.probe.forecasts.columns import ColumnRoles, sort_columns
from hindcheck.probe.forecasts.matching import Matcher
from hindcheck.probe.forecasts.origins import OriginFinder
from hindcheck.probe.forecasts.outputs import Output, read_output
from hindcheck.probe.forecasts.roles import Roles
from hindcheck.probe.forecasts.timing import OutputTiming, UndatedError
from hindcheck.probe.inside.memory import forgetting_tables
from hindcheck.probe.inside.places import is_users
from hindcheck.probe.inside.records import CapturePoint, Tracing
from hindcheck.probe.inside.reuse.install import install as install_reuse
from hindcheck.probe.inside.reuse.steps import Unwatched
from hindcheck.probe.inside.reuse.store import Reuse
from hindcheck.probe.inside.seeds import seeded
from hindcheck.probe.inside.sheets import Columns, to_sheet
from hindcheck.probe.inside.tracer import Tracer
from hindcheck.probe.isolation.contacts import UNANSWERED, Contacts
from hindcheck.probe.isolation.in_process import NOT_ENFORCED, guarded
from hindcheck.probe.isolation.open_databases import OpenDatabases
from hindcheck.probe.options import ForecastOptions
from hindcheck.probe.runner import Run, RunFailed, Runner

_TABLES = (pd.DataFrame, pd.Series, np.ndarray, list)


@dataclass(frozen=True)
class Pipeline(ForecastOptions):
    """A function from data to forecasts, with the data to call it on.

    `data` is a DataFrame (long or wide), a Series, an array, or a dict of those. Each call gets a
    fresh copy of the same shape. The function returns a DataFrame, a Series, an array, or a dict
    of those. A column named `origin` or `cutoff` says when each forecast was made; failing that,
    `dated_by` says what the forecasts' dates mean. Undated forecasts are taken to end at the last
    row of the data.

    It also takes the fields of `ForecastOptions` as keywords. Here `forecast` names the returned
    columns to compare, if their names do not show it. `name` is for the report.
    """

    function: Callable[[Any], Any]
    data: Any
    _: KW_ONLY
    name: str | None = None

    @property
    def subject(self) -> str:
        return self.name or getattr(self.function, "__name__", "pipeline")

    @contextmanager
    def start(self) -> Iterator[Runner]:
        with tempfile.TemporaryDirectory(prefix="hindcheck-") as recordings:
            yield _FunctionRunner(self, Contacts(os.path.realpath(recordings), self.connect))

    def replay(self, cut: str) -> str:
        return f"probe(pipeline, cut={cut!r})"


class _FunctionRunner:
    isolated, is_function, replays_training = False, True, False
    handed_on: Mapping[str, Columns] = MappingProxyType({})  # A function has no stages.

    def __init__(self, pipeline: Pipeline, contacts: Contacts) -> None:
        self.pipeline, self.contacts, self.databases = pipeline, contacts, OpenDatabases()
        self.runs, self.inferred, self.obstacles = 0, list[str](), list[str]()

    def prepare(self) -> None:
        pipeline = self.pipeline
        several = isinstance(pipeline.data, Mapping)
        self.inputs = dict(pipeline.data) if several else {"data": pipeline.data}
        frames = {
            str(key): _flat(value)
            for key, value in self.inputs.items()
            if isinstance(value, _TABLES) and len(value)
        }
        known = _known_columns(pipeline.known, frames)
        tables = [read_table(key, each, known[key], pipeline.time) for key, each in frames.items()]
        self.history = InputHistory.of(tables, pipeline.time, pipeline.order)
        if whole := [table.name for table in tables if table.known and not table.columns]:
            self.inferred.append(f"Known in advance: {listing(whole)}")
        self.inferred += [f"Data: {table.describe()}" for table in self.history.tables]
        self.matcher = Matcher(self.history, pipeline.horizon)
        self.columns: dict[str, ColumnRoles] = {}
        """What the columns of each output are, as the first run showed."""
        self.runs += 1
        try:
            self.control = self._run(None, None, is_first=True)
        finally:
            self.inferred += [*self.contacts.notes(), *NOT_ENFORCED]
        if unaltered := [*self.contacts.downloads, *self.contacts.queries]:
            self.inferred.append(f"Read but not altered: {listing(unaltered)}")
        self.obstacles += self.contacts.obstacles()
        finder = OriginFinder(self.history, self.matcher, pipeline.horizon, pipeline.dated_by)
        self.timings: Mapping[str, OutputTiming] = {
            name: self._timing(finder, output) for name, output in self.control.outputs.items()
        }

    def run(self, alteration: Alteration | None, tracing: Tracing | None = None) -> Run:
        return self._run(alteration, tracing, is_first=False)

    def handed_on_with(self, alteration: Alteration) -> Mapping[str, Columns]:
        return {}

    def _run(self, alteration: Alteration | None, tracing: Tracing | None, is_first: bool) -> Run:
        tables = {table.name: table for table in self.history.tables}
        inputs = dict(self.inputs)
        for key, value in self.inputs.items():
            if isinstance(value, _TABLES):
                table, cells = tables.get(str(key)), {}
                if alteration and table:
                    altered = alteration.apply(self.history, table)
                    cells = {name: table.cells(name, values) for name, values in altered.items()}
                inputs[key] = _with_cells(value, cells)
                if alteration and table:
                    inputs[key] = _without(inputs[key], alteration.removed(self.history, table))
        function, tracer = self.pipeline.function, Tracer(tracing)
        data = inputs if isinstance(self.pipeline.data, Mapping) else inputs["data"]
        events = self.contacts.events if is_first else []
        access = self.contacts.access(is_first)
        reuse = Reuse.within(access, not alteration) if self.pipeline.reuse else None
        try:
            with guarded(access, self.databases, events) as guard:
                steps = install_reuse(reuse, guard, Unwatched(), tracing)
                with seeded(), forgetting_tables(function), tracer:
                    result = function(data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = next((f for f in reversed(frames) if is_users(f.filename)), frames[-1])
            where = f"{place.filename}:{place.lineno}"
            failure = f"it raised {type(error).__name__} at {where}: {error}"
            raise RunFailed(self.contacts.explained(failure, events)) from error
        if steps and steps.must_redo:
            return self._run(alteration, tracing, is_first)
        if any(each.kind == "unanswered" for each in events):
            raise RunFailed(self.contacts.explained(UNANSWERED, events))
        parts = result if isinstance(result, dict) else {"the forecast": result}
        outputs = {str(name): self._output(str(name), value) for name, value in parts.items()}
        return Run(outputs, tracer.events)

    def _output(self, name: str, value: Any) -> Output:
        if (sheet := to_sheet(value)) is None or not len(value):
            raise RunFailed(f"it returned no forecasts, but {value!r:.60}")
        table = Value(name, SheetAddress(CapturePoint("returned", "", (name,)), (0,)), sheet)
        if name not in self.columns:
            self.columns[name] = sort_columns(table, Roles(self.matcher), self.pipeline.forecast)
        forecasts, column, is_guessed, _ = self.columns[name]
        actual = table.column(column).sheet if column and column in sheet["columns"] else None
        # An array's columns, or a wide table's, may be others in another run.
        chosen = [each for each in forecasts if each in sheet["columns"]]
        output = read_output(name, sheet, self.history, actual, chosen)
        return replace(output, actual_is_guessed=is_guessed)

    def _timing(self, finder: OriginFinder, output: Output) -> OutputTiming:
        def rerun(alteration: Alteration) -> Output:
            self.runs += 1
            return self.run(alteration).outputs[output.name]

        try:
            return finder.timing(output, rerun)
        except UndatedError:
            return finder.by_place(output, rerun)


def _known_columns(
    names: Sequence[str], frames: Mapping[str, pd.DataFrame]
) -> dict[str, list[str]]:
    """For each table, the columns that the names stand for. A column's name goes before a key."""
    known: dict[str, list[str]] = {key: [] for key in frames}
    for name in names:
        meant = {key: columns_meant(name, key, list(frame)) for key, frame in frames.items()}
        if not any(meant.values()):
            meant = {key: list(frame) for key, frame in frames.items() if is_table(name, key)}
        if not meant:
            raise AuditError(f"The data has no column or table {name!r} to take as known.")
        for key, columns in meant.items():
            known[key] += map(str, columns)
    return known


def _without(data: Any, rows: Ints) -> Any:
    if not len(rows):
        return data
    kept = np.delete(np.arange(len(data)), rows)
    if isinstance(data, list):
        return [data[row] for row in kept]
    if isinstance(data, np.ndarray):
        return data[kept]
    if isinstance(data.index, pd.RangeIndex):
        return data.take(kept).set_axis(data.index[: len(kept)])
    is_start = len(kept) == rows[0]  # a slice keeps the frequency of its dates
    return data.iloc[: len(kept)].copy() if is_start else data.take(kept)


def _flat(data: Any) -> pd.DataFrame:
    """The data with its index as the last columns, if that says more than the row's number."""
    if isinstance(data, np.ndarray | list):
        data = np.reshape(data, (len(data), -1))
    frame = pd.DataFrame(data)
    flat = frame.set_axis(_names(frame), axis=1).reset_index(drop=True)
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is not None or not pd.api.types.is_integer_dtype(values):
            # A space keeps it apart from a column of the same name.
            flat[f"{name} " if name in flat else str(name or "its index")] = values
    return flat


def _names(frame: pd.DataFrame) -> list[Hashable]:
    if not frame.columns.is_unique:
        raise AuditError("The data has two columns of the same name.")
    return [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame]


def _with_cells(data: Any, cells: Mapping[Hashable, "pd.Series[Any]"]) -> Any:
    """A copy of `data`, of the same type, with other cells in some columns."""
    if not cells:
        return copy.deepcopy(data)
    if isinstance(data, np.ndarray | list):
        frame = pd.DataFrame(np.reshape(data, (len(data), -1)))
        array = _with_cells(frame, cells).to_numpy(copy=True).reshape(np.shape(data))
        return array.tolist() if isinstance(data, list) else array
    frame = pd.DataFrame(data).copy()
    for label, name in zip(frame.columns, _names(frame), strict=True):
        if name in cells:
            frame[label] = cells[name].array
    return (
        pd.Series(frame.iloc[:, 0].array, data.index, name=data.name) if data.ndim == 1 else frame
    )
