"""The second paper's chain of evidence: each link is audited when its input is at hand."""

import json
from pathlib import Path

import pytest

from fixtures.files import ROOT, read_json, replacing
from fixtures.revisit import record, tables
from fixtures.revisit.design import MODELS, fold_job, load_closes
from fixtures.sealed import SealedScores
from models.fingerprint import settings
from models.runner import KEY, forecast

SEALED = SealedScores(record.RECORD)


@pytest.fixture
def recorded_prices(required_prices):
    if record.prices_sha256(required_prices) != SEALED.prices_sha256:
        pytest.skip("other prices than on record: the claims are judged afresh")
    return required_prices


@pytest.mark.parametrize("model", MODELS)
def test_each_model_is_on_record_with_the_settings_of_the_design(model):
    designed = json.loads(json.dumps(settings(MODELS[model])))
    assert read_json(record.RECORD / f"{model}.json")["settings"] == designed


def test_nothing_has_been_edited_and_all_models_forecast_the_same_days():
    days = SEALED.read()["folds"].groupby(["asset", "year"])["days"]
    assert list(days.nunique()) == [1] * 20


def test_recomputed_scores_equal_the_record(recorded_prices, revisit):
    SEALED.assert_equal(revisit.tables)


def test_tables(revisit, pytestconfig):
    """They are written beside the claims' report."""
    claims = Path(pytestconfig.getoption("claims_report") or ROOT / "reports" / "claims.json")
    text = tables.report(revisit)
    assert "nan" not in text
    with replacing(claims.with_name("revisit.md")) as draft:
        draft.write_text(text, encoding="utf-8")


def test_a_sample_fold_trained_again_matches_the_record(sample_prices, recorded_prices):
    """It repeats exactly on one machine. Another processor may flip a few close calls."""
    fresh = forecast(fold_job("v8", "SPY", 2020, load_closes(recorded_prices))).set_index(KEY)
    recorded = record.recorded_forecasts()["v8"].set_index(KEY).loc[fresh.index]
    assert (fresh["probability_up"] - recorded["probability_up"]).abs().max() < 0.005
    sizes = fresh["forecast"].abs(), recorded["forecast"].abs()
    assert (sizes[0] - sizes[1]).abs().mean() < 0.05 * sizes[1].mean()
