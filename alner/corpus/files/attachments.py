"""What hangs on spans in other tools' files: attributes, links, relations, and the gaps of a discontinuous span."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from alner.corpus.alignment import complement
from alner.corpus.document import Document, Range, Relation, Span
from alner.corpus.files.source import Source

UNNAMED = "related"
"""The label of a relation that has none."""

Fields = dict[str, Any]


def joined(source: Source, given: Sequence[tuple[Sequence[Span], int]]) -> list[dict[Span, Fields]]:
    """Make one span with `gaps` of each annotation's fragments, which come with their line.

    They stay apart where that span would be the same as one with other gaps, and under the rules before version 3.
    """
    wholes = [_whole(fragments) for fragments, _ in given]
    kinds = Counter(span for span, _ in set(wholes))
    found: list[dict[Span, Fields]] = []
    for (fragments, line), (span, gaps) in zip(given, wholes, strict=True):
        if gaps and (kinds[span] > 1 or source.options.rules < 3):
            source.warn("{} discontinuous spans are read as a span for each fragment.", 1, line)
            found.append({fragment: {} for fragment in fragments})
        else:
            found.append({span: {"gaps": list(map(list, gaps))} if gaps else {}})
    return found


def _whole(fragments: Sequence[Span]) -> tuple[Span, tuple[Range, ...]]:
    start, end = min(part.start for part in fragments), max(part.end for part in fragments)
    gaps = complement([(part.start - start, part.end - start) for part in fragments], end - start)
    return Span(start, end, fragments[0].label), gaps


def add_concept(fields: Fields, concept: object) -> None:
    """Give a span's fields a link, beside any that it has."""
    fields["concept"] = f"{fields['concept']}|{concept}" if "concept" in fields else concept


def fragments_of(document: Document, span: Span) -> list[Range]:
    """The ranges that a span really marks, which are several if it has gaps."""
    gaps = document.details.get(span, {}).get("gaps")
    is_usable = isinstance(gaps, list) and all(
        isinstance(gap, list) and [*map(type, gap)] == [int, int] for gap in gaps
    )
    parts = complement(gaps if is_usable and gaps else (), span.end - span.start)
    return [(span.start + start, min(span.start + end, span.end)) for start, end in parts] or [span[:2]]


def add_attribute(fields: Fields, name: str, value: Any) -> None:
    """Give a span's fields an attribute. One that comes again gets a list of its values."""
    attributes = fields.setdefault("attributes", {})
    attributes[name] = [*_listed(attributes[name]), value] if name in attributes else value


def attributes_of(document: Document, span: Span) -> Iterator[tuple[str, Any]]:
    """Yield the name and the value of each of a span's attributes, once for each value."""
    attributes = document.details.get(span, {}).get("attributes")
    for name, values in attributes.items() if isinstance(attributes, dict) else ():
        yield from ((name, value) for value in _listed(values) if value not in (None, ""))


def relations_between(
    source: Source, spans: Mapping[Any, Span], given: Iterable[tuple[Any, Any, Any]]
) -> list[Relation]:
    """Make relations from the names of their two ends and their labels. One whose end is no span is counted."""
    relations = []
    for head, tail, label in given:
        if all(isinstance(end, Hashable) and end in spans for end in (head, tail)):
            relations.append(Relation(spans[head], spans[tail], str(label or UNNAMED)))
        else:
            source.leave_unread("{} relations of which an end is no span")
    return relations


def by_concept(spans: Mapping[Span, Fields]) -> dict[str, Span]:
    """The first mention of each concept, which stands for it in a relation between concepts."""
    mentions = ((span, str(spans[span].get("concept", ""))) for span in sorted(spans, reverse=True))
    return {name: span for span, ids in mentions for name in (ids, *ids.replace(",", "|").split("|")) if name}


def _listed(values: Any) -> list[Any]:
    return values if isinstance(values, list) else [values]
