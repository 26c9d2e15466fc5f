"""A project's model at work on new text. It runs in a process of its own, so that the server needs no torch."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any

from alner.corpus import Corpus
from alner.server.projects.exporting import trained_model
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import Model


def predict(site: Site, project_id: int, texts: list[str]) -> list[list[dict[str, Any]]]:
    with site.reading() as db:
        model = trained_model(db, project_id)
    tagger = _tagger(site, model.id, model.uid)
    labelled = tagger.label(Corpus.from_texts(texts, tagger.language, tagger.splitting), probabilities=True)
    return [[span._asdict() | document.details[span] for span in document.spans] for document in labelled.documents]


@lru_cache(maxsize=2)
def _tagger(site: Site, model_id: int, uid: str) -> Any:
    return loaded(site, Model(id=model_id))


def loaded(site: Site, model: Model) -> Any:
    """Open a model that a worker has made."""
    from alner.taggers import load_model

    with tempfile.TemporaryDirectory() as folder:
        settings = models.unpack_stored(site, model, Path(folder))["settings"]
        return load_model(
            folder, device=site.device, **({"encoder": site.encoder} if site.encoder and "encoder" in settings else {})
        )
