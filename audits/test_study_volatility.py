"""E5: forecasts of the next 20 days' volatility. H3: the foundation models' intervals."""

import pytest

from fixtures.study import comparisons
from fixtures.study.comparisons import LOSSES, against_naive_volatility, side_results, significant
from fixtures.tolerances import F_P_VALUE, F_RELATIVE_MAE, F_SKILL

TREES, HAR = "volatility-trees", "volatility-har"
either_loss = pytest.mark.parametrize("loss", LOSSES)


@pytest.fixture(scope="module")
def tests(study):
    return {loss: against_naive_volatility(study, loss) for loss in LOSSES}


def bonferroni(table):
    return min(1.0, len(table) * table.loc[TREES, "hln"])


@pytest.mark.claim("E5.1/finding", "The trees beat the naive volatility forecast")
def test_trees_beat_naive(claim, tests):
    ratios = {loss: tests[loss].loc[TREES, "ratio"] for loss in LOSSES}
    claim.finding(max(ratios.values()) < 1, "loss ratios below 1", ratios)


@pytest.mark.claim("E5.1/figure/mae", "The trees' MAE over the naive forecast's")
def test_trees_mae(claim, tests):
    claim.figure(0.802, tests["absolute"].loc[TREES, "ratio"], F_RELATIVE_MAE)


@pytest.mark.claim("E5.1/figure/r2", "The trees' R² against the naive forecast")
def test_trees_r2(claim, tests):
    claim.figure(0.328, 1 - tests["squared"].loc[TREES, "ratio"], F_SKILL)


@either_loss
@pytest.mark.claim("E5.2/finding/{loss}", "The trees' gain is significant alone")
def test_significant_alone(claim, tests, loss):
    row = tests[loss].loc[[TREES]]
    wins = significant(row, "hln", better=True)
    claim.finding(not wins.empty, "p < 0.05", row["hln"].item(), side_results(row))


@either_loss
@pytest.mark.claim("E5.2/finding/bonferroni/{loss}", "It is not significant after Bonferroni")
def test_not_after_bonferroni(claim, tests, loss):
    p = bonferroni(tests[loss])
    claim.finding(p >= 0.05, "p ≥ 0.05", p, side_results(tests[loss].loc[[TREES]]))


@either_loss
@pytest.mark.claim("E5.2/figure/{loss}", "The trees' p-value")
def test_p_value(claim, tests, loss):
    row = tests[loss].loc[[TREES]]
    claim.figure(0.048, row["hln"].item(), F_P_VALUE, side_results(row))


@either_loss
@pytest.mark.claim("E5.2/figure/bonferroni/{loss}", "The trees' p-value after Bonferroni")
def test_bonferroni_p_value(claim, tests, loss):
    claim.figure(0.096, bonferroni(tests[loss]), F_P_VALUE)


@either_loss
@pytest.mark.claim("E5.3/finding/{loss}", "H2: HAR is not significantly better than naive")
def test_har_is_not_significant(claim, tests, loss):
    row = tests[loss].loc[[HAR]]
    wins = significant(row, "hln", better=True)
    claim.finding(wins.empty, "p ≥ 0.05", row.iloc[0][["ratio", "hln"]], side_results(row))


@pytest.mark.parametrize("period", ["main", "earlier"])
@pytest.mark.parametrize("measure", ["coverage", "pinball"])
@pytest.mark.claim(
    "H3/{period}/{measure}", "Do foundation models' intervals beat a Gaussian random walk's?"
)
def test_intervals(claim, study, period, measure):
    compare = {"coverage": comparisons.coverage_errors, "pinball": comparisons.interval_pinball}
    table = compare[measure](study, period)
    effect = table["error"] - table["rival_error"] if measure == "coverage" else table["ratio"] - 1
    claim.answer(
        {
            "comparisons": len(table),
            "better": len(significant(table, "ewc_holm", better=True)),
            "worse": len(significant(table, "ewc_holm", better=False)),
            f"change in {measure} {'error' if measure == 'coverage' else 'loss'}": [
                effect.min(),
                effect.max(),
            ],
            "lowest corrected p": table["ewc_holm"].min(),
        },
        f"{side_results(table)} Each is in reports/study.md.",
    )
