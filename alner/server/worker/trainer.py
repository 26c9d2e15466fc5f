"""One project's learner. All that it knows comes from the database, so it can be made again at any time."""

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from sqlalchemy import delete

from alner.errors import AlnerError
from alner.loop import Pacer
from alner.server.models import freshness
from alner.server.projects import goals
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import Finishing, Model, Project, Training
from alner.server.text import holdouts
from alner.server.worker import advice
from alner.server.worker.assignment import Assignment, Outdated
from alner.server.worker.finishing import GoalKeeper
from alner.server.worker.flagging import flag_if_wanted
from alner.server.worker.hints import ProjectHints
from alner.server.worker.learners import learner_for, opened, start_model
from alner.server.worker.pool import Pool
from alner.server.worker.queue import Queue
from alner.server.worker.restarting import queue_by_saved_model
from alner.server.worker.suggesting import PageSuggestions, renew_suggestions
from alner.server.worker.teaching import Teacher
from alner.taggers import Tagger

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
        with site.reading() as db:
            goal = goals.goal_of(project, db.get(Finishing, project.id))
        self._learner = learner_for(self.assignment, self._pool.corpus, goal)
        self._teacher = Teacher(site, self._pool, self._learner)
        self._queue = Queue(self.assignment, self._pool)
        if (saved := self._take_up_models()) and goal is None:
            queue_by_saved_model(self.assignment, self._pool, self._queue, saved)
        self.assignment.report(encoder=self._encoder)
        self._hints = ProjectHints(self.assignment, self._pool, self._learner)
        self._asking: Iterator[None] | None = None
        self._teacher.catch_up(project)
        self._goal_keeper = GoalKeeper(self.assignment, self._pool, self._learner)
        self._fits = 0
        self._suggestions = PageSuggestions(self.assignment, self._pool, self._learner)
        self._pacer = Pacer(self._learner, project.settings["batch_size"], project.handed_out)
        self._encoding = self._pacer.encode_pool()
        self._fitted_at = 0  # the teacher's count of labels
        self._is_stale = True
        self._is_unsaved = True
        self._saved: Model | None = None
        self._changed_time = -math.inf
        self._saved_time = -math.inf

    def step(self, project: Project) -> bool:
        """Do what is due, and say whether anything was."""
        self.assignment.project = project
        try:
            return self._step(project)
        finally:
            self._hints.store_counts()

    @property
    def awaits_server(self) -> bool:
        """Whether a hint's server has failed, so that later steps have work even if nothing more happens."""
        return self._hints.awaits_server

    def _step(self, project: Project) -> bool:
        self._pacer.batch_size = batch = project.settings["batch_size"]
        self._catch_up(project)
        if self._hints.try_again():
            self._pacer = Pacer(self._learner, batch, project.handed_out)  # or the queue from without it would stay
            self._is_stale = True
        has_paused = time.monotonic() - self._changed_time > PAUSE
        has_batch = self._teacher.labels - self._fitted_at >= batch
        is_due = has_batch or (self._is_stale and (has_paused or self._queue.is_running_dry(batch)))
        if (is_due or self._asking) and self._ask_hints():
            return True
        if is_due:
            self._fit()
        self._goal_keeper.store(self._teacher.clock, self._fits)
        if is_due and self._fits == 1 and project.revised:  # a trainer is made anew when the hints change
            renew_suggestions(self.assignment, self._pool, self._learner)
        if is_due:
            self._refresh_queue()
            self._hints.store_reports()
        if self._is_unsaved and (has_paused or time.monotonic() - self._saved_time > _SAVE_EVERY):
            self._save_model()
        self._note_what_is_seen()
        is_preparing = flag_if_wanted(self.assignment, self._pool, self._learner) or self._prepare(project)
        if not is_due and not is_preparing:
            self.assignment.tell("")
        return is_due or is_preparing

    @property
    def is_behind(self) -> bool:
        """Whether a fit or the saving of its model is still to come, even if nothing more happens."""
        return self._is_stale or self._is_unsaved

    @property
    def _encoder(self) -> dict[str, str] | None:
        return models.encoder_in(self._learner.tagger.settings())

    def _ask_hints(self) -> bool:
        """Have costly hints read a few of the sentences that the next fit needs, and say whether any were left."""
        self._hints.follow_settings()
        self._asking = self._asking or self._learner.engine.prepare_hints()
        if next(self._asking, _DONE) is _DONE:
            self._asking = None
            return False
        self.assignment.tell("Asking the hints")
        return True

    def _prepare(self, project: Project) -> bool:
        """Do a slice of the work on text that nobody has been given yet, and say whether there was any."""
        if project.kind == "active":
            if is_encoding := next(self._encoding, _DONE) is not _DONE:
                self.assignment.tell("Encoding the text")
            return is_encoding
        if is_suggesting := self._suggestions.go_on():
            self.assignment.tell("Making suggestions")
        return is_suggesting

    def _note_what_is_seen(self) -> None:
        """While no label changes, the saved model has seen all that holds, however far the project's clock goes."""
        saved = self._saved
        if saved and not self.is_behind and saved.clock != self._teacher.clock:
            saved.clock = self._teacher.clock
            with self.assignment.changing() as (db, _):
                models.publish(db, saved, clock=saved.clock)

    def _catch_up(self, project: Project) -> None:
        if more := self._pool.grow(project):
            holdouts.replenish(self.assignment.site, project.id)
            self._learner.extend(more)
            self._encoding = self._pacer.encode_pool()
            self._is_stale = True
        if (more or project.clock != self._teacher.clock) and self._teacher.catch_up(project):
            self._is_stale = True
            self._changed_time = time.monotonic()

    def _take_up_models(self) -> Tagger | None:
        """Build on the model to start from, and go on from the project's last one.

        Returns:
            That last model, unless it may have learnt from labels that were taken back since.
        """
        project = self.assignment.project
        with self.assignment.site.reading() as db:
            history = db.get_one(Training, project.id).summary.get("history", [])
            if project.revised:  # readings of more labels than there are now would hold up the next ones
                labelled = freshness.trained_on(db, project)
                history = list(takewhile(lambda point: point["sentences"] <= labelled, history))
            start = models.latest(db, project.id, "start")
            last = models.latest(db, project.id, *models.AT_WORK)
        if initial := start_model(self.assignment):
            self._learner.start_from(initial)
        is_later = last and not (start and start.at > last.at)
        saved = self._warm_start(last) if last and is_later else None
        self._learner.engine.resume(history, saved)
        return None if last and freshness.is_revised_since(project, last) else saved

    def _warm_start(self, last: Model) -> Tagger | None:
        """The last model, unless the tagger has been changed since. It only saves time."""
        if last.tagger not in (None, self._learner.tagger.name):
            return None
        with suppress(AlnerError):
            if (tagger := opened(self.assignment, last)).name == self._learner.tagger.name:
                return tagger
        return None

    def _fit(self) -> None:
        labels = self._teacher.labels
        self.assignment.tell("Training")
        if self._learner.engine.choose_encoder():
            self._encoding = self._pacer.encode_pool()
            next(self._encoding, None)  # from this step on, nothing waits for the whole pool's vectors
        self._pacer.fit()
        self._fitted_at = labels
        self._fits += 1
        self._is_stale = False
        self._is_unsaved = True
        self.assignment.report(summary=advice.summary(self._learner), error="", encoder=self._encoder)

    def _refresh_queue(self) -> None:
        project = self.assignment.project
        if not self._learner.engine.has_model and self._learner.goal is None:
            return
        if project.kind == "plain":
            self._suggestions.after_fit()
            return
        self.assignment.tell("Selecting")
        if (queries := self._pacer.queue(project.handed_out)) is not None:
            self._queue.replace(queries, self._teacher.clock, may_be_labelled=self._learner.goal is not None)

    def _save_model(self) -> None:
        if self._is_stale:
            return
        site, project = self.assignment.site, self.assignment.project
        self.assignment.tell("Training")
        self._learner.finish()
        errors = self._learner.audit_errors() if self._learner.monitor.judged else None
        self.assignment.report(summary=advice.summary(self._learner), errors=errors)
        if not self._learner.tagger.is_fitted:  # any earlier model has learnt from labels that were all taken back
            with self.assignment.changing() as (db, _):
                db.execute(delete(Model).where(Model.project_id == project.id, Model.origin.in_(models.AT_WORK)))
            self._saved = None
            self._is_unsaved = False
            return
        with tempfile.TemporaryDirectory() as folder:
            self._learner.tagger.save(folder)
            model = models.store(site, project.id, "trained", models.zipped(Path(folder)))
        try:
            with self.assignment.changing() as (db, _):
                about = {"tagger": self._learner.tagger.name, "encoder": self._encoder, "clock": self._teacher.clock}
                models.publish(db, model, **about)
        except Outdated:  # perhaps by a purge
            with site.writing() as db:
                db.execute(delete(Model).where(Model.uid == model.uid))
            raise
        models.prune(site, project.id)
        self._saved = model
        self._is_unsaved = False
        self._saved_time = time.monotonic()
