"""A pretrained encoder, fine-tuned under a CRF over words."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.corpus.language import AUTO
from alner.crf import Chain, Distribution, Independent
from alner.errors import AlnerError, require_at_least, require_choice
from alner.storage import Checkpoint
from alner.taggers.base import Tagger
from alner.taggers.encoders.pretrained import Pretrained
from alner.taggers.examples import Examples
from alner.taggers.linear.frozen import FrozenTransformerCRF
from alner.taggers.model import Progress
from alner.taggers.neural.encoder_bodies import EncoderBody, TopLayers, WholeEncoder
from alner.taggers.neural.network import Body, Network
from alner.taggers.neural.tagger import NeuralTagger

_FEW_LAYERS, _MORE_LAYERS = 2, 4
_MANY_TOKENS = 40_000  # labelled ones, from which more layers are worth their time on a CPU
_FEWEST_STEPS, _FEWEST_STEPS_ALONE = 60, 200
_CANDIDATES, _FEWEST_CANDIDATES = 6, 200  # for each sentence of a batch, and in all
_PLAIN = "plain_"  # before the names of the `plain_weights` among the others


class TransformerCRF(NeuralTagger):
    """The default tagger, together with a fine-tuned copy of its encoder's top layers.

    A fit first gives the linear CRF its optimum. The top layers and their head start from that solution, and learn the
    same labels. A path's score is the mean of the two models' scores.

    Args:
        language: The language's code. `auto` takes that of the text from which it learns.
        encoder: A name on the Hugging Face Hub, or a folder. The default depends on the language.
        revision: The encoder's branch, tag or commit.
        tuned_layers: How many top layers are tuned. The default is 2, and 4 on a GPU or from 40,000 labelled tokens.
        frozen_layers: Anything but `auto` gives plain fine-tuning of the whole encoder, with no linear CRF. The
            embeddings, and so many layers above them, are then not trained. None trains them all.
        precision: The tuned layers': `float32` or `bfloat16`, which `auto` takes on a GPU that has it.
        dropout: The rate of dropout before the tag scores.
        epochs: The passes over the examples in a fit.
        min_steps: Little data gets as many more epochs as it takes to fill so many steps. The default is 60, and 200
            for plain fine-tuning.
        cache_dir: Where the linear CRF keeps its vectors, as for `FrozenTransformerCRF`.
        cache_gb: The limit of those.
        **options: The training settings that the neural taggers share, such as `learning_rate` and `device`.
    """

    name = "transformer_crf"
    caches_vectors = True
    fitted_attributes = (*NeuralTagger.fitted_attributes, "plain_weights")
    plain_weights: Mapping[str, Floats] = MappingProxyType({})
    """After a final fit: what tags each subword without a CRF. `head` has a row for each IOB2 tag with its bias last.
    The others replace the weights of those names in the `body`."""

    def __init__(
        self,
        language: str = AUTO,
        *,
        encoder: str | None = None,
        revision: str | None = None,
        tuned_layers: int | None = None,
        frozen_layers: int | str | None = AUTO,
        precision: str = "auto",
        dropout: float = 0.2,
        epochs: float = 4,
        min_steps: int | None = None,
        cache_dir: str | None = None,
        cache_gb: float = 10.0,
        **options: Any,
    ) -> None:
        if min_steps is None:
            min_steps = _FEWEST_STEPS if frozen_layers == AUTO else _FEWEST_STEPS_ALONE
        super().__init__(language, dropout=dropout, epochs=epochs, min_steps=min_steps, **options)
        if isinstance(frozen_layers, str):
            require_choice("Unless it is a number or null, `frozen_layers`", frozen_layers, (AUTO,))
        else:
            require_at_least("frozen_layers", frozen_layers, 0)
        require_at_least("tuned_layers", tuned_layers, 1)
        require_choice("precision", precision, ("auto", "float32", "bfloat16"))
        if tuned_layers and frozen_layers != AUTO:
            raise AlnerError("`frozen_layers` asks for plain fine-tuning, which has no `tuned_layers`. Leave one out.")
        if encoder == AUTO:
            raise AlnerError("Only frozen_transformer_crf can choose its `encoder`. Give this tagger one by its name.")
        self.tuned_layers = tuned_layers
        self.frozen_layers = frozen_layers
        self.precision = precision
        self._linear = FrozenTransformerCRF(
            language,
            encoder=encoder,
            revision=revision,
            cache_dir=cache_dir,
            cache_gb=cache_gb,
            device=str(self.device),
            scheme=self.scheme,
            transitions=self.transitions,
        )
        self.encoder: Pretrained = self._linear.encoder

    @property
    def linear_crf(self) -> FrozenTransformerCRF | None:
        """None in plain fine-tuning, and while it holds a saved model of that kind."""
        has_one = self._linear.is_fitted if self.is_fitted else self.frozen_layers == AUTO
        return self._linear if has_one else None

    @property
    def body(self) -> EncoderBody:
        """The layers that it has tuned."""
        assert isinstance(self._network.body, EncoderBody)
        return self._network.body

    def copy_of_top(self, layers: int | None) -> EncoderBody:
        """Give a copy of the `body` of a tagger with a linear CRF, in which so many top `layers`, or all, are tuned."""
        body = self._top_of_linear(0 if layers is None else max(self._linear.encoder.depth - layers, 0))
        body.load_state_dict(self.body.state_dict(), strict=False)
        return body

    @property
    def inner_view(self) -> Tagger | None:
        view = super().inner_view
        if isinstance(view, TransformerCRF) and isinstance(inner := self._linear.inner_view, FrozenTransformerCRF):
            view._linear = inner
        return view

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        if self.frozen_layers != AUTO:
            super().fit(examples, rng)
            return
        if self.linear_crf is None:
            self.reset()
        self._linear.use_language(self.language)
        self.encoder = self._linear.encoder
        before = self._linear.clone()
        try:
            self._linear.fit(replace(examples, initial=None), rng)
            super().fit(examples, rng)
        except BaseException:
            self._linear = before
            raise

    def posterior(self, words: Words) -> Distribution:
        linear = self._linear_posterior(words)
        return _mean(super().posterior(words), linear)

    def dropout_members(self, words: Words, seeds: Ints, layers: str, rate: float | None) -> Iterator[Distribution]:
        linear = self._linear_posterior(words)
        return (_mean(member, linear) for member in super().dropout_members(words, seeds, layers, rate))

    def most_candidates(self, batch_size: int) -> int | None:
        """Its linear CRF picks them, which costs a hundredth of a pass through the tuned layers."""
        return max(_CANDIDATES * batch_size, _FEWEST_CANDIDATES) if self.linear_crf else None

    def token_vectors(self, words: Words, tokens: Ints) -> Floats:
        if self.linear_crf:
            return self._linear.token_vectors(words, tokens)
        return super().token_vectors(words, tokens)

    def prepare(self, words: Words, progress: Progress | None = None) -> None:
        if self.linear_crf:
            self._linear.prepare(words, progress)

    def pretrained_encoder(self) -> Pretrained:
        return self.encoder

    def pretrained_bytes(self) -> int:
        if self.linear_crf:
            return self._linear.pretrained_bytes()
        return sum(each.nbytes for each in self.body.parameters() if not each.requires_grad)

    def load_resources(self) -> None:
        if self.linear_crf:
            self._linear.load_resources()
        else:
            self._body_like({})

    def shared_resources(self) -> list[object]:
        return [*super().shared_resources(), *self._linear.shared_resources(), self.encoder]

    def reset(self) -> None:
        super().reset()
        self._linear.reset()

    def settings(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("tuned_layers", "frozen_layers", "precision")}
        return super().settings() | {"encoder": self.encoder.name, "revision": self.encoder.revision} | own

    def weights(self) -> dict[str, np.ndarray]:
        return super().weights() | {_PLAIN + name: array for name, array in self.plain_weights.items()}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        super().set_weights({name: array for name, array in weights.items() if not name.startswith(_PLAIN)})
        self.plain_weights = {
            name.removeprefix(_PLAIN): array for name, array in weights.items() if name.startswith(_PLAIN)
        }

    def state(self) -> Checkpoint:
        state = super().state()
        state = Checkpoint(state.values | {"spaces_words": self.encoder.spaces_words}, state.arrays)
        return state.with_parts({"linear": self._linear.state()}) if self.linear_crf else state

    def restore(self, state: Checkpoint) -> None:
        """With `auto` it takes a plainly fine-tuned model too, which predicts as it did until the next fit."""
        saved = state.values["settings"]
        self.use_language(saved.get("language", self.language))
        is_alike = self.frozen_layers in (AUTO, saved.get("frozen_layers"))
        if saved.get("revision") != self.encoder.revision or not is_alike:
            raise AlnerError(f"The saved model was trained from another encoder. Use the same settings: {saved}.")
        if linear := state.part("linear"):
            self._linear.restore(linear)
        else:
            self._linear.reset()
        self.encoder = self._linear.encoder.as_trained(state)
        super().restore(state)

    def _change_language(self, language: str) -> None:
        super()._change_language(language)
        self._linear.use_language(language)
        self.encoder = self._linear.encoder

    def _linear_posterior(self, words: Words) -> Distribution | None:
        """It comes first, since the encoder then keeps the states that the tuned layers read."""
        return self._linear.posterior(words) if self.linear_crf else None

    def _body_for(self, words: Words, earlier: Body | None) -> Body:
        self.plain_weights = {}
        if not isinstance(self.frozen_layers, str):
            return earlier or self._body_like({})
        is_worth_more = self.device.type == "cuda" or words.size >= _MANY_TOKENS
        tuned = self.tuned_layers or (_MORE_LAYERS if is_worth_more else _FEW_LAYERS)
        frozen = max(self._linear.encoder.depth - tuned, 0)
        if isinstance(earlier, TopLayers) and earlier.frozen <= frozen:
            return earlier
        body = self._top_of_linear(frozen)
        if earlier:
            body.load_state_dict(earlier.state_dict(), strict=False)
        return body

    def _body_like(self, weights: dict[str, Tensor]) -> Body:
        """Whatever the `weights` lack is frozen."""
        if not weights and not isinstance(self.frozen_layers, str):
            return WholeEncoder(self.encoder, None, self.frozen_layers, self._is_mixed)
        if numbers := [int(name.split(".")[1]) for name in weights if name.startswith("layers.")]:
            return self._top_of_linear(min(numbers))
        body = WholeEncoder(self.encoder, self._linear.encoder.depth if self.linear_crf else None, None, self._is_mixed)
        for name, parameter in body.named_parameters():
            parameter.requires_grad_(name in weights)
        return body

    def _top_of_linear(self, frozen: int) -> EncoderBody:
        encoder = self._linear.encoder
        if TopLayers.can_split(encoder):
            return TopLayers(encoder, frozen, self._is_mixed)
        return WholeEncoder(encoder, encoder.depth, frozen, self._is_mixed)

    def _start_heads(self, network: Network) -> None:
        """From the linear CRF's weights for the layer that the heads read, which is the last of its vectors."""
        for head, view in zip(network.heads, self._linear.span_views if self.linear_crf else (), strict=False):
            assert isinstance(view, FrozenTransformerCRF)
            head.start_from(*view.top_layers_head())

    @property
    def _is_mixed(self) -> bool:
        has_bfloat16 = self.device.type == "cuda" and torch.cuda.get_device_capability(self.device) >= (8, 0)
        return self.precision == "bfloat16" or (self.precision == "auto" and has_bfloat16)


def _mean(own: Distribution, other: Distribution | None) -> Distribution:
    """The distribution whose every score is the mean of the two's, on the device of the first."""
    if other is None:
        return own

    def mean(name: str) -> Tensor:
        first, second = getattr(own, name), getattr(other, name)
        return (first + second.to(first)) / 2

    if isinstance(own, Chain):
        return Chain(mean("emissions"), own.lengths, mean("transitions"), mean("start"), mean("end"), own.backend)
    return Independent(mean("emissions"), own.lengths)
