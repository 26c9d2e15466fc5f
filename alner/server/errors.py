"""Refusals that have a status of their own over HTTP. Any other `AlnerError` is a 400."""

from alner.errors import AlnerError


class NotLoggedIn(AlnerError):
    """The caller has no login, or gave a wrong password."""

    status = 401


class Forbidden(AlnerError):
    """The caller may not do this."""

    status = 403


class NotFound(AlnerError):
    """There is no such thing, or the caller may not know of it."""

    status = 404


class Conflict(AlnerError):
    """The request is well formed, but does not fit what is stored now."""

    status = 409


class RepeatedText(Conflict):
    """An upload has text that the project has already, and its sender wants to be asked about that."""


class TooLarge(AlnerError):
    """The request is past a limit of size."""

    status = 413


class TooOften(AlnerError):
    """The caller must wait before trying again."""

    status = 429


class DiskFull(AlnerError):
    """There is no room for what would have to be written."""

    status = 507
