"""The pretrained encoders that alner uses unless it is told otherwise. Naming them loads no torch."""

from typing import NamedTuple


class KnownEncoder(NamedTuple):
    """An encoder on the Hugging Face Hub.

    Attributes:
        name: Its name there.
        megabytes: The size of its download.
        work: The arithmetic of the layers that a frozen tagger reads, as a multiple of the default encoder's.
    """

    name: str
    megabytes: int
    work: int


AUTO = "auto"
"""As an encoder's name: the best of some candidates, by cross-validation."""

_ENGLISH = (
    KnownEncoder("intfloat/e5-small-v2", 134, 1),
    KnownEncoder("FacebookAI/roberta-base", 502, 4),
    KnownEncoder("dslim/bert-base-NER", 434, 4),
)
_MULTILINGUAL = (
    KnownEncoder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 480, 1),
    KnownEncoder("FacebookAI/xlm-roberta-base", 1130, 4),
)


def candidates_for(language: str) -> tuple[KnownEncoder, ...]:
    """Return the encoders that `auto` compares for a language. The first is the default."""
    return _ENGLISH if language == "en" else _MULTILINGUAL
