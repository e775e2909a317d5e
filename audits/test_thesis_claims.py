"""E0 and E1: what the re-examination measured on the thesis, measured again on our reconstruction.

Network figures are means over seeds 0, 1 and 2. The random walk is yesterday's close.
"""

import pandas as pd
import pytest

from fixtures.thesis.runs import NO_DIVIDENDS
from fixtures.tolerances import T_CORRELATION, T_ERROR, T_R2, T_RATE, Tolerance, last_digit

MODELS = ["arima", "prophet", "lstm", "hybrid"]
MAIN_STOCKS = ["AAPL", "TSLA"]
ALIGNED, NO_LEAK = "hybrid+alignment", "hybrid+alignment+scaler"
ARIMA_RMSE = {"TSLA": 160.56, "GSPC": 554.37}
ALIGNMENT_RMSE = {"AAPL": (24.0, 12.6), "GOOG": (14.9, 4.8), "TSLA": (114.9, 66.6)}
SCALER_RMSE = {
    "AAPL": (12.6, 13.5),
    "GOOG": (4.8, 9.4),
    "TSLA": (66.6, 130.3),
    "GSPC": (153.2, 131.8),
}


def before_and_after(before, after):
    return {"before": before, "after": after}


def repair(thesis, series, before, after):
    return before_and_after(thesis.mean(before)[series], thesis.mean(after)[series])


def best_rmse_ratio(thesis):
    return pd.concat([thesis.mean(model, "rmse_ratio") for model in MODELS], axis=1).min(axis=1)


@pytest.mark.claim("E0.1/figure/{series}", "ARIMA's RMSE on {series}")
@pytest.mark.parametrize("series", ARIMA_RMSE)
def test_arima_rmse(claim, thesis, series):
    claim.figure(ARIMA_RMSE[series], thesis.mean("arima")[series], last_digit(0.01))


@pytest.mark.claim("E0.1/figure/test-days", "The length of the test period")
def test_test_days(claim, thesis):
    days = thesis.mean("arima", "days")
    measured = {"fewest": days.min(), "most": days.max()}
    claim.figure({"fewest": 655, "most": 744}, measured, last_digit(1))


def apple_arima(thesis):
    runs = thesis.all_runs.set_index("series")
    return {"adjusted": thesis.mean("arima")["AAPL"], "without": runs.at[NO_DIVIDENDS, "rmse"]}


@pytest.mark.claim("E0.2/finding", "Adjusting for dividends changes Apple's ARIMA RMSE")
def test_dividends_matter(claim, thesis):
    rmse = apple_arima(thesis)
    claim.finding(abs(rmse["adjusted"] - rmse["without"]) > 0.01, "they differ", rmse)


@pytest.mark.claim("E0.2/figure", "The size of that change, as a share")
def test_size_of_dividend_effect(claim, thesis):
    rmse = apple_arima(thesis)
    claim.figure(0.03, abs(rmse["adjusted"] / rmse["without"] - 1), last_digit(0.01))


@pytest.mark.claim("E1.1/finding", "The random walk beats every thesis model on every series")
def test_random_walk_wins(claim, thesis):
    ratio = best_rmse_ratio(thesis)
    claim.finding((ratio > 1).all(), "best RMSE over the random walk's above 1", ratio)


@pytest.mark.claim("E1.1/figure/random-walk-r2", "The random walk's R²")
def test_random_walk_r2(claim, thesis):
    claim.figure((0.97, 0.99), thesis.mean("lstm", "random_walk_r2"), last_digit(0.01))


@pytest.mark.claim("E1.1/figure/lstm-r2", "The LSTM's R²")
def test_lstm_r2(claim, thesis):
    claim.figure((0.84, 0.95), thesis.mean("lstm", "r2"), T_R2)


@pytest.mark.claim("E1.1/figure/best-model", "The best model's RMSE over the random walk's")
def test_best_model(claim, thesis):
    claim.figure((1.9, 5.6), best_rmse_ratio(thesis), T_ERROR)


@pytest.mark.claim("E1.2/finding/copies", "The LSTM follows yesterday's price, not today's")
def test_lstm_copies(claim, thesis):
    lead = thesis.mean("lstm", "correlation_with_yesterday")
    lead -= thesis.mean("lstm", "correlation_with_target")
    claim.finding((lead > 0).all(), "correlation with yesterday less with today above 0", lead)


@pytest.mark.claim("E1.2/finding/direction", 'The LSTM calls direction no better than "always up"')
def test_lstm_has_no_direction(claim, thesis):
    runs = thesis.runs("lstm")
    better = (runs["direction"] > runs["always_up"]) & (runs["direction_p"] < 0.05)
    claim.finding(not better.any(), "none", {"runs": len(runs), "better at 5%": better.sum()})


