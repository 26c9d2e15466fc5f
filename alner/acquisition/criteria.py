"""Density as a criterion, and combinations whose criteria are given by name."""

import inspect
from typing import Any

import numpy as np

from alner import registry
from alner.acquisition.combination import Combined
from alner.acquisition.geometric import sentence_vectors
from alner.acquisition.utilities import Utility
from alner.arrays import Floats
from alner.corpus import Words
from alner.errors import AlnerError
from alner.taggers import Model

_SAMPLE = 1000  # sentences that stand for the pool


class Density(Utility):
    """How typical a sentence is: (1 + its mean cosine to a sample of the candidates) / 2 (Settles and Craven 2008).

    It is meant as a criterion in a `Combined`.
    """

    needs_token_vectors = True

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        sample = words.take(np.sort(rng.permutation(len(words))[:_SAMPLE]))
        centre = np.concatenate(list(sentence_vectors(model.tagger, sample))).mean(0)
        cosines = np.concatenate([(vectors * centre).sum(1) for vectors in sentence_vectors(model.tagger, words)])
        return np.maximum(1 + cosines, 0) / 2


def combined(criteria: list[Any], rule: str = "sum", weights: list[float] | None = None, on: str = "ranks") -> Combined:
    """Make a `Combined` from criteria that may be given by name.

    Args:
        criteria: Utilities, or their names in `alner.registry.utilities`. A named one has its default arguments.
        rule: As for `Combined`.
        weights: As for `Combined`.
        on: As for `Combined`.

    Returns:
        The combination, which is itself a utility.

    Raises:
        AlnerError: If a name is unknown, or `Combined` refuses the other arguments.

    Example:
        ```python
        utility = combined(["margin", "density"], rule="product", on="values")
        ```
    """
    return Combined([each if isinstance(each, Utility) else _named(each) for each in criteria], rule, weights, on)


def _named(name: str) -> Utility:
    utility_class = registry.utilities.named(name, "One of `criteria`")
    try:
        inspect.signature(utility_class).bind()
    except TypeError as error:
        raise AlnerError(f"{name} cannot be in `criteria` by name: {error}. Give that argument a default.") from None
    return utility_class()
