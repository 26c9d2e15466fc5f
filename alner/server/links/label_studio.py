"""Label Studio's protocol for a machine-learning back end. Whatever else its requests carry is dropped unread."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from alner.corpus import Span
from alner.corpus.files import offsets
from alner.errors import AlnerError
from alner.server.errors import Conflict
from alner.server.links import annotations, assessing, pooling, sources
from alner.server.links.access import Linked
from alner.server.links.annotations import Annotation
from alner.server.links.label_config import Control, control_of
from alner.server.links.sources import Source
from alner.server.processes import Helpers
from alner.server.projects.lifecycle import TypeName
from alner.server.projects.settings import checked

_PREDICTING = 70  # of the 100 seconds that it waits


class TheirAnnotation(BaseModel):
    id: int
    task: int | None = None
    result: list[dict[str, Any]] | None = None
    completed_by: int | dict[str, Any] | None = None
    was_cancelled: bool = False
    lead_time: float | None = Field(None, allow_inf_nan=False)
    parent_prediction: int | None = None
    updated_at: datetime | None = None


class Task(BaseModel):
    id: int
    data: dict[str, Any] = {}
    annotations: list[TheirAnnotation] | None = None
    """All that it has. Webhooks leave them out."""
    updated_at: datetime | None = None


class TheirProject(BaseModel):
    id: int
    label_config: str = ""
    created_at: datetime | None = None

    @property
    def uid(self) -> str:
        """As its other requests name it. Two installations may have projects with the same id."""
        return f"{self.id}.{int(self.created_at.timestamp())}" if self.created_at else str(self.id)


class Setup(BaseModel):
    config: str = Field(alias="schema")


class Batch(BaseModel):
    tasks: list[Task]
    project: str
    label_config: str


class Training(BaseModel):
    annotations: list[Task] = []
    project: str
    label_config: str


class Event(BaseModel):
    action: str
    project: TheirProject | None = None
    task: Task | list[Task] = []
    tasks: list[Task] = []
    annotation: TheirAnnotation | list[TheirAnnotation] = []
    annotations: list[TheirAnnotation] = []


def set_up(link: Linked, given: Setup) -> dict[str, Any]:
    """Check the label configuration, add its types, and name the present model."""
    names = control_of(given.config).labels.values()
    if not {*names} <= {*link.project.types, *link.project.former_types}:
        with link.site.changing(link.project.id) as (db, project):
            annotations.add_types(db, project, link, names)
    return {"model_version": assessing.version(link)}


def predict(link: Linked, predictor: Helpers, given: Batch) -> dict[str, Any]:
    """Add the tasks to the pool, and give a prediction for each. One that there was no time for has no `result`."""
    deadline = time.monotonic() + _PREDICTING
    control, version = control_of(given.label_config), assessing.version(link)
    shown = _sources(link, control, given.project, given.tasks)
    rows = {name: row for name, row in sources.place(link, list(shown.values())).items() if row is not None}
    views = assessing.views(link, predictor, list(dict.fromkeys(rows.values())), deadline)
    values = {_type_of(link, name): value for value, name in control.labels.items()}
    results: list[dict[str, Any]] = []
    for task in given.tasks:
        row = rows.get(str(task.id))
        text, view = ("", assessing.View([], 1.0, True)) if row is None else (shown[task.id].text, views[row])
        offered = [best for best, *_ in view.spans if best.label in values]
        regions = [_region(control, text, span.span, values[span.label], span.score) for span in offered]
        results.append({"result": regions, "score": view.score, "model_version": version} if view.is_whole else {})
    return {"results": results}


def catch_up(link: Linked, given: Batch, arrival: float) -> None:
    """Add tasks to the pool, and bring their annotations up to date with whatever no webhook has said.

    Raises:
        Conflict: If an annotation does not fit its text. The others are taken in.
    """
    control = control_of(given.label_config)
    shown = _sources(link, control, given.project, given.tasks)
    rows = sources.place(link, list(shown.values()))
    listed = {
        shown[task.id]: [_key(link, given.project, each) for each in task.annotations]
        for task in given.tasks
        if task.annotations is not None and str(task.id) in rows
    }
    annotations.withdraw(link, sources.unlisted(link, listed, arrival))
    pairs = [(task.id, each) for task in given.tasks for each in task.annotations or ()]
    _take_in(link, control, given.project, pairs, shown, rows)


def new_tasks(event: Event) -> Batch | None:
    """The tasks that an event announces, if it is of that kind. They may be more than a second allows."""
    if event.action != "TASKS_CREATED" or event.project is None:
        return None
    return Batch(tasks=event.tasks, project=event.project.uid, label_config=event.project.label_config)


def follow(link: Linked, event: Event) -> list[str]:
    """Take in an event about annotations or deleted tasks, and say what is worth knowing about it.

    Raises:
        Conflict: If an annotation does not fit its text. The others are taken in.
    """
    if event.project is None:
        return []
    project = event.project.uid
    given = [*event.annotations, *(event.annotation if isinstance(event.annotation, list) else [event.annotation])]
    if event.action == "TASKS_DELETED":
        sources.delete(link, [Source(sources.origin_of(link, project), str(task.id)) for task in event.tasks])
    elif event.action.startswith("ANNOTATION") and event.action.endswith("DELETED"):
        annotations.withdraw(link, [_key(link, project, each) for each in given], for_good=True)
    elif event.action.startswith("ANNOTATION"):
        tasks = event.task if isinstance(event.task, list) else [event.task]
        return _follow_annotations(link, event.project, tasks, given)
    return []


def _follow_annotations(
    link: Linked, project: TheirProject, tasks: list[Task], given: list[TheirAnnotation]
) -> list[str]:
    """A webhook that comes again or late may have a task's earlier text, so only new annotations' tasks are read."""
    ids = {task.id for task in tasks}
    pairs = [(tasks[0].id if len(tasks) == 1 else each.task or 0, each) for each in given]
    if any(task_id not in ids for task_id, _ in pairs):
        raise AlnerError("An annotation came without its task. Turn on “Send payload” for the webhook.")
    known = annotations.stored(link, (_key(link, project.uid, each) for each in given))
    new, notes = [], []
    for task_id, each in pairs:
        record = known.get(_key(link, project.uid, each))
        if record and (record.is_deleted or record.at >= _time_of(each)):
            notes.append(f"Annotation {each.id} is no newer than what had come of it before, and changes nothing.")
        else:
            new.append((task_id, each))
    control, with_news = control_of(project.label_config), {task_id for task_id, _ in new}
    shown = _sources(link, control, project.uid, (task for task in tasks if task.id in with_news))
    return notes + _take_in(link, control, project.uid, new, shown, sources.place(link, list(shown.values())))


def _take_in(
    link: Linked,
    control: Control,
    project: str,
    given: list[tuple[int, TheirAnnotation]],
    shown: dict[int, Source],
    rows: dict[str, int | None],
) -> list[str]:
    """Take in annotations, each `given` with its task's id. The tasks are `shown`, and were placed in these `rows`."""
    known = annotations.stored(link, (_key(link, project, each) for _, each in given))
    new, notes, faults = [], [], []
    for task_id, each in given:
        key, source = _key(link, project, each), shown.get(task_id)
        if annotations.is_known(known.get(key), _time_of(each)):
            continue
        if source and source.name not in rows:
            notes.append(f"The text of annotation {each.id} was replaced, deleted or purged, so it changes nothing.")
        elif source is None or (row := rows[source.name]) is None:
            faults.append(f"Task {task_id} has no text that alner can read in `{control.field}`.")
        else:
            try:
                new.append(_annotation(link, control, key, each, source, row))
            except AlnerError as error:
                faults.append(f"Annotation {each.id} of task {task_id} has a label whose {error}")
            except ValueError:
                faults.append(
                    f"Annotation {each.id} does not fit the text of task {task_id}, which may have been changed. "
                    "Mark its spans again in Label Studio, and update it."
                )
    notes += annotations.take_in(link, new)
    if faults:
        raise Conflict(" ".join(faults[:3]))
    return notes


