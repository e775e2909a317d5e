"""What trading on a forecast would have earned."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from hindcheck._util.arrays import Floats, floats, ratio


class Sharpe(NamedTuple):
    """An annualised Sharpe ratio and its standard error."""

    ratio: float
    standard_error: float


class DeflatedSharpe(NamedTuple):
    """A Sharpe ratio set against the best of many that have no skill."""

    ratio: float
    """The annualised ratio, less `by_luck`."""
    by_luck: float
    """What the best of that many variants is expected to reach."""
    p_value: float
    """One-sided, of a true ratio of no more than `by_luck`."""


def strategy_returns(positions: ArrayLike, returns: ArrayLike, cost: float = 0.0) -> Floats:
    """The return of each period, less `cost` for each unit traded, the opening trade included.

    Time runs down the first axis. Turning from long to short trades two units.
    """
    held = floats(positions)
    return floats(held * floats(returns) - cost * np.abs(np.diff(held, axis=0, prepend=0)))


def sharpe(returns: ArrayLike, periods_per_year: float = 252) -> Sharpe:
    """The Sharpe ratio at a zero risk-free rate, with the error for independent returns."""
    values = floats(returns)
    if len(values) <= 1:
        return Sharpe(np.nan, np.nan)
    per_period = float(ratio(values.mean(), values.std(ddof=1)))
    error = np.sqrt((1 + per_period**2 / 2) / len(values))
    annual = np.sqrt(periods_per_year)
    return Sharpe(float(per_period * annual), float(error * annual))


def deflated_sharpe(
    returns: ArrayLike, variants: int, periods_per_year: float = 252
) -> DeflatedSharpe:
    """The deflated Sharpe ratio of the best of so many variants (Bailey and López de Prado 2014).

    The variants are taken to be independent, which deflates too much where they are alike. The
    p-value allows for the skew and the tails of the returns.
    """
    if variants < 1:
        raise ValueError(f"variants counts from 1, so it cannot be {variants}.")
    values = floats(returns)
    if len(values) <= 1 or not np.ptp(values):
        return DeflatedSharpe(np.nan, np.nan, np.nan)
    per_period, periods = sharpe(values, 1).ratio, len(values) - 1
    best = 0.0  # of that many standard normal values
    if variants > 1:
        quantiles = scipy.special.ndtri(1 - 1 / (variants * np.exp([0, 1])))
        best = float(quantiles @ [1 - np.euler_gamma, np.euler_gamma])
    by_luck, annual = best / np.sqrt(periods), np.sqrt(periods_per_year)
    scaled = (values - values.mean()) / values.std()
    skew, kurtosis = np.mean(scaled**3), np.mean(scaled**4)
    variance = (1 - skew * per_period + (kurtosis - 1) / 4 * per_period**2) / periods
    p_value = scipy.special.ndtr(ratio(by_luck - per_period, np.sqrt(max(variance, 0))))
    deflated = (per_period - by_luck) * annual
    return DeflatedSharpe(float(deflated), float(by_luck * annual), float(p_value))
