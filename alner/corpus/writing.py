"""Writing documents in any format, and saying what it cannot hold."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from alner.corpus.corpus import Corpus
from alner.corpus.document import Document
from alner.corpus.files.format import Format, Output, formats
from alner.corpus.files.losses import Holds, Losses
from alner.corpus.files.text_file import suffix_of
from alner.corpus.reading import format_name
from alner.corpus.schemes import PLAIN, scheme_named
from alner.errors import AlnerError, FileError, require_choice
from alner.storage import user_path

log = logging.getLogger(__name__)

_FOLDERS = ("brat", "uima")


class Writable(Protocol):
    """Something that can be written as a document, such as a `Query`."""

    def to_document(self) -> Document: ...


def write(
    corpus: Corpus | Iterable[Document | Writable],
    path: str | Path,
    *,
    format: str | None = None,
    scheme: str = "IOB2",
    strict: bool = False,
    suggestions: bool = False,
) -> list[str]:
    """Write a corpus to a file, whole or not at all.

    Args:
        corpus: What to write: a corpus, some documents, or a learner's queries with any suggestions that they have.
        path: The file, or for some formats the folder.
        format: The format's name. The default is the one that the path's ending stands for.
        scheme: The tag scheme, for a format that has a tag on each token.
        strict: Whether it is an error if the format cannot hold some labels.
        suggestions: Whether queries get their suggestions in a format that cannot tell them from people's labels.

    Returns:
        A message for each kind of thing that the format could not hold. These are logged too.

    Raises:
        AlnerError: If the format is unknown, the file cannot be written, or `strict` finds a loss.
    """
    target = format_for(user_path(path), format)
    if not isinstance(corpus, Corpus):
        given = list(corpus)
        documents = [each if isinstance(each, Document) else each.to_document() for each in given]
        corpus = Corpus(documents if suggestions or documents == given else as_a_batch(documents, target))
    output = Output(user_path(path), corpus.whole_documents(), corpus.kind, corpus.language, scheme)
    return write_output(output, target, strict)


def as_a_batch(documents: Sequence[Document], format: Format) -> Sequence[Document]:
    """Take the suggestions off some documents that people are to label, unless the format keeps them apart.

    They would come back as people's labels, checked or not. Their types stay, since brat must be told which there are.
    """
    if Holds.PREDICTIONS in (format.holds or Holds(0)):
        return documents
    types = tuple(sorted({span.label for document in documents for span in document.spans}))
    return [replace(document.without_machines_labels(), known_types=types or None) for document in documents]


def format_for(path: Path, name: str | None) -> Format:
    writable = {own: each for own, each in formats().items() if each.holds is not None}
    if name is not None:
        require_choice("The format to write", format_name(name), sorted(writable))
    usual = next(
        (f for f in reversed(writable.values()) if suffix_of(path) in f.suffixes and f.name not in _FOLDERS), None
    )
    if chosen := writable[format_name(name)] if name else usual:
        if usual and usual.name in ("alner", "huggingface") and (chosen is not usual or path.suffix.lower() == ".gz"):
            raise FileError(path, f"a {suffix_of(path)} file holds only its own format, unpacked. Choose another name.")
        return chosen
    remedy = f"End it in .jsonl, .tsv, .csv, .conllu, .parquet or .alner, or set --to: {', '.join(sorted(writable))}."
    raise FileError(path, f"this name does not say which format to write. {remedy}")


def write_output(output: Output, format: Format, strict: bool = False) -> list[str]:
    assert format.holds is not None
    scheme, losses = scheme_named(output.scheme), output.losses
    if scheme == PLAIN and output.kind == "spans":
        raise AlnerError("Entities cannot be written as plain tags. Choose a scheme such as IOB2 or IO.")
    holds = format.holds | Holds.PREDICTIONS if output.is_predicted else format.holds  # who asks for them knows
    documents = losses.counting(output.documents, holds, output.kind, output.language)
    format.write(
        replace(output, scheme=scheme, documents=_refusing(documents, losses, output) if strict else documents)
    )
    for message in losses.messages():
        log.warning("%s: %s. JSON Lines holds everything.", output.path, message)
    return losses.messages()


def _refusing(documents: Iterable[Document], losses: Losses, output: Output) -> Iterator[Document]:
    yield from documents
    if lost := losses.messages(labels_only=True):
        raise FileError(output.path, f"nothing was written, since {'; '.join(lost)}. JSON Lines holds everything.")
