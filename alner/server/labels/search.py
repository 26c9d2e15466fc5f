"""Searching a project's labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Select, exists, func, select, true
from sqlalchemy.orm import Session

from alner.corpus.context import around
from alner.corpus.document import Range
from alner.corpus.words import is_acronym
from alner.errors import AlnerError
from alner.labels import overlap
from alner.server.labels import search_index
from alner.server.labels.edits import is_in_the_way
from alner.server.projects.lifecycle import place_of_type
from alner.server.projects.settings import Name, Prose, Strict
from alner.server.store import phrases
from alner.server.store.phrases import Phrase
from alner.server.store.site import Site
from alner.server.store.tables import COUNTS, Answer, Listed, Mention, Project
from alner.server.work import items

_SHOWN = 500  # characters of an item
_GROUPS = 30
_MAX_SCANNED = 1000  # items, in which the mentions' unmarked occurrences are counted
_OF_MENTION = (Listed.project_id == Mention.project_id) & (Listed.item == Mention.item)


class Search(Strict):
    """What to look for among the labels that hold. Every field that is given must fit."""

    text: Prose = Field(default="", max_length=200)
    """Whole words in this order, in any letter case. With `*` at the end, the last may be the start of a word."""
    exact: bool = False
    """Whether a span must be just that name, and not only hold its words. The name's punctuation then counts, and so
    do the capitals of an acronym. That holds for unmarked occurrences too."""
    find: Literal["spans", "unmarked", "items", "skips", "settled"] = "spans"
    """Spans; occurrences of `text` in labelled items that are no span; or all, the skipped or the settled items."""
    type: Name | None = None
    """An item must have a span of this type and `source`. Neither bears on unmarked occurrences."""
    annotator: Name | None = None
    source: Literal["person", "suggestion", "self_tagged", "imported"] | None = None
    """Where a span came from. A `suggestion` is the model's span, which a person kept."""
    since: float | None = Field(default=None, ge=0)
    """A Unix time."""
    until: float | None = Field(default=None, ge=0)
    comment: Prose = Field(default="", max_length=200)
    """Words of a comment, or `*` for any comment."""


class Page(Search):
    """A search, and which of its hits to give."""

    offset: int = Field(default=0, ge=0, lt=1 << 31)
    limit: int = Field(default=50, ge=1, le=1000)


def hits(site: Site, project: Project, search: Search, offset: int = 0, limit: int | None = None) -> dict[str, Any]:
    """Give the `hits` in the order of the text, whether there are `more`, and their `total` if that is known.

    A hit's `start` and `end` count in its document, and its `answer` is the one that holds for its `item`. A search for
    one name also gives the `other_spellings` of its words that it has passed over, the commonest first.
    """
    search_index.catch_up(site, project.id)
    end = None if limit is None else offset + limit + 1
    others: Counter[str] = Counter()
    with site.reading() as db:
        if search.find == "unmarked":
            found = [_hit(*each) for each in islice(_unmarked(db, project, search, others), offset, end)]
            total = None if offset + len(found) == end else offset + len(found)
        else:
            query = _spans(db, project, search, others) if search.find == "spans" else _items(project, search)
            total = db.scalar(query.with_only_columns(func.count(), maintain_column_froms=True).order_by(None))
            found = [_of_row(project, *row) for row in db.execute(query.offset(offset).limit(end and end - offset))]
    spellings = [text for text, _ in others.most_common(_GROUPS)]
    return {"hits": found[:limit], "more": offset + len(found) == end, "total": total, "other_spellings": spellings}


def own_hits(site: Site, project: Project, search: Search, offset: int, limit: int) -> dict[str, Any]:
    """As `hits`, for one `annotator`. After those that hold come theirs in the items where another answer does."""
    found = hits(site, project, search, offset, limit)
    if search.find not in ("spans", "items") or search.source not in (None, "person"):
        return found
    with site.reading() as db:
        further = list(_overruled(db, project, search))
    start = max(offset - found["total"], 0)
    page = [*found["hits"], *further[start : start + limit - len(found["hits"])]]
    total = found["total"] + len(further)
    return found | {"hits": page, "total": total, "more": offset + len(page) < total}


