"""Finishing a collection: its goal and its certificate."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse

from alner.server.labels import whole
from alner.server.projects import goals
from alner.server.web.access import AsLead
from alner.server.web.transfers import download

router = APIRouter(prefix="/projects/{project_id}", tags=["finishing"])


@router.put("/goal", status_code=204)
def set_goal(access: AsLead, wanted: goals.Wanted) -> None:
    """People then get what is most at risk, and at last a random sample. `status` reports on it as `finishing`."""
    goals.set_goal(access.site, access.project.id, access.user.name, wanted)


@router.delete("/goal", status_code=204)
def remove_goal(access: AsLead) -> None:
    """The project goes back to improving its model."""
    goals.set_goal(access.site, access.project.id, access.user.name, None)


@router.get("/certificate")
def download_certificate(access: AsLead, request: Request, form: Literal["html", "json"] = "json") -> FileResponse:
    """It is for the export with `whole`. The status is 409 unless the goal is certified at present."""
    return download(access, request, whole.export_certificate, f"-certificate.{form}")
