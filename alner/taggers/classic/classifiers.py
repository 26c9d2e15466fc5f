"""Classifiers of single tokens, on the sparse features. They learn from the tokens that have exactly one tag left."""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from alner.arrays import Floats, Ints, row_of_item
from alner.corpus import Words
from alner.corpus.language import AUTO
from alner.corpus.schemes import PLAIN
from alner.crf import Chain, Distribution, Independent
from alner.errors import require_at_least
from alner.taggers.examples import Examples
from alner.taggers.features import ABSENT, rows_of
from alner.taggers.linear import products
from alner.taggers.sparse import SparseTagger

_UNSEEN = -1e4  # the score of a tag that no token had. It is finite, so that some path is always legal.


class TokenClassifier(SparseTagger):
    """A linear score for each token and tag. The posterior is the tokens' own, given that the path is legal."""

    fitted_attributes = ("_arrays",)
    _arrays: dict[str, np.ndarray]

    @abstractmethod
    def _solve(self, inputs: Any, tags: Ints, token_weights: Floats | None, seed: int) -> tuple[Floats, Floats]:
        """Weights [tags that occur, inputs] and biases, or a single row for the second of two tags."""

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        words = examples.words
        tagset = examples.tagset(self.scheme)
        keys = self._features.keys(words.vocabulary)
        features = np.unique(keys[keys != ABSENT])
        tags = examples.single_tags(tagset)
        labelled = tags >= 0
        seen_tags = np.unique(tags[labelled])

        weights = np.zeros((len(tagset), 3 * len(features)))
        bias = np.full(len(tagset), _UNSEEN if len(seen_tags) else 0.0)
        bias[seen_tags] = 0
        if len(seen_tags) > 1:
            inputs = _inputs(words, rows_of(keys, features), len(features))[labelled]
            token_weights = None if (examples.weights == 1).all() else examples.token_weights[labelled]
            coefficients, intercepts = self._solve(inputs, tags[labelled], token_weights, int(rng.integers(1 << 31)))
            solved_tags = seen_tags[-len(coefficients) :]
            weights[solved_tags] = coefficients
            bias[solved_tags] = intercepts
        by_feature = weights.T.reshape(len(features), -1).astype(np.float32, order="C")
        self._arrays = {"features": features, "weights": by_feature, "bias": bias.astype(np.float32)}
        self.tagset = tagset

    def posterior(self, words: Words) -> Distribution:
        if self.fitted_tagset.scheme == PLAIN:
            return Independent(self._scores(words), words.lengths)
        return Chain.of_table(self._scores(words), words.lengths, self._legal)

    def weights(self) -> dict[str, np.ndarray]:
        return self._arrays

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self._arrays = {name: weights[name] for name in ("features", "weights", "bias")}

    @property
    def _legal(self) -> Tensor:
        return torch.from_numpy(self.fitted_tagset.legal).double().log()

    def _scores(self, words: Words) -> Tensor:
        words = words.compact()
        rows = rows_of(self._features.keys(words.vocabulary), self._arrays["features"])
        of_words = products.word_scores(rows, self._arrays["weights"])
        return torch.from_numpy(
            products.token_scores(of_words, words.ids, words.offsets, self._arrays["bias"])
        ).double()


class MaxEnt(TokenClassifier):
    """Multinomial logistic regression on each token's sparse features.

    Args:
        language: The language's code. `auto` takes that of the text from which it learns.
        scheme: How spans become tags: `BIOES` or `IOB2`.
        l2: The strength of the penalty on large weights.
    """

    name = "maxent"
    is_calibrated = True

    def __init__(self, language: str = AUTO, *, scheme: str = "BIOES", l2: float = 0.2) -> None:
        super().__init__(language, scheme=scheme)
        require_at_least("l2", l2, 1e-6)
        self.l2 = l2

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"l2": self.l2}

    def _solve(self, inputs: Any, tags: Ints, token_weights: Floats | None, seed: int) -> tuple[Floats, Floats]:
        from sklearn.linear_model import LogisticRegression

        fitted = _fitted(LogisticRegression(C=1 / self.l2, solver="newton-cg"), inputs, tags, token_weights)
        return fitted.coef_, fitted.intercept_