def _overruled(db: Session, project: Project, search: Search) -> Iterator[dict[str, Any]]:
    """The hits in the annotator's last answer to each item for which another holds. They show nothing of that one."""
    of_item = (Listed.project_id == Answer.project_id) & (Listed.item == Answer.item)
    own = select(Answer, Listed).join(Listed, of_item).where(Answer.project_id == project.id, COUNTS)
    own = own.where(Answer.user == search.annotator, Answer.status != "draft", Listed.user != search.annotator)
    last = {answer.item: (answer, listed) for answer, listed in db.execute(own.order_by(Listed.row, Answer.number))}
    phrase, wanted_type = Phrase(search.text), search.type and place_of_type(project, search.type)

    def fits(text: str, exactly: bool) -> bool:
        if not phrase:
            return search.text.strip() in text
        is_just_that = len(phrases.words(text)) == len(phrase.words) and phrase.is_spelt(text)
        return any(phrase.find(text)) and (is_just_that or not exactly)

    for answer, listed in last.values():
        if answer.status != "done" or not (search.since or 0) <= answer.at <= (search.until or answer.at):
            continue
        inside = [
            span for span in answer.spans if listed.start <= span[0] and span[1] <= listed.start + len(listed.text)
        ]
        spans = [[start, end, now] for start, end, was in inside if (now := project.successor(was)) is not None]
        typed = [span for span in spans if wanted_type in (None, span[2])]
        shared = {
            name: getattr(listed, name) for name in ("item", "document", "start", "text", "is_settled", "is_audit")
        }
        theirs = Listed(**shared, spans=spans, answer=answer.number, user=answer.user, at=answer.at, comments="")
        if search.find == "spans":
            fitting = (span for span in typed if fits(_text_at(listed, span), search.exact))
            mentions = (Mention(start=start, end=end, type_id=each, source="person") for start, end, each in fitting)
            yield from (_of_row(project, theirs, mention) for mention in mentions)
        elif fits(listed.text, False) and (typed or not search.type):
            yield _of_row(project, theirs)


def mentions(site: Site, project: Project, search: Search, are_own: bool = False) -> dict[str, Any]:
    """Group the spans that a search finds by their spelling, and give the commonest groups.

    If they `are_own`, they are those of `own_hits`.

    Returns:
        `mentions`: each one's `text`, its count of each of the `types`, and how often it was left `unmarked`.
        `is_complete`: false if there was too much text to count the unmarked ones in all of it.
    """
    search_index.catch_up(site, project.id)
    count = func.count().label("uses")
    groups: dict[str, dict[str, Any]] = {}
    with site.reading() as db:
        spans = _spans(db, project, search, Counter()).order_by(None)
        commonest = spans.with_only_columns(Mention.folded, count, maintain_column_froms=True).group_by(Mention.folded)
        keys = list(db.scalars(commonest.order_by(count.desc(), Mention.folded).limit(_GROUPS)))
        columns = Mention.text, Mention.type_id
        by_type = spans.with_only_columns(*columns, count, maintain_column_froms=True).where(Mention.folded.in_(keys))
        counted: list[Any] = list(db.execute(by_type.group_by(*columns).order_by(count.desc(), *columns)))
        if are_own and search.source in (None, "person"):
            further = _overruled(db, project, search.model_copy(update={"find": "spans"}))
            counted += [(hit["text"], hit["type_id"], 1) for hit in further]
        for text, type_id, uses in counted:
            group = groups.setdefault(phrases.spelling(text), {"text": text, "types": Counter()})
            group["types"][project.type_names[type_id]] += uses
            if is_acronym(group["text"]):  # a search for the group's text must find all of the group
                group["text"] = text
        labelled = _items(project, search.model_copy(update={"find": "unmarked"}))
        scanned = db.scalars(labelled.limit(_MAX_SCANNED + 1)).all()
    ranked = sorted(groups.values(), key=lambda group: (-group["types"].total(), group["text"].casefold()))[:_GROUPS]
    unmarked = _count_unmarked(scanned[:_MAX_SCANNED], [group["text"] for group in ranked])
    described = [group | {"unmarked": unmarked[group["text"]]} for group in ranked]
    return {"mentions": described, "is_complete": len(scanned) <= _MAX_SCANNED}


def _conditions(project: Project, search: Search) -> list[Any]:
    """Those on the items."""
    conditions = [Listed.project_id == project.id]
    if search.annotator:
        conditions.append(Listed.user == search.annotator.lower())
    if search.since is not None:
        conditions.append(Listed.at >= search.since)
    if search.until is not None:
        conditions.append(Listed.at <= search.until)
    if comment := Phrase(search.comment):
        conditions.append(_holds(Listed.folded_comments, comment))
    elif search.comment.strip():
        conditions.append(Listed.comments != "")
    return conditions


def _spans(db: Session, project: Project, search: Search, other_spellings: Counter[str]) -> Any:
    """A query for the spans that fit. Those that fit but for their spelling are counted in `other_spellings`."""
    query = select(Listed, Mention).join_from(Mention, Listed, _OF_MENTION)
    query = query.where(Mention.project_id == project.id, *_conditions(project, search))
    if phrase := Phrase(search.text):
        query = query.where(_is_just(phrase) if search.exact else _holds(Mention.folded, phrase))
    elif text := search.text.strip():  # it has no letter or digit
        query = query.where(Mention.text == text if search.exact else Mention.text.contains(text, autoescape=True))
    query = query.where(*_span_conditions(project, search))
    if phrase and search.exact:
        counted = query.with_only_columns(Mention.text, func.count(), maintain_column_froms=True).group_by(Mention.text)
        other_spellings.update({text: uses for text, uses in db.execute(counted) if not phrase.is_spelt(text)})
        query = query.where(Mention.text.not_in(list(other_spellings)))
    return query.order_by(Listed.row, Mention.start, Mention.end, Mention.type_id)


