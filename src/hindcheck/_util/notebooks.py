"""Read a Jupyter notebook, and turn its cells into Python on the same lines.

nbformat and IPython are slow to import, so each is imported only once it is needed.
"""

import ast
import json
import re
import warnings
from functools import cache
from typing import Any, NamedTuple

# The code under these runs once among the notebook's variables, so it is as good as plain code.
_TRANSPARENT_CELLS = ("time", "prun", "capture")
_CELL_CALL = "get_ipython().run_cell_magic"
_LINE_CALL = "get_ipython().run_line_magic"
# In a cell of one line, IPython takes a magic without its `%`.
_BARE_MAGIC = re.compile(
    r"(pip|conda|ls|cd|pwd|cat|mkdir|cp|mv|rm|run|env|time|timeit|matplotlib|load_ext|whos?)"
    r"($|\s+(?![\s,(\[]|[-+*/|&]?=).*)"
)


class Notebook(NamedTuple):
    language: str
    cells: dict[int, str]
    """The code cells as they were typed. They count from 1, text cells included."""

    @property
    def is_python(self) -> bool:
        return self.language.lower().startswith("python")


def parse_notebook(text: str) -> Notebook:
    """The notebook that some JSON holds, in any version of the format. Raises `ValueError`."""
    import nbformat

    try:
        content = json.loads(text)
        if "cells" in content:  # one that a program wrote may lack what Jupyter always adds
            cells = [{"metadata": {}, **cell} for cell in content["cells"]]
            for cell in cells:
                cell |= {"outputs": []} if cell.get("cell_type") == "code" else {}
            content = {"nbformat": 4, "metadata": {}, **content, "cells": cells}
        with warnings.catch_warnings(action="ignore"):  # about ids that the cells lack
            notebook = nbformat.reads(json.dumps(content), as_version=4)  # type: ignore[no-untyped-call]
        language = notebook.metadata.get("kernelspec", {}).get("language") or "python"
        code = {
            number: "".join(cell.source)
            for number, cell in enumerate(notebook.cells, 1)
            if cell.cell_type == "code"
        }
    except Exception as error:  # nbformat fails in many ways on JSON of another shape
        raise ValueError(f"it is no Jupyter notebook ({error})") from error
    return Notebook(str(language), code)


def as_python(cell: str) -> str:
    """A cell as IPython would compile it, but with each statement on the line where it was typed.

    Magics and shell commands become calls on `get_ipython()`. The code under `%time`, `%%time`,
    `%%prun` and `%%capture` is taken out of its string. What IPython cannot read stays as it is.
    """
    code = re.sub(r"\A\s*\n", "", cell)
    margin = "\n" * (cell.count("\n") - code.count("\n"))
    if _BARE_MAGIC.fullmatch(code.strip()):
        code = f"%{code.strip()}"
    elif _is_python(code):
        return cell
    try:
        python: str = _transformer().transform_cell(code)
    except (SyntaxError, RuntimeError):
        return cell
    if not (code.lstrip().startswith("%%") and python.startswith(_CELL_CALL)):
        return margin + python
    name, line, body = ast.literal_eval(python.removeprefix(_CELL_CALL))
    if name in _TRANSPARENT_CELLS:
        return f"{margin}{_CELL_CALL}{(name, line, '')!r}\n{as_python(body)}"
    if name == "timeit":
        return f"{margin}{_CELL_CALL}{(name, line, as_python(body))!r}\n"
    return margin + python


def _is_python(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):  # their escapes, not ours
            ast.parse(code)
    except (SyntaxError, ValueError):
        return False
    return True


@cache
def _transformer() -> Any:
    from IPython.core.inputtransformer2 import TransformerManager

    class KeepingLines(TransformerManager):
        def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
            changed, new = super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]
            if changed:
                row = next(row for row, line in enumerate(new) if line != lines[row])
                # IPython joins a command that goes on over several lines.
                padding = ["\n"] * (len(lines) - len(new))
                new[row : row + 1] = [_untimed(new[row]), *padding]
            return changed, new

    return KeepingLines()  # type: ignore[no-untyped-call]


def _untimed(line: str) -> str:
    """With `%time`'s statement in the place of its call."""
    start, is_magic, arguments = line.partition(_LINE_CALL)
    if is_magic:
        name, statement = ast.literal_eval(arguments)
        if name == "time" and statement.strip():
            return f"{start}{statement.strip()}\n"
    return line
