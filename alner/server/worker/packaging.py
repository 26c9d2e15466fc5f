"""A project's final models as files to download. It runs in a helper process, so that the server needs no torch."""

import shutil
from pathlib import Path

from alner.corpus import Corpus
from alner.policy.final_models import WARNING
from alner.server.labels import exports
from alner.server.models import final_models, packages
from alner.server.store import models, texts
from alner.server.store.site import Site
from alner.server.store.tables import Project
from alner.server.text import samples

_NAMES = {"model": "a zip", "wheel": "a wheel", "huggingface": "a Hugging Face model"}
_CHECKED = 1000  # sentences, on which a wheel's encoder is tried in int8


def write(site: Site, project_id: int, by: str, path: Path, version: int, form: str) -> list[str]:
    """Write a version of the final models in one of its forms, and return what whoever takes it should know."""
    with site.reading() as db:
        project = db.get_one(Project, project_id)
        model = final_models.required(db, project_id, version)
        reasons = final_models.why_outdated(db, project, model)
    if form == "model":
        with path.open("wb") as file:
            file.writelines(models.content(site, model))
    else:
        from alner import shipping
        from alner.server.worker.model_versions import open_version

        tagger, folder = open_version(site, project, model), path.with_name("package")
        if form == "wheel":
            name = packages.name_of(project, model)
            pool = _unlabelled(site, project) if tagger.is_slow else None
            shipping.write_wheel(tagger, folder, name, version=packages.version_of(model), pool=pool).rename(path)
        else:
            shipping.write_token_classifier(tagger, folder)
            shutil.make_archive(str(path.with_suffix("")), "zip", folder)
    exports.logged(site, project_id, by, f"downloaded version {version} of the final models as {_NAMES[form]}")
    return [WARNING, *reasons]


def _unlabelled(site: Site, project: Project) -> Corpus:
    """Random sentences that nobody was asked about. On those that it has learnt, a model is too sure to show harm."""
    drawn = samples.sample(site, project, texts.live_rows(site, project), _CHECKED, "int8")
    documents = (placed.document.sentences[row - placed.row].alone() for row, placed in drawn)
    return Corpus(documents, language=project.language)
