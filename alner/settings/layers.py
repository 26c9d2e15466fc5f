"""The further layers of a run's corpus, from `data.layers`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from alner.corpus import Corpus, read
from alner.corpus.layers import matches, with_labels
from alner.errors import AlnerError, FileError
from alner.loop.simulated.task_simulation import HEAD, RELATION
from alner.settings.schema import Data, Layer


def load_layers(data: Data, whole: Mapping[str, Corpus], splits: Mapping[str, Corpus]) -> dict[str, dict[str, Corpus]]:
    """For each layer, the pool and the test set. `whole` are the corpora as read, and `splits` what a run keeps."""
    layers = {}
    for name, layer, column in _columns(data):
        found = {
            part: _matched(data, name, layer, column, part, whole[part]) for part in ("train", "test") if part in whole
        }
        if layer.test and "test" not in whole:
            raise AlnerError(f"data.layers.{name}.test is given without data.test. Give both, or neither.")
        layers[name] = {part: with_labels(splits[part], *found.get(part, found["train"])) for part in ("train", "test")}
    return layers


def _columns(data: Data) -> Iterator[tuple[str, Layer, str | None]]:
    for name, given in data.layers.items():
        keys = [field.name for field in fields(Layer)]
        if not isinstance(given, dict) or given.keys() - keys:
            raise AlnerError(
                f"data.layers.{name} is {given!r}. Set its {', '.join(keys)}, as +data.layers.{name}.train=FILE."
            )
        layer = Layer(**{key: str(value) for key, value in given.items() if value is not None})
        if not re.fullmatch(r"\w+", name) or name in (HEAD, RELATION, "dev", "consumer", "macro"):
            raise AlnerError(f"A layer cannot be named {name!r}. Choose another name, of letters and digits.")
        if name == "parse":
            yield from ((HEAD, layer, "head"), (RELATION, layer, "deprel"))
        else:
            yield name, layer, layer.column


def _matched(data: Data, name: str, layer: Layer, column: str | None, part: str, corpus: Corpus) -> tuple[dict, Corpus]:
    path, key = (
        getattr(layer, part) or getattr(data, part),
        f"data.layers.{'parse' if name in (HEAD, RELATION) else name}",
    )
    if path is None or (part == "test" and layer.train and not layer.test):
        raise AlnerError(f"The layer has no file for the {part} set. Give +{key}.{part}=FILE.")
    is_conllu = Path(path).suffix.lower() == ".conllu"
    if name in (HEAD, RELATION) and not is_conllu:
        raise FileError(Path(path), f"trees are read from CoNLL-U. Give +{key}.{part}=FILE.conllu.")
    column = column or (name if is_conllu or not getattr(layer, part) else None)
    options: dict[str, Any] = {"language": data.language, "encoding": data.encoding, "rules": data.rules}
    labels = read(path, scheme=layer.scheme, tag_column=column, **options)
    try:
        if not any(sentence.has_labels for sentence in labels):
            raise AlnerError(f"It has no labels. Choose their column with +{key}.column.")
        return matches(corpus, labels), labels
    except AlnerError as error:
        raise FileError(Path(path), f"this does not fit as {key}. {error}") from None
