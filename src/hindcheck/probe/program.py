"""Get the user's program to run, with nothing kept from an earlier run, and run it again."""

import json
import os
import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hindcheck._util.errors import AuditError
from hindcheck._util.wording import shown
from hindcheck.probe import crashes, notebook
from hindcheck.probe.data.files import read_columns
from hindcheck.probe.data.sources import Sources
from hindcheck.probe.footprints import GATHERED
from hindcheck.probe.inside.isolation.boundary import Event, Log
from hindcheck.probe.inside.records import (
    Capture,
    CapturePoint,
    Captures,
    Crash,
    Job,
    Report,
    Tracing,
)
from hindcheck.probe.inside.reuse.store import REDO, Reuse
from hindcheck.probe.interpreter import Interpreter
from hindcheck.probe.isolation.contacts import UNANSWERED, Contacts, not_enforced
from hindcheck.probe.options import ScriptOptions
from hindcheck.probe.result import location_of
from hindcheck.probe.runner import RunFailed

_MOST_NEEDED = 4  # files that are hidden in vain, at a run each, in the search for caches
_LARGEST_RESULT = 200_000_000  # bytes; a larger table is prepared data, and slow to read
_NO_RESULTS = re.compile(r"(?i)/\.|\.(r|jl|js|sh|sql|ipynb|md|toml|ya?ml|cfg|ini|lock)$|/[^./]*$")
_TRACING_SLOWDOWN = 3  # how much longer a traced run may take


