"""A name that is marked in a document is evidence for its other mentions there."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Span, Tagset, Words

Name = tuple[int, ...]
"""Its words, as places in the pool's vocabulary."""
Names = dict[int, dict[Name, str]]
"""By a document's number, the names that are marked in it, each with its type."""

_EVIDENCE = 3.0  # that is added to the log odds of a mention


def names_in(words: Words, documents: Ints, spans: Iterable[Iterable[Span]]) -> Names:
    """Collect the names of each sentence's spans, which count in tokens. `documents` has each sentence's number."""
    names: Names = defaultdict(dict)
    for document, offset, its_spans in zip(documents.tolist(), words.offsets.tolist(), spans, strict=False):
        for start, end, label in its_spans:
            names[document][tuple(words.ids[offset + start : offset + end].tolist())] = label
    return names


def for_mentions(words: Words, documents: Ints, names: Names, is_marked: np.ndarray, tagset: Tagset) -> Floats | None:
    """Give a score for each token and tag that favours the unmarked mentions of those names. None if there are none."""
    starting = defaultdict(list)
    for document in names.keys() & set(documents.tolist()):
        for name, label in names[document].items():
            starting[document * len(words.vocabulary) + name[0]].append((name, label))
    keys = np.repeat(documents, words.lengths) * len(words.vocabulary) + words.ids
    scores = None
    for first in np.flatnonzero(np.isin(keys, list(starting))).tolist():
        room = words.offsets[words.offsets.searchsorted(first, side="right")] - first
        for name, label in starting[int(keys[first])]:
            tokens = slice(first, first + len(name))
            is_mention = len(name) <= room and tuple(words.ids[tokens].tolist()) == name
            if is_mention and label in tagset.types and not is_marked[tokens].all():
                scores = np.zeros((words.size, len(tagset)), dtype=np.float32) if scores is None else scores
                scores[tokens] = np.maximum(
                    scores[tokens], tagset.pattern(len(name), label)[:-1] * _EVIDENCE / len(name)
                )
    return scores
