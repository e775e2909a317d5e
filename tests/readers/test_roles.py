"""Roles that the values must settle, because the names do not or say otherwise."""

import numpy as np
import pandas as pd
import pytest

import hindcheck
from hindcheck import AuditError, Status

MONTHS = pd.date_range("2000", periods=120, freq="MS")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rate(rng):
    """A published rate: persistent, and rounded to one decimal."""
    return (pd.Series(rng.normal(0, 4, 120)).ewm(alpha=0.1, adjust=False).mean() + 8).round(1)


@pytest.fixture
def model(rate, rng):
    return lambda steps=1: rate.shift(steps).bfill() + rng.normal(0, 0.03, 120)


@pytest.fixture
def rounds(rate, model):
    return pd.concat(
        pd.DataFrame({"made": MONTHS.shift(-h), "due": MONTHS, "k": h, "f": model(h), "y": rate})
        for h in (1, 3, 6)
    )


@pytest.fixture
def matches(rng):
    sides = np.array([rng.permutation(30)[:2] for _ in range(600)]).astype(str)
    chance = rng.beta(4, 3, 600)
    table = pd.DataFrame(np.char.add("club ", sides), columns=["home_team", "away_team"])
    return table, chance, rng.random(600) < chance


def test_where_no_column_is_named_the_roles_are_asked_for(rate, model, reading):
    table = pd.DataFrame({"date": MONTHS, "bridge": model(), "hicp": rate, "midas": model()})
    with pytest.raises(AuditError, match="nothing says that it holds forecasts"):
        reading(table)
    assert reading(table, actual="hicp").names == ["bridge", "midas"]


@pytest.mark.parametrize(
    "names",
    [
        ("SMB", "HML", "RF"),
        ("Balance", "Age", "EstimatedSalary"),
        ("target", "a", "b"),
        ("cook", "dffit", "hat"),
        ("metric", "chronos", "other"),
    ],
)
def test_one_telling_word_does_not_make_forecasts_of_data(names, rng, reading):
    table = pd.DataFrame(rng.normal(5, 1, (120, 3)), MONTHS, names)
    with pytest.raises(AuditError, match="--forecast"):
        reading(table.assign(metric="mase") if "metric" in table else table)


def test_flags_and_shares_beside_a_target_are_features(rng, reading):
    share = rng.random(300)
    table = pd.DataFrame({"target": (rng.random(300) < share) * 1, "size": share})
    for data in (table, table.assign(size=share.round())):
        with pytest.raises(AuditError, match="--forecast"):
            reading(data)
    assert reading(table.rename(columns={"target": "y_true"})).names == ["size"]


def test_a_name_is_that_of_the_actuals_without_the_word(rate, model, reading):
    table = pd.DataFrame({"actual_debt": rate, "debt": 1.2 * model(), "forecast": model()})
    assert reading(table).names == ["debt", "forecast"]


def test_features_on_the_same_scale_are_no_models(rate, model, rng, reading):
    features = {"other": rate[::-1].to_numpy(), "smooth": rate.rolling(4).mean(), "copy": rate}
    features |= {"before": rate.shift(2), "a": (point := model()) - 1, "b": point + 1}
    table = pd.DataFrame({"date": MONTHS, "actual": rate, "lstm": point, **features})
    assert reading(table.assign(mine=model())).names == ["lstm", "mine"]


def test_a_table_of_data_is_not_taken_for_forecasts(rate, model, reading):
    data = {
        "CPI_YoY": rate,
        "yield_10Y": model().round(1),
        "mean_3": rate.shift().rolling(3).mean(),
    }
    with pytest.raises(AuditError, match="--forecast"):
        reading(pd.DataFrame({"date": MONTHS, **data}))


def test_a_call_that_was_made_from_a_probability_is_no_outcome(matches, reading):
    _, chance, _ = matches
    with pytest.raises(AuditError):
        reading(pd.DataFrame({"probability": chance, "tier": np.where(chance > 0.7, "a", "b")}))


