"""Errors of many forecasts by series or any other group, with no baseline and no audit."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hindcheck.arrays import Floats, Groups, ratio
from hindcheck.findings import AuditError


def errors_by(
    groups: "pd.Series[Any]",
    actual: "pd.Series[Any]",
    forecasts: pd.DataFrame,
    level: float | Mapping[Hashable, float] = 0.5,
) -> pd.DataFrame:
    """`n`, `mae`, `rmse` and `pinball` of each column of forecasts, with one row for each group.

    The three must share their index. `result["mae"]` has a column for each forecast.
    `level` is the quantile that pinball loss takes them for, one for all or one for each by name.
    A forecast is scored on the rows where both it and the actual are known.
    """
    if not (groups.index.equals(actual.index) and actual.index.equals(forecasts.index)):
        raise AuditError("The groups, the actuals and the forecasts must have the same index.")
    if forecasts.empty:
        raise AuditError("There are no forecasts.")
    codes, names = pd.factorize(groups, sort=True)
    if unnamed := np.count_nonzero(codes < 0):
        raise AuditError(f"{unnamed:,} of {len(codes):,} rows belong to no group.")
    rows, truth = Groups(codes.astype(np.int64, copy=False)), _numbers(actual)
    results = []
    for name, column in forecasts.items():
        quantile = level.get(name, np.nan) if isinstance(level, Mapping) else level
        if not 0 < quantile < 1:
            raise AuditError(f"{name} needs a quantile level between 0 and 1.")
        results.append(_errors(rows, truth - _numbers(column), quantile))
    columns = pd.MultiIndex.from_product([["n", "mae", "rmse", "pinball"], forecasts.columns])
    table = np.stack(results, axis=1).reshape(len(columns), -1).T
    return pd.DataFrame(table, pd.Index(names, name=groups.name), columns)


def _numbers(column: "pd.Series[Any]") -> Floats:
    return np.asarray(column.astype(np.float64))


def _errors(rows: Groups, error: Floats, level: float) -> Floats:
    known = np.ones(len(rows.keys))
    if (missing := np.isnan(error)).any():
        error[missing] = 0
        known = rows.mean(~missing)
    bias = ratio(rows.mean(error), known)
    mae = ratio(rows.mean(np.abs(error, out=error)), known)
    mse = ratio(rows.mean(np.square(error, out=error)), known)
    # Pinball loss is half the absolute error, tilted by the signed one.
    pinball = mae / 2 + (level - 0.5) * bias
    return np.stack([np.rint(known * rows.sizes), mae, np.sqrt(mse), pinball])
