"""How much of a selected sentence is asked: all of it, or only what the tagger doubts (Tomanek 2010, chapter 6)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alner.arrays import Bools, Floats
from alner.corpus import Corpus, Span
from alner.corpus.alignment import covered, runs, token_tags
from alner.corpus.document import Range, to_characters
from alner.crf import Distribution
from alner.errors import AlnerError, require_at_least, require_choice, require_score, require_share
from alner.loop.ledger import Labelled
from alner.loop.self_tagging.calibration import Calibration
from alner.loop.self_tagging.filling import filled
from alner.storage import Checkpoint
from alner.taggers import Tagger

_MIN_EVIDENCE = 500  # predicted tokens that are checked before an uncalibrated tagger may self-tag
_MARGIN = 0.9  # of the errors that the threshold allows, so many are planned for: the calibration is an estimate


class Question(NamedTuple):
    asked: Sequence[Range] | None = None
    """None is the whole sentence."""
    suggested: Sequence[Span] = ()
    confidence: Sequence[float] = ()
    """The marginal of each token's suggested tag."""


class Annotation:
    """Whole sentences are asked."""

    self_tags = False

    def __init__(self) -> None:
        self.questions: dict[str, Question] = {}
        """By query id, as first put. A query without one is asked whole."""
        self._self_tags: dict[str, Sequence[Span]] = {}

    def update(self, tagger: Tagger, labelled: Labelled) -> None:
        """Before a batch: take in the labels that hold now."""

    def doubtful(self, posterior: Distribution) -> Bools:
        """[T] About the tokens that `pose` would ask."""
        return np.ones(len(posterior.emissions), dtype=bool)

    def pose(self, tagger: Tagger, sentences: Corpus, rng: np.random.Generator) -> None:
        """Settle what is asked of each. None of them has been asked or answered before."""

    def for_training(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        """By entry id, the spans that the tagger adds outside what was asked."""
        return {}

    def for_export(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        return {}

    def state(self) -> Checkpoint:
        return Checkpoint({"questions": self.questions.copy(), "self_tags": self._self_tags.copy()})

    def restore(self, state: Checkpoint) -> None:
        self.questions = {
            query_id: Question(asked and tuple(map(tuple, asked)), tuple(map(Span._make, spans)), confidence)
            for query_id, (asked, spans, confidence) in state.values["questions"].items()
        }
        self._self_tags = {key: tuple(map(Span._make, spans)) for key, spans in state.values["self_tags"].items()}


class Partial(Annotation):
    """Tokens that the tagger is sure of are not asked. They stay open in training, and are filled in on export.

    With `calibrate`, `threshold` is the share of a batch's unasked tokens that are to be right, judged by the answers
    so far; `spot_checks` is the share of them that is asked anyway. Without, it is the least marginal.
    `unit` widens what is asked to predicted entities, or to `chunks`. The first `delay` tokens are all asked.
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
            raise AlnerError("annotation.unit=chunk needs a layer of chunks, such as +data.layers.chunk.column=3.")
        self.threshold, self.delay, self.unit = threshold, delay, unit
        self.calibrate, self.spot_checks = calibrate, spot_checks
        phrases = {"NP"} if chunks and "NP" in chunks.types else None
        self._chunks = {s.id: [span for span in s.spans if not phrases or span.label in phrases] for s in chunks or ()}
        self._calibration, self._is_delayed = Calibration(), delay > 0

    def update(self, tagger: Tagger, labelled: Labelled) -> None:
        paid = [entry.answered(sentence) for sentence, entry in labelled]
        confidence, right = [np.empty(0)], [np.empty(0, dtype=bool)]
        for (sentence, entry), answered in sorted(zip(labelled, paid, strict=True), key=lambda pair: pair[0][1].round):
            if (question := self.questions.get(sentence.id)) and not entry.answer.audit:
                # Only what was asked: whatever else a person marks, they mark because it is wrong.
                asked = answered & covered(sentence.tokens, question.asked or [(0, len(sentence.text))])
                guessed, given = (token_tags(sentence.tokens, spans) for spans in (question.suggested, entry.spans))
                confidence.append(np.array(question.confidence)[asked])
                right.append((guessed == given)[asked])
        unproven = self.calibrate and not tagger.is_calibrated and sum(map(len, right)) < _MIN_EVIDENCE
        self._is_delayed = unproven or sum(map(np.count_nonzero, paid)) < self.delay
        if self.calibrate:
            self._calibration = Calibration.fitted(np.concatenate(confidence), np.concatenate(right))

    def doubtful(self, posterior: Distribution) -> Bools:
        return self._doubtful(_confidence(posterior))

    def pose(self, tagger: Tagger, sentences: Corpus, rng: np.random.Generator) -> None:
        if tagger.tagset is None or not tagger.tagset.types or not len(sentences):
            return
        posterior = tagger.posterior(sentences.words)
        confidence, cuts = _confidence(posterior), posterior.offsets[1:-1]
        asked = self._doubtful(confidence) | (rng.random(len(confidence)) < self.spot_checks)
        spans = tagger.tagset.spans(posterior.best_path().numpy(force=True), posterior.offsets)
        parts = zip(sentences, spans, np.split(confidence, cuts), np.split(asked, cuts), strict=True)
        for sentence, its_spans, its_confidence, wanted in parts:
            suggested = tuple(to_characters(its_spans, sentence.tokens))
            wanted[its_confidence.argmin()] = True  # a query that asks nothing would teach nothing
            units = {"token": (), "entity": suggested, "chunk": self._chunks.get(sentence.id, ())}[self.unit]
            for inside in (covered(sentence.tokens, [unit[:2]]) for unit in units):
                wanted |= inside & wanted[inside].any()
            ranges = None if wanted.all() else runs(sentence.tokens, wanted)
            self.questions[sentence.id] = Question(ranges, suggested, its_confidence.tolist())

    def for_export(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        return filled(tagger, self._with_gaps(labelled))

    def _with_gaps(self, labelled: Labelled) -> Labelled:
        return [(s, entry) for s, entry in labelled if s.id in self.questions and entry.answer.unlabelled(len(s.text))]

    def _doubtful(self, confidence: Floats) -> Bools:
        if self._is_delayed or not self.calibrate:
            return self._is_delayed | (confidence <= self.threshold)
        # Leave out the surest tokens, for as long as their mean chance of error is within the threshold.
        errors, allowed = self._calibration.chance_of_error(confidence), 1 - self.threshold
        order = np.argsort(errors, kind="stable")
        doubtful = np.ones(len(errors), dtype=bool)
        doubtful[order] = np.cumsum(errors[order]) / np.arange(1, len(errors) + 1) >= _MARGIN * allowed
        return doubtful


class SelfTagging(Partial):
    """As `Partial`, but the unasked tokens are trained on, with the tags that the tagger gave them at the time."""

    def for_training(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        self._self_tags |= filled(
            tagger, [pair for pair in self._with_gaps(labelled) if pair[1].id not in self._self_tags]
        )
        return self._self_tags

    def for_export(self, tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
        return self.for_training(tagger, labelled)


def _confidence(posterior: Distribution) -> Floats:
    return posterior.marginals().gather(1, posterior.best_path()[:, None])[:, 0].numpy(force=True).astype(float)
