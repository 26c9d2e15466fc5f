"""A job from its input to its output. Finished parts wait in a hidden folder beside that, until all are there."""

import logging
import pickle
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import xxhash

from alner import tables
from alner.bulk import entity_tables
from alner.bulk.parts import SUMMARY, Part, Record, Task
from alner.bulk.processes import Work, tagged
from alner.certification import dial
from alner.corpus import Document
from alner.corpus.document import Kind
from alner.corpus.files.format import Format, Output, formats
from alner.corpus.files.losses import Holds
from alner.corpus.files.options import ReadOptions
from alner.corpus.files.source import Source
from alner.corpus.reading import Reading
from alner.corpus.redaction import Redaction, write_redacted
from alner.corpus.schemes import PLAIN, scheme_named
from alner.corpus.writing import format_for, write_output
from alner.errors import AlnerError, FileError, require_at_least, require_score
from alner.model_files import model_folder
from alner.storage import MODEL_FILE, MODEL_VERSION, make_private_folder, read_json, replacing

log = logging.getLogger(__name__)

ENTITIES = "entities"
"""The format with a row for each entity."""

_BATCH = 250_000  # characters
_SLOW_BATCH = 50_000  # for a model with an encoder


@dataclass(frozen=True)
class Job:
    """What `alner predict` is to do. Its options describe the fields."""

    model: Path
    source: Path
    output: Path
    reading: dict[str, Any]
    settings: dict[str, str]
    """For `load_model`."""
    to: str | None = None
    to_scheme: str = "IOB2"
    id_column: str | None = None
    min_probability: float = 0.0
    jobs: int = 1
    recall: float | None = None
    redaction: Redaction | None = None

    @property
    def as_entities(self) -> bool:
        return (self.to or "").lower() == ENTITIES


class Done(NamedTuple):
    """How far a job has come."""

    sentences: int = 0
    spans: int = 0
    note: str = ""
    """What the wanted recall costs."""


def run(job: Job, progress: Callable[[Done], None]) -> Done:
    """Write a job's output, whole or not at all. Parts that a killed run of the same job has left are used."""
    target = _checked_target(job)
    with model_folder(job.model) as folder:
        about = read_json(folder / MODEL_FILE, MODEL_VERSION)
        settings = about.get("settings", {})
        kind: Kind = "tags" if about.get("tagset", {}).get("scheme") == PLAIN else "spans"
        if kind == "tags" and job.redaction:
            raise AlnerError(
                "This model tags every token, so a redaction would leave nothing. Give one that finds spans."
            )
        if kind == "tags" and job.min_probability and not job.as_entities:
            raise AlnerError("This model tags every token, so --min-probability goes only with --to entities.")
        options = {"language": settings.get("language", "en")} | about.get("splitting", {"rules": 1}) | job.reading
        reading = Reading(job.source, ReadOptions(**options, exact_cells=target is None, defers_splitting=True))
        with_probabilities = Holds.DETAILS in (target.holds or Holds(0)) if target else job.as_entities
        setting = _setting(job, about.get("facts", {}))
        redaction = job.redaction and job.redaction.of_input(reading.source.columns, reading.source.text_column)
        task = Task(
            folder,
            tuple(job.settings.items()),
            job.source,
            reading.language,
            reading.source.splitting,
            job.as_entities,
            with_probabilities,
            job.min_probability,
            (setting["threshold"], setting["measure"] == "masked") if setting else None,
        )
        batches = _batches(_records(job, reading), _SLOW_BATCH if "encoder" in settings else _BATCH)
        with _parts_folder(job.output) as kept:
            recipe = repr((about, replace(task, model=Path())))
            parts, done = [], Done()
            for part in tagged(task, _work(batches, kept, recipe), job.jobs):
                parts.append(part)
                summary = part.summary()
                progress(done := Done(done.sentences + summary["sentences"], done.spans + summary["spans"]))
            if redaction:
                for message in write_redacted(_documents(parts), job.output, redaction):
                    log.warning("%s", message)
            elif target is None:
                types = (part.summary()["columns"] for part in parts)
                entity_tables.write_table(
                    [part.path for part in parts], types, done.spans, job.output, _has_concepts(about)
                )
            else:
                output = Output(job.output, _documents(parts), kind, task.language, job.to_scheme, is_predicted=True)
                _write_documents(parts, output, target)
    reading.notes.warn()
    return done._replace(note=dial.described(setting) if setting else "")


