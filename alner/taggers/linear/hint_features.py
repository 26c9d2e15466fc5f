"""Hints as features of a linear CRF, whose weights start in the hint's favour and then follow the labels.

A token has a feature for the type of the hint's span that it is in, and one for its role there; or one for being in no
span; or none, if the hint has not judged its sentence. Every feature has a weight for every type, so a fit can also
learn that a hint confuses two types.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from alner.arrays import Bools, Floats, Ints, ranges
from alner.corpus.words import Words
from alner.hint import Hint
from alner.taggers.features import ABSENT, key_of, rows_of
from alner.taggers.linear.model import LinearModel

TYPE_BONUS = 6.0
"""What a hint's span adds to the score of its type, before any label."""
ROLE_BONUS = 1.5
"""What it adds to each token's role in it, which keeps its edges."""
OUTSIDE_PENALTY = 3.0
"""What an exhaustive hint takes from its types on a token outside its spans."""

LIST_DROPOUT = 0.5
"""The share of the training sentences in which a list's matches are hidden. A list may hold every name that was
labelled, and the model would then learn that no other name is an entity (Sutton, Sindelar and McCallum 2006)."""

_ROLES = "BIES"
_IN_IOB2 = {"E": "I", "S": "B"}
_NOT_JUDGED, _OUTSIDE, _FIRST_IN_A_SPAN = 0, 1, 2


def with_hints(words: Words, keys: Ints, hints: Sequence[Hint], hidden: Bools | None = None) -> tuple[Words, Ints]:
    """Split each word of the vocabulary by what the hints say of its tokens, and give each part their features.

    Args:
        words: The sentences.
        keys: The features of each word of their vocabulary.
        hints: The hints to read.
        hidden: In training, for each sentence, whether to treat it as not judged.

    Returns:
        The same sentences, in whose vocabulary a word may occur several times, and the features of that vocabulary.
    """
    for hint in hints:
        codes, labels = _codes(hint, words, hidden)
        in_spans = [(_key(hint, f"type {label}"), _key(hint, f"role {role}")) for label in labels for role in _ROLES]
        features = np.array([(ABSENT, ABSENT), (_key(hint, "outside"), ABSENT), *in_spans], dtype=np.int64)
        pairs, ids = np.unique(words.ids * len(features) + codes, return_inverse=True)
        word_ids, pair_codes = np.divmod(pairs, len(features))
        keys = np.hstack([keys[word_ids], features[pair_codes]])
        words = Words.flat([words.vocabulary[place] for place in word_ids.tolist()], ids, words.offsets, words.keys)
    return words, keys


def keys_with_a_prior(hints: Sequence[Hint]) -> Ints:
    """The features that a model needs even if no example has them."""
    return np.array([key for hint in hints for key, _, _ in _prior(hint, "BIOES")], dtype=np.int64)


def add_prior(model: LinearModel, flat: Floats, hints: Sequence[Hint], inherited: Ints | None = None) -> None:
    """Add to the weights what is believed of the hints before any label, except for `inherited` features."""
    sparse = model.view(flat).sparse
    for hint in hints:
        for key, part, weight in _prior(hint, model.tagset.scheme):
            if part in model.parts and (inherited is None or key not in inherited):
                row = rows_of(np.array([key]), model.features)[0]
                sparse[row, model.column_of(part)] += hint.trust * weight


def _prior(hint: Hint, scheme: str) -> list[tuple[int, str, float]]:
    """A feature's key, a part of the tags, and the weight between the two."""
    roles = {role: _IN_IOB2.get(role, role) if scheme == "IOB2" else role for role in _ROLES}
    prior = [(_key(hint, f"role {role}"), f"role {part}", ROLE_BONUS) for role, part in roles.items()]
    for label in hint.types or ():
        prior.append((_key(hint, f"type {label}"), f"type {label}", TYPE_BONUS))
        if hint.is_exhaustive:
            prior.append((_key(hint, "outside"), f"type {label}", -OUTSIDE_PENALTY))
    return prior


def _codes(hint: Hint, words: Words, hidden: Bools | None) -> tuple[Ints, list[str]]:
    """What a hint says of each token, as a number; and the types that those numbers count."""
    is_judged, spans, labels = hint.remembered(words)
    starts, ends, types = spans.T
    in_order, places = np.unique(labels, return_inverse=True)  # lest the order of reading change a fit's rounding
    first_codes = _FIRST_IN_A_SPAN + len(_ROLES) * places[types]
    codes = np.full(words.size, _OUTSIDE)
    codes[ranges(starts, ends - starts)] = np.repeat(first_codes + _ROLES.index("I"), ends - starts)
    codes[ends - 1] = first_codes + _ROLES.index("E")
    codes[starts] = first_codes + np.where(ends - starts == 1, _ROLES.index("S"), _ROLES.index("B"))
    if hidden is not None and not hint.is_exhaustive:
        codes[np.repeat(words.keys % 100 < 100 * LIST_DROPOUT, words.lengths)] = _OUTSIDE
    is_shown = is_judged if hidden is None else is_judged & ~hidden
    return np.where(np.repeat(is_shown, words.lengths), codes, _NOT_JUDGED), in_order.tolist()


def _key(hint: Hint, feature: str) -> int:
    return int.from_bytes(key_of(f"hint={hint.name!a} {feature!a}"), "little", signed=True)