def test_a_column_whose_errors_were_saved_is_a_forecast(rate, model, rng, reading):
    staff = (rate + rng.normal(0, 1, 120)).round(1)
    table = pd.DataFrame({"date": MONTHS, "actual": rate, "forecast": model(), "staff": staff})
    assert reading(table).names == ["forecast"]
    assert reading(table.assign(abs_error=(staff - rate).abs())).names == ["forecast", "staff"]


def test_a_forecast_of_another_quantity_is_not_accused_of_its_units(rate, model, reading):
    table = pd.DataFrame(
        {"date": MONTHS, "price": rate, "load_forecast": 900 * model()[::-1].values}
    )
    with pytest.raises(AuditError, match="quite different sizes"):
        reading(table)


def test_the_same_forecast_in_another_unit_is_judged_once(rate, model, reading):
    point = model()
    table = pd.DataFrame({"date": MONTHS, "actual": rate, "pred": point, "pred_sq": point**2})
    assert reading(table).names == ["pred"]


def test_versions_of_the_actuals_are_a_question(rate, model, rng):
    table = pd.DataFrame({"date": MONTHS, "forecast": model(), "actual_final": rate})
    with pytest.raises(AuditError, match="could each be the actuals"):
        hindcheck.check(table.assign(actual_first=rate + rng.choice([-0.01, 0.01], 120)))


def test_the_target_is_the_date_for_which_the_actual_stays_the_same(rounds, reading):
    names = {"made": "forecast_date", "due": "reference_date", "f": "forecast"}
    sample = reading(rounds.drop(columns="k").rename(columns=names)).sample
    assert (sample.target > sample.origin).all()
    assert set(sample.target) == set(MONTHS.to_numpy())


def test_of_two_years_the_later_is_the_target(rate, reading):
    rows = [
        (1990 + n - h, 1990 + n, rate[n - h - 1], rate[n]) for n in range(2, 30) for h in (0, 1)
    ]
    result = reading(pd.DataFrame(rows, columns=["edition_year", "year", "forecast", "actual"]))
    assert (set(result.sample.horizon), result.pooled.identical) == ({1, 2}, True)


@pytest.mark.parametrize("spell", [lambda k: k, lambda k: k.astype(str) + " wk ahead"])
def test_a_horizon_under_any_name(spell, rounds, reading):
    table = rounds.drop(columns="made").rename(columns={"f": "pred"})
    result = reading(table.assign(k=spell(table["k"])))
    assert (len(result.models), set(result.sample.horizon)) == (1, {1, 3, 6})


def test_numbered_columns_are_horizons_only_if_their_errors_grow(rate, model, reading):
    table = pd.DataFrame({"date": MONTHS, "actual": rate})
    horizons = reading(table.assign(**{f"pred_{h}": model(h) for h in (1, 3, 6)}))
    assert (set(horizons.sample.horizon), len(horizons.models)) == ({1, 3, 6}, 1)
    assert len(reading(table.assign(**{f"pred_{n}": model() for n in (1, 3, 6)})).models) == 3


def test_an_actual_that_holds_for_a_quarter_is_not_known_within_it(rate, reading):
    quarterly = rate[:40].repeat(3).to_numpy()
    table = pd.DataFrame(
        {"date": MONTHS, "actual": quarterly, "nowcast": pd.Series(quarterly).shift(3)}
    )
    audit = hindcheck.check(table)
    assert (audit.scored[0].pooled.identical, audit.exit_code) == (True, 0)


@pytest.mark.parametrize("period", ["W-SAT", "ME"])
def test_forecasts_of_totals_meet_daily_actuals(period, rng, reading):
    days = pd.date_range("2020-01-10", periods=900)
    daily = pd.Series(200 + rng.normal(0, 2, 900).cumsum(), days, name="cases")
    totals = daily.resample(period).sum()[1:-1]
    result = reading(totals.shift().rename("forecast")[1:], daily)
    assert (result.pooled.identical, result.pooled.n) == (True, len(totals) - 1)
    assert "total" not in str(reading(daily[totals.index].rename("pred"), daily).sample.assumptions)


