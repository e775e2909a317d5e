"""Load a script or a notebook as Python source."""

from __future__ import annotations

import ast
import json
import re
import tokenize

CELL = "#cell"
_PYTHON_CELLS = ("%%time", "%%capture", "%%prun")
_BARE_MAGIC = r"(?:pip|conda|ls|cd|pwd|cat|mkdir|matplotlib|load_ext)\b"
_MAGIC = re.compile(rf"(\s*)(?:([\w, ]+?)\s*=\s*)?([%!?].*|{_BARE_MAGIC}.*|[\w.]+\?\??\s*)$")


def sources(path: str) -> list[tuple[str, str]]:
    """What to run, in order, with a file name for each. Cells count from 1, text cells included."""
    if not path.endswith(".ipynb"):
        with tokenize.open(path) as file:
            return [(path, file.read())]
    with open(path, encoding="utf-8-sig") as file:
        notebook = json.load(file)
    return [
        (f"{path}{CELL}{number}", without_magics("".join(cell["source"])))
        for number, cell in enumerate(notebook["cells"], 1)
        if cell["cell_type"] == "code"
    ]


def without_magics(cell: str) -> str:
    """Plain Python on the same lines. Shell commands, and so installs, are not run."""
    lines = cell.split("\n")
    first = cell.lstrip()
    if first.startswith("%%") and not first.startswith(_PYTHON_CELLS):
        return ""
    # IPython forgives a cell that is indented as a whole.
    indent = cell[: len(cell) - len(first)].rpartition("\n")[2]
    lines = [line[len(indent) :] if line.startswith(indent) else line for line in lines]
    lines = ["" if line.strip() in ("ls", "pwd") else line for line in lines]
    # Only a line that Python rejects is a magic: `%` may also start a line within brackets.
    while True:
        try:
            ast.parse("\n".join(lines))
            return "\n".join(lines)
        except SyntaxError as error:
            number = min(error.lineno or 1, len(lines)) - 1
            magic = _MAGIC.match(lines[number])
            if not magic:
                return "\n".join(lines)
            indent_, target, command = magic.groups()
            python = _as_python(command)
            lines[number] = indent_ + (f"{target} = {python}" if target else python)
            while command.endswith("\\") and number + 1 < len(lines):
                number += 1
                command, lines[number] = lines[number], ""


def _as_python(magic: str) -> str:
    name, _, rest = magic.lstrip("%").partition(" ")
    rest = rest.strip()
    if name == "time" and rest:
        return rest
    if name == "cd" and rest:
        folder = repr(rest.strip("'\""))
        return f"__import__('os').path.isdir({folder}) and __import__('os').chdir({folder})"
    if name == "env" and re.search("[= ]", rest):
        variable, value = re.split("[= ]+", rest, maxsplit=1)
        return f"__import__('os').environ.update({{{variable!r}: {value!r}}})"
    if name == "run" and rest:
        return f"__hindcheck__.execute({rest.split()[0]!r}, globals())"
    return "[]"
