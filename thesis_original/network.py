"""The thesis's network: two LSTM layers on a MinMax-scaled window of one series."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thesis_original.settings import Repair, Setup

Array = NDArray[np.float64]


def predict_next(values: Array, train_size: int, first: int, setup: Setup) -> Array:
    """Learn from `values[:train_size]`; predict each of `values[first:]` from the window before."""
    from sklearn.preprocessing import MinMaxScaler

    column = values.reshape(-1, 1)
    seen = column[:train_size] if Repair.SCALER in setup.repairs else column  # problem 5
    scaler = MinMaxScaler(feature_range=(0, 1)).fit(seen)
    scaled = scaler.transform(column).ravel()

    # Repairs reach training only through the data, so runs with the same data share one fit.
    network = _train(scaled[:train_size].tobytes(), replace(setup, repairs=Repair.NONE))
    predicted = network.predict_on_batch(_windows(scaled, first, setup.look_back))
    return np.asarray(scaler.inverse_transform(predicted.astype(np.float64)).ravel())


def _windows(scaled: Array, first: int, look_back: int) -> Array:
    return np.stack([scaled[i - look_back : i, None] for i in range(first, len(scaled))])


@lru_cache(maxsize=8)
def _train(training_data: bytes, setup: Setup) -> Any:
    import keras

    scaled = np.frombuffer(training_data)
    keras.utils.set_random_seed(setup.seed)
    network = keras.Sequential(
        [
            keras.Input((setup.look_back, 1)),
            keras.layers.LSTM(setup.units, return_sequences=True),
            keras.layers.LSTM(setup.units),
            keras.layers.Dense(1),
        ]
    )
    network.compile(optimizer="adam", loss="mean_squared_error")
    network.fit(
        _windows(scaled, setup.look_back, setup.look_back),
        scaled[setup.look_back :],
        epochs=setup.epochs,
        batch_size=setup.batch_size,
        verbose=0,
    )
    return network
