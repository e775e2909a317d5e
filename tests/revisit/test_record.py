import pandas as pd

from fixtures.prices import Folder
from fixtures.revisit import design
from fixtures.revisit.record import RevisitRecord
from models.ridge import Ridge


def test_a_finished_model_is_recorded_although_another_fails(shared, tmp_path, monkeypatch):
    prices, record = Folder(shared / "market"), RevisitRecord(tmp_path / "record")
    monkeypatch.setattr(design, "YEARS", (2020,))
    monkeypatch.setitem(design.MODELS, "v7", Ridge(window=10_000))  # longer than the history
    assert "v7/SPY/2020" in record.rerun(prices, ["v7", "ridge"], cache=tmp_path, workers=1)

    assert list(record.forecasts()) == ["ridge"]
    on_record = RevisitRecord().tables()["folds"]
    expected = on_record.query("model == 'ridge' and year == 2020").reset_index(drop=True)
    pd.testing.assert_frame_equal(record.tables()["folds"], expected, atol=1e-6)
