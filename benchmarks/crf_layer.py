"""`alner.crf.CRF` against pytorch-crf, through the same calls on the same ragged batches."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torchcrf

from alner.crf import CRF
from benchmarks.common import arguments, run
from benchmarks.tables import row, table


def median_seconds(functions: list[Callable[[], object]], turns: int = 7) -> list[float]:
    """The functions take turns, so that a change in the machine's speed meets them all."""
    times: list[list[float]] = [[] for _ in functions]
    for _ in range(turns):
        for function, its_times in zip(functions, times, strict=True):
            function()
            until = time.perf_counter() + 0.1
            while (started := time.perf_counter()) < until:
                function()
                its_times.append(time.perf_counter() - started)
    return [statistics.median(its_times) for its_times in times]


def loss_and_gradient(layer: torchcrf.CRF, emissions: torch.Tensor, tags: torch.Tensor, mask: torch.Tensor) -> tuple:
    return torch.autograd.grad(layer(emissions, tags, mask), [emissions, *layer.parameters()])


def layer_calls() -> None:
    table(
        "tags", "batch", "loss and gradient: pytorch-crf", "alner", "ratio", "decoding: pytorch-crf", "alner", "ratio"
    )
    for size in (9, 37):
        for batch in (32, 256):
            torch.manual_seed(0)
            lengths = torch.from_numpy(np.random.default_rng(0).integers(5, 50, batch))
            mask = torch.arange(int(lengths.max())) < lengths[:, None]
            emissions, tags = torch.randn(*mask.shape, size, requires_grad=True), torch.randint(size, mask.shape)
            layers = [torchcrf.CRF(size, batch_first=True), CRF(size, batch_first=True)]
            layers[1].load_state_dict(layers[0].state_dict())
            losses = [partial(loss_and_gradient, layer, emissions, tags, mask) for layer in layers]
            decodings = [torch.no_grad()(partial(layer.decode, emissions, mask)) for layer in layers]
            cells = []
            for pair in (losses, decodings):
                torch.testing.assert_close(pair[1](), pair[0](), rtol=1e-3, atol=1e-3)
                theirs, ours = median_seconds(pair)
                cells += [f"{theirs * 1e3:.1f}", f"{ours * 1e3:.2f}", f"{theirs / ours:.0f}"]
            row(size, batch, *cells)


if __name__ == "__main__":
    run(arguments(__doc__), layer_calls)
