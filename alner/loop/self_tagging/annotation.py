"""How much of a selected sentence is asked: all of it, or only what the tagger doubts (Tomanek 2010, chapter 6)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alner.arrays import Bools, Floats
from alner.corpus import Corpus, Sentence, Span
from alner.corpus.alignment import covered, runs, token_tags
from alner.corpus.document import Range, to_characters
from alner.corpus.nesting import innermost
from alner.crf import Distribution
from alner.errors import AlnerError, require_at_least, require_choice, require_score, require_share
from alner.loop.answers import Query
from alner.loop.ledger import Labelled
from alner.loop.self_tagging.calibration import Calibration
from alner.loop.self_tagging.filling import filled
from alner.storage import Checkpoint
from alner.taggers import Tagger
from alner.taggers.decoding import token_spans
from alner.taggers.model import confidence

_MIN_EVIDENCE = 500  # predicted tokens that are checked before an uncalibrated tagger may self-tag
_MARGIN = 0.9  # of the errors that the threshold allows, so many are planned for: the calibration is an estimate


class Question(NamedTuple):
    """What is shown with a sentence under self-tagging."""

    asked: Sequence[Range] | None = None
    """None is the whole sentence."""
    suggested: Sequence[Span] = ()
    confidence: Sequence[float] = ()
    """The marginal of each token's suggested tag."""


