"""Reading hints from files and models. That loads torch, so the server has a helper process do it."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy.orm import Session

from alner.corpus import read
from alner.errors import AlnerError
from alner.model_files import unpack
from alner.policy.type_maps import checked_map, proposed_map, same_name
from alner.server.errors import Conflict
from alner.server.labels import documents, exports
from alner.server.models import hints, initial_model
from alner.server.projects import languages, lifecycle
from alner.server.store import models, texts
from alner.server.store.site import Site
from alner.server.store.tables import Project
from alner.storage import MODEL_FILE, MODEL_VERSION, Checkpoint, user_path

if TYPE_CHECKING:
    from alner.hints import Hint, Terms
    from alner.hints.term_preview import Preview


class Target(NamedTuple):
    """Where a new hint goes.

    Attributes:
        project_id: The project.
        by: The user's name, for the project's log.
        types: A map from the hint's types to the project's. Without one, it is proposed from their names.
        needs_types: Whether a hint none of whose types has a counterpart is refused. If not, it waits for a map.
        replace: Whether it takes the place of a hint of the same name. If not, both are kept.
    """

    project_id: int
    by: str
    types: hints.TypeMap | None = None
    needs_types: bool = False
    replace: bool = False


def terms_for(site: Site, project_id: int, path: Path, name: str, options: Mapping[str, Any]) -> "Terms":
    """Read a list for a project's types and language, with the further `options` of `read_terms`."""
    from alner.hints import read_terms

    with site.reading() as db:
        project = db.get_one(Project, project_id)
    return read_terms(path, name=name, types=project.types, language=project.language, **options)


def preview_of(site: Site, project_id: int, terms: "Terms") -> "Preview":
    """Show a list as it was read, and search the start of the project's text for it."""
    from alner.hints.term_preview import preview

    with site.reading() as db:
        project = db.get_one(Project, project_id)
    documents = (placed.document for placed in texts.documents(site, project_id, range(project.rows)))
    return preview(terms, (each for document in documents for each in document.sentences), languages.in_use(project))


def preview_terms(site: Site, target: Target, path: Path, name: str, options: Mapping[str, Any]) -> "Preview":
    """Say how `add_terms` would read a file."""
    return preview_of(site, target.project_id, terms_for(site, target.project_id, path, name, options))


def add_terms(
    site: Site, target: Target, path: Path, name: str, options: Mapping[str, Any], add_types: bool
) -> hints.Stored:
    """Read a list as `terms_for` does, and store it."""
    return store_terms(site, target, terms_for(site, target.project_id, path, name, options), add_types)


def store_terms(site: Site, target: Target, terms: "Terms", add_types: bool) -> hints.Stored:
    """Raises an `AlnerError` if the list has a type that the project lacks, and is not to `add_types`."""
    state = terms.state()
    with site.changing(target.project_id) as (db, project):
        for own in terms.own_types if add_types else ():
            if own and not same_name(own, project.types):
                lifecycle.add_type(project, own)
                lifecycle.note(db, project, target.by, f"added the type {own}")
        if target.types is None:
            type_map: hints.TypeMap = terms.for_types(project.types).type_map or {}
        else:
            type_map = _mapped(terms.name, terms.own_types, project, target)
        return _store(db, project, target, state, type_map)


def add_predictions(site: Site, target: Target, path: Path, name: str, options: Mapping[str, Any]) -> hints.Stored:
    """Add another system's spans from any file that alner reads, with the `options` of `read`."""
    from alner.hints import Predictions

    with site.reading() as db:
        language = db.get_one(Project, target.project_id).language
    usual: dict[str, Any] = {"language": language, "empty": "labelled", "predictions": True}
    predictions = Predictions(read(path, **usual | dict(options)), name)
    return _add(site, target, predictions, predictions.state())


def add_model(site: Site, target: Target, model: str) -> hints.Stored:
    """Add a model that `open_model` opens, or the zip of an alner model."""
    from alner.hints import open_model

    path = user_path(model)
    folder = path / "model" if (path / "model").is_dir() else path
    if path.is_file() or (folder / MODEL_FILE).is_file():
        return add_own_model(site, target, folder, path.resolve().name)
    hint = open_model(model, device="cpu")  # it is only asked for its types here
    return _add(site, target, hint, hint.state())


def export_terms(site: Site, project_id: int, by: str, path: Path) -> None:
    """Write the mentions of a project's finished annotations as a list of terms, without those of the audit."""
    from alner.hints import write_terms

    with site.reading() as db:
        project = db.get_one(Project, project_id)
    sentences = [sentence for document in documents.finished(site, project) for sentence in document.sentences]
    if not any(sentence.spans and not sentence.document.provenance.audit for sentence in sentences):
        raise Conflict("No finished sentence outside the audit has a span yet, so there are no terms to export.")
    write_terms(sentences, path)
    exports.logged(site, project_id, by, "exported the terms")


def add_own_model(site: Site, target: Target, path: Path, name: str) -> hints.Stored:
    """Add an alner model's folder or zip. Only the worker opens it."""
    with tempfile.TemporaryDirectory() as folder, models.zipped(path) if path.is_dir() else path.open("rb") as file:
        unpack(file, Path(folder))
        about = initial_model.checked_model(Path(folder))
        tagger = Checkpoint.read(Path(folder) / MODEL_FILE, MODEL_VERSION)
    state = Checkpoint({"kind": "predictor", "name": name}).with_parts({"tagger": tagger})
    with site.changing(target.project_id) as (db, project):
        initial_model.require_language(db, project, target.by, about)
        return _store(db, project, target, state, _mapped(name, about.types, project, target))


def _add(site: Site, target: Target, hint: "Hint", state: Checkpoint) -> hints.Stored:
    own_types = hint.own_types or ()
    with site.changing(target.project_id) as (db, project):
        return _store(db, project, target, state, _mapped(hint.name, own_types, project, target))


def _store(db: Session, project: Project, target: Target, state: Checkpoint, type_map: hints.TypeMap) -> hints.Stored:
    is_map_chosen = target.types is not None
    return hints.store(db, project, target.by, state, type_map, replace=target.replace, is_map_chosen=is_map_chosen)


def _mapped(name: str, own_types: Sequence[str], project: Project, target: Target) -> hints.TypeMap:
    if target.types is not None:
        return dict.fromkeys(own_types) | checked_map(target.types, own_types, project.types, name)
    type_map = proposed_map(own_types, project.types)
    if target.needs_types and not any(type_map.values()):
        raise AlnerError(
            f"{name} finds {', '.join(own_types[:20])}, and the project's types are "
            f"{', '.join(project.types[:20]) or 'none'}. Say which stands for which, as in --map {own_types[0]}=TYPE."
        )
    return type_map
