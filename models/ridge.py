"""A regularised linear model of a series' own recent returns."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.features import log_returns
from models.interface import Market, Model, Outputs, Predictor


@dataclass(frozen=True)
class Ridge(Model):
    """The penalty is chosen on the last part of the training period; then all of it is fitted."""

    window: int = 60
    validation_share: float = 0.15
    penalties: tuple[float, ...] = (1, 10, 1e2, 1e3, 1e4, 1e5, 1e6)

    per_series = True

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        from sklearn.linear_model import RidgeCV

        if horizons != (1,):
            raise ValueError("Ridge forecasts one day ahead only")
        returns = log_returns(past).to_numpy()[1:, 0]
        scale = returns.std()
        rows = sliding_window_view(returns / scale, self.window + 1)
        split = len(rows) - round(len(rows) * self.validation_share)
        parts = [np.split(np.arange(len(rows)), [split])]
        line = RidgeCV(self.penalties, cv=parts, scoring="neg_mean_squared_error")
        line.fit(rows[:, :-1], rows[:, -1])

        def predict(past: Market) -> Outputs:
            recent = log_returns(past.tail(self.window + 1)).to_numpy()[1:].T
            return {"forecast": line.predict(recent / scale)[:, None] * scale}

        return predict
