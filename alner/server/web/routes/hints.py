"""What a lead knows beforehand. Files and models are read in helper processes."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import Field

from alner.errors import AlnerError, FileError
from alner.policy.encoders import candidates_for
from alner.policy.hints import LLM_BUDGET, is_public_name
from alner.server.models import hint_sources, hints
from alner.server.projects import languages, progress
from alner.server.projects.settings import Name, Settings, Strict
from alner.server.store.site import Site
from alner.server.store.tables import Training
from alner.server.web.access import AsLead, Number, ProjectAccess
from alner.server.web.reading_options import CorpusOptions, FileOptions
from alner.server.web.transfers import TAKES_FILES, download, received
from alner.server.web.uploads import Uploaded

router = APIRouter(prefix="/projects/{project_id}", tags=["hints"])


class Adding(Strict):
    replace: bool = False
    """Take the place of a hint of the same name. If not, both are kept, and the new one's `name` gets a number."""


class PredictionOptions(Adding, CorpusOptions):
    pass


class TermOptions(Adding, FileOptions):
    type: Name | None = None
    """That of the terms for which the file gives none."""
    add_types: bool = False
    """Add the list's types that the project lacks. If not, such a type is a mistake."""
    term_column: Name | None = None
    type_column: Name | None = None
    id_column: Name | None = None
    column_per_type: bool = False
    preview: bool = False
    """Give the list's first terms as they are read, and how many match the text, and add nothing."""


class ModelName(Adding):
    model: Annotated[str, Field(max_length=200)]
    """A token classifier's name on the Hugging Face Hub, or that of a spaCy pipeline that the server has."""


class Consent(Strict):
    host: Annotated[str, Field(max_length=300)]
    """The `host` of the `language_model` that `GET hints` names. To send it is to agree that text goes there."""
    budget: int = Field(default=LLM_BUDGET, ge=1, le=1_000_000)
    """The most sentences to send."""


class TypeMap(Strict):
    types: dict[str, Name | None]
    """For some of the hint's types, the project's that each stands for. Null ignores it."""


@router.get("/hints")
def list_hints(access: AsLead) -> dict[str, Any]:
    """The hints with their reports, the language model that the server offers, and the encoders that it can compare."""
    site, project = access.site, access.project
    settings = Settings.model_construct(**project.settings)
    with site.reading() as db:
        summary = db.get_one(Training, project.id).summary
        found = {"hints": hints.described(db, project.id), "worker": progress.worker_of(db, project)}
    can_compare = not site.encoder and settings.tagger == "frozen_transformer_crf"
    return found | {
        "types": project.types,
        "reads_hints": settings.trains_on_audit,
        "keep_hints": settings.keep_hints,
        "language_model": site.llm and {"host": site.llm.host, "model": site.llm.model},
        "compare_encoders": settings.compare_encoders,
        "encoders": [known._asdict() for known in candidates_for(languages.in_use(project))] if can_compare else [],
        "encoder_scores": summary.get("encoders", []) if settings.compare_encoders else [],
    }


@router.post("/hints/terms", status_code=201, openapi_extra=TAKES_FILES)
async def add_terms(access: AsLead, request: Request, given: Annotated[TermOptions, Query()]) -> dict[str, Any]:
    """One file of names and patterns. As for every hint, the reply has its `number`, its `name` and the `outcome`."""
    options = given.model_dump(exclude={"replace", "add_types", "preview"})
    if given.preview:
        return await _add_file(access, request, given, hint_sources.preview_terms, options)
    return await _add_file(access, request, given, hint_sources.add_terms, options, given.add_types)


@router.post("/hints/predictions", status_code=201, openapi_extra=TAKES_FILES)
async def add_predictions(
    access: AsLead, request: Request, given: Annotated[PredictionOptions, Query()]
) -> dict[str, Any]:
    """Another system's spans for the project's text, in any format that alner reads."""
    return await _add_file(access, request, given, hint_sources.add_predictions, given.model_dump(exclude={"replace"}))


@router.post("/hints/model-file", status_code=201, openapi_extra=TAKES_FILES)
async def add_model_file(access: AsLead, request: Request, given: Annotated[Adding, Query()]) -> dict[str, Any]:
    """The zip of an alner model."""
    return await _add_file(access, request, given, hint_sources.add_own_model)


@router.post("/hints/model", status_code=201)
def add_model(access: AsLead, request: Request, given: ModelName) -> dict[str, Any]:
    """Its types are mapped to the project's by their names. `PATCH` changes that."""
    model = given.model.strip().removeprefix("https://huggingface.co/")
    if not is_public_name(model):
        raise AlnerError(
            "That is no name of a model. Give one such as dslim/bert-base-NER or en_core_web_sm. "
            "For a folder on the server, use `alner project hint` there."
        )
    return request.app.state.helpers.run(hint_sources.add_model, access.site, _target(access, given), model)._asdict()


@router.post("/hints/language-model", status_code=201)
def add_language_model(access: AsLead, given: Consent) -> dict[str, Any]:
    """Sentences of the project's text are sent to that host from now on."""
    about = access.site, access.project.id, access.user.name
    return hints.add_language_model(*about, given.host, given.budget)._asdict()


@router.patch("/hints/{number}", status_code=204)
def change_hint(access: AsLead, number: Number, given: TypeMap) -> None:
    """The worker then tries the hint anew, even if nothing differs."""
    hints.change_types(access.site, access.project.id, access.user.name, number, given.types)


@router.post("/hints/{number}/retry", status_code=204)
def retry_hint(access: AsLead, number: Number) -> None:
    """The worker tries a hint that has failed again, without waiting."""
    hints.try_again(access.site, access.project.id, number)


@router.delete("/hints/{number}", status_code=204)
def remove_hint(access: AsLead, number: Number) -> None:
    hints.remove(access.site, access.project.id, access.user.name, number)


@router.get("/terms")
def export_terms(access: AsLead, request: Request) -> FileResponse:
    """The names that people have marked outside the audit, as CSV with the columns `term`, `type` and `count`."""
    return download(access, request, hint_sources.export_terms, "-terms.csv")


async def _add_file(
    access: ProjectAccess, request: Request, given: Adding, add: Callable[..., Any], *options: Any
) -> dict[str, Any]:
    target = _target(access, given)

    def added(files: Any) -> Any:
        with tempfile.TemporaryDirectory(dir=access.site.scratch) as folder:
            uploaded = Uploaded(Path(folder), files)
            return request.app.state.helpers.run(_from_upload, access.site, add, target, uploaded, options)

    async with received(request) as files:
        if len(files) > 1 and add is not hint_sources.add_predictions:
            raise AlnerError("Send one file at a time.")
        return (await run_in_threadpool(added, files))._asdict()


def _from_upload(
    site: Site, add: Callable[..., Any], target: hint_sources.Target, uploaded: Uploaded, options: Any
) -> Any:
    """Call one of `hint_sources`, with messages in the page's words."""
    try:
        return add(site, target, uploaded.path, uploaded.title, *options)
    except AlnerError as error:
        if type(error) not in (AlnerError, FileError):
            raise
        raise AlnerError(uploaded.in_own_words(str(error))) from None


def _target(access: ProjectAccess, given: Adding) -> hint_sources.Target:
    return hint_sources.Target(access.project.id, access.user.name, replace=given.replace)
