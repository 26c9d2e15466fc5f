"""One project's learner. All that it knows comes from the database, so it can be made again at any time."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sqlalchemy import delete

from alner.corpus import Words
from alner.errors import AlnerError
from alner.loop import ActiveLearner, Shortlist
from alner.loop.cascade import LARGE_POOL
from alner.server.projects import items
from alner.server.projects.managing import place_of_type
from alner.server.projects.settings import Settings
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import Item, Model, Project, Training
from alner.server.worker import advice
from alner.server.worker.assignment import Assignment, Outdated
from alner.server.worker.queue import Queue
from alner.server.worker.teaching import Pool, Teacher
from alner.settings import build_learner, compose
from alner.settings.command_line import literal
from alner.storage import Checkpoint
from alner.taggers.base import MODEL_FILE, MODEL_VERSION

PAUSE = 5.0
"""Seconds without an answer after which the model is brought up to date, however few labels are new."""
OWN_LABELS = 100
"""Sentences from which on a project's own model takes the place of the one that it started from."""

_MIN_TO_CHOOSE = 10  # labelled sentences
_SLICE = 4096  # tokens that are encoded between two looks at the projects
_SAVE_EVERY = 60  # seconds, while answers keep coming


class Trainer:
    def __init__(self, site: Site, project: Project) -> None:
        self.assignment = assignment = Assignment(site, project)
        assignment.tell("Reading the text")
        pool = Pool(site, project, assignment.cache)
        assignment.tell("Loading the tagger")
        self._learner = learner = _learner_for(assignment, pool)
        self._teacher, self._queue = Teacher(site, pool, learner), Queue(assignment, pool, learner)
        self._teacher.catch_up(project)
        self._is_borrowed = self._take_up_model()
        self._unprepared = self._slices()
        self._fitted_at, self._read_at = 0, learner.monitor.history[-1]["sentences"] if learner.round else 0
        self._is_stale = self._is_unsaved = True
        self._changed_time = self._saved_time = -np.inf

    def step(self, project: Project) -> bool:
        """Do what is due, and say whether anything was."""
        self.assignment.project, batch = project, project.settings["batch_size"]
        if project.clock != self._teacher.clock and self._teacher.catch_up(project):
            self._is_stale, self._changed_time = True, time.monotonic()
        has_paused = time.monotonic() - self._changed_time > PAUSE
        has_batch = self._teacher.labels - self._fitted_at >= batch
        if is_due := has_batch or (self._is_stale and (has_paused or self._queue.is_running_dry(batch))):
            self._fit(batch)
            self._refresh(batch)
        if self._is_unsaved and (has_paused or time.monotonic() - self._saved_time > _SAVE_EVERY):
            self._save_model()
        if (words := next(self._unprepared, None)) is not None:
            self.assignment.tell("Encoding the text")
            self._learner.tagger.prepare(words)
        elif not is_due:
            self.assignment.tell("")
        return is_due or words is not None

    def _take_up_model(self) -> bool:
        """Says whether it is the one to start from. An own one that no longer fits is only a lost warm start."""
        project = self.assignment.project
        with self.assignment.site.reading() as db:
            start, own = models.latest(db, project.id, "start"), models.latest(db, project.id, "trained", "restored")
        is_borrowed = start is not None and self._teacher.labels < OWN_LABELS
        try:
            if model := start if is_borrowed else own:
                self._restore(model)
        except (AlnerError, KeyError, TypeError, ValueError) as error:
            self._learner.tagger.tagset = None
            if is_borrowed:
                raise AlnerError(
                    f"The model to start from does not fit this project's encoder ({str(error).partition('. ')[0]}). "
                    "Give another, or choose another tagger, which drops it."
                ) from None
        return is_borrowed

    def _restore(self, model: Model) -> None:
        """Only its weights: a model from outside must not choose settings."""
        with tempfile.TemporaryDirectory() as folder:
            models.unpack_stored(self.assignment.site, model, Path(folder))
            state = Checkpoint.read(Path(folder) / MODEL_FILE, MODEL_VERSION)
        project, tagset = self.assignment.project, state.values["tagset"]
        tagset["types"] = [project.types[place_of_type(project, name)] for name in tagset["types"]]
        self._learner.tagger.restore(state)

    def _slices(self) -> Iterator[Words]:
        """A small pool is encoded bit by bit, and until it all is, a cascade selects."""
        words, project = self._learner.pool.words, self.assignment.project
        is_encoded = project.settings["tagger"] == "frozen_transformer_crf" and project.settings["strategy"] != "random"
        if is_encoded and project.kind == "active" and len(words) <= LARGE_POOL:
            yield from words.take(np.argsort(words.lengths, kind="stable")).chunks(_SLICE)
            self._learner.selector.shortlist = Shortlist()

    def _fit(self, batch: int) -> None:
        """The monitor's rules expect a batch between two readings."""
        learner, labels = self._learner, self._teacher.labels
        self._is_borrowed &= labels < OWN_LABELS
        self.assignment.tell("Training")
        examples = learner.examples()
        if not self._is_borrowed and len(examples.items) - self._read_at >= batch:
            learner.fit()
            self._read_at = len(examples.items)
        else:
            if not self._is_borrowed:
                learner.selector.fit(examples, learner.rng("fit"))
            learner.monitor.audit(learner.ledger.current())
        self._fitted_at, self._is_stale, self._is_unsaved = labels, False, True
        self.assignment.report(summary=advice.summary(learner.monitor, learner.selector.utility.uses_model), error="")

    def _refresh(self, batch: int) -> None:
        """Until the model knows a type, the seed stays."""
        if (tagset := self._learner.tagger.tagset) is None or not tagset.types:
            return
        if self.assignment.project.kind == "plain":
            self._queue.suggest_for_pages()
        elif self._is_borrowed or self._teacher.labels >= min(batch, _MIN_TO_CHOOSE):
            self.assignment.tell("Selecting")
            self._queue.choose(batch, self._teacher.clock)

    def _save_model(self) -> None:
        if not self._learner.tagger.is_fitted or self._is_stale:
            return
        site, project = self.assignment.site, self.assignment.project
        with tempfile.TemporaryDirectory() as folder:
            self._learner.tagger.save(folder)
            model = models.store(site, project.id, "trained", models.zipped(Path(folder)))
        try:
            with self.assignment.changing() as (db, _):
                models.publish(db, model)
        except Outdated:  # perhaps by a purge
            with site.writing() as db:
                db.execute(delete(Model).where(Model.uid == model.uid))
            raise
        models.prune(site, project.id)
        self._is_unsaved, self._saved_time = False, time.monotonic()


def _learner_for(assignment: Assignment, pool: Pool) -> ActiveLearner:
    """From the same settings as a simulation's, with the project's validation set and its readings so far."""
    site, project = assignment.site, assignment.project
    with site.reading() as db:
        set_aside = items.current(project).where(Item.role == "validation").with_only_columns(Item.row)
        rows = sorted(db.scalars(set_aside))
        history = db.get_one(Training, project.id).summary.get("history", [])
    settings = Settings(**project.settings)
    overrides = [*settings.overrides(), f"data.language={literal(project.language)}", f"loop.monitor={bool(rows)}"]
    overrides.append(f"loop.cascade={settings.tagger != 'feature_crf'}")
    if settings.tagger == "frozen_transformer_crf":
        overrides.append(f"model.cache_dir={literal(str(assignment.cache.resolve()))}")
    if "transformer" in settings.tagger and site.encoder:
        overrides.append(f"model.encoder={literal(site.encoder)}")
    learner = build_learner(compose(overrides), pool.corpus, validation=pool.at(rows) if rows else None)
    learner.ledger.types, learner.monitor.history, learner.round = (), history, len(history)
    learner.selector.model.load_resources()
    return learner
