"""A pretrained encoder as a network's body: all of it, or its top layers on the frozen ones' kept states."""

from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from alner.arrays import Ints
from alner.corpus import Words
from alner.errors import AlnerError
from alner.taggers.encoders.frozen import Encoder
from alner.taggers.encoders.pretrained import Pretrained
from alner.taggers.encoders.subwords import Window
from alner.taggers.encoders.tensors import inputs, pooled
from alner.taggers.neural.network import Body

_RATE = 0.46  # over tuned layers x width: the 5e-5 that is usual for BERT-base, and the 2e-5 for BERT-large
_LIKE_BERT = ("bert", "roberta", "xlm-roberta", "camembert", "electra")


class EncoderBody(Body):
    """A word's vector is the mean of its subwords' in the last layer."""

    def __init__(self, encoder: Pretrained, tuned_layers: int, mixed_precision: bool) -> None:
        super().__init__()
        self._encoder = encoder
        self._mixed_precision = mixed_precision
        self.size = encoder.config.hidden_size
        self.learning_rate = min(_RATE / (tuned_layers * self.size), 1e-3)

    @abstractmethod
    def whole_model(self) -> Any:
        """Give the frozen layers and the tuned ones as one model of the transformers library."""

    @abstractmethod
    def _last_states(self, windows: list[Window], device: torch.device) -> Tensor:
        """As `last_states`, in the precision that it computes in."""

    def lengths(self, words: Words) -> Ints:
        return self._encoder.subwords.lengths(words)

    def forward(self, words: Words) -> Tensor:
        windows = list(self._encoder.subwords.windows(words))
        return pooled(self.last_states(windows), windows)

    def last_states(self, windows: list[Window]) -> Tensor:
        """[windows, subwords, D] in float32, padded."""
        return self._last_states(windows, next(self.parameters()).device).float()

    def _autocast(self, device: torch.device) -> torch.autocast:
        return torch.autocast(device.type, torch.bfloat16, enabled=self._mixed_precision)


class WholeEncoder(EncoderBody):
    """Runs every layer up to `depth` at every step. The embeddings and `frozen` layers are not trained, unless None."""

    def __init__(self, encoder: Pretrained, depth: int | None, frozen: int | None, mixed_precision: bool) -> None:
        model = encoder.new_model(depth)
        count = model.config.num_hidden_layers
        super().__init__(encoder, count - (frozen or 0) if depth else count, mixed_precision)
        self.model = model
        if frozen is None:
            return
        stacks = (part for part in model.modules() if isinstance(part, nn.ModuleList) and len(part) == count)
        layers = list(next(stacks, ()))
        if frozen > len(layers):
            raise AlnerError(f"model.frozen_layers is {frozen}, but {encoder.name} has {len(layers)} to freeze.")
        for part in [getattr(model, "embeddings", model.get_input_embeddings()), *layers[:frozen]]:
            part.requires_grad_(False)

    def whole_model(self) -> Any:
        return self.model

    def _last_states(self, windows: list[Window], device: torch.device) -> Tensor:
        with self._autocast(device):
            return self.model(**inputs(self._encoder.subwords, windows, device)).last_hidden_state


class TopLayers(EncoderBody):
    """Copies of a frozen encoder's layers above the lowest `frozen`. Epochs and dropout passes run only these."""

    _encoder: Encoder

    def __init__(self, encoder: Encoder, frozen: int, mixed_precision: bool) -> None:
        super().__init__(encoder, encoder.depth - frozen, mixed_precision)
        self.frozen = frozen
        self.layers = nn.ModuleDict()
        for number, layer in list(enumerate(encoder.model.encoder.layer))[frozen:]:
            self.layers[str(number)] = type(layer)(encoder.model.config)  # a deep copy would keep the library's hooks
            self.layers[str(number)].load_state_dict(layer.state_dict())

    @staticmethod
    def can_split(encoder: Encoder) -> bool:
        """Whether its layers can run apart from each other."""
        return encoder.config.model_type in _LIKE_BERT and not getattr(encoder.config, "is_decoder", False)

    def whole_model(self) -> Any:
        model = self._encoder.new_model(self._encoder.depth)
        model.encoder.layer.load_state_dict(self.layers.state_dict(), strict=False)
        return model.to(next(self.parameters()).device)

    def _last_states(self, windows: list[Window], device: torch.device) -> Tensor:
        below = self._encoder.states(windows, self.frozen)
        states = pad_sequence(below, batch_first=True).to(device, torch.float32)
        is_own = inputs(self._encoder.subwords, windows, device)["attention_mask"][:, None, None]
        mask = torch.where(is_own == 1, 0.0, -torch.inf)
        with self._autocast(device):
            for layer in self.layers.values():
                states = layer(states, mask)
        return states
