"""Probe a script, a notebook or a function in a file, as it is, in the user's interpreter."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path

from hindcheck._util.errors import AuditError
from hindcheck._util.options import flag, key
from hindcheck._util.wording import shown
from hindcheck.probe import notebook, stages
from hindcheck.probe.data.files import read_columns
from hindcheck.probe.inside.isolation.boundary import Access
from hindcheck.probe.inside.records import (
    NO_FILE,
    Job,
)
from hindcheck.probe.interpreter import Interpreter
from hindcheck.probe.isolation import certificates
from hindcheck.probe.options import ScriptOptions
from hindcheck.probe.program import Program
from hindcheck.probe.runner import Runner
from hindcheck.probe.script_runner import ScriptRunner


@dataclass(frozen=True)
class Script(ScriptOptions):
    """A program to probe: `train.py`, `study.ipynb` or `model.py:function`.

    It also takes the fields of `ScriptOptions` as keywords, which are the command's options. With
    `module` or `run`, there is no target.
    """

    target: str | os.PathLike[str] = ""
    _: KW_ONLY
    cwd: str | os.PathLike[str] | None = None
    """Where it runs, and what the other paths start from. A notebook runs in its own folder."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(map(bool, (self.target, self.module, self.run))) != 1:
            raise AuditError("Name one thing to probe: a file, -m MODULE or --run COMMAND.")

    @property
    def subject(self) -> str:
        return os.fspath(self.target) or self.run or f"-m {self.module}"

    @contextmanager
    def start(self) -> Iterator[Runner]:
        file, _, function = os.fspath(self.target).rpartition(":")
        if not file.endswith((".py", ".ipynb")):
            file, function = os.fspath(self.target) or self._module_file(), ""
        path, *data = (Path(self.cwd or "", each).resolve() for each in (file, *self.data))
        needed = [path, *data] if self.target else data
        if missing := [each for each in needed if not each.is_file()]:
            raise AuditError(f"There is no file {shown(missing[0])}.")
        python = self.python or sys.executable
        python = os.path.join(self.cwd or "", python) if os.sep in python else python  # noqa: PTH118
        notebooks = {str(path): notebook.code_cells(path)} if path.suffix == ".ipynb" else {}
        cells = list(notebooks.get(str(path), {}).values())
        cwd = path.parent if notebooks else Path(self.cwd or "").resolve()
        with Interpreter.of(python, path, cells) as interpreter, interpreter.folder() as recordings:
            certificates.authority(str(recordings))
            job = Job(
                path=str(path),
                cwd=str(cwd),
                access=Access(str(recordings)),
                folders=list(dict.fromkeys(map(str, (path.parent, cwd)))),
                function=function,
                module=self.module or "",
                command=self.run or "",
                environment=self._environment(python),
                site_folders=stages.site_folders(python, cwd) if self.run else (),
                arguments=list(self.arguments),
                expressions=[*self.forecast, *filter(None, [self.actual])],
                data=[str(each) for each in data],
                tables={each.stem: found for each in data if (found := read_columns(each))},
                notebooks=notebooks,
            )
            yield ScriptRunner(self, Program(self, job, interpreter), Path(self.cwd or ""))

    def _module_file(self) -> str:
        """Where the module is likely to be, for the libraries that it imports."""
        stem = (self.module or "").replace(".", "/")
        files = (f"{stem}.py", f"{stem}/__main__.py") if stem else ()
        return next((each for each in files if Path(self.cwd or "", each).is_file()), NO_FILE)

    def _environment(self, python: str) -> dict[str, str]:
        """A command finds the named interpreter as `python`."""
        if not (self.run and self.python):
            return {}
        folder = Path(shutil.which(python) or python).absolute().parent
        return {"PATH": f"{folder}{os.pathsep}{os.environ.get('PATH', '')}"}

    def replay(self, cut: str) -> str:
        words = ["hindcheck", "probe", *filter(None, [os.fspath(self.target)]), "--cut", cut]
        for option in fields(ScriptOptions):
            value = getattr(self, option.name)
            if isinstance(value, bool):
                words += [flag(key(option))] * (value != option.default)
            elif option.name != "arguments" and value != option.default:
                for each in value if isinstance(value, list | tuple) else [value]:
                    words += [flag(option.name), str(each)]
        command = shlex.join([*words, *(["--", *self.arguments] if self.arguments else [])])
        elsewhere = self.cwd and Path(self.cwd).resolve() != Path.cwd()
        return f"cd {shlex.quote(str(self.cwd))} && {command}" if elsewhere else command
