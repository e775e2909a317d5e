"""What each line of the user's code may write."""

from __future__ import annotations

import ast
import linecache
import re
from typing import Iterator, NamedTuple

RETURNED = "<returned>"
_COMMENT = re.compile(r"\s#\s.*")
_SIMPLE = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return)
_LOOPS = (ast.For, ast.While)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Statement(NamedTuple):
    line: int
    text: str
    writes: tuple[str, ...]
    loop: range | None
    """The lines of the loop, if the statement fills a list or an array piece by piece."""


def statements(filename: str) -> dict[int, Statement]:
    """The statement that each line belongs to."""
    lines = linecache.getlines(filename)
    try:
        tree = ast.parse("".join(lines))
    except SyntaxError:
        return {}
    found: dict[int, Statement] = {}
    for node, loop in _walk(tree, None):
        header = node.iter if isinstance(node, ast.For) else node
        span = range(node.lineno, (header.end_lineno or node.lineno) + 1)
        last = lines[span[-1] - 1].encode()[: header.end_col_offset].decode()  # less its comment
        earlier_lines = (_COMMENT.sub("", line) for line in lines[span.start - 1 : span[-1] - 1])
        text = " ".join(" ".join([*earlier_lines, last]).split())
        writes = tuple(dict.fromkeys(_writes(node)))
        statement = Statement(node.lineno, text, writes, loop if _accumulates(node) else None)
        for line in span:
            earlier = found.get(line, statement)  # `a = 1; b = 2`, or a loop on one line
            found[line] = statement._replace(writes=tuple({*earlier.writes, *writes}))
    return found


def _walk(parent: ast.AST, loop: range | None) -> Iterator[tuple[ast.stmt, range | None]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, (*_SIMPLE, ast.For)):
            yield node, loop
        if isinstance(node, _LOOPS):
            yield from _walk(node, range(node.lineno, (node.end_lineno or 0) + 1))
        elif not isinstance(node, ast.expr):
            yield from _walk(node, None if isinstance(node, _SCOPES) else loop)


def _writes(node: ast.stmt) -> Iterator[str]:
    if isinstance(node, ast.Return):
        yield RETURNED
    for each in ast.walk(node.target if isinstance(node, ast.For) else node):
        if isinstance(getattr(each, "ctx", None), ast.Store):
            yield from _root(each)
        elif isinstance(each, ast.Call) and isinstance(each.func, ast.Attribute):
            yield from _root(each.func)  # `scaler.fit(x)` writes `scaler`
            if each.func.attr == "shuffle" and each.args:
                yield from _root(each.args[0])


def _root(node: ast.AST) -> list[str]:
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return [node.id] if isinstance(node, ast.Name) else []


def _accumulates(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return getattr(node.value.func, "attr", "") in ("append", "extend")
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
        # `smooth[i] = ...`, as opposed to `frame[f"lag {i}"] = ...`
        place = ast.walk(node.targets[0].slice)
        return any(isinstance(each, ast.Name) and len(each.id) == 1 for each in place) and not any(
            isinstance(each, ast.JoinedStr) for each in ast.walk(node.targets[0].slice)
        )
    return False
