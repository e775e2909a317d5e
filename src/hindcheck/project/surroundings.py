"""Tell whether the files, folders, variables and packages that a probe used are as they were.

The kinds are those of `probe.inside.footprint`. Contents count and times do not, so a fresh
checkout and a fresh install of the same versions change nothing.
"""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple

# Native code reads these, unseen.
_ALWAYS_READ = re.compile(
    r"PATH|HOME|TZ|LANG|(PYTHON|LC_|LD_|DYLD_|OMP_|MKL_|OPENBLAS_|NPY_|TF_|XLA_|CUDA_|ARROW_"
    r"|POLARS_|ONEDNN_|ATEN_|HINDCHECK_WITHOUT).*"
)
# These name the terminal, the command or the CI job, and count only if they are read by name.
_OF_THE_SESSION = re.compile(
    r"_|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|HOSTNAME"
    r"|(PYTEST|GITHUB|RUNNER|ACTIONS|CI|SSH|TERM|TMUX|XDG_SESSION|VSCODE)(_.*)?|HINDCHECK_CACHE"
)
# threadpoolctl sets these in this process, when a probe imports it.
_SET_BY_IMPORTS = {"KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"}
_MADE_BY_TOOLS = {"__pycache__", ".pytest_cache", ".git"}
_MODULE = re.compile(r"\w+(\.py|\.pyc|(\.[\w-]+)?\.so)|.*\.(pth|egg-link|(dist|egg)-info)")
_ASKS_THE_DATE = re.compile(rb"\b(today|now|utcnow|localtime|gmtime|current_date)\b\s*[('\"\\]")
_ASKS_FOR_AGES = re.compile(rb"(get|st_)[mc]time")
_CODE = (".py", ".ipynb", ".R", ".sql", ".sh")
_LARGEST_HASHED = 2**30  # A larger file is known by its size, its place and its times alone.
_MOST_IN_A_TREE = 100_000


class Mark(NamedTuple):
    """How one thing was. While a file's `signature` is the same, it need not be read again."""

    kind: str
    name: str
    digest: str
    signature: str = ""


class Unsettled(Exception):
    """Something changed while the probe ran, or is too large to be looked at."""


def marks_of(found: Collection[tuple[str, str]], since: int) -> list[Mark]:
    """`since` is when the probe began, in nanoseconds. Raises `Unsettled`."""
    read = [name for kind, name in found if kind == "read"]
    code = b"".join(_contents(name) for name in read if name.endswith(_CODE))
    things = {each for each in found if each[0] not in ("variable", "library")}
    things |= {("looked", name + log) for name in read for log in ("-wal", ".wal")}
    if _ASKS_THE_DATE.search(code):
        things.add(("date", ""))
    if _ASKS_FOR_AGES.search(code):
        things |= {("age", name) for kind, name in found if kind in ("read", "looked", "listed")}
    for kind in ("variable", "library"):  # One digest of all the values gives away no secret.
        things.add((kind, "\0".join(sorted(name for each, name in found if each == kind))))
    marks = [Mark(*each, _digest(*each), _signature(*each)) for each in sorted(things)]
    for kind, name in found:
        with suppress(OSError):
            # A package's folder changes whenever anything is made in it, but so would its listing.
            is_file_or_list = kind in ("read", "listed", "library") or "-packages" in name
            if is_file_or_list and _has_changed(Path(name), since, kind == "modules"):
                raise Unsettled(name)
    return marks


def _has_changed(path: Path, since: int, holds_modules: bool) -> bool:
    """The first import from a fresh install makes a `__pycache__`, which is no change."""

    def is_new(each: Path) -> bool:
        return each.stat().st_ctime_ns >= since

    if holds_modules and is_new(path):
        new = [each.name for each in path.iterdir() if is_new(each)]
        return "__pycache__" not in new or any(map(_MODULE.fullmatch, new))
    return is_new(path)


def is_unchanged(mark: Mark) -> bool:
    kind, name, digest, signature = mark
    with suppress(Unsettled):
        return bool(signature and signature == _signature(kind, name)) or digest == _digest(
            kind, name
        )
    return False


def digest_of(parts: Iterable[object]) -> str:
    return hashlib.sha256(ascii(list(parts)).encode()).hexdigest()


