import pandas as pd
import pytest

from fixtures.prices import Folder
from fixtures.revisit import design, record
from fixtures.sealed import SealedScores
from hindcheck import AuditError
from models.ridge import Ridge


def test_a_finished_model_is_recorded_although_another_fails(shared, tmp_path, monkeypatch):
    prices, folder = Folder(shared / "market"), tmp_path / "record"
    monkeypatch.setattr(design, "YEARS", (2020,))
    monkeypatch.setitem(design.MODELS, "v7", Ridge(window=10_000))  # longer than the history
    with pytest.raises(AuditError, match="v7/SPY/2020"):
        record.rerun(prices, ["v7", "ridge"], tmp_path / "cache", folder, workers=1, progress=False)

    assert list(record.recorded_forecasts(folder)) == ["ridge"]
    on_record = SealedScores(record.RECORD).read()["folds"]
    expected = on_record.query("model == 'ridge' and year == 2020").reset_index(drop=True)
    pd.testing.assert_frame_equal(SealedScores(folder).read()["folds"], expected, atol=1e-6)
