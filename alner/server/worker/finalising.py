"""A project's final model, from every label that holds."""

import tempfile
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from alner import shipping
from alner.corpus import Corpus
from alner.hints import LanguageModel
from alner.server.projects import labels
from alner.server.projects.sampling import seed_of
from alner.server.projects.settings import Settings
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import FinalFit, Item, Model, Project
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
    """Fit the model that was asked for, and put it in place of the last one of its kind, unless it is called off."""
    with site.reading() as db:
        if (wish := db.scalar(sa.select(FinalFit).where(FinalFit.uid == uid))) is None:
            return
        fit = _Fit(site, db.get_one(Project, wish.project_id), uid)
    tagger = _fitted(fit, wish.kind)
    fit.tell("Saving")
    with tempfile.TemporaryDirectory() as folder:
        tagger.save(folder)
        model = models.store(site, fit.project.id, "final", models.zipped(Path(folder), shipping.model_card(tagger)))
    with site.changing(fit.project.id, ("live", "deleted")) as (db, project):
        finals = sa.select(Model).where(Model.project_id == project.id, Model.origin == "final")
        if not db.connection().execute(sa.delete(FinalFit).where(fit.its_row)).rowcount:
            db.execute(sa.delete(Model).where(Model.uid == model.uid))
            return
        earlier = [each.id for each in db.scalars(finals) if each.facts and each.facts["kind"] == wish.kind]
        about = {"tagger": tagger.name, "clock": fit.project.clock, "types": fit.project.types}
        models.publish(db, model, facts=dict(tagger.facts), **about)
    with site.writing() as db:
        db.execute(sa.delete(Model).where(Model.id.in_(earlier)))


def _fitted(fit: _Fit, kind: str) -> Tagger:
    """A language model is left out, since its calls count against a budget that the project's own training keeps."""
    site, project = fit.site, fit.project
    fit.tell("Reading the labels")
    labelled = _labelled(site, project)
    with site.reading() as db:
        if db.get_one(Project, project.id).version != project.version:
            raise Outdated
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a mapped file
        pool = Pool(site, project, Path(folder)).corpus
        learner = learner_for(fit, pool)
        ProjectHints(fit, learner)
        return shipping.fit(
            labelled,
            pool,
            kind=kind,
            tagger=learner.tagger,
            hints=[hint for hint in learner.hints if not isinstance(hint, LanguageModel)],
            keep_hints=Settings(**project.settings).keep_hints,
            initial=start_model(fit),
            encoder=site.encoder,
            seed=seed_of(project),
            progress=fit.tell,
        )


def _labelled(site: Site, project: Project) -> Corpus:
    """Also the finished pages of documents that are not finished, and nothing that no person was asked about."""
    documents = []
    for placed, item, answer in labels.in_order(site, project, Item.answer.is_not(None)):
        if answer:
            document = labels.as_document(project, placed, answer, with_self_tags=False)
            provenance = replace(document.provenance, audit=item.role == "audit")
            documents.append(replace(document, id=str(item.number), provenance=provenance))
    labelled = Corpus(documents, language=project.language)
    labelled.splitting = Settings(**project.settings).splitting
    return labelled
