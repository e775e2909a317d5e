"""Files from outside the stock market: competitions, classes, positions and revised data."""

import numpy as np
import pandas as pd
import pytest

from hindcheck import AuditError

RNG = np.random.default_rng(0)
DAYS = pd.bdate_range("2020-01-01", periods=400)
WALKS = 100 + RNG.normal(size=(6, 60)).cumsum(axis=1)
RETURNS = pd.Series(RNG.normal(0, 0.01, 400))
MONTHS = pd.date_range("2015", periods=72, freq="MS")
RATE = pd.Series(50 + RNG.normal(size=72).cumsum(), MONTHS)


def by_row(values, prefix, first=1, suffix=""):
    names = [f"{prefix}{first + n}" for n in range(values.shape[1])]
    ids = pd.Index([f"item{n}{suffix}" for n in range(len(values))], name="id")
    return pd.DataFrame(values, ids, names).reset_index()


def test_a_submission_is_not_lined_up_by_guessing(reading):
    submission = by_row(np.repeat(WALKS[:, [51]], 8, axis=1), "F", suffix="_validation")
    sales = by_row(WALKS, "d_", suffix="_evaluation").assign(store="CA")
    with pytest.raises(AuditError, match=r"last 8 steps of the actuals, that is --start 53\."):
        reading(submission, sales)
    result = reading(submission, sales, start="53")
    assert (result.pooled.n, result.pooled.relative_mae) == (48, pytest.approx(1))


def test_training_series_of_different_lengths_end_at_the_origin(reading):
    train = np.array([np.append(row[n:52], [np.nan] * n) for n, row in enumerate(WALKS)])
    train, test = by_row(train, "V", 2), by_row(WALKS[:, 52:], "V", 2)
    submission = by_row(np.repeat(WALKS[:, [51]], 8, axis=1), "F")
    assert reading(submission, [test, train]).pooled.relative_mae == pytest.approx(1)
    with pytest.raises(AuditError, match="give the training data too"):
        reading(submission, test)


def test_dates_across_the_columns(reading):
    days = pd.date_range("2024-01-01", periods=60).strftime("%Y-%m-%d")
    actuals = by_row(WALKS, "").set_axis(["id", *days], axis=1)
    paths = by_row(np.repeat(WALKS[:, [51]], 8, axis=1), "").set_axis(["id", *days[52:]], axis=1)
    assert reading(paths, actuals).pooled.relative_mae == pytest.approx(1)


def test_words_for_classes_keep_their_order_in_either_file(reading):
    actual = pd.DataFrame({"date": DAYS, "direction": np.where(RETURNS > 0, "Up", "Down")})
    calls = pd.DataFrame({"date": DAYS, "predicted": np.where(RETURNS.shift() > 0, "UP", "DOWN")})
    for result in (reading(calls.merge(actual)), reading([calls, calls], actual)):
        assert result.sample.kind == "class"
        assert list(result.sample.actual) == list(RETURNS > 0)
        assert all(list(each.point) == list(RETURNS.shift() > 0) for each in result.models)


def test_probabilities_of_an_event(reading):
    chance, outcome = RNG.uniform(0.2, 0.8, 400), (RETURNS > 0).astype(int)
    for columns in [
        {"prob": chance, "volume": chance * 900},
        {"probability (%)": 100 * chance},
        {"p_down": 1 - chance},
        {"proba_0": 1 - chance, "proba_1": chance},
        {"ours_prob": chance, "spread": chance * 5 - 2},
    ]:
        result = reading(pd.DataFrame({"date": DAYS, "outcome": outcome, **columns}))
        assert (result.sample.kind, len(result.models)) == ("class", 1)
        assert result.first.point == pytest.approx(chance)


def test_probabilities_of_three_classes(reading):
    chances = RNG.dirichlet([2, 2, 2], 400)
    table = pd.DataFrame(chances, columns=["prob_home", "prob_draw", "prob_away"])
    model = reading(table.assign(result=RNG.choice(list("HDA"), 400))).first
    by_code = [model.class_probabilities[code] for code in (0, 1, 2)]  # A, D, H
    assert pytest.approx(chances[:, ::-1]) == np.array(by_code).T
    assert list(model.point) == list(chances[:, ::-1].argmax(axis=1))


def test_a_direction_beside_amounts_is_not_the_forecast(walk, reading):
    words = {name: RNG.choice(["up", "down"], 120) for name in ("actual_dir", "pred_dir")}
    assert reading(walk().assign(**words)).names == ["Predicted"]


