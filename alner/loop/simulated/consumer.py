"""A second tagger, which is trained on the sample that the first one selects (Tomanek 2010, chapter 7)."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from alner.errors import AlnerError, require_at_least
from alner.loop.learner import ActiveLearner
from alner.taggers import Tagger


@dataclass(frozen=True)
class Consumer:
    tagger: Tagger
    every: int | None = 1
    """Rounds between fits. None is once, from the beginning. The last round always has a fit."""

    def __post_init__(self) -> None:
        require_at_least("loop.consumer_every", self.every, 1)

    def is_due(self, round_number: int) -> bool:
        return self.every is not None and round_number % self.every == 0

    def fit(self, learner: ActiveLearner) -> None:
        examples = learner.examples()
        if self.every is None or not examples.items:
            self.tagger.tagset = None
        if examples.items:
            with about_the_consumer():
                self.tagger.fit(examples, learner.rng("consume"))


@contextmanager
def about_the_consumer() -> Iterator[None]:
    """A tagger's messages name its settings as the model's."""
    try:
        yield
    except AlnerError as error:
        raise AlnerError(f"{error} This is about the consumer: write `consumer` for `model`.") from None
