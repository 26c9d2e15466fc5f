"""Reading and writing corpora. Each format has a module here."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

from alner.corpus.alignment import outermost
from alner.corpus.corpus import Corpus
from alner.corpus.formats.columns import read_columns, write_columns
from alner.corpus.formats.conllu import read_conllu
from alner.corpus.formats.huggingface import is_saved_dataset, read_saved_split
from alner.corpus.formats.jsonl import read_jsonl, write_jsonl
from alner.corpus.formats.options import ReadOptions, read_lines
from alner.corpus.schemes import scheme_named
from alner.corpus.segmentation import base_language
from alner.errors import FileError
from alner.storage import replacing, user_path

log = logging.getLogger(__name__)

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def read(
    path: str | Path,
    *,
    language: str = "en",
    encoding: str = "utf-8",
    scheme: str | None = None,
    token_column: int | str | None = None,
    tag_column: int | str | None = None,
) -> Corpus:
    """Read a column file, CoNLL-U, JSON Lines, or a split saved by `datasets`.

    The format, tag scheme and columns are recognised. Columns are chosen by name, or by number from 1.
    """
    path = user_path(path)
    corpus = _read(path, ReadOptions(base_language(language), encoding, scheme, token_column, tag_column))
    if not len(corpus):
        raise FileError(path, "the file has no sentences. Give one with text in it.")
    if nested := sum(len(document.spans) - len(outermost(document.spans)) for document in corpus.documents):
        log.warning("%s: %d spans overlap a longer one. Training and scoring leave them out.", path, nested)
    return _with_unique_ids(path, corpus)


def write(corpus: Corpus, path: str | Path, *, scheme: str = "IOB2") -> None:
    """Write JSON Lines if the name ends in `.jsonl`, and otherwise a column file in the given tag scheme."""
    path = user_path(path)
    if path.is_dir():
        raise FileError(path, "this is a folder. Give the name of a file to write.")
    if path.suffix.lower() == ".conllu":
        raise FileError(path, "alner does not write CoNLL-U. Give a name that ends in .tsv or .jsonl.")
    native = path.suffix.lower() in _JSON_SUFFIXES
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(write_jsonl(corpus) if native else write_columns(corpus, scheme_named(scheme)))


def _read(path: Path, options: ReadOptions) -> Corpus:
    if is_saved_dataset(path):
        return read_saved_split(path, options)
    if path.is_dir():
        raise FileError(path, "this is a folder. Give a file, or the folder of one split saved by `datasets`.")
    if not path.exists():
        raise FileError(path, f"there is no such file. Check the path; a relative one starts from {Path.cwd()}.")
    lines = read_lines(path, options.encoding)
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        raise FileError(path, "the file is empty. Give one with text in it.")
    if path.suffix.lower() == ".conllu":
        return read_conllu(path, lines, options)
    native = path.suffix.lower() in _JSON_SUFFIXES or first.startswith('{"')
    return read_jsonl(path, lines, options) if native else read_columns(path, lines, options)


def _with_unique_ids(path: Path, corpus: Corpus) -> Corpus:
    seen: Counter[str] = Counter()
    documents = []
    for document in corpus.documents:
        seen[document.id] += 1
        documents.append(
            replace(document, id=f"{document.id}~{seen[document.id]}") if seen[document.id] > 1 else document
        )
    if repeats := seen.total() - len(seen):
        log.warning("%s: %d documents repeat an earlier id, and get a number after theirs, such as ~2.", path, repeats)
    return Corpus(documents, corpus.kind, corpus.language)
