"""Prophet on price levels, and the thesis's hybrid: Prophet plus an LSTM of its residuals."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.offsets import BDay

from models.features import steps
from models.interface import Array, Market, Model, Outputs, Predictor
from models.lstm import Network


@dataclass(frozen=True)
class Prophet(Model):
    """Refitted at every origin. "trend" is the log ratio of the trend line to the last close."""

    warm_start: bool = True

    per_series = True

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        chain = _Chain(self.warm_start)
        return lambda past: chain.refit(past, max(horizons)).outputs(horizons)


@dataclass(frozen=True)
class Hybrid(Model):
    """The LSTM is trained once. Also outputs "prophet" and "trend", as `Prophet` would."""

    network: Network = Network()  # noqa: RUF009 (it is frozen)
    warm_start: bool = True

    per_series = True

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        days = max(horizons)
        extend = self.network.train_on_levels(_Chain(False).refit(past, 0, len(past)).residuals)
        chain = _Chain(self.warm_start)

        def predict(past: Market) -> Outputs:
            fit = chain.refit(past, days, self.network.window)
            alone = fit.outputs(horizons)
            prices = fit.ahead + extend(fit.residuals, days)
            return {
                "forecast": [np.log(prices[steps(horizons)] / fit.close)],
                "prophet": alone["forecast"],
                "trend": alone["trend"],
            }

        return predict


@dataclass(frozen=True)
class _Fit:
    close: float
    trend: float
    residuals: Array
    ahead: Array

    def outputs(self, horizons: tuple[int, ...]) -> Outputs:
        return {
            "forecast": [np.log(self.ahead[steps(horizons)] / self.close)],
            "trend": np.log(self.trend / self.close),
        }


class _Chain:
    """Successive fits to one series. Starting from the last optimum takes a third of the time."""

    def __init__(self, warm_start: bool) -> None:
        self.warm_start = warm_start
        self.start: dict[str, Any] = {}

    def refit(self, past: Market, days_ahead: int, days_back: int = 1) -> _Fit:
        import prophet
        from prophet.utilities import warm_start_params

        logging.getLogger("cmdstanpy").disabled = True  # two lines a fit
        close, days = past["close"].to_numpy()[:, 0], pd.DatetimeIndex(past.index)
        model: Any = prophet.Prophet(
            yearly_seasonality=True,
            weekly_seasonality=True,
            daily_seasonality=False,
            uncertainty_samples=0,
        )
        stan = model.stan_backend.model
        stan.optimize = partial(_optimize_from_file, stan.optimize)
        model.fit(pd.DataFrame({"ds": days, "y": close}), **self.start)
        model.stan_backend.cleanup()
        if self.warm_start:
            self.start = {"init": warm_start_params(model)}
        future = pd.bdate_range(days[-1] + BDay(), periods=days_ahead)
        fitted = model.predict(pd.DataFrame({"ds": days[-days_back:].append(future)}))
        line = fitted["yhat"].to_numpy()
        return _Fit(
            close=close[-1],
            trend=fitted["trend"].iloc[days_back - 1],
            residuals=close[-days_back:] - line[:days_back],
            ahead=line[days_back:],
        )


def _optimize_from_file(optimize: Any, data: dict[str, Any], **options: Any) -> Any:
    """cmdstanpy takes longer to write its data as JSON than Stan takes for a warm fit."""
    from pydantic_core import to_json

    with TemporaryDirectory() as folder:
        file = Path(folder, "data.json")
        file.write_bytes(to_json(data))
        return optimize(data=str(file), **options)
