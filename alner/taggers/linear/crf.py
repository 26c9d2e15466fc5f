"""Linear CRFs: on sparse features alone, or with a frozen encoder's word vectors beside them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from alner.arrays import Floats, Ints, row_of_item
from alner.corpus import Words
from alner.crf import Chain, Distribution, Independent
from alner.errors import AlnerError, require_at_least
from alner.storage import Checkpoint
from alner.taggers.base import CHUNK, Progress, dropout_mask
from alner.taggers.encoders.frozen import Encoder
from alner.taggers.encoders.pretrained import default_encoder
from alner.taggers.encoders.vector_cache import VectorCache
from alner.taggers.examples import Examples
from alner.taggers.features import ABSENT, SparseTagger, rows_of
from alner.taggers.linear import products
from alner.taggers.linear.lbfgs import minimise
from alner.taggers.linear.loss import LinearLoss
from alner.taggers.linear.model import LinearModel, Weights

_DROPOUT = 0.2
_MIN_DEVIATION = 1e-3  # some of an encoder's dimensions are constant


class FeatureCRF(SparseTagger):
    """The sparse CRF of Tomanek 2010. It needs no download.

    A fit minimises `LinearLoss` from the last fit's weights, until an iteration gains less than `tolerance` of it.
    """

    name = "feature_crf"
    is_calibrated = True
    vector_norm = 0.0

    def __init__(
        self,
        language: str = "en",
        *,
        scheme: str = "BIOES",
        transitions: bool = True,
        l2: float = 0.4,
        miss_margin: float = 0.0,
        tolerance: float = 0.001,
        max_iterations: int = 300,
    ) -> None:
        super().__init__(language, scheme=scheme)
        require_at_least("l2", l2, 1e-6)
        require_at_least("miss_margin", miss_margin, 0)
        require_at_least("tolerance", tolerance, 0)
        require_at_least("max_iterations", max_iterations, 1)
        self.transitions, self.l2, self.miss_margin = transitions, l2, miss_margin
        self.tolerance, self.max_iterations = tolerance, max_iterations
        self._model: LinearModel
        self._flat: Floats

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        words, tagset = examples.words, examples.tagset(self.scheme, self.transitions)
        self.prepare(words)
        keys, vectors = self._features.keys(words.vocabulary), self._vectors(words)
        mean, deviation = products.mean_and_deviation(vectors)
        scale = self.vector_norm / np.sqrt(max(len(mean), 1)) / np.maximum(deviation, _MIN_DEVIATION)
        model = LinearModel(tagset, np.unique(keys[keys != ABSENT]), mean.astype(np.float32), scale.astype(np.float32))
        features = rows_of(keys, model.features)
        loss = LinearLoss(model, words, features, vectors, examples.allowed(tagset), self.l2, self.miss_margin)
        start = model.zeros() if self.tagset is None else model.carried_over(self._model, self._weights)
        self._flat = minimise(
            loss, start, loss.inverse_curvature(self.vector_norm), self.tolerance, self.max_iterations
        )
        self._model, self.tagset = model, tagset

    def posterior(self, words: Words) -> Distribution:
        words = words.compact()
        return self._posterior(self._weights, self._word_scores(words), words, self._vectors(words))

    def posteriors(self, words: Words) -> Iterator[Distribution]:
        """Each distinct word is scored once for all chunks. Many sentences use most of their vocabulary anyway."""
        words = words if words.size > 8 * len(words.vocabulary) else words.compact()
        word_scores = self._word_scores(words)
        return (
            self._posterior(self._weights, word_scores, chunk, self._vectors(chunk)) for chunk in words.chunks(CHUNK)
        )

    def settings(self) -> dict[str, Any]:
        own = ("transitions", "l2", "miss_margin", "tolerance", "max_iterations")
        return super().settings() | {name: getattr(self, name) for name in own}

    def weights(self) -> dict[str, np.ndarray]:
        model = self._model
        return {"features": model.features, "mean": model.mean, "scale": model.scale, **self._weights._asdict()}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self._model = LinearModel(self.fitted_tagset, weights["features"], weights["mean"], weights["scale"])
        self._flat = np.concatenate([weights[name].ravel() for name in Weights._fields])

    @property
    def _weights(self) -> Weights:
        return self._model.view(self._flat)

    def _word_scores(self, words: Words) -> Floats:
        rows = rows_of(self._features.keys(words.vocabulary), self._model.features)
        return products.word_scores(rows, self._weights.sparse)

    def _posterior(self, weights: Weights, word_scores: Floats, words: Words, vectors: Ints) -> Distribution:
        emissions = torch.from_numpy(self._model.emissions(weights, word_scores, words, vectors))
        if not self._model.tagset.transitions:
            return Independent(emissions, words.lengths)
        return Chain.of_table(emissions, words.lengths, torch.from_numpy(self._model.transitions(weights)))

    def _vectors(self, words: Words) -> Ints:
        """[T, D] in bfloat16."""
        return np.empty((words.size, 0), dtype=np.uint16)


class FrozenTransformerCRF(FeatureCRF):
    """The sparse features, and a pretrained encoder's word vectors, standardised to a length of about `vector_norm`.

    The encoder is never trained, so its vectors are computed once and kept in `cache_dir`, up to `cache_gb`.
    """

    name = "frozen_transformer_crf"
    is_slow = True
    dropout_layers = ("head",)

    def __init__(
        self,
        language: str = "en",
        *,
        encoder: str | None = None,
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
        self.encoder = Encoder(encoder or default_encoder(self.language), revision, layers, device)
        self._cache = VectorCache(self.encoder, cache_dir, cache_gb)

    def load_resources(self) -> None:
        self.encoder.load()
        self._cache.create()

    def prepare(self, words: Words, progress: Progress | None = None) -> None:
        self._cache.fill(words, progress)

    def dropout_members(self, words: Words, seeds: Ints, layers: str, rate: float | None) -> Iterator[Distribution]:
        words = words.compact()
        weights, word_scores, vectors = self._weights, self._word_scores(words), self._vectors(words)
        for seed in seeds:
            kept = dropout_mask(seed, weights.dense.shape[1], rate or _DROPOUT)
            yield self._posterior(weights._replace(dense=weights.dense * kept), word_scores, words, vectors)

    def token_vectors(self, words: Words, tokens: Ints) -> Floats:
        rows, vectors = row_of_item(words.offsets)[tokens], np.empty((len(tokens), len(self._model.mean)), np.uint16)
        sentences = self._cache.sentences(words)
        for place, (row, token) in enumerate(zip(rows.tolist(), (tokens - words.offsets[rows]).tolist(), strict=True)):
            vectors[place] = sentences[row][token]
        return (products.widened(vectors) - self._model.mean) * self._model.scale

    def settings(self) -> dict[str, Any]:
        encoder = {"encoder": self.encoder.name, "revision": self.encoder.revision, "layers": self.encoder.layers}
        return super().settings() | encoder | {"vector_norm": self.vector_norm}

    def restore(self, state: Checkpoint) -> None:
        saved = state.values["settings"]
        if (saved.get("revision"), saved.get("layers")) != (self.encoder.revision, self.encoder.layers):
            raise AlnerError(f"The saved model was trained on other vectors. Use the same settings: {saved}.")
        super().restore(state)

    def _vectors(self, words: Words) -> Ints:
        return np.concatenate(self._cache.sentences(words))