def _span_conditions(project: Project, search: Search) -> list[Any]:
    conditions = [Mention.type_id == place_of_type(project, search.type)] if search.type else []
    return [*conditions, Mention.source == search.source] if search.source else conditions


def _is_just(phrase: Phrase) -> Any:
    """The condition for a mention with no further words."""
    if phrase.is_open_ended:
        return Mention.folded.like(f"{phrase.folded}%") & ~Mention.folded.like(f"{phrase.folded}% % ")
    return Mention.folded == phrase.folded


def _items(project: Project, search: Search) -> Select[Any]:
    kinds = {"unmarked": Listed.answer.is_not(None), "skips": Listed.answer.is_(None), "settled": Listed.is_settled}
    query = select(Listed).where(*_conditions(project, search), kinds.get(search.find, true()))
    if phrase := Phrase(search.text):
        query = query.where(_holds(Listed.folded, phrase))
    elif text := search.text.strip():
        query = query.where(Listed.text.contains(text, autoescape=True))
    if search.find != "unmarked" and (of_a_span := _span_conditions(project, search)):
        query = query.where(exists().where(_OF_MENTION, *of_a_span))
    return query.order_by(Listed.row)


def _holds(column: Any, phrase: Phrase) -> Any:
    return column.contains(phrase.folded, autoescape=True)


def _unmarked(
    db: Session, project: Project, search: Search, other_spellings: Counter[str]
) -> Iterator[tuple[Listed, Range, dict[str, Any]]]:
    """Occurrences that are no span themselves. One that `overlaps` a span cannot be marked.

    Those that are spelt in another way are only counted, in `other_spellings`.
    """
    if not (phrase := Phrase(search.text)):
        raise AlnerError("To find unmarked occurrences, give some words to look for.")
    for listed in db.scalars(_items(project, search).execution_options(yield_per=200)):
        for extent in _occurrences(listed, phrase):
            if any(_is_that_span(listed, span, extent) for span in listed.spans):
                continue
            if phrase.is_spelt(mention := _text_at(listed, extent)):
                yield listed, extent, {"overlaps": is_in_the_way(project, listed.spans, extent)}
            else:
                other_spellings[mention] += 1


def _is_that_span(listed: Listed, span: list[int], extent: Range) -> bool:
    """Whether a span is an occurrence, apart from punctuation at its edges."""
    marked, found = _text_at(listed, span), _text_at(listed, extent)
    return overlap(span, extent) and phrases.words(marked) == phrases.words(found)


def _occurrences(listed: Listed, phrase: Phrase) -> Iterator[Range]:
    """Those that somebody was asked about."""
    for start, end in phrase.find(listed.text):
        start, end = start + listed.start, end + listed.start
        if listed.asked is None or any(first <= start and end <= last for first, last in listed.asked):
            yield start, end


def _count_unmarked(scanned: Sequence[Listed], names: list[str]) -> Counter[str]:
    """As many as `_unmarked` lists."""
    counts: Counter[str] = Counter()
    sought = {name: phrase for name in names if (phrase := Phrase(name))}
    for listed in scanned:
        for name, phrase in sought.items():
            for extent in _occurrences(listed, phrase) if phrase.folded in listed.folded else ():
                is_marked = any(_is_that_span(listed, span, extent) for span in listed.spans)
                counts[name] += not is_marked and phrase.is_spelt(_text_at(listed, extent))
    return counts


def _text_at(listed: Listed, extent: Sequence[int]) -> str:
    return listed.text[extent[0] - listed.start : extent[1] - listed.start]


def _of_row(project: Project, listed: Listed, mention: Mention | None = None) -> dict[str, Any]:
    if mention:
        about = {"type": project.type_names[mention.type_id], "type_id": mention.type_id, "source": mention.source}
        return _hit(listed, (mention.start, mention.end), about)
    shown = listed.text[:_SHOWN]
    spans = [span._asdict() for span in items.named(project, listed.spans, -listed.start) if span.end <= len(shown)]
    return _hit(listed, (listed.start, listed.start + len(shown)), {"spans": spans})


def _hit(listed: Listed, extent: Range, further: dict[str, Any]) -> dict[str, Any]:
    start, end = (offset - listed.start for offset in extent)
    before, after = around(listed.text, start, end)
    return {
        **{name: getattr(listed, name) for name in ("item", "answer", "document", "is_settled", "is_audit")},
        "start": extent[0],
        "end": extent[1],
        "before": before,
        "text": listed.text[start:end],
        "after": after,
        "type": None,
        "annotator": listed.user,
        "time": listed.at,
        "comment": listed.comments,
    } | further