def trades(**columns):
    signal = np.sign(RETURNS.rolling(5).sum())
    table = pd.DataFrame({"Date": DAYS, "Close": 100 * (1 + RETURNS).cumprod(), "Signal": signal})
    return table.assign(**columns)


def earned(result):
    return np.nansum(result.first.point * result.sample.actual)


@pytest.mark.parametrize("delay", [0, 1])
def test_the_authors_own_result_shows_which_bar_a_position_earns(delay, reading):
    own = trades()["Signal"].shift(delay) * RETURNS
    for columns in ({"Daily_Return": own}, {"Equity": (1 + own.fillna(0)).cumprod()}):
        result = reading(trades(**columns, Position=lambda t: t["Signal"].diff())[::-1])
        assert (result.sample.kind, result.sample.assumptions) == ("position", ())
        assert earned(result) == pytest.approx(own.sum())


def test_without_that_a_signal_is_held_over_the_next_bar_or_asked_about(reading):
    honest = (trades()["Signal"].shift() * RETURNS).sum()
    prices = trades()[["Date", "Close"]]
    for result in (reading(trades()), reading(trades().drop(columns="Close"), prices)):
        assert earned(result) == pytest.approx(honest)
        assert "--dated-by" in result.sample.assumptions[0]
    with_returns = trades(Return=RETURNS).drop(columns="Close")
    with pytest.raises(AuditError, match="--dated-by origin"):
        reading(with_returns)
    assert earned(reading(with_returns, dated_by="origin")) == pytest.approx(honest)


def test_the_baseline_knows_the_vintage_at_the_origin(reading):
    def vintage(n):
        """The newest value is first published one too high."""
        values = RATE[:n] + (np.arange(n) == n - 1)
        return values.rename_axis("date").rename("value").reset_index().assign(vintage=MONTHS[n])

    actuals = pd.concat(map(vintage, range(24, 72))).assign(variable="rate")
    rows = [
        (MONTHS[n + h], MONTHS[n], h, RATE.iloc[n - 1] + 1) for n in range(24, 66) for h in (0, 1)
    ]
    table = pd.DataFrame(rows, columns=["date", "vintage_date", "horizon", "forecast"])
    sample = (result := reading(table, actuals)).sample
    assert sample.last == pytest.approx(result.first.point)
    assert sample.actual == pytest.approx(RATE[sample.target].to_numpy())


@pytest.mark.parametrize("days", [0, 14, 40])
def test_a_nowcast_does_not_know_its_own_period(days, reading):
    table = pd.DataFrame({"target_month": MONTHS, "actual": RATE, "nowcast": RATE.shift()})
    table = table.assign(issued=MONTHS + pd.Timedelta(days=days), release=MONTHS.shift(2))[1:]
    result = reading(table.reset_index(drop=True))
    assert (result.pooled.n, result.pooled.relative_mae) == (70, pytest.approx(1))
    assert result.sample.assumptions


def test_data_cut_off_at_its_target_is_no_nowcast(reading):
    table = pd.DataFrame({"ds": MONTHS, "cutoff": MONTHS, "y": RATE.to_numpy(), "yhat": 50.0})
    sample = reading(table).sample
    assert (sample.origin == sample.target).all()


def test_a_quarter_by_its_start_meets_the_same_by_its_end(reading):
    quarters = pd.period_range("2000Q1", periods=72, freq="Q")
    actuals = pd.DataFrame({"date": quarters.end_time.normalize(), "gdp": RATE.to_numpy()})
    table = pd.DataFrame({"date": quarters.start_time, "forecast": RATE.shift().to_numpy()})
    assert reading(table, actuals).pooled.relative_mae == pytest.approx(1)


def test_a_target_over_the_coming_days_shows_its_horizon(reading):
    past = pd.Series(np.random.default_rng(1).normal(size=400)).pow(2).rolling(10).mean() ** 0.5
    coming = pd.DataFrame({"date": DAYS, "target": past.shift(-10), "har": past}).dropna()
    result = reading(coming)
    assert (result.sample.longest_horizon, len(result.sample.assumptions)) == (10, 1)
    assert reading(coming.assign(lstm=coming["target"] * 1.1)).sample.longest_horizon == 10
    trailing = pd.DataFrame({"date": DAYS, "target": past, "har": past.shift()}).dropna()
    assert reading(trailing).sample.longest_horizon == 1


def test_one_impossible_probability_does_not_make_the_rest_percentages(reading):
    table = pd.DataFrame({"outcome": RETURNS > 0, "prob": [1.2, *[0.4] * 399]})
    with pytest.raises(AuditError, match=r"1\.2 on data row 1, which is no probability"):
        reading(table)


