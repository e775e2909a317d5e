"""`backtest`, with every rule, against each library's own backtest of the same model.

    python -m benchmarks.backtest             a few series, with each of five libraries
    python -m benchmarks.backtest LIBRARY     a cheap model on 1,000 series

It needs the `adapters` extra. Each ratio is of CPU time.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import backtest_peers
from benchmarks.backtest_peers import HORIZON, ORIGINS
from benchmarks.check import CHECKED, daily_sales
from benchmarks.measure import PYTEST, call, process, race
from hindcheck import backtest

DAYS, SERIES = 730, 10
FIRST = DAYS - HORIZON - ORIGINS + 1
"""How many days the first origin has behind it."""
QUICK_SECONDS = 5
"""A backtest that takes less is timed five times, and any other once."""
INTERFACES = ("api", "cli", "plugin")
TEST = """
import hindcheck, pytest
model = pytest.fixture(lambda: {model!r}, name="model")
data = pytest.fixture(lambda: {data!r}, name="data")
test_model = hindcheck.backtest_tests(horizon={horizon}, origins={origins})
"""


def jobs() -> Iterator[tuple[str, Any, Any, Callable[[], object]]]:
    """A title, the model, the data, and the library's own backtest. Each origin is refitted."""
    from darts import TimeSeries
    from darts.models import LinearRegressionModel
    from mlforecast import MLForecast
    from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster
    from skforecast.recursive import ForecasterRecursive
    from sklearn.linear_model import Ridge
    from sktime.forecasting.model_evaluation import evaluate
    from sktime.forecasting.naive import NaiveForecaster
    from sktime.split import ExpandingWindowSplitter
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    days = pd.date_range("2023-01-01", periods=DAYS, name="ds")
    values = 50 + days.dayofweek.to_numpy() + np.random.default_rng(0).normal(size=(SERIES, DAYS))
    wide = pd.DataFrame(values.T, days).add_prefix("s")
    long = wide.melt(var_name="unique_id", value_name="y", ignore_index=False).reset_index()
    one, rolled = wide["s0"], {"h": HORIZON, "n_windows": ORIGINS, "step_size": 1}

    ets: Any = StatsForecast([AutoETS(7, "ANA")], freq="D")
    yield "statsforecast", ets, long, lambda: ets.cross_validation(df=long, **rolled)
    ridge: Any = MLForecast(Ridge(), freq="D", lags=[1, 7])
    yield "mlforecast", ridge, long, lambda: ridge.cross_validation(long, **rolled)
    naive, splits = NaiveForecaster(sp=7), ExpandingWindowSplitter(range(1, HORIZON + 1), FIRST)
    yield "sktime", naive, one, lambda: evaluate(naive, splits, one)
    linear: Any = LinearRegressionModel(7)
    series, how = TimeSeries.from_series(one), {"forecast_horizon": HORIZON, "start": days[FIRST]}
    yield "darts", linear, one, lambda: linear.historical_forecasts(series, **how)
    recursive = ForecasterRecursive(Ridge(), 7)
    folds = TimeSeriesFold(
        HORIZON, FIRST, 1, refit=True, fixed_train_size=False, allow_incomplete_fold=False
    )
    alone: Any = {"metric": "mean_absolute_error", "n_jobs": 1, "show_progress": False}
    yield (
        "skforecast",
        recursive,
        one,
        lambda: backtesting_forecaster(recursive, one, folds, **alone),
    )


def seconds(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    def once() -> float:
        start = time.process_time()
        call(*arguments, **options)
        return time.process_time() - start

    return min(once() for _ in range(3))


def few_series() -> None:
    for title, model, data, peer in jobs():
        ours = seconds(backtest, model, data, horizon=HORIZON, origins=ORIGINS)
        theirs = seconds(peer)
        print(f"{title}: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.2f} times as fast")


def many_series(library: str, series: int, through: Collection[str], folder: Path) -> None:
    """On a table in memory, with everything imported, and then as whole processes."""
    table, file = daily_sales(series, DAYS).drop(columns="mean"), str(folder / "sales.parquet")
    table.to_parquet(file)
    model = f"{backtest_peers.__file__}:{library}"
    test = TEST.format(model=model, data=file, horizon=HORIZON, origins=ORIGINS)
    (folder / "test_model.py").write_text(test)
    backtest(model, table[:DAYS], origins=2)
    in_memory = {
        "peer": call(lambda: backtest_peers.own_backtest(library, table)),
        "api": call(lambda: backtest(model, table, horizon=HORIZON, origins=ORIGINS)),
    }
    flags = f"--horizon={HORIZON}", f"--origins={ORIGINS}"
    processes = {
        "peer": process("-m", "benchmarks.backtest_peers", library, file),
        "cli": process("-m", "hindcheck", "backtest", model, file, *flags, allowed=CHECKED),
        "plugin": process(*PYTEST, str(folder), allowed=CHECKED),
    }
    for every in in_memory, processes:
        rivals = {name: run for name, run in every.items() if name in ("peer", *through)}
        if len(rivals) == 1:
            continue
        costs = {name: run() for name, run in rivals.items()}
        if costs["peer"].cpu < QUICK_SECONDS:
            costs = race(rivals)
        peer = costs.pop("peer").cpu
        for name, cost in costs.items():
            print(f"{name}: {cost.cpu:.2f} s against {peer:.2f} s, {peer / cost.cpu:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("library", nargs="?", choices=backtest_peers.MODELS)
    parser.add_argument("--series", type=int, default=1000)
    parser.add_argument("--through", action="append", choices=INTERFACES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # the libraries' own
    if not options.library:
        few_series()
        return
    with TemporaryDirectory() as folder:
        many_series(options.library, options.series, options.through or INTERFACES, Path(folder))


if __name__ == "__main__":
    main()
