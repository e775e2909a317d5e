"""The baseline is the value that the forecaster knew: never staler, and never fresher."""

import numpy as np
import pandas as pd
import pytest

from hindcheck import AuditError


def prices_of(table, name="Close"):
    return table[["Date", "Actual"]].rename(columns={"Actual": name})


def test_the_horizon_moves_the_baseline_back(walk, reading, figures):
    assert reading(walk(), horizon=5).figures == figures(walk(), 5)


def test_dating_by_origin_gives_the_same_figures(walk, reading, figures):
    table = walk()
    by_origin = table.assign(Date=table["Date"].shift())[1:]
    assert reading(by_origin, prices_of(table), dated_by="origin").figures == figures(table)


def test_todays_close_beside_tomorrows_forecast(walk, reading, figures):
    table = prices_of(walk()).assign(predicted_next_close=walk()["Predicted"].shift(-1))
    assert reading(table).figures == figures(walk())


def test_todays_close_beside_a_later_actual_gives_the_horizon(walk, reading):
    table = prices_of(walk()).assign(
        target=lambda t: t["Close"].shift(-5), pred=lambda t: t["Close"]
    )
    result = reading(table.dropna())
    assert (result.pooled.identical, result.pooled.n) == (True, 115)
    assert set(result.sample.horizon) == {5}


@pytest.mark.parametrize("dated_by", ["origin", "target"])
def test_a_horizon_column_shows_how_rows_are_dated(dated_by, walk, reading):
    prices, dates = walk()["Actual"], walk()["Date"]
    table = pd.concat(
        pd.DataFrame(
            {
                "date": dates.shift(-steps if dated_by == "target" else 0),
                "horizon_days": steps,
                "actual": prices.shift(-steps),
                "forecast": prices,
            }
        ).dropna()
        for steps in (1, 2, 5)
    )
    result = reading(table)
    assert result.pooled.identical
    assert f"dated by their {dated_by}" in result.notes


def test_two_columns_of_dates_are_origin_and_target(walk, reading, figures):
    table = walk().assign(forecast_date=lambda t: t["Date"].shift(2))[2:]
    assert reading(table, prices_of(walk())).figures == figures(walk(), 2)


def test_a_cutoff_on_a_weekend_knows_friday_but_one_after_a_gap_knows_nothing(walk, reading):
    table = walk()
    table["cutoff"] = table["Date"].dt.to_period("W").dt.start_time - pd.Timedelta(days=1)
    week = table["cutoff"] == "2024-01-14"
    friday = table.set_index("Date")["Actual"]["2024-01-12"]
    sample = reading(table).sample
    assert set(sample.last[np.isin(sample.target, table["Date"][week])]) == {friday}
    sample = reading(table[table["Date"] != "2024-01-12"]).sample
    assert np.isnan(sample.last[np.isin(sample.target, table["Date"][week])]).all()


def test_targets_not_after_their_origin_reach_the_rules(walk, reading):
    table = walk().assign(cutoff=lambda t: t["Date"].shift().fillna(t["Date"][5]))
    sample = reading(table).sample
    assert (sample.target <= sample.origin).sum() == 1


def test_no_baseline_reaches_across_a_long_gap_or_a_missing_actual(walk, reading):
    table = walk().drop(range(40, 70))
    table.loc[90, "Actual"] = np.nan
    assert reading(table).pooled.n == len(table) - 4


def test_weekend_forecasts_of_a_market_do_not_cost_the_mondays(walk, reading, figures):
    table = walk().set_index("Date").asfreq("D").fillna({"Predicted": 1500})
    assert reading(table).figures == figures(walk())


def test_undated_forecasts_need_a_start_unless_their_actuals_give_it(walk, reading, figures):
    table, expected = walk(), figures(walk()[49:100])
    with pytest.raises(AuditError, match="--start"):
        reading(table[["Predicted"]][50:100], prices_of(table))
    start = f"{table['Date'][50]:%F}"
    assert reading(table[["Predicted"]][50:100], prices_of(table), start=start).figures == expected
    assert reading(table[["Actual", "Predicted"]][50:100], prices_of(table)).figures == expected


