"""Users, their passwords and their logins."""

import hashlib
import re
import secrets
import threading
import time
from contextlib import suppress
from functools import cache

import argon2
from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.orm import Session

from alner.errors import AlnerError
from alner.server.errors import Conflict, Forbidden, NotFound, NotLoggedIn, TooOften
from alner.server.store.site import Site
from alner.server.store.tables import Attempt, Login, User

LOGIN_SECONDS = 14 * 24 * 3600
_ATTEMPT_SECONDS = 15 * 60
_MAX_ATTEMPTS = {"both": 5, "name": 25, "address": 50}

_hasher = argon2.PasswordHasher()
_hashing = threading.Semaphore(2)  # each takes 64 MB


def add_user(site: Site, name: str, password: str, is_admin: bool, setup_token: str | None = None) -> User:
    """With a `setup_token`, only if that is the one-time link's, which is then used up."""
    if setup_token is not None:
        with site.reading() as db:
            _require_setup(db, setup_token)
    user = User(name=_checked_name(name), password_hash=_hashed(password), is_admin=is_admin, is_active=True)
    with site.writing() as db:
        if setup_token is not None:
            _require_setup(db, setup_token)
        if db.get(User, user.name):
            raise Conflict(f"There is a user {user.name} already. Choose another name.")
        db.add(user)
        if is_admin:
            db.execute(delete(Login).where(Login.user.is_(None)))
    return user


def change_user(
    site: Site, name: str, password: str | None = None, is_admin: bool | None = None, is_active: bool | None = None
) -> None:
    """A new password ends the user's logins."""
    password_hash = None if password is None else _hashed(password)
    with site.writing() as db:
        user = user_named(db, name)
        changes = {"password_hash": password_hash, "is_admin": is_admin, "is_active": is_active}
        for field, value in changes.items():
            if value is not None:
                setattr(user, field, value)
        if password_hash or not user.is_active:
            db.execute(delete(Login).where(Login.user == user.name))
            db.execute(delete(Attempt).where(Attempt.name == user.name))
        if False in (is_admin, is_active) and not _has_admin(db):
            raise Conflict("That would leave no administrator. Make somebody else one first.")


def user_named(db: Session, name: str) -> User:
    if (user := db.get(User, name.strip().lower())) is None:
        raise NotFound(f"There is no user {name!r}. Add one first.")
    return user


def setup_token(site: Site) -> str | None:
    """A new one for the one-time link, as long as there is no administrator."""
    with site.writing() as db:
        db.execute(delete(Login).where(Login.user.is_(None)))
        return None if _has_admin(db) else _start_login(db, None)[0]


def log_in(site: Site, name: str, password: str, address: str) -> tuple[str, Login]:
    """The attempt is counted before the password is checked, so that many at once gain nothing."""
    name = name.strip().lower()
    with site.writing() as db:
        db.execute(delete(Attempt).where(Attempt.at < time.time() - _ATTEMPT_SECONDS))
        same = {"name": [Attempt.name == name], "address": [Attempt.address == address]}
        for key, conditions in (same | {"both": same["name"] + same["address"]}).items():
            if (db.scalar(select(func.count(Attempt.id)).where(*conditions)) or 0) >= _MAX_ATTEMPTS[key]:
                raise TooOften("There were too many failed logins. Wait 15 minutes, or have your password reset.")
        db.add(Attempt(name=name, address=address))
        user = db.get(User, name)
    if not (is_right(password, user.password_hash if user else _nobodys_hash()) and user and user.is_active):
        raise NotLoggedIn("The name or the password is wrong.")
    with site.writing() as db:
        db.execute(delete(Attempt).where(Attempt.name == name, Attempt.address == address))
        db.execute(delete(Login).where(Login.expires < time.time()))
        return _start_login(db, name)


_LOGGED_IN = (
    select(User, Login)
    .join(Login)
    .where(Login.token_hash == bindparam("hash"), Login.expires > bindparam("now"), User.is_active)
)


def logged_in(db: Session, token: str) -> tuple[User, Login]:
    if (found := db.execute(_LOGGED_IN, {"hash": _digest(token), "now": time.time()}).first()) is None:
        raise NotLoggedIn("Log in first.")
    return found[0], found[1]


def log_out(site: Site, login: Login) -> None:
    with site.writing() as db:
        db.execute(delete(Login).where(Login.token_hash == login.token_hash))


def is_right(password: str, password_hash: str) -> bool:
    with _hashing, suppress(argon2.exceptions.VerificationError):
        return _hasher.verify(password_hash, password)
    return False


def _start_login(db: Session, name: str | None) -> tuple[str, Login]:
    token = secrets.token_urlsafe(32)
    login = Login(
        token_hash=_digest(token), user=name, csrf=secrets.token_urlsafe(32), expires=time.time() + LOGIN_SECONDS
    )
    db.add(login)
    return token, login


def _require_setup(db: Session, token: str) -> None:
    login = db.get(Login, _digest(token), with_for_update=True)
    if login is None or login.user is not None or login.expires < time.time() or _has_admin(db):
        raise Forbidden("This link is used up or wrong. Log in, or take the link that `alner serve` printed last.")


def _has_admin(db: Session) -> bool:
    return db.scalar(select(User.name).where(User.is_admin, User.is_active).limit(1)) is not None


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name := name.strip().lower()):
        raise AlnerError("A user's name has up to 64 letters, digits and . @ - _, and starts with a letter or digit.")
    return name


def _hashed(password: str) -> str:
    if not 8 <= len(password) <= 1000:
        raise AlnerError("A password needs 8 to 1,000 characters.")
    with _hashing:
        return _hasher.hash(password)


@cache
def _nobodys_hash() -> str:
    """So that an unknown name takes as long as a wrong password."""
    return _hashed(secrets.token_urlsafe())


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
