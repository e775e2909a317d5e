import pandas as pd
import pytest

from fixtures.files import read_json
from fixtures.prices import Folder
from fixtures.thesis.record import ThesisRecord
from fixtures.thesis.runs import NO_DIVIDENDS, Run


def test_a_run_is_recorded_with_its_provenance_and_is_not_made_twice(shared, tmp_path, monkeypatch):
    monkeypatch.setattr("fixtures.thesis.record.ALL_SERIES", [NO_DIVIDENDS])
    prices, record = Folder(shared / "market"), ThesisRecord(tmp_path / "record")
    for _ in range(2):
        assert record.rerun(prices, ["thesis"], cache=tmp_path / "cache", workers=1) == {}
        monkeypatch.setattr(Run, "forecast", None)

    [rmse] = record.tables()["scores"]["rmse"]
    assert rmse == pytest.approx(33.85, abs=0.01)
    stored = pd.read_parquet(record.folder / f"{NO_DIVIDENDS}.parquet")
    assert set(stored) == {"origin", "target", "variant", "seed", "train_share", "log_return"}
    about, on_record = (
        read_json(r.folder / f"{NO_DIVIDENDS}.json") for r in (record, ThesisRecord())
    )
    assert about["prices_sha256"] == on_record["prices_sha256"]
    assert about["settings"] == on_record["settings"]
    assert "statsmodels" in about["versions"]
