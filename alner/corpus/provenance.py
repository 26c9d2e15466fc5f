"""Where a document's labels came from."""

from dataclasses import dataclass
from typing import Literal, get_args

from alner.errors import require_choice

LabelSource = Literal["person", "imported", "self_tagged", "hint", "model", "twin"]

LABEL_SOURCES: tuple[str, ...] = get_args(LabelSource)
MACHINE_SOURCES = ("self_tagged", "hint", "model", "twin")
"""The sources whose labels no person has given or checked."""


@dataclass(frozen=True)
class Provenance:
    """Who or what made a document's labels, when, and in how much time.

    Ranges are `(start, end)` offsets into the document's text. They may be given as any sequences, and are kept as
    sorted tuples.

    Attributes:
        source: `"person"` for an annotator's answer, and `"imported"` for labels that came in a file which does not say
            who made them. The machines' sources are `"self_tagged"` (the learner's tagger, for its own training),
            `"hint"` (a term list or another system), `"model"` (predictions) and `"twin"` (a copy of the labels that
            people gave to another sentence with the same text).
        annotator: The name of the person, or the names of several with commas between them. It is empty if unknown.
        round: The round of active learning in which the text was first proposed.
        seconds: The time that the labelling took, as it was recorded.
        modelled_seconds: The time that a simulation assumed, where none was recorded.
        audit: Whether the labels are for measuring a tagger, and never for training it.
        self_tagged: The ranges that the tagger labelled, while `source` labelled the rest. It is None if self-tagging
            played no part, and empty if it left nothing to the tagger.
        suggested: The ranges of the spans that a model suggested and the person kept.
        export: In a project's export, that project's id, its clock and the text's place in it. By these, the project
            knows what has been edited when the file comes back.
        flat: Whether nobody could mark a span inside another here, though other text may have such spans.

    Raises:
        AlnerError: If `source` is none of the six.

    Examples:
        >>> document = Document.from_text("1", "Oslo is cold.", [Span(0, 4, "LOC")])
        >>> replace(document, provenance=Provenance("person", annotator="a1", seconds=2.5)).source_at(0)
        'person'
    """

    source: str = "imported"
    annotator: str = ""
    round: int | None = None
    seconds: float | None = None
    modelled_seconds: float | None = None
    audit: bool = False
    self_tagged: tuple[tuple[int, int], ...] | None = None
    suggested: tuple[tuple[int, int], ...] = ()
    export: str = ""
    flat: bool = False

    def __post_init__(self) -> None:
        require_choice("source", self.source, LABEL_SOURCES)
        for name in ("self_tagged", "suggested"):
            if (ranges := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(sorted((int(start), int(end)) for start, end in ranges)))

    @property
    def is_machine(self) -> bool:
        """Whether all of the labels are a machine's."""
        return self.source in MACHINE_SOURCES


IMPORTED = Provenance()
"""What a document has when nothing is known about its labels."""
