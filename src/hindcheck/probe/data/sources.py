"""The data that a program read, and how a run is handed another version of it.

Each input is altered, declared known, or shown to have no time in it. Any other bars a pass.
"""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hindcheck._util.wording import listing, shown
from hindcheck.probe.data.accounts import Accounts
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.declared import Declared
from hindcheck.probe.data.formats.edits import Edit
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.inventory import Inventory
from hindcheck.probe.inside.isolation.database_files import JOURNALS
from hindcheck.probe.inside.records import Report
from hindcheck.probe.options import Order

__all__ = ["Sources", "shown"]


@dataclass(frozen=True)
class Sources:
    """A file is altered on disk, so any reader sees it. A frame is altered as a call returns it."""

    history: InputHistory
    accounts: Accounts
    notes: Sequence[str]
    hashed: Sequence[str]
    """The altered files of which the program took a hash."""

    @classmethod
    def of(
        cls,
        report: Report,
        downloads: Mapping[str, str],
        named: Sequence[str],
        known: Collection[str],
        time: str | None,
        folder: Path,
        order: Order | None = None,
    ) -> "Sources":
        """`downloads` gives the recording of each URL. Paths in `known` start from `folder`."""
        inventory = Inventory.of(report, downloads, named, Declared(known, folder))
        accounts = Accounts(inventory, time, "\n".join(report.compiled))
        history = InputHistory.of(accounts.to_alter(), time, order)
        accounts.settle(history)
        notes = accounts.notes(history)
        notes += [f"{shown(own)} stands in for {path}" for path, own in report.stand_ins.items()]
        hashed = _hashed(accounts.paths_of(history), report.digests)
        return cls(history, accounts, notes, list(hashed))

    @staticmethod
    def any_in(report: Report) -> bool:
        """Whether the run read any table."""
        return bool(Inventory.of(report, {}, (), Declared((), Path())).tables)

    def of_unplaced(self) -> "Sources":
        """The same files, with only the tables that have no place in time to alter."""
        return replace(self, history=InputHistory.of(self.accounts.unplaced))

    @property
    def checksum_advice(self) -> str:
        """For a run that failed on altered data, where there are `hashed` files."""
        return (
            f"The program takes a hash of {listing(self.hashed)}, and a loader that checks it "
            "refuses altered data. Turn that check off, or read a copy without it"
        )

    def altered(
        self, alteration: Alteration, folder: Path
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The altered copy of each file, and the altered cells of each frame."""
        by_file: dict[str, dict[str, Edit]] = {}
        for table in self.history.tables:
            whole = Edit(*alteration.edit(self.history, table))
            for (path, inner), edit in self.accounts.stored[table.name].edits(whole):
                if edit:
                    by_file.setdefault(path, {})[inner] = edit
        cells = {}
        for name, edit in by_file.pop("", {}).items():
            places = list(self.accounts.inventory.frames[name])
            cells[name] = {places.index(c): new for c, new in edit.cells.items()}, edit.removed
        files: dict[str, str | None] = {}
        for number, (path, edits) in enumerate(by_file.items()):
            copy = folder / str(number) / Path(path).name
            copy.parent.mkdir()
            self.accounts.inventory.files[path].write(edits, copy)
            files[path] = str(copy)
            # The copy of a database has taken in its journals, which would undo the edits.
            files |= {path + end: None for end in JOURNALS if Path(path + end).exists()}
        return files, cells


def _hashed(paths: Sequence[str], digests: Collection[tuple[str, bytes]]) -> Iterator[str]:
    kinds = {kind for kind, _ in digests}
    for path in paths:
        for kind in kinds:
            with Path(path).open("rb") as file:
                if (kind, hashlib.file_digest(file, kind).digest()) in digests:
                    yield shown(path)
                    break
