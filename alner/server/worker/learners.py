"""A project's learner and stored models. The project and the site choose every setting, and a stored model none."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alner import registry
from alner.certification import Goal
from alner.corpus import Corpus
from alner.errors import AlnerError, EncoderUnavailable
from alner.hint import hint_parts
from alner.loop import ActiveLearner
from alner.policy.encoders import candidates_for
from alner.policy.hints import is_public_name
from alner.server.models.freshness import present_name
from alner.server.projects import languages
from alner.server.projects.settings import Settings
from alner.server.store import models
from alner.server.store.tables import Model
from alner.server.text.samples import seed_of
from alner.server.worker.assignment import Assignment
from alner.settings import build_learner, compose
from alner.settings.command_line import literal
from alner.storage import MODEL_FILE, MODEL_VERSION, Checkpoint
from alner.taggers import Tagger
from alner.taggers.arguments import parameters_of


class Unusable(AlnerError):
    """A stored model cannot be opened with this site's settings. The message is the cause alone."""


def learner_for(assignment: Assignment, pool: Corpus, goal: Goal | None = None) -> ActiveLearner:
    """Make the project's learner, from the same settings as a simulation with `experiment=project`."""
    project = assignment.project
    settings = Settings(**project.settings)
    overrides = [
        "experiment=project",
        f"seed={seed_of(project)}",
        f"data.language={literal(languages.in_use(project))}",
    ]
    overrides += [*settings.overrides(), f"device={literal(assignment.site.device)}"]
    overrides += ["annotation=full"] if goal else []
    arguments = _arguments(assignment, settings.tagger)
    overrides += [f"++model.{name}={literal(value)}" for name, value in arguments.items()]
    pool.splitting = settings.splitting
    learner = build_learner(compose(overrides), pool, types=project.types, goal=goal)
    learner.engine.suggest = True
    learner.engine.load_resources()
    return learner


def start_model(assignment: Assignment) -> Tagger | None:
    """Open the model that the project builds on, if it has one. Raises an `AlnerError` if that cannot be used."""
    with assignment.site.reading() as db:
        start = models.latest(db, assignment.project.id, "start")
    try:
        return opened(assignment, start) if start else None
    except Unusable as cause:
        raise AlnerError(
            f"The model to start from cannot be used on this server. {cause}. Drop or replace it under Text."
        ) from None


def opened(assignment: Assignment, model: Model) -> Tagger:
    """Make a tagger of a stored model's kind, with its weights, and with the present names of its types.

    Only a model to start from is given its hints. Any other gets the project's.

    Raises:
        Unusable: If the model is damaged, or was made with other settings, such as another encoder.
    """
    project = assignment.project
    with _as_unusable(), tempfile.TemporaryDirectory() as folder:
        models.unpack_stored(assignment.site, model, Path(folder))
        state = Checkpoint.read(Path(folder) / MODEL_FILE, MODEL_VERSION)
        for each in _taggers_in(state.values):
            if model.origin != "start":
                for name in _hints_of(each):
                    del each["parts"][name]
            types = each["tagset"]["types"] = [present_name(project, model, name) for name in each["tagset"]["types"]]
            if not all(types):
                raise AlnerError("One of its types has been removed")
            if len(set(types)) < len(types):
                raise AlnerError("Two of its types have been merged")
    return tagger_of(assignment, state)


def tagger_of(assignment: Assignment, state: Checkpoint) -> Tagger:
    """Make a tagger with a saved one's weights and hints. Raises `Unusable` as `opened` does."""
    with _as_unusable():
        for hint in (hint for each in _taggers_in(state.values) for hint in _hints_of(each).values()):
            if hint["kind"] != "terms" and not is_public_name(hint.get("model", "")):
                raise AlnerError(f"It reads the hint {hint['name']:.100}, which is no list of terms or public model")
        name = state.values["tagger"]
        arguments = _arguments(assignment, name)
        saved_encoder = state.values["settings"].get("encoder")
        if saved_encoder in (known.name for known in candidates_for(languages.in_use(assignment.project))):
            arguments.setdefault("encoder", saved_encoder)
        tagger: Tagger = registry.taggers[name](**arguments)
        tagger.hint_device = assignment.site.device
        tagger.restore(state)
    return tagger


def _taggers_in(saved: dict[str, Any]) -> list[dict[str, Any]]:
    """A saved tagger's values, and those of the taggers inside it, such as the one for inner spans."""
    hints = _hints_of(saved)
    inside = (part for name, part in saved.get("parts", {}).items() if name not in hints)
    return [saved, *(each for part in inside for each in _taggers_in(part))]


def _hints_of(saved: dict[str, Any]) -> dict[str, Any]:
    return {name: part.values for name, part in hint_parts(Checkpoint(saved)).items()}


@contextmanager
def _as_unusable() -> Iterator[None]:
    try:
        yield
    except EncoderUnavailable:
        raise
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition(". ")[0] if type(error) is AlnerError else "It is damaged, or has other sizes"
        raise Unusable(cause) from None


def _arguments(assignment: Assignment, tagger: str) -> dict[str, str]:
    """Those of the project's and the site's values that the tagger takes."""
    values = {
        "language": languages.in_use(assignment.project),
        "cache_dir": str(assignment.cache.resolve()),
        "encoder": assignment.site.encoder,
        "device": assignment.site.device,
    }
    taken = parameters_of(registry.taggers[tagger])
    return {name: value for name, value in values.items() if name in taken and value}
