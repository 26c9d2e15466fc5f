"""From the `hints` settings to hints."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from alner.corpus import read
from alner.errors import AlnerError, FileError
from alner.hints import Hint, LanguageModel, Predictions, open_model, read_terms
from alner.settings.schema import Settings
from alner.storage import cache_folder, user_path


def build_hints(settings: Settings) -> list[Hint]:
    """Make the hints that the settings name. Raises an `AlnerError` if one cannot be opened."""
    given, llm = settings.hints, settings.hints.llm
    if not isinstance(given.types, dict | None):
        raise AlnerError("hints.types is no map. Write it as 'hints.types={PER:person,ORG:company}'.")
    if bool(llm.url) != bool(llm.model):
        raise AlnerError("A language model needs both hints.llm.url and hints.llm.model. Set the other one too.")
    if given.types and not (given.terms or given.model or given.predictions):
        raise AlnerError("hints.types maps the types of a hint, and there is none. Set hints.model as well.")
    cache = settings.model.get("cache_dir") or cache_folder()
    hints: list[Hint] = []
    if given.terms:
        hints.append(_read(read_terms, settings, "terms"))
        if not given.model and not given.predictions:
            hints[0].type_map = given.types
    if given.model:
        hints.append(open_model(given.model, given.types, device=settings.device, cache_dir=cache))
    if given.predictions:
        corpus = _read(partial(read, predictions=True), settings, "predictions")
        hints.append(Predictions(corpus, user_path(given.predictions).name, None if given.model else given.types))
    if llm.url and llm.model:
        hints.append(LanguageModel(llm.url, llm.model, guidelines=llm.guidelines, budget=llm.budget, cache_dir=cache))
    return hints


def _read(reader: Callable[..., Any], settings: Settings, kind: str) -> Any:
    """Read a hint's file with its own options, and name those in an error that recommends one."""
    options = getattr(settings.hints, f"{kind}_options") or {}
    known = [name for name in inspect.signature(reader).parameters if name != "path"]
    if not isinstance(options, dict) or not options.keys() <= {*known}:
        raise AlnerError(f"Write hints.{kind}_options as a map such as '{{sheet:2}}', of: {', '.join(known)}.")
    try:
        shared = {"language": settings.data.language, "encoding": settings.data.encoding}
        return reader(getattr(settings.hints, kind), **shared | options)
    except FileError as error:
        wanted = (name.replace("-", "_") for name in re.findall(r"--([a-z-]+)", error.message))
        if name := next(wanted, None):
            remedy = f" In a run, write such an option as 'hints.{kind}_options={{{name}:VALUE}}'."
            raise FileError(error.path, error.message + remedy, error.line) from None
        raise
