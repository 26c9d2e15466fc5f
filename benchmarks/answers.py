"""How a save, the agreement and the export grow with a project's answers; and a save beside a large change."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
from fastapi.testclient import TestClient

from alner.corpus import Document
from alner.server.labels import agreement, edits, exports, retractions, search, undo
from alner.server.processes import Helpers
from alner.server.projects import lifecycle
from alner.server.store import accounts, projection, texts
from alner.server.store.inserting import insert_all
from alner.server.store.site import Site
from alner.server.store.tables import Answer, Item, Lease, Project, ProjectUpload
from alner.server.web.app import create_app
from alner.server.work import items
from benchmarks import common, services
from benchmarks.tables import row, table

SIZES = (3_000, 30_000)  # answers
SAVES = 200
REPEATS = 3
CHANGED = 20_000  # spans

_PEOPLE = ("a", "b", "c")
_SENTENCE = ["Ann", "Lee", "flew", "from", "Oslo", "to", "the", "old", "town", "of", "Rome", "."]
_SENTENCES_A_DOCUMENT = 10
_PASSWORD = "a long password"


def fill(site: Site, project_id: int, answers: int, queued: int) -> None:
    """Add text with about that many answers, and a queue of further items.

    Two people have answered every second item, and they differ on a tenth of those.
    """
    answered = answers * 2 // 3
    words = [_SENTENCE] * _SENTENCES_A_DOCUMENT
    names = (f"{answers}-{number}" for number in range((answered + queued) // len(words) + 1))
    documents = [Document.from_words(name, words) for name in names]
    upload = texts.store(site, "texts", ((len(words), document) for document in documents))
    with site.changing(project_id) as (db, project):
        db.add(ProjectUpload(project_id=project_id, first_row=project.rows, upload_id=upload.id))
        new_items, new_answers = [], []
        for index in range(answered + queued):
            first_row = project.rows + index - index % len(words)
            placed = texts.Placed(first_row, len(words), documents[index // len(words)])
            place = items.place(placed, project.rows + index, project.rows + index + 1)
            item = items.fields(project, "chosen", "open", **place)
            for turn in range(1 + index % 2) if index < answered else ():
                new_answers.append(_answer(project, item, _PEOPLE[(index + turn) % 3], turn if index % 20 == 1 else 0))
                item["wanted"] = turn + 1
            new_items.append(item)
        project.rows += upload.sentences
        insert_all(db, Item, new_items)
        insert_all(db, Answer, new_answers)
        insert_all(db, Lease, ({name: each[name] for name in ("project_id", "item", "user")} for each in new_answers))
        projection.mark_stale(db, project, (each["document_row"] for each in new_answers))
        projection.follow_changes(db, project)


def _answer(project: Project, item: dict[str, Any], user: str, type_id: int) -> dict[str, Any]:
    start = item["start"]
    number = project.tick()
    return {
        "project_id": project.id,
        "number": number,
        "item": item["number"],
        "user": user,
        "key": str(number),
        "status": "done",
        "is_first": True,
        **{name: item[name] for name in ("document_row", "row", "end_row", "start", "end")},
        "tokens": len(_SENTENCE),
        "spans": [[start, start + 7, type_id], [start + 18, start + 22, 1]],
        "types": [0, 1],
        "seconds": 5,
    }


@contextmanager
def _jobs(
    url: str | None, answers: int, queued: int = SAVES + 1
) -> Iterator[tuple[Site, dict[str, Callable[[], object]]]]:
    """A site with a filled project, and what is timed on it. A save is a request, which also gets the next item."""
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder), url).open()
        accounts.add_user(site, "a", _PASSWORD, True)
        project = lifecycle.create(site, lifecycle.NewProject(name="p", types=["person", "place"]), "a")
        fill(site, project.id, answers, queued)
        with site.reading() as db:
            project = db.get_one(Project, project.id)
        with TestClient(create_app(site)) as client:
            token = client.post("/api/login", json={"name": "a", "password": _PASSWORD}).json()["token"]
            client.headers["Authorization"] = f"Bearer {token}"
            shown = client.post(f"/api/projects/{project.id}/next").json()["next"]

            def save() -> None:
                nonlocal shown
                body = {"spans": [{"start": 0, "end": 7, "label": "person"}], "revision": shown["revision"]}
                saved = client.post(f"/api/projects/{project.id}/items/{shown['number']}/answers", json=body)
                shown = saved.raise_for_status().json()["next"]

            yield (
                site,
                {
                    "a save": save,
                    "agreement": partial(agreement.agreement, site, project),
                    "export": partial(exports.export, site, project.id, "a", Path(folder) / "out.jsonl", None),
                },
            )
        site.close()


def _seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def _rows(database: str, urls: list[str | None]) -> Iterator[list[str]]:
    """The two sizes take turns, so that whatever else the machine does slows both alike."""
    with ExitStack() as stack:
        sites = [stack.enter_context(_jobs(url, size))[1] for url, size in zip(urls, SIZES, strict=True)]
        for name in sites[0]:
            turns = [[_seconds(jobs[name]) for jobs in sites] for _ in range(SAVES if name == "a save" else REPEATS)]
            small, large = map(statistics.median, zip(*turns, strict=True))
            yield [database, name, f"{1000 * small:,.1f}", f"{1000 * large:,.1f}", f"{large / small:.2f}"]


def growth() -> None:
    table("database", "median of", *(f"ms at {size:,} answers" for size in SIZES), "ratio")
    for cells in _rows("SQLite", [None, None]):
        row(*cells)
    with services.postgresql() as url:
        with psycopg.connect(url.format("postgres"), autocommit=True) as connection:
            for size in SIZES:
                connection.execute(f"CREATE DATABASE answers{size}")
        for cells in _rows("PostgreSQL", [url.format(f"answers{size}") for size in SIZES]):
            row(*cells)


def beside_a_change() -> None:
    """One project is changed in a helper process, as the server does it, while somebody saves in another. On SQLite."""
    table("change", "it takes (s)", "saves meanwhile", "median (ms)", "longest (ms)")
    with _jobs(None, SIZES[0], queued=5000) as (site, jobs), ThreadPoolExecutor(1) as thread:
        large = lifecycle.create(site, lifecycle.NewProject(name="large", types=["person", "place"]), "a")
        fill(site, large.id, CHANGED * 3 // 2, queued=0)
        with site.reading() as db:
            large = db.get_one(Project, large.id)
        hits = search.hits(site, large, search.Search(text="Oslo"))["hits"]
        changes = {
            f"retype {len(hits):,} spans": (
                edits.relabel,
                edits.Relabelling(action="retype", type="person", hits=hits),
            ),
            "undo that": (undo.undo,),
            "merge a type": (retractions.remove_type, "place", "person"),
        }
        helpers = Helpers(1, idle_seconds=60)
        for name, (function, *arguments) in changes.items():
            started = time.perf_counter()
            change = thread.submit(helpers.run, function, site, large.id, "a", *arguments)
            waits = []
            while not change.done():
                waits.append(1000 * _seconds(jobs["a save"]))
                time.sleep(0.05)
            change.result()
            row(
                name,
                f"{time.perf_counter() - started:.1f}",
                len(waits),
                f"{statistics.median(waits):.0f}",
                f"{max(waits):.0f}",
            )
        helpers.close()


if __name__ == "__main__":
    common.run(common.arguments(__doc__), growth, beside_a_change)
