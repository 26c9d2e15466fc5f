"""What a format cannot hold, counted as the documents pass."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Flag, auto

import numpy as np

from alner.corpus.alignment import covered, outermost
from alner.corpus.document import Document, Kind, tokens_touching, words_at
from alner.corpus.files.offsets import LABEL_FIELDS
from alner.corpus.flat_fields import flat_fields
from alner.corpus.segmentation import segment
from alner.errors import AlnerError


class Holds(Flag):
    """Besides words, flat spans, and that a whole document has no labels."""

    NESTING = auto()
    """Spans that overlap, or run over a sentence's end."""
    GAPS = auto()
    KNOWN_TYPES = auto()
    SELF_TAGS = auto()
    PREDICTIONS = auto()
    """That a document's spans are a machine's."""
    KIND = auto()
    WHITE_SPACE = auto()
    TOKENS = auto()
    IDS = auto()
    FIELDS = auto()
    DETAILS = auto()
    """Any further fields of a span."""
    ATTRIBUTES = auto()
    """Those, a span's concept and its note."""
    FRAGMENTS = auto()
    RELATIONS = auto()
    LEVELS = auto()
    """Spans that overlap, within a sentence."""


_FIELDS_HELD_BY = dict.fromkeys(("attributes", "concept", "note"), Holds.ATTRIBUTES) | {"gaps": Holds.FRAGMENTS}


class Losses:
    """A message has `{}` for its number."""

    def __init__(self) -> None:
        self.of_labels: Counter[str] = Counter()
        """After these, a tagger would learn something else, or be scored otherwise."""
        self.others: Counter[str] = Counter()

    def messages(self, labels_only: bool = False) -> list[str]:
        counts = self.of_labels + (Counter() if labels_only else self.others)
        return [message.format(f"{count:,}") for message, count in counts.items()]

    def counting(self, documents: Iterable[Document], holds: Holds, kind: Kind, language: str) -> Iterator[Document]:
        known: Counter[frozenset[str]] = Counter()
        types: set[str] = set()
        for number, document in enumerate(documents, 1):
            self._count_labels(document, ~holds, kind)
            self._count_others(document, ~holds, number, language)
            if Holds.KNOWN_TYPES not in holds:
                types.update(span.label for span in document.spans)
                known.update([] if document.known_types is None else [frozenset(document.known_types)])
            yield document
        unaware = sum(count for own, count in known.items() if not types.union(*known) <= own)
        self.of_labels["{} documents were labelled before a type was added, and will look free of it"] += unaware

    def _count_labels(self, document: Document, lacks: Holds, kind: Kind) -> None:
        count, spans = self.of_labels, document.spans
        if Holds.NESTING in lacks:
            inside = len(spans) - len(outermost(spans)) if Holds.LEVELS in lacks else 0
            count["{} spans overlap a longer one, and are left out"] += inside
            pieces = sum(len(sentence.spans) for sentence in document.sentences) - len(spans)
            count["spans are cut at {} sentence ends"] += pieces
        if Holds.RELATIONS in lacks:
            count["{} relations are left out"] += len(document.relations)
        for name, holder in _FIELDS_HELD_BY.items() if document.details and Holds.DETAILS in lacks else ():
            if holder in lacks:
                count[f"{{}} spans lose their {name}"] += sum(name in own for own in document.details.values())
        if Holds.GAPS in lacks and is_labelled(document):
            gaps = sum(bool(range(*tokens_touching(document.tokens, *gap))) for gap in document.unlabelled)
            count["{} unlabelled ranges will look free of entities"] += gaps
        if Holds.SELF_TAGS in lacks:
            count["{} self-tagged ranges will look like a person's work"] += len(document.provenance.self_tagged or ())
        if Holds.PREDICTIONS in lacks and document.provenance.is_machine:
            what = "twins' labels" if document.provenance.source == "twin" else "predictions"
            count[f"the {what} for {{}} documents will look like a person's work"] += 1
        if Holds.KIND in lacks and kind == "tags":
            self.others["{} tags will be read back as entities"] += len(spans)

    def _count_others(self, document: Document, lacks: Holds, number: int, language: str) -> None:
        count = self.others
        if Holds.NESTING in lacks:  # a format of tagged tokens
            count["{} documents have no token, and are left out"] += not len(document.tokens)
        if Holds.WHITE_SPACE in lacks:
            joined = " ".join(words_at(document.text, document.tokens))
            count["{} documents lose their exact white space"] += joined != document.text
        if Holds.TOKENS in lacks:
            count["{} documents lose their own tokens or sentences"] += not is_as_split(document, language)
        if Holds.IDS in lacks:
            count["{} documents lose their ids"] += document.id != str(number)
        if Holds.FIELDS in lacks:
            count["{} documents lose their further fields"] += bool(flat_fields(document).keys() - LABEL_FIELDS)
        if Holds.DETAILS in lacks:
            further = sum(bool(own.keys() - _FIELDS_HELD_BY.keys()) for own in document.details.values())
            count["{} spans lose their further fields, such as a probability"] += further


def is_labelled(document: Document) -> bool:
    return bool(document.spans) or not document.unlabelled or not covered(document.tokens, document.unlabelled).all()


def is_as_split(document: Document, language: str, given_tokens: bool = False) -> bool:
    """Whether its tokens and sentences are those that alner would find again."""
    try:
        tokens, breaks = segment(document.text, language, document.tokens if given_tokens else None)
    except AlnerError:
        return False
    return np.array_equal(tokens, document.tokens) and np.array_equal(breaks, document.breaks)
