"""Word vectors from a frozen pretrained encoder."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from alner.arrays import Ints, by_length
from alner.corpus import Words
from alner.errors import AlnerError
from alner.taggers.devices import device_named, out_of_memory
from alner.taggers.encoders import unpadded
from alner.taggers.encoders.pretrained import Pretrained
from alner.taggers.encoders.subwords import Window
from alner.taggers.encoders.tensors import inputs, pooled

_BATCH = 2048  # subwords on a GPU
_LESS_MEMORY = "Set `device` to cpu, or choose a smaller `encoder`."


class Encoder(Pretrained):
    """A word's vector is the mean over its subwords in each of `layers`, side by side. Layer 0 is the embeddings."""

    def __init__(
        self, name: str, revision: str | None = None, layers: Sequence[int] | None = None, device: str = "auto"
    ) -> None:
        super().__init__(name, revision)
        self.device = device_named(device)
        self._wanted_layers = layers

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
        return self.new_model(max(*self.layers, 1)).to(self.device).eval()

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
        windows = list(self.subwords.windows(words))
        lengths = np.array([len(window.ids) for window in windows])
        for rows in unpadded.batches(self.model, lengths) if self.device.type == "cpu" else by_length(lengths, _BATCH):
            batch = [windows[row] for row in rows]
            vectors[np.concatenate([window.tokens for window in batch])] = self._pooled(batch).to("cpu", torch.bfloat16)
        return vectors.view(torch.uint16).numpy()

    @torch.no_grad()
    def _pooled(self, batch: list[Window]) -> torch.Tensor:
        if self.device.type == "cpu":
            states = unpadded.hidden_states(self.model, batch)
        else:
            states = self.model(**inputs(self.subwords, batch, self.device), output_hidden_states=True).hidden_states
        return pooled(torch.cat([states[layer] for layer in self.layers], dim=-1), batch)
