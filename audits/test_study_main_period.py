"""E2: sixteen models against the random walk, November 2025 to September 2026."""

import math
from itertools import product

import pandas as pd
import pytest

from fixtures.study import comparisons
from fixtures.study.comparisons import LOSSES, against_random_walk, side_results, significant
from fixtures.study.design import ALWAYS_UP, FOUNDATION, MAIN, TREES
from fixtures.study.record import StudyRecord
from fixtures.study.scoring import split_returns
from fixtures.study.small import pipeline, small_job, sp500_market
from fixtures.tolerances import (
    F_CORRELATION,
    F_P_VALUE,
    F_RATE,
    F_RELATIVE_MAE,
    F_SHARPE,
    T_ERROR,
    Tolerance,
    last_digit,
)
from hindcheck import Status
from hindcheck.probe import probe

BEST = ["drift", "auto-ets", *TREES]
LONGER = [5, 20]
either_loss = pytest.mark.parametrize("loss", LOSSES)


@pytest.fixture(scope="module")
def relative_mae(study):
    return comparisons.relative_mae(study, "main")


@pytest.fixture(scope="module")
def tests(study):
    return {loss: against_random_walk(study, "main", loss) for loss in LOSSES}


@pytest.fixture(scope="module")
def split(prices, study):
    """It takes `study`, which checks the seal on the record's own figure."""
    return split_returns(prices) if prices else StudyRecord().index["apple_split"]


@pytest.mark.claim("E1.7b/finding", "The level LSTM is the worst of the 16 models")
def test_level_lstm_is_worst(claim, relative_mae):
    worst = relative_mae[1].nlargest(3)
    claim.finding(worst.index[0] == "level-lstm", "level-lstm last", worst)


@pytest.mark.claim("E1.7b/figure", "The level LSTM's error, over the random walk's")
def test_level_lstm_error(claim, relative_mae):
    claim.figure(11.8, relative_mae.loc["level-lstm", 1], T_ERROR)


@pytest.mark.claim("E2.1/finding/look-ahead", "No target or input reaches past its cut-off")
def test_nothing_looks_ahead(claim):
    result = probe(pipeline(small_job("trees-c", sp500_market())), max_runs=5)
    runs = StudyRecord().index["runs"].values()
    late = sum(run["train_end"] >= run["first_origin"] for run in runs)
    claim.finding(
        result.status == Status.PASS and not late,
        "none does",
        {"probe": result.status, "runs trained past their first origin": late},
        note="Of our runs: the author's code is not public. This probes the runner and the trees "
        "on the S&P 500; tests/models/test_lookahead.py probes every model.",
    )


@pytest.mark.claim("E2.1/finding/release", "The period follows each foundation model's release")
def test_period_follows_releases(claim, study):
    released = {"chronos-bolt": "2024-11", "chronos-2": "2025-10", "timesfm-2.5": "2025-09"}
    first = study.panel("main", 1, "absolute").index[0]
    claim.finding(
        all(pd.Period(month).end_time < first for month in released.values()),
        released,
        f"first origin {first:%F}",
        note="The months of release are the paper's.",
    )


@pytest.mark.parametrize(("count", "paper"), [("origins", 208), ("forecasts", 4160)])
@pytest.mark.claim("E2.1/figure/{count}", "The {count} of every model and horizon")
def test_size(claim, study, count, paper):
    sizes = study.summary.loc[MAIN.name, count]
    claim.figure(paper, {"fewest": sizes.min(), "most": sizes.max()}, Tolerance())


@pytest.mark.claim("E2.1/figure/models", "Models scored against the random walk")
def test_number_of_models(claim, relative_mae):
    claim.figure(16, len(relative_mae.dropna()), Tolerance())


@pytest.mark.claim("E2.2/finding", "Unadjusted, Apple's 2020 split is a false return")
def test_split_is_a_false_return(claim, split):
    claim.finding(split["unadjusted"] < -1 < 0 < split["adjusted"], "a false crash", split)


@pytest.mark.claim("E2.2/figure", "Apple's unadjusted log return on the day of its split")
def test_split_return(claim, split):
    claim.figure(math.log(1 / 4), split["unadjusted"], Tolerance(absolute=0.05))


