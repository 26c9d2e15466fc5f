"""The labels that a model finds least probable."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from alner.arrays import chunks
from alner.corpus import Corpus, Span
from alner.errors import AlnerError
from alner.taggers import Example, Examples, Tagger
from alner.taggers.model import CHUNK

_CONTEXT = 6  # tokens on either side


class Suspect(NamedTuple):
    probability: float
    """That the model gives to the label, at the sentence's worst token."""
    place: str
    given: str
    """The text around that token, with the file's spans."""
    predicted: str


class LabelErrors:
    """The `most` worst of all that it is shown: one a sentence at most, where the model would tag otherwise."""

    def __init__(self, tagger: Tagger, most: int) -> None:
        if not tagger.gives_probabilities:
            raise AlnerError("This model gives no probabilities, by which to rank labels. Use one other than svm.")
        self._tagger, self._most = tagger, most
        self.worst: list[Suspect] = []
        self.unjudged = 0
        """Sentences with a type that the model does not know."""

    def add(self, batch: Corpus, place: Callable[[int], str]) -> None:
        known = set(self._tagger.fitted_tagset.types)
        labelled = [(row, s) for row, s in enumerate(batch) if s.has_labels]
        judged = [(row, s) for row, s in labelled if known.issuperset(span.label for span in s.spans)]
        self.unjudged += len(labelled) - len(judged)
        items = [Example.of(s, s.spans, s.unlabelled, s.document.known_types) for _, s in judged]
        found = []
        for rows in chunks(Examples(items).words.offsets, CHUNK):
            for number, probability, given, predicted in self._in(Examples([items[row] for row in rows])):
                found.append(Suspect(probability, place(judged[rows[number]][0]), given, predicted))
        self.worst = heapq.nsmallest(self._most, [*self.worst, *found])

    def _in(self, examples: Examples) -> Iterator[tuple[int, float, str, str]]:
        tagset, posterior = self._tagger.fitted_tagset, self._tagger.posterior(examples.words)
        allowed, path = examples.allowed(tagset), posterior.best_path().numpy(force=True)
        chances = (posterior.marginals().numpy(force=True) * allowed).sum(1)
        chances[allowed[np.arange(len(path)), path]] = np.inf
        predicted = tagset.spans(path, posterior.offsets)
        for number, (example, own) in enumerate(
            zip(examples.items, np.split(chances, posterior.offsets[1:-1]), strict=True)
        ):
            if np.isfinite(own[token := int(own.argmin())]):
                around = range(max(token - _CONTEXT, 0), min(token + _CONTEXT + 1, len(own)))
                given, found = (_marked(example.words, spans, around) for spans in (example.spans, predicted[number]))
                yield number, float(own[token]), given, found


def _marked(words: list[str], spans: Iterable[Span], around: range) -> str:
    words, first, last = words.copy(), around.start, around.stop
    for start, end, label in (span for span in spans if span.start < around.stop and around.start < span.end):
        words[start] = f"[{words[start]}"
        words[end - 1] += f"]{label}"
        first, last = min(first, start), max(last, end)
    return " ".join(words[first:last])
