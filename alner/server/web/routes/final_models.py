"""Models for production: training them on all the labels, and downloading or deleting their versions."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse

from alner.server.models import final_models, packages
from alner.server.store.tables import Model, Project
from alner.server.web.access import AsLead, Number, ProjectAccess
from alner.server.web.transfers import download
from alner.server.worker import packaging

router = APIRouter(prefix="/projects/{project_id}/final-models", tags=["final models"])

Kind = Literal["default", "fast", "fine_tuned"]
Form = Literal["model", "wheel", "huggingface"]


@router.get("")
def list_final_models(access: AsLead) -> dict[str, Any]:
    """Every version with its F1, speed and size; and for each kind, its last version and any fit that is under way."""
    with access.site.reading() as db:
        return final_models.described(db, access.project)


@router.post("/{kind}/fit", status_code=204)
def fit_final_model(
    access: AsLead,
    kind: Kind,
    recall: Annotated[float | None, Query(gt=0, le=1, description="The share of the entities to find.")] = None,
    measure: Literal["exact", "masked"] = "exact",
) -> None:
    """A worker trains it on every label that holds, while annotation goes on. It becomes a further version."""
    final_models.ask_for(access.site, access.project.id, access.user.name, kind, recall, measure)


@router.delete("/{kind}/fit", status_code=204)
def stop_final_fit(access: AsLead, kind: Kind) -> None:
    """Earlier versions stay."""
    final_models.call_off(access.site, access.project.id, kind)


@router.get("/{kind}")
def download_final_model(access: AsLead, request: Request, kind: Kind, form: Form = "model") -> FileResponse:
    """The last version of this kind."""
    with access.site.reading() as db:
        model = final_models.latest(db, access.project.id, kind)
    return _download(access, request, model, form)


@router.get("/versions/{number}")
def download_version(access: AsLead, request: Request, number: Number, form: Form = "model") -> FileResponse:
    """The zip of its folder, a wheel, or the zip of a token classifier. Each holds words of the texts."""
    with access.site.reading() as db:
        model = final_models.required(db, access.project.id, number)
    return _download(access, request, model, form)


@router.delete("/versions/{number}", status_code=204)
def delete_version(access: AsLead, number: Number) -> None:
    """This cannot be undone."""
    final_models.delete_version(access.site, access.project.id, access.user.name, number)


def _download(access: ProjectAccess, request: Request, model: Model, form: Form) -> FileResponse:
    if form != "wheel":
        ending = f"-{model.kind}-v{model.version}-{form}.zip"
        return download(access, request, packaging.write, ending, model.version, form)
    with access.site.reading() as db:  # the project's first version may have come after `access` was read
        stem = packages.wheel_stem(db.get_one(Project, access.project.id), model)
    return download(access, request, packaging.write, "-py3-none-any.whl", model.version, form, stem=stem)
