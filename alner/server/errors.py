"""Refusals that have a status of their own over HTTP. Any other `AlnerError` is a 400."""

from alner.errors import AlnerError


class NotLoggedIn(AlnerError):
    status = 401


class Forbidden(AlnerError):
    status = 403


class NotFound(AlnerError):
    status = 404


class Conflict(AlnerError):
    status = 409


class TooLarge(AlnerError):
    status = 413


class TooOften(AlnerError):
    status = 429
