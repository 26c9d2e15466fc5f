"""Tagging one batch of documents, whose result is a part of the output."""

import json
import pickle
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from alner.bulk import entity_tables
from alner.corpus import Corpus, Document, Splitting
from alner.corpus.files.format import Output, formats
from alner.corpus.files.offsets import split_if_deferred
from alner.errors import AlnerError, FileError
from alner.storage import write_text

if TYPE_CHECKING:
    from alner.taggers import Tagger

SUMMARY = ".summary"
"""The ending of the file that marks a part as whole."""


@dataclass(frozen=True)
class Task:
    """What is the same for every batch of a job."""

    model: Path
    settings: tuple[tuple[str, str], ...]
    """For `load_model`."""
    source: Path
    language: str
    splitting: Splitting
    as_entities: bool
    with_probabilities: bool
    min_probability: float
    decoding: tuple[float | None, bool] | None
    """The fields of a `Decoding`, in place of the model's own."""


class Record(NamedTuple):
    """A document, with the user's own columns if the output is a table of entities."""

    document: Document
    columns: dict[str, Any] | None


class Part(NamedTuple):
    """A batch's result: JSON Lines of documents, or the columns of a table of entities."""

    path: Path

    @property
    def summary_path(self) -> Path:
        """It is written last, so a part is whole if this exists."""
        return self.path.with_suffix(SUMMARY)

    def summary(self) -> dict[str, Any]:
        """The numbers of its `sentences` and `spans`, and for a table the types of the values in its `columns`."""
        return json.loads(self.summary_path.read_bytes())


def tag(task: Task, batch: bytes, part: Part) -> None:
    """Write the part for a pickled list of `Record`."""
    records: list[Record] = pickle.loads(batch)
    documents = [_split(task, record.document) for record in records]
    tagger = loaded(task.model, task.settings, task.decoding)
    if not tagger.gives_probabilities and (task.as_entities or task.min_probability):
        raise AlnerError(f"The tagger {tagger.name} gives no probabilities. Choose another output, or another model.")
    if task.as_entities:
        summary = _write_entities(task, tagger, documents, [record.columns or {} for record in records], part.path)
    else:
        summary = _write_documents(task, tagger, documents, part.path)
    for hint in tagger.hints:
        hint.forget()
    sentences = sum(len(document.breaks) - 1 for document in documents)
    write_text(part.summary_path, json.dumps(summary | {"sentences": sentences}))


@lru_cache(maxsize=1)
def loaded(model: Path, settings: tuple[tuple[str, str], ...], decoding: tuple[float | None, bool] | None) -> "Tagger":
    """The model of the running job. Only the processes that tag load it, and with it torch."""
    from alner.taggers import load_model
    from alner.taggers.decoding import Decoding

    tagger = load_model(model, **dict(settings))
    if decoding:
        tagger.decoding = Decoding(*decoding)
    return tagger


def _split(task: Task, document: Document) -> Document:
    try:
        return split_if_deferred(document, task.language, task.splitting)
    except AlnerError as error:
        if task.source.is_dir():
            raise FileError(task.source, f"in {document.id}, {error}") from None
        raise FileError(task.source, str(error), document.lines[0]) from None


def _write_entities(
    task: Task, tagger: "Tagger", documents: list[Document], rows: list[dict[str, Any]], path: Path
) -> dict[str, Any]:
    from alner.taggers.predicting import entities_in

    rounded = (
        [e._replace(probability=round(e.probability, 4)).of_concept(e.concept) for e in each]
        for each in entities_in(tagger, documents)
    )
    found = [[entity for entity in entities if entity.probability >= task.min_probability] for entities in rounded]
    return {"spans": sum(map(len, found)), "columns": entity_tables.write_part(rows, found, path)}


def _write_documents(task: Task, tagger: "Tagger", documents: list[Document], path: Path) -> dict[str, Any]:
    labelled = tagger.label(Corpus(documents), task.with_probabilities or task.min_probability > 0).documents
    if task.min_probability:
        labelled = [_probable(document, task) for document in labelled]
    formats()["jsonl"].write(Output(path, labelled, tagger.kind, task.language, "IOB2"))
    return {"spans": sum(len(document.spans) for document in labelled)}


def _probable(document: Document, task: Task) -> Document:
    kept = {span: about for span, about in document.details.items() if about["probability"] >= task.min_probability}
    return replace(document, spans=tuple(sorted(kept)), details=kept if task.with_probabilities else {})