@either_loss
@pytest.mark.claim("E2.3/finding/{loss}", "H1: every p < 0.05 is a model that is worse")
def test_no_model_is_better(claim, tests, loss):
    better = significant(tests[loss], "hln", better=True)["hln"]
    measured = {"better": len(better), **better}
    claim.finding(better.empty, "none better", measured, side_results(tests[loss]))


@either_loss
@pytest.mark.claim("E2.3/finding/correction/{loss}", "A correction does not change H1")
def test_correction_changes_nothing(claim, tests, loss):
    before, after = (len(significant(tests[loss], p, better=True)) for p in ("hln", "hln_holm"))
    measured = {"better before": before, "better after": after}
    claim.finding(before == after, "no change", measured, side_results(tests[loss]))


@either_loss
@pytest.mark.claim("E2.4/finding/{loss}", "Drift, AutoETS and the trees tie at one day")
def test_best_tie_at_one_day(claim, tests, loss):
    table = tests[loss].xs(1, level="horizon").loc[BEST]
    claim.finding((table["hln"] >= 0.05).all(), "p ≥ 0.05", table["hln"], side_results(table))


@pytest.mark.parametrize("model", BEST)
@pytest.mark.claim("E2.4/figure/{model}", "Relative MAE at one day")
def test_best_at_one_day(claim, relative_mae, model):
    claim.figure((1.000, 1.002), relative_mae.loc[model, 1], F_RELATIVE_MAE)


@either_loss
@pytest.mark.claim("E2.5/finding/{loss}", "The same models tie at 5 and 20 days")
def test_best_tie_at_longer_horizons(claim, tests, loss):
    table = tests[loss].loc[list(product(BEST, LONGER))]
    lowest = table["hln"].nsmallest(3)
    claim.finding(lowest.min() >= 0.05, "p ≥ 0.05", lowest, side_results(table))


@pytest.mark.parametrize("model", BEST)
@pytest.mark.claim("E2.5/figure/{model}", "Relative MAE at 5 and 20 days")
def test_best_at_longer_horizons(claim, relative_mae, model):
    claim.figure((0.998, 1.008), relative_mae.loc[model, LONGER], F_RELATIVE_MAE)


@either_loss
@pytest.mark.claim("E2.5/figure/p/{loss}", "Their lowest p-values at 5 and 20 days")
def test_best_p_values(claim, tests, loss):
    table = tests[loss].loc[list(product(BEST, LONGER))]
    claim.figure((0.6, 1), table["hln"].nsmallest(3), F_P_VALUE, side_results(table))


@pytest.mark.claim("E2.6/finding", "The foundation models lose at 5 and 20 days")
def test_foundation_models_lose(claim, relative_mae):
    ratios = relative_mae.loc[FOUNDATION, LONGER].stack()
    claim.finding((ratios > 1).all(), "relative MAE above 1", ratios)


@either_loss
@pytest.mark.claim("E2.6/finding/{loss}", "Both Chronos models lose significantly at 5 and 20 days")
def test_chronos_loses_significantly(claim, tests, loss):
    table = tests[loss].loc[list(product(["chronos-bolt", "chronos-2"], LONGER))]
    worse = significant(table, "hln", better=False)
    claim.finding(len(worse) == len(table), "p < 0.05", table["hln"], side_results(table))


@pytest.mark.parametrize("model", FOUNDATION)
@pytest.mark.claim("E2.6/figure/{model}", "Relative MAE at 5 and 20 days")
def test_foundation_errors(claim, relative_mae, model):
    claim.figure((1.011, 1.088), relative_mae.loc[model, LONGER], F_RELATIVE_MAE)


@pytest.mark.claim("E2.7/finding", 'The trees call 20-day direction no better than "always up"')
def test_trees_have_no_direction(claim, study):
    table = comparisons.compare(study, "main", "direction", product(TREES, [ALWAYS_UP], [20]))
    table = table.droplevel(["rival", "horizon"])
    more_right = (table["ratio"] > 1) & (table["hln"] < 0.05)
    claim.finding(not more_right.any(), "no better", table[["ratio", "hln"]].T.to_dict())


