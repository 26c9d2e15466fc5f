"""A second tagger, which is trained on the sample that the first one selects (Tomanek 2010, chapter 7)."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from alner.errors import renaming_arguments, require_at_least
from alner.loop.learner import ActiveLearner
from alner.taggers import Tagger
from alner.taggers.arguments import parameters_of


@dataclass(frozen=True)
class Consumer:
    """A tagger that is trained on a learner's labels, and has no say in what is asked.

    Attributes:
        tagger: The tagger to train.
        every: Rounds between fits. None is once, from the beginning. The last round always has a fit.
    """

    tagger: Tagger
    every: int | None = 1

    def __post_init__(self) -> None:
        require_at_least("every", self.every, 1)

    def is_due(self, round_number: int) -> bool:
        """Whether it is to be fitted in the round with that `round_number`."""
        return self.every is not None and round_number % self.every == 0

    def fit(self, learner: ActiveLearner) -> None:
        """Fit the tagger on the `learner`'s examples."""
        examples = learner.examples()
        if self.every is None or not examples.items:
            self.tagger.reset()
        if examples.items:
            with self._named_in_errors():
                self.tagger.fit(examples, learner.engine.rng("consume"))

    def load_resources(self) -> None:
        """Fetch what the tagger needs from outside, such as an encoder."""
        with self._named_in_errors():
            self.tagger.load_resources()

    def _named_in_errors(self) -> AbstractContextManager[None]:
        """So that nobody takes an error for one of the learner's tagger."""
        arguments = {name: f"consumer.{name}" for name in parameters_of(type(self.tagger))}
        return renaming_arguments(arguments | {"tagger": "consumer"})
