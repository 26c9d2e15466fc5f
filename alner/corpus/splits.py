"""Seeded splits and filters. They depend on the text and their own settings, never on labels or the strategy."""

import numpy as np

from alner.arrays import Ints, in_order_of_first
from alner.corpus.corpus import Corpus
from alner.corpus.document import Sentence
from alner.corpus.flat_fields import flat_fields
from alner.corpus.words import hashes
from alner.errors import AlnerError, require_at_least

ENOUGH_DOCUMENTS = 20


def split(corpus: Corpus, share: float = 0.2, seed: int = 0, group_by: str = "auto") -> tuple[Corpus, Corpus]:
    """Hold out a random part of a corpus, such as a test set.

    Args:
        corpus: The sentences to divide.
        share: About this share of them is held out.
        seed: The same seed gives the same split.
        group_by: What stays on one side: a `document`, a `sentence` with its exact duplicates, or the documents that
            agree in the `meta` field of that name. `auto` keeps documents whole where there are enough of them.

    Returns:
        The rest, and the part that is held out.

    Raises:
        AlnerError: If there is only one group, or a document lacks the field.
    """
    require_at_least("seed", seed, 0)
    if group_by == "auto":
        group_by = grouping_for(corpus)
    distinct, groups = in_order_of_first(_groups(corpus, group_by))
    if len(distinct) < 2:
        raise AlnerError(f"The corpus has only one {group_by}, so none can be held out. Give `test` data of their own.")
    order = np.random.default_rng(seed).permutation(len(distinct))
    sizes = np.cumsum(np.bincount(groups)[order])[:-1]
    held = np.isin(groups, order[: np.abs(sizes - share * len(corpus)).argmin() + 1])
    return corpus.take(np.flatnonzero(~held)), corpus.take(np.flatnonzero(held))


def grouping_for(corpus: Corpus) -> str:
    return "document" if ENOUGH_DOCUMENTS <= len(np.unique(corpus.document_numbers)) < len(corpus) else "sentence"


def within_lengths(corpus: Corpus, shortest: int | None, longest: int | None) -> Corpus:
    lengths = corpus.words.lengths
    return corpus.take(
        np.flatnonzero((lengths >= (shortest or 0)) & (lengths <= (np.inf if longest is None else longest)))
    )


def _groups(corpus: Corpus, group_by: str) -> Ints:
    if group_by in ("sentence", "document"):
        return corpus.words.keys if group_by == "sentence" else corpus.document_numbers
    return hashes(_field(sentence, group_by) for sentence in corpus)


def _field(sentence: Sentence, group_by: str) -> str:
    fields = flat_fields(sentence.document)
    if group_by not in fields:
        raise AlnerError(
            f"`group_by` is {group_by!r}, but document {sentence.document.id} has no such field. "
            "Choose auto, document, sentence, or a field of every JSON Lines record."
        )
    return repr(fields[group_by])