def test_two_undated_files_pair_by_row(walk, saved, reading, figures):
    paths = [saved(walk()[[c]].to_csv(header=False, index=False), c) for c in walk().columns[1:]]
    assert reading(paths[1], paths[0]).figures == figures(walk())


def test_actuals_that_end_before_the_forecasts_are_their_past(walk, reading, figures):
    assert reading(walk()[80:], prices_of(walk()[:80])).figures == figures(walk()[79:])


@pytest.mark.parametrize("order", [("Price", "Ticker"), ("Ticker", "Price")])
def test_yfinance_with_several_tickers(order, walk, saved, reading, figures):
    parts = {
        (field, ticker): walk(seed=seed).set_index("Date")["Actual"] + offset
        for field, offset in {"Close": 0, "High": 3, "Volume": 1e6}.items()
        for seed, ticker in enumerate(["AAPL", "MSFT"])
    }
    download = pd.concat(parts, axis=1, names=["Price", "Ticker"]).reorder_levels(order, axis=1)
    path = saved(download.to_csv(), "prices.csv")
    one = walk(seed=1)[["Date", "Predicted"]].rename(columns={"Predicted": "MSFT_predicted"})
    assert reading(one, path).figures == figures(walk(seed=1))
    assert reading(one, download).figures == figures(walk(seed=1))
    both = reading(one.assign(AAPL_predicted=walk()["Predicted"]), path).sample
    assert both.names == ("MSFT", "AAPL")
    assert both.actual[120:] == pytest.approx(walk()["Actual"])


def test_close_or_adjusted_close(walk, reading, figures):
    table, prices = walk()[["Date", "Predicted"]], prices_of(walk(), "Adj Close")
    prices["Close"] = prices["Adj Close"] + 40
    assert reading(table, prices).figures == figures(walk())
    between = table.assign(Predicted=table["Predicted"] + 20)
    with pytest.raises(AuditError, match="could each be the actuals: name one with --actual"):
        reading(between, prices)
    assert "from Adj Close" in reading(between, prices, actual="adj_close").notes


def test_actuals_with_two_values_for_a_date_are_refused(walk, reading, figures):
    prices = pd.concat(prices_of(walk(seed=n)).assign(ticker=t) for n, t in enumerate("XY"))
    table = walk(seed=1)[["Date", "Predicted"]]
    with pytest.raises(AuditError, match=r"several values of Close.*--where"):
        reading(table, prices)
    assert reading(table, prices, where="ticker=Y").figures == figures(walk(seed=1))


def test_months_dated_by_their_start_meet_months_dated_by_their_end(walk, reading, figures):
    table = walk(rows=20, freq="MS")
    prices = prices_of(table).assign(Date=table["Date"] + pd.offsets.MonthEnd())
    assert reading(table[["Date", "Predicted"]], prices).figures == figures(table)


def test_files_in_different_zones_meet_at_the_same_instant(walk, reading, figures):
    table = walk(freq="h")
    table["Date"] = table["Date"].dt.tz_localize("UTC")
    prices = prices_of(table).assign(Date=table["Date"].dt.tz_convert("Asia/Kolkata"))
    assert reading(table[["Date", "Predicted"]], prices).figures == figures(table)


@pytest.mark.parametrize("steps", [1, 5, 20])
def test_returns_are_recognised_with_their_overlap(steps, walk, reading):
    table = walk(rows=500)
    returns = table.assign(Actual=table["Actual"].pct_change(steps), Predicted=0.001).dropna()
    sample = reading(returns).sample
    assert (sample.kind, set(sample.horizon)) == ("return", {steps})


def test_a_level_that_crosses_zero_is_no_return(walk, reading):
    table = walk()
    table[["Actual", "Predicted"]] -= table["Actual"].median()
    assert reading(table).sample.kind == "level"


