"""Audit forecast files or DataFrames as they are."""

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd

from hindcheck.auditing import Audit, audit
from hindcheck.forecasts import Forecasts
from hindcheck.readers.options import CheckOptions

Source = str | os.PathLike[str] | pd.DataFrame


def check(
    forecasts: Source | Sequence[Source], actuals: Source | None = None, **options: Any
) -> Audit:
    """Read the forecasts and run every rule. The keywords are the fields of `CheckOptions`."""
    sources = [forecasts] if isinstance(forecasts, Source) else forecasts
    return check_with(sources, actuals, CheckOptions(**options))


def check_with(
    sources: Sequence[Source], actuals: Source | None, options: CheckOptions, **inputs: Any
) -> Audit:
    """`check`, with further `inputs` for the rules that ask for them."""
    models = []
    for source in sources:
        table = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
        date, actual, *forecasts = table.columns
        target = pd.to_datetime(table[date], format="ISO8601")
        rows = pd.DataFrame({"origin": target.shift(), "target": target, "actual": table[actual]})
        rows["last"] = table[actual].shift()
        models += [Forecasts.from_table(n, rows.assign(forecast=table[n])[1:]) for n in forecasts]
    return audit(models, test=options.test, loss=options.loss, **inputs)
