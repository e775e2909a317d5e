"""Columns that look like what they are not, and options that are meant for another file."""

import numpy as np
import pandas as pd
import pytest

from hindcheck import AuditError


def test_flags_stamps_and_settings_are_neither_models_nor_actuals(walk, reading, figures):
    table = walk(level=2.0).rename(columns={"Predicted": "dfm"})
    stamp = (table["Date"] - pd.Timestamp(0)).dt.total_seconds()
    result = reading(table.assign(exitflag=2, observed_unix_time=stamp, tau=0.3, ar1=table["dfm"]))
    assert (result.names, result.figures) == (["dfm", "ar1"], figures(walk(level=2.0)))
    assert "not scored: exitflag, observed_unix_time and tau" in result.notes


def test_every_model_of_a_quantile_file_is_kept(walk, reading):
    parts = [
        walk().assign(quantile=q, other_pred=lambda t, q=q: t["Actual"] + q) for q in (0.1, 0.5)
    ]
    assert len(reading(pd.concat(parts)).models) == 2


def test_each_forecast_is_scored_on_its_own_series(walk, reading):
    one, other = walk(), walk(seed=1, level=30)
    columns = {"x_actual_vol": one["Actual"], "x_rf_pred": one["Predicted"]}
    columns |= {"z_actual_vol": other["Actual"], "z_rf_pred": other["Predicted"]}
    result = reading(pd.DataFrame(columns))
    assert (result.sample.names, len(result.models)) == (("x", "z"), 1)


