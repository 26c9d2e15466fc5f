"""What a lead can choose. Presets are names, and only the worker turns them into a run's settings."""

import json
import unicodedata
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from alner.errors import AlnerError

_STRATEGIES = {
    "uncertainty": [],
    "uncertainty_per_second": ["cost=seconds"],
    "rare_types": ["balance=boost"],
    "disagreement": ["acquisition=vote_entropy"],
    "random": ["acquisition=random"],
}

Checked = TypeVar("Checked", bound=BaseModel)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds the character NUL")
    return text


def _one_line(text: str) -> str:
    if not (text := text.strip()) or not all(map(_belongs_in_a_name, text)):
        raise ValueError("it must be one line of text")
    return text


def _belongs_in_a_name(character: str) -> bool:
    """Scripts have spaces of their own, and need the Mongolian vowel separator and the joiners."""
    return character.isprintable() or unicodedata.category(character) == "Zs" or character in "\u180e\u200c\u200d"


Prose = Annotated[str, AfterValidator(_without_nul)]
Name = Annotated[str, Field(max_length=100), AfterValidator(_one_line)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @field_validator("*", mode="before")
    @classmethod
    def _is_unicode(cls, value: Any) -> Any:
        """JSON can spell half of a surrogate pair, which no database or hash takes."""
        try:
            json.dumps(value, ensure_ascii=False, default=str).encode()
        except UnicodeEncodeError:
            raise ValueError("it holds half of a surrogate pair, which is no character") from None
        return value


class Settings(Strict):
    tagger: Literal["frozen_transformer_crf", "feature_crf", "bilstm_crf", "transformer_crf"] = "frozen_transformer_crf"
    strategy: Literal["uncertainty", "uncertainty_per_second", "rare_types", "disagreement", "random"] = "uncertainty"
    committee: Literal["none", "bagging", "mc_dropout", "heterogeneous"] = "none"
    self_tagging: bool = False
    """Ask only the stretches that the model doubts."""
    suggestions: bool = True
    """Show the model's spans for correction."""
    batch_size: int = Field(default=20, ge=1, le=200)
    """Answers after which the model is fitted again."""
    audit_size: int = Field(default=200, ge=0, le=5000)
    """Random sentences that estimate F1; at most a tenth of the text."""
    overlap: float = Field(default=0, ge=0, le=1)
    """The share of the items that two people answer."""
    examples: list[Name] = Field(default=[], max_length=30)
    """Names of entities, whose sentences are asked first."""
    guidelines: Prose = Field(default="", max_length=100_000)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.committee == "mc_dropout" and self.tagger == "feature_crf":
            raise ValueError("the tagger feature_crf has no dropout, so choose another committee")
        return self

    def overrides(self) -> list[str]:
        """As `alner train` takes them."""
        annotation = "partial" if self.self_tagging else "full"
        groups = [f"model={self.tagger}", f"committee={self.committee}", f"annotation={annotation}"]
        return [*groups, *_STRATEGIES[self.strategy]]


def checked(kind: type[Checked], values: Any) -> Checked:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise AlnerError(explained(error.errors())) from None


def explained(errors: Any) -> str:
    """Without the values, which may be text."""
    first = errors[0]
    place = ".".join(str(part) for part in first["loc"] if part not in ("body", "query", "path"))
    cause = first["msg"].removeprefix("Value error, ")
    return f"{place or 'That'} is not valid: {cause[:1].lower()}{cause[1:]}."
