"""The ways into a project that lead to forecasts: files, modules and commands. None is run."""

import ast
import configparser
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from hindcheck.codebase.files import UNREADABLE, read_text
from hindcheck.codebase.sources import Codebase, Source, called_name, code_of
from hindcheck.project.tasks import ShellTask, tasks_in

FORECAST = re.compile(r"pred|forecast|fcst|y_?hat|(?<![a-z])cv_|cutoff|backtest", re.IGNORECASE)
_MODELLING = re.compile(r"(fit|predict|forecast|cross_validation|polyfit|lstsq)(_\w+)?")
_STORAGE = re.compile(r"read_|load\w*\(|path|file|dir|config|\.get\(", re.IGNORECASE)
_CONSOLE_SCRIPT = re.compile(r"([\w.-]+)\s*=\s*([\w.]+):\w+")
# A task that does any of this is for upkeep, and the probe is not to repeat it unasked.
_UPKEEP = re.compile(
    r"(?<![\w./-])(pip3?|conda|install|sync|pytest|flake8|ruff|black|mypy|docker|git|ssh|scp|rsync"
    r"|aws|gsutil|kaggle|curl|wget|twine|sbatch|uvicorn|gunicorn|streamlit)(?![\w./-])"
)
_MAIN_TASK = re.compile(
    r"(?i)train|fit|predict|infer|cast|backtest|eval|score|model|pipeline|experiment|\b(all|run)\b"
)
_READING = re.compile(r"(read|scan)_\w+|load|loadtxt|genfromtxt|download|history|DataReader")
_MAY_NOT_FORECAST = "It may make no forecasts."
_WEB_APPS = {"streamlit", "fastapi", "flask", "gradio", "dash", "django"}


class EntryPoint(NamedTuple):
    key: str
    """Of a `[[probe]]`: pipeline, module or run."""
    value: str
    doubt: str = ""
    """Why it is only offered."""


