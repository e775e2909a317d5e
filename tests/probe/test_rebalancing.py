"""Loops over the dates of rebalancing. In each, `SEEN` is the last row that the weights use."""

import pytest

from hindcheck.probe import Script, keeping_imports, probe
from tests.probe.sample_data import make_frames

START = """\
import numpy as np, pandas as pd
p = pd.read_csv("wide.csv", index_col=0, parse_dates=True)
r, out, capital = p.pct_change(), [], 1.0
for i in range(20, 290, 10):
    past = p.iloc[SEEN] / p.iloc[i - 10] - 1
    risk = 1 / r.iloc[i - 10 : SEEN + 1].std()
    w, top, low = risk / risk.sum(), past.nlargest(2).index, past.nsmallest(1).index
    gain, period = p.iloc[i + 10] / p.iloc[i] - 1, r.iloc[i + 1 : i + 11]
    looks = past[top].mean(), (w * past).sum(), r.iloc[i - 9 : i + 1] @ w
"""
LOOPS = {
    "weights": "    out.append((gain * w).sum() - 0.001)\nprint((1 + pd.Series(out)).cumprod())",
    "balance": "    capital *= 1 + w.values @ gain.values\nprint(capital)",
    "bar by bar": "    out.append(period @ w)\nprint((1 + pd.concat(out)).cumprod())",
    "long and short": "    out.append(gain[top].mean() - gain[low].mean())\nprint(np.cumsum(out))",
    "by name": """\
    gains = []
    for name in top:
        gains.append(p[name].iloc[i + 10] / p[name].iloc[i] - 1)
    out.append(np.mean(gains))
print(np.cumprod(1 + np.array(out)))""",
    "chosen": "    out.append(period[top].mean(axis=1))\nprint(pd.concat(out).cumsum())",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LOOPS)
def test_weights_may_not_know_the_first_bar_that_they_earn(project, name):
    make_frames()["panel"].to_csv("wide.csv")
    with keeping_imports():
        for seen, status, runs in (("i", "pass", 6), ("i + 1", "fail", 20)):
            (project / "train.py").write_text(START.replace("SEEN", seen) + LOOPS[name])
            result = probe(Script("train.py"), max_runs=runs, workers=1, locate=False)
            assert result.status == status, (result.finding.message, result.inferred)
            assert any("from one rebalancing to the next" in each for each in result.inferred)


@pytest.mark.slow
def test_earnings_whose_weights_are_not_found_are_not_taken_for_forecasts(project):
    make_frames()["panel"].to_csv("wide.csv")
    loop = """\
    out.append(np.median(gain[top]))
pd.DataFrame({"forecast": np.cumprod(1 + np.array(out))}, p.index[20:290:10]).to_csv("out.csv")"""
    (project / "train.py").write_text(START.replace("SEEN", "i") + loop)
    assert "no positions were found" in probe(Script("train.py"), workers=1).finding.message