class Annotation:
    """Asks whole sentences. It is the default, and the base class of `Partial` and `SelfTagging`."""

    self_tags = False

    def __init__(self) -> None:
        self.questions: dict[str, Question] = {}
        """By query id, as first put. A query without one is asked whole."""
        self._self_tags: dict[str, Sequence[Span]] = {}

    def update(self, tagger: Tagger, labelled: Labelled) -> None:
        """Before a batch: take in the labels that hold now."""

    def doubtful(self, posterior: Distribution) -> Bools:
        """For each token of the posterior, whether `ask` would ask it, apart from spot checks."""
        return np.ones(len(posterior.emissions), dtype=bool)

    def ask(self, tagger: Tagger, sentences: Corpus, rng: np.random.Generator) -> dict[str, Question]:
        """By query id, what would be asked of these new sentences. It changes nothing."""
        return {}

    def pose(self, tagger: Tagger, sentences: Corpus, rng: np.random.Generator) -> None:
        """Decide for good what is asked of these new sentences."""
        self.questions |= self.ask(tagger, sentences, rng)

    def note_shown(self, query: Query) -> None:
        """Take the question to be the one in a query, which was made earlier or elsewhere."""
        if query.confidence or query.asked is not None:
            self.questions[query.id] = Question(query.asked, query.suggested, query.confidence)
        else:
            self.questions.pop(query.id, None)

    def asked(self, query_id: str) -> Sequence[Range] | None:
        """The ranges that were asked of a sentence. None is all of it."""
        return self.questions.get(query_id, Question()).asked

    def for_training(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        """By entry id, the spans that the tagger adds outside what was asked."""
        return {}

    def for_export(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        """As `for_training`, for the exported corpus."""
        return {}

    def state(self) -> Checkpoint:
        """The questions and self-tags so far, to be saved."""
        return Checkpoint({"questions": self.questions.copy(), "self_tags": self._self_tags.copy()})

    def restore(self, state: Checkpoint) -> None:
        """Take up what `state` gave."""
        self.questions = {
            query_id: Question(asked and tuple(map(tuple, asked)), tuple(map(Span._make, spans)), confidence)
            for query_id, (asked, spans, confidence) in state.values["questions"].items()
        }
        self._self_tags = {key: tuple(map(Span._make, spans)) for key, spans in state.values["self_tags"].items()}


class Partial(Annotation):
    """Does not ask the tokens that the tagger is sure of. They stay open in training, and are filled in on export.

    Args:
        threshold: With `calibrate`, the share of a batch's unasked tokens that are to be right. Without, the
            probability that a token's tag must pass for it not to be asked.
        delay: So many tokens are asked at the start before any is left out.
        unit: `token`; or `entity` or `chunk`, which widen what is asked to whole predicted entities or chunks.
        calibrate: Whether to judge the tagger's probabilities by the answers so far.
        spot_checks: The share of the sure tokens that is asked anyway, which keeps the calibration honest.
        chunks: For `unit="chunk"`, the pool with its phrases as spans.

    Raises:
        AlnerError: If a value is out of range, or `unit="chunk"` comes without `chunks`.

    Examples:
        >>> ActiveLearner(pool, annotation=Partial(threshold=0.99, unit="entity"))
    """

    self_tags = True

    def __init__(
        self,
        threshold: float = 0.99,
        delay: int = 0,
        unit: str = "token",
        calibrate: bool = True,
        spot_checks: float = 0.01,
        chunks: Corpus | None = None,
    ) -> None:
        super().__init__()
        require_score("threshold", threshold, 0.99)
        require_at_least("delay", delay, 0)
        require_choice("unit", unit, ("token", "entity", "chunk"))
        require_share("spot_checks", spot_checks)
        if unit == "chunk" and chunks is None:
            raise AlnerError("The `unit` chunk needs a layer of chunks. Give it as `chunks`.")
        self.threshold = threshold
        self.delay = delay
        self.unit = unit
        self.calibrate = calibrate
        self.spot_checks = spot_checks
        phrases = {"NP"} if chunks and "NP" in chunks.types else None
        self._chunks = {s.id: [span for span in s.spans if not phrases or span.label in phrases] for s in chunks or ()}
        self._calibration = Calibration()
        self._is_delayed = delay > 0

    def update(self, tagger: Tagger, labelled: Labelled) -> None:
        paid = [entry.answered(sentence) for sentence, entry in labelled]
        confidence, right = [np.empty(0)], [np.empty(0, dtype=bool)]
        for (sentence, entry), answered in sorted(zip(labelled, paid, strict=True), key=lambda pair: pair[0][1].round):
            question = self.questions.get(sentence.id, Question())
            if question.confidence and not entry.answer.audit:
                # Only what was asked: whatever else a person marks, they mark because it is wrong.
                asked = answered & covered(sentence.tokens, question.asked or [(0, len(sentence.text))])
                confidence.append(np.array(question.confidence)[asked])
                right.append(_agree(sentence, question.suggested, entry.spans)[asked])
        unproven = self.calibrate and not tagger.is_calibrated and sum(map(len, right)) < _MIN_EVIDENCE
        self._is_delayed = unproven or sum(map(np.count_nonzero, paid)) < self.delay
        if self.calibrate:
            self._calibration = Calibration.fitted(np.concatenate(confidence), np.concatenate(right))

    def doubtful(self, posterior: Distribution) -> Bools:
        return self._doubtful(confidence([posterior]))

    def ask(self, tagger: Tagger, sentences: Corpus, rng: np.random.Generator) -> dict[str, Question]:
        if tagger.tagset is None or not tagger.tagset.types or not len(sentences):
            return {}
        views = [view.posterior(sentences.words) for view in tagger.span_views]
        sureness, cuts = confidence(views), views[0].offsets[1:-1]
        asked = self._doubtful(sureness) | (rng.random(len(sureness)) < self.spot_checks)
        spans = token_spans(tagger.tagset, views)
        parts = zip(sentences, spans, np.split(sureness, cuts), np.split(asked, cuts), strict=True)
        return {sentence.id: self._question(sentence, found, sure, wanted) for sentence, found, sure, wanted in parts}

    def for_export(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        return filled(tagger, self._with_gaps(labelled))

    def _question(self, sentence: Sentence, spans: list[Span], confidence: Floats, wanted: Bools) -> Question:
        """Widen the wanted tokens to whole units. `spans` count in tokens."""
        suggested = tuple(to_characters(spans, sentence.tokens))
        wanted[confidence.argmin()] = True  # a query that asks nothing would teach nothing
        units = {"token": (), "entity": suggested, "chunk": self._chunks.get(sentence.id, ())}[self.unit]
        for unit in units:
            inside = covered(sentence.tokens, [unit[:2]])
            if wanted[inside].any():
                wanted |= inside
        ranges = None if wanted.all() else runs(sentence.tokens, wanted)
        return Question(ranges, suggested, confidence.tolist())

    def _with_gaps(self, labelled: Labelled) -> Labelled:
        return [(s, entry) for s, entry in labelled if s.id in self.questions and entry.answer.unlabelled(len(s.text))]

    def _doubtful(self, confidence: Floats) -> Bools:
        if self._is_delayed or not self.calibrate:
            return self._is_delayed | (confidence <= self.threshold)
        # Leave out the surest tokens, for as long as their mean probability of error is within the threshold.
        errors, allowed = self._calibration.error_probability(confidence), 1 - self.threshold
        order = np.argsort(errors, kind="stable")
        doubtful = np.ones(len(errors), dtype=bool)
        doubtful[order] = np.cumsum(errors[order]) / np.arange(1, len(errors) + 1) >= _MARGIN * allowed
        return doubtful


class SelfTagging(Partial):
    """As `Partial`, but the unasked tokens are trained on, with the tags that the tagger gave them at the time.

    It takes the same arguments. This is the thesis's semi-supervised active learning, whose errors can feed themselves.
    """

    def for_training(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        new = [(sentence, entry) for sentence, entry in self._with_gaps(labelled) if entry.id not in self._self_tags]
        self._self_tags |= filled(tagger, new)
        return self._self_tags

    def for_export(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        return self.for_training(tagger, labelled)


def _agree(sentence: Sentence, one: Sequence[Span], other: Sequence[Span]) -> Bools:
    """For each token, whether two labellings give it the same tags in both views."""
    outer = token_tags(sentence.tokens, one) == token_tags(sentence.tokens, other)
    if all(len(innermost(spans)) == len(spans) for spans in (one, other)):
        return outer
    return outer & (token_tags(sentence.tokens, innermost(one)) == token_tags(sentence.tokens, innermost(other)))
