"""NeuralForecast's NHITS and PatchTST, each trained once on all series' log prices."""

import logging
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from models.features import steps
from models.interface import Market, Model, Outputs, Predictor


@dataclass(frozen=True)
class Neural(Model):
    architecture: Literal["NHITS", "PatchTST"]
    window: int = 60
    training_steps: int = 1000
    windows_a_step: int = 1024
    seed: int = 0

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        import neuralforecast.models
        import torch

        torch.set_num_threads(1)
        for name in "pytorch_lightning", "lightning_fabric":  # several lines for each forecast
            logging.getLogger(name).setLevel(logging.ERROR)
        network = getattr(neuralforecast.models, self.architecture)(
            h=max(horizons),
            input_size=self.window,
            max_steps=self.training_steps,
            windows_batch_size=self.windows_a_step,
            scaler_type="standard",
            random_seed=self.seed,
            enable_progress_bar=False,
            enable_model_summary=False,
            logger=False,
        )
        forecaster = neuralforecast.NeuralForecast([network], freq=1)
        forecaster.fit(_long_table(past))

        def predict(past: Market) -> Outputs:
            close = past["close"].to_numpy()[-1]
            table = forecaster.predict(_long_table(past.tail(self.window)))
            paths = table[self.architecture].to_numpy().reshape(len(close), -1)
            return {"forecast": paths[:, steps(horizons)] - np.log(close)[:, None]}

        return predict


def _long_table(past: Market) -> pd.DataFrame:
    """Days and series are numbered: trading days have no frequency, and results come sorted."""
    log_close = np.log(past["close"].to_numpy().T)
    series, day = np.nonzero(np.isfinite(log_close))
    return pd.DataFrame({"unique_id": series, "ds": day, "y": log_close[series, day]})