def test_actuals_may_have_a_slower_calendar_than_the_rows(rate, model, reading):
    monthly = pd.DataFrame({"actual": rate.to_numpy(), "forecast": model().to_numpy()}, MONTHS)
    daily = monthly.asfreq("D").assign(forecast=lambda t: t["forecast"].ffill())
    assert reading(daily).figures == reading(monthly).figures.expected


@pytest.mark.parametrize("name", ["weekofyear", "Epi_Week"])
def test_a_year_with_its_week(name, rate, model, reading):
    weeks = pd.date_range("2020-01-06", periods=120, freq="W-MON")
    parts = weeks.isocalendar().reset_index()[["year", "week"]].rename(columns={"week": name})
    assert (reading(parts.assign(actual=rate, pred=model())).sample.target == weeks).all()


def test_undated_series_that_take_turns(rate, model, reading):
    parts = (
        pd.DataFrame(
            {"n": range(120), "place": place, "actual": rate * size, "pred": model() * size}
        )
        for size, place in enumerate("abc", 1)
    )
    assert reading(pd.concat(parts).sort_values("n", kind="stable")).sample.names == ("a", "b", "c")


def test_keys_meet_by_their_labels_and_not_their_names(rate, model, reading):
    sizes = {101: 1, 102: 5}
    actuals = pd.concat(
        pd.DataFrame({"date": MONTHS, "county": code, "cases": rate * n})
        for code, n in sizes.items()
    )
    table = actuals.assign(cases=actuals.groupby("county")["cases"].shift())
    wide = actuals.pivot_table("cases", "date", "county").rename(columns=str)
    renamed = table.rename(columns={"county": "fips", "cases": "pred"})
    for result in (reading(renamed, actuals), reading(renamed, wide)):
        assert (result.sample.names, result.pooled.identical) == (("101", "102"), True)


def test_rows_of_one_date_with_different_actuals_are_no_duplicates(rate, model, reading):
    table = pd.DataFrame({"date": MONTHS[:12].repeat(10), "actual": rate, "pred": model()})
    with pytest.raises(AuditError, match="another actual"):
        reading(table)


def test_places_are_judged_against_the_files_own_baseline(rate, model, reading):
    places = [f"0{n:04}" for n in range(120)]
    result = reading(
        pd.DataFrame({"": places, "actual": rate, "baseline": rate + 2, "pred": rate + 1})
    )
    assert result.models[1].sample.last == pytest.approx(result.models[0].point)
    assert "baseline stands in" in result.sample.assumptions[0]


def test_an_interval_that_only_widens_is_one_path(walk, reading):
    table = walk().assign(Predicted=1500.0, lo_80=1500 - np.arange(1, 121) ** 0.5)
    table["hi_80"] = 3000 - table["lo_80"]
    assert reading(table).sample.longest_horizon == 119


def test_each_probability_goes_with_the_outcome_that_it_is_named_after(rng, reading):
    chances = {"final_rank": rng.random(300), "title": rng.random(300) / 3}
    outcomes = {f"{name}_outcome": (rng.random(300) < p) * 1 for name, p in chances.items()}
    for each in reading(pd.DataFrame(chances | outcomes)).models:
        assert list(each.sample.actual) == list(outcomes[f"{each.model}_outcome"])


def test_an_event_within_each_horizon_has_its_own_outcomes(rng, reading):
    table = pd.DataFrame({"date": MONTHS.repeat(2), "horizon": [3, 6] * 120})
    assert reading(table.assign(y_true=rng.integers(0, 2, 240), prob=0.4)).pooled.n == 240