def _sources(link: Linked, control: Control, project: str, tasks: Iterable[Task]) -> dict[int, Source]:
    """Those of the tasks that have a text, by their ids."""
    origin, found, faults = sources.origin_of(link, project), {}, []
    for task in tasks:
        try:
            text = pooling.checked_text(control.text_in(task.data))
        except ValueError:
            faults.append(task.id)
        else:
            at = task.updated_at.timestamp() if task.updated_at else None
            found[task.id] = Source(origin, str(task.id), text, at)
    if faults:
        link.note_problem(f"Task {faults[0]} has no text that alner can read in `{control.field}`.")
    return found


def _annotation(
    link: Linked, control: Control, key: str, given: TheirAnnotation, source: Source, row: int
) -> Annotation:
    who = given.completed_by.get("id") if isinstance(given.completed_by, dict) else given.completed_by
    in_text = (each for each in given.result or () if each.get("to_name", control.to_name) == control.to_name)
    regions = [each for each in in_text if each.get("type", "labels") == "labels"]
    marked = [] if given.was_cancelled else list(_marked(control, regions, source.text))
    suggested = [span for span, origin in marked if origin == "prediction"]
    return Annotation(
        key,
        _time_of(given),
        link.name("unknown" if who is None else who),
        row,
        None if given.was_cancelled else [span for span, _ in marked if span.label],
        unlabelled=[span[:2] for span, _ in marked if not span.label],
        types=list(control.labels.values()),
        suggested=suggested if suggested or given.parent_prediction else None,
        seconds=max(given.lead_time or 0, 0) or None,
        digest=source.key,
    )


def _marked(control: Control, regions: list[dict[str, Any]], text: str) -> Iterator[tuple[Span, object]]:
    """Each span with its origin. A region without a type has an empty one."""
    for region in regions:
        if not isinstance(value := region.get("value"), dict):
            raise ValueError
        if isinstance(quoted := value.get("text"), str) and quoted.isspace():
            continue
        for label in offsets.listed(value, "labels") or [None]:
            span = offsets.span_at(text, value.get("start"), value.get("end"), label or "?", quoted)
            checked(TypeName, {"name": span.label})
            yield span._replace(label=control.labels.get(span.label, span.label) if label else ""), region.get("origin")


def _region(control: Control, text: str, span: Span, label: str, score: float) -> dict[str, Any]:
    value = {"start": span.start, "end": span.end, "text": text[span.start : span.end], "labels": [label]}
    about = {
        "id": f"alner{span.start}",
        "from_name": control.owners[label],
        "to_name": control.to_name,
        "type": "labels",
    }
    return about | {"value": value, "score": round(score, 4)}


def _type_of(link: Linked, name: str) -> str:
    """The project's present name for a type of the configuration."""
    project = link.project
    is_former = name not in project.types and name in project.former_types
    return project.type_names[project.former_types[name]] if is_former else name


def _key(link: Linked, project: str, annotation: TheirAnnotation) -> str:
    return f"{sources.origin_of(link, project)}{annotation.id}"


def _time_of(annotation: TheirAnnotation) -> float:
    return annotation.updated_at.timestamp() if annotation.updated_at else time.time()
