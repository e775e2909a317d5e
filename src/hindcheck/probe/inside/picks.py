"""Tell which of several things the program takes for the best, and by which scores.

A search and a comparison of models both end in such a pick. What the loops around each score were
going through tells them apart: a comparison goes through names or models, and a search numbers.
"""

from __future__ import annotations

import numbers
from contextlib import contextmanager
from typing import Any, Callable, Iterable, Iterator, NamedTuple, Sequence

import numpy as np

from .sheets import is_pandas

FEWEST_VARIANTS = 5
"""Fewer are being compared, and not searched."""
MOST_VARIANTS = 100_000
_MOST_SETTINGS = 30  # A longer list is data.
_DEEPEST_SETTING = 3  # as in `enumerate` of configurations that each hold an order

_turns: dict[object, tuple[int, Any]] = {}
"""For each loop that is running, the number of its turn and its item."""


class Pick(NamedTuple):
    place: int
    """Of the best, from 0."""
    scores: Sequence[Any]
    """One for each thing. They need not be numbers."""
    is_idle: bool = False
    """Whether it is a sort that left the order as it was, as one by the settings does."""

    def sheets(self) -> Sequence[Any]:
        summary = np.array([self.place, len(self.scores), self.is_idle])
        return summary, np.array([as_score(each) for each in self.scores], dtype=float)


def may_be_variants(among: Any) -> bool:
    is_collection = hasattr(among, "__len__") and getattr(among, "ndim", 1) > 0
    is_dated = is_pandas(among) and among.index.dtype.kind == "M"
    return is_collection and not is_dated and FEWEST_VARIANTS <= len(among) <= MOST_VARIANTS


def picked(name: str, among: Any, result: Any, keys: Sequence[Any], by: Any) -> Pick:
    """`keys` are what the call's `key` gave, and `by` the columns that it ranks a table by.

    For a sort, `among` is in the order that it had before, and `result` in the new one.
    """
    if is_pandas(among) and name in ("sort_values", "nlargest", "nsmallest"):
        before, after = ([*map(repr, each.to_numpy().tolist())] for each in (among, result))
        column = among if among.ndim == 1 else among[by[0] if isinstance(by, list) else by]
        return Pick(before.index(after[0]), column.tolist(), before == after)
    if name in ("sort", "sorted"):
        old, new = ([id(each) for each in items] for items in (among, result))
        return Pick(old.index(new[0]), keys or list(among), old == new)
    if isinstance(among, np.ndarray) or is_pandas(among) or name not in ("max", "min"):
        scores: Any = np.array(among, dtype=float).ravel()
        return Pick(int(np.nanargmax(-scores if "min" in name else scores)), scores)
    items = list(among)
    place = next(n for n, each in enumerate(items) if each is result or each == result)
    return Pick(place, keys or items)


def as_score(value: Any) -> float:
    """Tuples are ranked by their first item."""
    value = value[0] if isinstance(value, (list, tuple)) and value else value
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except Exception:  # text, or anything else that can be ranked
        return np.nan


def going_through(items: Iterator[Any]) -> Iterator[Any]:
    """The same items, of which `variant` then knows."""
    with _loop() as loop:
        for turn in enumerate(items):
            _turns[loop] = turn
            yield turn[1]


def noting(key: Callable[[Any], Any], keys: list[Any]) -> Callable[[Any], Any]:
    """The same `key`, which adds to `keys`. It is a loop too, and may be what scores."""

    def noted(item: Any) -> Any:
        with _loop() as loop:
            _turns[loop] = len(keys), item
            keys.append(key(item))
        return keys[-1]

    return noted


def variant() -> tuple[Any, ...]:
    """What the running loops are at, but for numbers. It is the same all through a grid."""
    turns = list(_turns.values())
    return tuple(name for turn, item in turns for name in _names(item, turn, _DEEPEST_SETTING))


@contextmanager
def _loop() -> Iterator[object]:
    loop = object()
    try:
        yield loop
    finally:
        _turns.pop(loop, None)


def _names(item: Any, turn: int, depth: int) -> Iterable[Any]:
    """Its texts. Any other object, such as a model, is known by its turn."""
    if isinstance(item, (dict, list, tuple)) and len(item) <= _MOST_SETTINGS and depth:
        parts = item.values() if isinstance(item, dict) else item
        return [name for part in parts for name in _names(part, turn, depth - 1)]
    if item is None or isinstance(item, (numbers.Number, np.bool_)):
        return []
    return [str(item) if isinstance(item, str) else turn]
