"""Running a pretrained torch network: on a GPU where there is one, else quickly on one core."""

from functools import partial
from typing import Any


def best_device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def speed_up_linear_layers(network: Any) -> None:
    """Multiply in oneDNN, still in float32. torch's default, MKL, is half as fast on AMD."""
    import torch

    torch.set_num_threads(1)
    if best_device() != "cpu" or torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return

    def linear(weight: Any, bias: Any, inputs: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")

    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear):
            packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 512)
            layer.forward = partial(linear, packed, layer.bias)  # type: ignore[method-assign]
