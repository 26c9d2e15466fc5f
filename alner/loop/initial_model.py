"""Building on a model that was trained before, whose labelled data are not at hand."""

from __future__ import annotations

from functools import cached_property

from alner.arrays import Ints
from alner.corpus import Corpus, Sentence
from alner.hints import Hint, Predictor
from alner.loop.answers import Answer
from alner.loop.leaks import INITIAL
from alner.loop.ledger import Labelled
from alner.loop.log import Entry
from alner.policy import draws
from alner.policy.initial import STAND_INS
from alner.storage import Checkpoint
from alner.taggers import Tagger
from alner.taggers.loading import tagger_from


class InitialModel:
    """A fitted tagger of which no fit changes anything.

    A linear CRF of the same kind builds on its weights directly. Any other tagger learns from its tags on a random
    sample of the pool. Each sentence that people label takes the place of one of those, until none is left.
    """

    def __init__(self, tagger: Tagger) -> None:
        self.tagger = tagger.clone()
        self._tagged: dict[int, tuple[Sentence, Entry]] = {}  # by row

    @classmethod
    def restored(cls, state: Checkpoint, given: InitialModel | None, device: str) -> InitialModel:
        """The one whose tagger had that state. If the learner was `given` it again, its device and cache are used."""
        if given is None or (given.tagger.name, given.tagger.settings()) != (
            state.values["tagger"],
            state.values["settings"],
        ):
            return cls(tagger_from(state, device))
        tagger = given.tagger.unfitted()
        tagger.restore(state)
        return cls(tagger)

    @cached_property
    def as_hint(self) -> Hint:
        """By which its spans are compared with people's, as a hint's are."""
        return Predictor(self.tagger, INITIAL)

    def fits_into(self, tagger: Tagger) -> bool:
        """Whether the tagger can take over this one's weights as they are."""
        is_same_kind = type(tagger) is type(self.tagger)
        return is_same_kind and (tagger.can_build_on(self.tagger) or tagger.settings() == self.tagger.settings())

    def labels(self, pool: Corpus, rows: Ints, labelled: int, seed: int) -> Labelled:
        """Its tags on a sample of those rows of the pool, when people have labelled so many sentences."""
        sample = sorted(draws.sample(rows, max(STAND_INS - labelled, 0), seed, "initial model").tolist())
        if new := [row for row in sample if row not in self._tagged]:
            sentences = pool.take(new)
            self.tagger.prepare(sentences.words)
            types = self.tagger.fitted_tagset.types
            for row, sentence, spans in zip(new, sentences, self.tagger.spans(sentences), strict=True):
                answer = Answer(sentence.id, spans, types=types, source="model", flat=self.tagger.inner_view is None)
                self._tagged[row] = sentence, Entry(f"initial model on {sentence.id}", answer, 0)
        return [self._tagged[row] for row in sample]
