"""Random walks: with drift, and with Gaussian intervals from trailing or GARCH volatility."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from models.features import log_returns, steps
from models.interface import QUANTILES, Array, Market, Model, Outputs, Predictor


@dataclass(frozen=True)
class Drift(Model):
    """The mean daily log return of the whole past, carried forward."""

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        return lambda past: {"forecast": np.outer(log_returns(past).mean(), horizons)}


@dataclass(frozen=True)
class TrailingGaussian(Model):
    days: int = 60

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        def predict(past: Market) -> Outputs:
            daily_variance = log_returns(past.tail(self.days + 1)).pow(2).mean()
            return _gaussian(np.outer(daily_variance, horizons))

        return predict


@dataclass(frozen=True)
class GarchGaussian(Model):
    """GARCH(1,1) with a zero mean."""

    refit_every = 20
    per_series = True

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        from arch import arch_model

        def garch(past: Market) -> Any:
            percent = 100 * log_returns(past).to_numpy()[1:, 0]  # the scale that arch optimises at
            return arch_model(percent, mean="zero", rescale=False)

        parameters = garch(past).fit(disp="off").params

        def predict(past: Market) -> Outputs:
            daily = garch(past).fix(parameters).forecast(horizon=max(horizons)).variance.to_numpy()
            return _gaussian(daily.cumsum(axis=1)[:, steps(horizons)] / 100**2)

        return predict


def _gaussian(variance: Array) -> Outputs:
    return {name: NormalDist().inv_cdf(q) * np.sqrt(variance) for name, q in QUANTILES.items()}
