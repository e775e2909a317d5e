import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindcheck import AuditError, stats

ORDERS = {
    "by series": lambda table: table.sort_values("series"),
    "by time": lambda table: table,
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "ragged": lambda table: table.iloc[1:].sort_values("series"),
}


@given(st.integers(2, 5), st.integers(1, 9), st.sampled_from(list(ORDERS)), st.booleans())
def test_it_agrees_with_the_plain_measures_in_any_order(series, rows, order, gaps):
    rng = np.random.default_rng(series * rows)
    table = pd.DataFrame(rng.normal(size=(series * rows, 3)), columns=["y", "low", "high"])
    table = table.mask(gaps & (rng.random(table.shape) < 0.2))
    table = ORDERS[order](table.assign(series=list("abcde"[:series]) * rows))
    before, levels = table.copy(), {"low": 0.1, "high": 0.8}
    result = stats.errors_by(table.series, table.y, table[["low", "high"]], levels)
    pd.testing.assert_frame_equal(table, before)
    for name, own in table.groupby("series"):
        for column, level in levels.items():
            y, forecast = own[["y", column]].dropna().to_numpy().T
            due = [0, np.nan, np.nan, np.nan]
            if len(y):
                plain = stats.mae(y, forecast), stats.rmse(y, forecast)
                due = [len(y), *plain, stats.pinball(y, forecast, level)]
            np.testing.assert_allclose(result.loc[name].xs(column, level=1), due)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: (t.series, t.y[::-1], t[["f"]]), "same index"),
        (lambda t: (t.series.where(t.y > 1), t.y, t[["f"]]), "1 of 2 rows belong to no group"),
        (lambda t: (t.series, t.y, t[["f"]], 90), "between 0 and 1"),
        (lambda t: (t.series, t.y, t[["f"]], {"g": 0.9}), "f needs a quantile level"),
        (lambda t: (t.series, t.y, t[[]]), "no forecasts"),
    ],
)
def test_bad_input_is_refused_with_its_cause(spoil, cause):
    table = pd.DataFrame({"series": ["a", "b"], "y": [1, 2], "f": [2, 2]})
    with pytest.raises(AuditError, match=cause):
        stats.errors_by(*spoil(table))
