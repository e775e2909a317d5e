"""Tell the user's files from those of libraries."""

from __future__ import annotations

import functools
import os
import re
import sys
import sysconfig
from typing import Any, Iterable, Iterator

VIEW = "hindcheck-view"
READY = b"hindcheck-scratch "  # starts the line in which the server says where it listens
DEVICES = ("/dev", "/proc", "/sys")
SHARED_MEMORY = "/dev/shm"
_PACKAGES = re.compile(r"[/\\](site|dist)-packages[/\\]")
_OURS = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in (_OURS, os.path.dirname(os.__file__), sysconfig.get_path("stdlib"))
)


@functools.lru_cache(maxsize=None)
def is_users(path: str) -> bool:
    return not (path.startswith(("<", *_LIBRARIES)) or _PACKAGES.search(path))


def is_ours(path: str) -> bool:
    return path.startswith(_OURS + os.sep)


def is_under(path: str, folders: Iterable[str]) -> bool:
    """Whether a path is one of the folders, or lies within one."""
    return any((path + os.sep).startswith(folder.rstrip(os.sep) + os.sep) for folder in folders)


def is_device(path: str) -> bool:
    """Shared memory is no device: it holds ordinary files, and people keep data there."""
    return is_under(path, DEVICES) and not is_under(path, [SHARED_MEMORY])


def cache_folder() -> str:
    """Where libraries keep what they can make again, such as matplotlib's list of fonts."""
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return os.path.realpath(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual))


def real_name(path: str) -> str:
    """A path without the prefix of a run's private view, which differs from run to run."""
    return path.rpartition(f"/{VIEW}")[2]


def is_called_by_user() -> bool:
    """Whether the nearest caller that is not the probe's is the user's."""
    frame: Any = sys._getframe()
    while is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    return is_users(frame.f_code.co_filename)


def user_frames() -> Iterator[Any]:
    """Those that led here, innermost first."""
    frame: Any = sys._getframe()
    while frame:
        if is_users(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def user_stack() -> list[tuple[str, int]]:
    """The user's lines that led here, innermost first."""
    return [(real_name(frame.f_code.co_filename), frame.f_lineno) for frame in user_frames()]
