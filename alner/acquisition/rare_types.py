"""Utilities and a selection rule that favour rare types (Tomanek 2010, chapter 10).

How rare a type is follows from the labels so far, and never from gold labels.
"""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import torch

from alner.acquisition.experience import Experience
from alner.acquisition.selection import Candidates, Selection
from alner.acquisition.utilities import TokenScores, Utility
from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.crf import Distribution
from alner.errors import AlnerError, require_at_least
from alner.taggers import Examples, Model, Tagger

_CANDIDATES_PER_PLACE = 5  # in a balanced batch


class BoostedDisagreement(TokenScores):
    """A token utility in which each tag's term is weighted by how rare the tag's type is (Tomanek 2010, 10.2.4).

    Args:
        utility: One that has `by_tag`, as `Margin`, `Entropy` and `VoteEntropy` do.
        types: The only types to boost. None boosts all that are rarer than the commonest.
        max_boost: The largest weight.

    Raises:
        AlnerError: If the utility has no term for each tag, or `max_boost` is below 1.

    Example:
        ```python
        learner = ActiveLearner(pool, utility=BoostedDisagreement(Entropy(), types=["Dose"]))
        ```
    """

    def __init__(self, utility: Utility, types: list[str] | None = None, max_boost: float = 8.0) -> None:
        if not isinstance(utility, TokenScores) or not utility.has_terms_by_tag:
            raise AlnerError(
                f"Boosting weights each tag's term, and {type(utility).__name__} has none. "
                "Set `utility` to margin, entropy or vote_entropy."
            )
        require_at_least("max_boost", max_boost, 1)
        super().__init__(utility.aggregate)
        self.utility = utility
        self.types = types
        self.max_boost = max_boost
        self.needs_committee = utility.needs_committee
        self.needs_probabilities = utility.needs_probabilities
        self.needs_token_vectors = utility.needs_token_vectors
        self._boosts = torch.ones(1)  # of each tag; this one stands for all until there are labels

    def update(self, experience: Experience) -> None:
        self.utility.update(experience)
        by_type = boosts(experience.examples, self.types, self.max_boost)
        self._boosts = torch.tensor([by_type.get(tag.label, 1.0) for tag in experience.tagger.fitted_tagset.tags])

    def of_each_token(self, members: Iterable[Distribution]) -> torch.Tensor:
        terms = self.utility.by_tag(members)
        return (terms * self._boosts.to(terms)).sum(-1)


class Rarity(Utility):
    """The expected mentions per token, each divided by one more than the number of labels that its type has.

    It is the thesis's balance criterion, and is meant as a criterion in a `Combined`.
    """

    needs_probabilities = True

    def update(self, experience: Experience) -> None:
        self._tagger = experience.tagger
        self._counts = count_mentions(experience.examples)

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        rarity = np.array([1 / (1 + self._counts[label]) for label in self._tagger.fitted_tagset.types])
        return (_expected_mentions(self._tagger, words) * rarity).sum(1) / words.lengths


class BalancedBatch(Selection):
    """Lets another rule pick five times as many sentences, and takes those that keep the expected types most even.

    Args:
        selection: The rule that picks the candidates. Its first is always taken.

    Example:
        ```python
        learner = ActiveLearner(pool, selection=BalancedBatch(Diverse()))
        ```
    """

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.uses_utility = selection.uses_utility
        self.needs_token_vectors = selection.needs_token_vectors

    def __call__(self, candidates: Candidates, n: int) -> Ints:
        rows = self.selection(candidates, _CANDIDATES_PER_PLACE * n)
        if len(rows) <= n or len(candidates.tagger.fitted_tagset.types) < 2:
            return rows[:n]
        mentions = _expected_mentions(candidates.tagger, candidates.words.take(rows))
        chosen = [0]
        while len(chosen) < n:
            counts = mentions[chosen].sum(0) + mentions + 1e-9  # of the batch with each candidate added
            shares = counts / counts.sum(1, keepdims=True)
            evenness = -(shares * np.log(shares)).sum(1)
            evenness[chosen] = -1
            chosen.append(int(evenness.argmax()))
        return rows[chosen]


def count_mentions(examples: Examples) -> Counter[str]:
    """Count the labelled spans of each type."""
    return Counter(span.label for example in examples.items for span in example.spans)


def boosts(examples: Examples, types: Collection[str] | None, max_boost: float) -> dict[str, float]:
    """Return each type's boost: the commonest type's count over its own, divided by its mean length in tokens.

    Boosts are kept between 1 and `max_boost`. With `types`, the other types are left out.
    """
    counts = count_mentions(examples)
    tokens = Counter[str]()
    for example in examples.items:
        for span in example.spans:
            tokens[span.label] += span.end - span.start
    commonest = max(counts.values(), default=0)
    found = {}
    for label, count in counts.items():
        if not types or label in types:
            ratio = (commonest + 1) / (count + 1) * count / tokens[label]
            found[label] = min(max(ratio, 1), max_boost)
    return found


def _expected_mentions(tagger: Tagger, words: Words) -> Floats:
    """Return the expected number of spans, with a row for each sentence and a column for each type."""
    tagset = tagger.fitted_tagset
    chunks = []
    for posterior in tagger.posteriors(words):
        openings = posterior.marginals().numpy(force=True)[:, tagset.opens]
        chunks.append(np.add.reduceat(openings, posterior.offsets[:-1]))
    opening_tags_per_type = tagset.opens.sum() // max(len(tagset.types), 1)
    return np.concatenate(chunks).reshape(len(words), len(tagset.types), opening_tags_per_type).sum(2)
