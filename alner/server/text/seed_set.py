"""Queues the seed set as soon as there is text, so that nobody waits for a worker. `VariedSeed` says what it is."""

from collections.abc import Iterator
from itertools import count

from sqlalchemy import delete
from sqlalchemy.orm import Session

from alner.corpus import Sentence
from alner.policy.seeding import SAMPLE_SIZE, VariedSeed
from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import Item, Project, StoredDocument
from alner.server.text import holdouts, samples
from alner.server.work import items


def draw(site: Site, project_id: int) -> None:
    """Draw the holdouts, and then a new seed set, unless the model has begun to choose."""
    holdouts.replenish(site, project_id)
    with site.changing(project_id) as (db, project):
        if project.kind != "active" or db.scalar(items.current(project).where(Item.role == "chosen").limit(1)):
            return
        untouched = Item.role == "seed", *items.WAITING
        db.execute(delete(Item).where(Item.project_id == project_id, Item.away == "", *untouched))
    ranks = count()

    def add(db: Session, project: Project, drawn: samples.Drawn) -> None:
        for row, placed in drawn:
            items.add(db, project, placed, row, "seed", "open", next(ranks))

    samples.in_turns(site, project, _seed_set(site, project), add)


def _seed_set(site: Site, project: Project) -> samples.Drawn:
    documents = dict(samples.sample(site, project, texts.live_rows(site, project), SAMPLE_SIZE, "seed"))
    sample = {row: placed.document.sentences[row - placed.row] for row, placed in documents.items()}

    def search(name: str) -> Iterator[tuple[int, Sentence]]:
        text = StoredDocument.text  # SQLite ignores case only in ASCII, so the name is sought as it is, too
        has_name = text.icontains(name, autoescape=True) | text.contains(name, autoescape=True)
        for placed in texts.documents(site, project.id, range(project.rows), has_name):
            for row, sentence in enumerate(placed.document.sentences, placed.row):
                documents[row] = placed
                yield row, sentence

    return [(row, documents[row]) for row in VariedSeed(project.settings["examples"]).order(sample, search)]
