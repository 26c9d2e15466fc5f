"""Users, their passwords and their logins."""

import hashlib
import secrets
import threading
import time
import unicodedata
from contextlib import suppress
from functools import cache

import argon2
import regex
from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.orm import Session

from alner.errors import AlnerError
from alner.server.errors import Conflict, Forbidden, NotFound, NotLoggedIn, TooOften
from alner.server.store.site import Site
from alner.server.store.tables import Attempt, Login, User

LOGIN_SECONDS = 14 * 24 * 3600
_ATTEMPT_SECONDS = 15 * 60
_MAX_ATTEMPTS = {"both": 5, "name": 25, "address": 50}

# \w includes vowel signs and joiners. Names also hold their script's punctuation, such as ・ in Japanese.
_NAME = regex.compile(r"(?V1)[\p{L}\p{N}_][\w\p{N} .@'\-[\p{P}--\p{ASCII}]]{0,63}")
_SURROGATE = regex.compile(r"\p{Cs}")

_hasher = argon2.PasswordHasher()
_hashing = threading.Semaphore(2)  # each takes 64 MB

_LOGGED_IN = (
    select(User, Login)
    .join(Login)
    .where(Login.token_hash == bindparam("hash"), Login.expires > bindparam("now"), User.is_active)
)


def add_user(site: Site, name: str, password: str, is_admin: bool, setup_token: str | None = None) -> User:
    """Make an account.

    Args:
        site: Where it is kept.
        name: In any script. It is stored in lower case.
        password: Of 8 to 1,000 characters.
        is_admin: Whether the user manages people and projects.
        setup_token: If given, it must be that of the one-time link, which is then used up.

    Returns:
        The new user.

    Raises:
        AlnerError: If the name or the password cannot be used.
        Conflict: If the name is taken.
        Forbidden: If `setup_token` is wrong or used up.
    """
    if setup_token is not None:
        with site.reading() as db:
            _require_setup(db, setup_token)
    user = User(name=_checked_name(name), password_hash=_hashed(password), is_admin=is_admin, is_active=True)
    with site.writing() as db:
        if setup_token is not None:
            _require_setup(db, setup_token)
        if _find(db, name):
            raise Conflict(f"There is a user {user.name} already. Choose another name.")
        db.add(user)
        if is_admin:
            db.execute(delete(Login).where(Login.user.is_(None)))
    return user


def change_user(
    site: Site,
    name: str,
    password: str | None = None,
    is_admin: bool | None = None,
    is_active: bool | None = None,
    current_login: Login | None = None,
) -> None:
    """Change an account. What is None stays as it is.

    Args:
        site: Where it is kept.
        name: The user's.
        password: A new one ends the user's logins, and lifts a block after failed ones.
        is_admin: Whether the user manages people and projects.
        is_active: False locks the user out.
        current_login: That of whoever makes the change. A new password does not end it.

    Raises:
        NotFound: If there is no such user.
        Conflict: If no administrator would be left.
    """
    password_hash = None if password is None else _hashed(password)
    with site.writing() as db:
        user = user_named(db, name)
        changes = {"password_hash": password_hash, "is_admin": is_admin, "is_active": is_active}
        for field, value in changes.items():
            if value is not None:
                setattr(user, field, value)
        if password_hash or not user.is_active:
            ended = delete(Login).where(Login.user == user.name)
            if current_login and user.is_active:
                ended = ended.where(Login.token_hash != current_login.token_hash)
            db.execute(ended)
            db.execute(delete(Attempt).where(Attempt.name == _canonical(user.name)))
        if False in (is_admin, is_active) and not _has_admin(db):
            raise Conflict("That would leave no administrator. Make somebody else one first.")


def user_named(db: Session, name: str) -> User:
    """Return the user of that name, in whatever case it is typed, or raise `NotFound`."""
    user = _find(db, name)
    if user is None:
        raise NotFound(f"There is no user {name!r}. Add one first.")
    return user


def setup_token(site: Site) -> str | None:
    """Return a new token for the one-time link, which voids the earlier one; or None if there is an administrator."""
    with site.writing() as db:
        db.execute(delete(Login).where(Login.user.is_(None)))
        return None if _has_admin(db) else _start_login(db, None)[0]


