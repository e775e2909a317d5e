"""How much a tie shows: the gain that it leaves possible, and the chance of finding a real one.

A gain is a fall in mean loss, in the units of the loss differential.
"""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from hindcheck._util.arrays import Floats, floats, ratio
from hindcheck.stats.comparison import MeanTest

_LEVEL = 0.05  # two-sided, as in `MeanTest.margin`


def largest_gain(test: MeanTest) -> Floats:
    """The largest gain inside the test's 95% interval: the most that could hide in a tie.

    Takes the result of `diebold_mariano`. Returns 0 where the whole interval is a loss, and NaN
    where there is no valid test. It is not corrected for other comparisons.
    """
    return floats(np.maximum(test.margin - test.mean, 0))


def power(test: MeanTest, gain: ArrayLike, comparisons: int = 1) -> Floats:
    """The chance that such a test finds a real gain of this size significant at 5%.

    Takes the result of `diebold_mariano`, whose standard error is taken to be the true one.
    `comparisons` is the size of Holm's family, in which this is the only real difference.
    """
    critical = scipy.special.stdtrit(test.df, 1 - _LEVEL / (2 * comparisons))
    return floats(1 - scipy.special.nctdtr(test.df, ratio(gain, test.standard_error), critical))
