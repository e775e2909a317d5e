"""Inputs and targets that several families share."""

import numpy as np

from models.interface import Array, Market


def log_path(past: Market, length: int) -> Array:
    """Each series' last log closes, less the origin's: forecasts of this are log returns."""
    close = past["close"].to_numpy()[-length:].T
    return np.asarray(np.log(close / close[:, -1:]))


def steps(horizons: tuple[int, ...]) -> list[int]:
    """Where each horizon stands in a forecast path."""
    return [horizon - 1 for horizon in horizons]
