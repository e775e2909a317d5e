"""A model that is handed only the past may still find the future for itself."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from hindcheck import backtest

READS_THE_FILE = """
import pandas as pd

ALL = pd.read_csv("prices.csv")["close"]
MEAN = ALL[:100].mean()
OVERALL = ALL.mean()

def honest(history, horizon):
    return [0.99 * history.iloc[-1] + 0.01 * MEAN] * horizon

def centred(history, horizon):
    return [0.99 * history.iloc[-1] + 0.01 * OVERALL] * horizon

def peeks(history, horizon):
    ahead = pd.read_csv("prices.csv")["close"][len(history):][:horizon]
    return 0.9 * history.iloc[-1] + 0.1 * ahead
"""


def verdict(model, data, **options):
    result = backtest(model, data, **options)
    [finding] = result.of("lookahead")
    return finding, result


@pytest.fixture
def project(tmp_path, monkeypatch, prices):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("model.py").write_text(READS_THE_FILE)
    prices.rename_axis("date").to_csv("prices.csv")


@pytest.mark.parametrize(("name", "line"), [("honest", None), ("centred", 6), ("peeks", 14)])
def test_a_file_that_the_model_reads(project, name, line):
    finding, result = verdict(f"model.py:{name}", "prices.csv", horizon=2)
    assert finding.status == ("fail" if line else "pass"), finding
    if line:
        assert str(finding.location) == f"model.py:{line}"
        assert result.of("skill")[0].status != "pass"


@pytest.mark.slow
@pytest.mark.parametrize(
    "held",
    [
        lambda prices: prices,
        lambda prices: np.log(prices.to_numpy()) * 20,
        lambda prices: prices.reset_index().astype({"index": str}).iloc[:, ::-1],
    ],
    ids=["series", "array", "table"],
)
def test_data_that_the_model_holds(prices, held):
    everything = held(prices)

    def peeks(history, horizon):
        ahead = np.ravel(np.asarray(everything)[len(history)])[0]
        return 0.99 * history.iloc[-1] + 0.01 * ahead

    finding, _ = verdict(peeks, prices)
    assert finding.status == "fail", finding
    assert finding.location.file.endswith("test_side_doors.py")


def test_a_panel_with_a_known_column_is_cleared(sales):
    def honest(history, horizon, future):
        return history.iloc[-7:].to_numpy()[:horizon] + 15 * future["promo"]

    finding, result = verdict(honest, sales, horizon=3, known="promo")
    assert finding.status == "pass", finding
    assert result.runs > 3


def test_what_was_fitted_beforehand_is_never_passed(prices):
    fitted = LinearRegression().fit(prices.to_numpy()[:-1, None], prices.to_numpy()[1:])
    finding, _ = verdict(lambda history, horizon: fitted.predict([[history.iloc[-1]]]), prices)
    assert finding.status == "not_checked", finding
    assert "LinearRegression made from data" in finding.message


@pytest.mark.slow
def test_nor_is_a_table_that_was_computed_beforehand(prices):
    smooth = prices.rolling(5, min_periods=1).mean()  # A centred one would show in the forecasts.
    finding, _ = verdict(
        lambda history, horizon: history.mean() + smooth[history.index[-1]], prices
    )
    assert finding.status == "not_checked", finding
    assert "a Series of 300 values" in finding.message


def test_a_file_that_cannot_be_altered_must_be_declared(project, prices):
    np.save("weights.npy", np.random.default_rng(0).dirichlet(np.ones(250)))

    def smooth(history, horizon):
        return history.iloc[-250:] @ np.load("weights.npy")

    assert verdict(smooth, prices, origins=2)[0].status == "error"
    assert verdict(smooth, prices, origins=2, known="weights.npy")[0].status == "pass"


def test_a_forecast_of_zero_needs_no_probe(prices):
    finding, result = verdict(lambda history, horizon: np.zeros(horizon), prices.pct_change())
    assert (finding.status, result.runs) == ("pass", 0)
