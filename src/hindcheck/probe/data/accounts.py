"""What becomes of each table that a run read, and how the user is told."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from hindcheck._util.errors import AuditError
from hindcheck._util.wording import listing, shown
from hindcheck.probe.data.formats import nested
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.inventory import Inventory
from hindcheck.probe.data.layouts import FEWEST_TIMES, MOST_APART, Stored
from hindcheck.probe.data.lookups import why_not_timeless
from hindcheck.probe.data.relations import dated_by_key
from hindcheck.probe.data.roles import MOST_NUMBERS
from hindcheck.probe.data.tables import Dataset, read_table

_LONGEST_SETTING = 30
"""A list in JSON that is shorter, and has nothing dated to alter, is one of lags or of cut-offs."""
_MOST_TOLD = 12  # Lines about the data must not bury the verdict.


@dataclass
class Accounts:
    inventory: Inventory
    time: str | None
    code: str
    """The program's, which shows by which column it tells the time."""
    stored: dict[str, Stored] = field(default_factory=dict)
    """Where each table is, by its name."""
    tables: dict[str, Dataset] = field(default_factory=dict)
    settings: list[str] = field(default_factory=list)
    timeless: list[str] = field(default_factory=list)
    unaltered: dict[str, str] = field(default_factory=dict)
    """The inputs that are not accounted for, each with a clause that says why."""
    unplaced: list[Dataset] = field(default_factory=list)
    """Those of them that could be altered, if it were known which of their rows are the future."""

    def to_alter(self) -> list[Dataset]:
        """Read the tables. A short one is altered only beside longer dated ones, which place it.

        A library's table counts if it is dated, or else if the program has no other.
        """
        inventory, declared = self.inventory, self.inventory.declared
        self.settings += inventory.settings
        self.unaltered |= inventory.unaltered
        columns = (text for each in inventory.tables for text in declared.columns(each))
        if unknown := declared.left_over([*inventory.known, *columns]):
            raise AuditError(
                f"The data has no column {unknown[0]!r} to take as known in advance, and there is "
                "no such file."
            )
        for each in inventory.tables:
            self._read(each)
        self._leave_out_settings()
        self._date_by_keys()
        long = [table for table in self.tables.values() if len(table.frame) >= FEWEST_TIMES]
        if any(table.dated and (table.columns or table.holds_events) for table in long):
            return [table for table in self.tables.values() if table.dated]
        if not long:
            raise AuditError(self._nothing_to_alter())
        return [table for table in long if not self._is_shipped(table)] or long

    def settle(self, history: InputHistory) -> None:
        """Account for the tables that are not in the history, and so are not altered."""
        altered = {table.name for table in history.tables}
        dated = [table for table in history.tables if table.dated]
        for name, table in self.tables.items():
            if name in altered or self._is_shipped(table):
                continue
            if why := why_not_timeless(table, dated, self.stored[name].alike):
                self.unaltered[name] = why
                self.unplaced += [table] if table.columns and not table.dated else []
            else:
                self.timeless.append(name)
        with_data = set(map(shown, self.paths_of(history)))
        self.settings = [name for name in self.settings if name not in with_data]

    def paths_of(self, history: InputHistory) -> list[str]:
        """The files that hold its tables."""
        parts = (part for table in history.tables for part in self.stored[table.name].parts)
        return list(dict.fromkeys(part.path for part in parts if part.path))

    def notes(self, history: InputHistory) -> list[str]:
        lists = {
            "Data": [table.name for table in history.tables[_MOST_TOLD:]],
            "Known in advance (--known)": self.inventory.known,
            "Left alone, as a look-up or a calendar": self.timeless,
            "Left alone, as settings": self.settings,
            "Pretrained, so its training data may hold the test period": self.inventory.pretrained,
        }
        return [
            *(f"Data: {each.describe()}" for each in history.tables[:_MOST_TOLD]),
            *_told(lists),
        ]

    def notes_of_unaltered(self, unused: Sequence[str]) -> list[str]:
        """`unused` are the unplaced tables, if no forecast turned out to depend on them."""
        lists = {
            "Left alone, as no forecast depends on it": unused,
            "Read but not altered": [name for name in self.unaltered if name not in unused],
        }
        return list(_told(lists))

    def obstacles(self, unused: Collection[str]) -> list[str]:
        """Why there can be no pass."""
        names = [name for name in self.unaltered if name not in unused]
        if not names:
            return []
        first, *others = names
        more = f" It also takes a folder. Not altered either: {listing(others)}." if others else ""
        return [
            f"What could be altered shows no leak, but the program also reads {first}, which was "
            f"not altered: {self.unaltered[first]} If it was known before the first forecast, say "
            f"so with --known {shlex.quote(first)}.{more}"
        ]

    def _read(self, stored: Stored, *keys: str) -> None:
        name, known = stored.name, [*self.inventory.declared.columns(stored).values(), *keys]
        self.stored[name] = stored
        try:
            self.tables[name] = read_table(name, stored.frame, known, self.time, self.code)
        except AuditError as error:
            if stored.parts[0].path not in self.inventory.shipped:
                self.unaltered[name] = str(error).removeprefix(f"{name}: ")

    def _leave_out_settings(self) -> None:
        """A single row is settings, and so are the short lists of JSON if it has few of them."""
        by_file: dict[str, list[Dataset]] = {}
        for name, table in self.tables.items():
            by_file.setdefault(self.stored[name].parts[0].path, []).append(table)
        for path, tables in by_file.items():
            is_json = isinstance(self.inventory.files.get(path), nested.File)
            has_series = any(table.dated and table.columns for table in tables)
            spare = [table for table in tables if not (table.dated and table.columns)]
            lists = [table for table in spare if 1 < len(table.frame) < _LONGEST_SETTING]
            are_few = has_series or sum(table.frame.size for table in lists) <= MOST_NUMBERS
            for table in spare:
                stored = self.stored[table.name]
                is_short = len(table.frame) < (_LONGEST_SETTING if is_json and are_few else 2)
                if is_short and (stored.alike <= MOST_APART or has_series):
                    del self.tables[table.name]
                    self.settings.append(table.name.removesuffix(f":{stored.parts[0].table}"))

    def _date_by_keys(self) -> None:
        dated = [table for table in self.tables.values() if table.dated]
        for name, table in list(self.tables.items()):
            stored = self.stored[name]
            needs_dates = not table.dated and why_not_timeless(table, dated, stored.alike)
            if needs_dates and (found := dated_by_key(stored, dated)):
                self._read(*found)

    def _is_shipped(self, table: Dataset) -> bool:
        return self.stored[table.name].parts[0].path in self.inventory.shipped

    def _nothing_to_alter(self) -> str:
        seen = [f" It read {name}, but {why}" for name, why in list(self.unaltered.items())[:2]]
        if not seen and (others := [*self.tables, *self.settings]):
            seen.append(f" It read {listing(others)}.")
        if known := self.inventory.known:
            seen.append(f" With --known, {listing(known)} is left alone.")
        advice = "Name the program's data with --data FILE."
        return f"Found no table of data to alter.{''.join(seen)} {advice}"


def _told(lists: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for what, names in lists.items():
        if names:
            yield f"{what}: {listing(list(dict.fromkeys(names)), _MOST_TOLD)}"
