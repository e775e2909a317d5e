"""Run a script, a notebook or a function in a file, with all of the user's code rewritten."""

from __future__ import annotations

import importlib.machinery
import inspect
import linecache
import marshal
import os
import sys
import types
from typing import Any, Callable

from . import program
from .frames import Frames
from .patching import nothing, wrap
from .places import is_users
from .rewrite import rewritten
from .sightings import Sightings


class Execution:
    def __init__(self, orders: dict[str, Any], sightings: Sightings, frames: Frames) -> None:
        self.orders, self.sightings, self.frames = orders, sightings, frames
        self.compiled: dict[str, tuple[bytes, set[str]]] = {}
        """By its source, the code that earlier runs did not rewrite, and its `predicted`."""

    def run(self, path: str) -> dict[str, Any]:
        """The program's variables, as it leaves them."""
        wrap(importlib.machinery.SourceFileLoader, "get_code", self._import)
        function = self.orders["function"]
        stem = os.path.splitext(os.path.basename(path))[0]
        module = types.ModuleType(stem if function else "__main__")
        sys.modules[module.__name__] = module
        sys.argv = [path, *self.orders["arguments"]]
        sys.path.insert(0, os.path.dirname(path))
        scope = vars(module)
        scope["__file__"] = path
        if function:
            sys.path.append(os.getcwd())
        try:
            self.execute(path, scope)
            if function:
                self._call(function, scope)
        except SystemExit as stop:
            if stop.code:
                raise
        return scope

    def _call(self, function: str, scope: dict[str, Any]) -> None:
        call, tables = eval(function, scope), self.orders["tables"]
        parameters = inspect.signature(call).parameters.values()
        if not tables and any(p.default is p.empty and p.kind < 2 for p in parameters):
            raise TypeError(f"{function} takes data. Name a file of it with --data.")
        frames = [
            self.frames.serve(name, sys.modules["pandas"].DataFrame(columns))
            for name, columns in list(tables.items())[: len(parameters)]
        ]
        self.sightings.returned(function, call(*frames))

    def execute(self, path: str, scope: dict[str, Any]) -> None:
        for filename, source in program.sources(os.path.abspath(path)):
            if program.CELL in filename or "get_ipython()." in source:
                _imitate_ipython(scope)
            linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
            exec(self._compile(source, filename), scope)

    def _import(self, get_code: Callable[..., Any], loader: Any, name: str) -> Any:
        if not is_users(loader.path):
            return get_code(loader, name)
        return self._compile(loader.get_source(name), loader.path)

    def _compile(self, source: str, filename: str) -> types.CodeType:
        """Rewriting takes longer than many a run, so later runs are handed the first one's."""
        predicted = self.sightings.predicted
        if source in self.orders["compiled"]:
            code, names = self.orders["compiled"][source]
            predicted.update(names)
            return _renamed(marshal.loads(code), filename)
        tree = rewritten(source, filename, self.orders["expressions"], predicted)
        fresh = compile(tree, filename, "exec", dont_inherit=True)
        self.compiled[source] = marshal.dumps(fresh), set(predicted)
        return fresh


def _renamed(code: types.CodeType, filename: str) -> types.CodeType:
    """Each run sees the user's files at another path."""
    parts = (_renamed(c, filename) if isinstance(c, types.CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=filename, co_consts=tuple(parts))


def _imitate_ipython(scope: dict[str, Any]) -> None:
    if "get_ipython" in scope:
        return
    from unittest.mock import MagicMock

    scope.update(get_ipython=MagicMock(), display=nothing)
    sys.modules.setdefault("google.colab", MagicMock())
    sys.modules.setdefault("IPython.display", MagicMock())
