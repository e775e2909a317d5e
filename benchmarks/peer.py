"""What a user would write instead of `hindcheck check`, on utilsforecast and statsmodels.

    python -m benchmarks.peer pandas|polars FILE

It scores each model by series and runs one Diebold-Mariano test; it has none of the other rules.
"""

import sys
from typing import Any

from utilsforecast.losses import mae, quantile_loss, rmse


def read(library: str, path: str) -> Any:
    if library == "polars":
        import polars as pl

        return pl.read_parquet(path) if path.endswith("parquet") else pl.read_csv(path)
    import pandas as pd

    return pd.read_parquet(path) if path.endswith("parquet") else pd.read_csv(path)


def errors(table: Any, models: list[str], level: float) -> list[Any]:
    pinball = quantile_loss(table, {name: name for name in models}, level)
    return [mae(table, models), rmse(table, models), pinball]


def check(library: str, table: Any) -> list[Any]:
    from statsmodels.tsa.stattools import diebold_mariano_test

    models = [name for name in table.columns if name.startswith("model")]
    if library == "polars":
        import polars as pl

        table = table.drop("cutoff").with_columns(naive=pl.col("y").shift().over("unique_id"))
        table = table.drop_nulls()
    else:
        table = table.drop(columns="cutoff").assign(naive=table.groupby("unique_id")["y"].shift())
        table = table.dropna()
    actual, naive = table["y"].to_numpy(), table["naive"].to_numpy()
    tests = [diebold_mariano_test(actual, table[name].to_numpy(), naive) for name in models]
    return [mae(table, [*models, "naive"]), rmse(table, [*models, "naive"]), *tests]


if __name__ == "__main__":
    print(check(sys.argv[1], read(*sys.argv[1:])))
