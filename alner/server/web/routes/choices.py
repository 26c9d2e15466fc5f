"""What a project's settings may be set to on this server."""

from fastapi import APIRouter

from alner.server.projects.choices import choices
from alner.server.web.access import AnyLead

router = APIRouter(tags=["projects"])


@router.get("/choices")
def list_choices(caller: AnyLead) -> dict[str, dict[str, str]]:
    """For `tagger`, `strategy` and `committee`, the title of each value by its name. Plug-ins are among them."""
    return {setting: {name: each.title for name, each in values.items()} for setting, values in choices().items()}
