"""Google's TimesFM 2.5, zero-shot."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from models.features import log_path, steps
from models.interface import QUANTILES, Market, Model, Outputs, Predictor
from models.torch_inference import speed_up_linear_layers


@dataclass(frozen=True)
class TimesFM(Model):
    weights: str = "google/timesfm-2.5-200m-pytorch"
    context: int = 512

    refit_every = 20  # there is nothing to fit: this only shares out the origins

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        network = load_timesfm(self.weights)
        network.compile(self.config(len(past["close"].columns), max(horizons)))

        def predict(past: Market) -> Outputs:
            _, deciles = network.forecast(max(horizons), list(log_path(past, self.context)))
            return {
                name: deciles[:, steps(horizons), round(10 * level)]  # column 0 is the mean
                for name, level in QUANTILES.items()
            }

        return predict

    def config(self, batch: int, horizon: int) -> Any:
        """The model card's flags, except that a log return may be negative."""
        from timesfm import ForecastConfig

        return ForecastConfig(
            max_context=self.context,
            max_horizon=horizon,
            per_core_batch_size=batch,
            normalize_inputs=True,
            use_continuous_quantile_head=True,
            force_flip_invariance=True,
            infer_is_positive=False,
            fix_quantile_crossing=True,
        )


@lru_cache(maxsize=1)
def load_timesfm(weights: str) -> Any:
    from timesfm import TimesFM_2p5_200M_torch

    network = TimesFM_2p5_200M_torch.from_pretrained(weights, torch_compile=False)
    # The heads forecast from every patch, and only the last patch's forecast is used.
    for head in network.model.output_projection_point, network.model.output_projection_quantiles:
        head.register_forward_pre_hook(lambda _, inputs: inputs[0][:, -1:])
    speed_up_linear_layers(network.model)
    return network
