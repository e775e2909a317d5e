"""A private view of the file system, so that a run's writes never reach the user's files.

The view lives under `root`, laid out like the real tree. It starts as symbolic links to the real
files. Before a write, the folders above the file are split: each becomes a real folder of links.
The run's working folder is inside the view, so relative paths land there even from native code.
Absolute paths are redirected in Python's own file functions.
"""

from __future__ import annotations

import builtins
import functools
import io
import os
import pathlib
import shutil
import threading
import weakref
from collections import deque
from contextlib import suppress
from typing import Any, Callable

_DEVICES = ("/dev/", "/proc/", "/sys/")
_NOT_COPIED = {"node_modules", "site-packages", "__pycache__"}
_LARGEST_COPY, _MOST_BYTES, _MOST_ENTRIES = 2**21, 2**25, 3000
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT


class Overlay:
    def __init__(self) -> None:
        self.root = self.scratch = ""
        self.read: dict[str, None] = {}
        """Real paths, in the order first read, of files that this run did not write."""
        self.written: dict[str, None] = {}
        self.stand_in: Callable[[str], str | None] = lambda missing: None
        self._writers: weakref.WeakSet[Any] = weakref.WeakSet()
        self._busy = threading.local()

    def install(self) -> None:
        """Redirect the file functions. Call it first: libraries keep what they find on import."""
        builtins.open = io.open = self._hooked(io.open, self._open)
        redirects: dict[str, Callable[..., Any]] = {
            "open": self._open_descriptor,
            "chdir": lambda call, path: call(self.folder(path)),
            **dict.fromkeys(("stat", "lstat", "access", "listdir", "scandir"), self._look),
            **dict.fromkeys(("chmod", "utime", "truncate"), self._change),
            **dict.fromkeys(("mkdir", "remove", "unlink"), self._change_entry),
            **dict.fromkeys(("rename", "replace", "link"), self._move),
            "symlink": lambda call, to, path, *a, **k: call(to, self._entry(path), *a, **k),
            "rmdir": self._remove_folder,
        }
        accessor = getattr(pathlib, "_NormalAccessor", None)  # holds its own copies before 3.11
        for name, redirect in redirects.items():
            original = getattr(os, name)
            hooked = self._hooked(original, redirect)
            setattr(os, name, hooked)
            for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                if original in abilities:
                    abilities.add(hooked)
            if hasattr(accessor, name):
                is_io = getattr(accessor, name) is not original and name == "open"
                setattr(accessor, name, io.open if is_io else hooked)
        shutil.rmtree = self._hooked(shutil.rmtree, self._remove_folder)

    def start(self, root: str, scratch: str, folders: list[str]) -> None:
        """Open a view in which the small files of `folders` are copies."""
        self.scratch = scratch
        os.mkdir(root)
        for name in os.listdir("/"):
            os.symlink(f"/{name}", f"{root}/{name}")
        self.root = root
        for folder in folders:
            self.privately(self._copy_small_files, folder)

    def privately(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call a function with redirection off."""
        was, self._busy.now = getattr(self._busy, "now", False), True
        try:
            return function(*args, **kwargs)
        finally:
            self._busy.now = was

    def flush(self) -> None:
        for file in list(self._writers):
            if not file.closed:
                file.flush()

    # The methods below look at the real file system, so they are for use with redirection off.

    def real(self, path: Any) -> str:
        """The user's file that a path stands for."""
        path = os.path.realpath(os.fsdecode(path))
        return path[len(self.root) :] or "/" if self._is_private(path) else path

    def folder(self, path: Any) -> str:
        """The view's own copy of a folder."""
        real = self.real(path)
        mine = self.root + real
        if self._is_exempt(real):
            return real
        if real != "/":
            self.folder(os.path.dirname(real))
        if os.path.islink(mine) and os.path.isdir(real):
            os.unlink(mine)
            os.mkdir(mine)
            for entry in _entries(real):
                # The user's own links must lead through the view too.
                to = self.root + os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                os.symlink(to, f"{mine}/{entry.name}")
        return mine

    def for_writing(self, path: Any, keep: bool = True) -> str:
        """Where a write may go. `keep` starts it with the real file's contents."""
        real = self.real(path)
        if self._is_exempt(real):
            return os.fsdecode(path)
        mine = self._entry(real)
        if os.path.isdir(mine):
            self._copy_small_files(real)
        elif os.path.islink(mine):
            os.unlink(mine)
            if keep and os.path.isfile(real):
                shutil.copyfile(real, mine)
        self.written[real] = None
        return mine

    def for_reading(self, path: Any) -> Any:
        """Where a file is read from, noting that it was."""
        seen = self._seen(path)
        if not os.path.exists(seen):
            stand_in = self.stand_in(os.fsdecode(path))
            seen = self._seen(stand_in) if stand_in else seen
        real = self.real(seen)
        if real not in self.written and not self._is_exempt(real) and os.path.isfile(seen):
            self.read[real] = None
        return seen

    def substitute(self, real: str, replacement: str | None) -> None:
        """Show another file at a real path, or with None show nothing there."""
        mine = self._entry(real)
        if os.path.lexists(mine):
            os.unlink(mine)
        if replacement:
            os.rename(replacement, mine)

    def _seen(self, path: Any) -> Any:
        """An absolute path in a split folder is looked up in the view."""
        text = os.fsdecode(path)
        if not os.path.isabs(text) or text.startswith((self.scratch, *_DEVICES)):
            return path
        mine = self.root + os.path.normpath(text)
        return mine if self._is_private(os.path.realpath(mine)) else path

    def _entry(self, path: Any) -> str:
        """The view's own entry for a path, which may still be a link to the real file."""
        parent, name = os.path.split(os.path.abspath(os.fsdecode(path)))
        return os.path.join(self.folder(parent), name)

    def _is_private(self, path: str) -> bool:
        return (path + "/").startswith(self.root + "/")

    def _is_exempt(self, real: str) -> bool:
        return (real + "/").startswith((self.scratch + "/", *_DEVICES))

    def _copy_small_files(self, top: str) -> None:
        """Let native code overwrite results in place. Environments and big files stay links."""
        queue, entries, size = deque([top]), 0, 0
        while queue and entries < _MOST_ENTRIES:
            real = queue.popleft()
            mine = self.folder(real)
            for entry in _entries(real):
                entries += 1
                copy = f"{mine}/{entry.name}"
                if entry.is_dir(follow_symlinks=False):
                    if not (_is_environment(entry) or self._is_exempt(entry.path)):
                        queue.append(entry.path)
                elif entry.is_file(follow_symlinks=False) and os.path.islink(copy):
                    with suppress(FileNotFoundError):  # the user works on, or another probe does
                        length = entry.stat().st_size
                        small = length <= min(_LARGEST_COPY, _MOST_BYTES - size)
                        if small and entries < _MOST_ENTRIES and os.access(entry.path, os.R_OK):
                            size += length
                            os.unlink(copy)
                            shutil.copy2(entry.path, copy)

    def _hooked(self, original: Callable[..., Any], redirect: Callable[..., Any]) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            for name in ("file", "path", "src", "dst"):
                if name in kwargs:
                    args += (kwargs.pop(name),)
            by_descriptor = any(kwargs.get(f"{s}dir_fd") is not None for s in ("", "src_", "dst_"))
            is_path = bool(args) and isinstance(args[0], (str, bytes, os.PathLike))
            if not self.root or getattr(self._busy, "now", False) or by_descriptor or not is_path:
                return original(*args, **kwargs)
            return self.privately(redirect, original, *args, **kwargs)

        return _Unbound(original, call)

    def _open(self, call: Any, path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if not set(mode) & set("wax+"):
            return call(self.for_reading(path), mode, *args, **kwargs)
        file = call(self.for_writing(path, keep="w" not in mode), mode, *args, **kwargs)
        self._writers.add(file)
        return file

    def _open_descriptor(self, call: Any, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        if flags & _WRITE_FLAGS:
            return call(self.for_writing(path, keep=not flags & os.O_TRUNC), flags, *args, **kwargs)
        return call(self._seen(path), flags, *args, **kwargs)

    def _look(self, call: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return call(self._seen(path), *args, **kwargs)

    def _change(self, call: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return call(self.for_writing(path), *args, **kwargs)

    def _change_entry(self, call: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return call(self._entry(path), *args, **kwargs)

    def _move(self, call: Any, source: Any, target: Any, **kwargs: Any) -> Any:
        if os.path.isdir(self._entry(source)):
            self.folder(source)
        else:
            self.for_writing(source)  # or a later write would follow the moved link
        call(self._entry(source), self._entry(target), **kwargs)
        self.written[self.real(target)] = None

    def _remove_folder(self, call: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return call(self.folder(path), *args, **kwargs)


class _Unbound:
    """Like the built-in function that it replaces, this is no method when a class holds it."""

    def __init__(self, original: Callable[..., Any], call: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original)
        self._call = call

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:  # unreadable, or made by this run
        return []


def _is_environment(entry: os.DirEntry[str]) -> bool:
    marks = (f"{entry.path}/{mark}" for mark in ("pyvenv.cfg", "conda-meta"))
    return (
        entry.name.startswith(".") or entry.name in _NOT_COPIED or any(map(os.path.exists, marks))
    )
