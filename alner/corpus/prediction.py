"""What anything that finds spans has in common, be it a tagger, a term list or another library's model."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol, runtime_checkable

from alner.corpus.corpus import Corpus
from alner.corpus.document import Span


class ScoredSpan(NamedTuple):
    """A predicted span, with the predictor's confidence in it.

    Attributes:
        start: The offset of its first character.
        end: The offset after its last character.
        label: Its type.
        score: From 0 to 1, and higher for a span that is more likely to be right.
    """

    start: int
    end: int
    label: str
    score: float

    @property
    def span(self) -> Span:
        """The same span without its score."""
        return Span(self.start, self.end, self.label)


class _Entity(NamedTuple):
    start: int
    end: int
    label: str
    text: str
    probability: float


class Entity(_Entity):
    """A span that was found in a text, with its characters and its probability.

    Attributes:
        start: The offset of its first character.
        end: The offset after its last character.
        label: Its type.
        text: Its characters.
        probability: That of exactly this span with this type, according to the model.
        concept: The id that the model's list of terms has for its text, if any. It is not one of the tuple's values.
    """

    concept: str | None = None

    def of_concept(self, concept: str | None) -> "Entity":
        """Give the same entity with this `concept`."""
        entity = Entity(*self)
        entity.concept = concept
        return entity

    def __repr__(self) -> str:
        plain = super().__repr__()
        return plain if self.concept is None else f"{plain[:-1]}, concept={self.concept!r})"


@runtime_checkable
class SpanPredictor(Protocol):
    """Anything that takes sentences and gives scored spans. A class needs the one method, and no base class.

    Examples:
        >>> class Years:
        ...     def find_spans(self, sentences):
        ...         matches = (re.finditer("[0-9]{4}", sentence.text) for sentence in sentences)
        ...         return [[ScoredSpan(*match.span(), "Year", 0.9) for match in found] for found in matches]
    """

    def find_spans(self, sentences: Corpus) -> list[list[ScoredSpan]]:
        """Find the spans of each sentence.

        Args:
            sentences: The sentences to read. Any labels that they have play no part.

        Returns:
            A list for each sentence, in order. Offsets count characters from the start of that sentence.
        """
        ...


def own_names(columns: Iterable[str], taken: Collection[str] = Entity._fields) -> dict[str, str]:
    """Name a user's columns for a table that also has the fields of `Entity`. One that clashes gets `_` after it."""
    names = {name: name for name in columns}
    for name in [name for name in names if name.lower() in taken]:
        while names[name] == name or list(names.values()).count(names[name]) > 1:
            names[name] += "_"
    return names
