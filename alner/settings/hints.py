"""From the `hints` settings to hints."""

from alner.corpus import read
from alner.errors import AlnerError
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
        hints.append(read_terms(given.terms, encoding=settings.data.encoding))
        if not given.model and not given.predictions:
            hints[0].type_map = given.types
    if given.model:
        hints.append(open_model(given.model, given.types, device=settings.device, cache_dir=cache))
    if given.predictions:
        corpus = read(given.predictions, language=settings.data.language, encoding=settings.data.encoding)
        hints.append(Predictions(corpus, user_path(given.predictions).name, None if given.model else given.types))
    if llm.url and llm.model:
        hints.append(LanguageModel(llm.url, llm.model, guidelines=llm.guidelines, budget=llm.budget, cache_dir=cache))
    return hints
