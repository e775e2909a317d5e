"""What a model is: something that is only ever handed the past."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]

# One row a trading day, and columns (field, series). The fields are open, high, low, close and
# volume, and "macro" for series that are inputs only. A series is NaN before it starts trading.
Market: TypeAlias = pd.DataFrame

# Named arrays of shape (series, horizons), in the order of `past["close"].columns`. "forecast" is
# required: the log return from the origin's close, unless the model has another target. Quantiles
# are "q10", "q50", "q90" and so on. Any other name is kept too, and a scalar is repeated.
Outputs: TypeAlias = Mapping[str, ArrayLike]

# Given the market up to and including an origin, forecast from that origin.
Predictor: TypeAlias = Callable[[Market], Outputs]

QUANTILES = {"q10": 0.1, "forecast": 0.5, "q90": 0.9}


class Model(ABC):
    """Subclass as a frozen dataclass, whose fields are the model's settings."""

    # Fit again at every so many origins. None fits once, on the training period.
    refit_every: ClassVar[int | None] = None
    # Whether each series is modelled alone, and so is handed only its own columns.
    per_series: ClassVar[bool] = False

    @abstractmethod
    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        """Learn from `past`. The predictor is then called once an origin, in order."""
