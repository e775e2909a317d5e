"""Amazon's Chronos-Bolt and Chronos-2, zero-shot."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from models.features import log_path, steps
from models.interface import QUANTILES, Market, Model, Outputs, Predictor
from models.torch_inference import best_device, speed_up_linear_layers


@dataclass(frozen=True)
class Chronos(Model):
    weights: str
    context: int = 512

    refit_every = 20  # there is nothing to fit: this only shares out the origins

    def fit(self, past: Market, horizons: tuple[int, ...]) -> Predictor:
        import torch

        pipeline = load_chronos(self.weights)

        def predict(past: Market) -> Outputs:
            # A list of one-dimensional contexts, so that Chronos-2 keeps the series apart.
            contexts = list(torch.tensor(log_path(past, self.context), dtype=torch.float32))
            paths, _ = pipeline.predict_quantiles(
                contexts, prediction_length=max(horizons), quantile_levels=[*QUANTILES.values()]
            )
            quantiles = np.stack([path.numpy().reshape(max(horizons), -1) for path in paths])
            return {name: quantiles[:, steps(horizons), i] for i, name in enumerate(QUANTILES)}

        return predict


@lru_cache(maxsize=1)
def load_chronos(weights: str) -> Any:
    import torch
    from chronos import BaseChronosPipeline
    from chronos.chronos2.layers import GroupSelfAttention

    pipeline = BaseChronosPipeline.from_pretrained(
        weights, device_map=best_device(), dtype=torch.float32
    )
    for layer in pipeline.model.modules():
        if isinstance(layer, GroupSelfAttention):
            _attend_to_self_only(layer)
    speed_up_linear_layers(pipeline.model)
    return pipeline


def _attend_to_self_only(layer: Any) -> None:
    """A series that is alone in its group gives itself all the weight, whatever its query and key.

    So Chronos-2's attention across series comes down to its value and output projections, which
    multiply out to one.
    """
    from chronos.chronos2.layers import AttentionOutput

    attention = layer.self_attention
    attention.o.weight.data = attention.o.weight.data @ attention.v.weight.data
    del attention.q, attention.k, attention.v

    def forward(layer: Any, hidden: Any, **_: Any) -> Any:
        return AttentionOutput(hidden_states=hidden + attention.o(layer.layer_norm(hidden)))

    layer.forward = partial(forward, layer)
