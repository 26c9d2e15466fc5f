"""A learner's plan for getting more labels of rare types (Tomanek 2010, chapter 10)."""

from collections.abc import Collection
from dataclasses import replace

from alner.acquisition.rare_types import BalancedBatch, BoostedDisagreement, count_mentions
from alner.acquisition.selection import Selection
from alner.acquisition.utilities import Utility
from alner.errors import require_at_least, require_choice
from alner.taggers import Examples


class Balance:
    """Favours rare types in selection, in training, or in both.

    Args:
        method: How selection is steered. `boost` wraps the utility in `BoostedDisagreement`, `batch` wraps the
            selection rule in `BalancedBatch`, and `focus` selects with a model that knows only the rare types.
            None leaves selection alone.
        oversample: When sentences with a rare type count for more in training: `during` the loop, for every model, or
            `after` it, for the tagger that is kept but not for the one that selects. None is never.
        types: The rare types. With None, a type is rare while it has fewer labels than the mean over types.
        max_boost: For `boost`, the largest weight of a type.
        copies: For `oversample`, the factor on the weight of such a sentence.

    Raises:
        AlnerError: If an argument is none of its choices, or out of its range.

    Example:
        ```python
        learner = ActiveLearner(pool, balance=Balance("boost", oversample="after"))
        ```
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
        self.method = method
        self.oversample = oversample
        self.types = types
        self.max_boost = max_boost
        self.copies = copies

    def require_among(self, types: Collection[str]) -> None:
        """Raise an `AlnerError` unless each type that was named as rare is one of these."""
        for name in self.types or ():
            require_choice("One of `types`", name, types)

    @property
    def wraps_utility(self) -> bool:
        """Whether `wrap` changes a utility."""
        return self.method == "boost"

    @property
    def selects_apart(self) -> bool:
        """Whether the model that selects is fitted on other examples than the one that is kept."""
        return self.method == "focus" or self.oversample == "after"

    def wrap(self, utility: Utility) -> Utility:
        """Return the utility, boosted if that is the method. Raises an `AlnerError` if it cannot be boosted."""
        return BoostedDisagreement(utility, self.types, self.max_boost) if self.wraps_utility else utility

    def wrap_selection(self, selection: Selection) -> Selection:
        """Return the selection rule, inside a `BalancedBatch` if that is the method."""
        return BalancedBatch(selection) if self.method == "batch" else selection

    def for_selector(self, examples: Examples) -> Examples:
        """Return the examples on which to fit the model that selects."""
        rare = self.rare(examples)
        if self.oversample == "during":
            examples = self.for_tagger(examples)
        if self.method != "focus" or not rare.intersection(examples.types) or examples.kind == "tags":
            return examples
        return Examples([item.with_types(rare) for item in examples.items], examples.kind)

    def for_tagger(self, examples: Examples) -> Examples:
        """Return the examples on which to fit the tagger that is kept."""
        rare = self.rare(examples) if self.oversample else set()
        repeated = [item for item in examples.items if any(span.label in rare for span in item.all_spans)]
        return replace(examples, items=[*examples.items, *repeated * (self.copies - 1)]) if repeated else examples

    def rare(self, examples: Examples) -> set[str]:
        """Return the types that count as rare, given these labels."""
        if self.types:
            return set(self.types)
        counts = count_mentions(examples)
        return {label for label, count in counts.items() if count < counts.total() / len(counts)}
