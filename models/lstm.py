"""The thesis's two-layer LSTM, on one series' price levels and on the panel's returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.features import future_returns, log_returns, steps
from models.interface import Array, Market, Model, Outputs, Predictor
from models.tensorflow_training import seeded_keras


@dataclass(frozen=True)
class Network:
    window: int = 60
    units: int = 50
    epochs: int = 5
    batch_size: int = 32
    seed: int = 0

    def train(self, windows: Array, targets: Array) -> Callable[[Array], Array]:
        """Learn to map (rows, window) to (rows, outputs)."""
        keras = seeded_keras(self.seed)
        import tensorflow as tf

        network = keras.Sequential(
            [
                keras.Input((self.window, 1)),
                keras.layers.LSTM(self.units, return_sequences=True),
                keras.layers.LSTM(self.units),
                keras.layers.Dense(targets.shape[1]),
            ]
        )
        network.compile(optimizer="adam", loss="mean_squared_error")
        network.fit(windows[..., None], targets, self.batch_size, self.epochs, verbose=0)
        # Compiled, because a study calls it on one window at a time, 80,000 times.
        compiled: Any = tf.function(network, jit_compile=True)
        return lambda windows: np.asarray(compiled(windows[..., None].astype("float32")), float)

    def train_on_levels(self, values: Array) -> Callable[[Array, int], Array]:
        """Learn one step ahead on a MinMax scale. The result feeds itself for further steps."""
        low, span = values.min(), np.ptp(values)
        rows = sliding_window_view((values - low) / span, self.window + 1)
        next_value = self.train(rows[:, :-1], rows[:, -1:])

        def extend(values: Array, days: int) -> Array:
            path = (values[-self.window :] - low) / span
            for _ in range(days):
                path = np.append(path, next_value(path[None, -self.window :]))
            return np.asarray(low + span * path[self.window :])

        return extend


@dataclass(frozen=True)
class LevelLSTM(Model):
    network: Network = Network()

    per_series = True

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        extend = self.network.train_on_levels(past["close"].to_numpy()[:, 0])

        def predict(past: Market) -> Outputs:
            close = past["close"].to_numpy()[:, 0]
            return {"forecast": [np.log(extend(close, max(horizons))[steps(horizons)] / close[-1])]}

        return predict


@dataclass(frozen=True)
class ReturnLSTM(Model):
    """One network for all series, with an output for each horizon."""

    network: Network = Network(batch_size=256)

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        window, returns = self.network.window, log_returns(past).to_numpy()
        scale = np.nanstd(returns)
        target_scale = scale * np.sqrt(horizons)
        windows = sliding_window_view(returns / scale, window, axis=0).reshape(-1, window)
        targets = np.stack([future_returns(past, horizon) for horizon in horizons], axis=-1)
        targets = targets[window - 1 :].reshape(-1, len(horizons)) / target_scale
        known = np.isfinite(windows).all(axis=1) & np.isfinite(targets).all(axis=1)
        trained = self.network.train(windows[known], targets[known])

        def predict(past: Market) -> Outputs:
            recent = log_returns(past.tail(window + 1)).to_numpy()[1:].T
            return {"forecast": trained(recent / scale) * target_scale}

        return predict
