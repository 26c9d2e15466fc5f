"""What the project's latest model makes of a tool's texts, within the time that the tool waits."""

import secrets
import time
import zlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from alner.corpus import Document
from alner.corpus.prediction import ScoredSpan
from alner.corpus.store import batches
from alner.server.links.access import Linked
from alner.server.models import freshness
from alner.server.processes import Helpers
from alner.server.store import models, recent
from alner.server.store.tables import Item, Model, Project
from alner.server.work import items
from alner.server.worker import predicting

_SLICE = 2000  # tokens in one call of the model, so that callers take turns
_QUEUED = 0.1
"""Scores below this are for the sentences that the learner has chosen."""
_THIS_START = secrets.token_hex(2)


class View(NamedTuple):
    """Of one document."""

    spans: list[list[ScoredSpan]]
    """For each span, its best type and any second best, under the project's present names."""
    score: float
    """From 0 to 1. The lower it is, the more the document's labels are worth."""
    is_whole: bool
    """Whether the model has read all of it in time."""


def version(link: Linked) -> str:
    """A name that changes with every saved model, and by which people can tell the latest.

    It also changes when the server starts. Label Studio sends only the tasks that lack a prediction of this version,
    and so then sends them all, with whatever happened to them while the server was down.
    """
    with link.site.reading() as db:
        model = models.latest(db, link.project.id, "trained")
    if model is None:
        return f"alner untrained {_THIS_START}"
    return f"alner {datetime.fromtimestamp(model.at, UTC):%Y-%m-%d %H:%M:%S} UTC {model.uid[:4]}{_THIS_START}"


def views(
    link: Linked, predictor: Helpers, rows: Sequence[int], deadline: float, within: tuple[int, int] | None = None
) -> dict[int, View]:
    """Assess the documents in these rows. Without a model, they have no spans, and scores in a random order.

    Args:
        link: The tool.
        predictor: The process that runs the model.
        rows: Those of the documents.
        deadline: The value of `time.monotonic()` at which to give up on the rest.
        within: The characters whose sentences are wanted. The default is all.
    """
    with link.site.reading() as db:
        project = db.get_one(Project, link.project.id)
        model = models.latest(db, project.id, "trained")
        documents = {row: recent.document(db, project, row).document for row in rows}
        waiting = items.current(project).where(*items.WAITING, Item.role == "chosen").order_by(Item.rank)
        queue = list(dict.fromkeys(db.scalars(waiting.with_only_columns(Item.document_row))))
    if model is None:
        return {row: View([], zlib.crc32(each.text.encode()) / 2**32, True) for row, each in documents.items()}
    start, end = within or (0, float("inf"))
    wanted = {row: [s for s in each.sentences if start < s.end and s.start < end] for row, each in documents.items()}
    alone = [sentence.alone() for sentences in wanted.values() for sentence in sentences]
    assessed = _assessed(link, predictor, model.id, model.uid, alone, deadline)
    found = {}
    for row, sentences in wanted.items():
        pairs = list(zip(sentences, assessed, strict=False))  # this takes the next ones, or fewer once time is up
        spans = [_present(link, model, both, sentence.start) for sentence, (own, _) in pairs for both in own]
        tokens = sum(len(sentence) for sentence, _ in pairs)
        confidence = sum(len(sentence) * each for sentence, (_, each) in pairs) / max(tokens, 1)
        score = _QUEUED * queue.index(row) / len(queue) if row in queue else _QUEUED + (1 - _QUEUED) * confidence
        found[row] = View([both for both in spans if both], score, len(pairs) == len(sentences))
    return found


def _assessed(
    link: Linked, predictor: Helpers, model_id: int, uid: str, sentences: list[Document], deadline: float
) -> Iterator[predicting.Assessed]:
    cache = link.site.cache_of(link.project)
    for part in batches(sentences, _SLICE):
        if (left := deadline - time.monotonic()) <= 0:
            return
        try:
            yield from predictor.run(predicting.assess, link.site, model_id, uid, cache, part, seconds=left)
        except TimeoutError:
            return


def _present(link: Linked, model: Model, spans: list[ScoredSpan], shift: int) -> list[ScoredSpan]:
    """The model may be older than a change of the types."""
    names = {span.label: freshness.present_name(link.project, model, span.label) for span in spans}
    return [ScoredSpan(a + shift, b + shift, names[label], score) for a, b, label, score in spans if names[label]]
