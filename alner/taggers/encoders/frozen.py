"""Word vectors from a frozen pretrained encoder."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache

from alner.arrays import Ints, by_length
from alner.corpus import Words
from alner.errors import AlnerError
from alner.taggers.devices import device_named, out_of_memory
from alner.taggers.encoders import unpadded
from alner.taggers.encoders.pretrained import Pretrained
from alner.taggers.encoders.subwords import Window
from alner.taggers.encoders.tensors import inputs, pooled

_BATCH = 2048  # subwords on a GPU
_KEPT_BYTES = 500_000_000  # of the states that `states` has given
_LESS_MEMORY = "Set `device` to cpu, or choose a smaller `encoder`."


class Encoder(Pretrained):
    """A word's vector is the mean over its subwords in each of `layers`, side by side. Layer 0 is the embeddings."""

    def __init__(
        self, name: str, revision: str | None = None, layers: Sequence[int] | None = None, device: str = "auto"
    ) -> None:
        super().__init__(name, revision)
        self.device = device_named(device)
        self._wanted_layers = layers
        self._kept_layer: int | None = None

    @cached_property
    def layers(self) -> list[int]:
        """By default, those a sixth, half and two thirds of the way up. The top serves the pretraining task."""
        depth = self.config.num_hidden_layers
        layers = list(self._wanted_layers or sorted({math.ceil(depth * sixths / 6) for sixths in (1, 3, 4)}))
        if not all(0 <= layer <= depth for layer in layers):
            raise AlnerError(f"`layers` is {layers}, but {self.name} has the layers 0 to {depth}.")
        return layers

    @cached_property
    def model(self) -> Any:
        """Without the layers above the highest that is read."""
        return self.new_model(self.depth, every_layer=True).to(self.device).eval()

    @property
    def depth(self) -> int:
        """The number of layers that `model` has."""
        return max(*self.layers, 1)

    @property
    def size(self) -> int:
        return len(self.layers) * self.config.hidden_size

    def reads_like(self, other: "Encoder") -> bool:
        """Whether the two give the same vectors."""
        return (self.revision, self.layers, self.spaces_words) == (other.revision, other.layers, other.spaces_words)

    @out_of_memory(_LESS_MEMORY)
    def load(self) -> None:
        """Load everything now, or say why that fails."""
        _ = self.subwords, self.model

    @out_of_memory(_LESS_MEMORY)
    def encode(self, words: Words) -> Ints:
        """[T, size] in bfloat16, held as uint16. On the CPU, a sentence's vectors do not depend on the others."""
        vectors = torch.empty(words.size, self.size, dtype=torch.bfloat16)
        for batch in self._batches(list(self.subwords.windows(words))):
            states = self._run(batch, self.depth)
            own = pooled(torch.cat([states[layer] for layer in self.layers], dim=-1), batch)
            vectors[np.concatenate([window.tokens for window in batch])] = own.to("cpu", torch.bfloat16)
        return vectors.view(torch.uint16).numpy()

    def states(self, windows: list[Window], layer: int) -> list[torch.Tensor]:
        """Give each window's [subwords, D] in one layer, in bfloat16 on the encoder's device.

        Those of the layer that was last asked for stay in memory, up to a limit. `encode` adds to them as it goes.
        """
        if layer != self._kept_layer:
            self._kept.clear()
            self._kept_layer = layer
        found = {key: self._kept[key] for key in map(_key, windows) if key in self._kept}
        for batch in self._batches([window for window in windows if _key(window) not in found]):
            found |= _by_window(self._run(batch, layer)[layer], batch)
        return [found[_key(window)] for window in windows]

    @cached_property
    def _kept(self) -> LRUCache[bytes, torch.Tensor]:
        return LRUCache(_KEPT_BYTES, getsizeof=lambda states: states.nbytes)

    def _batches(self, windows: list[Window]) -> Iterator[list[Window]]:
        if windows:
            lengths = np.array([len(window.ids) for window in windows])
            plan = unpadded.batches(self.model, lengths) if self.device.type == "cpu" else by_length(lengths, _BATCH)
            yield from ([windows[row] for row in rows] for rows in plan)

    @torch.no_grad()
    def _run(self, batch: list[Window], depth: int) -> list[torch.Tensor]:
        """For each layer up to `depth` at least, [subwords, D] with the windows end to end."""
        if self.device.type == "cpu":
            states = unpadded.hidden_states(self.model, batch, depth)
        else:
            padded = inputs(self.subwords, batch, self.device)
            is_own = padded["attention_mask"].flatten().nonzero()[:, 0]
            layers = self.model(**padded, output_hidden_states=True).hidden_states
            states = [layer.flatten(0, 1)[is_own] for layer in layers]
        if self._kept_layer is not None:
            self._kept.update(_by_window(states[self._kept_layer], batch))
        return states


def _key(window: Window) -> bytes:
    return window.ids.tobytes()


def _by_window(states: torch.Tensor, batch: list[Window]) -> dict[bytes, torch.Tensor]:
    parts = states.split([len(window.ids) for window in batch])
    return {_key(window): part.bfloat16() for window, part in zip(batch, parts, strict=True)}
