"""Simulated annotators who make mistakes."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alner.corpus import Sentence, Span
from alner.corpus.document import to_characters, tokens_touching
from alner.errors import AlnerError


@dataclass(frozen=True)
class Annotator:
    """A simulated annotator. The first three rates are chances for each span, which gets one such mistake at most.

    Attributes:
        name: The `annotator` of their answers.
        miss: The span is left out.
        swap: It gets another of the corpus's types. With only one type, it stays right.
        shift: One of its edges moves by a token. If neither can, it stays right.
        spurious: The chance for each sentence that one or two tokens outside all entities are marked, with any type.
        accept: The chance that a wrong suggestion is kept, in place of the right spans that it overlaps.

    Raises:
        AlnerError: If a rate is not from 0 to 1, or the first three add up to over 1.

    Examples:
        >>> SimulatedOracle(train, annotators=[Annotator("careful"), Annotator("careless", miss=0.3, shift=0.1)])
    """

    name: str = ""
    miss: float = 0.0
    swap: float = 0.0
    shift: float = 0.0
    spurious: float = 0.0
    accept: float = 0.0

    def __post_init__(self) -> None:
        rates = self.miss, self.swap, self.shift
        if not (all(rate >= 0 for rate in rates) and sum(rates) <= 1 + 1e-9):
            raise AlnerError(f"`miss`, `swap` and `shift` are {rates}. Give chances from 0 that add up to 1 at most.")
        for name, rate in {"spurious": self.spurious, "accept": self.accept}.items():
            if not 0 <= rate <= 1:
                raise AlnerError(f"`{name}` is {rate}. Give a chance from 0 to 1.")

    def marks(
        self, sentence: Sentence, spans: Sequence[Span], types: Sequence[str], seed: int, suggested: Sequence[Span] = ()
    ) -> list[Span]:
        """Give their version of a `sentence`'s right `spans`, among the `types`, after seeing the `suggested` spans.

        It follows from the `seed`, the name and the sentence, so they repeat a mistake if they are asked again.
        """
        rng = np.random.default_rng([seed, zlib.crc32(f"{self.name} {sentence.id}".encode())])
        marked = list(spans)
        for span in spans:
            mistake = int(np.cumsum([self.miss, self.swap, self.shift]).searchsorted(rng.random(), side="right"))
            marked.remove(span)
            swapped = [span._replace(label=label) for label in types if label != span.label]
            choices = [[], swapped or [span], _shifted(sentence, span, marked) or [span], [span]][mistake]
            if choices:
                marked.append(choices[rng.integers(len(choices))])
        if rng.random() < self.spurious and types and (extents := _free_extents(sentence, [*spans, *marked])):
            marked.append(Span(*extents[rng.integers(len(extents))], types[int(rng.integers(len(types)))]))
        for wrong in (span for span in suggested if span not in spans):
            if rng.random() < self.accept:
                marked = [*(span for span in marked if not _overlaps(span, [wrong])), wrong]
        return sorted(marked)


def _free_extents(sentence: Sentence, taken: Sequence[Span]) -> list[tuple[int, int]]:
    """The stretches of one or two tokens that overlap none of these spans."""
    short = [Span(first, first + size, "") for size in (1, 2) for first in range(len(sentence) - size + 1)]
    return [span[:2] for span in to_characters(short, sentence.tokens) if not _overlaps(span, taken)]


def _overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(other.start < span.end and span.start < other.end for other in others)


def _shifted(sentence: Sentence, span: Span, others: Sequence[Span]) -> list[Span]:
    """The spans that differ from this one by a token at one edge, and overlap none of the others."""
    first, end = tokens_touching(sentence.tokens, span.start, span.end)
    edges = [(first - 1, end), (first + 1, end), (first, end - 1), (first, end + 1)]
    moved = to_characters([Span(a, b, span.label) for a, b in edges if 0 <= a < b <= len(sentence)], sentence.tokens)
    return [new for new in moved if not _overlaps(new, others)]
