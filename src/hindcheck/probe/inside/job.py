"""One run of the user's program, in a process of its own, from orders to report."""

from __future__ import annotations

import builtins
import glob
import importlib.machinery
import inspect
import linecache
import operator
import os
import pickle
import re
import socket
import sys
import tempfile
import traceback
import types
from typing import Any, Callable

import numpy as np

from . import landlock, program, seeds
from .frames import Frames
from .overlay import Overlay
from .patching import when_imported, wrap
from .places import VIEW, is_called_by_user, is_users, real_name
from .rewrite import rewritten
from .sightings import Sightings
from .tracer import Tracer
from .yahoo import Yahoo

_DATA_FILE = re.compile(r"(?i)\.(csv|tsv|txt|dat|data|xlsx?|parquet|npy)(\.gz|\.zip)?$")
_PATH = re.compile(r"[^\n]{0,1000}(/[^\n/]*|\.\w{1,12})")


def run(folder: str, scratch: str, overlay: Overlay) -> None:
    with open(f"{folder}/orders", "rb") as file:
        orders = pickle.load(file)
    os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(dir=folder)
    landlock.write_only_under([scratch, "/dev", "/proc"])
    overlay.start(f"{folder}/{VIEW}", scratch, orders["folders"])
    for real, replacement in orders["files"].items():
        overlay.privately(overlay.substitute, real, replacement)
    os.chdir(orders["cwd"])

    job, process = _Job(orders, overlay), os.getpid()
    report = job.run()
    if os.getpid() == process:  # and not a child that the program forked
        overlay.flush()
        with open(f"{folder}/report", "wb") as file:
            pickle.dump(report, file, protocol=4)


