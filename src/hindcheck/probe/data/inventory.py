"""All that a run read, sorted into tables that can be altered, and the rest."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from hindcheck._util.errors import AuditError
from hindcheck._util.wording import shown
from hindcheck.probe.data import roles
from hindcheck.probe.data.declared import Declared
from hindcheck.probe.data.formats import nested, open_file, start_of
from hindcheck.probe.data.formats.edits import DataFile
from hindcheck.probe.data.layouts import FEWEST_TIMES, Part, Stored, joined
from hindcheck.probe.inside.records import Report

_SAVED_MODEL = "it is a saved model, and no rerun can show what it was fitted to."
_PAGE_READERS = ("read_html", "read_xml")


@dataclass
class Inventory:
    """A table that a call returned has a `Part` with no path, and the table's name."""

    declared: Declared
    tables: list[Stored] = field(default_factory=list)
    files: dict[str, DataFile] = field(default_factory=dict)
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The tables that calls returned."""
    shipped: set[str] = field(default_factory=set)
    """The paths of the files that come with a library."""
    known: list[str] = field(default_factory=list)
    """The declarations that stand for whole files and tables."""
    settings: list[str] = field(default_factory=list)
    pretrained: list[str] = field(default_factory=list)
    unaltered: dict[str, str] = field(default_factory=dict)
    """Data that cannot be altered, by its name, with a clause that says why."""

    @classmethod
    def of(
        cls, report: Report, downloads: Mapping[str, str], named: Sequence[str], declared: Declared
    ) -> "Inventory":
        """`downloads` gives the recording of each URL, or nothing if it is a page or a piece."""
        found, project = cls(declared), os.path.realpath(declared.folder)
        # What native code reads may not be seen, so the user may name it.
        for path in dict.fromkeys([*report.read, *([] if report.frames else named)]):
            if path not in report.frame_files:
                found._add(shown(path), path, roles.role_of(path, project))
        reads_pages = any(name.startswith(_PAGE_READERS) for name in report.frames)
        for url, path in downloads.items():
            if path or not reads_pages:
                found._add(url, path, roles.role_of(url))
        found._leave_out_known()
        found.tables = joined(found.tables)
        found._add_frames(report)
        found._leave_out_known()  # Reports name these tables in their own way, and so may the user.
        found._tell_documents_from_settings()
        return found

    def _add(self, name: str, path: str, role: roles.Role) -> None:
        if role == "pretrained" and "://" in name and _is_table(path):
            self._open(name, Path(path), "data")  # A hub serves data sets too.
        elif role == "pretrained":
            self.pretrained.append(roles.pretrained_name(name if "://" in name else path))
        elif role != "no data" and not path:
            self._cannot(name, path, "it is a web page, or only a part of a file.")
        elif role != "no data" and os.access(path, os.R_OK):
            self._open(name, Path(path), role)

    def _open(self, name: str, path: Path, role: roles.Role) -> None:
        role = roles.role_by_content(start_of(path)) if role == "data" else role
        if role == "model":
            self._cannot(name, str(path), _SAVED_MODEL)
        elif role == "settings" and roles.holds_data(path, numbers_count=False):
            self._cannot(name, str(path), "it holds many dates, in a format for settings.")
        elif role == "settings":
            self.settings.append(name)
        elif role == "shipped":
            self.shipped.add(str(path))
            with suppress(AuditError):
                self._read(path.name, path)
        elif role == "data":
            try:
                self._read(name, path)
            except AuditError as error:
                if roles.holds_data(path):
                    self._cannot(name, str(path), str(error))
                else:
                    self.settings.append(name)

    def _read(self, name: str, path: Path) -> None:
        file = self.files[str(path)] = open_file(path)
        self.tables += [
            Stored.of(f"{name}:{inner}" if inner else name, frame, Part(str(path), inner))
            for inner, frame in file.tables.items()
            if frame.size
        ]

    def _add_frames(self, report: Report) -> None:
        frames = self.frames = {
            name: _frame(sheet) for name, sheet in report.frames.items() if sheet
        }
        for path, other in report.frame_files.items():
            name = Path(path).name
            own = [each for each in frames if re.match(rf"{re.escape(name)}($|\[| again)", each)]
            if texts := self.declared.naming(shown(path), path):
                self.known += texts
                frames = {each: frame for each, frame in frames.items() if each not in own}
            elif other:
                why = f"it holds a saved {other}, and no rerun can show what that was made from."
                self.unaltered[shown(path)] = why
            elif not own:
                self.settings.append(shown(path))
        self.tables += [
            Stored.of(n, frame, Part("", n)) for n, frame in frames.items() if frame.size
        ]

    def _leave_out_known(self) -> None:
        texts = [self.declared.of_whole(table) for table in self.tables]
        self.known += [text for own in texts for text in own]
        self.tables = [table for table, own in zip(self.tables, texts, strict=True) if not own]

    def _cannot(self, name: str, path: str, why: str) -> None:
        if texts := self.declared.naming(name, path):
            self.known += texts
        else:
            self.unaltered[name] = why

    def _tell_documents_from_settings(self) -> None:
        """A few files of text with no numbers are settings. A folder of them is a data set."""
        by_folder: dict[tuple[Path, str], list[str]] = {}
        for name in self.settings:
            if roles.role_of(name) == "data":
                by_folder.setdefault((Path(name).parent, Path(name).suffix), []).append(name)
        for (folder, _), names in by_folder.items():
            if len(names) >= FEWEST_TIMES:
                self.settings = [name for name in self.settings if name not in names]
                path = os.path.realpath(names[0])
                self._cannot(str(folder), path, "its many files of text are no table.")


def _is_table(path: str) -> bool:
    """Other than in JSON, which a model's settings and vocabulary are in."""
    with suppress(AuditError):
        return bool(path) and not isinstance(open_file(Path(path)), nested.File)
    return False


def _frame(sheet: Mapping[str, Any]) -> pd.DataFrame:
    """The columns in their places, then any index that says more than the row's number."""
    index = {
        f"{name} " if name in sheet["columns"] else name: values
        for name, values in sheet["index"].items()
        if values.dtype.kind not in "iu" or not name.isdigit()
    }
    return pd.DataFrame(
        {**sheet["columns"], **{"its index" if n == "0" else n: v for n, v in index.items()}}
    )
