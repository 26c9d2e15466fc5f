"""Labels that come back from another tool, as answers to a pool's sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from alner.corpus import Corpus, Document, Sentence
from alner.errors import AlnerError
from alner.labels import Labels
from alner.labels.matching import squeezed, transferred
from alner.loop.answers import Answer


class Finder:
    """Finds a pool's sentences again after another tool has had them.

    Many formats keep neither ids nor white space. So a text is found by its id if that fits, and else by its characters
    without the white space.
    """

    def __init__(self, pool: Corpus) -> None:
        self._pool = pool
        self._by_text: dict[str, list[int]] | None = None

    def places(self, document: Document) -> Iterator[tuple[Sentence, list[Sentence]]]:
        """Yield each labelled sentence of a document, with those of the pool that it may be."""
        if document.is_raw or not len(document.tokens):
            return
        is_one = len(document.breaks) == 2
        whole = document if is_one else replace(document, breaks=np.array([0, len(document.tokens)]))
        if found := self._found(whole.sentences[0], document.id):  # a tool may have split it in another way
            yield whole.sentences[0], found
        else:
            yield from ((each, self._found(each, each.id)) for each in document.sentences if each.has_labels)

    def _found(self, sentence: Sentence, name: str) -> list[Sentence]:
        text = squeezed(sentence.text)
        row = self._pool.row_of(name)
        if row is not None and squeezed(self._pool[row].text) == text:
            return [self._pool[row]]
        if self._by_text is None:
            self._by_text = defaultdict(list)
            for row, each in enumerate(self._pool):
                self._by_text[squeezed(each.text)].append(row)
        return [self._pool[row] for row in self._by_text.get(text, ())]


def answers_in(labelled: Corpus, pool: Corpus, pending: Sequence[str]) -> list[Answer]:
    """Give an answer for each labelled sentence. Of equal sentences in the pool, it goes to one that is `pending`.

    Raises:
        AlnerError: If the pool lacks one of them.
    """
    finder, waiting, answers = Finder(pool), set(pending), []
    for document in labelled.documents:
        for sentence, found in finder.places(document):
            if not found:
                raise AlnerError(
                    f"The text of {sentence.id} is not in the pool. Undo any edit of the text, "
                    "or give text from elsewhere to teach_extra."
                )
            target = next((each for each in found if each.id in waiting), found[0])
            waiting.discard(target.id)
            answers.append(_answer(sentence, target))
    return answers


def _answer(sentence: Sentence, target: Sentence) -> Answer:
    """The labels of a sentence, at the same characters of one that differs from it in white space alone."""
    labels = transferred(Labels.of_document(sentence.alone()), sentence.text, target.text)
    given = sentence.document.provenance
    return Answer(
        target.id,
        labels.spans,
        given.annotator,
        sentence.seconds,
        asked=labels.asked,
        types=sentence.document.known_types,
        source=given.source,
        flat=given.flat,
    )
