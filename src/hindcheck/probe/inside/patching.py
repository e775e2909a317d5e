"""Replace parts of other modules, now or once they are imported."""

from __future__ import annotations

import functools
import importlib.util
import sys
from contextlib import contextmanager
from typing import Any, Callable, Iterator


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """From now on, `owner.name(...)` calls `wrapper(original, ...)`, if `owner` has that name."""
    original = getattr(owner, name, None)
    if original is not None:

        @functools.wraps(original)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, wrapped)


def nothing(*args: Any, **kwargs: Any) -> None:
    """What a call that must have no effect is replaced with."""


def when_imported(name: str, action: Callable[[Any], object]) -> None:
    """Call `action(module)` as soon as the module is there, without importing it."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _AfterImport(name, action))


class _AfterImport:
    def __init__(self, name: str, action: Callable[[Any], object]) -> None:
        self.name, self.action, self.searching = name, action, False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self.name or self.searching:
            return None
        with replaced(self, "searching", True):
            spec = importlib.util.find_spec(name)
        if spec is not None:
            wrap(spec.loader, "exec_module", self._execute)
        return spec

    def _execute(self, execute: Callable[[Any], None], module: Any) -> None:
        execute(module)
        self.action(sys.modules[self.name])
