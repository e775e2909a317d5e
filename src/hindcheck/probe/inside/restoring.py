"""Put another run's values in place of this run's."""

from __future__ import annotations

import pickle
import sys
from typing import Any, Callable

import numpy as np

from .components import children, components, is_polars
from .records import Restoration, ValuePath
from .sheets import is_pandas

# A line is exact if it misses by less than these shares of a column's size.
_DOUBLE_ROUNDING, _SINGLE_ROUNDING = 1e-9, 1e-5
_EARLY_PARTS = 4  # the line is fitted to the first quarter of the rows, well before a cut
_ENOUGH_ROWS = 8
_FEWEST_ROWS_TO_FIT = 3  # any two points lie on a line


def restore(scopes: list[Any], restoration: Restoration, in_place: bool) -> None:
    """Unless `in_place`, an array is replaced by a copy, as it may be a view of another."""
    way, column = _split(restoration.path)
    scope = next(scope for scope in scopes if way[0] in scope)
    if isinstance(restoration.values, bytes):
        scope[way[0]] = pickle.loads(restoration.values)
    else:
        _put(scope, way, _restored(_get(scope, way), column, restoration, in_place))


def lent(scopes: list[Any], restoration: Restoration) -> Callable[[list[Any]], None]:
    """Restore a value, and return what undoes that."""
    way, column = _split(restoration.path)
    scope = next(scope for scope in scopes if way[0] in scope)
    own = _get(scope, way)
    own_column = None if column is None else own.iloc[:, column].copy()
    if restoration.values is None:
        loan = _only(own, restoration.rows)
    else:
        loan = _restored(own, column, restoration, in_place=False)
    _put(scope, way, loan)

    def give_back(scopes: list[Any]) -> None:
        scope = next(scope for scope in scopes if way[0] in scope)
        if own_column is not None:
            own[own_column.name] = own_column
        elif _get(scope, way) is loan:
            _put(scope, way, own)

    return give_back


def rescaled(values: Any, old: Any, rows: Any = None) -> Any:
    """`values` on the scale of `old`, if a straight line for each column makes some rows agree.

    Otherwise None.
    """
    if values.shape != old.shape or values.dtype.kind != "f" or old.dtype.kind != "f":
        return None
    # The latest rows may hold another leak, which is not this one's to hide.
    places = np.arange(len(old)) if rows is None else np.flatnonzero(rows)
    early = np.isin(np.arange(len(old)), places[: max(len(places) // _EARLY_PARTS, _ENOUGH_ROWS)])
    rounding = _DOUBLE_ROUNDING if old.itemsize > np.float32().itemsize else _SINGLE_ROUNDING
    result = values.reshape(len(old), -1).astype(float)
    for column, wanted in zip(result.T, old.reshape(len(old), -1).astype(float).T):
        usable = early & np.isfinite(column) & np.isfinite(wanted)
        if usable.sum() < _FEWEST_ROWS_TO_FIT:
            return None
        x, y = column[usable], wanted[usable]
        slope = np.mean((x - x.mean()) * (y - y.mean())) / x.var() if np.ptp(x) else 1.0
        column[:] = y.mean() + slope * (column - x.mean())
        agrees = np.isclose(column, wanted, rtol=0, atol=rounding * np.abs(y).max())
        if not agrees[usable].all():
            return None
        column[agrees] = wanted[agrees]
    return result.reshape(old.shape).astype(old.dtype)


def _only(value: Any, rows: Any) -> Any:
    if len(value) != len(rows) or rows.sum() < _ENOUGH_ROWS:
        raise ValueError("It has other rows in this run, or too few would be left to train on.")
    places = np.flatnonzero(rows)
    if isinstance(value, list):
        return [value[place] for place in places]
    return value.iloc[places] if is_pandas(value) else value[places]


def _restored(value: Any, column: int | None, restoration: Restoration, in_place: bool) -> Any:
    if is_polars(value):
        table = _restored(value.to_pandas(), column, restoration, in_place)
        schema = getattr(value, "schema", None) or value.dtype
        return sys.modules["polars"].from_pandas(table).cast(schema)
    if is_pandas(value, "DataFrame"):  # It gets another column, and the old one is left alone.
        series = _restored(value.iloc[:, column], None, restoration, in_place=False)
        value[value.columns[column]] = series
        return value
    _, current = next(components(value))
    new = _merged(current.values, restoration)
    if is_pandas(value):
        value = value if in_place else value.copy()
        value.iloc[:] = new
        return value
    if isinstance(value, np.ndarray):
        if in_place and value.shape == new.shape and value.flags.writeable:
            value[...] = new
            return value
        return new.copy() if value.ndim else new[0]
    if isinstance(value, list):
        value = value if in_place else []
        value[:] = list(new) if new.ndim > 1 else new.tolist()
        return value
    if hasattr(value, "new_tensor"):
        value = value if in_place else value.clone()  # either way, its gradient still flows
        value.data.copy_(value.new_tensor(new).reshape(value.shape))
        return value
    if is_pandas(value, "Index") or isinstance(value, set):
        return type(value)(new.tolist())
    return type(value)(new[0])


def _merged(current: Any, restoration: Restoration) -> Any:
    _, old, rows, rescales = restoration
    if rescales and (on_its_scale := rescaled(current, old, rows)) is not None:
        return on_its_scale
    if rows is None or current.shape != old.shape:
        return old
    return np.where(rows.reshape(-1, *[1] * (old.ndim - 1)), old, current)


def _split(path: ValuePath) -> tuple[ValuePath, int | None]:
    """The way to a table and the place of its column, or else the way to the value itself."""
    return (path[:-1], path[-1][0]) if isinstance(path[-1], tuple) else (path, None)


def _get(scope: Any, way: ValuePath) -> Any:
    value = scope[way[0]]
    for step in way[1:]:
        value = dict(children(value))[step]
    return value


def _put(scope: Any, way: ValuePath, child: Any) -> None:
    if len(way) == 1:
        scope[way[0]] = child
        return
    parent, step = _get(scope, way[:-1]), way[-1]
    if isinstance(parent, tuple):
        _put(scope, way[:-1], (*parent[:step], child, *parent[step + 1 :]))
    elif isinstance(parent, dict):
        parent[next(key for key in parent if str(key) == step)] = child
    elif isinstance(parent, list):
        parent[step] = child
    else:
        vars(parent)[step] = child
