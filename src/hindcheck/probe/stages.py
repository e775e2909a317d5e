"""A run of several processes, and the files that one stage hands to the next."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hindcheck._util.wording import listing, shown
from hindcheck.probe.inside import records
from hindcheck.probe.inside.isolation.boundary import Log
from hindcheck.probe.inside.records import CapturePoint, Captures, Job, Report
from hindcheck.probe.inside.sheets import Columns

_SITE_FOLDERS = ("lib/python3*/site-packages", "lib/python3/dist-packages")
_ROUNDING = 1e-8


def site_folders(python: str, project: Path) -> list[str]:
    """Those of the Pythons that a command is likely to start: the named, the usual, its own."""
    programs = filter(None, map(shutil.which, (python, "python", "python3")))
    prefixes = [Path(each).absolute().parents[1] for each in programs]
    prefixes += [each.parent for each in project.glob("*/pyvenv.cfg")]
    found = (each for prefix in prefixes for name in _SITE_FOLDERS for each in prefix.glob(name))
    return list(dict.fromkeys(str(each.resolve()) for each in found))


def whole_report(folder: Path, job: Job) -> Report:
    """One report of a run's first process, its other Python processes, and what the kernel saw."""
    first = _load(folder / "report")
    stages = [_load(path) for path in sorted(folder.glob("stage-*.report"))]
    parts = [*stages, first]
    seen = Log(str(folder), "opens").read()

    def by_kernel(kind: str) -> list[str]:
        return [event.what for event in seen if event.kind == kind]

    def joined(field: str) -> list[Any]:
        return [each for part in parts for each in getattr(part, field)]

    def merged(field: str) -> dict[Any, Any]:
        return {key: value for part in parts for key, value in getattr(part, field).items()}

    # A stage's exception says more than the status with which the command then ended.
    crashes = [
        crash._replace(could_score=crash.could_score or bool(job.command and first.crashes))
        for stage in (stages if job.command or first.crashes else ())
        for crash in stage.crashes
        if crash.site
    ]
    return replace(
        first,
        crashes=[*crashes, *first.crashes],
        compiled={
            source: code
            for part in parts
            for source, code in part.compiled.items()
            if part.python == first.python
        },
        captures=_numbered_on([part.captures for part in parts]),
        failures=merged("failures"),
        splits=joined("splits"),
        shifts=joined("shifts"),
        dropped=merged("dropped"),
        unwatched=joined("unwatched"),
        frames=merged("frames"),
        frame_files=merged("frame_files"),
        digests=set(joined("digests")),
        read=list(dict.fromkeys([*joined("read"), *by_kernel("read")])),
        intermediate=list(dict.fromkeys([*joined("intermediate"), *by_kernel("reread")])),
        written=merged("written"),
        written_by_python=set(joined("written_by_python")),
        unanswered=joined("unanswered"),
        optional=list(dict.fromkeys(joined("optional"))),
        asked=by_kernel("asked"),
        stand_ins=merged("stand_ins"),
        trace=joined("trace"),
        reads_natively=bool(set(by_kernel("read")) - set(joined("read"))),
    )


def unaccounted(report: Report) -> list[str]:
    """Where the kernel shows no reads, a table that Python did not make has no known source."""
    tables = tables_among(report.written, report.captures)
    foreign = [
        shown(path)
        for path, columns in tables.items()
        if path not in report.written_by_python and len(next(iter(columns.values()))) > 1
    ]
    if report.kernel.seccomp or not foreign:
        return []
    return [
        f"What could be probed shows no leak, but {listing(foreign)} came from a program that is "
        "not Python, and this system does not show which files such a program reads. Probe it on "
        "Linux 5.7 or later, or make that file beforehand and probe the rest."
    ]


def tables_among(paths: Iterable[str], captures: Captures) -> dict[str, Columns]:
    """The columns of those of the files that the run wrote as tables."""
    found = {path: captures.get((CapturePoint("file", path, ()), 0)) for path in paths}
    return {path: each.sheets[0]["columns"] for path, each in found.items() if each}


def changed_on_the_way(
    control: Mapping[str, Columns], altered: Mapping[str, Columns], cut: int | None
) -> Iterator[str]:
    """Each file with its columns whose rows up to the cut have changed, or else with any."""
    for path in filter(altered.__contains__, control):
        before, after = control[path], altered[path]
        columns = _changed(_until(before, cut), _until(after, cut)) if cut is not None else []
        if columns := columns or _changed(before, after):
            yield f"{listing(columns)} in {shown(path)}"


def _until(columns: Columns, cut: int) -> Columns:
    dates = [
        each <= np.datetime64(int(cut), "ns") for each in columns.values() if each.dtype.kind == "M"
    ]
    past = np.logical_and.reduce(dates) if dates else slice(0)
    return {name: values[past] for name, values in columns.items()}


def _changed(before: Columns, after: Columns) -> list[str]:
    """Values are compared in their own order, since a query may return its rows in any."""
    names = [name for name in before if name in after and before[name].dtype.kind in "biuf"]
    return [
        name
        for name in names
        if len(before[name]) == len(after[name])
        and after[name].dtype.kind in "biuf"
        and not np.allclose(np.sort(before[name]), np.sort(after[name]), _ROUNDING, 0, True)
    ]


def _numbered_on(parts: Sequence[Captures]) -> Captures:
    """Two stages may run the same code, and each counts its calls from 0."""
    captures: Captures = {}
    earlier = Counter[CapturePoint]()
    for part in parts:
        captures |= {(point, earlier[point] + call): each for (point, call), each in part.items()}
        earlier.update({point: call + 1 for point, call in part})
    return captures


def _load(path: Path) -> Report:
    with path.open("rb") as file:
        report: Report = records.load(file)
    return report