def test_an_outcome_with_a_name_of_its_own(reading):
    rain = np.where(RETURNS > 0, "Yes", "No")
    for columns in ({"Predicted": rain[::-1]}, {"rain_prob": RNG.uniform(size=400)}):
        sample = reading(pd.DataFrame({"date": DAYS, "RainTomorrow": rain, **columns})).sample
        assert list(sample.actual) == list(RETURNS > 0)


def test_a_year_that_is_forecast_many_times(reading):
    growth = dict(enumerate(RATE[:30], 1990))
    issues = pd.date_range("1991-03-15", periods=100, freq="91D")
    rows = [
        (day, who, day.year + ahead, growth[day.year - 1] + bias)
        for day in issues
        for ahead in (0, 1)
        for who, bias in (("bank", 0), ("fund", 0.5))
    ]
    table = pd.DataFrame(rows, columns=["baseline_date", "office", "target_year", "forecast"])
    table["rlz"] = table["target_year"].map(growth)
    result = reading(table.assign(e=table["rlz"] - table["forecast"], h=table.index / 7))
    assert (result.names, result.sample.repeated.any()) == (["bank", "fund"], False)
    assert (result.pooled.relative_mae, result.sample.longest_horizon) == (pytest.approx(1), 2)


def test_each_probability_has_its_own_outcome(reading):
    won, chance = (RETURNS > 0).astype(int), RNG.uniform(size=400)
    columns = {
        "prob1": chance,
        "prob1_outcome": won,
        "probtie": 1 - chance,
        "probtie_outcome": 1 - won,
    }
    table = pd.DataFrame({"date": DAYS, **columns})
    with_a_draw = table.assign(prob1_outcome=won.where(won.index > 0, 0.5))
    assert reading(with_a_draw).names == ["prob1", "probtie"]
    first, second = reading(table).models
    assert (list(first.sample.actual), list(second.sample.actual)) == (list(won), list(1 - won))


def test_a_probability_beside_returns_is_that_of_a_rise(reading):
    table = pd.DataFrame({"date": DAYS, "p_lstm": RNG.uniform(size=400), "ret_next": RETURNS})
    sample = reading(table).sample
    assert (list(sample.actual), len(sample.assumptions)) == (list(RETURNS > 0), 1)


def test_the_same_columns_in_both_files_are_series(reading):
    actuals = pd.DataFrame(WALKS.T, DAYS[:60]).add_prefix("y")
    long = actuals.melt(var_name="place", ignore_index=False)
    assert reading(actuals.shift(), long).pooled.relative_mae == pytest.approx(1)
    result = reading(actuals.shift(), actuals)
    assert (len(result.sample.names), result.pooled.relative_mae) == (6, pytest.approx(1))


def test_places_are_not_steps_in_time(reading):
    table = pd.DataFrame({"": list("abcdef"), "actual": WALKS[:, 1], "pred": WALKS[:, 1] + 2})
    with pytest.raises(AuditError, match=r"no baseline can be built.* MAE is 2 on 6 rows"):
        reading(table)


@pytest.mark.parametrize("with_origins", [False, True])
def test_year_on_year_inflation_is_no_return(with_origins, reading):
    months = pd.date_range("1990", periods=400, freq="MS")
    rate = RETURNS.rolling(12).sum()
    table = pd.DataFrame({"date": months, "actual": rate, "forecast": rate.shift()}).dropna()
    result = reading(table.assign(cutoff=months.shift(-1)[12:]) if with_origins else table)
    assert (result.sample.kind, result.pooled.relative_mae) == ("level", pytest.approx(1))


def test_each_horizon_of_a_direction_has_its_own_outcome(reading):
    rises = {days: (RETURNS.rolling(days, 1).sum() > 0).astype(int) for days in (1, 3)}
    columns = {f"actual_{days}d": rise for days, rise in rises.items()}
    columns |= {f"pred_{days}d": 2 * rise - 1 for days, rise in rises.items()}
    models = reading(pd.DataFrame({"date": DAYS, **columns})).models
    assert [list(each.point) for each in models] == [list(each.sample.actual) for each in models]
    assert len(models) == 2


def test_classes_need_no_numbers(saved, reading):
    result = reading(saved("Actual,Predicted\n" + "rain,sun\nsun,sun\nrain,rain\n" * 9))
    assert (result.sample.kind, len(result.sample)) == ("class", 27)
