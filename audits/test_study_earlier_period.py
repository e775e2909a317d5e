"""E3: ten of the models again, January 2023 to October 2025."""

from itertools import product

import pytest

from fixtures.study import comparisons
from fixtures.study.comparisons import LOSSES, against_random_walk, side_results, significant
from fixtures.study.design import ALWAYS_UP, FOUNDATION
from fixtures.tolerances import F_P_VALUE, F_RATE, F_RELATIVE_MAE, Tolerance, last_digit

LEARNED = ["return-lstm", "nhits", "trees-b", "trees-d"]
either_loss = pytest.mark.parametrize("loss", LOSSES)


@pytest.fixture(scope="module")
def relative_mae(study):
    return comparisons.relative_mae(study, "earlier")


@pytest.fixture(scope="module")
def tests(study):
    return {loss: against_random_walk(study, "earlier", loss) for loss in LOSSES}


@pytest.mark.parametrize(("count", "paper"), [("origins", 711), ("forecasts", 14220)])
@pytest.mark.claim("E3.1/figure/{count}", "The {count} of every model and horizon")
def test_size(claim, study, count, paper):
    sizes = study.summary.loc["earlier", count]
    claim.figure(paper, {"fewest": sizes.min(), "most": sizes.max()}, Tolerance())


@pytest.mark.claim("E3.1/figure/sharpe", "The Sharpe ratio of buy-and-hold")
def test_buy_and_hold(claim, study):
    claim.figure(1.63, study.of("earlier", "sharpe").loc[ALWAYS_UP, 1], last_digit(0.01))


@either_loss
@pytest.mark.claim("E3.2/finding/{loss}", "Drift gains at 20 days, and learned models gain no more")
def test_learned_models_gain_no_more(claim, study, tests, loss):
    drift = tests[loss].loc[("drift", 20), "ratio"]
    table = comparisons.compare(study, "earlier", loss, product(LEARNED, ["drift"], [20]))
    claim.finding(
        drift < 1 and significant(table, "hln", better=True).empty,
        "drift below 1, and none better than drift",
        {"drift": drift, "over drift": table["ratio"].droplevel(["rival", "horizon"])},
        side_results(table),
    )


@pytest.mark.parametrize("model", ["drift", *LEARNED])
@pytest.mark.claim("E3.2/figure/{model}", "Relative MAE at 20 days")
def test_gain(claim, relative_mae, model):
    claim.figure(0.97, relative_mae.loc[model, 20], F_RELATIVE_MAE)


@pytest.mark.parametrize("model", [ALWAYS_UP, *LEARNED])
@pytest.mark.claim("E3.2/figure/direction/{model}", "The share of 20-day directions called rightly")
def test_direction(claim, study, model):
    claim.figure(0.604, study.of("earlier", "direction").loc[model, 20], F_RATE)


@either_loss
@pytest.mark.claim("E3.3/finding/{loss}", "Only AutoETS at 5 days has p < 0.05 in its favour")
def test_only_ets_wins(claim, tests, loss):
    better = significant(tests[loss], "hln", better=True)["hln"]
    claim.finding(
        list(better.index) == [("auto-ets", 5)],
        "auto-ets 5 alone",
        {"better": len(better), **better},
        side_results(tests[loss]),
    )


@either_loss
@pytest.mark.claim("E3.3/finding/correction/{loss}", "No win survives a correction for 30 pairs")
def test_no_win_survives_correction(claim, tests, loss):
    table = tests[loss]
    lowest = table.loc[table["ratio"] < 1, "hln_holm"].nsmallest(3)
    survivors = significant(table, "hln_holm", better=True)
    claim.finding(survivors.empty, "corrected p ≥ 0.05", lowest, side_results(table))


@either_loss
@pytest.mark.claim("E3.3/figure/{loss}", "The p-value of AutoETS at 5 days")
def test_ets_p_value(claim, tests, loss):
    row = tests[loss].loc[[("auto-ets", 5)]]
    claim.figure(0.04, row["hln"].item(), F_P_VALUE, side_results(row))


@pytest.mark.claim("E3.4/finding", "The foundation models rank last")
def test_foundation_models_rank_last(claim, relative_mae):
    worst = relative_mae.mean(axis=1).nlargest(4)
    claim.finding(set(worst.index[:3]) == set(FOUNDATION), "the bottom three", worst)
