"""Cross-validation: every example is judged by a model that has not seen its sentence."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from alner.arrays import Ints
from alner.policy import draws
from alner.taggers.base import Tagger
from alner.taggers.examples import Examples

_FOLDS = 5


def splits(folds: Ints, count: int) -> Iterator[tuple[Ints, Ints]]:
    """For each of `count` folds, yield its own rows and all others, given the fold of each row."""
    for fold in range(count):
        yield np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)


def cross_validate(tagger: Tagger, examples: Examples, rng: np.random.Generator) -> Iterator[tuple[Ints, Tagger]]:
    """Yield the rows of each of five folds, with a tagger like this one that was fitted afresh on the other rows.

    Repeats of a sentence share their fold. `tagger` is left as it is, and a yielded one is valid until the next.
    """
    model = tagger.unfitted()
    model.prepare(examples.words)
    distinct, places = np.unique(examples.words.keys, return_inverse=True)
    folds = np.argsort(draws.priorities(distinct, 0, "folds"))[places] % _FOLDS
    for rows, others in splits(folds, _FOLDS):
        if len(rows) and len(others):
            model.reset()
            model.fit(replace(examples.take(others), initial=None), rng)
            yield rows, model
