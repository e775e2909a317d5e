"""Find the time of each row. Times are integers: nanoseconds for dates, or else a step count."""

import re
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hindcheck.probe.inside.sheets import to_times

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

NO_TIME = np.iinfo(np.int64).min
TIME_NAME = re.compile(r"(?i)^(ds|dt|t|day|week|month|year|period|step|index)$|date|time")


def as_dates(values: "pd.Series[Any]", name: Hashable = "") -> Ints | None:
    """The column as nanoseconds, with NO_TIME for blanks, or None if it does not hold dates."""
    kind = pd.api.types.infer_dtype(values, skipna=True)
    if kind in ("datetime64", "datetime", "date", "period"):
        return np.asarray(to_times(values).view(np.int64))
    if kind in ("string", "categorical"):
        return _from_text(values.astype(str))
    if kind in ("integer", "floating") and TIME_NAME.search(str(name)):
        return _from_numbers(values)
    return None


def _from_text(text: "pd.Series[str]") -> Ints | None:
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings(action="ignore"):
        sample = text.iloc[len(text) // 2]
        layout = guess_datetime_format(sample)
        if layout is None:
            return None
        return as_dates(pd.to_datetime(text, format=layout, errors="coerce"))


def _from_numbers(values: "pd.Series[Any]") -> Ints | None:
    """20240131, or a Unix time in seconds or finer."""
    low, high = values.min(), values.max()
    if 1800_00_00 < low <= high < 2200_00_00:
        return as_dates(pd.to_datetime(values, format="%Y%m%d", errors="coerce"))
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 * per_second < low <= high < 5e9 * per_second:
            return as_dates(pd.to_datetime(values * (10**9 // per_second)))
    return None
