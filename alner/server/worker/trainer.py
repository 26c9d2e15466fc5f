"""One project's learner. All that it knows comes from the database, so it can be made again at any time."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import delete, func, update
from sqlalchemy.orm import Session

from alner.corpus import Sentence, Span, Words
from alner.errors import AlnerError
from alner.loop import Shortlist
from alner.loop.cascade import LARGE_POOL
from alner.loop.self_tagging.annotation import Question
from alner.server.projects import items
from alner.server.projects.importing import insert_all
from alner.server.projects.settings import Settings
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import Item, Model, Project, Training
from alner.server.worker import advice
from alner.server.worker.teaching import Pool, Teacher, place_of
from alner.settings import build_learner, compose
from alner.settings.command_line import literal
from alner.storage import Bundle
from alner.taggers.base import MODEL_FILE, MODEL_VERSION

PAUSE = 5.0
"""Seconds without an answer after which the model is brought up to date, however few labels are new."""
OWN_LABELS = 100
"""Sentences from which on a project's own model takes the place of the one that it started from."""

_MOST_QUEUED = 400
_SUGGESTED_PAGES = 20
_SLICE = 4096  # tokens that are encoded between two looks at the projects
_SAVE_EVERY = 60  # seconds, while answers keep coming


class Outdated(Exception):
    """The project has changed so that this trainer's work is of no use."""


