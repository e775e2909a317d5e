"""Other projects' forecast files, against answers that were worked out without hindcheck."""

import json

import pandas as pd
import pytest

import hindcheck
from hindcheck import AuditError, Status

FTSE = "downloaded_data_^FTSE.csv"
GOOG = "downloaded_data_GOOG.csv"
VIEWS = "figma_wikipedia_pageviews_2022_onward.csv"


class Case:
    def __init__(self, folder, answers):
        self.folder, self.expected = folder, answers

    def check(self, forecasts, actuals=None, **options):
        return hindcheck.check(
            self.folder / forecasts, actuals and self.folder / actuals, **options
        )


@pytest.fixture
def case(shared):
    cases = json.loads((shared / "cases/expected.json").read_text(encoding="utf-8"))["cases"]
    answers = {each["name"]: each["expected"] for each in cases}
    return lambda name: Case(shared / "cases" / name, answers.get(name))


def assert_figures(score, expected):
    assert score.n == expected["n"]
    measured = (score.mae, score.rmse, score.relative_mae)
    assert measured == pytest.approx([expected[key] for key in ("mae", "rmse", "rel_mae")], 1e-5)


def flagged(audit, status=Status.FAIL):
    return {finding.rule for finding in audit.findings if finding.status == status}


def outcomes(audit):
    return {scored.model: scored.pooled.outcome for scored in audit.scored}


ONE_STEP = [
    ("goog-undated", "predictions.csv", GOOG, "worse"),
    ("ftse-multiheader", "predictions.csv", FTSE, "worse"),
    ("ftse-multiheader", "predictions_v7.csv", FTSE, "tie"),
    ("vti-copy-yesterday", "test_last_value.csv", "VTI.csv", "identical"),
    ("vti-copy-yesterday", "test_lstm.csv", "VTI.csv", "tie"),
    ("vti-copy-yesterday", "test_xgboost.csv", "VTI.csv", "tie"),
    ("vti-copy-yesterday", "test_lin_reg.csv", "VTI.csv", "worse"),
    ("pageviews-insample-prophet", "prophet_forecast.csv", VIEWS, "worse"),
]


@pytest.mark.parametrize(("name", "file", "actuals", "outcome"), ONE_STEP)
def test_one_step_forecasts_with_a_file_of_actuals(name, file, actuals, outcome, case):
    files = case(name)
    start = "2017-01-03" if actuals == GOOG else None
    expected = files.expected["correct_alignment" if start else file]
    audit = files.check(file, actuals, start=start)
    assert_figures(audit.scored[0].pooled, expected)
    assert (audit.scored[0].pooled.outcome, audit.exit_code) == (outcome, int(outcome == "worse"))
    assert "skill" in flagged(audit, Status.FAIL if outcome == "worse" else Status.WARN)
    assert not flagged(audit) & {"misaligned", "lookahead"}
    assert "lookahead" in flagged(audit, Status.NOT_CHECKED)
    for loss, key in (("absolute", "dm_abs"), ("squared", "dm_sq")):
        p = files.check(file, actuals, start=start, test="hln", loss=loss).scored[0].pooled.p_value
        wanted = float("nan") if outcome == "identical" else expected[key]["p"]
        assert p == pytest.approx(wanted, rel=1e-3, abs=0, nan_ok=True)


def test_undated_forecasts_are_not_lined_up_by_their_last_row(case):
    with pytest.raises(AuditError, match=r"start date.*--start"):
        case("goog-undated").check("predictions.csv", GOOG)


def test_page_views_have_no_history_and_the_future_has_no_actuals(case):
    files = case("pageviews-insample-prophet")
    (finding,) = files.check("prophet_forecast.csv", VIEWS).of("in-sample")
    assert "no history before the first forecast" in finding.message
    with pytest.raises(AuditError, match="nothing to score"):
        files.check("arima_forecast.csv", VIEWS)


