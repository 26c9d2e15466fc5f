"""The application."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from alner.server.processes import Helpers
from alner.server.store.site import Site
from alner.server.web.failures import handle_failures
from alner.server.web.prefix import WithoutPrefix
from alner.server.web.routes import (
    accounts,
    annotating,
    choices,
    files,
    final_models,
    goals,
    hints,
    linked_tools,
    links,
    pages,
    projects,
    repairs,
    search,
)
from alner.server.web.security import SecurityMiddleware


def create_app(site: Site, prefix: str = "") -> FastAPI:
    """Make the ASGI application that serves the API and the pages of an opened `site`. It starts no worker.

    A `prefix` is the path under which a proxy shows it.
    """

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        app.state.trainings.shutdown(wait=False, cancel_futures=True)
        app.state.helpers.close()
        app.state.predictor.close()

    app = FastAPI(title="alner", version=version("alner"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.site = site
    app.state.prefix = prefix
    app.router.redirect_slashes = not prefix
    app.servers = [{"url": prefix}] if prefix else []
    app.state.helpers = Helpers(count=2, idle_seconds=60)
    app.state.predictor = Helpers(count=1, idle_seconds=600)
    app.state.trainings = ThreadPoolExecutor(1)  # takes in INCEpTION's documents in the order of their arrival
    for module in (accounts, projects, choices, annotating, files, final_models, goals, hints, search, repairs, links):
        app.include_router(module.router, prefix="/api")
    app.include_router(pages.router)
    app.include_router(linked_tools.router)
    app.mount("/static", StaticFiles(directory=pages.STATIC))
    app.add_middleware(SecurityMiddleware)
    app.add_middleware(WithoutPrefix, prefix=prefix)
    handle_failures(app)
    return app
