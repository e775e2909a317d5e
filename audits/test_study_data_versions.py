"""E4: what better data buys the trees, and what avoiding the thesis's mistakes buys."""

import pytest

from fixtures.study import comparisons
from fixtures.study.comparisons import LOSSES, between_data_versions, side_results
from fixtures.study.design import TREES
from fixtures.tolerances import F_RELATIVE_MAE, T_ERROR, Tolerance

THESIS_FAMILY = ["level-lstm", "prophet", "hybrid"]
HALF_A_POINT = Tolerance(absolute=0.005)


@pytest.fixture(scope="module")
def relative_mae(study):
    return comparisons.relative_mae(study, "main")


@pytest.fixture(scope="module")
def with_volatility_features(study):
    return between_data_versions(study, "pinball").loc[[("trees-c", "trees-b", 1)]]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.claim("E4.1/finding/{loss}", "Data versions A to D do not differ significantly")
def test_versions_do_not_differ(claim, study, loss):
    table = between_data_versions(study, loss)
    lowest = table["hln"].nsmallest(3)
    claim.finding(lowest.min() >= 0.05, "p ≥ 0.05", lowest, side_results(table))


@pytest.mark.claim("E4.1/figure", "The spread of the versions' relative MAE, by horizon")
def test_spread(claim, relative_mae):
    trees = relative_mae.loc[TREES]
    claim.figure((0, 0.01), trees.max() - trees.min(), HALF_A_POINT)


@pytest.mark.claim("E4.2/finding", "Volatility features lower pinball loss")
def test_features_help_intervals(claim, with_volatility_features):
    ratio = with_volatility_features["ratio"].item()
    note = side_results(with_volatility_features)
    claim.finding(ratio < 1, "C below B", {"C over B": ratio}, note)


@pytest.mark.claim("E4.2/figure", "The share of one-day pinball loss that version C saves on B")
def test_pinball_gain(claim, with_volatility_features):
    claim.figure(0.008, 1 - with_volatility_features["ratio"].item(), HALF_A_POINT)


@pytest.mark.claim("E4.3/finding", "Without the mistakes, the thesis family is at the random walk")
def test_back_to_the_random_walk(claim, relative_mae):
    family = relative_mae.loc[[*THESIS_FAMILY, "return-lstm"], 1]
    holds = family.idxmin() == "return-lstm" and family.min() < 1.05
    claim.finding(holds, "the return LSTM is lowest, near 1", family)


@pytest.mark.parametrize("model", THESIS_FAMILY)
@pytest.mark.claim("E4.3/figure/{model}", "Relative MAE at one day")
def test_thesis_family(claim, relative_mae, model):
    claim.figure((3, 12), relative_mae.loc[model, 1], T_ERROR)


@pytest.mark.claim("E4.3/figure/return-lstm", "Relative MAE at one day")
def test_return_lstm(claim, relative_mae):
    claim.figure(1.010, relative_mae.loc["return-lstm", 1], F_RELATIVE_MAE)
