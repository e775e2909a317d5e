"""Validation in the order of time: each fold trains on earlier days than it is tested on."""

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import TimeSeriesSplit


def folds(close: NDArray[np.float64], look_back: int = 60) -> list[tuple[NDArray[np.intp], ...]]:
    """The windows to train on and to test on, in each of five folds."""
    windows = np.array([close[i - look_back : i] for i in range(look_back, len(close))])
    return list(TimeSeriesSplit(n_splits=5).split(windows))
