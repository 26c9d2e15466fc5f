"""The seed set: the sentences that are asked before there is a model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice, zip_longest
from typing import Protocol

from alner.arrays import Ints
from alner.corpus import Corpus, Sentence
from alner.errors import AlnerError, require_at_least
from alner.policy import draws

SAMPLE_SIZE = 500
"""The random sentences among which varied ones are sought."""
HITS_PER_NAME = 3

Search = Callable[[str], Iterable[tuple[int, Sentence]]]
"""Gives the rows and sentences that may hold a name, in the pool's order. It may give others too."""


class SeedSampler(Protocol):
    """Chooses what a learner asks until it has a model."""

    def __call__(self, pool: Corpus, free: Ints, seed: int) -> Sequence[int]:
        """Give rows of the pool, in the order in which to ask them.

        Args:
            pool: The learner's pool, without labels.
            free: The rows that can be asked. Any other row in the result is passed over.
            seed: The learner's, for whatever is random.
        """
        ...


class VariedSeed:
    """A seed set of sentences with many different words, and of sentences that hold some known names.

    Args:
        names: Examples of entities. Up to three sentences with each, from different documents, alternate with the
            varied ones. Letter case is ignored.
        size: The number of varied sentences.

    Examples:
        >>> learner = ActiveLearner(pool, seed_sampler=VariedSeed(["Wilson disease"]))
    """

    def __init__(self, names: Iterable[str] = (), size: int = 40) -> None:
        if isinstance(names, str):
            raise AlnerError("`names` must be a list of names. For one, write [name].")
        require_at_least("size", size, 0)
        self.names = tuple(names)
        self.size = size

    def __call__(self, pool: Corpus, free: Ints, seed: int) -> list[int]:
        rows = draws.sample(free, SAMPLE_SIZE, seed, "seed").tolist()
        return self.order({row: pool[row] for row in rows}, lambda name: enumerate(pool))

    def order(self, sample: Mapping[int, Sentence], search: Search) -> list[int]:
        """The seed set's rows, given a random sample by row and a way to search. This needs no pool in memory."""
        hits = _alternating(list(islice(_hits(name, search(name)), HITS_PER_NAME)) for name in self.names)
        return _alternating([hits, _varied(sample, self.size)])


def _varied(sample: Mapping[int, Sentence], size: int) -> list[int]:
    """Greedily, the sentences that bring the most new words for their length, and are neither scraps nor lists."""
    new_words = {row: {word.lower() for word in sentence.words if word.isalpha()} for row, sentence in sample.items()}
    costs = {row: 10 + len(sentence) ** 1.2 for row, sentence in sample.items()}
    chosen: list[int] = []
    while new_words and len(chosen) < size:
        best = max(new_words, key=lambda row: len(new_words[row]) / costs[row])
        chosen.append(best)
        covered = new_words.pop(best)
        new_words = {row: words - covered for row, words in new_words.items()}
    return chosen


def _hits(name: str, sentences: Iterable[tuple[int, Sentence]]) -> Iterator[int]:
    """The row of the first sentence with the name in each document."""
    matching = ((row, sentence) for row, sentence in sentences if name.lower() in sentence.text.lower())
    for _, in_document in groupby(matching, key=lambda hit: hit[1].document):
        yield next(in_document)[0]


def _alternating(lists: Iterable[Sequence[int]]) -> list[int]:
    """The first of each list, then the second of each, and so on, without repeats."""
    return list(dict.fromkeys(row for turn in zip_longest(*lists) for row in turn if row is not None))
