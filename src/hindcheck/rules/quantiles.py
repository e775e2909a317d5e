"""Are the intervals and quantiles sound?"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import scipy

from hindcheck import stats
from hindcheck._util import wording
from hindcheck._util.arrays import Floats, Mask, floats
from hindcheck.core.findings import Status
from hindcheck.core.forecasts import Forecasts
from hindcheck.core.verdict import Verdict
from hindcheck.rules.per_model import model_rule
from hindcheck.scoring.origins import OriginGroups
from hindcheck.scoring.scores import ENOUGH_ROWS, SIGNIFICANCE
from hindcheck.stats.accuracy import central_intervals

OFTEN_CROSSED = 0.01
"""Quantiles that are fitted one by one may cross on a smaller share of rows."""
SINGLE_PRECISION = 1e-6
"""A crossing by less than this share of the value is rounding."""
SMALL_MISS, LARGE_MISS, GROSS_MISS = 0.05, 0.1, 0.3
"""Misses of the promised share: worth a warning, a failure, and a warning even with no test."""
CERTAIN = 0.005
"""The p-value that a failure takes."""


@model_rule("crossed-quantiles")
def crossed_quantiles(model: Forecasts) -> Verdict | None:
    """A lower quantile must never lie above a higher one.

    Crossed quantiles describe no distribution, so coverage and pinball loss lose their meaning.
    This fails when they cross on more than 1% of rows, and warns on fewer.

    Fix: sort each row's quantiles, or build them as a median plus positive distances.
    """
    if len(model.quantiles) <= 1:
        return None
    crossed = np.any([_above(model, *pair) for pair in pairwise(model.quantiles)], axis=0)
    if not crossed.any():
        return Verdict(Status.PASS, "The quantiles are in order on every row.", rows=0)
    inverted = "".join(
        f" The {high - low:.0%} interval's lower bound is above its upper bound on {rows:,}."
        for low, high in central_intervals(model.quantiles)[-2:]
        if (rows := np.count_nonzero(_above(model, low, high)))
    )
    return Verdict(
        Status.FAIL if crossed.mean() > OFTEN_CROSSED else Status.WARN,
        f"The quantiles cross on {crossed.sum():,} of {len(crossed):,} rows.{inverted}",
        "Sort each row's quantiles, or build them as a median plus positive distances.",
        rows=crossed.sum(),
        share=crossed.mean(),
    )


def _above(model: Forecasts, low: float, high: float) -> Mask:
    lower, upper = model.quantiles[low], model.quantiles[high]
    return lower - upper > SINGLE_PRECISION * np.abs(upper)


@model_rule("calibration")
def calibration(model: Forecasts) -> Verdict | None:
    """An 80% interval must hold about 80% of outcomes, and each quantile its own share.

    Each central interval and each quantile is tested over origins, Holm-corrected. This fails a
    miss of 10 points or more at p < 0.005, and warns of 5 points or more at p < 0.05. It finds
    intervals of half or twice the right width on 250 one-step origins. An actual equal to a
    quantile, as with counts, is given the benefit of the doubt. With fewer than 10 independent
    origins there is no test, though a miss of 30 points draws a warning.

    Fix: calibrate on a validation period, for example with conformal intervals.
    """
    if not model.quantiles:
        return None
    sample = model.sample
    known = ~np.isnan(sum(model.quantiles.values(), sample.actual))
    model = model.take(known & ~sample.repeated & (sample.target > sample.origin))
    if not len(model.sample):
        return Verdict(Status.NOT_CHECKED, "No row has both an actual and its quantiles.")
    origins = OriginGroups(model.sample)
    independent = int(origins.independent_origins[0])
    effect, results = {}, []
    for key, phrase, nominal, strictly, loosely in _events(model):
        hits = strictly if strictly.mean() > nominal else loosely
        miss = float(np.clip(nominal, strictly.mean(), loosely.mean())) - nominal
        effect[key] = loosely.mean()
        p_value = _p_value(origins, floats(hits), nominal, independent) if miss else 1.0
        results.append((abs(miss), p_value, phrase.format(f"{hits.mean():.1%}")))
    misses, p_values, phrases = zip(*results, strict=True)
    size, corrected = np.array(misses), stats.holm(p_values)

    def verdict(status: Status, start: str, chosen: Mask, fix: str = "") -> Verdict:
        worst = [phrases[i] for i in np.argsort(-size, kind="stable") if chosen[i]]
        return Verdict(status, f"{start}: {wording.listing(worst)}.", fix, **effect)

    fix = "Calibrate the quantiles on a validation period, for example with conformal intervals."
    everything = np.ones(len(size), dtype=bool)
    if independent < stats.MIN_INDEPENDENT_ORIGINS:
        few = wording.count(independent, "independent origin")
        if (size >= GROSS_MISS).any() and len(model.sample) >= ENOUGH_ROWS:
            return verdict(Status.WARN, f"Far off, though on {few} only", size >= GROSS_MISS, fix)
        return verdict(Status.NOT_CHECKED, f"There is no valid test on {few}", everything)
    off = (size >= SMALL_MISS) & (corrected < SIGNIFICANCE)
    if ((size >= LARGE_MISS) & (corrected < CERTAIN)).any():
        return verdict(Status.FAIL, "The quantiles are miscalibrated", off, fix)
    if off.any():
        return verdict(Status.WARN, "The quantiles are somewhat off", off, fix)
    return verdict(Status.PASS, "No miscalibration shows", everything)


def _events(model: Forecasts) -> Iterator[tuple[str, str, float, Mask, Mask]]:
    """A name, a phrase, the promised frequency, and the event without and with ties."""
    actual, quantiles = model.sample.actual, model.quantiles
    for low, high in central_intervals(model.quantiles):
        lower, upper, width = quantiles[low], quantiles[high], high - low
        inside = (lower < actual) & (actual < upper), (lower <= actual) & (actual <= upper)
        yield f"coverage_{100 * width:.4g}", f"the {width:.0%} interval holds {{}}", width, *inside
    for level, quantile in quantiles.items():
        phrase = f"{{}} fall below the {100 * level:g}% quantile"
        yield f"below_{100 * level:g}", phrase, level, actual < quantile, actual <= quantile


def _p_value(origins: OriginGroups, hits: Floats, nominal: float, independent: int) -> float:
    """Misses cluster in time, which the test over origins allows for.

    That test is too bold when an event is so rare that its variance is near zero, so it is never
    taken below the binomial p-value for rows that are as independent as they can be.
    """
    _, _, (clustered,) = origins.test(hits - nominal)
    rows = max(independent, len(hits) // int(origins.overlap[0]))
    seen = round(float(hits.mean()) * rows)
    tail = min(
        scipy.special.bdtr(seen, rows, nominal), scipy.special.bdtrc(seen - 1, rows, nominal)
    )
    return float(np.fmax(clustered, min(1, 2 * tail)))
