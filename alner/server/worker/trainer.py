"""One project's learner. All that it knows comes from the database, so it can be made again at any time."""

import math
import tempfile
import time
from pathlib import Path

from sqlalchemy import delete

from alner import registry
from alner.errors import AlnerError
from alner.loop import ActiveLearner, Pacer
from alner.server.projects import holdouts
from alner.server.projects.managing import place_of_type
from alner.server.projects.sampling import seed_of
from alner.server.projects.settings import Settings
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import Model, Project, Training
from alner.server.worker import advice
from alner.server.worker.assignment import Assignment, Outdated
from alner.server.worker.pool import Pool
from alner.server.worker.queue import Queue
from alner.server.worker.teaching import Teacher
from alner.settings import build_learner, compose
from alner.settings.command_line import literal
from alner.storage import Checkpoint
from alner.taggers import Tagger
from alner.taggers.base import MODEL_FILE, MODEL_VERSION, parameters_of

PAUSE = 5.0
"""Seconds without an answer after which the model is brought up to date, however few labels are new."""

_SAVE_EVERY = 60  # seconds, while answers keep coming
_DONE = object()


class Trainer:
    """Teaches a learner a project's answers, and stores its models, its readings and its choice of sentences."""

    def __init__(self, site: Site, project: Project) -> None:
        self.assignment = Assignment(site, project)
        holdouts.replenish(site, project.id)  # an import may have been killed before it did
        self.assignment.tell("Reading the text")
        self._pool = Pool(site, project, self.assignment.cache)
        self.assignment.tell("Loading the tagger")
        self._learner = _learner_for(self.assignment, self._pool)
        self._teacher = Teacher(site, self._pool, self._learner)
        self._teacher.catch_up(project)
        self._take_up_models()
        self._queue = Queue(self.assignment, self._pool)
        self._pacer = Pacer(self._learner, project.settings["batch_size"], project.handed_out)
        self._encoding = self._pacer.encode_pool()
        self._fitted_at = 0  # the teacher's count of labels
        self._is_stale = True
        self._is_unsaved = True
        self._changed_time = -math.inf
        self._saved_time = -math.inf

    def step(self, project: Project) -> bool:
        """Do what is due, and say whether anything was."""
        self.assignment.project = project
        self._pacer.batch_size = batch = project.settings["batch_size"]
        self._catch_up(project)
        has_paused = time.monotonic() - self._changed_time > PAUSE
        has_batch = self._teacher.labels - self._fitted_at >= batch
        is_due = has_batch or (self._is_stale and (has_paused or self._queue.is_running_dry(batch)))
        if is_due:
            self._fit()
            self._refresh_queue()
        if self._is_unsaved and (has_paused or time.monotonic() - self._saved_time > _SAVE_EVERY):
            self._save_model()
        is_encoding = project.kind == "active" and next(self._encoding, _DONE) is not _DONE
        if is_encoding:
            self.assignment.tell("Encoding the text")
        elif not is_due:
            self.assignment.tell("")
        return is_due or is_encoding

    def _catch_up(self, project: Project) -> None:
        if more := self._pool.grow(project):
            holdouts.replenish(self.assignment.site, project.id)
            self._learner.extend(more)
            self._encoding = self._pacer.encode_pool()
            self._is_stale = True
        if (more or project.clock != self._teacher.clock) and self._teacher.catch_up(project):
            self._is_stale = True
            self._changed_time = time.monotonic()

    def _take_up_models(self) -> None:
        """Build on the model to start from, and go on from the project's last one."""
        project = self.assignment.project
        with self.assignment.site.reading() as db:
            history = db.get_one(Training, project.id).summary.get("history", [])
            start = models.latest(db, project.id, "start")
            last = models.latest(db, project.id, "trained", "restored")
        if start:
            if isinstance(tagger := self._opened(start), Exception):
                raise AlnerError(
                    f"The model to start from does not fit this project's encoder ({str(tagger).partition('. ')[0]}). "
                    "Give another, or choose another tagger, which drops it."
                )
            self._learner.start_from(tagger)
        warm = self._opened(last) if last and not (start and start.at > last.at) else None
        self._learner.resume(history, warm if isinstance(warm, Tagger) else None)

    def _opened(self, model: Model) -> Tagger | Exception:
        """The project's tagger with a stored model's weights, or why not. A model from outside chooses no setting."""
        project, tagger = self.assignment.project, self._learner.tagger.unfitted()
        try:
            with tempfile.TemporaryDirectory() as folder:
                models.unpack_stored(self.assignment.site, model, Path(folder))
                state = Checkpoint.read(Path(folder) / MODEL_FILE, MODEL_VERSION)
            tagset = state.values["tagset"]
            tagset["types"] = [project.types[place_of_type(project, name)] for name in tagset["types"]]
            tagger.restore(state)
        except (AlnerError, KeyError, TypeError, ValueError) as error:
            return error
        return tagger

    def _fit(self) -> None:
        labels = self._teacher.labels
        self.assignment.tell("Training")
        self._pacer.fit()
        self._fitted_at = labels
        self._is_stale = False
        self._is_unsaved = True
        self.assignment.report(summary=advice.summary(self._learner.monitor, self._learner.selects_by_model), error="")

    def _refresh_queue(self) -> None:
        project, tagger = self.assignment.project, self._learner.tagger
        if not tagger.is_fitted:
            return
        if project.kind == "plain":
            self._queue.suggest_for_pages(tagger)
            return
        self.assignment.tell("Selecting")
        if (queries := self._pacer.queue(project.handed_out)) is not None:
            self._queue.replace(queries, self._teacher.clock)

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
        self._is_unsaved = False
        self._saved_time = time.monotonic()


def _learner_for(assignment: Assignment, pool: Pool) -> ActiveLearner:
    """From the same settings as a simulation with `experiment=project`."""
    site, project = assignment.site, assignment.project
    settings = Settings(**project.settings)
    overrides = ["experiment=project", f"seed={seed_of(project)}", f"data.language={literal(project.language)}"]
    overrides += settings.overrides()
    arguments = parameters_of(registry.taggers[settings.tagger])
    if "cache_dir" in arguments:
        overrides.append(f"++model.cache_dir={literal(str(assignment.cache.resolve()))}")
    if "encoder" in arguments and site.encoder:
        overrides.append(f"++model.encoder={literal(site.encoder)}")
    learner = build_learner(compose(overrides), pool.corpus, types=project.types)
    learner.suggest = True
    learner.load_resources()
    return learner
