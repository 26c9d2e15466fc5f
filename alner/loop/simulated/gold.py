"""The only holders of hidden gold labels: the simulated oracle and the evaluator."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from alner.acquisition.timing import modelled_seconds
from alner.analysis import Point
from alner.arrays import Bools
from alner.corpus import Corpus, Sentence, Span
from alner.corpus.alignment import align, complement, covered, outermost, runs, token_tags
from alner.corpus.schemes import OUTSIDE, to_tags
from alner.errors import AlnerError
from alner.loop.answers import Answer, Query
from alner.loop.simulated.mistakes import Annotator
from alner.metrics import Scores, score_spans
from alner.metrics.spans import judge
from alner.taggers import Tagger


class SimulatedOracle:
    """Answers from a labelled corpus, and skips the sentences that it has no labels for.

    Like a person, it marks the whole of an entity of which a part is asked, and all of that counts as asked. It charges
    recorded times, and otherwise modelled ones.

    Args:
        gold: The learner's pool with its labels.
        reading: What a person is taken to read when only a part is asked: the `sentence`, or what is `asked`.
        annotators: Each sentence goes to a random one of these, who may make mistakes. Without any, all is right.
        seed: Decides who gets which sentence, and their mistakes.
    """

    def __init__(
        self, gold: Corpus, reading: str = "sentence", annotators: Sequence[Annotator] = (), seed: int = 0
    ) -> None:
        if annotators and gold.kind != "spans":
            raise AlnerError(
                "Simulated mistakes are for spans, and this corpus has a tag on every token. Leave them out."
            )
        self._annotators = annotators
        self._seed = seed
        self._types = gold.types
        self._gold = gold
        self._reading = reading
        self._has_entities = gold.kind == "spans"
        self._asked: dict[str, Sentence] = {}

    def __call__(self, queries: Iterable[Query]) -> list[Answer]:
        """Answer the queries, in their order. Raises `AlnerError` for one that is not of the gold corpus."""
        return [self._answer(self._sentence(query.id), query) for query in queries]

    def has_recorded_time(self, query_id: str) -> bool:
        """Whether the corpus says how long the sentence with that `query_id` took."""
        return self._sentence(query_id).seconds is not None

    def bill(self, query: Query, answer: Answer, self_tagging: bool) -> Point:
        """What an `answer` to a `query` cost, and with `self_tagging`, what became of the unasked tokens."""
        sentence = self._sentence(query.id)
        read = np.full(len(sentence), not answer.skip)
        asked = read if answer.asked is None else covered(sentence.tokens, answer.asked)
        costs = {"sentences": int(not answer.skip), "tokens_read": int(read.sum()), "tokens_asked": int(asked.sum())}
        bill: Point = {**costs, "seconds": answer.seconds or 0}
        if not self_tagging:
            return bill
        for reading in ("sentence", "asked"):
            seconds = 0.0 if answer.skip else self._seconds(sentence, asked, len(answer.spans), reading)
            bill[f"seconds_reading_{reading}"] = seconds
        unasked = read & ~asked & ~covered(sentence.tokens, sentence.unlabelled)
        true, guessed = (token_tags(sentence.tokens, spans)[unasked] for spans in (sentence.spans, query.suggested))
        bill |= {"units_asked": len(runs(sentence.tokens, asked)), "self_tagged": len(true)}
        return bill | _errors(true, guessed)

    def _sentence(self, query_id: str) -> Sentence:
        if query_id not in self._asked:
            if (row := self._gold.row_of(query_id)) is None:
                raise AlnerError(f"The gold corpus has no sentence {query_id!r}. Give the oracle the learner's pool.")
            self._asked[query_id] = self._gold[row]
        return self._asked[query_id]

    def _answer(self, sentence: Sentence, query: Query) -> Answer:
        if not sentence.has_labels:
            return Answer(sentence.id, skip=True, seconds=0.0, source="imported")
        spans, gaps = list(sentence.spans), sentence.unlabelled
        name = ""
        if self._annotators:
            rng = np.random.default_rng([self._seed, zlib.crc32(sentence.id.encode())])
            annotator = self._annotators[int(rng.integers(len(self._annotators)))]
            name, spans = annotator.name, annotator.marks(sentence, spans, self._types, self._seed, query.suggested)
        if query.asked is not None:
            spans = [span for span in spans if any(start < span.end and span.start < end for start, end in query.asked)]
            gaps += complement([*query.asked, *(span[:2] for span in spans)], len(sentence.text))
        asked = complement(gaps, len(sentence.text)) if gaps or query.asked else None
        reading = self._reading if query.asked else "sentence"
        seconds = self._seconds(sentence, ~covered(sentence.tokens, gaps), len(spans), reading)
        types = sentence.document.known_types
        knows_no_more = bool(sentence.unlabelled) or types is not None
        answer = Answer(sentence.id, spans, name, seconds, asked=asked, types=types, source="imported")
        return replace(answer, final=knows_no_more, flat=sentence.document.provenance.flat)

    def _seconds(self, sentence: Sentence, asked: Bools, entities: int, reading: str) -> float:
        """The modelled time of the part that is asked, scaled to the sentence's recorded time if it has one."""
        tokens = int(asked.sum()) if reading == "asked" else len(sentence)
        part = modelled_seconds(tokens, entities * self._has_entities)
        if sentence.seconds is None:
            return part
        whole = modelled_seconds(len(sentence), len(sentence.spans) * self._has_entities)
        return sentence.seconds * (part / whole)