def test_the_probabilities_of_both_sides_are_one_model(matches, reading):
    _, chance, won = matches
    result = reading(pd.DataFrame({"p_away": 1 - chance, "p_home": chance, "home_won": won}))
    assert result.names == ["p_home"]


def test_a_confidence_is_that_of_the_class_called(matches, reading):
    _, chance, won = matches
    columns = {"predicted": (chance > 0.5) * 1, "probability": np.maximum(chance, 1 - chance)}
    assert reading(pd.DataFrame({"actual": won * 1, **columns})).models[1].point == pytest.approx(
        chance
    )


def test_a_contest_by_its_winner(matches, reading):
    teams, chance, won = matches
    winner = teams["home_team"].where(won, teams["away_team"])
    result = reading(teams.assign(winner=winner, home_win_prob=chance))
    assert (list(result.sample.actual), list(result.first.point)) == (list(won), list(chance))


def test_probabilities_must_name_their_classes(rng, reading):
    chances = rng.dirichlet([3, 2, 2], 600)
    happened = np.array([rng.choice(3, p=row) for row in chances])
    table = pd.DataFrame(chances, columns=["p_home", "p_draw", "p_away"])
    model = reading(table.assign(result=np.array([*"HDA"])[happened])).first
    given = [model.class_probabilities[code][row] for row, code in enumerate(model.sample.actual)]
    assert given == pytest.approx(chances[np.arange(600), happened])
    with pytest.raises(AuditError, match="must name the classes"):
        reading(table.assign(result=happened))


def test_a_column_that_gives_what_a_strategy_earned_is_its_position(rng, reading):
    returns, calls = pd.Series(rng.normal(0, 0.01, 300)), pd.Series(rng.integers(0, 2, 300))
    earned = calls.shift() * returns
    result = reading(pd.DataFrame({"Prediction": calls, "Return": returns, "Strategy": earned}))
    assert result.first.point @ result.sample.actual == pytest.approx(earned.sum())


def test_a_label_made_from_the_coming_return_is_no_signal(rng):
    coming = pd.Series(rng.normal(0, 0.01, 900)).rolling(5).sum().dropna()
    table = pd.DataFrame({"future_return": coming, "signal": np.digitize(coming, [-0.02, 0.02])})
    assert hindcheck.check(table).of("too-good")[0].status == Status.FAIL


def test_a_few_forecasts_with_no_actual_do_not_void_the_audit(walk):
    table = walk().assign(
        arima=np.r_[[np.nan] * 118, 1500, 1501], Actual=lambda t: t["Actual"][:118]
    )
    audit = hindcheck.check(table)
    assert (audit.of("unscored")[0].status, audit.exit_code) == (Status.NOT_CHECKED, 0)


def test_the_names_of_two_targets_are_no_outcome(rate, model, reading):
    table = pd.DataFrame({"date": MONTHS, "target": ["a"] * 5 + ["b"] * 115, "forecast": model()})
    actuals = table.drop(columns="forecast").assign(observation=rate)
    assert reading(table, actuals, horizon=1).sample.kind == "level"


def test_a_word_beside_a_models_name_leaves_it_to_the_values(rate, model, reading):
    columns = {"arima": model(), "xgb_lag": model(), "xgb_rank": rate.rank()}
    assert reading(pd.DataFrame({"date": MONTHS, "y": rate, **columns})).names == [
        "arima",
        "xgb_lag",
    ]


def test_each_forecast_meets_its_own_column_of_the_actuals_file(rate, rng, reading):
    actuals = pd.DataFrame({"date": MONTHS, "tmax_obs": rate + 9, "tmin_obs": rate})
    table = actuals[["date"]].copy()
    for name in ("tmax", "tmin"):
        values = actuals[f"{name}_obs"]
        table[f"{name}_corr"] = values + rng.normal(0, 0.05, 120)
        table[f"{name}_prev"], table[f"{name}_last"] = table[f"{name}_corr"] + 0.01, values.shift()
    result = reading(table, actuals)
    assert (result.names, result.sample.names) == (["corr", "prev"], ("tmax", "tmin"))


