"""Collect what may be forecasts and actuals: a metric's arguments, and variables."""

from __future__ import annotations

from typing import Any, Collection, Iterator, Mapping

import numpy as np

from . import names
from .places import user_stack
from .sheets import is_pandas, rows_of, to_sheet

_MOST_CALLS = 100  # kept of each place, the latest
_MOST_CELLS = 5_000_000
_FEW = 4  # calls on this many rows or fewer are steps of one loop, and are joined


class Sightings:
    """Each is a dict of `texts`, `sheets` and a metric's `label`. A key starts with its kind."""

    def __init__(self, expressions: Collection[str], wanted: Collection[Any] | None) -> None:
        self.expressions, self.wanted = expressions, wanted
        self.found: dict[Any, dict[str, Any]] = {}
        self.steps: dict[Any, list[Any]] = {}
        self.calls: dict[Any, int] = {}
        self.failures: dict[str, str] = {}
        self.splits: list[Any] = []
        self.predicted: set[str] = set()
        """Variables that hold what a model returned, whatever they are called."""

    def metric(self, label: str, texts: Any, values: list[Any], model: Any = None) -> None:
        """Note a call that was given two arrays of one length, or a model and its inputs."""
        stack = user_stack()
        key = ("metric", tuple(stack), tuple(texts))
        if not stack or len(texts) != len(values) or not self._is_wanted(key):
            return
        if hasattr(model, "predict") and label in ("score", "evaluate"):
            try:
                values = [values[1], model.predict(values[0])]
            except Exception:  # not a model of the usual kind
                return
            texts = [texts[1], f"predict({texts[0]})"]
        pair = [(text, value) for text, value in zip(texts, values) if _has_rows(value)]
        if len(values) == 2 and all(_is_number(value) for value in values):
            pair = [(text, [value]) for text, value in zip(texts, values)]
        sheets: list[tuple[str, Any]] = [(text, to_sheet(value)) for text, value in pair]
        if len(sheets) > 2:  # such as a table of features beside them
            sheets = [
                s for s in sheets if names.is_forecast(s[0]) or names.is_actual(s[0])
            ] or sheets
        sheets = [(text, sheet) for text, sheet in sheets if sheet and sheet["columns"]][:2]
        if len(sheets) < 2 or rows_of(sheets[0][1]) != rows_of(sheets[1][1]):
            return
        sighting = {
            "label": label,
            "texts": [text for text, _ in sheets],
            "sheets": [sheet for _, sheet in sheets],
        }
        if rows_of(sheets[0][1]) <= _FEW:
            self.steps.setdefault(key, []).append(sighting)
        else:
            self._keep(key, sighting)

    def scope(self, name: str, local: Mapping[str, Any], outer: dict[str, Any]) -> None:
        """Note the variables of a function that is returning, or of the finished program."""
        for expression in self.expressions:
            try:
                code = compile(expression, "<option>", "eval")
                if local is outer or set(code.co_names) & set(local):
                    self._variable("chosen", name, expression, eval(code, {**outer, **local}))
            except Exception as error:
                self.failures[expression] = f"{type(error).__name__}: {error}"
        for text, value in _variables(local, self.predicted):
            self._variable("variable", name, text, value)

    def plotted(self, values: Any) -> None:
        curves = [value for value in values if _has_rows(value)]
        if curves:
            self._variable("plot", str(user_stack()), "a curve", curves[-1])

    def returned(self, function: str, value: Any) -> None:
        for key, part in value.items() if isinstance(value, dict) else [(None, value)]:
            text = f"{function}()" + (f"[{key!r}]" if key else "")
            self._variable("returned", function, text, part)

    def report(self) -> dict[Any, dict[str, Any]]:
        for key, steps in self.steps.items():
            sheets = [_joined([step["sheets"][side] for step in steps]) for side in (0, 1)]
            self._keep(key, {**steps[0], "sheets": sheets})
        return self.found

    def _variable(self, kind: str, scope: str, text: str, value: Any) -> None:
        key = (kind, scope, text)
        if self._is_wanted(key) and _has_rows(value):
            sheet = to_sheet(value)
            if sheet and sheet["columns"]:
                self._keep(
                    key, {"texts": [text], "sheets": [sheet], "predicted": text in self.predicted}
                )

    def _is_wanted(self, key: Any) -> bool:
        return self.wanted is None or key in self.wanted

    def _keep(self, key: Any, sighting: dict[str, Any]) -> None:
        call = self.calls[key] = self.calls.get(key, -1) + 1
        self.found[key, call] = sighting
        self.found.pop((key, call - _MOST_CALLS), None)


def _variables(scope: Mapping[str, Any], predicted: set[str]) -> Iterator[tuple[str, Any]]:
    """Those whose name or columns speak of forecasts or of what they are compared with."""
    for name, value in list(scope.items()):
        if name.startswith("__"):
            continue
        parts = [(name, value)]
        if isinstance(value, dict) and len(value) <= _MOST_CALLS:
            parts = [(f"{name}[{key!r}]", part) for key, part in value.items()]
        elif name == "self" and hasattr(value, "__dict__"):
            parts = [(f"self.{key}", part) for key, part in vars(value).items()]
        for text, part in parts:
            if isinstance(part, list) and part and isinstance(part[0], dict):
                columns = list(part[0])
            else:
                columns = list(part.columns[:200]) if is_pandas(part, "DataFrame") else []
            holds_forecasts = any(names.is_forecast(str(each)) for each in (text, *columns))
            if (
                holds_forecasts
                or text in predicted
                or names.is_actual(text)
                or names.is_held_out(text)
            ):
                yield text, part


def _has_rows(value: Any) -> bool:
    try:
        sized = not isinstance(value, (str, bytes, dict, type)) and len(value) > 0
        return bool(sized and np.prod(getattr(value, "shape", 1)) <= _MOST_CELLS)
    except Exception:
        return False


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, np.number)) or (
        isinstance(value, np.ndarray) and value.size == 1
    )


def _joined(sheets: list[Any]) -> Any:
    return {
        part: {
            name: np.concatenate([sheet[part][name] for sheet in sheets])
            for name in sheets[0][part]
            if all(name in sheet[part] for sheet in sheets)
        }
        for part in ("index", "columns")
    }
