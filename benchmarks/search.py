"""Searches over a million sentences and 30,000 answers, on both databases. It takes about ten minutes."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import alner
from alner.corpus.files.options import ReadOptions
from alner.corpus.reading import Reading
from alner.server.labels import search
from alner.server.projects import lifecycle
from alner.server.store.site import Site
from alner.server.store.tables import Project
from alner.server.text import unlabelled, uploads
from benchmarks import services
from benchmarks.common import arguments, run
from benchmarks.tables import row, table

SENTENCES, ANSWERS, IN_A_DOCUMENT = 1_000_000, 30_000, 20
QUERIES = 60


def speed(corpora: Path) -> None:
    """The text is NCBI disease's sentences over and over, each with a number of its own."""
    train = list(alner.read(corpora / "ncbi_disease" / "train.tsv"))
    table("database", "search", "median (ms)", "95th percentile (ms)", "the first, which lists the answers (s)")
    with tempfile.TemporaryDirectory() as scratch, services.postgresql() as url:
        files = _files(train, Path(scratch))
        for database, address in {"SQLite": None, "PostgreSQL": url.format("postgres")}.items():
            site = Site(Path(scratch) / database, address).open()
            project_id = lifecycle.create(site, lifecycle.NewProject(name="p"), "benchmark").id
            for path in files:
                uploads.add_text(site, project_id, "benchmark", path.name, Reading(path, ReadOptions()), True, "add")
            _measure(database, site, train)
            site.close()


def _files(train: list, folder: Path) -> list[Path]:
    labelled, raw = folder / "labelled.jsonl", folder / "raw.jsonl"
    with labelled.open("w") as file:
        for number in range(ANSWERS):
            sentence = train[number % len(train)]
            print(json.dumps({"text": f"{sentence.text} a{number}", "spans": sentence.spans}), file=file)
    with raw.open("w") as file:
        for first in range(0, SENTENCES, IN_A_DOCUMENT):
            sentences = (f"N{n} {train[n % len(train)].text}" for n in range(first, first + IN_A_DOCUMENT))
            print(json.dumps({"text": "\n\n".join(sentences)}), file=file)
    return [labelled, raw]


def _measure(database: str, site: Site, train: list) -> None:
    def project() -> Project:
        with site.reading() as db:
            return lifecycle.named(db, "p")

    searches: dict[str, Callable[[str], object]] = {
        "spans": lambda text: search.hits(site, project(), search.Search(text=text), limit=50),
        "mentions": lambda text: search.mentions(site, project(), search.Search(text=text)),
        "unmarked": lambda text: search.hits(site, project(), search.Search(text=text, find="unmarked"), limit=50),
        "unlabelled text": lambda text: unlabelled.unlabelled(site, project(), text),
    }
    first = _seconds(searches["spans"], "cancer")
    rng = np.random.default_rng(0)
    mentions = [s.text[start:end] for s in train for start, end, _ in s.spans]
    words = [word for sentence in train for word in sentence.words if word.isalpha()]
    rare = (f"N{number}" for number in rng.integers(SENTENCES, size=QUERIES // 3))
    queries = [*rng.choice(mentions, QUERIES // 3), *rng.choice(words, QUERIES // 3), *rare]
    for name, find in searches.items():
        median, slow = np.percentile([1000 * _seconds(find, str(text)) for text in queries], [50, 95])
        row(database, name, f"{median:.0f}", f"{slow:.0f}", f"{first:.0f}" if name == "spans" else "")


def _seconds(find: Callable[[str], object], text: str) -> float:
    started = time.perf_counter()
    find(text)
    return time.perf_counter() - started


if __name__ == "__main__":
    run(arguments(__doc__), speed)
