"""Linear CRFs: on sparse features alone, or with a frozen encoder's word vectors beside them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from alner.arrays import Floats, Ints, row_of_item
from alner.corpus import Tagset, Words
from alner.crf import Chain, Distribution, Independent
from alner.errors import AlnerError, require_at_least
from alner.storage import Checkpoint
from alner.taggers.base import CHUNK, Progress, Tagger, dropout_mask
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
    """A linear-chain CRF on sparse word features (Tomanek 2010). It needs no download, and fits in moments.

    Each fit starts from the last one's weights.

    Args:
        language: The language's code.
        scheme: How spans become tags: `BIOES` or `IOB2`.
        transitions: False makes plain tags independent of their neighbours, which is faster where they are many.
        l2: The strength of the penalty on large weights, against a loss that is summed over sentences.
        miss_margin: By how much training makes O lose on the tokens of entities. More raises recall.
        tolerance: A fit ends when an iteration gains less than this share of the loss.
        max_iterations: It ends after so many iterations in any case.

    Raises:
        AlnerError: If a value is out of range.
    """

    name = "feature_crf"
    is_calibrated = True
    fitted_attributes = ("_model", "_flat")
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
        self.transitions = transitions
        self.l2 = l2
        self.miss_margin = miss_margin
        self.tolerance = tolerance
        self.max_iterations = max_iterations
        self._model: LinearModel
        self._flat: Floats

    def can_build_on(self, initial: Tagger) -> bool:
        """Whether `initial` is a fitted tagger of the same class, language and scheme."""
        is_alike = type(initial) is type(self) and (initial.language, initial.scheme) == (self.language, self.scheme)
        return is_alike and initial.is_fitted

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        tagset = examples.tagset(self.scheme, self.transitions)
        initial = examples.initial
        if isinstance(initial, FeatureCRF) and self.can_build_on(initial):
            self._model, self._flat = self._built_on(initial, examples, tagset)
        else:
            self._model, self._flat = self._optimised(examples, tagset)
        self.tagset = tagset

    def _built_on(self, initial: "FeatureCRF", examples: Examples, tagset: Tagset) -> tuple[LinearModel, Floats]:
        """Fit with the penalty centred on the initial model, and with its standardisation.

        A feature that the examples lack has its optimum at the centre, so it is left out of the search, and copied.
        """
        stretch = np.float32(self.vector_norm / initial.vector_norm if initial.vector_norm else 1)
        prior = replace(initial._model, scale=initial._model.scale * stretch)
        prior_weights = initial._weights._replace(dense=initial._weights.dense / stretch)
        merged = replace(prior, tagset=tagset)
        if not examples.items:
            return merged, merged.extending(prior, prior_weights)
        fitted, flat = self._optimised(examples, tagset, (prior, prior_weights))
        merged = replace(merged, features=np.union1d(prior.features, fitted.features))
        return merged, merged.carried_over(fitted, fitted.view(flat), merged.extending(prior, prior_weights))

    def _optimised(
        self, examples: Examples, tagset: Tagset, prior: tuple[LinearModel, Weights] | None = None
    ) -> tuple[LinearModel, Floats]:
        """The layout for the examples' features, and the weights that minimise the loss."""
        words = examples.words
        self.prepare(words)
        keys = self._features.keys(words.vocabulary)
        vectors = self._vectors(words)
        if prior is None:
            mean, scale = self._standardisation(vectors, examples.token_weights)
        else:
            mean, scale = prior[0].mean, prior[0].scale
        model = LinearModel(tagset, np.unique(keys[keys != ABSENT]), mean, scale)
        features = rows_of(keys, model.features)
        allowed = examples.allowed(tagset)
        loss = LinearLoss(model, words, features, vectors, allowed, self.l2, self.miss_margin, examples.weights)

        start = model.zeros()
        if prior is not None:
            start = model.extending(*prior)
            loss.centre_on(start, self.vector_norm)
        if self.is_fitted:
            last_fit = model.carried_over(self._model, self._weights, start)
            if prior is None or loss(last_fit)[0] < loss(start)[0]:  # the last fit may have had another centre
                start = last_fit
        flat = minimise(loss, start, loss.inverse_curvature(self.vector_norm), self.tolerance, self.max_iterations)
        return model, flat

    def _standardisation(self, vectors: Ints, token_weights: Floats) -> tuple[Floats, Floats]:
        """The mean and the scale that centre these vectors, and give them a length of about `vector_norm`."""
        mean, deviation = products.mean_and_deviation(vectors, token_weights)
        scale = self.vector_norm / np.sqrt(max(len(mean), 1)) / np.maximum(deviation, _MIN_DEVIATION)
        return mean.astype(np.float32), scale.astype(np.float32)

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
    """The default tagger: a `FeatureCRF` that also reads a pretrained encoder's word vectors.

    The encoder is never trained, so each sentence's vectors are computed once and kept.

    Args:
        language: The language's code.
        encoder: A name on the Hugging Face Hub, or a folder. The default depends on the language.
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

    def can_build_on(self, initial: Tagger) -> bool:
        """Whether `initial` is a fitted tagger of the same class, language and scheme, which reads the same vectors."""
        if not isinstance(initial, FrozenTransformerCRF) or not super().can_build_on(initial):
            return False
        return (initial.encoder.revision, initial.encoder.layers) == (self.encoder.revision, self.encoder.layers)

    def shared_resources(self) -> list[object]:
        return [*super().shared_resources(), self.encoder, self._cache]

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