def _signature(kind: str, name: str) -> str:
    with suppress(OSError):
        if kind == "read":
            found = Path(name).stat()
            return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
    return ""


def _digest(kind: str, name: str) -> str:
    try:
        return digest_of(_STATES[kind](name))
    except OSError as error:
        return f"error {error.errno}"


def _contents(name: str) -> bytes:
    with suppress(OSError):
        return Path(name).read_bytes()
    return b""


def _file(name: str) -> Iterator[object]:
    found = Path(name).stat()
    if stat.S_ISDIR(found.st_mode):
        yield from _listing(name)
    elif not stat.S_ISREG(found.st_mode):
        raise Unsettled(name)  # A pipe gives something else each time.
    elif found.st_size > _LARGEST_HASHED:
        yield _signature("read", name)
    else:
        with Path(name).open("rb") as file:
            yield hashlib.file_digest(file, "sha256").hexdigest()


def _presence(name: str) -> Iterator[object]:
    found = Path(name).stat()
    yield "folder" if stat.S_ISDIR(found.st_mode) else found.st_size


def _entries(folder: str) -> list[os.DirEntry[str]]:
    entries = (each for each in os.scandir(folder) if each.name not in _MADE_BY_TOOLS)
    return sorted(entries, key=lambda entry: entry.name)


def _listing(folder: str) -> Iterator[object]:
    return ((each.name, each.is_dir()) for each in _entries(folder))


def _ages(name: str) -> Iterator[object]:
    paths = [each.path for each in _entries(name)] if Path(name).is_dir() else [name]
    return (Path(each).lstat().st_mtime_ns for each in paths)


def _tree(top: str) -> Iterator[object]:
    """Every name beneath a folder, and every program, but for hidden folders and environments."""
    waiting, count = [top], 0
    while waiting:
        for entry in _entries(waiting.pop()):
            if (count := count + 1) > _MOST_IN_A_TREE:
                raise Unsettled(top)
            yield entry.path
            if entry.is_dir(follow_symlinks=False):
                if not (entry.name.startswith(".") or Path(entry.path, "pyvenv.cfg").exists()):
                    waiting.append(entry.path)
            elif entry.is_file() and entry.stat().st_mode & stat.S_IXUSR:
                yield from _file(entry.path)


def _modules(folder: str) -> Iterator[object]:
    """What can be imported from a folder. An installed package's record has each file's hash."""
    for entry in _entries(folder):
        if _MODULE.fullmatch(entry.name) or Path(entry.path, "__init__.py").exists():
            yield entry.name
            if entry.name.endswith((".dist-info", ".pth")):
                record = entry.path if entry.is_file() else f"{entry.path}/RECORD"
                yield hashlib.sha256(_contents(record)).hexdigest()


def _libraries(names: str) -> Iterator[object]:
    """A file that was edited in place has another size, or is newer than the last install."""

    @cache
    def installed(folder: str) -> float:
        records = (each for each in os.scandir(folder) if each.name.endswith(".dist-info"))
        return max((each.stat().st_mtime for each in records), default=0)

    for name in filter(None, names.split("\0")):
        found, (start, packages, _) = os.stat(name), name.partition("-packages/")  # noqa: PTH116
        is_edited = bool(packages) and found.st_mtime > installed(start + packages)
        yield found.st_size, is_edited and found.st_mtime_ns


def _variables(names: str) -> Iterator[object]:
    wanted = {*filter(None, names.split("\0")), *filter(_ALWAYS_READ.fullmatch, os.environ)}
    return ((name, os.environ.get(name)) for name in sorted(wanted - _SET_BY_IMPORTS))


def _environment(_: str) -> Iterator[object]:
    names = sorted(os.environ.keys() - _SET_BY_IMPORTS)
    return ((name, os.environ[name]) for name in names if not _OF_THE_SESSION.fullmatch(name))


_STATES: dict[str, Callable[[str], Iterable[object]]] = {
    "read": _file,
    "looked": _presence,
    "listed": _listing,
    "tree": _tree,
    "modules": _modules,
    "library": _libraries,
    "python": lambda name: [os.path.realpath(name), *_presence(name)],
    "variable": _variables,
    "environment": _environment,
    "age": _ages,
    "date": lambda _: [date.today()],
}