class Trainer:
    def __init__(self, site: Site, project: Project) -> None:
        self._site, self._project, self.version = site, project, project.version
        self._activity: str | None = None
        self._tell("Reading the text")
        self._pool = Pool(site, project, cache_of(site, project))
        with site.reading() as db:
            rows = db.scalars(items.current(project).where(Item.role == "validation").with_only_columns(Item.row)).all()
            history = db.get_one(Training, project.id).summary.get("history", [])
        self._learner = learner = build_learner(
            self._settings(bool(rows)), self._pool.corpus, None, self._pool.at(sorted(rows)) if rows else None
        )
        learner.ledger.types, learner.monitor.history, learner.round = (), history, len(history)
        self._tell("Loading the tagger")
        learner.selector.model.load_resources()
        self._teacher = Teacher(site, self._pool, learner)
        self._is_borrowed = self._take_up_model()
        self._unprepared = self._slices()
        self._fitted_at, self._read_at = 0, int(history[-1]["sentences"]) if history else 0
        self._is_stale = self._is_unsaved = True
        self._changed_time, self._saved_time, self._handed_out = 0.0, 0.0, project.handed_out

    def step(self, project: Project) -> bool:
        """Do what is due, and say whether anything was."""
        self._project, batch = project, project.settings["batch_size"]
        if project.clock != self._teacher.clock and self._teacher.catch_up(project):
            self._is_stale, self._changed_time = True, time.monotonic() if self._fitted_at else self._changed_time
        has_paused = time.monotonic() - self._changed_time > PAUSE
        is_due = self._teacher.labels - self._fitted_at >= batch or (
            self._is_stale and (has_paused or self._is_running_dry(batch))
        )
        if is_due:
            self._fit(batch)
            self._refresh(batch)
        if self._is_unsaved and (has_paused or time.monotonic() - self._saved_time > _SAVE_EVERY):
            self._save_model()
        if self._prepare() or is_due:
            return True
        self._tell("")
        return False

    def _settings(self, monitors: bool) -> Any:
        settings = Settings(**self._project.settings)
        overrides = [
            *settings.overrides(),
            f"data.language={literal(self._project.language)}",
            f"loop.monitor={monitors}",
        ]
        if settings.tagger == "frozen_transformer_crf":
            overrides.append(f"model.cache_dir={literal(str(cache_of(self._site, self._project).resolve()))}")
        if "transformer" in settings.tagger and self._site.encoder:
            overrides.append(f"model.encoder={literal(self._site.encoder)}")
        return compose([*overrides, f"loop.cascade={settings.tagger != 'feature_crf'}"])

    def _take_up_model(self) -> bool:
        """Only its weights: a model from outside must not choose settings. Says whether it is the one to start from."""
        with self._site.reading() as db:
            start, own = (
                models.latest(db, self._project.id, "start"),
                models.latest(db, self._project.id, "trained", "restored"),
            )
        self._teacher.catch_up(self._project)
        is_borrowed = start is not None and self._teacher.labels < OWN_LABELS
        if model := start if is_borrowed else own:
            try:
                self._restore(model)
            except (AlnerError, KeyError, TypeError, ValueError) as error:
                self._learner.tagger.tagset = None
                if is_borrowed:
                    cause = str(error).partition(". ")[0]
                    raise AlnerError(
                        f"The model to start from does not fit this project's tagger or encoder ({cause}). "
                        "Give another, or choose another tagger, which drops it."
                    ) from None
        return is_borrowed

    def _restore(self, model: Model) -> None:
        with tempfile.TemporaryDirectory() as folder:
            models.unpack_stored(self._site, model, Path(folder))
            state = Bundle.read(Path(folder) / MODEL_FILE, MODEL_VERSION)
        former, types = self._project.former_types, self._project.types
        state.values["tagset"]["types"] = [
            t if t in types else types[former[t]] for t in state.values["tagset"]["types"]
        ]
        self._learner.tagger.restore(state)

    def _slices(self) -> Iterator[Words]:
        """A small pool is encoded bit by bit, and until it all is, a cascade selects."""
        pool, settings = self._pool.corpus, self._project.settings
        is_encoded = settings["tagger"] == "frozen_transformer_crf" and settings["strategy"] != "random"
        if is_encoded and self._project.kind == "active" and len(pool) <= LARGE_POOL:
            yield from pool.words.take(np.argsort(pool.words.lengths, kind="stable")).chunks(_SLICE)
            self._learner.selector.shortlist, self._is_stale = Shortlist(), True

    def _prepare(self) -> bool:
        if (words := next(self._unprepared, None)) is not None:
            self._tell("Encoding the text")
            self._learner.tagger.prepare(words)
        return words is not None

    def _is_running_dry(self, batch: int) -> bool:
        with self._site.reading() as db:
            waiting = items.current(self._project).where(Item.state == "open", Item.wanted == 0)
            return (
                self._project.kind == "active" and (db.scalar(waiting.with_only_columns(func.count())) or 0) < batch / 2
            )

    def _fit(self, batch: int) -> None:
        """The monitor's rules expect a batch between two readings."""
        learner, labels = self._learner, self._teacher.labels
        self._is_borrowed &= labels < OWN_LABELS
        self._tell("Training")
        if self._is_borrowed:
            learner.monitor.audit(learner.ledger.current())
        elif (size := len(learner.examples().items)) - self._read_at >= batch:
            learner.fit()
            self._read_at = size
        else:
            learner.selector.fit(learner.examples(), learner.rng("fit"))
            learner.monitor.audit(learner.ledger.current())
        self._fitted_at, self._is_stale, self._is_unsaved = labels, False, True
        summary = advice.summary(learner.monitor, learner.selector.utility.uses_model)
        with self._changing() as (db, project):
            db.execute(update(Training).where(Training.project_id == project.id).values(summary=summary, error=""))

    def _refresh(self, batch: int) -> None:
        """The queue is deep enough for three rounds at the present pace. Until a type is known, the seed stays."""
        learner, project = self._learner, self._project
        if not learner.tagger.is_fitted or not learner.tagger.fitted_tagset.types:
            return
        if project.kind == "plain":
            self._suggest_for_pages()
            return
        if not self._is_borrowed and self._teacher.labels < min(batch, 10):
            return
        self._tell("Selecting")
        size = min(max(2 * batch, 3 * (project.handed_out - self._handed_out)), _MOST_QUEUED)
        self._handed_out = project.handed_out
        learner.update()
        chosen = learner.pool.take(map(learner.ledger.row, learner.choose(size)))
        learner.monitor.note_selected(chosen.take(range(min(batch, len(chosen)))).words, learner.rng)
        learner.annotation.pose(learner.tagger, chosen, learner.rng("pose"))
        self._replace_queue(
            [self._item(*pair) for pair in zip(chosen, learner.tagger.spans(chosen), strict=True)]
            if len(chosen)
            else []
        )

    def _item(self, sentence: Sentence, spans: list[Span]) -> dict[str, Any]:
        asked, _, confidence = self._learner.annotation.questions.pop(sentence.id, Question())
        shown = {"suggested": self._stored(spans, sentence.start), "asked": items.shifted(asked, sentence.start)}
        return place_of(sentence) | shown | {"confidence": confidence or None}

    def _stored(self, spans: list[Span], shift: int) -> list[list[int]]:
        return [[start + shift, end + shift, self._project.types.index(label)] for start, end, label in spans]

    def _replace_queue(self, chosen: list[dict[str, Any]]) -> None:
        """Without what was handed out, or set aside, while they were being chosen."""
        with self._changing() as (db, project):
            untouched = Item.state == "open", Item.wanted == 0
            db.execute(delete(Item).where(Item.project_id == project.id, Item.epoch == project.epoch, *untouched))
            since = items.current(project).where(Item.changed > self._teacher.clock)
            taken = {
                row for rows in db.execute(since.with_only_columns(Item.row, Item.end_row)) for row in range(*rows)
            }
            free = (own for own in chosen if own["row"] not in taken)
            insert_all(
                db, Item, (items.fields(project, "chosen", "open", rank=rank, **own) for rank, own in enumerate(free))
            )

    def _suggest_for_pages(self) -> None:
        with self._site.reading() as db:
            waiting = items.current(self._project).where(
                Item.state == "open", Item.wanted == 0, Item.row < self._project.rows
            )
            pages = db.scalars(waiting.order_by(Item.rank, Item.number).limit(_SUGGESTED_PAGES)).all()
        for page in pages:
            sentences = self._pool.of(page)
            self._learner.tagger.prepare(sentences.words)
            found = zip(sentences, self._learner.tagger.spans(sentences), strict=True)
            spans = [span for sentence, own in found for span in self._stored(own, sentence.start)]
            with self._changing() as (db, project):
                db.execute(
                    update(Item)
                    .where(Item.project_id == project.id, Item.number == page.number, Item.wanted == 0)
                    .values(suggested=spans)
                )

    def _save_model(self) -> None:
        if self._learner.tagger.is_fitted and not self._is_stale:
            with tempfile.TemporaryDirectory() as folder:
                self._learner.tagger.save(folder)
                model = models.store(self._site, self._project.id, "trained", models.zipped(Path(folder)))
            try:
                with self._changing() as (db, _):
                    models.publish(db, model)
            except Outdated:
                with self._site.writing() as db:
                    db.execute(delete(Model).where(Model.id == model.id))
                raise
            models.prune(self._site, self._project.id)
            self._is_unsaved, self._saved_time = False, time.monotonic()

    @contextmanager
    def _changing(self) -> Iterator[tuple[Session, Project]]:
        with self._site.changing(self._project.id, ("live", "deleted")) as (db, project):
            if project.version != self.version:
                raise Outdated
            yield db, project

    def _tell(self, activity: str) -> None:
        if activity != self._activity:
            self._activity = activity
            with self._site.writing() as db:
                db.execute(update(Training).where(Training.project_id == self._project.id).values(activity=activity))


def cache_of(site: Site, project: Project) -> Path:
    return site.caches / f"{project.uid}-{project.purges}"