def _errors(true: np.ndarray, guessed: np.ndarray) -> Point:
    """Count the wrong self-tags by kind."""
    wrong = [(gold, guess) for gold, guess in zip(true.tolist(), guessed.tolist(), strict=True) if gold != guess]
    types = [(gold[2:], guess[2:]) for gold, guess in wrong if OUTSIDE not in (gold, guess)]
    return {
        "self_tag_errors": len(wrong),
        "errors_entity_to_o": sum(guess == OUTSIDE for _, guess in wrong),
        "errors_o_to_entity": sum(gold == OUTSIDE for gold, _ in wrong),
        "errors_type": sum(gold != guess for gold, guess in types),
        "errors_boundary": sum(gold == guess for gold, guess in types),
    }


class Evaluator:
    """Scores taggers on a labelled corpus, by the rules of `alner.evaluate`.

    Args:
        gold: The test or dev set. What it leaves unlabelled is not judged.

    Examples:
        >>> Evaluator(alner.read("test.conll"))(learner.tagger).f1
    """

    def __init__(self, gold: Corpus) -> None:
        self.gold = Corpus(gold.whole_documents(), gold.kind, gold.language)
        self.spans = [list(document.spans) for document in self.gold.documents]

    def __call__(self, tagger: Tagger) -> Scores:
        """Score a tagger. One that is not fitted finds nothing."""
        return score_spans(self.spans, self.judged(tagger))

    def report(self, tagger: Tagger) -> str:
        """Give a table of a `tagger`'s scores by type, which for flat spans is seqeval's."""
        from seqeval.metrics import classification_report

        if not any(self.spans):
            return "The test set has no entities.\n"
        if any(len(outermost(spans)) < len(spans) for spans in self.spans):  # which tags cannot hold
            return f"{self(tagger).table()}\n"
        gold, predicted = [], []
        for document, true, found in zip(self.gold.documents, self.spans, self.judged(tagger), strict=True):
            tokens, true = align(document.tokens, true)
            gold.append(to_tags(true, len(tokens), "IOB2"))
            predicted.append(to_tags(align(tokens, found)[1], len(tokens), "IOB2"))
        return classification_report(gold, predicted, digits=4, zero_division=0)

    def judged(self, tagger: Tagger) -> list[list[Span]]:
        """For each document, the `tagger`'s spans in the ranges and types that the gold labels cover."""
        found = self.gold.by_document(tagger.spans(self.gold) if tagger.is_fitted else [[]] * len(self.gold))
        return [list(judge(document, spans).predicted) for document, spans in found.items()]
