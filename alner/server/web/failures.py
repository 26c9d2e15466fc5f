"""How failures are answered: with a status, and a sentence in `detail`."""

import logging
import time

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError

from alner.errors import AlnerError
from alner.server.projects.settings import explained
from alner.server.store import disk

log = logging.getLogger(__name__)

_FULL_FOR = 60  # seconds for which a disk counts as full after a write has found no room


def handle_failures(app: FastAPI) -> None:
    """Make `app` answer refusals, invalid requests, a full disk and an absent database."""
    app.state.full_until = 0.0

    @app.exception_handler(AlnerError)
    async def refused(_: Request, error: AlnerError) -> JSONResponse:
        return _failure(str(error), getattr(error, "status", 400))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return _failure(explained(error.errors()), 422)

    @app.exception_handler(OSError)
    @app.exception_handler(OperationalError)
    async def unavailable(_: Request, error: Exception) -> JSONResponse:
        if disk.is_out_of_space(error, app.state.site.data):
            app.state.full_until = time.monotonic() + _FULL_FOR
            log.warning("A disk is full. Free some space.")
            return _failure(
                "The server's disk is full. All that was saved is safe. Free some space, and try again.", 507
            )
        if not isinstance(error, OperationalError):
            raise error
        log.warning("The database does not answer (%s).", type(error.orig).__name__)
        return _failure("The database is busy or out of reach. Try again.", 503)


def is_disk_full(app: FastAPI) -> bool:
    """Return whether the site's disk is full. Of a database on another machine, only a failed write can tell."""
    return time.monotonic() < app.state.full_until or not disk.has_room(app.state.site.data)


def _failure(message: str, status: int) -> JSONResponse:
    """A message may quote input that UTF-8 cannot encode."""
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status)
