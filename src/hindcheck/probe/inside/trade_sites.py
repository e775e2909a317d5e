"""Have the user's code show `trades` its arithmetic, its totals and its loops.

No operator is replaced. `a * b` becomes `left(site, a) * right(site, b)`, which return what they
are given. The places are found in the source, so other rewriting of the tree does not hide them.
"""

from __future__ import annotations

import ast
from typing import Any, Callable, Dict, Iterable, Iterator

from .flow import Span, span_of
from .spelling import Spelling, compiles

HOOK = "__hindcheck_trades__"
PRODUCTS = ("mul", "multiply", "dot", "matmul")
CHOICES = ("where", "mask")
RUNNING_TOTALS = ("cumsum", "cumprod", "nancumsum", "nancumprod", "prod", "nanprod")
TOTALS = (*RUNNING_TOTALS, "sum", "nansum", "mean", "nanmean")
COMPILED = "compiled"
"""The operation of a call to code that numba compiles, of which only the results show."""
_PLACES = ("argmax", "argmin", "nanargmax", "nanargmin", "idxmax", "idxmin")
_SORTS = ("sort", "sorted", "argsort", "sort_values", "nlargest", "nsmallest")
PICKS = ("max", "min", "nanmax", "nanmin", "amax", "amin", *_SORTS, *_PLACES)
_REPORTS_A_SEARCH = "best_score_"

_OPERATORS = {ast.Mult: "*", ast.MatMult: "@", ast.Div: "/", ast.FloorDiv: "/", ast.Sub: "-"}
_IN_PLACE = {ast.Mult: "*", ast.Add: "+=", ast.Sub: "+="}
_NO_VALUES = (ast.JoinedStr, ast.FormattedValue, ast.Starred, ast.Slice)

_Wrappers = Dict[Span, Callable[[ast.expr], ast.expr]]


def watched(tree: ast.Module, source: str) -> ast.Module:
    """The tree of `source`, with calls to the hooks."""
    plain = ast.parse(source)
    finder = _Finder(source, plain)
    finder.visit(plain)
    return ast.fix_missing_locations(_Wrapper(finder.wrappers, finder.whiles).visit(tree))  # type: ignore[no-any-return]


class _Finder(ast.NodeVisitor):
    """Notes how each expression is to be wrapped. A site is an operation and two texts."""

    def __init__(self, source: str, tree: ast.AST) -> None:
        self.wrappers: _Wrappers = {}
        self.whiles: set[Span] = set()
        self._conditions = 0
        self._spelling = Spelling(source, tree)
        self._text = self._spelling.text
        functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
        self._compiled = {each.name for each in functions if self._spelling.is_compiled(each)}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        if not self._spelling.is_compiled(node):
            self.generic_visit(node)

    def visit_If(self, node: ast.If) -> None:
        self._conditions += 1
        self.generic_visit(node)
        self._conditions -= 1
        if score := _score_of_a_record(node):
            site = _site("if", self._text(node.test))
            self._wrap(score, "left", site)
            self._wrap(node.test, "record", site)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.generic_visit(node)
        if node.attr == _REPORTS_A_SEARCH:
            self._wrap(node.value, "reported")

    def visit_comprehension(self, node: ast.comprehension) -> None:
        self.generic_visit(node)
        if not node.is_async:
            self._wrap(node.iter, "items")

    def visit_For(self, node: ast.For) -> None:
        self.generic_visit(node)
        self._wrap(node.iter, "turns")

    def visit_While(self, node: ast.While) -> None:
        self.generic_visit(node)
        self.whiles.add(span_of(node))

    def visit_BinOp(self, node: ast.BinOp) -> None:
        self.generic_visit(node)
        operation = _OPERATORS.get(type(node.op))
        literals = sum(map(_is_literal, (node.left, node.right)))
        # `100 * price` is a trade only if something decides on it.
        if operation and literals <= (self._conditions > 0 and operation in "*/"):
            site = _site(operation, self._text(node.left), self._text(node.right))
            self._wrap(node.left, "left", site)
            self._wrap(node.right, "right", site)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.generic_visit(node)
        operation = _IN_PLACE.get(type(node.op))
        if operation and not _is_literal(node.value):
            site = _site(operation, self._text(node.target), self._text(node.value))
            self._wrap(node.value, "note", site, _read(node.target) or ast.Constant(1.0))

    def visit_Call(self, node: ast.Call) -> None:
        if compiles(node):
            return
        self.generic_visit(node)
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        is_pick = name in PICKS and (len(node.args) < 2 or name in _SORTS)
        if name in self._compiled:
            self._wrap(node.func, "call", _site(COMPILED, f"{name}()"))
        elif is_pick or name in (*PRODUCTS, *CHOICES, *TOTALS):
            parts = [getattr(node.func, "value", node.func), *node.args]
            self._wrap(node.func, "call", _site(name, *map(self._text, parts)))

    def _wrap(self, node: ast.expr, method: str, *arguments: ast.expr) -> None:
        def wrap(inner: ast.expr) -> ast.expr:
            hook = ast.Attribute(ast.Name(HOOK, ast.Load()), method, ast.Load())
            return ast.copy_location(ast.Call(hook, [*arguments, inner], []), inner)

        self.wrappers[span_of(node)] = wrap