def test_leaky_wavelets_win_suspiciously_and_honest_ones_tie(case):
    files = case("wavelet-leaky-vs-honest")
    audit = files.check(
        "decomposition_predictions.csv", "spsl20_daily_fixed.csv", dated_by="origin"
    )
    assert audit.exit_code == 0
    assert len(audit.scored) == 4
    for model, outcome in outcomes(audit).items():
        suspicious = any(each.status == Status.WARN for each in audit.of("too-good", model))
        assert (outcome, suspicious) == (("better", True) if "LEAKY" in model else ("tie", False))
    assert "lookahead" in flagged(audit, Status.NOT_CHECKED)


@pytest.mark.parametrize(("loss", "key"), [("absolute", "dm_abs"), ("squared", "dm_sq")])
def test_each_wavelet_pipeline_on_its_own_rows(loss, key, case):
    files = case("wavelet-leaky-vs-honest")
    for name, expected in files.expected.items():
        if not name.startswith("WRONG"):
            series, decomposition, pipeline = name.split(" | ")
            audit = files.check(
                "decomposition_predictions.csv",
                "spsl20_daily_fixed.csv" if series == "SPSL20" else None,
                where=[f"target={series}", f"{decomposition=!s}", f"{pipeline=!s}"],
                dated_by="origin",
                test="hln",
                loss=loss,
            )
            assert_figures(audit.scored[0].pooled, expected)
            assert audit.scored[0].pooled.p_value == pytest.approx(expected[key]["p"], rel=1e-3)


def test_the_thinned_wavelet_pipeline_gets_no_win_from_a_stale_baseline(case):
    where = ["target=SPSL20", "decomposition=CEEMDAN", "pipeline=HONEST (decompose only the past)"]
    with pytest.raises(AuditError, match="stale baseline"):
        case("wavelet-leaky-vs-honest").check("decomposition_predictions.csv", where=where)


@pytest.mark.parametrize("horizon", [5, None])
def test_overlapping_returns_are_judged_against_zero(horizon, case):
    files = case("returns-5day-overlap")
    audit = files.check("preds_h5.csv", horizon=horizon)
    assert outcomes(audit) == {"pred_ret_ridge_%": "tie", "pred_ret_xgb_%": "worse"}
    assert audit.exit_code == 1
    for scored in audit.scored:
        assert_figures(scored.pooled, files.expected[scored.model]["vs_zero"])
        assert set(scored.forecasts.sample.horizon) == {5}


def test_a_prophet_path_raises_the_question_of_its_horizon(case):
    files, file = case("prophet-fixed-origin"), "COMB_prophet_forecast_output.csv"
    with pytest.raises(AuditError, match=r"horizon.*--origin-every once"):
        files.check(file)
    path = files.check(file, origin_every="once")
    assert_figures(path.scored[0].pooled, files.expected["flat_naive"])
    assert outcomes(path) == {"yhat": "untested"}
    assert "13.9%" in path.of("calibration")[0].message
    one_step = files.check(file, horizon=1, test="hln")
    expected = files.expected["one_step_naive_UNFAIR"]
    assert_figures(one_step.scored[0].pooled, expected)
    assert one_step.scored[0].pooled.p_value == pytest.approx(expected["dm_abs"]["p"], 1e-3, 0)
    assert one_step.exit_code == 1


def test_nixtla_cross_validation_has_crossed_intervals(case):
    files = case("nixtla-m5-crossed-intervals")
    audit = files.check("cv_df.csv")
    assert (list(outcomes(audit)), audit.exit_code) == (list(files.expected), 1)
    for scored in audit.scored:
        expected = files.expected[scored.model]
        assert_figures(scored.pooled, expected)
        (finding,) = audit.of("crossed-quantiles", scored.model)
        assert (finding.status == Status.FAIL) == bool(expected["rows_with_lo80_above_hi80"])


