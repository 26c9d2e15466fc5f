"""What a finished collection is to be like."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from alner.errors import AlnerError, require_choice

MEASURES = ("exact", "masked")
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Goal:
    """The quality that a whole collection's labels are to have, at 95% confidence.

    Attributes:
        recall: The least share of the entities that are to be found. At 1, people must read everything.
        precision: The least share of the spans that are to be exactly right, if that matters.
        measure: When an entity counts as found. `exact`: a span has its start, its end and its type. `masked`: each of
            its letters and digits is inside some span, as a redaction needs.
        types: The types that count. None is all.

    Raises:
        AlnerError: If a share is not above 0 and at most 1, or the measure is unknown.

    Examples:
        >>> ActiveLearner(notes, ["Name", "Date"], goal=Goal(0.98, precision=0.9, measure="masked"))
    """

    recall: float
    precision: float | None = None
    measure: str = "exact"
    types: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        require_choice("measure", self.measure, MEASURES)
        require_wanted_share("recall", self.recall)
        if self.precision is not None:
            require_wanted_share("precision", self.precision)
        if isinstance(self.types, str):
            raise AlnerError(f"`types` must be a list, as in [{self.types!r}].")
        object.__setattr__(self, "types", tuple(sorted(set(self.types))) if self.types else None)

    def counts(self, label: str) -> bool:
        """Whether spans of this type bear on the goal."""
        return self.types is None or label in self.types

    def require_among(self, types: Iterable[str]) -> None:
        """Raise an `AlnerError` if the goal names a type that is not one of these."""
        known = list(types)
        if unknown := set(self.types or ()).difference(known):
            raise AlnerError(f"The goal names the type {min(unknown)!r}, which is not among: {', '.join(known)}.")

    def to_dict(self) -> dict[str, Any]:
        """Give its fields as JSON values."""
        return asdict(self) | {"types": self.types and list(self.types)}

    def __str__(self) -> str:
        precision = "" if self.precision is None else f" and a precision of {self.precision:g}"
        types = "" if self.types is None else f" for {', '.join(self.types)}"
        return f"{'a masked' if self.measure == 'masked' else 'an exact'} recall of {self.recall:g}{precision}{types}"


def require_wanted_share(name: str, value: object) -> None:
    """Raise an `AlnerError` unless it is a recall or a precision that somebody could want."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= 1:
        raise AlnerError(f"`{name}` is {value!r}. Give a share above 0 and at most 1, such as 0.98.")
