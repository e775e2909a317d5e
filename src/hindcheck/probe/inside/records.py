"""What the probe and a run hand each other: a `Job` goes in, and a `Report` comes out."""

from __future__ import annotations

import pickle
import re
from dataclasses import dataclass, field
from typing import IO, Any, Dict, Literal, Mapping, NamedTuple, Sequence, Tuple

import numpy as np

from .flow import Span
from .isolation.boundary import Access
from .isolation.kernel import Kernel
from .reuse.store import Reuse
from .sheets import Columns, Sheet

Site = Tuple[str, int]
"""The name of some running code, and a line of it. The name is a file's path, or is made of one."""
CELL = "#cell"
"""Joins a notebook's path and a cell's number."""
NO_FILE = "<no file>"
"""The name in the `path` of a job whose program is no file."""
EMBEDDED = "#from"
"""Joins a name and the line at which code is given as text, as it is to `%%writefile`."""

ValuePath = Tuple[Any, ...]
"""The way into a value: keys, positions, attributes, and (position, label) for a column."""
TradeKind = Literal["product", "total", "ledger", "basket", "orders", "pick"]
ValueKind = Literal["predicted", "variable", "expression", "returned", "plot", "file"]
CaptureKind = Literal["metric", ValueKind, TradeKind]
Scoring = Literal["backtest", "measure", "formula", "comparison"]
"""How two values were scored. A library's `backtest` has the actuals first. A `comparison`, such as
a correlation, is also made of features."""
Dropped = Literal["too many", "repeats"]
ComponentKind = Literal["column", "array", "summary", "object"]


class CapturePoint(NamedTuple):
    """A place in the program where values were captured. It is the same in every run."""

    kind: CaptureKind
    scope: Any
    """The user's call stack, innermost first; or a function's name; or a file's path."""
    texts: tuple[str, ...]
    """How the program spells each value."""


class Lead(NamedTuple):
    """What a forecasting library was asked for."""

    ahead: Any
    """For each row, how many steps lie between its origin and its target."""
    origins: Any = None
    """Their dates, if it tells them."""


@dataclass(frozen=True)
class Capture:
    """Values that may be forecasts or actuals: two that are compared, or one other value."""

    texts: Sequence[str]
    sheets: Sequence[Sheet]
    scoring: Scoring = "measure"
    lead: Lead | None = None
    shifts: Mapping[Span, int] = field(default_factory=dict)
    """By how many rows each call of `shift` had last moved later values back."""
    final: Sequence[str] | None = None
    """Its columns from which nothing further is computed, if that is not true of all of it."""
    used: Sequence[str] = ()
    """Its columns from which something is."""
    model: str = ""
    """The class of the library's model that made the forecasts, if that was seen."""
    variant: tuple[Any, ...] = ()
    """For a score, what `picks.variant` gave."""
    dates: Any = None
    """Of undated rows that are scored, if a table of the program's that holds them has dates."""


Captures = Dict[Tuple[CapturePoint, int], Capture]
"""By their place, and by how often the program had passed it before."""


class Component(NamedTuple):
    """One array or number within a value."""

    values: Any
    times: Any
    """When each row happened, or None if the value does not say."""
    kind: ComponentKind
    """A table's `column` or an `array` may have a row for each time. A `summary` has not. The
    values of an `object`, such as a model, are its class and its identity."""


@dataclass(frozen=True, eq=False)
class TraceEvent:
    """What one statement read and wrote, one time that it ran."""

    site: Site
    repeat: int
    """How often the statement had run before."""
    text: str
    calls: str
    """The functions that it calls, with no name of a variable."""
    selects: bool
    """Whether it picks some of a table's columns by a list."""
    read: Mapping[ValuePath, Component]
    written: Mapping[ValuePath, Component]
    """Each path starts with a variable's name. Within a trace, equal arrays are one object."""
    tables: Mapping[str, bytes | None]
    """Small tables, pickled whole, by variable."""
    function: str
    caller: Site | None
    is_callback: bool
    """Whether pandas or NumPy called the function, as `apply` does."""

    @property
    def key(self) -> tuple[Site, int]:
        """What identifies the same event in another run."""
        return self.site, self.repeat


class Restoration(NamedTuple):
    """Values of another run, to be put in place of this run's."""

    path: ValuePath
    values: Any
    """An array; or a pickled table, to replace the whole variable. With None nothing is put back,
    and all but the `rows` are taken out."""
    rows: Any = None
    """Which to put back, if not all."""
    rescales: bool = False
    """Whether to bring the other rows to the scale of those, as one fitted scaler would."""


@dataclass(frozen=True)
class Tracing:
    """A request to follow each statement. Statements are known by their `TraceEvent.key`."""

    restore: Mapping[tuple[Site, int], Sequence[Restoration]] = field(default_factory=dict)
    """What to put back once a statement has finished."""
    lend: Mapping[tuple[Site, int], Sequence[Restoration]] = field(default_factory=dict)
    """What to put back only while it runs."""
    records: bool = True