class _Crashed(RunFailed):
    """The program raised an exception, or stopped for want of a notebook."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


class Program:
    """A job, with what its first runs have shown about how it must be run."""

    def __init__(self, options: ScriptOptions, job: Job, interpreter: Interpreter) -> None:
        self.options, self.job, self.interpreter = options, job, interpreter
        self.contacts = Contacts(job.access.recordings, options.connect)
        self.timeout, self.runs, self.notes = options.timeout, 0, list[str]()
        self.crashes: Sequence[Crash] = ()
        """Those of the first run, which the others may repeat."""
        self.hidden: list[str] = []
        self.needed: set[str] = set()
        """Files that turned out to be no caches."""
        self._footprints = GATHERED.get()
        self._is_a_file = not (job.module or job.command)

    def first_report(self) -> Report:
        """Run it on the real data. Raises `RunFailed`."""
        try:
            report = self._first_run_remaking() if self.job.command else self._first_run()
        finally:
            self.notes += self.contacts.notes()
        self.notes += not_enforced(report.kernel, bool(self.options.connect))
        self.crashes = report.crashes
        return report

    def _first_run_remaking(self) -> Report:
        """make is told that nothing is up to date, unless it then fails or reads no data."""
        plain, flags = self.job, f"B {os.environ.get('MAKEFLAGS', '')}".strip()
        self.job = replace(plain, environment={**plain.environment, "MAKEFLAGS": flags})
        uses_make = re.search(r"\bg?make\b", plain.command)
        if uses_make:
            with suppress(RunFailed):
                report = self._first_run()
                if self.contacts.downloads or Sources.any_in(report):
                    return replace(report, asked=())
        self.job = plain
        return self._first_run()

    def _first_run(self) -> Report:
        started, folder = time.monotonic(), os.path.dirname(self.job.path)  # noqa: PTH120
        try:
            self.runs += 1
            report = self.report(is_first=True)
        except _Crashed as error:
            kinds = {crash.kind for crash in error.report.crashes}
            needed = error.report.needed_notebook
            may_move = self._is_a_file and self.job.cwd != folder
            if needed:
                self.runs -= 1  # it stopped at the `%run`
                notebooks = {**self.job.notebooks, needed: notebook.code_cells(Path(needed))}
                self.job = replace(self.job, notebooks=notebooks)
            elif "FileNotFoundError" in kinds and may_move:
                self.job = replace(self.job, cwd=folder)
                self.notes.append(f"Run in its own folder, {shown(folder)}")
            else:
                self.notes += notebook.notes(error.report.skipped)
                raise self._with_module_hint(error) from None
            return self._first_run()
        self.timeout = min(self.timeout, 60 + 20 * (time.monotonic() - started))
        return report

    def _with_module_hint(self, error: _Crashed) -> RunFailed:
        """A file within a package can import from that package only when it is run as a module."""
        kinds, path = {crash.kind for crash in error.report.crashes}, Path(self.job.path)
        cannot_import = kinds & {"ImportError", "ModuleNotFoundError"}
        is_within = path.suffix == ".py" and Path(self.job.cwd) in path.parent.parents
        if not (self._is_a_file and cannot_import and is_within):
            return error
        module = ".".join(path.relative_to(self.job.cwd).with_suffix("").parts)
        return RunFailed(f"{error}. If it is part of a package, probe it with -m {module}")

    def without_caches(self, report: Report) -> Report:
        """A file that the program makes again when it is missing is a cache, and hides leaks."""
        read = {*report.read, *report.frame_files}.difference(self.job.data)
        # A stage's results are newer than its inputs, so the newest are tried first.
        results = [
            path
            for path in report.asked
            if not _NO_RESULTS.search(path.removeprefix(self.job.cwd))
            and (path in read or path not in report.written)  # Else it is made afresh as it is.
        ]
        results = sorted(filter(os.path.isfile, results), key=os.path.getmtime, reverse=True)
        for path in dict.fromkeys([*(path for path in report.optional if path in read), *results]):
            if path in self.needed or path in self.hidden or len(self.needed) >= _MOST_NEEDED:
                continue
            self.runs += 1
            self.hidden.append(path)
            with suppress(RunFailed):
                fresh = self.report()
                if path in fresh.written and Sources.any_in(fresh):
                    self.notes.append(f"Ignoring the cache {shown(path)}")
                    return self.without_caches(fresh)
            self.needed.add(self.hidden.pop())
        return report

    def report(
        self,
        altered: Callable[[Path], tuple[Mapping[str, str], Mapping[str, Any]]] | None = None,
        tracing: Tracing | None = None,
        is_first: bool = False,
        only: Collection[CapturePoint] | None = None,
        garbled: Collection[tuple[str, ...]] = (),
    ) -> Report:
        """Run it once. `altered` writes other data in a folder, and gives the files and cells.

        `only` and `garbled` stand in for the job's `wanted` and `garbled`. Raises `RunFailed`.
        """
        with self.interpreter.folder() as folder:
            copies, cells = altered(folder) if altered else ({}, {})
            files = {**copies, **dict.fromkeys(self.hidden)}
            access = self.contacts.access(is_first)
            job = replace(self.job, files=files, cells=cells, tracing=tracing, access=access)
            if self.options.reuse:
                job = replace(job, reuse=Reuse.within(access, not altered))
            if only is not None:
                job = replace(job, wanted=frozenset(only), garbled=frozenset(garbled))
            timeout = self.timeout * _TRACING_SLOWDOWN if tracing else self.timeout
            outcome: Report | RunFailed
            try:
                outcome = self.interpreter.run(folder, job, timeout)
            except RunFailed as error:
                outcome = error
            events = Log(str(folder)).read()
            if is_first:
                self.contacts.events += events
                self.notes += _not_reused(events)
            if (folder / REDO).exists():
                return self.report(altered, tracing, is_first, only, garbled)
            if self._footprints:
                sees_all_opens = isinstance(outcome, RunFailed) or outcome.kernel.seccomp
                self._footprints.add(folder, job, events, sees_all_opens)
            if isinstance(outcome, RunFailed):
                raise RunFailed(self.contacts.explained(str(outcome), events))
            outcome.captures.update(_results(outcome.written, job.wanted))
        return self._complete(outcome, events, is_first)

    def _complete(self, report: Report, events: list[Event], is_first: bool) -> Report:
        """A run counts if it made forecasts, and lost none that the first run made."""
        if needed := report.needed_notebook:
            raise _Crashed(f"it ran {needed}, which it does not on the real data", report)
        report = replace(report, captures=crashes.finished(report, self.options.forecast))
        if failure := crashes.failure(report, report.crashes if is_first else self.crashes):
            raise _Crashed(self.contacts.explained(failure, events), report)
        if report.unanswered:
            raise RunFailed(self.contacts.explained(UNANSWERED, events))
        return report


def _not_reused(events: Sequence[Event]) -> list[str]:
    """Why slow training has to be done again in each run."""
    places = {each.place: each.what for each in events if each.kind == "unproved"}
    return [
        f"Not reused between runs: the training at {location_of(*json.loads(place))} ({why})"
        for place, why in places.items()
    ]


def _results(written: Mapping[str, str], wanted: Collection[CapturePoint] | None) -> Captures:
    """The tables that a run wrote."""
    found: Captures = {}
    for real, stored in written.items():
        path, point = Path(stored), CapturePoint("file", real, ())
        if (wanted is None or point in wanted) and path.is_file():
            with suppress(AuditError, ValueError, OSError):
                columns = read_columns(path) if path.stat().st_size < _LARGEST_RESULT else None
                if columns:
                    found[point, 0] = Capture([shown(real)], [{"index": {}, "columns": columns}])
    return found
