"""A project's stored hints in its learner, and what the lead is told of them."""

from collections import Counter
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from alner import registry
from alner.corpus.words import text_keys
from alner.errors import AlnerError
from alner.hints import Hint, HuggingFaceModel, LanguageModel, Predictor, Terms
from alner.hints.language_model import CALLS
from alner.loop import ActiveLearner, HintReport
from alner.server.models import hints
from alner.server.store import tables
from alner.server.worker.assignment import Assignment
from alner.server.worker.learners import Unusable, tagger_of
from alner.server.worker.pool import Pool
from alner.storage import Checkpoint


class ProjectHints:
    """Gives a learner the project's hints. One that cannot be used says why, and training goes on without it."""

    def __init__(self, assignment: Assignment, pool: Pool, learner: ActiveLearner) -> None:
        self._assignment = assignment
        self._pool = pool
        self._learner = learner
        self._in_use: dict[int, Hint] = {}  # by number
        self._stored_counts: Counter[str] = Counter()  # the language model's
        with assignment.site.reading() as db:
            stored = [(row, hints.state_of(row)) for row in hints.of_project(db, assignment.project.id)]
        for row, state in stored:
            assignment.tell(f"Loading the hint {row.name}")
            try:
                hint = self._opened(row, state)
                hint.load_resources()
                self._in_use[row.number] = learner.add_hint(hint)
            except AlnerError as error:
                self._store_report(row.number, {"problem": str(error)})

    @property
    def awaits_server(self) -> bool:
        """Whether a language model has failed, and is still to be tried again."""
        return any(hint.awaits_server for hint in self._language_models())

    def follow_settings(self) -> None:
        """A language model is asked with the present guidelines and types from now on."""
        project = self._assignment.project
        for hint in self._language_models():
            hint.guidelines = project.settings["guidelines"]
            hint.type_map = {name: name for name in project.types}

    def try_again(self) -> bool:
        """Try a language model that has failed, if that is due, and say whether it has recovered."""
        self.follow_settings()
        for hint in self._language_models():
            problem = hint.problem
            if hint.try_again():
                return True
            if hint.problem != problem:
                self.store_reports()
        return False

    def store_counts(self) -> None:
        """Keep what has come of a language model's calls, even if the project has changed since they were made."""
        for hint in self._language_models():
            if hint.counts != self._stored_counts:
                with self._assignment.site.writing() as db:
                    db.get(tables.Project, self._assignment.project.id, with_for_update={"key_share": True})  # the lock
                    self._add_counts(db, hint.counts)

    def store_reports(self) -> None:
        """Tell the lead how each hint is doing."""
        for number, report in zip(self._in_use, self._learner.hint_reports(), strict=True):
            self._store_report(number, _as_json(report))

    def _language_models(self) -> list[LanguageModel]:
        return [hint for hint in self._in_use.values() if isinstance(hint, LanguageModel)]

    def _opened(self, row: tables.Hint, state: Checkpoint) -> Hint:
        if row.kind == hints.LANGUAGE_MODEL:
            return self._language_model(row)
        type_map = hints.type_map_of(self._assignment.project, row)
        if not any(type_map.values()):
            raise AlnerError("None of its types stands for one of the project's yet. Choose those, and save them.")
        if tagger := state.part("tagger"):
            try:
                return Predictor(tagger_of(self._assignment, tagger), row.name, type_map)
            except Unusable as cause:
                raise AlnerError(f"It cannot be used on this server. {cause}. Give its predictions instead.") from None
        values = state.values | {"types": type_map, "device": self._assignment.site.device}
        hint: Hint = registry.hints[row.kind].restored(Checkpoint(values, state.arrays))
        if isinstance(hint, HuggingFaceModel):
            hint.cache_dir = self._assignment.cache
        if not isinstance(hint, Terms) and (exported := self._exported_before(row)):
            hint.learnt_from = text_keys(exported)
            hint.is_origin_presumed = True
        return hint

    def _exported_before(self, row: tables.Hint) -> list[str]:
        """The sentences whose labels had left the project when the hint came. Another tool may have learnt those."""
        project, log, answer = self._assignment.project, tables.LogEntry, tables.Answer
        with self._assignment.site.reading() as db:
            last = select(func.max(log.exported)).where(log.project_id == project.id, log.exported < row.number)
            before = answer.project_id == project.id, answer.number <= (db.scalar(last) or 0), answer.status != "draft"
            was_exported = np.zeros(project.rows, dtype=bool)
            for first, end in db.execute(select(answer.row, answer.end_row).where(*before)):
                was_exported[first:end] = True
        return [sentence.text for sentence in self._pool.where(was_exported)]

    def _language_model(self, row: tables.Hint) -> Hint:
        llm, agreed = self._assignment.site.llm, row.state["host"]
        if llm is None:
            raise AlnerError("The worker has no language model. Start it with --llm-url and --llm-model.")
        if llm.host != agreed:
            raise AlnerError(
                f"The language model is now at {llm.host}, and not at {agreed}, so nothing is sent. "
                "To use it there, agree to that."
            )
        project, cache = self._assignment.project, self._assignment.cache
        options = {"guidelines": project.settings["guidelines"], "budget": row.state["budget"], "cache_dir": cache}
        hint = LanguageModel(llm.url, llm.model, project.types, **options)
        hint.name = row.name
        hint.counts, self._stored_counts = Counter(row.counts), Counter(row.counts)
        hint.before_sending = partial(self._count_before_sending, hint)
        return hint

    def _count_before_sending(self, hint: LanguageModel, sentences: int) -> None:
        """So a budget holds across a crash, and nothing more is sent once the lead has removed the hint."""
        counts = hint.counts.copy()
        counts[CALLS] += sentences
        with self._assignment.changing() as (db, _):
            self._add_counts(db, counts)

    def _add_counts(self, db: Session, counts: Counter[str]) -> None:
        """Add what is new in them to the consent for this host, which the lead may have renewed meanwhile."""
        llm = hints.require_llm(self._assignment.site)
        for row in hints.of_project(db, self._assignment.project.id):
            if row.kind == hints.LANGUAGE_MODEL and row.state["host"] == llm.host:
                total = Counter(row.counts)
                total.update(counts)
                total.subtract(self._stored_counts)
                row.counts = dict(+total)
        self._stored_counts = counts.copy()

    def _store_report(self, number: int, report: dict[str, Any]) -> None:
        its_row = update(tables.Hint).filter_by(project_id=self._assignment.project.id, number=number)
        with self._assignment.changing() as (db, _):
            db.execute(its_row.values(report=report))


def _as_json(report: HintReport) -> dict[str, Any]:
    fields = {name: value for name, value in asdict(report).items() if name not in ("name", "counts")}
    return fields | {"examples": [match._asdict() for match in report.examples]}
