"""Several layers of labels on the same sentences."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from alner.corpus.corpus import Corpus
from alner.corpus.document import Sentence, Span
from alner.errors import AlnerError


def join(corpus: Corpus, layer: Corpus) -> Corpus:
    """The corpus with the labels of `layer`, which has the same tokens, in place of its own.

    Sentences are matched by the ids that their files give them, and by their order where either gives none.
    """
    return with_labels(corpus, matches(corpus, layer), layer)


def matches(corpus: Corpus, layer: Corpus) -> dict[str, Sentence]:
    """For each `Sentence.id` of the corpus, that sentence in the layer."""
    if all(sentence.name for part in (corpus, layer) for sentence in part):
        if repeated := [name for name, count in Counter(sentence.name for sentence in layer).items() if count > 1]:
            raise AlnerError(f"The layer has the sentence id {repeated[0]} twice. Give each sentence its own.")
        by_name = {sentence.name: sentence for sentence in layer}
        if missing := [sentence.name for sentence in corpus if sentence.name not in by_name]:
            raise AlnerError(
                f"The layer lacks {len(missing):,} sentences, such as {missing[0]}. Give the matching file."
            )
        others = [by_name[sentence.name] for sentence in corpus]
    elif len(corpus) == len(layer):
        others = list(layer)
    else:
        raise AlnerError(
            f"The corpus has {len(corpus):,} sentences, and the layer {len(layer):,}. "
            "Give the same sentences in the same order, or a `# sent_id = ` line above each in both files."
        )
    for number, (sentence, other) in enumerate(zip(corpus, others, strict=True), 1):
        for place, (own, theirs) in enumerate(zip_longest(sentence.words, other.words, fillvalue=""), 1):
            if own != theirs:
                where = f"Token {place} of sentence {sentence.name or number}"
                raise AlnerError(f"{where} differs between the corpus and the layer. Make them the same.")
    return {sentence.id: other for sentence, other in zip(corpus, others, strict=True)}


def with_labels(corpus: Corpus, others: Mapping[str, Sentence], layer: Corpus) -> Corpus:
    """`join`, for any part of the corpus that `others` were matched to."""
    labels, gaps = [], []
    for sentence in corpus:
        other = others[sentence.id]
        labels.append(_moved(other.spans, other, sentence))
        gaps.append(_moved([Span(start, end, "") for start, end in other.unlabelled], other, sentence))
    spans, open_ranges = corpus.by_document(labels), corpus.by_document(gaps)
    documents = [
        replace(document.relabelled(spans[document]), unlabelled=tuple(gap[:2] for gap in open_ranges[document]))
        for document in corpus.documents
    ]
    joined = corpus.with_documents(documents)
    joined.kind = layer.kind
    return joined


def _moved(spans: Sequence[Span], of: Sentence, to: Sentence) -> list[Span]:
    """The two may differ in their white space."""
    edges = np.interp([edge for span in spans for edge in span[:2]], of.tokens.ravel(), to.tokens.ravel())
    pairs = edges.round().astype(int).reshape(-1, 2).tolist()
    return [Span(start, end, span.label) for (start, end), span in zip(pairs, spans, strict=True)]