@pytest.mark.parametrize(("name", "scale"), [("pred_return", 1), ("pred_return_%", 100)])
def test_forecasts_of_returns_meet_a_file_of_prices(name, scale, walk, reading):
    table = walk()[["Date"]].assign(**{name: np.resize([0.001, -0.001], 120) * scale})
    sample = reading(table, prices_of(walk())).sample
    assert sample.kind == "return"
    assert sample.actual[1:] == pytest.approx(scale * walk()["Actual"].pct_change()[1:])


def day_ahead(start="2024-01-01"):
    rng = np.random.default_rng(0)
    shape = 50 + 10 * np.sin(np.arange(24 * 60) * 2 * np.pi / 24)
    known, surprise = (np.repeat(rng.normal(0, size, 60), 24) for size in (8, 5))
    actual = shape + known + surprise + rng.normal(0, 0.5, len(shape))
    times = pd.date_range(start, periods=len(shape), freq="h")
    return pd.DataFrame({"time": times, "actual": actual, "forecast": shape + known})


@pytest.mark.parametrize("start", ["2024-01-01 00:00", "2024-01-01 01:00"])
def test_an_honest_day_ahead_forecast_is_not_failed_against_the_previous_hour(start, reading):
    with pytest.raises(AuditError, match=r"--origin-every 1D .* or --horizon 1"):
        reading(day_ahead(start))
    assert reading(day_ahead(start), horizon=1).pooled.outcome == "worse"
    for period in ("1D", "24"):
        result = reading(day_ahead(start), origin_every=period)
        assert result.pooled.outcome == "better"
        assert list(np.bincount(result.sample.horizon)[1:]) == [60] * 24


def test_the_hour_may_have_its_own_column(reading):
    table = day_ahead()
    split = table.assign(date=table["time"].dt.normalize(), hour=table["time"].dt.hour + 1)
    sample = reading(split.drop(columns="time"), horizon=1).sample
    assert (sample.target == table["time"].to_numpy()).all()


def test_hourly_forecasts_that_follow_the_last_hour_raise_no_question(walk, reading):
    assert reading(walk(rows=1000, freq="h")).pooled.relative_mae == pytest.approx(1, abs=0.02)


def test_a_path_from_one_origin_raises_the_question(walk, reading):
    table = walk()
    path = table[60:].assign(Predicted=table["Actual"][59] + np.arange(60) / 10)
    with pytest.raises(AuditError, match="--origin-every once"):
        reading(path, prices_of(table))
    sample = reading(path, prices_of(table), origin_every="once").sample
    assert (set(sample.last), list(sample.horizon)) == ({table["Actual"][59]}, [*range(1, 61)])


@pytest.mark.parametrize("seed", range(10))
def test_a_poor_rolling_forecast_is_judged_without_a_question(seed, walk, reading):
    table = walk(rows=250, seed=seed)
    noise = np.random.default_rng(seed + 99).normal(0, 45, 250)
    copy = table["Predicted"]
    for forecast in (copy.ewm(span=30).mean(), copy.rolling(60, 1).mean(), copy + noise):
        assert reading(table.assign(Predicted=forecast)).pooled.outcome == "worse"


def test_a_win_over_the_previous_row_of_thinned_dates_is_not_believed(walk, reading):
    table = walk(rows=600)
    with pytest.raises(AuditError, match=r"stale baseline.*--actuals"):
        reading(table[::3])
    assert reading(table[::3], prices_of(table)).pooled.relative_mae == pytest.approx(1, abs=0.03)


def test_thinned_rows_may_state_their_own_last_value(walk, reading):
    table = walk(rows=600).assign(last_close=lambda t: t["Actual"].shift())[1::3]
    assert reading(table).sample.last == pytest.approx(table["last_close"])


def test_a_horizon_in_the_names_is_taken_if_the_lag_agrees_and_else_asked_about(walk, reading):
    table = walk(rows=400).assign(pred_5d=lambda t: t["Actual"].shift(5)).drop(columns="Predicted")
    assert reading(table).pooled.identical
    with pytest.raises(AuditError, match="--horizon 5"):
        reading(table.assign(pred_5d=table["Actual"].shift(4)))
