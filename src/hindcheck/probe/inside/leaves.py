"""Take a value apart into its arrays and numbers, and put other ones in their place."""

from __future__ import annotations

import pickle
import re
import sys
import types
from contextlib import suppress
from typing import Any, Iterator, NamedTuple, Tuple

import numpy as np

from .sheets import column_of, is_pandas, to_array

Path = Tuple[Any, ...]
_OPAQUE = ("keras", "tensorflow", "tf_keras", "torch", "matplotlib", "logging", "statsmodels")
_NOT_DATA = (types.ModuleType, types.FunctionType, types.MethodType, type)
_MOST_CELLS, _MOST_PARTS, _DEPTH = 30_000_000, 64, 3


class Leaf(NamedTuple):
    path: Path
    values: Any
    times: Any
    """When each row happened, if the value says."""
    kind: str
    """`column` of a table or `array`, which may have a row for each time; or a `summary`."""


def leaves(value: Any, path: Path = (), summary: bool = False) -> Iterator[Leaf]:
    if _is_polars(value):
        yield from leaves(value.to_pandas(), path)
    elif is_pandas(value):
        if 0 < value.size <= _MOST_CELLS:
            yield from _columns(value, path)
    elif is_pandas(value, "Index"):
        values = column_of(value)
        yield Leaf(path, values, values if values.dtype.kind == "M" else None, "summary")
    elif isinstance(value, (bool, int, float, str, np.generic)) or hasattr(value, "isoformat"):
        scalar = str(value) if hasattr(value, "isoformat") else value
        yield Leaf(path, np.array([scalar]), None, "summary")
    elif _is_array(value):
        array = np.atleast_1d(to_array(sorted(value) if isinstance(value, set) else value))
        if array.dtype.kind == "O":
            array = array.astype(float)
        if 0 < array.size <= _MOST_CELLS:
            whole = summary or array.dtype.kind == "U" or np.ndim(value) == 0
            yield Leaf(path, array, None, "summary" if whole else "array")
    elif len(path) < _DEPTH:
        for step, part in list(_parts(value))[:_MOST_PARTS]:
            is_learned = isinstance(step, str) and step.endswith("_")
            try:
                yield from leaves(part, (*path, step), summary or is_learned)
            except Exception:  # ragged, or an object that will not be looked at
                continue


def restored(value: Any, path: Path, rows: Any, old: Any) -> Any:
    """`value` with `old` in `rows` of one leaf: changed in place if it can be, or else a copy."""
    if _is_polars(value):
        table = sys.modules["polars"].from_pandas(restored(value.to_pandas(), path, rows, old))
        return table.cast(getattr(value, "schema", None) or value.dtype)
    if is_pandas(value):
        column = value if value.ndim == 1 else value.iloc[:, path[0][0]]
        if value.ndim == 1:
            value.iloc[np.flatnonzero(rows)] = old[rows]
        else:
            value[value.columns[path[0][0]]] = column.mask(rows, old)
        return value
    if path:
        step = path[0]
        part = restored(dict(_parts(value))[step], path[1:], rows, old)
        if isinstance(value, tuple):
            return (*value[:step], part, *value[step + 1 :])
        if isinstance(value, dict):
            step = next(key for key in value if str(key) == step)
        (value if isinstance(value, (dict, list)) else vars(value))[step] = part
        return value
    if isinstance(value, np.ndarray):
        if value.shape == old.shape and value.flags.writeable:
            value[...] = old
            return value
        return old.copy() if value.ndim else old[0]
    if isinstance(value, list):
        value[:] = list(old) if old.ndim > 1 else old.tolist()
        return value
    if hasattr(value, "new_tensor"):
        return value.new_tensor(old).reshape(value.shape)
    if is_pandas(value, "Index") or isinstance(value, set):
        return type(value)(old.tolist())
    return type(value)(old[0])


def pickled(value: Any) -> bytes | None:
    """A table whole, to put back if the altered run gave it other rows."""
    return pickle.dumps(value, protocol=4) if is_pandas(value) and value.size < 500_000 else None


def _columns(value: Any, path: Path) -> Iterator[Leaf]:
    frame = value.to_frame() if value.ndim == 1 else value
    columns = [column_of(frame.iloc[:, place], texts=False) for place in range(frame.shape[1])]
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    indexes = [column_of(level, texts=False) for level in levels]
    times = next((c for c in (*indexes, *columns) if c is not None and c.dtype.kind == "M"), None)
    if times is None and frame.size:
        candidates = [*levels, *(frame.iloc[:, place] for place in range(min(frame.shape[1], 3)))]
        times = next((each for each in map(_iso_dates, candidates) if each is not None), None)
    for place, (label, values) in enumerate(zip(frame.columns, columns)):
        if values is not None and values.dtype.kind != "M":
            step = () if value.ndim == 1 else ((place, str(label)),)
            yield Leaf((*path, *step), values, times, "column")


def _iso_dates(column: Any) -> Any:
    """Dates that the program never parsed."""
    first = next(iter(column))
    if isinstance(first, str) and re.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:]+)?", first):
        with suppress(ValueError):
            return np.array(list(column), dtype="datetime64[ns]")
    return None


def _is_polars(value: Any) -> bool:
    return type(value).__module__.startswith("polars.") and hasattr(value, "to_pandas")


def _is_array(value: Any) -> bool:
    if isinstance(value, (list, set)):
        first = next(iter(value), None)
        rows = isinstance(first, (np.ndarray, list)) and np.shape(first) == np.shape([*value][-1])
        short_series = is_pandas(first) and len(value) > _MOST_PARTS
        return np.isscalar(first) or rows or short_series
    return isinstance(value, np.ndarray) or hasattr(value, "new_tensor")


def _parts(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        yield from ((str(key), part) for key, part in value.items())
    elif isinstance(value, (list, tuple)):
        yield from enumerate(value)
    elif hasattr(value, "__dict__") and not _is_opaque(value):
        yield from vars(value).items()


def _is_opaque(value: Any) -> bool:
    modules = (kind.__module__ for kind in type(value).__mro__)
    return isinstance(value, _NOT_DATA) or any(module.startswith(_OPAQUE) for module in modules)
