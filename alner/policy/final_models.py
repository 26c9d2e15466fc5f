"""The kinds of final model, and the labels on which one is scored."""

from collections.abc import Sequence

import numpy as np

from alner.corpus import Sentence, Words
from alner.corpus.splits import ENOUGH_DOCUMENTS
from alner.corpus.words import hashes
from alner.policy import draws

KINDS = ("default", "fast", "fine_tuned")
PACKABLE = ("feature_crf", "frozen_transformer_crf", "transformer_crf")
"""The taggers that a wheel can hold."""
WARNING = "Words of the texts that a model has learnt from can be recovered from it. Guard it as you do them."

_FEWEST = 20  # sentences, below which a score says nothing
_MOST = 2000
_SHARE = 0.2


def held_out(sentences: Sequence[Sentence], seed: int) -> tuple[str, list[int]]:
    """Choose the sentences that a model is fitted without, to be scored on. There are none if the labels are too few.

    Returns:
        `audit` and the places of the audit's sentences, which are a random sample of the text; or, without enough of
        those, `labels` and the places of a random fifth. Neither has over half the sentences. A document's sentences
        stay together if there are enough documents, since they share names that a new document would not have.
    """
    keys = hashes(str(sentence.document.meta.get("document", sentence.document.id)) for sentence in sentences)
    if not ENOUGH_DOCUMENTS <= len(np.unique(keys)) < len(sentences):
        keys = Words.of(sentence.words for sentence in sentences).keys
    shuffled = np.argsort(draws.priorities(keys, seed, "final score"), kind="stable").tolist()
    audit = [row for row in shuffled if sentences[row].document.provenance.audit][: len(sentences) // 2]
    for basis, rows in {"audit": audit, "labels": shuffled[: min(int(_SHARE * len(sentences)), _MOST)]}.items():
        if len(rows) >= _FEWEST and any(sentences[row].spans for row in rows):
            return basis, sorted(rows)
    return "labels", []
