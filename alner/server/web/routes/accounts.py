"""Logging in and out, and managing people."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from pydantic import Field
from sqlalchemy import select

from alner.server.errors import NotLoggedIn
from alner.server.projects.settings import Name, Strict
from alner.server.store import accounts
from alner.server.store.tables import User
from alner.server.web.access import COOKIE, Admin, AnyLead, AnyUser

router = APIRouter(tags=["accounts"])


class Credentials(Strict):
    """A name, in upper or lower case, and its password."""

    name: Name
    password: str = Field(max_length=1000)


class Setup(Credentials):
    """The first account, with the token of the one-time link."""

    token: str = Field(max_length=100)


class NewUser(Credentials):
    """An account to make. An administrator manages people and all projects."""

    is_admin: bool = False


class UserChange(Strict):
    """What is left out stays as it is."""

    password: str | None = None
    is_admin: bool | None = None
    is_active: bool | None = None


class PasswordChange(Strict):
    """The password that the caller has, and the one to take its place."""

    old: str = Field(max_length=1000)
    new: str


@router.post("/login")
def log_in(given: Credentials, request: Request, response: Response) -> dict[str, str]:
    """Sets a cookie, with which changes need `X-CSRF-Token: CSRF`. A script can send `Authorization: Bearer TOKEN`."""
    token, login = accounts.log_in(request.app.state.site, given.name, given.password, _address(request))
    is_secure = request.url.scheme == "https"
    path = request.app.state.prefix or "/"
    response.set_cookie(
        COOKIE, token, accounts.LOGIN_SECONDS, path=path, httponly=True, samesite="strict", secure=is_secure
    )
    return {"token": token, "csrf": login.csrf}


@router.post("/setup")
def set_up(given: Setup, request: Request, response: Response) -> dict[str, str]:
    """Makes the first administrator, with the token of the one-time link, and logs in."""
    accounts.add_user(request.app.state.site, given.name, given.password, True, given.token)
    return log_in(given, request, response)


@router.post("/logout", status_code=204)
def log_out(caller: AnyUser, request: Request, response: Response) -> None:
    """Ends this login."""
    accounts.log_out(caller.site, caller.login)
    response.delete_cookie(COOKIE, request.app.state.prefix or "/")


@router.get("/me")
def me(caller: AnyUser) -> dict[str, Any]:
    """The caller's account, and the CSRF token of this login."""
    return _described(caller.user) | {"csrf": caller.login.csrf}


@router.put("/me/password")
def change_password(caller: AnyUser, given: PasswordChange, request: Request, response: Response) -> dict[str, str]:
    """Ends all of the user's logins, and starts a new one."""
    try:
        accounts.log_in(caller.site, caller.user.name, given.old, _address(request))
    except NotLoggedIn:
        raise NotLoggedIn("The old password is wrong.") from None
    accounts.change_user(caller.site, caller.user.name, password=given.new)
    return log_in(Credentials(name=caller.user.name, password=given.new), request, response)


@router.get("/users")
def list_users(caller: AnyLead) -> list[dict[str, Any]]:
    """All accounts, by name. A project's lead needs them to assign people."""
    with caller.site.reading() as db:
        return [_described(user) for user in db.scalars(select(User).order_by(User.name))]


@router.post("/users", status_code=201)
def add_user(caller: Admin, given: NewUser) -> dict[str, Any]:
    """Makes an account."""
    return _described(accounts.add_user(caller.site, given.name, given.password, given.is_admin))


@router.patch("/users/{name}", status_code=204)
def change_user(caller: Admin, name: Annotated[Name, Path()], given: UserChange) -> None:
    """A new password ends the user's logins, except the one that sets it."""
    accounts.change_user(caller.site, name, **given.model_dump(), current_login=caller.login)


def _described(user: User) -> dict[str, Any]:
    return {"name": user.name, "is_admin": user.is_admin, "is_active": user.is_active}


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
