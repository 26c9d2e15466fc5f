"""Selecting by what a sentence will cost in seconds (Tomanek 2010, 11.4)."""

import numpy as np

from alner.acquisition.combination import Combined
from alner.acquisition.experience import Experience
from alner.acquisition.timing import TimeModel, modelled_seconds
from alner.acquisition.utilities import SequenceLeastConfidence, Utility
from alner.arrays import Floats
from alner.corpus import Corpus, Words
from alner.corpus.schemes import PLAIN
from alner.crf import Distribution
from alner.errors import AlnerError, require_at_least, require_choice, require_share
from alner.taggers import Model

METHODS = ("peak", "ratio", "ranks", "constrained", "blind")
_MIN_SECONDS = 0.1


class Cost:
    """Predicts each sentence's seconds, and makes a utility mind them by `method`.

    The `source` is the `formula`, a model `learnt` from the answers' times, or the times `recorded` in a corpus. Under
    self-tagging, `reading` says whether the annotator reads the whole `sentence` or only what is `asked`.
    """

    def __init__(
        self,
        method: str = "peak",
        source: str = "learnt",
        reading: str = "sentence",
        max_seconds: float = 15.0,
        weight: float = 0.25,
    ) -> None:
        require_choice("method", method, METHODS)
        require_choice("source", source, ("learnt", "formula", "recorded"))
        require_choice("reading", reading, ("sentence", "asked"))
        require_at_least("max_seconds", max_seconds, _MIN_SECONDS)
        require_share("weight", weight)
        self.method, self.source, self.reading = method, source, reading
        self.max_seconds, self.weight = max_seconds, weight
        self._recorded: dict[int, float] = {}
        self._experience: Experience
        self._model: TimeModel | None = None

    def take_times(self, corpus: Corpus) -> None:
        """Keep the corpus's recorded times, if those are the source."""
        if self.source != "recorded":
            return
        for sentence, key in zip(corpus, corpus.words.keys.tolist(), strict=True):
            if sentence.seconds is None:
                remedy = "Give every record its `seconds`, or set cost.source=learnt."
                raise AlnerError(f"cost.source is recorded, but document {sentence.document.id} has no time. {remedy}")
            self._recorded[key] = sentence.seconds

    def update(self, experience: Experience) -> None:
        self._experience, self._model = experience, None

    @property
    def time_model(self) -> TimeModel:
        if self._model is None:
            timings = self._experience.timings if self.source == "learnt" else ()
            self._model = TimeModel.fitted(
                [t._replace(tokens=t.asked) if self.reading == "asked" else t for t in timings]
            )
        return self._model

    def seconds(self, words: Words) -> Floats:
        """[S] With the expected number of entities, since the true one is not known yet."""
        tagger = self._experience.tagger
        if tagger.tagset is None:
            whole = part = self.time_model.seconds(words.lengths, 0)
        else:
            whole, part = np.concatenate([self._whole_and_part(p) for p in tagger.posteriors(words)], axis=1)
        if self.source == "recorded":
            part = part / whole * np.array([self._recorded[key] for key in words.keys.tolist()])
        return np.maximum(part, _MIN_SECONDS)

    def fitting(self, words: Words, seconds: float) -> list[int]:
        """The rows, taken in their order, that fit the time. The first always does."""
        kept: list[int] = []
        for row, cost in enumerate(self.seconds(words).tolist()):
            if cost <= seconds or not kept:
                kept.append(row)
                seconds -= cost
        return kept

    def minded_by(self, utility: Utility) -> Utility:
        if self.method == "ranks":
            return Combined([utility, Cheapness()], "sum", [1 - self.weight, self.weight], on="ranks")
        if self.method == "constrained":
            return Combined([_Affordable(self.max_seconds), utility], "lexicographic")
        if self.method == "blind":
            return utility
        benefit = _benefit(utility, "max" if self.method == "peak" else "sum")
        return Combined([benefit, Cheapness()], "product", on="values")

    def _whole_and_part(self, posterior: Distribution) -> Floats:
        """[2, S] The seconds for all of each sentence, and for what would be asked of it."""
        tagset, doubtful = self._experience.tagger.fitted_tagset, self._experience.doubtful
        opens, starts = tagset.opens & (tagset.scheme != PLAIN), posterior.offsets[:-1]
        entities = posterior.marginals().numpy(force=True)[:, opens].sum(1)
        asked = doubtful(posterior) if doubtful else np.ones(len(entities), dtype=bool)
        read = np.add.reduceat(asked, starts) if self.reading == "asked" else posterior.lengths
        whole = self.time_model.seconds(posterior.lengths, np.add.reduceat(entities, starts))
        return np.stack([whole, self.time_model.seconds(read, np.add.reduceat(entities * asked, starts))])


class Cheapness(Utility):
    """1 / predicted seconds"""

    def update(self, experience: Experience) -> None:
        self._seconds = experience.seconds or (lambda words: modelled_seconds(words.lengths, 0))

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return 1 / self._seconds(words)


class _Affordable(Cheapness):
    def __init__(self, max_seconds: float) -> None:
        self._max_seconds = max_seconds

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        return (self._seconds(words) <= self._max_seconds).astype(float)


class _SteepLeastConfidence(SequenceLeastConfidence):
    """exp(20 (1 - P(y*))), scaled to at most 1"""

    def of(self, posterior: Distribution) -> Floats:
        return np.exp(20 * (super().of(posterior) - 1))


def _benefit(utility: Utility, aggregate: str) -> Utility:
    """The utility in a form that can be divided by a cost (Tomanek 2010, 11.4.2)."""
    return _SteepLeastConfidence() if type(utility) is SequenceLeastConfidence else utility.preferring(aggregate)
