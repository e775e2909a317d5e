"""An earlier version's K-fold validation (problem 9). Most folds train on their own future."""

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold


def folds(close: NDArray[np.float64], look_back: int = 60) -> list[tuple[NDArray[np.intp], ...]]:
    """The windows to train on and to test on, in each of five folds."""
    windows = np.array([close[i - look_back : i] for i in range(look_back, len(close))])
    return list(KFold(n_splits=5).split(windows))
