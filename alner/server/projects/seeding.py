"""What is drawn before there is a model: the audit, the validation set, and a diverse seed."""

from collections.abc import Iterable
from itertools import islice, zip_longest

import numpy as np
from sqlalchemy import delete, func, select

from alner.corpus import Sentence
from alner.server.projects import items
from alner.server.projects.settings import Settings
from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import Item, Project, Role, StoredDocument

_SEED, _SEED_SAMPLE = 40, 500  # sentences
_VALIDATION, _LEAST_VALIDATION = 1000, 20
_MOST_RESERVED = 0.1  # of the sentences, for the audit and for validation each
_HITS = 3  # sentences for each example

Drawn = list[tuple[int, texts.Placed]]


def draw(site: Site, project_id: int) -> None:
    """Whatever the project lacks. It can be called again at any time."""
    with site.reading() as db:
        project = db.get_one(Project, project_id)
        own = select(Item.role, func.count()).where(Item.project_id == project_id, Item.epoch == project.epoch)
        counts = {role: count for role, count in db.execute(own.where(Item.role != "page").group_by(Item.role))}  # noqa: C416
    if project.kind != "active" or not project.rows:
        return
    settings, most = Settings(**project.settings), int(_MOST_RESERVED * project.rows)
    rng = np.random.default_rng([project.epoch, project.rows, *counts.values()])
    sizes: dict[Role, int] = {"audit": settings.audit_size, "validation": _VALIDATION * (most >= _LEAST_VALIDATION)}
    for role, size in sizes.items():
        _add(site, project, role, drawn := _sample(site, project, min(size, most) - counts.get(role, 0), rng))
        if drawn and role == "validation":
            with site.changing(project_id) as (_, changed):
                changed.version += 1  # a worker that has begun already must take them up
    if (surplus := counts.get("audit", 0) - settings.audit_size) > 0:
        with site.changing(project_id) as (db, _):
            waiting = items.current(project).where(Item.role == "audit", Item.state == "reserved")
            for item in db.scalars(waiting.order_by(Item.rank.desc()).limit(surplus)).all():
                db.delete(item)
    if not counts.get("chosen"):
        with site.changing(project_id) as (db, _):
            untouched = Item.role == "seed", Item.wanted == 0
            db.execute(delete(Item).where(Item.project_id == project_id, Item.epoch == project.epoch, *untouched))
        varied, hits = _varied(_sample(site, project, _SEED_SAMPLE, rng)), _hits(site, project, settings.examples)
        _add(site, project, "seed", [each for pair in zip_longest(hits, varied) for each in pair if each])


def _sample(site: Site, project: Project, size: int, rng: np.random.Generator) -> Drawn:
    """Uniform among the sentences that are no item yet. Each document is loaded once."""
    drawn: Drawn = []
    rows = rng.choice(project.rows, min(3 * max(size, 0), project.rows), replace=False).tolist()
    with site.reading() as db:
        free = list(islice((row for row in rows if not items.covering(db, project, row)), max(size, 0)))
        for row in sorted(free):
            last = drawn[-1][1] if drawn else None
            drawn.append((row, last if last and row < last.row + last.rows else texts.document_at(db, project.id, row)))
    return [drawn[place] for place in rng.permutation(len(drawn)) if not drawn[place][1].is_purged]


def _varied(sample: Drawn) -> Drawn:
    """Greedily, the sentences that bring the most new words for their length, and are neither scraps nor lists."""
    sentences = [_sentence(row, placed) for row, placed in sample]
    words = [{word.lower() for word in sentence.words if word.isalpha()} for sentence in sentences]
    left, chosen = set(range(len(sample))), list[int]()
    while left and len(chosen) < _SEED:
        chosen.append(best := max(sorted(left), key=lambda i: len(words[i]) / (10 + len(sentences[i]) ** 1.2)))
        left.remove(best)
        words = [own - words[best] for own in words]
    return [sample[place] for place in chosen]


def _hits(site: Site, project: Project, examples: Iterable[str]) -> Drawn:
    """A few sentences for each example, taking turns."""
    found = []
    for example in examples:
        text = StoredDocument.text
        holds = text.icontains(example, autoescape=True) | text.contains(example, autoescape=True)
        firsts = (
            next(
                (
                    (placed.row + s.index, placed)
                    for s in placed.document.sentences
                    if example.lower() in s.text.lower()
                ),
                None,
            )
            for placed in texts.documents(site, project.id, range(project.rows), holds)
        )
        found.append(list(islice(filter(None, firsts), _HITS)))
    return [hit for turn in zip_longest(*found) for hit in turn if hit]


def _sentence(row: int, placed: texts.Placed) -> Sentence:
    return placed.document.sentences[row - placed.row]


def _add(site: Site, drawn_for: Project, role: Role, drawn: Drawn) -> None:
    for first in range(0, len(drawn), 20):
        with site.changing(drawn_for.id) as (db, project):
            for rank, (row, placed) in enumerate(drawn[first : first + 20], first):
                if (project.epoch, project.purges) == (drawn_for.epoch, drawn_for.purges) and not items.covering(
                    db, project, row
                ):
                    items.add(db, project, placed, row, role, "open" if role == "seed" else "reserved", rank)
