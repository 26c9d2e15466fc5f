"""The only holders of hidden gold labels: the simulated oracle and the evaluator."""

from collections.abc import Iterable

from alner.acquisition.cost import modelled_seconds
from alner.corpus import Corpus, Sentence, Span
from alner.corpus.alignment import align, complement, outermost
from alner.corpus.schemes import to_tags
from alner.loop.answers import Answer, Query
from alner.metrics import Scores, score_spans
from alner.taggers import Tagger


class SimulatedOracle:
    """Answers from a labelled corpus, and skips the sentences that it has no labels for.

    It charges a document's recorded `seconds`, shared out by tokens, and otherwise modelled ones.
    """

    def __init__(self, gold: Corpus) -> None:
        self._sentences = {sentence.id: sentence for sentence in gold}

    def __call__(self, queries: Iterable[Query]) -> list[Answer]:
        return [self._answer(self._sentences[query.id]) for query in queries]

    def _answer(self, sentence: Sentence) -> Answer:
        if not sentence.has_labels:
            return Answer(sentence.id, skip=True, seconds=0.0, source="imported")
        recorded = sentence.document.meta.get("seconds")
        if recorded is None:
            seconds = modelled_seconds(len(sentence), len(sentence.spans))
        else:
            seconds = recorded * len(sentence) / len(sentence.document.tokens)
        asked = complement(sentence.unlabelled, len(sentence.text)) if sentence.unlabelled else None
        types = sentence.document.meta.get("known_types")
        return Answer(sentence.id, sentence.spans, seconds=seconds, asked=asked, types=types, source="imported")


class Evaluator:
    """Scores taggers on a labelled corpus, by the rules of `alner.evaluate`."""

    def __init__(self, gold: Corpus) -> None:
        self.gold = Corpus(gold.whole_documents(), gold.kind, gold.language)
        self._spans = [outermost(document.spans) for document in self.gold.documents]

    def __call__(self, tagger: Tagger) -> Scores:
        return score_spans(self._spans, self._judged(tagger))

    def report(self, tagger: Tagger) -> str:
        """seqeval's table of scores by type."""
        from seqeval.metrics import classification_report

        if not any(self._spans):
            return "The test set has no entities.\n"
        gold, predicted = [], []
        for document, true, found in zip(self.gold.documents, self._spans, self._judged(tagger), strict=True):
            tokens, true = align(document.tokens, true)
            gold.append(to_tags(true, len(tokens), "IOB2"))
            predicted.append(to_tags(align(tokens, found)[1], len(tokens), "IOB2"))
        return classification_report(gold, predicted, digits=4, zero_division=0)

    def _judged(self, tagger: Tagger) -> list[list[Span]]:
        found = self.gold.by_document(tagger.spans(self.gold) if tagger.tagset else [[]] * len(self.gold))
        return [list(filter(document.was_asked, spans)) for document, spans in found.items()]
