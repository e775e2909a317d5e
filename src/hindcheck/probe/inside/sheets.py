"""Turn whatever holds numbers into named NumPy columns, which any other interpreter can read."""

from __future__ import annotations

import sys
from typing import Any, Dict, Sequence

import numpy as np

Columns = Dict[str, Any]
Sheet = Dict[str, Columns]
"""`{"index": columns, "columns": columns}`, all of one length."""


def to_sheet(value: Any) -> Sheet | None:
    """A copy of a table, series, array, tensor or list. None for anything else."""
    try:
        return _sheet(value)
    except Exception:  # a user's object may fail in any way when it is asked for its numbers
        return None


def rows_of(sheet: Sheet) -> int:
    return len(next(iter(sheet["columns"].values())))


def has_dates(sheet: Sheet) -> bool:
    return any(each.dtype.kind == "M" for part in sheet.values() for each in part.values())


def joined_sheets(sheets: Sequence[Sheet]) -> Sheet:
    """One after another, in the columns that all of them have."""
    if len(sheets) == 1:
        return sheets[0]
    return {
        part: {
            name: np.concatenate([sheet[part][name] for sheet in sheets])
            for name in sheets[0][part]
            if all(name in sheet[part] for sheet in sheets)
        }
        for part in ("index", "columns")
    }


def is_pandas(value: Any, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")
    kinds = kinds or ("DataFrame", "Series")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, k) for k in kinds))


def to_array(value: Any) -> Any:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    if isinstance(value, (list, tuple)) and value and not np.isscalar(value[0]):
        parts = [to_array(part) for part in value]
        alike = all(part.shape == parts[0].shape for part in parts)
        return np.stack(parts) if alike else np.concatenate(parts)  # batches differ in length
    return np.asarray(value)


def to_times(values: Any) -> Any:
    """Naive nanoseconds: the local day for daily data, and otherwise UTC."""
    pandas = sys.modules["pandas"]
    index = pandas.Index(values)
    index = index.to_timestamp() if hasattr(index, "to_timestamp") else pandas.DatetimeIndex(index)
    if index.tz is not None:
        local = index.tz_localize(None)
        index = local if (local == local.normalize()).all() else index.tz_convert(None)
    return index.to_numpy().astype("datetime64[ns]")


def _sheet(value: Any) -> Sheet | None:
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], dict):
        value = sys.modules["pandas"].DataFrame(value)
    elif isinstance(value, (list, tuple)) and value and all(map(is_pandas, value)):
        value = sys.modules["pandas"].concat(value)
    elif hasattr(value, "to_pandas"):  # polars, Arrow
        value = value.to_pandas()
    elif hasattr(value, "time_index"):  # darts
        value = (getattr(value, "to_dataframe", None) or value.pd_dataframe)()

    if is_pandas(value):
        frame = value.to_frame(value.name or "") if value.ndim == 1 else value
        levels = enumerate(frame.index.names)
        return {
            "index": {_name(n or i): column_of(frame.index.get_level_values(i)) for i, n in levels},
            "columns": {_name(n): column_of(frame.iloc[:, i]) for i, n in enumerate(frame.columns)},
        }
    if not (isinstance(value, (list, tuple)) or hasattr(value, "__array__")):
        return None
    array = np.atleast_1d(np.squeeze(to_array(value)))
    if array.dtype.kind == "O":
        array = array.astype(str if isinstance(array.flat[0], str) else float)
    table = array.reshape(len(array), -1)
    return {"index": {}, "columns": {str(i): column.copy() for i, column in enumerate(table.T)}}


def _name(label: Any) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def column_of(values: Any, texts: bool = True) -> Any:
    """A pandas column or index as numbers, dates or text. Without `texts`, text is None."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return np.array(values)
    kind = sys.modules["pandas"].api.types.infer_dtype(values, skipna=True)
    if kind in ("datetime64", "datetime", "date", "period"):
        return to_times(values)
    if kind in ("floating", "integer", "mixed-integer-float", "boolean", "decimal"):
        return values.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
    if kind in ("mixed", "unknown-array") and np.size(next(iter(values))) == 1:
        return np.array([np.ravel(cell)[0] for cell in values])  # one-element arrays in the cells
    return np.array([str(cell) for cell in values]) if texts else None
