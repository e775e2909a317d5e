"""The steps that a probe's runs have taken: a folder for each place, a file for each digest."""

from __future__ import annotations

import glob
import os
import pickle
import shutil
from contextlib import suppress
from hashlib import sha256
from typing import Any, Iterator, NamedTuple

from ..isolation.boundary import Access

# Runs on altered data add to the store too, and must not fill the disk.
_MOST_BYTES = 2**32
_LEAST_ROOM = 2**31


class Reuse(NamedTuple):
    """How one run uses the store."""

    folder: str
    is_control: bool
    """It runs on the real data, and so finds out which steps are worth keeping."""

    @classmethod
    def within(cls, access: Access, is_control: bool) -> Reuse:
        return cls(f"{access.recordings}/steps", is_control)

    @property
    def retrained(self) -> str:
        """This file is there once a run on altered data has taken such a step for itself."""
        return f"{self.folder}/retrained"

    @property
    def has_steps(self) -> bool:
        return any(self.files())

    def files(self) -> Iterator[str]:
        """Those of the steps that have been kept."""
        return glob.iglob(f"{glob.escape(self.folder)}/*/*.step")


REDO = "redo"
"""This file in a run's folder says that a replay may have changed its results."""


class Store:
    def __init__(self, reuse: Reuse) -> None:
        self.reuse = reuse
        os.makedirs(reuse.folder, exist_ok=True)
        self._entries = set(os.listdir(reuse.folder))
        # Training that does not repeat would pass for a leak. So a control must show it does.
        self._replays = not (reuse.is_control and os.path.exists(reuse.retrained))
        self._size: int | None = None

    @property
    def is_of_no_use(self) -> bool:
        """Whether the control has shown that no step is worth keeping."""
        return not (self._entries or self.reuse.is_control)

    def is_worth_a_look(self, place: str) -> bool:
        is_known = self.reuse.is_control or _name(place) in self._entries
        return is_known and not self.is_barred(place)

    def is_barred(self, place: str) -> bool:
        return f"{_name(place)}.barred" in self._entries

    def get(self, place: str, digest: str) -> Any:
        """What was kept, or None."""
        with suppress(FileNotFoundError), open(self._path(place, digest), "rb") as file:
            return pickle.load(file) if self._replays else None
        return None

    def missed(self) -> None:
        if not (self.reuse.is_control or "retrained" in self._entries):
            self._entries.add("retrained")
            open(self.reuse.retrained, "w").close()

    def put(self, place: str, digest: str, record: object) -> None:
        """Other runs may be reading, so the file appears whole."""
        path, data = self._path(place, digest), pickle.dumps(record)
        if self._size is None:
            self._size = sum(map(os.path.getsize, self.reuse.files()))
        room = shutil.disk_usage(self.reuse.folder).free - _LEAST_ROOM
        if len(data) < min(room, _MOST_BYTES - self._size) and not os.path.exists(path):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(f"{path}.{os.getpid()}", "wb") as file:
                file.write(data)
            os.replace(file.name, path)
            self._size += len(data)

    def bar(self, place: str) -> None:
        """No run that starts from now on replays a step there."""
        open(f"{self.reuse.folder}/{_name(place)}.barred", "w").close()

    def _path(self, place: str, digest: str) -> str:
        return f"{self.reuse.folder}/{_name(place)}/{digest}.step"


def _name(place: str) -> str:
    return sha256(place.encode(errors="replace")).hexdigest()[:32]
