"""What a lead can choose. Presets are names, and only the worker turns them into a run's settings."""

import json
import unicodedata
from typing import Annotated, Any, Self, TypeVar, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from alner.corpus import Splitting
from alner.corpus.language import checked_language
from alner.errors import AlnerError
from alner.policy.encoders import AUTO
from alner.policy.initial import LINEAR_TAGGERS
from alner.server.projects.choices import Choice, Setting, choice, choices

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
Language = Annotated[str, Field(max_length=20), AfterValidator(checked_language)]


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


def _one_of(setting: Setting, default: str) -> Any:
    """A field whose values the OpenAPI description lists as they are when it is made, with the plug-ins."""
    return Field(default, json_schema_extra=lambda schema: schema.update(enum=list(choices()[setting])))


class Settings(Strict):
    """A project's settings. `GET /api/choices` lists the values of `tagger`, `strategy` and `committee`."""

    tagger: str = _one_of("tagger", default="frozen_transformer_crf")
    strategy: str = _one_of("strategy", default="uncertainty")
    committee: str = _one_of("committee", default="none")
    nesting: bool = False
    """A span may lie inside another, or have the same edges."""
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
    abbreviations: list[Name] = Field(default=[], max_length=1000)
    """Words after whose full stop no sentence ends, in text that is added from now on and in predictions."""
    keep_hints: bool = True
    """Save the model with the hints that can go with it. If not, it learns from them and predicts without them."""
    compare_encoders: bool = False
    """Download further encoders, and go over to one that is clearly better on the labels so far."""
    seed: int = Field(default=0, ge=0, le=1 << 30)
    """The project's random choices follow from it, as a simulation's do from its own."""
    guidelines: Prose = Field(default="", max_length=100_000)

    @field_validator("tagger", "strategy", "committee")
    @classmethod
    def _is_offered(cls, name: str, about: ValidationInfo) -> str:
        setting = cast(Setting, about.field_name)
        if choice(setting, name) is None:
            raise ValueError(
                f"choose one of {', '.join(choices()[setting])}. A plug-in must be installed, or given by --plugin"
            )
        return name

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        """Refuse now what the worker would refuse later."""
        gives = self._chosen("tagger").gives
        for setting in ("strategy", "committee"):
            if lacking := self._chosen(setting).needs - gives:
                raise ValueError(f"the tagger {self.tagger} has no {min(lacking)}, so choose another {setting}")
        if self.self_tagging and "probabilities" not in gives:
            raise ValueError(f"the tagger {self.tagger} has no probabilities, so turn self-tagging off")
        return self

    @property
    def splitting(self) -> Splitting:
        """How new text is split into sentences."""
        return Splitting(tuple(self.abbreviations))

    @property
    def trains_on_audit(self) -> bool:
        """Whether the model learns from the audit's labels too, and is judged by cross-fitting."""
        return self.tagger in LINEAR_TAGGERS

    @property
    def chooses_encoder(self) -> bool:
        """Whether encoders are compared, unless the site has its own."""
        return self.compare_encoders and self.tagger == "frozen_transformer_crf"

    def overrides(self) -> list[str]:
        """Return the settings that make the project's learner, as `alner train` takes them."""
        annotation = "partial" if self.self_tagging else "full"
        return [
            *self._chosen("tagger").overrides,
            *self._chosen("committee").overrides,
            f"annotation={annotation}",
            *self._chosen("strategy").overrides,
            *([] if self.trains_on_audit else ["loop.train_on_audit=false"]),
            f"hints.keep={self.keep_hints}",
            *([f"model.encoder={AUTO}"] if self.chooses_encoder else []),
        ]

    def _chosen(self, setting: Setting) -> Choice:
        """Stored settings that were not validated may name a plug-in that has gone."""
        name = getattr(self, setting)
        return choice(setting, name) or Choice(name, [f"{setting}={name}"])


def checked(kind: type[Checked], values: Any) -> Checked:
    """Validate values as a model of this kind. Raises an `AlnerError` that names the first fault."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise AlnerError(explained(error.errors())) from None


def explained(errors: Any) -> str:
    """Put the first of pydantic's errors in words, without the value, which may be a user's text."""
    first = errors[0]
    place = ".".join(str(part) for part in first["loc"] if part not in ("body", "query", "path"))
    cause = first["msg"].removeprefix("Value error, ")
    return f"{place or 'That'} is not valid: {cause[:1].lower()}{cause[1:]}."