@pytest.mark.claim("E1.2/figure/correlation", "The LSTM's correlation with yesterday's price")
def test_lstm_correlation(claim, thesis):
    claim.figure((0.970, 0.986), thesis.mean("lstm", "correlation_with_yesterday"), T_CORRELATION)


@pytest.mark.claim("E1.2/figure/direction", "The LSTM's share of right directions")
def test_lstm_direction(claim, thesis):
    claim.figure((0.474, 0.499), thesis.mean("lstm", "direction"), T_RATE)


@pytest.mark.claim("E1.2/figure/error", "Its RMSE over the random walk's, mean of the four series")
def test_lstm_error(claim, thesis):
    claim.figure(3, thesis.mean("lstm", "rmse_ratio").mean(), T_ERROR)


@pytest.mark.claim("E1.3/finding", "At equal horizons the LSTM no longer beats ARIMA")
def test_equal_horizons(claim, thesis):
    unequal, equal = (
        thesis.mean("lstm") / thesis.mean(a) for a in ("arima", "arima+equal_horizons")
    )
    claim.finding(
        (unequal < 1).all() and (equal >= 1).all(),
        "LSTM's RMSE over ARIMA's below 1, then not",
        {"as submitted": unequal, "one day ahead": equal},
    )


@pytest.mark.claim("E1.3/figure/{model}", "How many days ahead {model} forecasts")
@pytest.mark.parametrize("model", MODELS)
def test_horizons(claim, thesis, model):
    stated = (655, 744) if model in ("arima", "prophet") else 1
    claim.figure(stated, thesis.mean(model, "longest_horizon"), last_digit(1))


@pytest.mark.claim("E1.4/finding/error", "Aligning the hybrid lowers its RMSE")
def test_alignment_lowers_the_error(claim, thesis):
    ratio = (thesis.mean(ALIGNED) / thesis.mean("hybrid"))[list(ALIGNMENT_RMSE)]
    claim.finding((ratio < 1).all(), "after over before below 1", ratio)


@pytest.mark.claim("E1.4/finding/gap", "Aligning closes much of its gap to the LSTM on Tesla")
def test_alignment_closes_the_gap(claim, thesis):
    before, after, lstm = (thesis.mean(each)["TSLA"] for each in ("hybrid", ALIGNED, "lstm"))
    closed = (before - after) / (before - lstm)
    claim.finding(before > lstm and closed >= 1 / 3, "a third or more", closed)


@pytest.mark.claim("E1.4/figure/{series}", "The hybrid's RMSE on {series}, on aligning it")
@pytest.mark.parametrize("series", ALIGNMENT_RMSE)
def test_alignment_figures(claim, thesis, series):
    stated = before_and_after(*ALIGNMENT_RMSE[series])
    claim.figure(stated, repair(thesis, series, "hybrid", ALIGNED), T_ERROR)


@pytest.mark.claim("E1.5/finding/{series}", "Which way removing the leak moves RMSE on {series}")
@pytest.mark.parametrize("series", SCALER_RMSE)
def test_leak_direction(claim, thesis, series):
    before, after = SCALER_RMSE[series]
    rmse = repair(thesis, series, ALIGNED, NO_LEAK)
    same_way = (rmse["after"] - rmse["before"]) * (after - before) > 0
    claim.finding(same_way, "up" if after > before else "down", rmse)


@pytest.mark.claim("E1.5/figure/{series}", "The hybrid's RMSE on {series}, on removing the leak")
@pytest.mark.parametrize("series", SCALER_RMSE)
def test_leak_figures(claim, thesis, series):
    stated = before_and_after(*SCALER_RMSE[series])
    claim.figure(stated, repair(thesis, series, ALIGNED, NO_LEAK), T_ERROR)


@pytest.mark.claim("E1.6/finding", "The hybrid is scored on other days than the other three")
def test_samples_differ(claim, thesis):
    days = pd.DataFrame({model: thesis.mean(model, "days") for model in MODELS})
    others = days.drop(columns="hybrid")
    holds = (others.nunique(axis=1) == 1).all() and (days["hybrid"] != days["lstm"]).all()
    claim.finding(holds, "its count differs", {model: days[model] for model in ("lstm", "hybrid")})


@pytest.mark.claim("E1.6/figure", "How many fewer days")
def test_days_missing(claim, thesis):
    claim.figure(60, thesis.mean("lstm", "days") - thesis.mean("hybrid", "days"), last_digit(1))