def log_in(site: Site, name: str, password: str, address: str) -> tuple[str, Login]:
    """Start a login. The attempt is counted before the password is checked, so that many at once gain nothing.

    Args:
        site: Where the accounts are kept.
        name: The user's.
        password: The user's.
        address: Where the request comes from.

    Returns:
        The secret token, of which only a hash is stored, and the login.

    Raises:
        NotLoggedIn: If the name or the password is wrong, or the user is locked out.
        TooOften: After too many failed attempts for the name or from the address.
    """
    with site.writing() as db:
        count_attempt(db, _canonical(name), address)
        user = _find(db, name)
    has_password = is_right(password, user.password_hash if user else _nobodys_hash())
    if not (user and user.is_active and has_password):
        raise NotLoggedIn("The name or the password is wrong.")
    with site.writing() as db:
        db.execute(delete(Attempt).where(Attempt.name == _canonical(name), Attempt.address == address))
        db.execute(delete(Login).where(Login.expires < time.time()))
        return _start_login(db, user.name)


def logged_in(db: Session, token: str) -> tuple[User, Login]:
    """Return the user and the login that `token` stands for, or raise `NotLoggedIn`."""
    found = db.execute(_LOGGED_IN, {"hash": digest(token), "now": time.time()}).first()
    if found is None:
        raise NotLoggedIn("Log in first.")
    return found[0], found[1]


def log_out(site: Site, login: Login) -> None:
    """End one login. The user's others go on."""
    with site.writing() as db:
        db.execute(delete(Login).where(Login.token_hash == login.token_hash))


def is_right(password: str, password_hash: str) -> bool:
    """Return whether `password_hash` was made from `password`."""
    with _hashing, suppress(argon2.exceptions.VerificationError):
        return _hasher.verify(password_hash, password)
    return False


def count_attempt(db: Session, name: str, address: str) -> None:
    """Count an attempt that has not succeeded, or raise `TooOften` if there were too many."""
    db.execute(delete(Attempt).where(Attempt.at < time.time() - _ATTEMPT_SECONDS))
    require_few_attempts(db, name, address)
    db.add(Attempt(name=name, address=address))


def require_few_attempts(db: Session, name: str, address: str) -> None:
    """Raise `TooOften` after too many failed attempts for the name or from the address."""
    recent = select(func.count(Attempt.id)).where(Attempt.at >= time.time() - _ATTEMPT_SECONDS)
    same_name = Attempt.name == name
    same_address = Attempt.address == address
    for key, condition in {"name": same_name, "address": same_address, "both": same_name & same_address}.items():
        if db.scalars(recent.where(condition)).one() >= _MAX_ATTEMPTS[key]:
            raise TooOften("There were too many failed logins. Wait 15 minutes, or have your password reset.")


def _start_login(db: Session, name: str | None) -> tuple[str, Login]:
    token = secrets.token_urlsafe(32)
    login = Login(
        token_hash=digest(token), user=name, csrf=secrets.token_urlsafe(32), expires=time.time() + LOGIN_SECONDS
    )
    db.add(login)
    return token, login


def _require_setup(db: Session, token: str) -> None:
    login = db.get(Login, digest(token), with_for_update=True)
    if login is None or login.user is not None or login.expires < time.time() or _has_admin(db):
        raise Forbidden("This link is used up or wrong. Log in, or take the link that `alner serve` printed last.")


def _has_admin(db: Session) -> bool:
    return db.scalar(select(User.name).where(User.is_admin, User.is_active).limit(1)) is not None


def _find(db: Session, name: str) -> User | None:
    """A name that release 0.1 stored is in lower case, but need not be canonical."""
    return db.get(User, name.strip().lower()) or db.get(User, _canonical(name))


def _canonical(name: str) -> str:
    """The same for every way of typing a name: keyboards differ in whether an accent is a character of its own."""
    return unicodedata.normalize("NFC", " ".join(name.lower().split()))


def _checked_name(name: str) -> str:
    name = _canonical(name)
    if not _NAME.fullmatch(name):
        raise AlnerError(
            "A user's name has up to 64 letters, digits, spaces and . @ ' - _, and starts with a letter or digit."
        )
    return name


def _hashed(password: str) -> str:
    if not 8 <= len(password) <= 1000:
        raise AlnerError("A password needs 8 to 1,000 characters.")
    if _SURROGATE.search(password):
        raise AlnerError("The password is not UTF-8 text. Type it again.")
    with _hashing:
        return _hasher.hash(password)


@cache
def _nobodys_hash() -> str:
    """A hash to check against, so that an unknown name takes as long as a wrong password."""
    return _hashed(secrets.token_urlsafe())


def digest(token: str) -> str:
    """What is stored of a random secret."""
    return hashlib.sha256(token.encode()).hexdigest()
