"""Whatever the numbers, every rule gives a finding or stays silent: no crash and no warning."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindcheck import Forecasts, Sample, Status, audit

SHAPES = {
    "walk": lambda rng, n: 100 + rng.normal(size=n).cumsum(),
    "noise": lambda rng, n: rng.normal(size=n),
    "constant": lambda rng, n: np.full(n, 7.1),
    "zero": lambda rng, n: np.zeros(n),
    "line": lambda rng, n: np.arange(n) * 0.1,
    "counts": lambda rng, n: rng.poisson(0.1, n) * 1.0,
    "season": lambda rng, n: np.arange(n) % 7 * 1.0,
    "step": lambda rng, n: np.where(np.arange(n) < n // 2, 40.0, 10.0),
    "gaps": lambda rng, n: np.where(rng.random(n) < 0.5, np.nan, 50 + rng.normal(size=n).cumsum()),
}
shapes = st.sampled_from(list(SHAPES))


@st.composite
def models(draw):
    rng = np.random.default_rng(draw(st.integers(0, 9)))
    frequency = draw(st.sampled_from([None, "h", "D", "B", "ME"]))
    horizons = draw(st.sampled_from([[1], [3], [1, 2], range(1, 12)]))
    unit, parts, past = draw(st.sampled_from([1, 1e-12, 1e15])), [], []
    for name in "abc"[: draw(st.integers(1, 3))]:
        rows, before = draw(st.sampled_from([1, 2, 11, 35, 130])), draw(st.sampled_from([11, 60]))
        values = unit * SHAPES[draw(shapes)](rng, before + rows)
        times = np.arange(len(values))
        if frequency:
            times = pd.date_range("2000", periods=len(values), freq=frequency)
        past.append(pd.DataFrame({"series": name, "time": times, "value": values}))
        for h in horizons:
            known = {"origin": times[before - h : -h], "naive": values[before - h : -h]}
            later = {"target": times[before:], "actual": values[before:]}
            parts.append(pd.DataFrame(known | later).assign(series=name, horizon=h))
    table = pd.concat(parts)
    history = pd.concat(past) if draw(st.booleans()) else None
    sample = Sample.from_table(
        table, kind=draw(st.sampled_from(["level", "return"])), history=history
    )
    result = []
    for name in "xy"[: draw(st.integers(1, 2))]:
        start = draw(st.sampled_from([table.naive, table.actual, 0]))
        point = start + unit * SHAPES[draw(shapes)](rng, len(table))
        width = unit * draw(st.sampled_from([np.nan, 0, 1, -1]))
        quantiles = {0.1: point - width, 0.9: point + width} if draw(st.booleans()) else None
        result.append(Forecasts.of(name, sample, point, quantiles=quantiles))
    return result


@pytest.mark.filterwarnings("error")
@settings(max_examples=100)
@given(models(), st.sampled_from(["ewc", "hln"]), st.sampled_from(["absolute", "squared"]))
def test_every_model_is_judged_or_said_not_to_be(forecasts, test, loss):
    result = audit(forecasts, test=test, loss=loss, metrics=["r2", "mape", "rmse"])
    for model in forecasts:
        (verdict,) = result.of("skill", model.model) + result.of("unscored", model.model)
        if verdict.status is Status.PASS:
            (scored,) = (each for each in result.scored if each.whole is model)
            assert scored.pooled.relative_mae < 1
            assert scored.pooled.p_holm < 0.05
    assert not [f.message for f in result.findings if re.search(r"\b(nan|inf)\b", f.message)]
