"""Inputs and targets that several families share."""

import numpy as np
import pandas as pd

from models.interface import Array, Market

TRADING_DAYS_A_YEAR = 252


def log_path(past: Market, length: int) -> Array:
    """Each series' last log closes, less the origin's: forecasts of this are log returns."""
    close = past["close"].to_numpy()[-length:].T
    return np.asarray(np.log(close / close[:, -1:]))


def steps(horizons: tuple[int, ...]) -> list[int]:
    """Where each horizon stands in a forecast path."""
    return [horizon - 1 for horizon in horizons]


def log_returns(market: Market, days: int = 1) -> pd.DataFrame:
    """The log return over the `days` that end on each date."""
    return pd.DataFrame(np.log(market["close"])).diff(days)


def volatility(market: Market, days: int) -> pd.DataFrame:
    """The annualised root mean square of the `days` daily log returns that end on each date."""
    return (log_returns(market).pow(2).rolling(days).mean() * TRADING_DAYS_A_YEAR).pow(0.5)


def future_returns(market: Market, horizon: int) -> pd.DataFrame:
    """The target, dated by its origin. It is NaN where it would end after the market's last day."""
    return log_returns(market, horizon).shift(-horizon)


def future_volatility(market: Market, horizon: int) -> pd.DataFrame:
    return volatility(market, horizon).shift(-horizon)