class _Job:
    """Also the `__hindcheck__` that the rewritten code calls."""

    def __init__(self, orders: dict[str, Any], overlay: Overlay) -> None:
        self.orders, self.overlay = orders, overlay
        self.sightings = Sightings(orders["expressions"], orders["wanted"])
        self.frames = Frames(orders, overlay)
        self.optional: dict[str, None] = {}
        """Files that the program is prepared to do without. Some are caches."""
        self.stand_ins: dict[str, str] = {}
        self.leads: set[int] = set()
        self.code: list[str] = []

    def run(self) -> dict[str, Any]:
        self._prepare()
        tracer, error = Tracer(self.orders["watch"]), None
        try:
            with seeds.seeded(), tracer:
                self._run_program()
        except BaseException as raised:
            frames = traceback.extract_tb(raised.__traceback__)
            places = [(real_name(f.filename), f.lineno) for f in frames if is_users(f.filename)]
            error = (type(raised).__name__, str(raised), places[-1] if places else None)
        return {
            "error": error,
            "sightings": self.sightings.report(),
            "failures": self.sightings.failures,
            "splits": self.sightings.splits,
            "leads": self.leads,
            "code": "\n".join(self.code),
            "frames": self.frames.found,
            "framed": self.frames.paths,
            "read": list(self.overlay.read),
            "written": list(self.overlay.written),
            "optional": list(self.optional),
            "stand_ins": self.stand_ins,
            "trace": tracer.events,
            "guarded": landlock.version() > 0,
        }

    def _prepare(self) -> None:
        builtins.__hindcheck__ = self  # type: ignore[attr-defined]
        self.overlay.stand_in = self._stand_in
        self.frames.install()
        Yahoo(self.frames, self.orders["tables"]).install()
        wrap(importlib.machinery.SourceFileLoader, "get_code", self._import)
        for name, seed in seeds.LIBRARIES.items():
            if name not in sys.modules:
                when_imported(name, seed)
        when_imported("sklearn.model_selection", self._watch_splits)
        when_imported("joblib", lambda joblib: wrap(joblib.Memory, "cache", _uncached))
        when_imported("matplotlib", lambda matplotlib: wrap(matplotlib, "use", _nothing))
        when_imported("matplotlib.pyplot", lambda pyplot: wrap(pyplot, "pause", _nothing))
        when_imported("plotly.io", lambda plotly: wrap(plotly, "show", _nothing))
        if self.orders["offline"]:
            wrap(socket, "getaddrinfo", _refuse_network)
            self.frames.download = _refuse_network  # type: ignore[method-assign]

    def _run_program(self) -> None:
        path, function = self.overlay.root + self.orders["path"], self.orders["function"]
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
        self.sightings.scope("", scope, scope)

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
        self.code.append(source)
        tree = rewritten(source, filename, self.orders["expressions"], self.sightings.predicted)
        return compile(tree, filename, "exec", dont_inherit=True)

    def _stand_in(self, missing: str) -> str | None:
        """The user's copy of a data file that the program looks for on someone else's machine."""
        name, named = re.split(r"[/\\]", missing.partition("?")[0])[-1], self.orders["data"]
        if missing not in self.stand_ins and (_DATA_FILE.search(name) or "://" in missing):
            folder = glob.escape(os.path.dirname(self.orders["path"]))
            matches = [path for path in named if os.path.basename(path) == name]
            if not matches and re.match(r"/|\w:|\w+://", missing):
                matches = glob.glob(f"{folder}/{glob.escape(name)}")
                matches += glob.glob(f"{folder}/[Dd]ata/{glob.escape(name)}")
            if not matches and len(named) == 1 and named[0] not in self.overlay.read:
                matches = [] if self.overlay.real(missing) in self.optional else named
            if matches and self.overlay.real(missing) not in self.orders["files"]:
                self.stand_ins[missing] = matches[0]
        return self.stand_ins.get(missing)

    def _watch_splits(self, module: Any) -> None:
        def split(original: Callable[..., Any], *arrays: Any, **options: Any) -> Any:
            # Splitting the row numbers too tells where shuffled rows came from.
            *parts, _, held_out = original(*arrays, np.arange(np.shape(arrays[0])[0]), **options)
            self.sightings.splits.append(held_out)
            return parts

        def score_folds(
            original: Callable[..., Any], model: Any, *args: Any, **options: Any
        ) -> Any:
            scoring = options.get("scoring")
            if not is_called_by_user() or isinstance(scoring, (list, tuple, dict, set)):
                return original(model, *args, **options)
            scorer = sys.modules["sklearn.metrics"].check_scoring(model, scoring=scoring)

            def watched(fitted: Any, x: Any, y: Any) -> Any:
                self.sightings.metric("score", ("a fold", "y"), [x, y], fitted)
                return scorer(fitted, x, y)

            return original(model, *args, **{**options, "scoring": watched})

        wrap(module, "train_test_split", split)
        wrap(module, "cross_val_score", score_folds)
        wrap(module, "cross_validate", score_folds)

    # What the rewritten code calls.

    def leave(self, function: str, local: dict[str, Any], outer: dict[str, Any]) -> None:
        self.sightings.scope(function, local, outer)

    def metric(self, label: str, texts: Any, function: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            model = getattr(function, "__self__", None)
            self.sightings.metric(label, texts, [*args, *kwargs.values()], model)
            return function(*args, **kwargs)

        return call

    def by_hand(self, operation: str, texts: Any) -> Callable[..., Any]:
        return self.metric("", texts, getattr(operator, operation))

    def plot(self, function: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            self.sightings.plotted(args)
            return function(*args, **kwargs)

        return call

    def label(self, shift: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            periods = args[0] if args else kwargs.get("periods", 1)
            if isinstance(periods, int) and periods < 0:
                self.leads.add(-periods)
            return shift(*args, **kwargs)

        return call

    def check(self, function: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            for path in filter(_is_path, args[:1] or [getattr(function, "__self__", None)]):
                self.optional[self.overlay.privately(self.overlay.real, path)] = None
            return function(*args, **kwargs)

        return call

    def access(self, kind: str, trying: bool, function: Any) -> Callable[..., Any]:
        """Redirect the paths given to a call that may open them in native code."""

        def call(*args: Any, **kwargs: Any) -> Any:
            reading = kind == "read" or any(
                isinstance(each, str) and each == "r" for each in (*args, *kwargs.values())
            )

            def redirect(value: Any) -> Any:
                if not _is_path(value):
                    return value
                if reading:
                    if trying:
                        self.optional[self.overlay.real(value)] = None
                    new = self.overlay.for_reading(value)
                else:
                    new = self.overlay.for_writing(value, keep=kind == "open")
                return (
                    value if os.path.realpath(value) == os.path.realpath(new) else type(value)(new)
                )

            args = tuple(self.overlay.privately(redirect, each) for each in args)
            kwargs = {name: self.overlay.privately(redirect, v) for name, v in kwargs.items()}
            return function(*args, **kwargs)

        # The user's own functions are rewritten themselves.
        code = getattr(function, "__code__", None)
        return function if code and is_users(code.co_filename) else call


def _is_path(value: Any) -> bool:
    if isinstance(value, str):
        is_key = re.fullmatch(r"/\w*", value)  # of a table within an HDF file
        return bool(_PATH.fullmatch(value)) and "://" not in value and not is_key
    return isinstance(value, os.PathLike) and hasattr(value, "parts")


def _imitate_ipython(scope: dict[str, Any]) -> None:
    if "get_ipython" in scope:
        return
    from unittest.mock import MagicMock

    scope.update(get_ipython=MagicMock(), display=_nothing)
    sys.modules.setdefault("google.colab", MagicMock())
    sys.modules.setdefault("IPython.display", MagicMock())


def _uncached(cache: Any, memory: Any, function: Any = None, *args: Any, **kwargs: Any) -> Any:
    return cache(type(memory)(None), function, *args, **kwargs)


def _nothing(*args: Any, **kwargs: Any) -> None:
    return None


def _refuse_network(*args: Any, **kwargs: Any) -> Any:
    raise OSError("no network while the probe tries the program without a cached file")