def test_a_hub_round_is_untested_and_decided_by_the_national_total(case):
    files, file = case("flu-hubverse"), "2022-10-22-MOBS-GLEAM_FLUH.csv"
    audit = files.check(file, "time-series.csv")
    assert_figures(audit.scored[0].pooled, files.expected["all"])
    assert (audit.exit_code, audit.of("skill")[0].status) == (0, Status.NOT_CHECKED)
    (finding,) = audit.of("dominant-series")
    assert (finding.status, "US" in finding.message) == (Status.WARN, True)
    states = pd.read_csv(files.folder / file, dtype=str).query("location != 'US'")
    audit = hindcheck.check(states, files.folder / "time-series.csv")
    assert_figures(audit.scored[0].pooled, files.expected["without_US"])


def test_day_ahead_prices_beat_the_seasonal_baseline(case):
    files, file = case("nordpool-day-ahead"), "Forecasts_NP_DNN_LEAR_ensembles.csv"
    with pytest.raises(AuditError, match="--origin-every 1D"):
        files.check(file)
    audit = files.check(file, origin_every="1D")
    assert (set(outcomes(audit).values()), audit.exit_code) == ({"better"}, 0)
    assert list(outcomes(audit)) == list(files.expected["mae"])
    for scored in audit.scored:
        # The published MAE includes the first day, for which no baseline can be built.
        assert scored.pooled.n == files.expected["n"] - 24
        assert scored.pooled.mae == pytest.approx(files.expected["mae"][scored.model], rel=2e-3)
        assert scored.pooled.baseline_mae == pytest.approx(files.expected["seasonal_24_mae"], 1e-5)


@pytest.mark.parametrize(
    ("file", "actuals", "rule", "words"),
    [
        ("shuffled-undated.csv", None, "shuffled", "shuffled"),
        ("predicts-the-past.xlsx", None, "lookahead", ""),
        ("dates-off-by-one.csv", "prices.csv", "actuals", "1 row later"),
        ("shifted-30.csv", None, "misaligned", "30 rows"),
        ("in-cents.csv", "prices.csv", "units", "about 100"),
    ],
)
def test_made_faults_fail_their_rule_and_show_no_skill(file, actuals, rule, words, case):
    audit = case("made").check(file, actuals)
    (finding,) = audit.of(rule)
    assert (finding.status, words in finding.message, audit.exit_code) == (Status.FAIL, True, 1)
    assert "skill" not in flagged(audit, Status.PASS)
    assert rule != "units" or "skill" not in flagged(audit)


def test_dates_off_by_one_agree_once_dated_by_origin(case):
    audit = case("made").check("dates-off-by-one.csv", "prices.csv", dated_by="origin")
    assert audit.of("actuals")[0].status == Status.PASS


def test_future_forecasts_are_refused_with_both_ranges(case):
    with pytest.raises(AuditError, match=r"2025-01-01 to 2025-01-10.*2023-01-03 to 2024-12-31"):
        case("made").check("future-only.csv", "prices.csv")


def test_a_slow_smoother_loses_but_is_not_misaligned(case):
    audit = case("made").check("slow-smoother.csv")
    assert audit.scored[0].pooled.relative_mae == pytest.approx(2.0749, abs=1e-4)
    assert flagged(audit) & {"skill", "misaligned"} == {"skill"}


def test_paired_columns_are_two_series(case):
    by_series = case("made").check("paired-columns.csv").scored[0].by_series.set_index("series")
    assert dict(by_series["relative_mae"]) == pytest.approx({"PG": 1.1072, "JNJ": 1.0488}, abs=1e-4)


def test_german_load_loses_to_the_same_weekday(case):
    audit = case("made").check("german-load.csv")
    pooled = audit.scored[0].pooled
    assert (pooled.baseline, pooled.outcome, audit.exit_code) == ("seasonal-7", "worse", 1)
    assert pooled.relative_mae == pytest.approx(1.607, abs=1e-3)
