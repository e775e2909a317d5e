"""The thesis's data, its settings, and the repairs that can be switched on one by one."""

from dataclasses import dataclass
from enum import Flag, auto

LAST_DAY = {"AAPL": "2024-10-11", "TSLA": "2024-10-11", "GOOG": "2022-12-30", "GSPC": "2024-10-11"}


class Repair(Flag):
    """Changes to the models. Combine them with `|`."""

    NONE = 0
    EQUAL_HORIZONS = auto()
    """Problem 3: ARIMA and Prophet forecast one day ahead, as the networks do."""
    ALIGNMENT = auto()
    """Problem 4: the hybrid adds each predicted residual to the day it was predicted for."""
    SCALER = auto()
    """Problem 5: scalers are fitted on the training period only."""
    SAME_DAYS = auto()
    """Problem 6: the hybrid forecasts the whole test period."""
    RETURNS = auto()
    """Problem 7: the LSTM learns log returns, so a new high is not outside its range."""


@dataclass(frozen=True)
class Setup:
    """One run. The defaults are the thesis as submitted."""

    repairs: Repair = Repair.NONE
    seed: int = 0
    train_share: float = 0.8
    look_back: int = 60
    epochs: int = 5
    units: int = 50
    batch_size: int = 32

    def train_size(self, rows: int) -> int:
        return int(rows * self.train_share)
