"""The annotation environment over HTTP: quality, waiting, size and kills. Linux only; it takes about 45 minutes."""

import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from csv import DictReader
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from alner import Corpus, Span, evaluate, load_model, read
from alner.server.store import accounts
from alner.server.store.site import Site
from benchmarks.common import arguments, curves, files, run
from benchmarks.pools import MILLION, pool
from benchmarks.services import Server, postgresql
from benchmarks.tables import row, table

PASSWORD, PEOPLE, BOOKS = "for a benchmark", 20, 60


class Annotator:
    """Answers from gold labels, and sends an answer again until it is acknowledged."""

    def __init__(self, url: str, name: str, gold: Corpus | None = None) -> None:
        self.http = httpx.Client(base_url=f"{url}/api", timeout=120)
        token = self.http.post("/login", json={"name": name, "password": PASSWORD}).json()["token"]
        self.http.headers["Authorization"] = f"Bearer {token}"
        self.spans = {sentence.text: sentence.spans for sentence in gold or ()}
        self.item: dict[str, Any] | None = None
        self.acknowledged: list[int] = []
        self.errors = 0

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        while True:
            try:
                return self.http.request(method, f"/projects/1{path}", **options).raise_for_status()
            except httpx.TransportError:
                self.errors += 1
                time.sleep(0.2)

    def answer(self) -> float:
        """Gives the seconds to save and get the next item."""
        item = self.item or self.call("POST", "/next").json()["next"]
        body = {"key": uuid.uuid4().hex, "spans": [span._asdict() for span in self.spans.get(item["text"], ())]}
        started = time.perf_counter()
        saved = self.call("POST", f"/items/{item['number']}/answers", json=body).json()
        self.item = saved["next"]
        self.acknowledged.append(saved["answer"])
        return time.perf_counter() - started

    def wait(self, holds: Callable[[dict], bool]) -> dict:
        while not holds(status := self.call("GET", "/status").json()):
            if status["worker"]["error"] and "killed" not in status["worker"]["error"]:
                raise SystemExit(status["worker"]["error"])
            time.sleep(1)
        return status


@contextmanager
def project(text: Path, database: str, *settings: str, options: tuple[str, ...] = ()) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, postgresql() if database == "PostgreSQL" else nullcontext() as url:
        url = url and url.format("postgres")
        places = ["--data", folder, *(["--database", url] if url else [])]
        site = Site(Path(folder), url).open()
        for number in range(PEOPLE):
            accounts.add_user(site, str(number), PASSWORD, is_admin=number == 0)
        site.close()
        alner_command("project", "create", "p", *settings, "--types", "Disease", *places)
        alner_command("project", "assign", "p", *range(PEOPLE), *places)
        server = Server(Path(folder), *places[2:], *options)
        try:
            httpx.get(f"{server.url}/health", timeout=60)
            alner_command("project", "add", "p", str(text), "--no-labels", *places)
            yield server
        finally:
            server.kill()


def quality(corpora: Path) -> None:
    """An item a second, from the moment that the text is there. The audit's tokens come on top."""
    train, test = (corpora / "ncbi_disease" / name for name in ("train.tsv", "test.tsv"))
    with project(train, "SQLite") as server, tempfile.TemporaryDirectory() as folder:
        annotator = Annotator(server.url, "0", read(train))
        while _taught(annotator) < 20_000:
            for _ in range(5):
                time.sleep(max(1 - annotator.answer(), 0))
        ended = time.time()
        status = annotator.wait(lambda status: (status["model_time"] or 0) > ended and not status["worker"]["activity"])
        alner_command("project", "model", "p", "-o", f"{folder}/model", "--data", server.data)
        f1 = evaluate(gold := read(test), load_model(folder).label(gold)).f1
        tokens = _taught(annotator)
    found = curves([*files(corpora, "ncbi_disease"), "loop.budget=21000"])
    simulated = [
        np.interp(tokens, *([point[key] for point in curve] for key in ("tokens_asked", "f1"))) for curve in found
    ]
    table("tokens taught", "with the audit", "F1", "F1 of the simulation, by seed", "the audit's estimate")
    estimate = "{:.3f} ({:.3f} to {:.3f})".format(*status["monitor"]["estimate"]["f1"])
    row(
        f"{tokens:,}",
        f"{status['labelled']['tokens']:,}",
        f"{f1:.3f}",
        ", ".join(f"{s:.3f}" for s in simulated),
        estimate,
    )


def waiting(corpora: Path) -> None:
    train = corpora / "ncbi_disease" / "train.tsv"
    table("database", "worker", "answers", "median (ms)", "95th percentile", "longest", "errors")
    for database in ("SQLite", "PostgreSQL"):
        for state, options in {"none": ("--no-worker",), "training": ()}.items():
            with project(train, database, options=options) as server:
                people = _people(server, train)
                if not options:
                    people[0].wait(lambda status: status["worker"]["activity"] == "Encoding the text")
                row(database, state, *_a_minute(people))


