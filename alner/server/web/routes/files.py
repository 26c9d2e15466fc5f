"""What goes in and out as files. The work is done in helper processes."""

import shutil
import tempfile
from pathlib import Path
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import Field

from alner.corpus.redaction import REDACTED, Redaction
from alner.errors import AlnerError, FileError
from alner.policy.final_models import WARNING
from alner.server.labels import exports
from alner.server.models import freshness, initial_model
from alner.server.projects import backup
from alner.server.projects.settings import Name, Strict
from alner.server.store import models
from alner.server.store.site import Site
from alner.server.text.uploads import OnRepeats, read_options
from alner.server.web import uploads
from alner.server.web.access import Admin, AsLead, AsMember
from alner.server.web.reading_options import CorpusOptions
from alner.server.web.routes.projects import described
from alner.server.web.transfers import TAKES_FILES, download, headers_for, received
from alner.server.worker import predicting

router = APIRouter(tags=["files"])

_ENDINGS = {
    "jsonl": ".jsonl",
    "conll": ".conll",
    "conllu": ".conllu",
    "csv": ".csv",
    "brat": "",
    "uima": "",
    "conll2002": ".conll",
    "doccano": ".jsonl",
    "label_studio": ".json",
    "prodigy": ".jsonl",
    "huggingface": ".parquet",
    "alner": ".alner",
    REDACTED: "",
}


class UploadOptions(CorpusOptions):
    labels: bool = True
    """If not, the files' labels are left out."""
    repeats: OnRepeats = "merge"
    """For text that the project has already: `merge` takes only its labels, `add` adds it again, `ask` gives a 409.
    `update` is `merge`, and also replaces labels. Of the project's own export, the edits are taken."""
    preview: bool = False
    """Say what would happen, and change nothing."""
    scheme: Name | None = None
    empty: Literal["labelled", "unlabelled"] | None = None
    """What a document without any span is. By default it is labelled, unless nobody seems to have opened it."""


class Texts(Strict):
    texts: list[Annotated[str, Field(max_length=100_000)]] = Field(max_length=1000)


@router.post("/projects/{project_id}/uploads", openapi_extra=TAKES_FILES)
async def add_text(access: AsLead, request: Request, given: Annotated[UploadOptions, Query()]) -> dict[str, Any]:
    """Up to 5,000 files, in any format that alner reads. If one is bad, nothing is added."""
    options = read_options(access.project, given.model_dump(exclude={"labels", "repeats", "preview"}), given.labels)

    def add(files: list[tuple[str, IO[bytes]]]) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(dir=access.site.scratch) as folder:
            uploaded = uploads.Uploaded(Path(folder), files)
            about = access.project.id, access.user.name, uploaded, options, given.labels, given.repeats, given.preview
            return request.app.state.helpers.run(uploads.add_text, access.site, *about)

    async with received(request) as files:
        return await run_in_threadpool(add, files)


@router.post("/projects/{project_id}/start-model", status_code=204, openapi_extra=TAKES_FILES)
async def start_from_model(access: AsLead, request: Request) -> None:
    """The zip of a model's folder. Types that the project lacks are added, and no setting changes."""
    async with received(request) as files:
        await run_in_threadpool(initial_model.start_from, access.site, access.project.id, access.user.name, files[0][1])


@router.delete("/projects/{project_id}/start-model", status_code=204)
def drop_start_model(access: AsLead) -> None:
    """The project then learns from its own labels alone."""
    initial_model.stop_using(access.site, access.project.id, access.user.name)


@router.post("/backups", status_code=201, openapi_extra=TAKES_FILES)
async def restore(caller: Admin, request: Request, name: Annotated[Name | None, Query()] = None) -> dict[str, Any]:
    """As a new project, to which nobody is assigned. Its `former-members` lists the people of the backup."""

    def restored(file: IO[bytes]) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(dir=caller.site.scratch) as folder:
            with (path := Path(folder) / "backup.zip").open("wb") as copy:
                shutil.copyfileobj(file, copy)
            try:
                project_id = request.app.state.helpers.run(_restore, caller.site, path, caller.user.name, name)
            except FileError as error:
                raise AlnerError(f"The upload: {error.message}") from None
        return described(caller.site, project_id, caller.user.name)

    async with received(request) as files:
        return await run_in_threadpool(restored, files[0][1])


@router.get("/projects/{project_id}/export")
def export(
    access: AsLead,
    request: Request,
    format: Literal[*_ENDINGS] = "jsonl",  # type: ignore[valid-type]
    scheme: Literal["IO", "IOB1", "IOB2", "BIOES", "BILOU", "BMES"] = "IOB2",
    annotator: Annotated[Name | None, Query(description="Only this person's labels.")] = None,
    each_version: Annotated[bool, Query(description="What each annotator said, whether or not it holds.")] = False,
    whole: Annotated[bool, Query(description="Every document, with a model's labels where nobody has read.")] = False,
    numbered: Annotated[bool, Query(description="For `redacted`: give each name a number of its own.")] = False,
) -> FileResponse:
    """The finished annotations. The header `X-Warnings` lists, as JSON, what the format cannot hold."""
    options = format, scheme, annotator, each_version, whole, Redaction(numbered) if format == REDACTED else None
    return download(access, request, _export, _ENDINGS[format] or ".zip", *options)


@router.get("/projects/{project_id}/history")
def export_history(access: AsLead, request: Request) -> FileResponse:
    """Every answer that was ever given, as CSV."""
    return download(access, request, exports.export_history, "-history.csv")


@router.get("/projects/{project_id}/backup")
def back_up(access: AsLead, request: Request) -> FileResponse:
    return download(access, request, backup.back_up, "-backup.zip")


@router.get("/projects/{project_id}/model")
def download_model(access: AsLead) -> StreamingResponse:
    """A zip. Words of the texts can be recovered from it."""
    model = exports.model_to_export(access.site, access.project.id, access.user.name)
    with access.site.reading() as db:
        warnings = [WARNING, *freshness.warnings(db, access.project)]
    headers = headers_for(access.project.name + "-model.zip", warnings)
    return StreamingResponse(models.content(access.site, model), media_type="application/zip", headers=headers)


@router.post("/projects/{project_id}/predict")
def predict(access: AsMember, request: Request, given: Texts) -> dict[str, Any]:
    """The spans of each text, with their probabilities, by the latest model."""
    return {"spans": request.app.state.predictor.run(predicting.predict, access.site, access.project.id, given.texts)}


def _export(site: Site, project_id: int, by: str, path: Path, *options: Any) -> list[str]:
    """A format that is a folder comes zipped."""
    if path.suffix != ".zip":
        return exports.export(site, project_id, by, path, *options)
    warnings = exports.export(site, project_id, by, folder := path.with_suffix(""), *options)
    shutil.make_archive(str(folder), "zip", folder)
    return warnings


def _restore(site: Site, path: Path, by: str, name: str | None) -> int:
    return backup.restore(site, path, by, name).id
