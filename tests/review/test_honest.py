"""The honest score, and what each leak is worth."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor

from hindcheck import AuditError, Status, review
from hindcheck.claims import Beats, DoesNotBeat
from hindcheck.rules.auditing import audit
from hindcheck.scoring.honest import worths
from tests.review.pipelines import CLOSE, SALES, SPLIT, centred, demand, reviewed, table, trailing


@pytest.fixture(scope="module")
def leaky():
    return reviewed(centred)


def test_a_win_that_a_leak_made_does_not_survive(leaky):
    [score] = leaky.honest
    assert score.conclusion == "not-real"
    assert score.same_rows.pooled.relative_mae < 0.75 < 0.9 < score.honest.pooled.relative_mae
    assert score.same_rows.sample is score.honest.sample
    assert [each.status for each in leaky.of("honest-score")] == [Status.FAIL]
    assert not any(each.status is Status.PASS for each in leaky.of("skill") + leaky.of("direction"))


def test_each_honest_forecast_is_the_one_made_without_the_future(leaky):
    model = leaky.honest[0].honest.forecasts
    for row in range(0, len(model.point), 9):
        origin, target, point = model.sample.origin[row], model.sample.target[row], model.point[row]
        held = CLOSE.where(CLOSE.index <= origin).ffill()
        assert point == pytest.approx(centred(held).forecast[target], abs=0.05)


def test_forecasts_on_a_scale_that_moves_with_the_future_are_put_back():
    def pipeline(close):
        return trailing((close - close.mean()) / close.std())

    [score] = reviewed(pipeline).honest
    assert np.allclose(score.honest.forecasts.point, score.same_rows.forecasts.point)


def test_a_real_win_survives_a_harmless_leak_at_little_cost():
    result = reviewed(lambda sales: demand(sales, leaks=True), SALES, {"known": "promo"})
    [score] = result.honest
    assert (result.exit_code, score.conclusion) == (1, "survives")
    assert score.origins <= 20
    assert score.honest.pooled.baseline == score.reported.pooled.baseline


def by_neighbours(features, target, split):
    train, test = split(len(target))
    x, y = features[train], target.iloc[train]
    model = KNeighborsRegressor(3)
    model.fit(x, y)
    return pd.DataFrame({"actual": target.iloc[test], "forecast": model.predict(features[test])})


def picked_on_the_spot(features, target, split):
    train, test = split(len(target))
    model, numbers = KNeighborsRegressor(3), target.to_numpy()
    model.fit(features[train], numbers[train])
    return pd.DataFrame({"actual": target.iloc[test], "forecast": model.predict(features[test])})


def undated(features, target, split):
    x, x_test, y, _ = train_test_split(features, target.to_numpy(), random_state=0)
    _, actual = train_test_split(target, random_state=0)
    model = KNeighborsRegressor(3)
    model.fit(x, y)
    return pd.DataFrame({"actual": actual, "forecast": model.predict(x_test)})


@pytest.mark.parametrize("fit", [by_neighbours, picked_on_the_spot, undated])
def test_a_shuffled_split_is_replayed_on_the_rows_that_were_known(fit):
    """The flat rows of a held future would teach it to copy the last value, and lose a real win."""

    def features_of(sales):
        return np.c_[sales.temperature.shift(1).bfill(), 9 * sales.promo]

    def split(rows):
        return train_test_split(np.arange(rows), random_state=0)

    def pipeline(sales):
        return fit(features_of(sales), sales.sales, split)

    result = reviewed(pipeline, SALES, {"known": "promo"})
    [score] = result.honest
    model, features, (train, _) = score.honest.forecasts, features_of(SALES), split(len(SALES))
    for target, point in zip(model.sample.target, model.point, strict=True):
        row = SALES.index.get_loc(target)
        known = train[train < row]
        honest = KNeighborsRegressor(3).fit(features[known], SALES.sales.iloc[known])
        assert point == pytest.approx(honest.predict(features[[row]])[0])
    assert score.conclusion != "not-real"


def test_no_win_survives_a_leak_that_the_replay_cannot_hide():
    def survivors(sales):
        """Its forecasts depend on whether a value is missing later on."""
        return demand(sales).add([0, 0.01 * sales.spare[250:].isna().argmax()])

    spare = SALES.temperature.where(np.arange(len(SALES)) != 270) ** 2
    result = reviewed(survivors, SALES.assign(spare=spare), {"known": "promo"}, max_runs=18)
    assert [score.conclusion for score in result.honest] == ["undecided"]


def test_a_class_that_sees_its_own_day_is_a_coin():
    def pipeline(close):
        return table(close.diff() > 0, close.diff().rolling(2).sum() > 0).astype(int)

    [score] = reviewed(pipeline).honest
    assert (
        score.reported.measures["hit_rate"].value > 0.65 > score.honest.measures["hit_rate"].value
    )
    assert score.conclusion != "survives"


@pytest.mark.parametrize("budget", [18, 40])
def test_the_budget_holds(budget):
    calls = itertools.count()

    def counted(close):
        next(calls)
        return centred(close)

    assert reviewed(counted, budget=budget, max_runs=18).runs == next(calls) <= budget


def test_a_pipeline_that_cannot_run_on_a_held_future_has_no_honest_score():
    def fussy(close):
        assert close[-3:].std() > 0.05
        return centred(close)

    result = reviewed(fussy)
    [finding] = result.of("honest-score")
    assert (finding.status, result.honest) == (Status.NOT_CHECKED, [])
    assert "AssertionError" in finding.message


def test_leaks_are_ranked_and_taken_together_where_they_cannot_be_told_apart(leaky):
    like = leaky.honest[0].honest
    noise = np.random.default_rng(0).normal(0, 0.05, (4, like.pooled.n))

    def ranked(*losses):
        found = worths(dict(enumerate(np.array(losses)[:, None] + noise)), range(3), like)
        return [(list(each.leaks), each.effect.is_clear, each.is_ahead_of_next) for each in found]

    assert ranked(1.1, 1.0, 0.5, 0.5) == [([1], True, True), ([0], True, True), ([2], False, True)]
    assert ranked(1.1, 0.8, 0.5, 0.5)[0][2] is False
    assert ranked(1.1, 0.5, 3.0, 0.5) == [([0], True, True), ([1, 2], False, True)]


def test_no_claim_is_confirmed_beside_a_leak(leaky):
    forecasts = [leaky.scored[0].whole]
    claims = [Beats(beats="random walk"), DoesNotBeat(does_not_beat="random walk")]
    found = audit(forecasts, probe=leaky.probes[0], claims=claims).of("claim")
    assert [each.status for each in found] == [Status.FAIL, Status.FAIL]
    assert audit(forecasts, claims=claims[:1], rules=["claim"]).findings[0].status is Status.PASS


def test_bad_options_are_refused():
    with pytest.raises(TypeError, match='"budget"'):
        review("train.py", budgit=3)
    with pytest.raises(AuditError, match="--budget"):
        review("train.py", budget=3)
    with pytest.raises(AuditError, match="DataFrame"):
        review(pd.DataFrame({"a": CLOSE[SPLIT:]}))
