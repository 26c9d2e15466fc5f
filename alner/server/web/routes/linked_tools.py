"""The routes that linked tools call. The secret is part of the path, since neither tool sends one with every request.

A body is read only once the secret is known to be right.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, BackgroundTasks, Depends, Request
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool

from alner.errors import AlnerError
from alner.server.links import access, inception, label_studio
from alner.server.links.access import Linked, Tool
from alner.server.projects.settings import explained
from alner.server.store import word_index

router = APIRouter(prefix="/link", include_in_schema=False)


def _linked(tool: Tool) -> Callable[..., Iterator[Linked]]:
    def dependency(request: Request, secret: str) -> Iterator[Linked]:
        link = access.identified(request.app.state.site, tool, secret, request.client.host if request.client else "")
        try:
            yield link
        except AlnerError as error:
            link.note_problem(str(error))
            raise

    return dependency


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
    later.add_task(_catch_up, link, given)
    return label_studio.predict(link, request.app.state.predictor, given)


@router.post("/label-studio/{secret}/webhook")
def webhook(
    link: LabelStudio, event: Annotated[label_studio.Event, _body(label_studio.Event)], later: BackgroundTasks
) -> dict[str, Any]:
    if tasks := label_studio.new_tasks(event):
        later.add_task(_catch_up, link, tasks)
    later.add_task(word_index.complete, link.site, link.project.id)
    return {"notes": label_studio.follow(link, event)}


@router.post("/label-studio/{secret}/train")
def train_on_tasks(
    link: LabelStudio, given: Annotated[label_studio.Training, _body(label_studio.Training)], later: BackgroundTasks
) -> dict[str, Any]:
    batch = label_studio.Batch(tasks=given.annotations, project=given.project, label_config=given.label_config)
    later.add_task(_catch_up, link, batch)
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
def train_on_documents(
    link: Inception, given: Annotated[inception.Training, _body(inception.Training)], request: Request
) -> None:
    with suppress(TimeoutError):
        request.app.state.helpers.run(
            inception.train, link.site, link.project.id, given, time.time(), seconds=inception.WAITING
        )


def _catch_up(link: Linked, tasks: label_studio.Batch) -> None:
    label_studio.catch_up(link, tasks)
    word_index.complete(link.site, link.project.id)
