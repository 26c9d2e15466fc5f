"""What taggers and committees have in common."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from alner.arrays import Floats
from alner.corpus import Words
from alner.crf import Distribution
from alner.hint import Hint
from alner.storage import Checkpoint
from alner.taggers.examples import Examples

if TYPE_CHECKING:
    from alner.taggers.base import Tagger

CHUNK = 8192
"""The most tokens whose posteriors are computed at once, unless one sentence has more."""

Progress = Callable[[int, int], None]
"""A function that is told how many tokens are done, and how many there are in all."""
Members = Iterator[Iterable[Distribution]]
"""For each chunk of some sentences, the posterior of each member. They are computed as they are read."""


class Model(ABC):
    """What a utility consults: a committee, or a tagger, which is a committee of one."""

    @property
    @abstractmethod
    def tagger(self) -> Tagger:
        """The tagger that is fitted on all the labels. Every member has the same tags as it has."""

    @property
    def span_views(self) -> Sequence[Model]:
        """This model, whose posteriors are about the outermost spans; and if spans nest, one for the innermost."""
        return [self]

    @abstractmethod
    def members(self, words: Words, rng: np.random.Generator) -> Members:
        """Give every member's opinion on some sentences.

        Args:
            words: Any number of sentences.
            rng: The source of any randomness, such as dropout's.

        Returns:
            For each of `words.chunks(CHUNK)`, the members' posteriors. Read them all before going on to the next chunk.
        """

    @abstractmethod
    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        """Learn from the examples, and set the tagger's `tagset`.

        A fit may start from the last one's weights, to save time. It must start afresh if `tagset` is None.

        Args:
            examples: All the examples so far, and not only the new ones. They may bring new types.
            rng: The source of all randomness, so that a run can be repeated.
        """

    @abstractmethod
    def state(self) -> Checkpoint:
        """Return the settings and all that was fitted, for `restore`."""

    @abstractmethod
    def restore(self, state: Checkpoint) -> None:
        """Take over the fit that `state()` returned for a model with the same settings.

        Raises:
            AlnerError: If the state is of another kind of model.
        """

    @property
    def is_fitted(self) -> bool:
        """Whether it can give posteriors."""
        return self.tagger.tagset is not None

    @property
    def gives_probabilities(self) -> bool:
        """Whether its posteriors are probabilities. If not, only their best paths and margins mean anything."""
        return self.tagger is self or self.tagger.gives_probabilities

    def most_candidates(self, batch_size: int) -> int | None:
        """Return how many sentences it should score for a batch, if scoring is dear. None is any number."""
        return None

    def can_build_on(self, initial: Tagger) -> bool:
        """Whether a fit keeps what `initial` knows, when it is given as `Examples.initial`. If not, it is ignored."""
        return self.tagger is not self and self.tagger.can_build_on(initial)

    def clone(self) -> Self:
        """Return an independent copy, with whatever has been fitted. Fitting either never changes the other."""
        return copy.deepcopy(self, {id(tagger): tagger.clone() for tagger in self._all_taggers()})

    def reset(self) -> None:
        """Forget what has been fitted, so that the next fit starts afresh."""
        for tagger in self._all_taggers():
            tagger.reset()

    def unfitted(self) -> Self:
        """Return an independent copy that has not been fitted: `clone` and `reset`, without copying the weights."""
        other = copy.deepcopy(self, {id(tagger): tagger.unfitted() for tagger in self._all_taggers()})
        other.reset()
        return other

    def use_hints(self, hints: Sequence[Hint]) -> None:
        """Let those of its taggers that `can_adapt` read these hints. They take effect with the next fit."""
        for tagger in self._all_taggers():
            if tagger.can_adapt:
                tagger.hints = tuple(hints)

    def use_language(self, language: str) -> None:
        """Tell those of its taggers that were made with `language="auto"`, and are not fitted, the text's language."""
        for tagger in self._all_taggers():
            if tagger is not self:
                tagger.use_language(language)

    def use_encoder(self, name: str) -> None:
        """Let those of its taggers that have this encoder among their `candidates` go over to it, and start afresh."""
        for tagger in self._all_taggers():
            if tagger is not self:
                tagger.use_encoder(name)

    def load_resources(self) -> None:  # noqa: B027
        """Fetch what is needed from outside, such as an encoder, so that a failure comes before any long work."""

    def prepare(self, words: Words, progress: Progress | None = None) -> None:  # noqa: B027
        """Do and keep the work on these sentences that no fit will change, such as a frozen encoder's.

        Args:
            words: Sentences that are about to be scored.
            progress: Is called now and then while the work goes on.
        """

    def _all_taggers(self) -> list[Tagger]:
        """The taggers that hold this model's weights."""
        return [self.tagger]


def confidence(views: Sequence[Distribution]) -> Floats:
    """For each token, the marginal of its best tag, in the view that is least sure."""
    own = (view.marginals().gather(1, view.best_path()[:, None])[:, 0].numpy(force=True) for view in views)
    return np.minimum.reduce(list(own)).astype(float)
