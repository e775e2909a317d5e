"""The corpus, as programs with and without their leaks. See corpus/README.md."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.probe.sample_data import make_frames, write_data

CORPUS = Path(__file__).with_name("corpus")


@dataclass(frozen=True)
class Case:
    path: Path

    @property
    def name(self):
        return self.path.relative_to(CORPUS).as_posix()

    @property
    def files(self):
        return [self.path] if self.path.parent == CORPUS else sorted(self.path.parent.glob("*.py"))

    @property
    def source(self):
        return "\n".join(text for file in self.files for _, text in cells(file))

    def says(self, what):
        found = re.search(rf"^# {what}: (.*)", self.source, re.MULTILINE)
        return found[1] if found else ""

    @property
    def options(self):
        return shlex.split(self.says("probe"))

    @property
    def guilty(self):
        """The file, cell and line of each guilty line."""
        return {
            (file.relative_to(CORPUS).as_posix(), cell, number)
            for file in self.files
            for cell, text in cells(file)
            for number, line in enumerate(text.split("\n"), 1)
            if line.endswith("# LEAK")
        }

    def write(self, folder, leaky, seed=0, run=True):
        write_data(folder, make_frames(seed), self.source)
        for file in self.files:
            copy = folder / file.relative_to(CORPUS)
            copy.parent.mkdir(exist_ok=True)
            if file.suffix == ".py":
                copy.write_text(twin(file.read_text(), leaky))
                continue
            notebook = json.loads(file.read_text())
            for cell in notebook["cells"]:
                cell["source"] = twin("".join(cell["source"]), leaky)
            copy.write_text(json.dumps(notebook))
        if run and self.says("first"):
            subprocess.run([sys.executable, self.name], cwd=folder, check=True)


def cells(file):
    if file.suffix == ".py":
        return [(None, file.read_text())]
    numbered = enumerate(json.loads(file.read_text())["cells"], 1)
    return [(n, "".join(cell["source"])) for n, cell in numbered if cell["cell_type"] == "code"]


def twin(source, leaky):
    """The same lines, with none of the labels."""
    source = re.sub(r"(?m)^# (probe|truth|needs|first): .*", "", source)
    if leaky:
        return re.sub(r"(?m)  # LEAK$|^[ \t]*# FIX: .*", "", source)
    return re.sub(r"(?m)^.*# LEAK$|# FIX: ", "", source)


_PROGRAMS = [*CORPUS.glob("*.py"), *CORPUS.glob("*.ipynb"), *CORPUS.glob("*/train.py")]
CASES = [Case(path) for path in sorted(_PROGRAMS)]