@pytest.mark.parametrize("model", TREES)
@pytest.mark.claim("E2.7/figure/{model}", "The share of 20-day directions called rightly")
def test_trees_direction(claim, study, model):
    claim.figure((0.541, 0.545), study.of("main", "direction").loc[model, 20], F_RATE)


@pytest.mark.claim("E2.7/figure/always-up", "The share of 20-day rises")
def test_share_of_rises(claim, study):
    claim.figure(0.544, study.of("main", "direction").loc[ALWAYS_UP, 20], last_digit(0.001))


@pytest.mark.claim("E2.8/finding", "The foundation models' moves are noise")
def test_moves_are_noise(claim, study):
    correlations = study.of("main", "correlation").loc[FOUNDATION].stack()
    claim.finding((correlations <= 0.05).all(), "no correlation above 0.05", correlations)


@pytest.mark.parametrize("model", FOUNDATION)
@pytest.mark.claim("E2.8/figure/{model}", "The mean size of a one-day forecast")
def test_size_of_moves(claim, study, model):
    claim.figure((0.004, 0.007), study.of("main", "move").loc[model, 1], Tolerance(absolute=0.0015))


@pytest.mark.claim("E2.8/figure/correlation", "Chronos-Bolt's correlation with 20-day returns")
def test_bolt_correlation(claim, study):
    claim.figure(-0.16, study.of("main", "correlation").loc["chronos-bolt", 20], F_CORRELATION)


@pytest.mark.claim("E2.9/finding", "The foundation models' 80% intervals are about right")
def test_intervals_are_about_right(claim, study):
    coverage = study.of("main", "coverage").loc[FOUNDATION, 1]
    claim.finding(coverage.between(0.75, 0.85).all(), "within 5 points of 80%", coverage)


@pytest.mark.parametrize(("model", "paper"), [("timesfm-2.5", 0.846), ("chronos-bolt", 0.800)])
@pytest.mark.claim("E2.9/figure/{model}", "Coverage of the 80% interval at one day")
def test_coverage(claim, study, model, paper):
    coverage = study.of("main", "coverage").loc[model]
    note = f"At 5 and 20 days: {coverage[5]:.1%} and {coverage[20]:.1%}."
    claim.figure(paper, coverage[1], F_RATE, note)


@pytest.mark.claim("E2.10/finding", "The trees' Sharpe ratios are not told from buy-and-hold's")
def test_sharpe_ratios_are_indistinguishable(claim, study):
    earned = study.panel("main", 1, "earned")
    scaled = earned / earned.std()
    p = {
        model: comparisons.p_values(scaled[model] - scaled[ALWAYS_UP], 1)["hln"] for model in TREES
    }
    claim.finding(min(p.values()) >= 0.05, "p ≥ 0.05", p)


@pytest.mark.parametrize(
    ("model", "paper", "within"),
    [("trees-d", 1.44, F_SHARPE), (ALWAYS_UP, 1.18, last_digit(0.01))],
    ids=["trees-d", ALWAYS_UP],
)
@pytest.mark.claim("E2.10/figure/{model}", "The Sharpe ratio of trading on {model}")
def test_sharpe_ratio(claim, study, model, paper, within):
    sharpe = study.of("main", "sharpe")[1]
    note = "Trees A to D: " + ", ".join(f"{value:.2f}" for value in sharpe[TREES])
    claim.figure(paper, sharpe[model], within, note if model in TREES else "")


@pytest.mark.claim("E2.10/figure/error", "The standard error of those Sharpe ratios")
def test_sharpe_error(claim, study):
    errors = study.of("main", "sharpe_error").loc[["trees-d", ALWAYS_UP], 1]
    claim.figure((1.1, 1.4), errors, Tolerance(absolute=0.1))


@pytest.mark.claim("E2.11/finding", "Prophet's forecasts point back to its trend line")
def test_prophet_returns_to_its_trend(claim, study):
    correlation = study.of("main", "trend_correlation").loc["prophet"]
    claim.finding((correlation > 0.5).all(), "correlated with the gap to the trend", correlation)
