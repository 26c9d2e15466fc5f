"""The linear CRF with a frozen encoder's word vectors beside its sparse features."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from alner.arrays import Floats, Ints, row_of_item
from alner.corpus import Words
from alner.corpus.language import AUTO
from alner.crf import Distribution
from alner.errors import AlnerError, require_at_least
from alner.policy.encoders import candidates_for
from alner.storage import Checkpoint
from alner.taggers.base import Tagger, dropout_mask
from alner.taggers.encoders.frozen import Encoder
from alner.taggers.encoders.pretrained import default_encoder
from alner.taggers.encoders.vector_cache import VectorCache
from alner.taggers.linear import products
from alner.taggers.linear.crf import FeatureCRF
from alner.taggers.model import Progress

_DROPOUT = 0.2


class FrozenTransformerCRF(FeatureCRF):
    """The default tagger: a `FeatureCRF` that also reads a pretrained encoder's word vectors.

    The encoder is never trained, so each sentence's vectors are computed once and kept.

    Args:
        language: The language's code. `auto` takes that of the text from which it learns.
        encoder: A name on the Hugging Face Hub, or a folder. The default depends on the language. With `auto`, a
            learner starts with the first of the `candidates`, and goes over to another that is clearly better.
        candidates: For `auto`, the encoders to compare. The default depends on the language.
        revision: The encoder's branch, tag or commit.
        layers: The layers whose vectors are used. The default is those a sixth, half and two thirds of the way up.
        vector_norm: About the length of a word's standardised vector. More gives the vectors more say.
        cache_dir: Where vectors are kept. The default is `$ALNER_CACHE`, or else the user's cache folder.
        cache_gb: Above this size, the vectors that were used longest ago are deleted.
        device: Where the encoder runs. `auto` takes a GPU if there is one.
        **options: The other arguments of `FeatureCRF`.

    Raises:
        AlnerError: If a value is out of range, or the device is not available.
    """

    name = "frozen_transformer_crf"
    is_slow = True
    unseen_misses = 1.6
    caches_vectors = True
    dropout_layers = ("head",)
    local_arguments = (*FeatureCRF.local_arguments, "candidates")

    def __init__(
        self,
        language: str = AUTO,
        *,
        encoder: str | None = None,
        candidates: list[str] | None = None,
        revision: str | None = None,
        layers: list[int] | None = None,
        vector_norm: float = 7.0,
        cache_dir: str | None = None,
        cache_gb: float = 10.0,
        device: str = "auto",
        **options: Any,
    ) -> None:
        super().__init__(language, **options)
        require_at_least("vector_norm", vector_norm, 1e-6)
        self.vector_norm = vector_norm
        if encoder != AUTO and candidates:
            raise AlnerError("`candidates` are compared only if `encoder` is auto. Set that, or leave them out.")
        if encoder == AUTO and (revision or layers):
            raise AlnerError("`revision` and `layers` belong to one encoder. Leave them out while `encoder` is auto.")
        self._named_encoders = encoder, candidates
        self._encoder_options = revision, layers, device
        self.cache_options = cache_dir, cache_gb
        """Its `cache_dir` and `cache_gb`."""
        self._make_caches()

    @property
    def encoder(self) -> Encoder:
        """The encoder whose vectors it reads now."""
        return self._cache.encoder

    def pretrained_encoder(self) -> Encoder:
        return self.encoder

    def candidate_encoders(self) -> list[str]:
        """Return the names of the encoders that it can read. There is only one, unless it was made with `auto`."""
        return list(self._caches)

    def pretrained_bytes(self) -> int:
        return sum(each.nbytes for each in self.encoder.model.parameters())

    def use_encoder(self, name: str) -> None:
        if name in self._caches and name != self.encoder.name:
            self.reset()
            self._cache = self._caches[name]

    def can_build_on(self, initial: Tagger) -> bool:
        """Whether `initial` is a fitted tagger of the same class, language and scheme, which reads the same vectors."""
        if not isinstance(initial, FrozenTransformerCRF) or not super().can_build_on(initial):
            return False
        return initial.encoder.reads_like(self.encoder)

    def shared_resources(self) -> list[object]:
        return [*super().shared_resources(), self.encoder, self._cache, self._caches]

    def load_resources(self) -> None:
        if not any(self._cache.folder.glob("*.arrow")):  # or else it has worked before, and may not be needed at all
            self.encoder.load()
        self._cache.create()

    def prepare(self, words: Words, progress: Progress | None = None) -> None:
        self._cache.fill(words, progress)

    def dropout_members(self, words: Words, seeds: Ints, layers: str, rate: float | None) -> Iterator[Distribution]:
        words, word_scores = self._scored(words.compact())
        weights, vectors = self._weights, self._vectors(words)
        for seed in seeds:
            kept = dropout_mask(seed, weights.dense.shape[1], rate or _DROPOUT)
            yield self._posterior(weights._replace(dense=weights.dense * kept), word_scores, words, vectors)

    def token_vectors(self, words: Words, tokens: Ints) -> Floats:
        rows, vectors = row_of_item(words.offsets)[tokens], np.empty((len(tokens), len(self._model.mean)), np.uint16)
        sentences = self._cache.sentences(words)
        for place, (row, token) in enumerate(zip(rows.tolist(), (tokens - words.offsets[rows]).tolist(), strict=True)):
            vectors[place] = sentences[row][token]
        return (products.widened(vectors) - self._model.mean) * self._model.scale

    def top_layers_head(self) -> tuple[Floats, Floats, Floats]:
        """Give its weights [K, D] for the last layer's raw vectors, their bias [K], and its transitions."""
        top = slice(-self.encoder.config.hidden_size, None)
        by_part = (self._weights.dense * self._model.scale)[:, top]
        by_tag = np.pad(by_part, ((0, 1), (0, 0)))[self._model.parts_of_tags].sum(1)
        return by_tag, -by_tag @ self._model.mean[top], self._weights.transitions

    def settings(self) -> dict[str, Any]:
        encoder = {"encoder": self.encoder.name, "revision": self.encoder.revision, "layers": self.encoder.layers}
        return super().settings() | encoder | {"vector_norm": self.vector_norm}

    def state(self) -> Checkpoint:
        state = super().state()
        return Checkpoint(state.values | {"spaces_words": self.encoder.spaces_words}, state.arrays)

    def restore(self, state: Checkpoint) -> None:
        saved = state.values["settings"]
        self.use_language(saved.get("language", self.language))
        self.use_encoder(saved.get("encoder", ""))
        if (encoder := self.encoder.as_trained(state)) is not self.encoder:
            self._cache = self._cache.for_encoder(encoder)
        if (saved.get("revision"), saved.get("layers")) != (self.encoder.revision, self.encoder.layers):
            raise AlnerError(f"The saved model was trained on other vectors. Use the same settings: {saved}.")
        super().restore(state)

    def _change_language(self, language: str) -> None:
        super()._change_language(language)
        self._make_caches()

    def _make_caches(self) -> None:
        """One for each encoder that was named, or else for the language's."""
        encoder, candidates = self._named_encoders
        if encoder == AUTO:
            names = candidates or [known.name for known in candidates_for(self.language)]
        else:
            names = [encoder or default_encoder(self.language)]
        encoders = [Encoder(name, *self._encoder_options) for name in names]
        self._caches = {each.name: VectorCache(each, *self.cache_options) for each in encoders}
        self._cache = self._caches[encoders[0].name]

    def _vectors(self, words: Words) -> Ints:
        return np.concatenate(self._cache.sentences(words))
