"""The routes that linked tools call. The secret is part of the path, since neither tool sends one with every request.

A body is read only once the secret is known to be right.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, BackgroundTasks, Depends, Request
from pydantic import BaseModel, ValidationError
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from alner.errors import AlnerError
from alner.server.links import access, inception, label_studio
from alner.server.links.access import Linked, Tool
from alner.server.processes import Helpers
from alner.server.projects.settings import explained
from alner.server.store import word_index
from alner.server.web.transfers import saved_body

log = logging.getLogger(__name__)

router = APIRouter(prefix="/link", include_in_schema=False)


def _linked(tool: Tool) -> Callable[..., Iterator[Linked]]:
    def dependency(request: Request, secret: str) -> Iterator[Linked]:
        address = request.client.host if request.client else ""
        link = access.identified(request.app.state.site, tool, secret, address, request.scope["route"].name)
        with _showing_failures(link):
            yield link

    return dependency


@contextmanager
def _showing_failures(link: Linked) -> Iterator[None]:
    """Whatever fails is shown under Links, since the tools hardly tell their users."""
    began = time.time()
    try:
        yield
    except Exception as error:
        with suppress(OperationalError):
            link.note_problem(_in_words(error))
        raise
    with suppress(OperationalError):
        link.forget_problem(began)


def _in_words(error: Exception) -> str:
    if isinstance(error, AlnerError):
        return str(error)
    if isinstance(error, HTTPException):
        return error.detail
    if isinstance(error, ClientDisconnect):
        return "The tool gave up before all of its request had come. Give it a longer timeout or a faster connection."
    return f"The server failed on a request ({type(error).__name__}). Its log has the cause."


def _body(kind: type[BaseModel]) -> Any:
    async def dependency(request: Request) -> BaseModel:
        try:
            return await run_in_threadpool(kind.model_validate_json, await request.body())
        except ValidationError as error:
            raise AlnerError(explained(error.errors())) from None

    return Depends(dependency)


LabelStudio = Annotated[Linked, Depends(_linked("label-studio"))]
Inception = Annotated[Linked, Depends(_linked("inception"))]


@router.get("/label-studio/{secret}/health")
def health(link: LabelStudio) -> dict[str, str]:
    return {"status": "UP"}


@router.post("/label-studio/{secret}/setup")
def setup(link: LabelStudio, given: Annotated[label_studio.Setup, _body(label_studio.Setup)]) -> dict[str, Any]:
    return label_studio.set_up(link, given)


@router.post("/label-studio/{secret}/predict")
def predict_tasks(
    link: LabelStudio,
    given: Annotated[label_studio.Batch, _body(label_studio.Batch)],
    request: Request,
    later: BackgroundTasks,
) -> dict[str, Any]:
    later.add_task(_catch_up, link, given, time.time())
    return label_studio.predict(link, request.app.state.predictor, given)


@router.post("/label-studio/{secret}/webhook")
def webhook(
    link: LabelStudio, event: Annotated[label_studio.Event, _body(label_studio.Event)], later: BackgroundTasks
) -> dict[str, Any]:
    if tasks := label_studio.new_tasks(event):
        later.add_task(_catch_up, link, tasks, time.time())
    later.add_task(word_index.complete, link.site, link.project.id)
    return {"notes": label_studio.follow(link, event)}


@router.post("/label-studio/{secret}/train")
def train_on_tasks(
    link: LabelStudio, given: Annotated[label_studio.Training, _body(label_studio.Training)], later: BackgroundTasks
) -> dict[str, Any]:
    batch = label_studio.Batch(tasks=given.annotations, project=given.project, label_config=given.label_config)
    later.add_task(_catch_up, link, batch, time.time())
    return {}


@router.post("/inception/{secret}/predict")
def predict_document(
    link: Inception,
    given: Annotated[inception.Prediction, _body(inception.Prediction)],
    request: Request,
    later: BackgroundTasks,
) -> dict[str, str]:
    later.add_task(word_index.complete, link.site, link.project.id)
    return inception.predict(link, request.app.state.predictor, given)


@router.post("/inception/{secret}/train", status_code=204)
def train_on_documents(link: Inception, body: Annotated[Path, Depends(saved_body)], request: Request) -> None:
    """The work goes on after INCEpTION has had its answer."""
    state = request.app.state
    training = state.trainings.submit(_train, link, state.helpers, body)
    with suppress(TimeoutError):
        training.result(inception.WAITING)


def _train(link: Linked, helpers: Helpers, body: Path) -> None:
    try:
        with _showing_failures(link):
            helpers.run(inception.train, link.site, link.project.id, body)
    except Exception as error:
        if not isinstance(error, AlnerError):
            log.exception("INCEpTION's documents could not be taken in.")
        raise
    finally:
        body.unlink()


def _catch_up(link: Linked, tasks: label_studio.Batch, arrival: float) -> None:
    with suppress(AlnerError), _showing_failures(link):
        label_studio.catch_up(link, tasks, arrival)
    word_index.complete(link.site, link.project.id)
