"""Models for production: training them on all the labels, and downloading them."""

from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse

from alner.server.projects import final_models
from alner.server.web.access import AsLead
from alner.server.web.transfers import download
from alner.server.worker import packaging

router = APIRouter(prefix="/projects/{project_id}/final-models", tags=["final models"])

Kind = Literal["default", "fast", "fine_tuned"]


@router.get("")
def list_final_models(access: AsLead) -> dict[str, Any]:
    """Each kind with its F1, speed and size, and any fit that is under way."""
    with access.site.reading() as db:
        return final_models.described(db, access.project)


@router.post("/{kind}/fit", status_code=204)
def fit_final_model(access: AsLead, kind: Kind) -> None:
    """A worker trains it on every label that holds, while annotation goes on."""
    final_models.ask_for(access.site, access.project.id, access.user.name, kind)


@router.delete("/{kind}/fit", status_code=204)
def stop_final_fit(access: AsLead, kind: Kind) -> None:
    """An earlier model of this kind stays."""
    final_models.call_off(access.site, access.project.id, kind)


@router.get("/{kind}")
def download_final_model(
    access: AsLead, request: Request, kind: Kind, form: Literal["model", "wheel", "huggingface"] = "model"
) -> FileResponse:
    """The zip of its folder, a wheel, or the zip of a token classifier. Each holds words of the texts."""
    if form != "wheel":
        return download(access, request, packaging.write, f"-{kind}-{form}.zip", kind, form)
    with access.site.reading() as db:
        version = final_models.package_version(final_models.required(db, access.project.id, kind))
    stem = f"{final_models.package_name(access.project)}-{version}"
    return download(access, request, packaging.write, "-py3-none-any.whl", kind, form, stem=stem)