@dataclass(frozen=True)
class Job:
    """All that one run is told. Paths are real and absolute."""

    path: str
    cwd: str
    access: Access
    folders: list[str] = field(default_factory=list)
    """The project's folders."""
    function: str = ""
    """What to call once the file has run, if anything."""
    module: str = ""
    code: str = ""
    command: str = ""
    """What to run in place of `path`: as `python -m`, as `python -c`, or in a shell."""
    environment: Mapping[str, str] = field(default_factory=dict)
    site_folders: Sequence[str] = ()
    """Those of the Pythons that a command may start."""
    arguments: Sequence[str] = ()
    expressions: Sequence[str] = ()
    """The user's own `--forecast` and `--actual`."""
    data: list[str] = field(default_factory=list)
    """The files that the user named."""
    tables: Mapping[str, Columns] = field(default_factory=dict)
    """The columns of each of those that is a table, by the file's stem."""
    notebooks: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    """For each notebook, its code cells as Python, by number."""
    compiled: Mapping[str, bytes] = field(default_factory=dict)
    """What the first run rewrote, which takes longer than many a run, by its source."""
    wanted: frozenset[CapturePoint] | None = None
    """Where to capture values. None, until the forecasts have been found, means everywhere."""
    garbled: frozenset[tuple[str, ...]] = frozenset()
    """The `texts` of the products that are to come out wrong, which shows what uses them."""
    files: Mapping[str, str | None] = field(default_factory=dict)
    """The altered copy to show in place of each file, or None to hide the file."""
    cells: Mapping[str, tuple[Mapping[int, tuple[Any, Any]], Any]] = field(default_factory=dict)
    """For each table that a call returns, some rows and their new values by each column's
    position, and then the rows to remove."""
    tracing: Tracing | None = None
    reuse: Reuse | None = None
    """Where the runs keep their training for each other. With None, each trains for itself."""
    reads_natively: bool = False
    """Whether the first run read files in ways that Python does not see."""


class Crash(NamedTuple):
    """An exception that ended a top-level statement, or the whole run."""

    kind: str
    message: str
    site: Site | None
    errno: int | None
    could_score: bool
    """Whether the code that was lost with it could have made or scored a forecast."""


class Skipped(NamedTuple):
    """A notebook's command that was not run."""

    site: Site
    text: str
    runs_code: bool
    """Whether it would have run some of the user's code, which may hold a leak."""


@dataclass(frozen=True)
class Report:
    """All that one run tells."""

    crashes: Sequence[Crash]
    compiled: Mapping[str, bytes]
    captures: Captures
    failures: Mapping[str, str]
    """Why each of the job's `expressions` could not be evaluated."""
    splits: Sequence[Any]
    """The row numbers in each part that `train_test_split` made."""
    shifts: Sequence[tuple[Span, int]]
    """Each call of `shift` that moved later rows back, and by how many."""
    dropped: Mapping[tuple[CapturePoint, Dropped], int]
    """How many calls of a place were not kept, and why."""
    unwatched: Sequence[Site]
    """The lines that started a process."""
    frames: Mapping[str, Sheet | None]
    """The tables that library calls returned."""
    frame_files: Mapping[str, str]
    """The files behind those calls, each with the type of what else it held, such as a model."""
    digests: set[tuple[str, bytes]]
    """The kind and value of each hash that it took."""
    read: Sequence[str]
    """The files that were there before the run, and that any of its processes was seen to read."""
    intermediate: Sequence[str]
    """Those that it made and read again."""
    written_by_python: set[str]
    python: str
    written: Mapping[str, str]
    """Where the run's own copy of each file that it wrote is stored."""
    unanswered: Sequence[str]
    """Databases that it asked for rows in vain, with forecasts still to be made."""
    kernel: Kernel
    optional: Sequence[str]
    """Files that the program is prepared to do without."""
    stand_ins: Mapping[str, str]
    """The user's file that was served for each path that is missing."""
    skipped: Sequence[Skipped]
    needed_notebook: str | None
    """One that `%run` asked for and the job lacked. The run stopped there."""
    trace: Sequence[TraceEvent]
    asked: Sequence[str] = ()
    """The project's files that a command asked about, as a tool does that skips finished work."""
    reads_natively: bool = False


_PROTOCOL = 4  # every supported Python reads it
# This package is imported under another name in the user's interpreter.
_PACKAGE_NAMES = re.compile(r"^(hindcheck\.probe\.inside|_hindcheck)(?=\.)")


def dump(record: Job | Report, file: IO[bytes]) -> None:
    """Write a record so that `load` can read it in the other interpreter."""
    pickler = _JobPickler if isinstance(record, Job) else pickle.Pickler
    pickler(file, _PROTOCOL).dump(record)


def load(file: IO[bytes]) -> Any:
    """The `Job` or `Report` that `dump` wrote."""
    return _Unpickler(file).load()


class _JobPickler(pickle.Pickler):
    """Writes arrays as calls that every NumPy has: NumPy 1 cannot read NumPy 2's own pickles."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, (np.ndarray, np.generic)):
            return NotImplemented
        if value.dtype.hasobject:
            return np.array, (value.tolist(), "O")
        return np.ndarray, (value.shape, value.dtype.str, bytearray(value.tobytes()))


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(_PACKAGE_NAMES.sub(__name__.rpartition(".")[0], module), name)
