"""A project's learner and stored models. The project and the site choose every setting, and a stored model none."""

import tempfile
from pathlib import Path

from alner import registry
from alner.corpus import Corpus
from alner.errors import AlnerError, EncoderUnavailable
from alner.loop import ActiveLearner
from alner.server.projects.managing import place_of_type
from alner.server.projects.sampling import seed_of
from alner.server.projects.settings import Settings
from alner.server.store import models
from alner.server.store.tables import Model
from alner.server.worker.assignment import Assignment
from alner.settings import build_learner, compose
from alner.settings.command_line import literal
from alner.storage import MODEL_FILE, MODEL_VERSION, Checkpoint
from alner.taggers import Tagger
from alner.taggers.base import parameters_of


class Unusable(AlnerError):
    """A stored model cannot be opened with this site's settings. The message is the cause alone."""


def learner_for(assignment: Assignment, pool: Corpus) -> ActiveLearner:
    """Make the project's learner, from the same settings as a simulation with `experiment=project`."""
    project = assignment.project
    settings = Settings(**project.settings)
    overrides = ["experiment=project", f"seed={seed_of(project)}", f"data.language={literal(project.language)}"]
    overrides += settings.overrides()
    overrides += [f"++model.{name}={literal(value)}" for name, value in _arguments(assignment, settings.tagger).items()]
    learner = build_learner(compose(overrides), pool, types=project.types)
    learner.suggest = True
    learner.load_resources()
    return learner


def opened(assignment: Assignment, model: Model) -> Tagger:
    """Make a tagger of a stored model's kind, with its weights, and with the present names of its types.

    Raises:
        Unusable: If the model is damaged, or was made with other settings, such as another encoder.
    """
    project = assignment.project
    try:
        with tempfile.TemporaryDirectory() as folder:
            models.unpack_stored(assignment.site, model, Path(folder))
            state = Checkpoint.read(Path(folder) / MODEL_FILE, MODEL_VERSION)
        tagset = state.values["tagset"]
        tagset["types"] = [project.types[place_of_type(project, name)] for name in tagset["types"]]
        name = state.values["tagger"]
        tagger: Tagger = registry.taggers[name](**_arguments(assignment, name))
        tagger.restore(state)
    except EncoderUnavailable:
        raise
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition(". ")[0] if type(error) is AlnerError else "It is damaged, or has other sizes"
        raise Unusable(cause) from None
    return tagger


def _arguments(assignment: Assignment, tagger: str) -> dict[str, str]:
    """Those of the project's and the site's values that the tagger takes."""
    values = {
        "language": assignment.project.language,
        "cache_dir": str(assignment.cache.resolve()),
        "encoder": assignment.site.encoder,
    }
    taken = parameters_of(registry.taggers[tagger])
    return {name: value for name, value in values.items() if name in taken and value}
