"""What is asked before there is a model: a diverse seed, and sentences with the example names."""

from collections.abc import Iterable, Iterator
from itertools import count, islice, zip_longest

import numpy as np
from sqlalchemy import delete
from sqlalchemy.orm import Session

from alner.corpus import Sentence
from alner.server.projects import holdouts, items, sampling
from alner.server.projects.sampling import Drawn
from alner.server.store import texts
from alner.server.store.site import Site
from alner.server.store.tables import Item, Project, StoredDocument

_SEED, _SEED_SAMPLE = 40, 500  # sentences
_HITS = 3  # sentences for each example


def draw(site: Site, project_id: int) -> None:
    """The holdouts, and then a new seed, unless the model has begun to choose."""
    holdouts.replenish(site, project_id)
    with site.changing(project_id) as (db, project):
        if project.kind != "active" or db.scalar(items.current(project).where(Item.role == "chosen").limit(1)):
            return
        untouched = Item.role == "seed", Item.wanted == 0
        db.execute(delete(Item).where(Item.project_id == project_id, Item.epoch == project.epoch, *untouched))
    rng, ranks = np.random.default_rng([project.epoch, project.rows, project.clock]), count()

    def add(db: Session, project: Project, drawn: Drawn) -> None:
        for row, placed in drawn:
            items.add(db, project, placed, row, "seed", "open", next(ranks))

    varied = _varied(sampling.sample(site, project, texts.live_rows(site, project), _SEED_SAMPLE, rng))
    hits = _hits(site, project, project.settings["examples"])
    sampling.in_turns(site, project, [each for pair in zip_longest(hits, varied) for each in pair if each], add)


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
    found = [list(islice(_with_example(site, project, example), _HITS)) for example in examples]
    return [hit for turn in zip_longest(*found) for hit in turn if hit]


def _with_example(site: Site, project: Project, example: str) -> Iterator[tuple[int, texts.Placed]]:
    """One sentence of each document. SQLite ignores case only in ASCII."""
    text = StoredDocument.text
    holds = text.icontains(example, autoescape=True) | text.contains(example, autoescape=True)
    for placed in texts.documents(site, project.id, range(project.rows), holds):
        matching = (sentence for sentence in placed.document.sentences if example.lower() in sentence.text.lower())
        yield from ((placed.row + sentence.index, placed) for sentence in islice(matching, 1))


def _sentence(row: int, placed: texts.Placed) -> Sentence:
    return placed.document.sentences[row - placed.row]
