"""Who is asking, and what they may reach."""

import hmac
from typing import Annotated, NamedTuple

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from alner.server.errors import Forbidden, NotFound
from alner.server.labels import changes
from alner.server.projects.roles import Person, leads_any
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


class ProjectAccess(NamedTuple):
    site: Site
    user: Person
    project: Project


_ROLE = select(Member.role).where(Member.project_id == Project.id, Member.user == bindparam("user")).scalar_subquery()
_PROJECT = select(Project, _ROLE).where(Project.id == bindparam("id"), Project.state == "live")


def _caller(request: Request, bearer: _Bearer) -> Caller:
    with request.app.state.site.reading() as db:
        return _identified(db, request, bearer)


def _admin(request: Request, bearer: _Bearer) -> Caller:
    if not (caller := _caller(request, bearer)).user.is_admin:
        raise Forbidden("Only an administrator can do this.")
    return caller


def _member(request: Request, bearer: _Bearer, project_id: Number) -> ProjectAccess:
    with request.app.state.site.reading() as db:
        return _project_access(db, _identified(db, request, bearer), project_id)


def _reviewer(request: Request, bearer: _Bearer, project_id: Number) -> ProjectAccess:
    if not (access := _member(request, bearer, project_id)).user.reviews:
        raise Forbidden("Only a reviewer or a lead of this project can do this.")
    return _up_to_date(access)


def _lead(request: Request, bearer: _Bearer, project_id: Number) -> ProjectAccess:
    if not (access := _member(request, bearer, project_id)).user.leads:
        raise Forbidden("Only a lead of this project or an administrator can do this.")
    return _up_to_date(access)


def _up_to_date(access: ProjectAccess) -> ProjectAccess:
    """Whoever sees everybody's labels waits until those have followed the last change, and so never sees half of it."""
    if access.project.projected == access.project.last_change:
        return access
    return access._replace(project=changes.up_to_date(access.site, access.project.id))


def _any_lead(request: Request, bearer: _Bearer) -> Caller:
    with request.app.state.site.reading() as db:
        if not leads_any(db, (caller := _identified(db, request, bearer)).user):
            raise Forbidden("Only a lead or an administrator can do this.")
    return caller


def _admin_in_project(request: Request, bearer: _Bearer, project_id: Number) -> ProjectAccess:
    caller = _admin(request, bearer)
    with caller.site.reading() as db:
        return _project_access(db, caller, project_id)


def _identified(db: Session, request: Request, bearer: _Bearer) -> Caller:
    """A browser has a cookie, and sends the login's CSRF token with every change. A script has a bearer token."""
    user, login = accounts.logged_in(db, bearer.credentials if bearer else request.cookies.get(COOKIE, ""))
    sent = request.headers.get("x-csrf-token", "").encode()
    if not bearer and request.method not in ("GET", "HEAD") and not hmac.compare_digest(sent, login.csrf.encode()):
        raise Forbidden("The header X-CSRF-Token is missing or wrong. Load the page again.")
    return Caller(request.app.state.site, user, login)


def _project_access(db: Session, caller: Caller, project_id: int) -> ProjectAccess:
    """Another's project looks like none."""
    project, role = db.execute(_PROJECT, {"id": project_id, "user": caller.user.name}).first() or (None, None)
    if project is None or (person := Person.of(caller.user, role)) is None:
        raise NotFound("There is no such project, or you are not assigned to it.")
    return ProjectAccess(caller.site, person, project)


AnyUser = Annotated[Caller, Depends(_caller)]
Admin = Annotated[Caller, Depends(_admin)]
AnyLead = Annotated[Caller, Depends(_any_lead)]
AsMember = Annotated[ProjectAccess, Depends(_member)]
AsReviewer = Annotated[ProjectAccess, Depends(_reviewer)]
AsLead = Annotated[ProjectAccess, Depends(_lead)]
AsAdmin = Annotated[ProjectAccess, Depends(_admin_in_project)]