@dataclass(frozen=True, eq=False)
class _File:
    path: PurePosixPath
    cells: Sequence[Source]
    root: PurePosixPath
    """The folder above its outermost package."""

    @property
    def module(self) -> str:
        """Its name for `import`, or for `python -m`."""
        parts = self.path.relative_to(self.root).with_suffix("").parts
        return ".".join(part for part in parts if part not in ("__init__", "__main__"))

    @cached_property
    def imports(self) -> set[str]:
        """The dotted names that it imports, of modules or of what is in them."""
        names = set()
        for node in (node for cell in self.cells for node in cell.nodes):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                package = self.path.parts[: -node.level] if node.level else ()
                base = [*package, *filter(None, [node.module])]
                names |= {".".join(base), *(".".join([*base, each.name]) for each in node.names)}
        return names

    @cached_property
    def packages(self) -> set[str]:
        """The first parts of the names that it imports absolutely."""
        nodes = [node for cell in self.cells for node in cell.nodes]
        names = [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
        names += [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
        return {name.partition(".")[0] for name in names}

    @property
    def must_be_a_module(self) -> bool:
        """Whether it would not find its own package, if it were run as a file."""
        nodes = (node for cell in self.cells for node in cell.nodes)
        is_relative = any(isinstance(node, ast.ImportFrom) and node.level for node in nodes)
        package, dot, _ = self.module.partition(".")
        finds_it = any("sys.path" in cell.text for cell in self.cells)
        needs_it = is_relative or (bool(dot) and package in self.packages and not finds_it)
        is_main = self.path.stem == "__main__" and bool(self.module)
        return self.path.suffix == ".py" and (is_main or needs_it)


def entry_points(codebase: Codebase) -> list[EntryPoint]:
    """What to probe. Whatever another of them runs, or may not work as it stands, has a doubt."""
    project = _Project(codebase)
    commands, covered = project.commands()
    programs = [(file, project.way_into(file)) for file in project.programs]
    programs += project.console_scripts()
    # Names can show that a program forecasts, but not that it does not. So these are offered.
    programs += [
        (file, project.way_into(file)._replace(doubt=_MAY_NOT_FORECAST))
        for file in project.other_readers
        if file not in covered
    ]
    return commands + [
        found._replace(doubt=f"`{covered[file]}` runs it.") if file in covered else found
        for file, found in programs
    ]


class _Project:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.packages = {file.parent for file in codebase.files if file.name == "__init__.py"}
        self.files = [
            self._file(path, list(cells))
            for path, cells in groupby(codebase.main_sources, lambda source: source.file)
        ]
        self.by_name: dict[str, list[_File]] = {}
        for file in (each for each in self.files if each.path.suffix == ".py"):
            parts = file.path.with_suffix("").parts
            parts = parts[:-1] if file.path.stem == "__init__" else parts
            for start in range(len(parts)):  # Any of its folders may be on the path.
                self.by_name.setdefault(".".join(parts[start:]), []).append(file)
        self.importers: dict[_File, list[_File]] = {file: [] for file in self.files}
        for file in self.files:
            for used in {each for name in file.imports for each in self._named(name, file)}:
                self.importers[used].append(file)
        self.forecasting = {file for file in self.files if any(map(_forecasts, file.cells))}
        waiting = [file for file in self.files if any(map(_models, file.cells))]
        reached = set(waiting)
        while waiting:
            new = set(self.importers[waiting.pop()]) - reached
            reached |= new
            waiting += new
        self.forecasting |= reached
        self.programs = [
            file for file in self.files if file in self.forecasting and any(map(_runs, file.cells))
        ]

    @property
    def other_readers(self) -> list[_File]:
        """The other programs that read data, such as a strategy or a hand-written model."""
        return [
            file
            for file in self.files
            if file not in self.forecasting
            and not self.importers[file]
            and any(map(_runs, file.cells))
            and any(map(_reads_data, file.cells))
        ]

    def _file(self, path: PurePosixPath, cells: Sequence[Source]) -> _File:
        root = path.parent
        while root in self.packages and root != root.parent:
            root = root.parent
        file = _File(path, cells, root)
        # A package needs no __init__.py, if what is in it imports it by its name.
        is_within = (
            len(path.parts) > 1 and path.parts[0] in file.packages and path.parts[0] != path.stem
        )
        return _File(path, cells, PurePosixPath()) if is_within else file

    def _named(self, module: str, importer: _File | None = None) -> list[_File]:
        """The files that a name may stand for. One beside the importer hides the others."""
        found = [file for file in self.by_name.get(module, ()) if file is not importer]
        beside = [file for file in found if importer and file.path.parent == importer.path.parent]
        whole = [file for file in found if module.count(".") >= file.module.count(".")]
        return beside or whole

    def way_into(self, file: _File) -> EntryPoint:
        doubt = "Another file imports it." if self.importers[file] else self._arguments(file)
        doubt = doubt or ("It is a web app." if file.packages & _WEB_APPS else "")
        if not file.must_be_a_module:
            return EntryPoint("pipeline", str(file.path), doubt)
        if file.root == PurePosixPath():
            return EntryPoint("module", file.module, doubt)
        command = f"PYTHONPATH={shlex.quote(str(file.root))} python -m {shlex.quote(file.module)}"
        return EntryPoint("run", command, doubt)

    def _arguments(self, file: _File) -> str:
        """A doubt, if it or the file that it hands over to must be given arguments."""
        parsers = [file]
        if file.path.stem == "__main__":
            parsers += [each for name in file.imports for each in self._named(name, file)]
        needs = any(_needs_arguments(cell) for each in parsers for cell in each.cells)
        return "It needs arguments." if needs else ""

    def console_scripts(self) -> Iterator[tuple[_File, EntryPoint]]:
        for name, file in self._scripts.items():
            users = [each for each in (file, *self.importers[file]) if each in self.programs]
            listed = [each for each in users if not self.importers[each]]
            doubt = f"It is another way into {listed[0].path}." if listed else self._arguments(file)
            yield file, EntryPoint("run", shlex.quote(name), doubt)

    @cached_property
    def _scripts(self) -> dict[str, _File]:
        declared = _declared_scripts(self.codebase).items()
        named = ((name, file) for name, module in declared for file in self._named(module))
        return {name: file for name, file in named if file in self.forecasting}

    def commands(self) -> tuple[list[EntryPoint], dict[_File, str]]:
        """The tasks that lead to forecasts, and the one that is listed for each file they run."""
        tasks = {
            task.command: (task, files)
            for task in tasks_in(self.codebase.root, self.codebase.files)
            if (files := self._run_by(task)) & self.forecasting or self._runs_other_code(task)
        }
        found: dict[str, EntryPoint] = {}
        listed: list[ShellTask] = []
        covered: dict[_File, str] = {}
        for task, files in sorted(tasks.values(), key=lambda each: -len(each[0].lines)):
            upkeep = next(filter(None, map(_UPKEEP.search, task.lines)), None)
            whole = next((each for each in listed if set(task.lines) <= set(each.lines)), None)
            doubt = task.doubt or (f"It also runs {upkeep[0]}." if upkeep else "")
            # One program may serve many tasks, of which some only fetch or describe the data.
            is_direct = any(_forecasts(cell) for file in files for cell in file.cells)
            is_shared = any(_has_subcommands(cell) for file in files for cell in file.cells)
            if files and (is_shared or not is_direct) and not _MAIN_TASK.search(task.command):
                doubt = doubt or _MAY_NOT_FORECAST
            doubt = f"`{whole.command}` does the same, or more." if whole else doubt
            if len(task.lines) == 1 and task.lines[0].endswith(".py") and files <= {*self.programs}:
                continue  # The file itself is listed, which is quicker to probe.
            if not doubt:
                listed.append(task)
                covered |= dict.fromkeys(files, task.command)
            found[task.command] = EntryPoint("run", task.command, doubt)
        return [found[command] for command in tasks if command in found], covered

    def _run_by(self, task: ShellTask) -> set[_File]:
        text = "\n".join(task.lines)
        paths = re.findall(r"[\w./-]+\.(?:py|ipynb)\b", text)
        ends = {f"/{path.lstrip('./')}" for path in paths}
        files = {file for file in self.files if f"/{file.path}".endswith(tuple(ends))}
        for module in re.findall(r"(?<!\S)-m\s+([\w.]+)", text):
            files.update(self._named(f"{module}.__main__") or self._named(module))
        for name, file in self._scripts.items():
            if re.search(rf"(?m)(^|[;&:]|\brun)\s*{re.escape(name)}(?!\S)", text):
                files.add(file)
        return files

    def _runs_other_code(self, task: ShellTask) -> bool:
        """Whether it runs a script in another language that speaks of forecasts."""
        for file in self._other_code:
            if any(file.name in line for line in task.lines):
                with suppress(*UNREADABLE):
                    if FORECAST.search(read_text(self.codebase.root / file)):
                        return True
        return False

    @cached_property
    def _other_code(self) -> Sequence[PurePosixPath]:
        return self.codebase.other_code


def _declared_scripts(codebase: Codebase) -> Mapping[str, str]:
    """The module of each console script."""
    lines = []
    with suppress(*UNREADABLE):
        settings = tomllib.loads(read_text(codebase.root / "pyproject.toml"))
        for table in (settings.get("project", {}), settings.get("tool", {}).get("poetry", {})):
            lines += [f"{name} = {target}" for name, target in table.get("scripts", {}).items()]
    with suppress(configparser.Error, *UNREADABLE):
        parser = configparser.ConfigParser()
        parser.read_string(read_text(codebase.root / "setup.cfg"))
        lines += parser["options.entry_points"]["console_scripts"].splitlines()
    for source in codebase.sources:
        if str(source.file) == "setup.py" and "console_scripts" in source.text:
            lines += [str(node.value) for node in source.nodes if isinstance(node, ast.Constant)]
    return dict(found for line in lines for found in _CONSOLE_SCRIPT.findall(line))


def _needs_arguments(source: Source) -> bool:
    """Of argparse or click, or in `sys.argv`."""
    for node in source.nodes:
        if isinstance(node, ast.Subscript) and code_of(node.value) == "sys.argv":
            is_checked = "len(sys.argv)" in source.text
            if getattr(node.slice, "value", 0) and not is_checked:
                return True
        elif isinstance(node, ast.Call):
            name, given = (
                called_name(node),
                {each.arg: code_of(each.value) for each in node.keywords},
            )
            first = getattr(node.args[0], "value", "-") if node.args else "-"
            is_optional = "default" in given or given.get("nargs") in ("'?'", "'*'")
            is_positional = not (str(first).startswith("-") or is_optional)
            is_required = given.get("required") == "True" or (is_positional and name != "option")
            if name in ("add_argument", "argument", "option") and is_required:
                return True
    return _has_subcommands(source)


def _has_subcommands(source: Source) -> bool:
    """By argparse, click or Typer."""
    names = [called_name(node) for node in source.nodes if isinstance(node, ast.Call)]
    return "add_subparsers" in names or names.count("command") > 1


def _models(source: Source) -> bool:
    calls = (node for node in source.nodes if isinstance(node, ast.Call))
    return any(_MODELLING.fullmatch(called_name(call)) for call in calls)


def _reads_data(source: Source) -> bool:
    calls = (node for node in source.nodes if isinstance(node, ast.Call))
    return any(_READING.fullmatch(called_name(call)) for call in calls)


def _forecasts(source: Source) -> bool:
    """Whether it fits or predicts, or computes something that it calls a forecast."""
    return _models(source) or any(
        isinstance(node, ast.Assign)
        and _is_computed(node.value)
        and FORECAST.search(code_of(node.targets[0]))
        and not _STORAGE.search(code_of(node))
        for node in source.nodes
    )


def _is_computed(value: ast.expr) -> bool:
    """By a call or by arithmetic, of which it may be a part, as in `(a + b).iloc[300:]`."""
    if isinstance(value, ast.Subscript | ast.Attribute):
        return _is_computed(value.value)
    return isinstance(value, ast.Call | ast.BinOp)


def _runs(source: Source) -> bool:
    """Whether it does something when run, beyond defining things."""
    acting = (ast.Expr, ast.If, ast.For, ast.While, ast.With, ast.Try)
    return any(
        isinstance(node, ast.Call)
        and (
            isinstance(statement, acting)
            or _MODELLING.fullmatch(called_name(node))
            or "read" in called_name(node)
        )
        for statement in (source.tree.body if source.tree else [])
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        for node in ast.walk(statement)
    )
