"""Probe a Python function in this process: data in, forecasts out."""

import traceback
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from hindcheck.findings import AuditError
from hindcheck.probe.alter import Alteration
from hindcheck.probe.history import History, Table, read_table
from hindcheck.probe.inside.memory import forgetting
from hindcheck.probe.inside.seeds import seeded
from hindcheck.probe.inside.sheets import to_sheet
from hindcheck.probe.outputs import read_output
from hindcheck.probe.runner import DatedBy, Run, RunFailed, Runner


@dataclass(frozen=True)
class Pipeline:
    """A function from data to forecasts, with the data to call it on.

    `data` is a DataFrame (long or wide), a Series, an array, or a dict of those. Each call gets a
    fresh copy of the same shape. The function returns a DataFrame, a Series, an array, or a dict
    of those. A column named `origin` or `cutoff` says when each forecast was made; failing that,
    `dated_by` says what the forecasts' dates mean. Undated forecasts are taken to end at the last
    row of the data.
    """

    function: Callable[[Any], Any]
    data: Any
    _: KW_ONLY
    name: str | None = None
    dated_by: DatedBy | None = None
    horizon: int | None = None
    """Steps from origin to target, for forecasts that are dated by target. The default is 1."""
    known: Collection[str] = ()
    """Columns whose future is known in advance, such as planned promotions."""
    forecast: str | Sequence[str] = ()
    """The returned columns to compare, if their names do not show it."""
    time: str | None = None
    """The data's time column, if it has several."""

    @property
    def subject(self) -> str:
        return self.name or getattr(self.function, "__name__", "pipeline")

    @contextmanager
    def start(self) -> Iterator[Runner]:
        yield _FunctionRunner(self)

    def replay(self, cut: str) -> str:
        return f"probe(pipeline, cut={cut!r})"


class _FunctionRunner:
    isolated = False
    runs = 1

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        several = isinstance(pipeline.data, Mapping)
        self.inputs = dict(pipeline.data) if several else {"data": pipeline.data}
        self.tables = {
            key: read_table(str(key), _flat(value), pipeline.known, pipeline.time)
            for key, value in self.inputs.items()
            if isinstance(value, pd.DataFrame | pd.Series | np.ndarray | list) and len(value)
        }
        self.history = History.of(list(self.tables.values()), pipeline.known)
        self.inferred = [f"Data: {table.describe()}" for table in self.history.tables]
        self.control = self.run(None)

    def run(self, alteration: Alteration | None, watch: Mapping[str, Any] | None = None) -> Run:
        inputs = dict(self.inputs)
        for key, table in self.tables.items():
            alter = alteration is not None and any(table is t for t in self.history.tables)
            columns = alteration.apply(self.history, table) if alteration and alter else {}
            inputs[key] = _with_columns(inputs[key], table, columns)
        function = self.pipeline.function
        try:
            with seeded(), forgetting(function):
                result = function(
                    inputs if isinstance(self.pipeline.data, Mapping) else inputs["data"]
                )
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise RunFailed(
                f"{self.pipeline.subject} raised {type(error).__name__}: {error} "
                f"({place.filename}:{place.lineno})"
            ) from error
        return self._read(result)

    def _read(self, result: Any) -> Run:
        chosen = self.pipeline.forecast
        outputs = {}
        for name, value in (result if isinstance(result, dict) else {"forecast": result}).items():
            if (sheet := to_sheet(value)) is None or not len(value):
                raise RunFailed(f"{self.pipeline.subject} returned no forecasts, but {value!r:.60}")
            outputs[str(name)] = read_output(
                str(name),
                sheet,
                chosen=[chosen] if isinstance(chosen, str) else chosen,
                time_column=self.history.tables[0].time_column,
            )
        return Run(outputs)


def _flat(data: Any) -> pd.DataFrame:
    """The data with text for column names, and its index as the last columns if it says anything."""
    if isinstance(data, np.ndarray | list):
        data = np.reshape(data, (len(data), -1))
    frame = pd.DataFrame(data)
    flat = frame.set_axis(_names(frame), axis=1).reset_index(drop=True)
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is not None or not pd.api.types.is_integer_dtype(values):
            flat[f"{name or 'its index'}" + " " * (name in flat)] = values
    return flat


def _names(frame: pd.DataFrame) -> list[Hashable]:
    if not frame.columns.is_unique:
        raise AuditError("The data has two columns of the same name.")
    return [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame]


def _with_columns(data: Any, table: Table, columns: Mapping[Hashable, Any]) -> Any:
    """A copy of `data`, of the same type, holding the altered columns."""
    if isinstance(data, np.ndarray | list):
        frame = pd.DataFrame(np.reshape(data, (len(data), -1)))
        array = _with_columns(frame, table, columns).to_numpy(copy=True).reshape(np.shape(data))
        return array.tolist() if isinstance(data, list) else array
    frame = pd.DataFrame(data).copy()
    for label, name in zip(frame.columns, _names(frame), strict=True):
        if name in columns:
            frame[label] = table.cells(name, columns[name], frame[label])
    return frame.iloc[:, 0].rename(data.name) if isinstance(data, pd.Series) else frame
