from functools import cache

import numpy as np
import pandas as pd
import pytest

from hindcheck import Forecasts, Sample, audit
from hindcheck.probe import Pipeline, probe

AWKWARD = '<b id="x">$\\frac$ | [a](http://b.c) *d* `e` & 名\x1b[31m\n::error::##[f],%0A'


def panel(series=("A",), days=300, horizons=(1,)):
    random, dates = np.random.default_rng(0), pd.bdate_range("2020-01-01", periods=days + 20)
    parts = []
    for name in series:
        price = 100 + random.normal(size=len(dates)).cumsum()
        for h in horizons:
            times = {"origin": dates[:days], "target": dates[h : days + h], "horizon": h}
            values = {"actual": price[h : days + h], "last": price[:days]}
            parts.append(pd.DataFrame({"series": name, **times, **values}))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="session")
def audit_of():
    """An audit of models that add this much noise to the last value."""

    def make(noises, *, file="forecasts.csv", bands=False, **shape):
        rows = panel(**shape)
        sample, random = Sample.from_table(rows), np.random.default_rng(1)
        points = {
            name: rows["last"] + n * random.normal(size=len(rows)) for name, n in noises.items()
        }
        return audit(
            [
                Forecasts.of(
                    name, sample, p, quantiles={0.1: p - 1, 0.9: p + 1} if bands else {}, file=file
                )
                for name, p in points.items()
            ]
        )

    return make


@pytest.fixture(scope="session")
def awkward_name():
    return AWKWARD


@pytest.fixture(scope="session")
def awkward(audit_of):
    """A model, a series and a file whose names are markup in every format."""
    series = (AWKWARD, "B")
    return audit_of({AWKWARD: 2}, file=AWKWARD, bands=True, series=series, horizons=(1, 5))


@pytest.fixture(scope="session")
def leaky():
    prices = panel().set_index("target")["actual"]

    def centred(prices):
        return prices.rolling(5, center=True).mean().shift(1).iloc[200:]

    pipeline = Pipeline(centred, prices, dated_by="target")
    return cache(lambda **options: audit(probe=probe(pipeline, **options)))
