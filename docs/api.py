"""Write the API reference from the code: `python docs/api.py > docs/api.md`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import is_dataclass
from itertools import pairwise

import hindcheck
from hindcheck import probe, stats

HEAD = """# API reference

Written from the docstrings by `python docs/api.py > docs/api.md`. A test fails if it is stale.
Where a function takes a command's options as keywords, `hindcheck COMMAND --help` lists them."""


def reference() -> str:
    top = sorted({*hindcheck.__all__, "backtest_tests"}, key=lambda name: (name.lower(), name))
    modules = {
        hindcheck: top,
        probe: [name for name in probe.__all__ if name not in top],
        stats: stats.__all__,
    }
    blocks = [HEAD]
    for module, names in modules.items():
        blocks.append(f"## `{module.__name__}`")
        for name in names:
            blocks += entry(name, getattr(module, name))
    return "\n\n".join(block for block in blocks if block) + "\n"


def entry(name: str, value: object) -> Iterator[str]:
    if not (inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))):
        return
    node = definition(value)
    yield f"### `{name}`"
    if isinstance(node, ast.FunctionDef):
        yield f"```text\n{signature(node)}\n```"
    yield ast.get_docstring(node) or ""
    if isinstance(node, ast.ClassDef):
        bases = [base for base in value.__mro__[:0:-1] if is_dataclass(base)]
        rows = [row for each in (*map(definition, bases), node) for row in members(each)]
        yield "\n".join(["| Member | Meaning |", "|---|---|", *rows]) if rows else ""


def definition(value: object) -> ast.stmt:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def signature(function: ast.FunctionDef) -> str:
    """Without annotations, which an editor shows and which would bury the names."""
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(function.args))
    return f"{function.name}({arguments})"


def members(cls: ast.ClassDef) -> Iterator[str]:
    """Public fields and methods, each with the first paragraph of its docstring or its help."""
    for node, following in pairwise([*cls.body, None]):
        if isinstance(node, ast.FunctionDef):
            is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
            name, text = node.name if is_property else signature(node), ast.get_docstring(node)
        elif isinstance(node, ast.AnnAssign | ast.Assign):
            name, text = ast.unparse(getattr(node, "target", None) or node.targets[0]), ""
            if isinstance(following, ast.Expr):
                text = following.value.value
            elif isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "option":
                text = ast.literal_eval(node.value.args[1])
        else:
            continue
        if not name.startswith("_") and "repr=False" not in ast.unparse(node):
            meaning = " ".join((text or "").partition("\n\n")[0].split()).replace("|", "\\|")
            yield f"| `{name}` | {meaning} |"


if __name__ == "__main__":
    print(reference(), end="")