def test_the_steps_of_a_backtest_are_no_horizons(walk, reading, figures):
    assert reading(walk().assign(step=np.arange(120) // 20)).figures == figures(walk())


def test_a_lead_in_hours_is_counted_in_steps(walk, reading, figures):
    table = walk(freq="3h")
    assert reading(table.assign(lead_hours=12)).figures == figures(table, steps=4)


def test_the_hours_before_an_issue_are_not_scored(walk, reading):
    table = walk(freq="h").assign(issued=lambda t: t["Date"].dt.floor("D") + pd.Timedelta("5h"))
    sample = reading(table).sample
    assert (len(sample), (sample.target > sample.origin).all()) == (5 * 18, True)


def test_rows_dated_by_their_first_step(reading):
    load = pd.Series(np.sin(np.arange(400) / 2) + np.arange(400) / 50)
    columns = {f"pred_{h}h": load.shift(1 - h) + 0.01 for h in (1, 6)}
    table = pd.DataFrame(
        {"time": pd.date_range("2024", periods=400, freq="h"), "actual": load, **columns}
    )
    assert reading(table).pooled.mae == pytest.approx(0.01)
    with pytest.raises(AuditError, match="--dated-by first-target"):
        reading(table, dated_by="origin")


def test_a_hub_may_count_from_before_its_round(reading):
    weeks = pd.date_range("2024-01-07", periods=30, freq="W")
    truth = pd.DataFrame({"date": weeks, "value": np.random.default_rng(0).uniform(50, 99, 30)})
    rows = [
        (weeks[n] + pd.Timedelta(days=10), h, weeks[n + h], truth["value"][n])
        for n in range(25)
        for h in (1, 2)
    ]
    table = pd.DataFrame(rows, columns=["origin_date", "horizon", "target_end_date", "value"])
    sample = (
        result := reading(table.assign(output_type="quantile", output_type_id=0.5), truth)
    ).sample
    assert (len(sample), sample.last) == (50, pytest.approx(result.first.point))


def test_what_was_assumed_is_kept_for_the_headline(walk, reading):
    assert "--horizon" in reading(walk()).sample.assumptions[0]
    assert reading(walk(), horizon=1).sample.assumptions == ()


def test_how_one_file_is_written_does_not_derail_another(walk, saved, reading, figures):
    table = walk()
    how = {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y", "index": False}
    forecasts = saved(table[["Date", "Predicted"]].to_csv(**how))
    actuals = saved(table[["Date", "Actual"]].to_csv(index=False), "actuals.csv")
    assert reading(forecasts, actuals, decimal=",", date_format="%d/%m/%Y").figures == figures(
        table
    )


def test_a_sheet_or_a_column_that_only_one_file_has(walk, tmp_path, reading, figures):
    table, book, truth = walk(), tmp_path / "book.xlsx", tmp_path / "truth.xlsx"
    for path, sheets in ((book, ("old", "new")), (truth, ("notes", "data"))):
        with pd.ExcelWriter(path) as writer:
            for sheet, offset in zip(sheets, (9, 0), strict=True):
                column = "Predicted" if path == book else "Actual"
                (table.set_index("Date")[column] + offset).to_excel(writer, sheet_name=sheet)
    assert reading(book, truth, sheet="new", actuals_sheet="data").figures == figures(table)
    other = table.rename(columns={"Predicted": "lstm", "Date": "day"})
    assert len(reading([table, other], forecast="lstm", date="day").models) == 2
    with pytest.raises(AuditError, match="no column gru"):
        reading([table, other], forecast="gru")


def test_the_actuals_show_how_a_few_months_are_spelled(walk, saved, reading):
    table = walk(rows=32, freq="MS")
    path = saved(table[["Date", "Predicted"]][-6:].to_csv(index=False, date_format="%m/%d/%Y"))
    assert reading(path, table[["Date", "Actual"]]).pooled.n == 6


def test_a_test_file_follows_its_training_file(walk, saved, reading, figures):
    actuals = walk()[["Date", "Actual"]]
    test = saved(actuals[60:].to_csv(index=False, date_format="%d %b %Y"), "test.csv")
    assert reading(walk()[["Date", "Predicted"]], [actuals[:60], test]).figures == figures(walk())


def test_the_date_of_a_run_is_an_origin_only_if_it_comes_first(walk, reading, figures):
    table = walk(freq="D")
    earlier, later = table["Date"] - pd.Timedelta(days=3), pd.Timestamp("2030-01-01")
    assert reading(table.assign(run_date=earlier)).figures == figures(table, steps=3)
    assert reading(table.assign(run_date=later)).figures == figures(table)


def test_a_model_that_reads_on_after_training_gets_a_fresh_baseline(walk, reading, figures):
    table = walk(freq="D")
    table["train_end"] = table["Date"].iloc[np.arange(120) // 30 * 30].to_numpy() - pd.Timedelta(
        "1D"
    )
    assert reading(table).figures == figures(table)
    assert reading(table.assign(Predicted=1500.0)).sample.longest_horizon == 30


@pytest.mark.parametrize(
    ("freq", "name", "spell"),
    [
        (
            "h",
            "MTU",
            lambda t: t.strftime("%d.%m.%Y %H:%M - ") + (t + t.freq).strftime("%d.%m.%Y %H:%M"),
        ),
        ("QS", "obs_date", lambda t: t.to_period("Q").strftime("%Y:Q%q")),
        ("W-MON", "epiweek", lambda t: t.strftime("%G%V").astype(int)),
    ],
)
def test_times_as_other_fields_write_them(freq, name, spell, walk, reading):
    table = walk(freq=freq)
    times = pd.DatetimeIndex(table.pop("Date"), freq=freq)
    assert (reading(table.assign(**{name: spell(times)}), horizon=1).sample.target == times).all()


@pytest.mark.parametrize("names", [("load", "day_ahead_forecast"), ("realized_vol", "sigma_garch")])
def test_a_forecast_that_is_named_like_a_horizon_or_a_spread(names, walk, reading, figures):
    assert reading(walk().set_axis(["Date", *names], axis=1)).figures == figures(walk())


def test_a_guess_that_the_sizes_contradict_is_a_question(walk, reading):
    table = walk().assign(Predicted=0.01).rename(columns={"Predicted": "beta"})
    with pytest.raises(AuditError, match="quite different sizes"):
        reading(table)
    assert reading(table, forecast="beta").names == ["beta"]


def test_a_missed_key_is_a_question(walk, reading):
    table = pd.concat([walk(seed=n).assign(desk=desk) for n, desk in enumerate("aabcdef")])
    with pytest.raises(AuditError, match="desk tells many of them apart"):
        reading(table)


def test_codes_with_a_word_among_them_are_names(walk, saved, reading):
    parts = [walk(seed=n).assign(location=code) for n, code in enumerate(["01", "02", "US"])]
    assert reading(saved(pd.concat(parts).to_csv(index=False))).sample.names == ("01", "02", "US")


def test_a_forecast_of_something_else_is_not_scored_on_these_actuals(walk, reading):
    calls = np.arange(120) % 2
    result = reading(walk().assign(actual_cover=calls, predicted_cover=calls[::-1]))
    assert result.names == ["Predicted"]
    assert "not scored: actual_cover and predicted_cover" in result.notes


def test_a_code_is_never_guessed_to_be_the_actuals(walk, reading):
    with pytest.raises(AuditError, match="no column of actuals"):
        reading(walk().drop(columns="Actual").assign(store_number=np.arange(120) % 7 + 1500))


def test_the_files_own_baseline_suggests_its_horizon(walk, reading):
    table = walk(rows=300)
    table = table.assign(Predicted=table["Actual"].shift(6) + 1, naive=table["Actual"].shift(6))
    with pytest.raises(AuditError, match=r"as its own baseline is.*--horizon 6"):
        reading(table)


def test_features_and_a_second_table_are_no_models(walk, saved, reading):
    table = walk().rename(columns={"Predicted": "lstm"}).assign(gru=lambda t: t["lstm"] + 1)
    features = table.assign(**{f"otb_{n}": table["lstm"] + n for n in range(8)})
    twice = saved(pd.concat([table, table[["lstm", "gru"]] / 900], axis=1).to_csv(index=False))
    assert reading(features).names == reading(twice).names == ["lstm", "gru"]


def test_one_word_does_not_choose_among_many_columns_of_actuals(walk, reading):
    table = walk()
    many = table[["Date"]].assign(**{f"x{n}": table["Actual"] * n for n in range(30)})
    with pytest.raises(AuditError, match="--actual"):
        reading(table[["Date", "Predicted"]], many.assign(food_price_index=table["Actual"]))


def test_the_end_of_a_window_is_not_the_target(walk, reading):
    table = walk(freq="D")
    windows = [table[start : start + 20] for start in range(0, 100, 5)]
    spans = (
        each.assign(window_start=each["Date"].min(), window_end=each["Date"].max())
        for each in windows
    )
    assert reading(pd.concat(spans)).sample.longest_horizon == 20
