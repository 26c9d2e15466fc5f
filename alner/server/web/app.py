"""The application."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import OperationalError

from alner.errors import AlnerError
from alner.server.processes import Helpers
from alner.server.projects.settings import explained
from alner.server.store.site import Site
from alner.server.web.routes import accounts, annotating, files, pages, projects
from alner.server.web.security import SecurityMiddleware

log = logging.getLogger(__name__)


def create_app(site: Site) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        app.state.helpers.close()
        app.state.predictor.close()

    app = FastAPI(title="alner", version=version("alner"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.site, app.state.helpers, app.state.predictor = site, Helpers(2, 60), Helpers(1, 600)
    for module in (accounts, projects, annotating, files):
        app.include_router(module.router, prefix="/api")
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=pages.STATIC))
    app.add_middleware(SecurityMiddleware)

    @app.exception_handler(AlnerError)
    async def refused(_: Request, error: AlnerError) -> JSONResponse:
        return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, getattr(error, "status", 400))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": explained(error.errors())}, 422)

    @app.exception_handler(OperationalError)
    async def unavailable(_: Request, error: OperationalError) -> JSONResponse:
        log.warning("The database does not answer (%s).", type(error.orig).__name__)
        return JSONResponse({"detail": "The database is busy, full or out of reach. Try again."}, 503)

    return app
