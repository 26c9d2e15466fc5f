"""More labels for rare types (Tomanek 2010, chapter 10). Frequencies come from the labels so far, never from gold."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import torch

from alner.acquisition.experience import Experience
from alner.acquisition.selection import Candidates, Selection
from alner.acquisition.utilities import TokenScores, Utility
from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.crf import Distribution
from alner.errors import AlnerError, require_at_least, require_choice
from alner.taggers import Examples, Model, Tagger

_CANDIDATES = 5  # for each place in a balanced batch


class Balance:
    """`method` steers selection, and `oversample` repeats sentences with a rare type `copies` times in all.

    Over-sampling is `during` the loop, or `after` it: for the tagger that is kept, but not the one that selects.
    Without `types`, a type is rare while it has fewer labels than the mean over types.
    """

    def __init__(
        self,
        method: str | None = "boost",
        oversample: str | None = None,
        types: list[str] | None = None,
        max_boost: float = 8.0,
        copies: int = 2,
    ) -> None:
        if method is not None:
            require_choice("method", method, ("boost", "batch", "focus"))
        if oversample is not None:
            require_choice("oversample", oversample, ("during", "after"))
        require_at_least("max_boost", max_boost, 1)
        require_at_least("copies", copies, 2)
        self.method, self.oversample, self.types = method, oversample, types
        self.max_boost, self.copies = max_boost, copies

    def require_among(self, types: Collection[str]) -> None:
        for name in self.types or ():
            require_choice("One of `types`", name, types)

    @property
    def selects_apart(self) -> bool:
        """Whether the model that selects is fitted on other examples than the one that is kept."""
        return self.method == "focus" or self.oversample == "after"

    def minded_by(self, utility: Utility) -> Utility:
        return Boosted(utility, self) if self.method == "boost" else utility

    def kept_by(self, selection: Selection) -> Selection:
        return BalancedBatch(selection) if self.method == "batch" else selection

    def for_selector(self, examples: Examples) -> Examples:
        rare = self.rare(examples)
        examples = self.for_tagger(examples) if self.oversample == "during" else examples
        if self.method != "focus" or not rare.intersection(examples.types) or examples.kind == "tags":
            return examples
        items = [replace(item, spans=[span for span in item.spans if span.label in rare]) for item in examples.items]
        return Examples(items, examples.kind)

    def for_tagger(self, examples: Examples) -> Examples:
        rare = self.rare(examples) if self.oversample else set()
        repeated = [item for item in examples.items if any(span.label in rare for span in item.spans)]
        return replace(examples, items=[*examples.items, *repeated * (self.copies - 1)]) if repeated else examples

    def rare(self, examples: Examples) -> set[str]:
        counts = _mentions(examples)
        return set(self.types or (label for label, count in counts.items() if count < counts.total() / len(counts)))

    def boosts(self, examples: Examples) -> dict[str, float]:
        """The commonest type's count over each one's, divided by its mean length, from 1 to `max_boost` (10.2.4)."""
        counts, tokens = _mentions(examples), Counter[str]()
        for span in (span for item in examples.items for span in item.spans):
            tokens[span.label] += span.end - span.start
        ratios = {
            label: (max(counts.values()) + 1) / (count + 1) * count / tokens[label] for label, count in counts.items()
        }
        return {
            label: min(max(ratios[label], 1), self.max_boost) for label in ratios if label in (self.types or ratios)
        }


class Boosted(TokenScores):
    """A token utility in which each tag's term is weighted by its type's boost."""

    def __init__(self, utility: Utility, balance: Balance) -> None:
        if not isinstance(utility, TokenScores) or type(utility).by_tag is TokenScores.by_tag:
            raise AlnerError("Boosting weights each tag's term. Set acquisition to margin, entropy or vote_entropy.")
        super().__init__(utility.aggregate)
        self._utility, self._balance = utility, balance
        self.needs_committee, self.needs_probabilities = utility.needs_committee, utility.needs_probabilities

    def update(self, experience: Experience) -> None:
        boosts = self._balance.boosts(experience.examples)
        self._weights = torch.tensor([boosts.get(tag.label, 1.0) for tag in experience.tagger.fitted_tagset.tags])

    def of_each_token(self, members: Iterable[Distribution]) -> torch.Tensor:
        terms = self._utility.by_tag(members)
        return (terms * self._weights.to(terms)).sum(-1)


class Rarity(Utility):
    """The balance criterion: the expected mentions a token, each counted by how rare its type is among the labels."""

    needs_probabilities = True

    def update(self, experience: Experience) -> None:
        self._tagger, self._counts = experience.tagger, _mentions(experience.examples)

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        rarity = np.array([1 / (1 + self._counts[label]) for label in self._tagger.fitted_tagset.types])
        return (_expected_mentions(self._tagger, words) * rarity).sum(1) / words.lengths


class BalancedBatch(Selection):
    """From five times as many that another rule picks, greedily take those that keep the expected types most level."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self.uses_utility = selection, selection.uses_utility

    def __call__(self, candidates: Candidates, n: int) -> Ints:
        rows = self._selection(candidates, _CANDIDATES * n)
        if len(rows) <= n or len(candidates.tagger.fitted_tagset.types) < 2:
            return rows[:n]
        mentions, chosen = _expected_mentions(candidates.tagger, candidates.words.take(rows)), [0]
        while len(chosen) < n:
            counts = mentions[chosen].sum(0) + mentions + 1e-9
            shares = counts / counts.sum(1, keepdims=True)
            evenness = -(shares * np.log(shares)).sum(1)
            evenness[chosen] = -1
            chosen.append(int(evenness.argmax()))
        return rows[chosen]


def _mentions(examples: Examples) -> Counter[str]:
    return Counter(span.label for item in examples.items for span in item.spans)


def _expected_mentions(tagger: Tagger, words: Words) -> Floats:
    """[S, types]"""
    tagset = tagger.fitted_tagset
    opens = tagset.opens
    sums = [
        np.add.reduceat(p.marginals().numpy(force=True)[:, opens], p.offsets[:-1]) for p in tagger.posteriors(words)
    ]
    return np.concatenate(sums).reshape(len(words), len(tagset.types), sum(opens) // max(len(tagset.types), 1)).sum(2)