def _has_concepts(about: dict[str, Any]) -> bool:
    """Whether a saved model has a list of terms with ids."""
    return any(part.get("has_concepts") for part in about.get("parts", {}).values())


def _setting(job: Job, facts: dict[str, Any]) -> dial.Setting | None:
    """The setting of the model's dial for the wanted recall, which for a redaction is the masked one."""
    if job.recall is None:
        return None
    if job.min_probability:
        raise AlnerError("--min-probability would take back what --recall adds. Give one of them.")
    setting = dial.setting_for(facts.get("dial", []), job.recall, "masked" if job.redaction else "exact")
    dial.require_reached(setting)
    return setting


def _checked_target(job: Job) -> Format | None:
    """The output's format, or None for entities or a redaction. No fault in the options waits for the job's end."""
    require_at_least("--jobs", job.jobs, 1)
    require_score("--min-probability", job.min_probability or None, 0.8)
    scheme_named(job.to_scheme)
    if job.redaction:
        return None
    if not job.as_entities:
        return format_for(job.output, job.to)
    if job.output.suffix.lower() not in tables.SUFFIXES:
        raise FileError(job.output, f"a table of entities needs one of the endings {', '.join(tables.SUFFIXES)}.")
    return None


def _records(job: Job, reading: Reading) -> Iterator[Record]:
    for document in reading:
        if not job.as_entities and job.id_column is None:
            yield Record(document, None)
            continue
        row = reading.source.row
        if row is None or "format_version" in row:  # alner's own records also hold tokens and spans
            row = {"id": document.id, **document.meta}
        name = next((name for name in row if name.strip().lower() == (job.id_column or "id").strip().lower()), None)
        line = document.lines[0] if document.lines else None
        if name is None and job.id_column is not None:
            message = f"there is no column {job.id_column!r}. Set --id-column to one of: {', '.join(row) or 'none'}."
            raise reading.source.error(message, line)
        if job.as_entities:
            with reading.source.at(line):
                entity_tables.require_room(row, job.output)
            first = {"id": document.id} if name is None else {name: None}
            yield Record(document, first | row)
        else:
            given = row[name or ""]
            yield Record(document if given in (None, "") else replace(document, id=str(given)), None)


def _batches(records: Iterator[Record], characters: int) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record.document.text) + 1
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _work(batches: Iterator[list[Record]], folder: Path, recipe: str) -> Work:
    """A part is named by a hash of its batch and the `recipe`, so one from another input or model is never used."""
    has_said_so = False
    for number, records in enumerate(batches):
        batch = pickle.dumps(records)
        part = Part(folder / f"{number}-{xxhash.xxh3_128_hexdigest(recipe.encode() + batch)}.jsonl")
        is_there = part.summary_path.exists()
        if is_there and not has_said_so:
            log.warning("An earlier run of this job was cut off. What it has finished is used.")
            has_said_so = True
        yield None if is_there else batch, part


@contextmanager
def _parts_folder(output: Path) -> Iterator[Path]:
    """It stays if the job is cut off or fails, unless the input is at fault and no part is finished."""
    folder = output.with_name(f".{output.name}.parts")
    make_private_folder(folder)
    try:
        lock = filelock.FileLock(folder / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise FileError(output, "another job is writing this. Wait for it, or stop it.") from None
    try:
        with lock:
            yield folder
    except AlnerError:
        if any(folder.glob(f"*{SUMMARY}")):
            log.warning("What is tagged so far waits in %s, with your texts. Delete that if you give up.", folder)
        else:
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)


def _documents(parts: list[Part]) -> Iterator[Document]:
    for part in parts:
        yield from formats()["jsonl"].read(Source(part.path, ReadOptions()))


def _write_documents(parts: list[Part], output: Output, target: Format) -> None:
    if target.name != "jsonl" or output.path.suffix.lower() != ".jsonl":
        write_output(output, target)
        return
    with replacing(output.path) as draft, draft.open("wb") as file:
        file.writelines(part.path.read_bytes() for part in parts)
