"""Documents, spans, tag schemes, segmentation and file formats."""

from alner.corpus.corpus import Corpus
from alner.corpus.document import Document, Relation, Sentence, Span
from alner.corpus.formats.huggingface import read_dataset
from alner.corpus.layers import join
from alner.corpus.provenance import MACHINE_SOURCES, Provenance
from alner.corpus.reading import read
from alner.corpus.splits import split
from alner.corpus.splitting import Splitting
from alner.corpus.tagset import Tagset
from alner.corpus.words import Words
from alner.corpus.writing import write

__all__ = [
    "MACHINE_SOURCES",
    "Corpus",
    "Document",
    "Provenance",
    "Relation",
    "Sentence",
    "Span",
    "Splitting",
    "Tagset",
    "Words",
    "join",
    "read",
    "read_dataset",
    "split",
    "write",
]
