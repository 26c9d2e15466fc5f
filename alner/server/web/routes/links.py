"""A lead's side of the links to other annotation tools."""

from typing import Any

from fastapi import APIRouter

from alner.server.links import access as links
from alner.server.links.access import Tool
from alner.server.web.access import AsLead

router = APIRouter(prefix="/projects/{project_id}/links", tags=["links"])


@router.get("")
def list_links(access: AsLead) -> dict[str, Any]:
    """For each tool, its link if it has one: who made it, when it was last used, and what was last refused."""
    with access.site.reading() as db:
        return links.described(db, access.project)


@router.post("/{tool}", status_code=201)
def create_link(access: AsLead, tool: Tool) -> dict[str, str]:
    """Gives the `path` to paste after the server's address. It holds the secret, and is given only this once."""
    return {"path": f"/link/{tool}/{links.create(access.site, access.project.id, access.user.name, tool)}"}


@router.delete("/{tool}", status_code=204)
def revoke_link(access: AsLead, tool: Tool) -> None:
    """The tool's text and answers stay."""
    links.revoke(access.site, access.project.id, access.user.name, tool)
