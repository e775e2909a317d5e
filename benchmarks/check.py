"""`hindcheck check` against a script on utilsforecast and statsmodels, as whole processes.

    python -m benchmarks.check

Needs the models extra, which brings utilsforecast. The script scores each model and runs one
Diebold-Mariano test; it has none of the other rules.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

PEER = """
import sys
import pandas as pd
from statsmodels.tsa.stattools import diebold_mariano_test
from utilsforecast.evaluation import evaluate
from utilsforecast.losses import mae, rmse

path = sys.argv[1]
table = pd.read_parquet(path) if path.endswith("parquet") else pd.read_csv(path, parse_dates=["ds"])
models = [name for name in table if name.startswith("model")]
table["naive"] = table.groupby("unique_id")["y"].shift()
table = table.dropna()
print(evaluate(table.drop(columns="cutoff"), [mae, rmse], [*models, "naive"]))
for name in models:
    print(diebold_mariano_test(table["y"], table[name], table["naive"]))
"""
SIZES = {"500 rows": (1, 500, 1), "1M rows x 16 models": (1000, 1000, 16)}


def cross_validation(series: int, days: int, models: int) -> pd.DataFrame:
    """Noisy copies of random walks, in Nixtla's layout."""
    rng, dates = np.random.default_rng(0), pd.bdate_range("2015", periods=days + 1).to_numpy()
    prices = 100 * np.exp(rng.normal(0, 0.01, (series, days + 1)).cumsum(axis=1))
    last = prices[:, :-1].ravel()
    rows = {
        "unique_id": np.repeat([f"S{number:04}" for number in range(series)], days),
        "ds": np.tile(dates[1:], series),
        "cutoff": np.tile(dates[:-1], series),
        "y": prices[:, 1:].ravel(),
    }
    forecasts = {f"model{n}": last * rng.normal(1, 0.002, len(last)) for n in range(models)}
    return pd.DataFrame(rows | forecasts).round(dict.fromkeys(["y", *forecasts], 4))


def seconds(*arguments: str, allowed: tuple[int, ...] = (0,)) -> float:
    """The best of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode not in allowed:
            sys.exit(done.stderr)
    return min(times)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        csv, parquet = (Path(folder, f"forecasts.{kind}") for kind in ("csv", "parquet"))
        for name, size in SIZES.items():
            table = cross_validation(*size)
            table.to_csv(csv, index=False)
            table.to_parquet(parquet)
            for file in (csv, parquet):
                ours = seconds("-m", "hindcheck", "check", str(file), allowed=(0, 1))
                theirs = seconds("-c", PEER, str(file))
                print(
                    f"{name}, {file.suffix}: {ours:.2f} s against {theirs:.2f} s, "
                    f"{theirs / ours:.2f}x"
                )
