"""When an entity counts as found."""

from collections.abc import Collection, Iterable

from alner.corpus.document import Span

MEASURES = ("exact", "overlap", "masked")


def matched(spans: Iterable[Span], others: Collection[Span], text: str, measure: str) -> list[Span]:
    """Give those of some spans of a text that the `others` match.

    `exact` takes a span with the same start, end and type. `overlap` takes one of the same type that shares a
    character. `masked` takes every letter and digit to be inside one of the others, whatever their types.
    """
    if measure == "exact":
        wanted = set(others)
        return [span for span in spans if span in wanted]
    if measure == "overlap":
        by_type: dict[str, set[int]] = {}
        for start, end, label in others:
            by_type.setdefault(label, set()).update(range(start, end))
        return [span for span in spans if not by_type.get(span.label, set()).isdisjoint(range(span.start, span.end))]
    hidden = {place for start, end, _ in others for place in range(start, end)}
    return [span for span in spans if hidden.issuperset(_telling_places(text, span))]


def _telling_places(text: str, span: Span) -> Iterable[int]:
    """The places of its letters and digits; or, if it has none, of all that it has but white space."""
    places = range(span.start, min(span.end, len(text)))
    return [place for place in places if text[place].isalnum()] or [at for at in places if not text[at].isspace()]
