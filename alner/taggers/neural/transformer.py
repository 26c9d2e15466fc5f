"""A pretrained encoder, fine-tuned under a CRF over words."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.corpus.language import AUTO
from alner.errors import AlnerError, require_at_least, require_choice
from alner.storage import Checkpoint
from alner.taggers.encoders.pretrained import Pretrained, default_encoder
from alner.taggers.encoders.subwords import Subwords
from alner.taggers.encoders.tensors import inputs, pooled
from alner.taggers.neural.network import Body
from alner.taggers.neural.tagger import NeuralTagger

_RATE = 0.46  # over layers x width: the 5e-5 that is usual for BERT-base, and the 2e-5 for BERT-large


class TransformerCRF(NeuralTagger):
    """A pretrained transformer that is fine-tuned under a CRF layer.

    A word's vector is the mean of its subwords' in the last layer. Long sentences are read in overlapping windows.

    Args:
        language: The language's code. `auto` takes that of the text from which it learns.
        encoder: A name on the Hugging Face Hub, or a folder. The default depends on the language.
        revision: The encoder's branch, tag or commit.
        frozen_layers: The embeddings, and so many layers above them, are not trained. None trains them all.
        precision: The encoder's: `float32` or `bfloat16`, which `auto` takes on a GPU that has it.
        dropout: The rate of dropout before the tag scores.
        epochs: The passes over the examples in a fit.
        min_steps: Little data gets as many more epochs as it takes to fill so many steps.
        **options: The training settings that the neural taggers share, such as `learning_rate` and `device`.
    """

    name = "transformer_crf"
    fitted_attributes = (*NeuralTagger.fitted_attributes, "plain_head")
    plain_head: Floats | None = None
    """After a final fit: weights that tag each subword without a CRF, a row for each tag with its bias last."""

    def __init__(
        self,
        language: str = AUTO,
        *,
        encoder: str | None = None,
        revision: str | None = None,
        frozen_layers: int | None = 0,
        precision: str = "auto",
        dropout: float = 0.2,
        epochs: float = 4,
        min_steps: int = 200,
        **options: Any,
    ) -> None:
        super().__init__(language, dropout=dropout, epochs=epochs, min_steps=min_steps, **options)
        require_at_least("frozen_layers", frozen_layers, 0)
        require_choice("precision", precision, ("auto", "float32", "bfloat16"))
        if encoder == AUTO:
            raise AlnerError("Only frozen_transformer_crf can choose its `encoder`. Give this tagger one by its name.")
        self._named_encoder = encoder, revision
        self.encoder = Pretrained(encoder or default_encoder(self.language), revision)
        self.frozen_layers, self.precision = frozen_layers, precision

    @property
    def fine_tuned_model(self) -> Any:
        """Its fitted encoder, as a model of the transformers library."""
        return self._network.body.model

    def pretrained_encoder(self) -> Pretrained:
        return self.encoder

    def pretrained_bytes(self) -> int:
        return sum(each.nbytes for each in self.fine_tuned_model.parameters() if not each.requires_grad)

    def weights(self) -> dict[str, np.ndarray]:
        return super().weights() | ({} if self.plain_head is None else {"plain_head": self.plain_head})

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        super().set_weights({name: array for name, array in weights.items() if name != "plain_head"})
        self.plain_head = weights.get("plain_head")

    def _change_language(self, language: str) -> None:
        super()._change_language(language)
        name, revision = self._named_encoder
        self.encoder = Pretrained(name or default_encoder(language), revision)

    def load_resources(self) -> None:
        self._body_like({})

    def shared_resources(self) -> list[object]:
        tokenizer = [self.encoder.subwords] if self.is_fitted else []
        return [*super().shared_resources(), self.encoder, *tokenizer]

    def settings(self) -> dict[str, Any]:
        encoder = {"encoder": self.encoder.name, "revision": self.encoder.revision}
        return super().settings() | encoder | {"frozen_layers": self.frozen_layers, "precision": self.precision}

    def state(self) -> Checkpoint:
        state = super().state()
        return Checkpoint(state.values | {"spaces_words": self.encoder.spaces_words}, state.arrays)

    def restore(self, state: Checkpoint) -> None:
        saved = state.values["settings"]
        self.use_language(saved.get("language", self.language))
        if (saved.get("revision"), saved.get("frozen_layers")) != (self.encoder.revision, self.frozen_layers):
            raise AlnerError(f"The saved model was trained from another encoder. Use the same settings: {saved}.")
        self.encoder = self.encoder.as_trained(state)
        super().restore(state)

    def _body_for(self, words: Words, earlier: Body | None) -> Body:
        self.plain_head = None
        return earlier or self._body_like({})

    def _body_like(self, weights: dict[str, Tensor]) -> Body:
        model = self.encoder.new_model()
        if self.frozen_layers is not None:
            for part in self._lowest(model, self.frozen_layers):
                part.requires_grad_(False)
        fast = self.device.type == "cuda" and torch.cuda.get_device_capability(self.device) >= (8, 0)
        mixed = self.precision == "bfloat16" or (self.precision == "auto" and fast)
        return _Transformer(model, self.encoder.subwords, mixed)

    def _lowest(self, model: Any, count: int) -> list[nn.Module]:
        depth = model.config.num_hidden_layers
        stacks = (part for part in model.modules() if isinstance(part, nn.ModuleList) and len(part) == depth)
        layers = list(next(stacks, ()))
        if count > len(layers):
            raise AlnerError(f"model.frozen_layers is {count}, but {self.encoder.name} has {len(layers)} to freeze.")
        return [getattr(model, "embeddings", model.get_input_embeddings()), *layers[:count]]


class _Transformer(Body):
    def __init__(self, model: Any, subwords: Subwords, mixed_precision: bool) -> None:
        super().__init__()
        self.model, self._subwords, self._mixed_precision = model, subwords, mixed_precision
        self.size = model.config.hidden_size
        self.learning_rate = min(_RATE / (model.config.num_hidden_layers * self.size), 1e-3)

    def lengths(self, words: Words) -> Ints:
        return self._subwords.lengths(words)

    def forward(self, words: Words) -> Tensor:
        windows, device = list(self._subwords.windows(words)), self.model.device
        with torch.autocast(device.type, torch.bfloat16, enabled=self._mixed_precision):
            output = self.model(**inputs(self._subwords, windows, device))
        return pooled(output.last_hidden_state.float(), windows)
