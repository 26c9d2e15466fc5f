"""Labels for repeated sentences. A sentence that nobody has labelled gets those of a twin: one with the same text."""

from dataclasses import replace

from alner.corpus import Document, Provenance, Sentence
from alner.labels.matching import transferred
from alner.labels.schema import Labels

SOURCE = "twin"


def from_twin(sentence: Sentence, labels: Labels, twins_text: str) -> Document:
    """Give a sentence as a document, with the labels that people gave to a matching text.

    The labels are derived: they are never stored or trained on, and the document's provenance says so.
    """
    own = replace(transferred(labels, twins_text, sentence.text), self_tags=None, suggested=())
    return own.on(sentence.alone(), Provenance(SOURCE))