def books(corpora: Path) -> None:
    """The same load on long documents, more than the server keeps in memory."""
    train, rng = corpora / "ncbi_disease" / "train.tsv", random.Random(0)
    lines = [sentence.text for sentence in read(train)]
    table(
        "database",
        "worker",
        "answers",
        "median (ms)",
        "95th percentile",
        "longest",
        "errors",
        "the server's peak memory (MB)",
    )
    with tempfile.TemporaryDirectory() as folder:
        for number in range(BOOKS):
            Path(folder, f"{number}.txt").write_text("\n".join(rng.sample(lines, len(lines))))
        for database in ("SQLite", "PostgreSQL"):
            with project(Path(folder), database) as server:
                row(database, "running", *_a_minute(_people(server, train)), _peak(server.process.pid))


def million(corpora: Path) -> None:
    """Times count from the end of the import."""
    table("first item (s)", "first chosen item (s)", "the server's peak memory (MB)", "the worker's")
    with project(pool(corpora, MILLION), "SQLite") as server:
        started, annotator = time.perf_counter(), Annotator(server.url, "0")
        annotator.call("POST", "/next")
        first = time.perf_counter() - started
        while not (annotator.item and annotator.item["suggested"]):
            annotator.spans = {} if annotator.item is None else {annotator.item["text"]: _known(annotator.item["text"])}
            annotator.answer()
            time.sleep(2)
        annotator.call("GET", "/status")
        memory = (_peak(pid) for pid in (server.process.pid, server.children()[0]))
        row(f"{first:.1f}", f"{time.perf_counter() - started:.0f}", *memory)


def kills(corpora: Path) -> None:
    train, rng = corpora / "ncbi_disease" / "train.tsv", random.Random(0)
    table("database", "kills: server, worker", "acknowledged", "lost", "doubled", "trains afterwards")
    for database in ("SQLite", "PostgreSQL"):
        with project(train, database, "tagger=feature_crf") as server:
            people, victims = _people(server, train), rng.sample(["server", "worker"] * 10, 20)
            with _load(people):
                for victim in victims:
                    time.sleep(rng.uniform(0.5, 10))
                    while victim == "worker" and not server.children():
                        time.sleep(0.1)
                    if victim == "worker":
                        os.kill(server.children()[0], signal.SIGKILL)
                    else:
                        server.kill()
                        server.start()
            ended = time.time()
            people[0].wait(lambda status, ended=ended: (status["model_time"] or 0) > ended)
            stored = list(DictReader(people[0].call("GET", "/history").content.decode("utf-8-sig").splitlines()))
        told = {number for person in people for number in person.acknowledged}
        lost = told - {int(answer["answer"]) for answer in stored}
        doubled = len(stored) - len({(answer["document"], answer["start"]) for answer in stored})
        row(database, "10, 10", len(told), len(lost), doubled, "yes")


def _people(server: Server, train: Path) -> list[Annotator]:
    gold = read(train)
    return [Annotator(server.url, str(number), gold) for number in range(PEOPLE)]


def _a_minute(people: list[Annotator]) -> tuple[object, ...]:
    with _load(people) as times:
        time.sleep(60)
    figures = (f"{1000 * value:.0f}" for value in np.percentile(times, [50, 95, 100]))
    return len(times), *figures, sum(person.errors for person in people)


@contextmanager
def _load(people: list[Annotator]) -> Iterator[list[float]]:
    """Each answers once a second on average, at random moments."""
    times, is_over = list[float](), threading.Event()

    def annotate(number: int) -> None:
        rng, took = random.Random(number), 0.0
        while not is_over.wait(max(rng.uniform(0.5, 1.5) - took, 0)):
            times.append(took := people[number].answer())

    with ThreadPoolExecutor(len(people)) as threads:
        running = threads.map(annotate, range(len(people)))
        try:
            yield times
        finally:
            is_over.set()
        list(running)


def _taught(annotator: Annotator) -> int:
    labelled = annotator.call("GET", "/status").json()["labelled"]
    return labelled["tokens"] - labelled["audited_tokens"]


def _known(text: str) -> list[Span]:
    """The synthetic pool's gold labels are not at hand, and any will do."""
    return [Span(*match.span(), "Disease") for match in re.finditer("cancer|deficiency|syndrome|dystrophy", text)]


def _peak(pid: int) -> int:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1000


def alner_command(*arguments: Any) -> None:
    subprocess.run([sys.executable, "-m", "alner", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    run(arguments(__doc__), quality, waiting, books, million, kills)
