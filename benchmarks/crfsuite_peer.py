"""The loop's steps on python-crfsuite, with alner's sparse features."""

import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pycrfsuite

from alner.corpus import Corpus, Sentence, Span
from alner.corpus.alignment import align
from alner.corpus.document import to_characters
from alner.corpus.schemes import TagReader, to_tags
from alner.metrics import score_spans
from alner.taggers.features import WordFeatures

_names = cache(WordFeatures("en").names)


@cache
def items(text: str) -> pycrfsuite.ItemSequence:
    """A column file's sentence, as CRFsuite takes it. Making these is left out of every timing."""
    words = text.split(" ")
    around = [range(max(t - 1, 0), min(t + 2, len(words))) for t in range(len(words))]
    return pycrfsuite.ItemSequence(
        [[f"{u - t}:{n}" for u in us for n in _names(words[u])] for t, us in enumerate(around)]
    )


class Peer:
    def __init__(self, scheme: str, iterations: int, c2: float = 0.2) -> None:
        self.scheme, self.settings = scheme, {"c1": 0, "c2": c2, "max_iterations": iterations}
        self.tagger = pycrfsuite.Tagger()

    def fit(self, labelled: list[tuple[pycrfsuite.ItemSequence, list[str]]]) -> None:
        trainer = pycrfsuite.Trainer(params=self.settings | {"feature.possible_transitions": True}, verbose=False)
        for features, tags in labelled:
            trainer.append(features, tags)
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(str(Path(folder) / "model"))
            self.tagger.open(str(Path(folder) / "model"))

    def examples(self, corpus: Corpus) -> list[tuple[pycrfsuite.ItemSequence, list[str]]]:
        return [(items(s.text), to_tags(align(s.tokens, s.spans)[1], len(s), self.scheme)) for s in corpus]

    def select(self, pool: list[pycrfsuite.ItemSequence], n: int) -> np.ndarray:
        """The n sentences with the highest mean margin."""
        labels, marginal, values = self.tagger.labels(), self.tagger.marginal, []
        for features in pool:
            self.tagger.set(features)
            values += [marginal(label, t) for t in range(len(features)) for label in labels]
        ordered = np.sort(np.reshape(values, (-1, len(labels))))
        lengths = np.array([len(features) for features in pool])
        margins = np.add.reduceat(1 - ordered[:, -1] + ordered[:, -2], np.cumsum(lengths) - lengths) / lengths
        return np.argsort(-margins)[:n]

    def f1(self, test: Corpus) -> float:
        reader = TagReader(Counter(self.tagger.labels()))

        def predicted(sentence: Sentence) -> list[Span]:
            return to_characters(reader.spans(self.tagger.tag(items(sentence.text))), sentence.tokens)

        return score_spans((sentence.spans for sentence in test), map(predicted, test)).f1
