"""Take a value apart into its arrays, numbers and objects."""

from __future__ import annotations

import itertools
import pickle
import re
import types
from contextlib import suppress
from typing import Any, Iterable, Iterator, Sequence

import numpy as np

from .records import Component, ValuePath
from .sheets import column_of, is_pandas, to_array

_ONLY_SHOW = ("matplotlib", "plotly", "seaborn", "logging")
# Their objects are large and tangled, and cannot be put back piece by piece.
_OPAQUE = ("keras", "tensorflow", "tf_keras", "torch", "statsmodels", *_ONLY_SHOW)
_NOT_DATA = (types.ModuleType, types.FunctionType, types.MethodType, type)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:]+)?")
# These four bound the time and memory that tracing one statement takes.
_MOST_CELLS = 30_000_000
_MOST_CELLS_PICKLED = 500_000
_MOST_CHILDREN = 64
_MOST_DEPTH = 3
_LEADING_COLUMNS = 3  # dates that are still text are looked for only among these


def components(
    value: Any, path: ValuePath = (), learned: bool = False
) -> Iterator[tuple[ValuePath, Component]]:
    """Each array or number within a value, with the way to it.

    `learned` says that the value is part of what a model was fitted to be, so has no row for each
    time.
    """
    if is_polars(value):
        yield from components(value.to_pandas(), path)
    elif is_pandas(value):
        yield from _columns(value, path, range(value.shape[1] if value.ndim > 1 else 1))
    elif is_pandas(value, "Index"):
        values = column_of(value)
        yield path, Component(values, values if values.dtype.kind == "M" else None, "summary")
    elif hasattr(value, "isoformat"):
        yield path, Component(np.array([str(value)]), None, "summary")
    elif isinstance(value, (bool, int, float, str, np.generic)):
        yield path, Component(np.array([value]), None, "summary")
    elif _is_array(value):
        array = np.atleast_1d(to_array(sorted(value) if isinstance(value, set) else value))
        if array.dtype.kind == "O":
            array = array.astype(float)
        if 0 < array.size <= _MOST_CELLS:
            is_summary = learned or array.dtype.kind == "U" or np.ndim(value) == 0
            yield path, Component(array, None, "summary" if is_summary else "array")
    else:
        if _is_object(value) and not learned:
            yield path, _as_object(value)
        most = _MOST_CHILDREN if len(path) < _MOST_DEPTH else 0
        for step, child in list(itertools.islice(children(value), most)):
            with suppress(Exception):  # ragged, or an object that will not be looked at
                yield from components(child, (*path, step), learned or _is_fitted_attribute(step))


def selected(value: Any, keys: Iterable[Any]) -> Iterator[tuple[ValuePath, Component]]:
    """The components that some attributes and subscripts lead to, or all if that is not known."""
    path: ValuePath = ()
    for key in keys:
        if is_pandas(value):
            if isinstance(key, str) and key in ("index", "columns", "shape"):
                return iter(())
            if places := _places_of(value, key):
                return _columns(value, path, places)
            continue  # A column may still be chosen, as in `table.groupby(key).price`.
        step = key if isinstance(value, (list, tuple)) else str(key)
        inner = {} if _is_array(value) or not np.isscalar(key) else dict(children(value))
        if step not in inner:
            break
        value, path = inner[step], (*path, step)
    return components(value, path, any(map(_is_fitted_attribute, path)))


def is_data(value: Any) -> bool:
    return is_pandas(value) or is_polars(value) or _is_array(value)


def pickled(value: Any) -> bytes | None:
    """A small table whole, to put back if the altered run gave it other rows. Otherwise None."""
    if is_pandas(value) and value.size < _MOST_CELLS_PICKLED:
        return pickle.dumps(value)
    return None


def _places_of(table: Any, key: Any) -> list[int]:
    """Where the columns are that a key names. Empty if it does not name columns."""
    labels = list(key) if isinstance(key, list) or is_pandas(key, "Index") else [key]
    if table.ndim == 1 or not all(isinstance(label, (str, int)) for label in labels):
        return []
    own = table.columns.get_level_values(0)
    places = [place for place, label in enumerate(own) if label in labels]
    return places if len(places) >= len(set(labels)) else []


def _columns(
    value: Any, path: ValuePath, places: Sequence[int]
) -> Iterator[tuple[ValuePath, Component]]:
    if not 0 < len(value) * len(places) <= _MOST_CELLS:
        return
    frame = value.to_frame() if value.ndim == 1 else value
    columns = {place: column_of(frame.iloc[:, place], texts=False) for place in places}
    numbers = {
        n: each for n, each in columns.items() if each is not None and each.dtype.kind != "M"
    }
    if not numbers and value.ndim > 1:
        yield path, _as_object(value)
    times = times_of(frame) if numbers else None
    for place, values in numbers.items():
        way = path if value.ndim == 1 else (*path, (place, str(frame.columns[place])))
        yield way, Component(values, times, "column")


def _as_object(value: Any) -> Component:
    return Component(np.array([type(value).__name__, id(value)]), None, "object")


def times_of(frame: Any) -> Any:
    """The first dates in a table's index or columns, even if the program never parsed them."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    others = (frame.iloc[:, n] for n, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf")
    for column in itertools.chain(levels, others):
        values = column_of(column, texts=False)
        if values is not None and values.dtype.kind == "M":
            return values
    leading = [frame.iloc[:, place] for place in range(min(frame.shape[1], _LEADING_COLUMNS))]
    for texts in [*levels, *leading]:
        first = next(iter(texts))
        if isinstance(first, str) and _ISO_DATE.fullmatch(first):
            with suppress(ValueError):
                return np.array(list(texts), dtype="datetime64[ns]")
    return None


def is_polars(value: Any) -> bool:
    return type(value).__module__.startswith("polars.") and hasattr(value, "to_pandas")


def _is_array(value: Any) -> bool:
    if isinstance(value, (list, set)):
        first = next(iter(value), None)
        if isinstance(first, (np.ndarray, list)):
            return bool(np.shape(first) == np.shape(list(value)[-1]))
        is_many_windows = is_pandas(first) and len(value) > _MOST_CHILDREN
        return np.isscalar(first) or is_many_windows
    return isinstance(value, np.ndarray) or hasattr(value, "new_tensor")


def children(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        yield from ((str(key), child) for key, child in value.items())
    elif isinstance(value, (list, tuple)):
        yield from enumerate(value)
    elif hasattr(value, "__dict__") and not _is_opaque(value):
        yield from vars(value).items()


def _is_fitted_attribute(step: Any) -> bool:
    return isinstance(step, str) and step.endswith("_")


def _is_object(value: Any) -> bool:
    """Whether it may keep what it is given out of sight, as a model or a loader does."""
    modules = [kind.__module__ for kind in type(value).__mro__]
    is_plain = modules[0] in ("builtins", "collections") or isinstance(value, _NOT_DATA)
    return not is_plain and not any(module.startswith(_ONLY_SHOW) for module in modules)


def _is_opaque(value: Any) -> bool:
    modules = (kind.__module__ for kind in type(value).__mro__)
    return isinstance(value, _NOT_DATA) or any(module.startswith(_OPAQUE) for module in modules)
