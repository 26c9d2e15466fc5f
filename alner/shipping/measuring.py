"""What a model card reports: F1, speed and size."""

import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import torch

from alner.arrays import union
from alner.corpus import Corpus, Document
from alner.corpus.alignment import complement
from alner.corpus.prediction import SpanPredictor
from alner.corpus.words import text_keys
from alner.errors import AlnerError
from alner.metrics import score_spans
from alner.metrics.intervals import bootstrap
from alner.metrics.spans import judge
from alner.taggers import Tagger, load_model
from alner.taggers.predicting import BATCH

_SLOW_TOKENS = 3000  # that are timed for a model with an encoder


def require_labels(test: Corpus | None, kind: str, types: Sequence[str]) -> None:
    """Raise an `AlnerError` if there is a test set, and it has no labels of that kind, or of any of a model's types."""
    if test is not None and (test.kind != kind or not test.types):
        raise AlnerError(f"`test` has no labelled {kind}. Give text that is labelled like the model's own.")
    if test is not None and types and set(types).isdisjoint(test.types):
        raise AlnerError(
            f"`test` has the types {', '.join(test.types)}, and the model {', '.join(types)}. "
            "Give text that is labelled like the model's own."
        )


def fair_test(test: Corpus | None, model: Tagger) -> Corpus | None:
    """Give a test set without machines' labels, and without the sentences that the model has learnt.

    Raises:
        AlnerError: If what is left has no labels like the model's.
    """
    if test is None:
        return None
    test = test.without_machines_labels()
    require_labels(test, model.kind, model.fitted_tagset.types)
    rest = unlearnt(test, [model])
    return rest.take(np.flatnonzero([sentence.has_labels for sentence in rest]))


def unlearnt(gold: Corpus, models: Iterable[Tagger]) -> Corpus:
    """Give the same text, in which the sentences that any of the models has learnt are unlabelled.

    Raises:
        AlnerError: If no entity is left.
    """
    learnt = union([model.learnt_from for model in models])

    def without_learnt(document: Document) -> Document:
        is_learnt = np.isin(text_keys(sentence.text for sentence in document.sentences), learnt)
        gaps = [(each.start, each.start + len(each.text)) for each in compress(document.sentences, is_learnt)]
        spans = tuple(span for span in document.spans if not any(start <= span.start < end for start, end in gaps))
        asked = complement([*document.unlabelled, *gaps], len(document.text))
        return replace(document, spans=spans, unlabelled=complement(asked, len(document.text)))

    rest = Corpus(map(without_learnt, gold.whole_documents()), gold.kind, gold.language)
    if gold.types and not rest.types:
        raise AlnerError("The model has learnt every labelled sentence here. Give text that is new to it.")
    return rest


def score(model: SpanPredictor, gold: Corpus) -> dict[str, Any]:
    """Give `f1` with its 95% interval from `low` to `high`, the number of `sentences`, and the scores of the `types`.

    A span that the labels leave open counts neither way.
    """
    sentences = Corpus([sentence.alone() for sentence in gold if sentence.has_labels], gold.kind)
    if isinstance(model, Tagger):
        model.prepare(sentences.words)
    predicted = ([each.span for each in spans] for spans in model.find_spans(sentences))
    judged = list(map(judge, sentences.documents, predicted))
    right = [set(each.gold) for each in judged]
    found = [set(each.predicted) for each in judged]
    hits, misses = np.array([(len(r & f), len(r ^ f) / 2) for r, f in zip(right, found, strict=True)]).T
    f1, low, high = bootstrap(hits, misses, np.random.default_rng(0))
    types = score_spans(right, found).to_dict()["per_type"]
    return {"f1": f1, "low": low, "high": high, "sentences": len(sentences), "types": types}


def costs(model: Tagger, text: Corpus) -> dict[str, float]:
    """Give its `megabytes`, with its encoder, and its `tokens_per_second` from raw text, on one thread of the CPU."""
    with tempfile.TemporaryDirectory() as folder, _one_thread():
        model.save(folder)
        no_cache = {"cache_dir": folder} if model.caches_vectors else {}
        speed = tokens_per_second(load_model(folder, device="cpu", **no_cache), text, model.is_slow)
    size = sum(array.nbytes for array in model.whole_state().arrays.values()) + model.pretrained_bytes()
    return {"tokens_per_second": speed, "megabytes": size / 1e6}


def tokens_per_second(model: Any, text: Corpus, is_slow: bool) -> float:
    """Time `predict` on the first sentences of a text, once it has loaded all that it needs."""
    count = max(int(text.words.offsets.searchsorted(_SLOW_TOKENS if is_slow else BATCH)) - 1, 1)
    sample = text.take(range(count))
    texts = [sentence.text for sentence in sample]
    model.predict(["One two."])
    started = time.perf_counter()
    model.predict(texts)
    return sample.words.size / (time.perf_counter() - started)


@contextmanager
def _one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