def test_unnamed_forecasts_of_several_things_are_a_question(rate, model, reading):
    table = pd.DataFrame({"date": MONTHS, "warmth": model(), "wind": 50 * model()})
    with pytest.raises(AuditError, match="wind may be of other things"):
        reading(table, pd.DataFrame({"date": MONTHS, "actual": rate}))


def test_a_late_answer_is_a_question_unless_it_is_a_misplaced_forecast(walk):
    table = walk(rows=700)
    misplaced = table.assign(Predicted=table["Predicted"].shift(29))
    assert hindcheck.check(misplaced).of("misaligned")[0].status == Status.FAIL
    # A model that looks 30 days ahead also knows something of the slow moves in between.
    slow = table["Actual"].diff(30).rolling(60, 1, center=True).mean()
    with pytest.raises(AuditError, match="--horizon 30"):
        hindcheck.check(misplaced.assign(Predicted=misplaced["Predicted"] + slow))


def test_several_issues_a_day_are_no_duplicates(walk):
    days = walk(freq="D")
    table = pd.concat(
        days.assign(issued=days["Date"] + pd.Timedelta(hours=hour - 24 * lead))
        for hour in (6, 18)
        for lead in (0, 1, 2)
    )
    late = days[50:51].assign(issued=days["Date"] + pd.Timedelta(hours=30))
    audit = hindcheck.check(pd.concat([table, late]))
    assert audit.of("duplicates")[0].status == audit.of("target-order")[0].status == Status.PASS


@pytest.mark.parametrize("dated", [True, False])
def test_both_files_may_have_series_in_their_rows_and_in_their_columns(dated, rate, reading):
    actuals = pd.DataFrame(
        {"tract": np.repeat([7, 8], 60), "thefts": rate, "fires": 3 * rate[::-1].values}
    )
    actuals = actuals.assign(date=np.tile(MONTHS[:60], 2)) if dated else actuals
    table = actuals.assign(**actuals.groupby("tract")[["thefts", "fires"]].shift())
    result = reading([table, table], actuals, horizon=1)
    assert (len(result.sample.names), result.pooled.n, result.pooled.identical) == (4, 236, True)


def test_a_forecast_keeps_to_the_actuals_that_it_is_named_after(rate, rng, reading):
    actuals = pd.DataFrame({"date": MONTHS, "tmax_obs": rate + 1, "tmin_obs": rate})
    table = pd.DataFrame({"date": MONTHS, "tmax_corr": rng.permutation(rate)})
    assert list(reading(table, actuals, horizon=1).sample.actual) == list(rate + 1)


def test_serials_are_dates_under_any_name_for_one_if_they_are_evenly_spaced(walk, reading):
    table = walk()
    serials = (table.pop("Date") - pd.Timestamp("1899-12-30")).dt.days
    assert reading(table.assign(SETTLEMENTDATE=serials)).sample.dated
    assert not reading(
        table.assign(sales_to_date=20_000 + table["Actual"].diff().abs().cumsum())
    ).sample.dated


def test_the_order_of_a_price_and_its_returns_changes_nothing(walk, rng, reading):
    table = walk()[["Date", "Actual"]].rename(columns={"Actual": "Close"})
    table = table.assign(
        Signal=rng.integers(0, 2, 120), Return=table["Close"].pct_change().fillna(0.01)
    )
    table["Strategy"] = table["Signal"] * table["Return"]
    assert reading(table).pooled.n == reading(table.iloc[:, ::-1]).pooled.n == 120


def test_an_empty_column_of_forecasts_is_named(walk, reading):
    with pytest.raises(AuditError, match="XGBoost holds no values"):
        reading(walk().drop(columns="Predicted").assign(Store=1, XGBoost=np.nan))
