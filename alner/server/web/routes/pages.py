"""Every page is the same empty one, which its script fills from the API."""

from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from sqlalchemy import select

from alner.server.errors import NotLoggedIn
from alner.server.store import accounts
from alner.server.web.access import COOKIE
from alner.server.web.failures import is_disk_full

STATIC = Path(__file__).parents[1] / "static"

router = APIRouter()


@router.get("/health")
def health(request: Request, response: Response) -> dict[str, str]:
    """Says `ok` if the server reaches its database and has room to save answers. Otherwise the status is 503."""
    if is_disk_full(request.app):
        response.status_code = 503
        return {"status": "full", "detail": "The server's disk is full. Free some space."}
    with request.app.state.site.reading() as db:
        db.execute(select(1))
    return {"status": "ok"}


@router.get("/login", include_in_schema=False)
@router.get("/setup", include_in_schema=False)
def public_page(request: Request) -> Response:
    """A page that needs no login."""
    return HTMLResponse((STATIC / "page.html").read_text("utf-8").replace("{prefix}", request.app.state.prefix))


@router.get("/", include_in_schema=False)
@router.get("/people", include_in_schema=False)
@router.get("/projects/{project_id}", include_in_schema=False)
@router.get("/projects/{project_id}/documents", include_in_schema=False)
@router.get("/projects/{project_id}/annotate", include_in_schema=False)
def page(request: Request) -> Response:
    """A page that needs a login. Whoever has none is sent to get one."""
    try:
        with request.app.state.site.reading() as db:
            accounts.logged_in(db, request.cookies.get(COOKIE, ""))
    except NotLoggedIn:
        return RedirectResponse(f"{request.app.state.prefix}/login?next={quote(request.scope['path'])}", 303)
    return public_page(request)