class _Wrapper(ast.NodeTransformer):
    """Wraps the outermost expression at each place."""

    def __init__(self, wrappers: _Wrappers, whiles: set[Span]) -> None:
        self.wrappers, self.whiles = wrappers, whiles

    def visit(self, node: Any) -> Any:
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_value = isinstance(node, ast.expr) and is_read and not isinstance(node, _NO_VALUES)
        wrap = self.wrappers.pop(span_of(node), None) if is_value else None
        self.generic_visit(node)
        if isinstance(node, ast.While) and span_of(node) in self.whiles and not node.orelse:
            return _counted(node)
        return wrap(node) if wrap else node


def _counted(loop: ast.While) -> ast.stmt:
    """`while test:` as `for _ in turns(): if not test: break`, which binds no variable."""
    counted: Any = ast.parse(f"for () in {HOOK}.forever():\n if not _: break").body[0]
    for added in ast.walk(counted):
        added.lineno = added.end_lineno = loop.lineno  # type: ignore[attr-defined]
        added.col_offset = added.end_col_offset = loop.col_offset  # type: ignore[attr-defined]
    counted.body[0].test.operand = loop.test
    counted.body += loop.body
    return ast.copy_location(counted, loop)  # type: ignore[no-any-return]


def _site(*texts: str) -> ast.expr:
    return ast.Tuple([ast.Constant(text) for text in texts], ast.Load())


def _score_of_a_record(node: ast.If) -> ast.expr | None:
    """If it reads `if score > best: best = score`, or keeps the score in a larger `best`."""

    def spelt(nodes: Iterable[ast.AST]) -> set[str]:
        return {ast.dump(each).replace("Store()", "Load()") for each in nodes}

    tests = (each for each in ast.walk(node.test) if isinstance(each, ast.Compare))
    pairs = [(each.left, each.comparators[0]) for each in tests]
    for statement in (each for each in node.body if isinstance(each, ast.Assign)):
        target = statement.targets[0]
        written, read = spelt(getattr(target, "elts", [target])), spelt(ast.walk(statement.value))
        for score, best in (*pairs, *(pair[::-1] for pair in pairs)):
            if read & spelt(_roots(score)) and written & spelt(_roots(best)):
                return score
    return None


def _roots(node: ast.AST) -> Iterator[ast.AST]:
    """`result["sharpe"]`, and then `result`."""
    yield node
    if isinstance(node, (ast.Attribute, ast.Subscript)):
        yield from _roots(node.value)


def _is_literal(node: ast.expr) -> bool:
    return isinstance(getattr(node, "operand", node), (ast.Constant, ast.List, ast.Tuple))


def _read(target: ast.expr) -> ast.expr | None:
    """The target of an assignment as a value, if reading it once more can do no harm."""
    if isinstance(target, ast.Name):
        return ast.Name(target.id, ast.Load())
    owner = _read(target.value) if isinstance(target, (ast.Attribute, ast.Subscript)) else None
    if owner and isinstance(target, ast.Attribute):
        return ast.Attribute(owner, target.attr, ast.Load())
    if owner and isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant):
        return ast.Subscript(owner, ast.Constant(target.slice.value), ast.Load())
    return None
