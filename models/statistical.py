"""statsforecast's automatic ARIMA and exponential smoothing, on log prices."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.features import steps
from models.interface import Market, Model, Outputs, Predictor


@dataclass(frozen=True)
class Statistical(Model):
    family: Literal["AutoARIMA", "AutoETS"]

    refit_every = 20
    per_series = True

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        import statsforecast.models

        fitted = getattr(statsforecast.models, self.family)()
        fitted.fit(np.log(past["close"].to_numpy()[:, 0]))

        def predict(past: Market) -> Outputs:
            log_close = np.log(past["close"].to_numpy()[:, 0])
            paths = fitted.forward(log_close, h=max(horizons), level=[80])
            return {
                name: [np.asarray(paths[path])[steps(horizons)] - log_close[-1]]
                for name, path in {"q10": "lo-80", "forecast": "mean", "q90": "hi-80"}.items()
            }

        return predict
