"""Diebold-Mariano tests: is the mean of a serially correlated loss differential zero?

Origins run along the last axis, so one call can test many series of one length.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from hindcheck._util.arrays import Floats, Ints, floats, ratio
from hindcheck._util.grouping import Runs

Test = Literal["ewc", "hln"]
Window = Literal["bartlett", "rectangular"]

SIGNIFICANCE = 0.05
MIN_INDEPENDENT_ORIGINS = 10
"""With fewer origins whose targets do not overlap, there is no valid test."""
WAVES_A_SERIES = 4
"""A product with just the slowest waves is quicker than whole transforms. It is used if there are
no more waves than this for each series of one length, which bounds the memory that they take."""


@dataclass(frozen=True)
class MeanTest:
    """A t-test of a mean. Where there is no valid test, the standard error and all else is NaN."""

    mean: Floats
    standard_error: Floats
    df: int | Ints

    @property
    def statistic(self) -> Floats:
        return ratio(self.mean, self.standard_error)

    @property
    def p_value(self) -> Floats:
        """Two-sided."""
        return floats(2 * scipy.special.stdtr(self.df, -np.abs(self.statistic)))

    @property
    def margin(self) -> Floats:
        """Half the width of the 95% interval around the mean."""
        dfs, which = np.unique(self.df, return_inverse=True)  # few, and the quantile is slow
        quantile = scipy.special.stdtrit(dfs, 0.975)[which].reshape(np.shape(self.df))
        return floats(quantile * self.standard_error)


def hln(differential: ArrayLike, horizon: int = 1, window: Window = "bartlett") -> MeanTest:
    """Newey-West variance at lag h-1 with the Harvey-Leybourne-Newbold factor.

    This is R's `forecast::dm.test(varestimator="bartlett")`. It rejects too often at long horizons.
    The rectangular window is R's default, "acf". Its variance can be negative, which is no test.
    """
    return _along_last_axis(partial(_hln, window=window), differential, horizon)


def _hln(values: Floats, runs: Runs, horizons: Ints, window: Window = "bartlett") -> MeanTest:
    n, (used, mean, variance) = runs.sizes, runs.moments(values)
    if horizons.max() > 1:
        for alike, matrix in runs.stacks(values, horizons):
            centred, horizon = matrix - matrix.mean(axis=1, keepdims=True), horizons[alike[0]]
            for lag in range(1, horizon):
                products = np.einsum("ij,ij->i", centred[:, lag:], centred[:, :-lag])
                weight = {"bartlett": 1 - lag / horizon, "rectangular": 1}[window]
                variance[alike] += 2 * weight * products
        variance[variance < 0] = np.nan
    factor = (n + 1 - 2 * horizons + horizons * (horizons - 1) / n) / n
    return MeanTest(
        mean if used is values else runs.mean(values),
        np.sqrt(ratio(variance / n**2, factor)),
        n - 1,
    )


def ewc(differential: ArrayLike, horizon: int = 1) -> MeanTest:
    """The equal-weighted cosine test: the variance comes from the slowest few cosine waves.

    So few waves can be small by chance, so it never claims more than a plain t-test would.
    """
    return _along_last_axis(_ewc, differential, horizon)


def _ewc(values: Floats, runs: Runs, horizons: Ints) -> MeanTest:
    n = runs.sizes
    # The first is the rule of Lazarus, Lewis, Stock and Watson (2018). The others lower it for long
    # samples and for overlapping targets, where it rejects too often.
    df = np.min([0.4 * n ** (2 / 3), 2 * n ** (1 / 3), n / (2 * horizons)], axis=0)
    df = df.astype(np.int64).clip(1)
    power, waves = np.empty(len(runs)), runs.once(_kept_waves)
    for alike, matrix in runs.stacks(values, df):
        coefficients = _slowest_waves(matrix, int(df[alike[0]]), waves)
        power[alike] = np.square(coefficients, out=coefficients).sum(axis=-1)
    plain = _hln(values, runs, np.ones_like(horizons))
    slow = MeanTest(plain.mean, np.sqrt(power / df / n), df)
    bolder = slow.p_value < plain.p_value
    return MeanTest(
        plain.mean,
        np.where(bolder, plain.standard_error, slow.standard_error),
        np.where(bolder, plain.df, df),
    )


def _slowest_waves(values: Floats, count: int, waves: Callable[[int, int], Floats]) -> Floats:
    """The first non-constant coefficients of the orthonormal DCT-II."""
    if WAVES_A_SERIES * len(values) < count:
        return floats(scipy.fft.dct(values, norm="ortho")[:, 1 : count + 1])
    return floats(values @ waves(values.shape[1], count))


def _kept_waves(runs: Runs) -> Callable[[int, int], Floats]:
    """Every model of a panel needs the same waves, so they last as long as its runs do."""
    return cache(_waves)


def _waves(n: int, count: int) -> Floats:
    """A column for each. All their values lie on one cosine, at multiples of a quarter of 1/n."""
    cosine = np.sqrt(2 / n) * np.cos(np.pi / (2 * n) * np.arange(4 * n))
    return floats(cosine.take(np.outer(np.arange(1, 2 * n, 2), np.arange(1, count + 1)) % (4 * n)))


def diebold_mariano(differential: ArrayLike, horizon: int = 1, test: Test = "ewc") -> MeanTest:
    """Test one loss differential for each origin, model minus baseline: negative is better.

    `horizon` counts the origins that one target spans. There is no p-value when origins are too
    few, or when the losses never differ.
    """
    return _along_last_axis(partial(diebold_mariano_by_run, test=test), differential, horizon)


def diebold_mariano_by_run(values: Floats, runs: Runs, horizons: Ints, test: Test) -> MeanTest:
    """The same for series of any lengths, laid end to end, each with its own horizon."""
    result = {"ewc": _ewc, "hln": _hln}[test](values, runs, horizons)
    few = runs.sizes < MIN_INDEPENDENT_ORIGINS * horizons
    error = np.where(few, np.nan, result.standard_error)
    return MeanTest(result.mean, error, np.where(few, 1, result.df))


def _along_last_axis(
    test: Callable[[Floats, Runs, Ints], MeanTest], differential: ArrayLike, horizon: int
) -> MeanTest:
    values = floats(differential)
    shape, n = values.shape[:-1], values.shape[-1]
    if not values.size:
        return MeanTest(np.full(shape, np.nan), np.full(shape, np.nan), 1)
    runs = Runs.even(values.size // n, n)
    result = test(values.ravel(), runs, np.full(len(runs), horizon))
    parts = result.mean, result.standard_error, result.df
    return MeanTest(*(np.reshape(part, shape)[()] for part in parts))
