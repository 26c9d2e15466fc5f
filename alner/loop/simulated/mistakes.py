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
    """A simulated annotator. Each rate is the chance of that mistake for each span, and a span gets one at most.

    Attributes:
        name: The `annotator` of their answers.
        miss: The span is left out.
        swap: It gets another of the corpus's types. With only one type, it stays right.
        shift: One of its edges moves by a token. If neither can, it stays right.

    Raises:
        AlnerError: If a rate is below 0, or the three add up to over 1.

    Examples:
        >>> SimulatedOracle(train, annotators=[Annotator("careful"), Annotator("careless", miss=0.3, shift=0.1)])
    """

    name: str = ""
    miss: float = 0.0
    swap: float = 0.0
    shift: float = 0.0

    def __post_init__(self) -> None:
        rates = self.miss, self.swap, self.shift
        if not (all(rate >= 0 for rate in rates) and sum(rates) <= 1 + 1e-9):
            raise AlnerError(f"`miss`, `swap` and `shift` are {rates}. Give chances from 0 that add up to 1 at most.")

    def marks(self, sentence: Sentence, spans: Sequence[Span], types: Sequence[str], seed: int) -> list[Span]:
        """Give their version of a `sentence`'s right `spans`, with one of the `types` for a swap.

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
        return sorted(marked)


def _shifted(sentence: Sentence, span: Span, others: Sequence[Span]) -> list[Span]:
    """The spans that differ from this one by a token at one edge, and overlap none of the others."""
    first, end = tokens_touching(sentence.tokens, span.start, span.end)
    edges = [(first - 1, end), (first + 1, end), (first, end - 1), (first, end + 1)]
    moved = to_characters([Span(a, b, span.label) for a, b in edges if 0 <= a < b <= len(sentence)], sentence.tokens)
    return [new for new in moved if not any(other.start < new.end and new.start < other.end for other in others)]
