"""The linear CRF on sparse features."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch

from alner.arrays import Bools, Floats, Ints
from alner.corpus import Tagset, Words
from alner.corpus.language import AUTO
from alner.crf import Chain, Distribution, Independent
from alner.crf.tying import Tying
from alner.errors import require_at_least
from alner.taggers.base import Tagger
from alner.taggers.examples import Examples
from alner.taggers.features import ABSENT, SLOTS, rows_of
from alner.taggers.linear import hint_features, products
from alner.taggers.linear.lbfgs import minimise
from alner.taggers.linear.loss import LinearLoss
from alner.taggers.linear.many_types import TiedChain, TiedLoss, tying_of
from alner.taggers.linear.model import LinearModel, Weights
from alner.taggers.model import CHUNK
from alner.taggers.sparse import SparseTagger

_MIN_DEVIATION = 1e-3  # some of an encoder's dimensions are constant

Standardisation = tuple[Floats, Floats]
"""The mean and the scale of the word vectors."""


class FeatureCRF(SparseTagger):
    """A linear-chain CRF on sparse word features (Tomanek 2010). It needs no download, and fits in moments.

    Each fit starts from the last one's weights.

    Args:
        language: The language's code. `auto` takes that of the text from which it learns.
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
    unseen_misses = 1.0
    fitted_attributes = ("_model", "_flat")
    vector_norm = 0.0

    def __init__(
        self,
        language: str = AUTO,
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

    @property
    def can_adapt(self) -> bool:
        """True, except in a subclass with a `fit` of its own, which `fit_from` would pass by."""
        return type(self).fit is FeatureCRF.fit

    @property
    def linear_crf(self) -> "FeatureCRF | None":
        return self if self.can_adapt else None

    def can_build_on(self, initial: Tagger) -> bool:
        """Whether `initial` is a fitted tagger of the same class, language and scheme."""
        is_alike = type(initial) is type(self) and (initial.language, initial.scheme) == (self.language, self.scheme)
        return is_alike and initial.is_fitted

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        self._fit(examples, self.max_iterations)

    def fit_from(self, teacher: Self, examples: Examples, iterations: int) -> None:
        """Take over the fit of a `teacher` with the same settings, and go on from there for a few `iterations`."""
        self.restore(teacher.state())
        self._fit(examples, iterations, (self._model.mean, self._model.scale))

    def add_word_scores(self, words: Sequence[str], scores: Floats, to_all: float) -> None:
        """Make some words likelier or less likely to be in an entity, whatever their context.

        Args:
            words: Distinct words.
            scores: What to add for each of them, with a column for each of the tagset's types.
            to_all: What to add for every type, on every token.
        """
        keys = self._features.keys(words)
        own, common = keys[:, SLOTS.index("word")], keys[:1, SLOTS.index("bias")]
        model = replace(self._model, features=np.union1d(self._model.features, np.concatenate([own, common])))
        flat = model.carried_over(self._model, self._weights)
        columns = np.array([model.column_of(f"type {label}") for label in model.tagset.types])
        sparse = model.view(flat).sparse
        sparse[np.ix_(rows_of(own, model.features), columns)] += scores
        sparse[np.ix_(rows_of(common, model.features), columns)] += to_all
        self._model = model
        self._flat = flat

    def _fit(self, examples: Examples, iterations: int, standardisation: Standardisation | None = None) -> None:
        tagset = examples.tagset(self.scheme, self.transitions)
        initial = examples.initial
        if isinstance(initial, FeatureCRF) and self.can_build_on(initial):
            self._model, self._flat = self._built_on(initial, examples, tagset, iterations)
        else:
            self._model, self._flat = self._optimised(examples, tagset, iterations, standardisation)
        self.tagset = tagset

    def _built_on(
        self, initial: "FeatureCRF", examples: Examples, tagset: Tagset, iterations: int
    ) -> tuple[LinearModel, Floats]:
        """Fit with the penalty centred on the initial model, and with its standardisation.

        A feature that the examples lack has its optimum at the centre, so it is left out of the search, and copied.
        """
        stretch = np.float32(self.vector_norm / initial.vector_norm if initial.vector_norm else 1)
        prior = replace(initial._model, scale=initial._model.scale * stretch)
        prior_weights = initial._weights._replace(dense=initial._weights.dense / stretch)
        merged = replace(prior, tagset=tagset)
        if not examples.items:
            return merged, merged.extending(prior, prior_weights)
        fitted, flat = self._optimised(examples, tagset, iterations, (prior.mean, prior.scale), (prior, prior_weights))
        merged = replace(merged, features=np.union1d(prior.features, fitted.features))
        return merged, merged.carried_over(fitted, fitted.view(flat), merged.extending(prior, prior_weights))

    def _optimised(
        self,
        examples: Examples,
        tagset: Tagset,
        iterations: int,
        standardisation: Standardisation | None,
        prior: tuple[LinearModel, Weights] | None = None,
    ) -> tuple[LinearModel, Floats]:
        """The layout for the examples' features, and the weights that minimise the loss."""
        self.prepare(examples.words)
        is_a_hints_own = np.array([example.source == "hint" for example in examples.items], dtype=bool)
        words, keys = self._with_features(examples.words, hidden=is_a_hints_own)  # they cannot speak for the hint
        vectors = self._vectors(words)
        mean, scale = standardisation or self._standardisation(vectors, examples.token_weights)
        model = LinearModel(
            tagset, np.union1d(keys[keys != ABSENT], hint_features.keys_with_a_prior(self.hints)), mean, scale
        )
        features = rows_of(keys, model.features)
        allowed = examples.allowed(tagset)
        tying = tying_of(tagset) if prior is None else None  # an initial model's table may be full
        kind = TiedLoss if tying else LinearLoss
        loss = kind(model, words, features, vectors, allowed, self.l2, self.miss_margin, examples.weights)

        start = model.zeros()
        if prior is not None:
            start = model.extending(*prior)
            loss.hold_on_to(start, self.vector_norm)
        if prior is not None or self.hints:
            hint_features.add_prior(model, start, self.hints, prior[0].features if prior else None)
            loss.centre_on(start)
        if self.is_fitted:
            last_fit = model.carried_over(self._model, self._weights, start)
            if prior is None or loss(last_fit)[0] < loss(start)[0]:  # the last fit may have had another centre
                start = last_fit
        if tying:
            _tie(model, start, tying)
        flat = minimise(loss, start, loss.inverse_curvature(self.vector_norm), self.tolerance, iterations, bool(tying))
        if tying:
            _tie(model, flat, tying)  # rounding has added up
        return model, flat

    def _standardisation(self, vectors: Ints, token_weights: Floats) -> Standardisation:
        """The mean and the scale that centre these vectors, and give them a length of about `vector_norm`."""
        mean, deviation = products.mean_and_deviation(vectors, token_weights)
        scale = self.vector_norm / np.sqrt(max(len(mean), 1)) / np.maximum(deviation, _MIN_DEVIATION)
        return mean.astype(np.float32), scale.astype(np.float32)

    def posterior(self, words: Words) -> Distribution:
        words, word_scores = self._scored(words.compact())
        return self._posterior(self._weights, word_scores, words, self._vectors(words))

    def posteriors(self, words: Words) -> Iterator[Distribution]:
        """Each distinct word is scored once for all chunks. Many sentences use most of their vocabulary anyway."""
        words, word_scores = self._scored(words if words.size > 8 * len(words.vocabulary) else words.compact())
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

    def _with_features(self, words: Words, hidden: Bools | None = None) -> tuple[Words, Ints]:
        """The sentences with a vocabulary whose every word has one set of features, and the keys of those."""
        return hint_features.with_hints(words, self._features.keys(words.vocabulary), self.hints, hidden)

    def _scored(self, words: Words) -> tuple[Words, Floats]:
        """As `_with_features`, with each word's scores in place of its keys."""
        words, keys = self._with_features(words)
        return words, products.word_scores(rows_of(keys, self._model.features), self._weights.sparse)

    def _posterior(self, weights: Weights, word_scores: Floats, words: Words, vectors: Ints) -> Distribution:
        scores = products.part_scores(self._model, weights, word_scores, words, vectors)
        tying = tying_of(self._model.tagset)
        if tying and (phi := tying.phi(weights.transitions)) is not None:
            return TiedChain(self._model, weights, scores, words, phi)
        emissions = torch.from_numpy(products.tag_scores(scores, self._model.parts_of_tags))
        if not self._model.tagset.transitions:
            return Independent(emissions, words.lengths)
        return Chain.of_table(emissions, words.lengths, torch.from_numpy(self._model.transitions(weights)))

    def _vectors(self, words: Words) -> Ints:
        """[T, D] in bfloat16."""
        return np.empty((words.size, 0), dtype=np.uint16)


def _tie(model: LinearModel, flat: Floats, tying: Tying) -> None:
    transitions = model.view(flat).transitions
    transitions[:] = tying.tied(transitions)
