import pandas as pd
import pytest

from fixtures.files import read_json
from fixtures.prices import Folder
from fixtures.sealed import SealedScores
from fixtures.thesis import runs, scoring


def test_a_run_is_recorded_with_its_provenance_and_without_prices(shared, tmp_path):
    prices = Folder(shared / "market")
    runs.record_forecasts(prices, runs.NO_DIVIDENDS, tmp_path)
    scoring.record_scores(prices, tmp_path)

    [rmse] = SealedScores(tmp_path).read()["scores"]["rmse"]
    assert rmse == pytest.approx(33.85, abs=0.01)
    stored = pd.read_parquet(tmp_path / f"{runs.NO_DIVIDENDS}.parquet")
    assert set(stored) == {"origin", "target", "variant", "seed", "train_share", "log_return"}
    about, on_record = (read_json(f / f"{runs.NO_DIVIDENDS}.json") for f in (tmp_path, runs.RECORD))
    assert about["prices_sha256"] == on_record["prices_sha256"]
    assert about["settings"] == on_record["settings"]
    assert "statsmodels" in about["versions"]
