"""How one series moves with another some rows earlier."""

import numpy as np
import scipy

from hindcheck._util.arrays import Floats, floats


def lag_correlations(left: Floats, right: Floats, reach: int) -> Floats:
    """The mean product of two standardised series of one length, at each lag up to `reach`.

    At index `k`, `left` is paired with `right` from `k` rows earlier. A negative index pairs it
    with later rows. The sums are divided by the whole length, so distant lags shrink towards zero.
    """
    size = scipy.fft.next_fast_len(max(len(left), reach + 1) + reach, real=True)
    sums = scipy.fft.irfft(scipy.fft.rfft(left, size) * scipy.fft.rfft(right, size).conj(), size)
    return floats(np.concatenate([sums[: reach + 1], sums[size - reach :]]) / max(1, len(left)))