@pytest.mark.claim("E1.7a/finding", "The level LSTM cannot forecast above its training maximum")
def test_no_new_high(claim, thesis):
    # With the leak removed, since only then does the training maximum map to 1.
    forecast, actual = (thesis.mean("lstm+scaler", f"highest_{x}") for x in ("forecast", "actual"))
    claim.finding(
        (forecast <= 1).all(),
        "highest forecast over that maximum at most 1",
        {"forecasts": forecast, "prices": actual},
    )


@pytest.mark.claim("E1.8/finding", "The thesis's conclusion contradicts its submitted results")
def test_submitted_results(claim):
    claim.untestable("LSTM 8.8, hybrid 25.7 in the submitted file")


@pytest.mark.claim("E1.8/finding/reconstruction", "On Apple the hybrid is worse than the LSTM")
def test_hybrid_is_not_best(claim, thesis):
    rmse = {model: thesis.mean(model)["AAPL"] for model in ("lstm", "hybrid")}
    claim.finding(rmse["hybrid"] > rmse["lstm"], "the hybrid's RMSE is higher", rmse)


@pytest.mark.claim("E1.8/figure/{model}", "RMSE on Apple: {model}")
@pytest.mark.parametrize(("model", "stated"), [("lstm", 8.8), ("hybrid", 25.7)])
def test_apple_rmse(claim, thesis, model, stated):
    claim.figure(stated, thesis.mean(model)["AAPL"], T_ERROR)


@pytest.mark.claim("E1.8/figure/hybrid-r2", "The hybrid's R² on Apple")
def test_apple_r2(claim, thesis):
    claim.figure(-0.06, thesis.mean("hybrid", "r2")["AAPL"], Tolerance(absolute=0.15))


@pytest.mark.claim("E1.9/finding", "The submitted code lacks methods that the thesis describes")
def test_submitted_code(claim):
    claim.untestable("no t-test, features, interpolation or dropout tuning")


def mse_of_index_over_apple(thesis):
    mse = {model: thesis.mean(model, "mse") for model in MODELS}
    return pd.Series({model: each["GSPC"] / each["AAPL"] for model, each in mse.items()})


@pytest.mark.claim("E1.10a/finding", "MSE is not comparable across series")
def test_mse_is_not_comparable(claim, thesis):
    mape = thesis.mean("lstm", "mape")
    ratios = {"MSE": mse_of_index_over_apple(thesis)["lstm"], "MAPE": mape["GSPC"] / mape["AAPL"]}
    claim.finding(
        ratios["MSE"] > 10 * ratios["MAPE"] ** 2,
        "the S&P 500's over Apple's far exceeds what relative errors explain",
        ratios,
    )


@pytest.mark.claim("E1.10a/figure", "The S&P 500's MSE over Apple's")
def test_mse_ratio(claim, thesis):
    claim.figure((100, 1000), mse_of_index_over_apple(thesis), Tolerance())


@pytest.mark.claim("E1.10b/finding", "R² on levels says nothing: a forecast with no skill tops it")
def test_r2_says_nothing(claim, thesis):
    free, earned = thesis.mean("lstm", "random_walk_r2"), thesis.mean("lstm", "r2")
    claim.finding(
        (free > 0.9).all() and (free > earned).all(),
        "the random walk's is near 1, and above the LSTM's",
        {"random walk": free, "lstm": earned},
    )


@pytest.mark.claim("E1.10c/finding", "MAPE inflates errors on low-priced stocks")
def test_mape_and_low_prices(claim, thesis):
    ratio = thesis.mean("lstm", "mape_at_a_hundredth") / thesis.mean("lstm", "mape")
    claim.finding((ratio > 1 + 1e-6).any(), "MAPE rises when the price is divided by 100", ratio)


@pytest.mark.claim("E1.11/finding/{over}", "RMSE varies by more than 10% over {over}")
@pytest.mark.parametrize(
    ("over", "fixed"), [("seeds", "train_share == 0.8"), ("splits", "seed == 0")]
)
def test_one_run_is_not_enough(claim, thesis, over, fixed):
    runs = thesis.all_runs.query(f"{fixed} and variant in ['lstm', 'hybrid']")
    rmse = runs[runs["series"].isin(MAIN_STOCKS)].groupby(["variant", "series"])["rmse"]
    spread = (rmse.max() - rmse.min()) / rmse.mean()
    claim.finding((spread > 0.1).any(), "range over mean above 0.1, somewhere", spread)


@pytest.mark.claim("E1.12/finding", "The thesis's repository could not be installed or rerun")
def test_submitted_repository(claim):
    claim.untestable("environments and an archive committed; requirements loose and incomplete")
