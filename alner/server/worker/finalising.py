"""A project's final model, from every label that holds."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from alner import shipping
from alner.corpus import Corpus
from alner.hints import LanguageModel
from alner.policy.encoders import candidates_for
from alner.server.labels import changes, documents
from alner.server.models import final_models
from alner.server.projects import languages
from alner.server.projects.settings import Settings
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import FinalFit, Model, Project, Training
from alner.server.text import holdouts
from alner.server.text.samples import seed_of
from alner.server.worker.assignment import Assignment, Outdated
from alner.server.worker.hints import ProjectHints
from alner.server.worker.learners import learner_for, start_model
from alner.server.worker.pool import Pool
from alner.taggers import Tagger


class _Fit(Assignment):
    """It tells of its work in its own row, since the project's training goes on beside it."""

    def __init__(self, site: Site, project: Project, uid: str) -> None:
        super().__init__(site, project)
        self.its_row = FinalFit.uid == uid

    def tell(self, activity: str) -> None:
        with self.site.writing() as db:
            db.execute(sa.update(FinalFit).where(self.its_row).values(activity=activity))


def fit_and_store(site: Site, uid: str) -> None:
    """Fit the model that was asked for, and keep it as the project's next version, unless it is called off."""
    with site.reading() as db:
        if (wish := db.scalar(sa.select(FinalFit).where(FinalFit.uid == uid))) is None:
            return
    fit = _Fit(site, changes.up_to_date(site, wish.project_id), uid)
    tagger, encoder = _fitted(fit, wish.kind, wish.wanted or {})
    fit.tell("Saving")
    with tempfile.TemporaryDirectory() as folder:
        tagger.save(folder)
        model = models.store(site, fit.project.id, "final", models.zipped(Path(folder), shipping.model_card(tagger)))
    with site.changing(fit.project.id, ("live", "deleted")) as (db, project):
        if not db.connection().execute(sa.delete(FinalFit).where(fit.its_row)).rowcount:
            db.execute(sa.delete(Model).where(Model.uid == model.uid))
            return
        about = {"tagger": tagger.name, "clock": fit.project.clock, "types": fit.project.types}
        final_models.add_version(db, project, model, facts=dict(tagger.facts), encoder=encoder, **about)


def _fitted(fit: _Fit, kind: str, wanted: dict[str, Any]) -> tuple[Tagger, dict[str, str] | None]:
    """Give the model, and the encoder that it or its teacher has read.

    A language model is left out, since its calls count against a budget that the project's own training keeps.
    """
    site, project = fit.site, fit.project
    fit.tell("Reading the labels")
    labelled = _labelled(site, project)
    with site.reading() as db:
        if db.get_one(Project, project.id).restarted != project.restarted:
            raise Outdated
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a mapped file
        pool = Pool(site, project, Path(folder))
        learner = learner_for(_with_chosen_encoder(fit), pool.corpus)
        ProjectHints(fit, pool, learner)
        model = shipping.fit(
            labelled,
            pool.corpus,
            kind=kind,
            tagger=learner.tagger,
            hints=[hint for hint in learner.hints if not isinstance(hint, LanguageModel)],
            keep_hints=Settings(**project.settings).keep_hints,
            initial=start_model(fit),
            encoder=site.encoder,
            seed=seed_of(project),
            progress=fit.tell,
            **wanted,
        )
        _note_uncovered(site, project, model)
        return model, models.encoder_in(model.settings()) or models.encoder_in(learner.tagger.settings())


def _note_uncovered(site: Site, project: Project, model: Tagger) -> None:
    """Have a score on the audit say which text that does not cover yet."""
    with site.reading() as db:
        share = sum(upload["share"] for upload in holdouts.uncovered(db, project))
    if share and model.facts.get("score", {}).get("basis") == "audit":
        note = f"The score does not cover the {share:.0%} of the text that came after the audit's labels."
        model.facts = {**model.facts, "score_note": f"{model.facts.get('score_note', '')} {note}".strip()}


def _with_chosen_encoder(fit: _Fit) -> Assignment:
    """In a project that compares encoders, a final model reads the one that has won, and compares none again."""
    site, project = fit.site, fit.project
    if site.encoder or not Settings(**project.settings).chooses_encoder:
        return fit
    with site.reading() as db:
        present = db.get_one(Training, project.id).encoder
    names = [known.name for known in candidates_for(languages.in_use(project))]
    chosen = present["name"] if present and present["name"] in names else names[0]
    return Assignment(replace(site, encoder=chosen), project)


def _labelled(site: Site, project: Project) -> Corpus:
    """Also the finished pages of documents that are not finished, and nothing that no person was asked about.

    They are in the order in which they were answered.
    """
    found = {}
    for each in documents.in_order(site, project):
        passage = each.passage
        provenance = replace(documents.provenance_of(project, [passage]), audit=passage.is_audit)
        document = documents.as_document(project, each.placed, replace(each.labels, self_tags=None), provenance)
        found[passage.answer, passage.item] = replace(document, id=str(passage.item))
    labelled = Corpus([found[answered] for answered in sorted(found)], language=languages.in_use(project))
    labelled.splitting = Settings(**project.settings).splitting
    return labelled
