"""Rewrite the user's code, in memory and on the same lines, to report to `__hindcheck__`.

`mae(y, p)` becomes `__hindcheck__.metric(label, texts, mae)(y, p)`, and likewise for calls that
take a path. A function that has forecasts among its locals shows them as it returns.
"""

from __future__ import annotations

import ast
import re
from typing import Any, Collection

from . import names

_COMPILED = re.compile(r"jit|function|vectorize|compile|script")
_METRIC = re.compile(
    r"(?i)classification_report|confusion_matrix|pearsonr|spearmanr|(log|pinball|brier_score)_loss"
)
_NO_METRIC = re.compile(
    r"(?i)loss|resid|cross_val|^(print|plot|show|draw)|bar$|[a-z]Error$|z_?score"
)
_HAND_METRIC = re.compile(r"(?i)resid|score|loss")
_EARLIER = re.compile(
    r"(?i)(?<![a-z])(prev\w*|last|lag\w*|shift|current|today|base|origin)(?![a-z])|:\s*-1\s*]"
)
_PREDICTS = re.compile(r"\.(predict|forecast)\w*\(")
_TRUTH = re.compile(r"(?i)actual|tru(e|th)|y_?test")
_WRITES = re.compile(
    r"^(save|dump$|export|write_|sink_|to_(parquet|hdf|feather|netcdf|zarr|orc))"
    r"|Checkpoint|Writer$|Logger$|TensorBoard"
)
_OPENS = re.compile(r"^(connect|File|HDFStore|Dataset|open_file)$")
_READS = re.compile(r"^(load(?!s$)|read_|scan_)")
_CHECKS = re.compile(r"^(exists|isfile|is_file)$")


def rewritten(
    source: str, filename: str, expressions: Collection[str], predicted: set[str]
) -> ast.Module:
    """Adds to `predicted` the variables that are given what a model's `predict` returns."""
    tree = ast.parse(source, filename)
    _Rewriter(source, tree, expressions, predicted).visit(tree)
    return ast.fix_missing_locations(tree)


class _Rewriter(ast.NodeTransformer):
    def __init__(
        self, source: str, tree: ast.AST, expressions: Collection[str], predicted: set[str]
    ) -> None:
        self.predicted = predicted
        self.lines = [line.encode() for line in re.split(r"\r\n|\r|\n", source)]
        self.asked_for = set(re.findall(r"[^\W\d]\w*", " ".join(expressions)))
        self.aliases = {
            node.asname: node.name
            for node in ast.walk(tree)
            if isinstance(node, ast.alias) and node.asname
        }
        self.scoring = self.reporting = self.trying = self.labelling = False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if any(_COMPILED.search(self._text(each)) for each in node.decorator_list):
            return node  # numba and its kind accept only what they can compile
        used = {name for each in ast.walk(node) for name in _names(each)}
        self.reporting = any(map(_scores_by_hand, used))
        self._within(node, scoring=_scores_by_hand(node.name))
        self.reporting = False
        if used & (self.asked_for | self.predicted) or any(map(names.is_forecast, used)):
            docstring = node.body[: ast.get_docstring(node) is not None]
            body = node.body[len(docstring) :] or [ast.Pass()]
            scope = [ast.Call(ast.Name(name, ast.Load()), [], []) for name in ("locals", "globals")]
            leave = ast.Expr(_hook("leave", ast.Constant(node.name), *scope))
            # On the header's line, where the tracer sees no statement.
            for added in ast.walk(leave):
                added.lineno = added.end_lineno = node.lineno  # type: ignore[attr-defined]
                added.col_offset = added.end_col_offset = 0  # type: ignore[attr-defined]
            node.body = [*docstring, ast.Try(body, [], [], [leave])]
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        target, value = self._text(node.targets[0]), self._text(node.value)
        fresh = not (names.is_fitted(value.rpartition("predict")[2]) or names.is_future(value))
        if _PREDICTS.search(value) and fresh and not names.is_error(f"{target} {value}"):
            self.predicted.add(target)
        self.labelling = any(
            is_a(target) for is_a in (names.is_actual, names.is_future, names.is_forecast)
        )
        return self._within(node, self.scoring or _scores_by_hand(target))

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        call = self._text(node).partition("(")
        said = call[2] if call[0] == "print" else call[0]
        return self._within(node, self.scoring or _scores_by_hand(said))

    def visit_Try(self, node: ast.Try) -> ast.AST:
        was, self.trying = self.trying, bool(node.handlers)
        self.generic_visit(node)
        self.trying = was
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        name = self.aliases.get(name, name)
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        texts = [self._text(argument) for argument in arguments]
        self.generic_visit(node)
        if _METRIC.search(name) or (names.is_error(name) and not _NO_METRIC.search(name)):
            if len(arguments) > 1:
                node.func = _hook("metric", _constant(name), _constant(*texts), node.func)
        elif name == "plot":
            node.func = _hook("plot", node.func)
        elif name == "shift" and self.labelling:
            node.func = _hook("label", node.func)
        elif _CHECKS.search(name) or (name == "open" and self.trying):
            node.func = _hook("check", node.func)
        else:
            for kind, pattern in (("write", _WRITES), ("open", _OPENS), ("read", _READS)):
                if pattern.search(name):
                    hook = _hook("access", _constant(kind), ast.Constant(self.trying), node.func)
                    node.func = hook
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.Sub):
            return self._compared(node, "sub", node.left, node.right)
        is_ratio = isinstance(node.op, ast.Div) and not re.search(r"[-+*]", self._text(node.left))
        if is_ratio and names.is_forecast(self._text(node.left)):
            return self._compared(node, "truediv", node.left, node.right)
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.Eq):
            return self._compared(node, "eq", node.left, node.comparators[0])
        return self.generic_visit(node)

    def _compared(self, node: ast.expr, operator: str, left: ast.expr, right: ast.expr) -> ast.AST:
        """An error measure written by hand, such as `abs(y - pred).mean()`."""
        texts = [self._text(left), self._text(right)]
        plain = not isinstance(left, ast.Constant) and not isinstance(right, ast.Constant)
        named = any(map(names.is_forecast, texts)) and any(map(names.is_actual, texts))
        named = named or (self.reporting and any(map(_TRUTH.search, texts)))
        if not (plain and (named or self.scoring)) or any(map(_EARLIER.search, texts)):
            return self.generic_visit(node)
        hook = _hook("by_hand", _constant(operator), _constant(*texts))
        return ast.copy_location(ast.Call(hook, [self.visit(left), self.visit(right)], []), node)

    def _within(self, node: ast.AST, scoring: bool) -> ast.AST:
        was, self.scoring = self.scoring, scoring
        self.generic_visit(node)
        self.scoring, self.labelling = was, False
        return node

    def _text(self, node: Any) -> str:
        lines = self.lines[node.lineno - 1 : node.end_lineno]
        if not lines:
            return ""
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        return " ".join(b" ".join(lines).decode(errors="replace").split())


def _scores_by_hand(text: str) -> bool:
    return names.is_error(_HAND_METRIC.sub("", text))


def _names(node: ast.AST) -> list[str]:
    fields = (getattr(node, field, None) for field in ("id", "arg", "attr", "value"))
    return [field for field in fields if isinstance(field, str)]


def _constant(*texts: str) -> ast.expr:
    return ast.Constant(texts[0] if len(texts) == 1 else texts)  # type: ignore[arg-type]


def _hook(name: str, *arguments: ast.expr) -> ast.Call:
    method = ast.Attribute(ast.Name("__hindcheck__", ast.Load()), name, ast.Load())
    return ast.Call(method, list(arguments), [])