class NaiveBayes(TokenClassifier):
    """Multinomial naive Bayes on each token's sparse features.

    Args:
        language: The language's code. `auto` takes that of the text from which it learns.
        scheme: How spans become tags: `BIOES` or `IOB2`.
        smoothing: What is added to every count.
    """

    name = "naive_bayes"

    def __init__(self, language: str = AUTO, *, scheme: str = "BIOES", smoothing: float = 0.1) -> None:
        super().__init__(language, scheme=scheme)
        require_at_least("smoothing", smoothing, 1e-6)
        self.smoothing = smoothing

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"smoothing": self.smoothing}

    def _solve(self, inputs: Any, tags: Ints, token_weights: Floats | None, seed: int) -> tuple[Floats, Floats]:
        from sklearn.naive_bayes import MultinomialNB

        fitted = _fitted(MultinomialNB(alpha=self.smoothing), inputs, tags, token_weights)
        return fitted.feature_log_prob_, fitted.class_log_prior_


class SVM(TokenClassifier):
    """A linear support vector machine for each tag against the rest. It gives margins, but no probabilities.

    Args:
        language: The language's code. `auto` takes that of the text from which it learns.
        scheme: How spans become tags: `BIOES` or `IOB2`.
        l2: The strength of the penalty on large weights, which is 1 / C.
    """

    name = "svm"

    def __init__(self, language: str = AUTO, *, scheme: str = "BIOES", l2: float = 4.0) -> None:
        super().__init__(language, scheme=scheme)
        require_at_least("l2", l2, 1e-6)
        self.l2 = l2

    @property
    def gives_probabilities(self) -> bool:
        return False

    def posterior(self, words: Words) -> Distribution:
        return _Decisions.of_table(self._scores(words), words.lengths, self._legal)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"l2": self.l2}

    def _solve(self, inputs: Any, tags: Ints, token_weights: Floats | None, seed: int) -> tuple[Floats, Floats]:
        from sklearn.svm import LinearSVC

        fitted = _fitted(LinearSVC(C=1 / self.l2, dual=True, tol=1e-2, random_state=seed), inputs, tags, token_weights)
        signs = np.array([-1, 1] if len(fitted.coef_) == 1 else [1])
        return signs[:, None] * fitted.coef_, signs * fitted.intercept_


class _Decisions(Chain):
    def marginals(self) -> Tensor:
        """Shares for the two best tags, which differ by half the gap between their decision values (Tomanek 2010, 7.1).

        A gap of 2 puts a token outside both margins, and counts as certain.
        """
        values, tags = self.emissions.topk(min(2, self.emissions.shape[1]))
        lead = ((values[:, :1] - values[:, -1:]) / 2).clamp(max=1)
        shares = torch.cat([1 + lead, 1 - lead], dim=1) / 2
        return torch.zeros_like(self.emissions).scatter_add(1, tags.expand(-1, 2), shares)


def _fitted(estimator: Any, inputs: Any, tags: Ints, token_weights: Floats | None) -> Any:
    """Without advice about an estimator that the user never sees."""
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(inputs, tags, sample_weight=token_weights)


def _inputs(words: Words, features: Ints, count: int) -> Any:
    """[T, 3 count] Sparse. Each feature has three columns: of the left neighbour, of the token, of the right one."""
    from scipy.sparse import csr_array

    sentences, rows, columns = row_of_item(words.offsets), [], []
    padded = np.concatenate([[-1], sentences, [-1]])
    for place in range(3):
        tokens = np.flatnonzero(padded[place : place + len(sentences)] == sentences)
        found = features[words.ids[tokens + place - 1]]
        rows.append(tokens[np.nonzero(found >= 0)[0]])
        columns.append(3 * found[found >= 0] + place)
    index = np.concatenate(rows, dtype=np.int32), np.concatenate(columns, dtype=np.int32)
    return csr_array((np.ones(len(index[0])), index), shape=(len(sentences), 3 * count))
