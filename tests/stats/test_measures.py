import numpy as np
import pytest
from sklearn import metrics

from hindcheck import stats

RNG = np.random.default_rng(0)
ACTUAL = RNG.uniform(5, 15, 50)
FORECAST = ACTUAL + RNG.normal(size=50)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (stats.mae, metrics.mean_absolute_error),
        (stats.mse, metrics.mean_squared_error),
        (stats.rmse, metrics.root_mean_squared_error),
        (stats.mape, metrics.mean_absolute_percentage_error),
        (stats.r2, metrics.r2_score),
    ],
)
def test_matches_scikit_learn(ours, theirs):
    assert ours(ACTUAL, FORECAST) == pytest.approx(theirs(ACTUAL, FORECAST))


def test_pinball_matches_scikit_learn():
    expected = metrics.mean_pinball_loss(ACTUAL, FORECAST, alpha=0.1)
    assert stats.pinball(ACTUAL, FORECAST, 0.1) == pytest.approx(expected)


def test_measures_against_a_baseline():
    halved = ([0, 0], [1, -1], [2, 2])
    assert stats.relative_mae(*halved) == 0.5
    assert stats.rmse_skill(*halved) == 0.5
    assert stats.out_of_sample_r2(*halved) == 0.75


def test_direction_and_coverage():
    moves = [1, 2, -1, 0]
    assert stats.direction(moves, [1, -1, -1, -1]) == 0.75
    assert stats.always_up(moves) == 0.5
    assert stats.information_coefficient(moves, np.negative(moves)) == pytest.approx(-1)
    assert stats.coverage(moves, 0, 1) == 0.5


def test_undefined_measures_are_nan():
    assert np.isnan(stats.mape([0, 1], [1, 1]))
    assert np.isnan(stats.information_coefficient([1, 2], [3, 3]))


def test_costs_count_the_opening_trade_and_both_legs_of_a_turn():
    earned = stats.strategy_returns([1, 1, -1], [0.01, 0.02, 0.03], cost=0.001)
    assert earned == pytest.approx([0.009, 0.02, -0.032])


def test_sharpe_standard_error_matches_the_spread_of_estimates():
    estimates = [stats.sharpe(r) for r in np.random.default_rng(1).normal(0.001, 0.01, (2000, 208))]
    ratios, errors = np.transpose(estimates)
    assert ratios.mean() == pytest.approx(0.1 * np.sqrt(252), rel=0.05)
    assert errors.mean() == pytest.approx(ratios.std(), rel=0.05)
