"""Making an encoder fit for int8, after SmoothQuant (Xiao et al. 2023).

A few of a transformer's channels are far larger than the others, whatever the text. In int8 all share one scale, so the
others lose their digits. Dividing such a channel, and multiplying its weights, changes no result in float32.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_STRENGTH = 0.5  # the share of a channel's excess that moves into its weights
_LEAST = 0.5  # of the median channel, below which none is scaled up further


@torch.no_grad()
def smooth(network: nn.Module, inputs: Iterable[Tensor]) -> None:
    """Even out the channels that each linear layer of a network reads, as they are for some sample inputs."""
    squares: dict[nn.Module, Tensor] = {}

    def note(layer: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        squares[layer] = squares.get(layer, 0) + arguments[0].square().flatten(0, -2).sum(0)

    layers = {name: layer for name, layer in network.named_modules() if isinstance(layer, nn.Linear)}
    hooks = [layer.register_forward_pre_hook(note) for layer in layers.values()]
    for each in inputs:
        network(each)
    for hook in hooks:
        hook.remove()
    for name, layer in layers.items():
        if layer in squares and (median := squares[layer].sqrt().median()) > 0:
            sizes = (squares[layer].sqrt() / median).clamp(min=_LEAST)
            network.set_submodule(name, _Smoothed(layer, sizes**_STRENGTH))


class _Smoothed(nn.Module):
    def __init__(self, layer: nn.Linear, divisors: Tensor) -> None:
        super().__init__()
        layer.weight *= divisors
        self.layer = layer
        self.factors = nn.Buffer(1 / divisors)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.layer(vectors * self.factors)
