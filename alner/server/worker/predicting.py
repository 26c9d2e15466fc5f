"""A project's model at work on new text. It runs in a process of its own, so that the server needs no torch."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any

from alner import registry
from alner.corpus import Corpus, Document
from alner.corpus.prediction import ScoredSpan
from alner.server.labels.exports import trained_model
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import Model

Assessed = tuple[list[list[ScoredSpan]], float]
"""The fields of a `triage.Assessment`, which the server can unpickle without importing torch."""


def predict(site: Site, project_id: int, texts: list[str]) -> list[list[dict[str, Any]]]:
    with site.reading() as db:
        model = trained_model(db, project_id)
    tagger = _tagger(site, model.id, model.uid)
    labelled = tagger.label(Corpus.from_texts(texts, tagger.language, tagger.splitting), probabilities=True)
    return [[span._asdict() | document.details[span] for span in document.spans] for document in labelled.documents]


def assess(site: Site, model_id: int, uid: str, cache: Path, sentences: list[Document]) -> list[Assessed]:
    """Give a model's view of some sentences. It reads the vectors that the worker has put in the project's `cache`."""
    from alner.loop import triage

    return [
        (spans, confidence)
        for spans, confidence in triage.assess(_tagger(site, model_id, uid, cache), Corpus(sentences))
    ]


@lru_cache(maxsize=2)
def _tagger(site: Site, model_id: int, uid: str, cache: Path | None = None) -> Any:
    return loaded(site, Model(id=model_id), cache)


def loaded(site: Site, model: Model, cache: Path | None = None) -> Any:
    """Open a model that a worker has made."""
    from alner.taggers import load_model

    with tempfile.TemporaryDirectory() as folder:
        about = models.unpack_stored(site, model, Path(folder))
        own = {"encoder": site.encoder} if site.encoder and "encoder" in about["settings"] else {}
        if cache and registry.taggers[about["tagger"]].caches_vectors:
            own["cache_dir"] = str(cache)
        return load_model(folder, device=site.device, **own)
