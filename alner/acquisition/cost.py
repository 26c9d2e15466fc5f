"""Selecting by what a sentence will cost in seconds (Tomanek 2010, 11.4)."""

from collections.abc import Callable

import numpy as np

from alner.acquisition.cost_sensitive import BenefitCostRatio, CostConstrained, LinearRankCombination
from alner.acquisition.experience import Experience
from alner.acquisition.timing import MIN_SECONDS, TimeModel
from alner.acquisition.utilities import Utility
from alner.arrays import Floats
from alner.corpus import Corpus, Words
from alner.corpus.schemes import PLAIN
from alner.crf import Distribution
from alner.errors import AlnerError, require_at_least, require_choice, require_share

_WRAPPERS: dict[str, Callable[[Utility, "Cost"], Utility]] = {
    "net": lambda utility, cost: BenefitCostRatio(utility, "sum"),
    "peak": lambda utility, cost: BenefitCostRatio(utility, "max"),
    "ratio": lambda utility, cost: BenefitCostRatio(utility, "sum"),
    "ranks": lambda utility, cost: LinearRankCombination(utility, cost.weight),
    "constrained": lambda utility, cost: CostConstrained(utility, cost.max_seconds),
    "blind": lambda utility, cost: utility,
}

_NET_SHARE = 0.4  # of the time to mark its entities, that `net` holds against a sentence


class Cost:
    """A learner's model of annotation time, and the wrapper by which its utility takes that time into account.

    Args:
        method: The wrapper. `peak` and `ratio` are `BenefitCostRatio` of the most doubtful token and of the sum over
            tokens. `net`, the default, is `ratio` with only part of the time to mark entities, since those
            teach more than their doubt shows. `ranks` is `LinearRankCombination`, and `constrained` is
            `CostConstrained`. With `blind` there is none, and times serve only to fill a batch, or a wrapper of yours.
        source: Where times come from: a model `learnt` from the answers' times, the fixed `formula`, or the times that
            are `recorded` in the pool's corpus.
        reading: Under self-tagging, whether the annotator reads the whole `sentence` or only what is `asked`.
        max_seconds: For `constrained`, the most that a sentence should take.
        weight: For `ranks`, the weight of cheapness, from 0 to below 1.

    Raises:
        AlnerError: If an argument is none of its choices, or out of its range.

    Example:
        ```python
        learner = ActiveLearner(pool, cost=Cost())
        queries = learner.propose(50, seconds=300)
        ```
    """

    def __init__(
        self,
        method: str = "net",
        source: str = "learnt",
        reading: str = "sentence",
        max_seconds: float = 15.0,
        weight: float = 0.25,
    ) -> None:
        require_choice("method", method, _WRAPPERS)
        require_choice("source", source, ("learnt", "formula", "recorded"))
        require_choice("reading", reading, ("sentence", "asked"))
        require_at_least("max_seconds", max_seconds, MIN_SECONDS)
        require_share("weight", weight)
        self.method = method
        self.source = source
        self.reading = reading
        self.max_seconds: float = max_seconds
        self.weight: float = weight
        self._recorded: dict[int, float] = {}  # by a sentence's key
        self._experience: Experience
        self._model: TimeModel | None = None

    @property
    def wraps_utility(self) -> bool:
        """Whether time has a part in which sentences are chosen."""
        return self.method != "blind"

    def wrap(self, utility: Utility) -> Utility:
        """Return the utility inside the wrapper that `method` names."""
        return _WRAPPERS[self.method](utility, self)

    def take_times(self, corpus: Corpus) -> None:
        """Keep the recorded times of a corpus, if those are the `source`. Earlier ones stay, so a pool may grow.

        Raises:
            AlnerError: If a sentence has no time. None of the corpus's times is then kept.
        """
        if self.source != "recorded":
            return
        times = {}
        for sentence, key in zip(corpus, corpus.words.keys.tolist(), strict=True):
            if sentence.seconds is None:
                remedy = "Give every record its `seconds`, or set `source` to learnt."
                raise AlnerError(f"`source` is recorded, but document {sentence.document.id} has no time. {remedy}")
            times[key] = sentence.seconds
        self._recorded |= times

    def update(self, experience: Experience) -> None:
        """Take in the answers so far. The learner calls this before each batch."""
        self._experience = experience
        self._model = None

    @property
    def time_model(self) -> TimeModel:
        """The rates and paces that follow from the last `update`. They are fitted when they are first read."""
        if self._model is None:
            timings = self._experience.timings if self.source == "learnt" else ()
            if self.reading == "asked":
                timings = [timing._replace(tokens=timing.asked) for timing in timings]
            self._model = TimeModel.fitted(timings)
        return self._model

    def seconds(self, words: Words) -> Floats:
        """Predict each sentence's time from its length and the number of entities that the tagger expects in it.

        Args:
            words: The sentences. With recorded times, they must be in a corpus that `take_times` was given.

        Returns:
            The seconds for what would be asked of each sentence.
        """
        return self._predicted(words, entity_share=1.0)

    def prices(self, words: Words) -> Floats:
        """Give what the wrapper holds against each sentence of `words`: its `seconds`, or under `net` a part."""
        return self._predicted(words, _NET_SHARE if self.method == "net" else 1.0)

    def _predicted(self, words: Words, entity_share: float) -> Floats:
        tagger = self._experience.tagger.linear_crf or self._experience.tagger  # which counts entities well enough
        if tagger.is_fitted:
            chunks = [self._whole_and_asked(posterior, entity_share) for posterior in tagger.posteriors(words)]
            whole, asked = np.concatenate(chunks, axis=1)
        else:
            whole = asked = self.time_model.seconds(words.lengths, 0)
        if self.source == "recorded":
            recorded = np.array([self._recorded[key] for key in words.keys.tolist()])
            asked = asked / whole * recorded
        return np.maximum(asked, MIN_SECONDS)

    def fitting(self, words: Words, seconds: float) -> list[int]:
        """Fill a time with sentences, taking them in their order and passing over those that do not fit.

        Args:
            words: The sentences, best first.
            seconds: The time to fill.

        Returns:
            The rows that were taken. The first row is always among them.
        """
        kept: list[int] = []
        for row, cost in enumerate(self.seconds(words).tolist()):
            if cost <= seconds or not kept:
                kept.append(row)
                seconds -= cost
        return kept

    def _whole_and_asked(self, posterior: Distribution, entity_share: float) -> Floats:
        """Return two rows: the seconds for all of each sentence, and for what would be asked of it.

        The second has only `entity_share` of the time to mark entities.
        """
        tagset = self._experience.tagger.fitted_tagset
        doubtful = self._experience.doubtful
        starts = posterior.offsets[:-1]
        opens_entity = tagset.opens & (tagset.scheme != PLAIN)
        entities = posterior.marginals().numpy(force=True)[:, opens_entity].sum(1)
        is_asked = doubtful(posterior) if doubtful else np.ones(len(entities), dtype=bool)
        tokens_read = np.add.reduceat(is_asked, starts) if self.reading == "asked" else posterior.lengths
        whole = self.time_model.seconds(posterior.lengths, np.add.reduceat(entities, starts))
        entities_asked = np.add.reduceat(np.where(is_asked, entities, 0), starts)
        asked = self.time_model.seconds(tokens_read, entity_share * entities_asked)
        return np.stack([whole, asked])
