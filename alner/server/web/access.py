"""Who is asking, and what they may reach."""

import hmac
from typing import Annotated, NamedTuple

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from alner.server.errors import Forbidden, NotFound
from alner.server.store import accounts
from alner.server.store.site import Site
from alner.server.store.tables import Login, Member, Project, User

COOKIE = "alner_login"

Number = Annotated[int, Path(ge=0, lt=1 << 31)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Caller(NamedTuple):
    site: Site
    user: User
    login: Login


class Visit(NamedTuple):
    site: Site
    user: User
    project: Project


def _caller(request: Request, bearer: _Bearer) -> Caller:
    """A browser has a cookie, and sends the login's CSRF token with every change. A script has a bearer token."""
    site: Site = request.app.state.site
    with site.reading() as db:
        user, login = accounts.logged_in(db, bearer.credentials if bearer else request.cookies.get(COOKIE, ""))
    sent = request.headers.get("x-csrf-token", "").encode()
    if not bearer and request.method not in ("GET", "HEAD") and not hmac.compare_digest(sent, login.csrf.encode()):
        raise Forbidden("The header X-CSRF-Token is missing or wrong. Load the page again.")
    return Caller(site, user, login)


def _admin(request: Request, bearer: _Bearer) -> Caller:
    if not (caller := _caller(request, bearer)).user.is_admin:
        raise Forbidden("Only an administrator can do this.")
    return caller


def _member(request: Request, bearer: _Bearer, project_id: Number) -> Visit:
    return _visit(_caller(request, bearer), project_id)


def _lead(request: Request, bearer: _Bearer, project_id: Number) -> Visit:
    return _visit(_admin(request, bearer), project_id)


def _visit(caller: Caller, project_id: int) -> Visit:
    """Another's project looks like none."""
    site, user, _ = caller
    with site.reading() as db:
        project = db.get(Project, project_id)
        may_enter = user.is_admin or db.get(Member, (project_id, user.name)) is not None
        if project is None or project.state != "live" or not may_enter:
            raise NotFound("There is no such project, or you are not assigned to it.")
    return Visit(site, user, project)


AnyUser = Annotated[Caller, Depends(_caller)]
Admin = Annotated[Caller, Depends(_admin)]
AsMember = Annotated[Visit, Depends(_member)]
AsLead = Annotated[Visit, Depends(_lead)]
