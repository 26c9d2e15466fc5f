import numpy as np
import torch

from alner import Corpus, Document, Span
from alner.taggers import Examples


def corpus_of(*sentences):
    """Words are split at spaces, and one written `word/Type` is an entity."""
    documents = []
    for sentence in sentences:
        pairs = [token.partition("/")[::2] for token in sentence.split(" ")]
        spans = [Span(i, i + 1, label) for i, (_, label) in enumerate(pairs) if label]
        documents.append(Document.from_words(str(len(documents)), [[word for word, _ in pairs]], spans))
    return Corpus(documents)


CITIES = corpus_of(
    *[f"{a} {b}/City {c}" for a in ("in", "rain") for b in ("Oslo", "Lima") for c in ("rain", "in")], "rain in rain"
)


def fit(model, corpus):
    model.fit(Examples.of(corpus), np.random.default_rng(0))
    return model


def marginals(tagger, words):
    return torch.cat([posterior.marginals() for posterior in tagger.posteriors(words)])
