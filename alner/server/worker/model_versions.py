"""Opening any version of a project's final models, whichever encoder and language the project has now."""

import tempfile
from contextlib import suppress
from pathlib import Path

from alner.corpus.segmentation import base_language
from alner.errors import AlnerError
from alner.policy.encoders import candidates_for
from alner.server.projects import languages
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.store.tables import Model, Project
from alner.server.worker.assignment import Assignment
from alner.server.worker.learners import Unusable, tagger_of
from alner.storage import MODEL_FILE, MODEL_VERSION, Checkpoint
from alner.taggers import Tagger, load_model


def open_version(site: Site, project: Project, model: Model) -> Tagger:
    """Open a final model. One from a backup came from outside, so none of its settings or paths is used.

    Raises:
        AlnerError: If this server does not have the model's encoder.
    """
    with tempfile.TemporaryDirectory() as folder:
        settings = models.unpack_stored(site, model, Path(folder))["settings"]
        try:
            if model.is_from_backup:
                return _from_outside(site, project, Checkpoint.read(Path(folder) / MODEL_FILE, MODEL_VERSION))
            if site.encoder and "encoder" in settings:
                with suppress(AlnerError):  # the server's may be the same encoder in another place
                    return load_model(folder, device=site.device, encoder=site.encoder)
            return load_model(folder, device=site.device)
        except AlnerError as error:
            raise AlnerError(
                f"Version {model.version} cannot be opened on this server. {str(error).partition('. ')[0]}. "
                "Take its zip, and give that to `alner package` with the --encoder that it was made with."
            ) from None


def _from_outside(site: Site, project: Project, state: Checkpoint) -> Tagger:
    settings = state.values["settings"]
    language = base_language(settings.get("language", languages.in_use(project)))
    known = [None, *(encoder.name for encoder in candidates_for(language))]
    if not site.encoder and settings.get("encoder") not in known:
        raise Unusable("It was made with an encoder that the server was not given")
    as_then = Project(uid=project.uid, purges=project.purges, language=language)
    return tagger_of(Assignment(site, as_then), state)
