"""The corpora of a run, from its `data` settings."""

import logging
from contextlib import closing
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from alner.corpus import Corpus, read, read_dataset, split
from alner.corpus.demo import demo_corpus
from alner.corpus.files.options import ReadOptions
from alner.corpus.formats.huggingface import is_saved_with_splits
from alner.corpus.language import AUTO, checked_language
from alner.corpus.reading import Reading
from alner.corpus.splits import grouping_for, within_lengths
from alner.errors import AlnerError, renaming_arguments
from alner.loop.leaks import USUAL_REPEATS
from alner.metrics.spans import no_outside_tag
from alner.settings.layers import load_layers
from alner.settings.schema import Data, Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Splits:
    """The corpora of a run.

    Attributes:
        name: What to call the data in titles.
        train: The pool, with the labels that the simulated oracle gives.
        test: The sentences on which every round is scored.
        dev: Further sentences that are scored, if any.
        note: How the test set was made, if it was not given.
        layers: For each further layer, its `train` and `test` corpus.
        validation: Sentences without labels for the agreement curves, if any.
    """

    name: str
    train: Corpus
    test: Corpus
    dev: Corpus | None
    note: str
    layers: dict[str, dict[str, Corpus]]
    validation: Corpus | None

    @property
    def all(self) -> dict[str, Corpus]:
        """The corpora that there are, by the name of their part."""
        parts = {"train": self.train, "test": self.test, "dev": self.dev, "validation": self.validation}
        if self.test is self.train:
            del parts["test"]
        return {name: corpus for name, corpus in parts.items() if corpus}


def splits_for(settings: Settings) -> Splits:
    """Give the corpora of a run with these `settings`. One that finishes a collection holds nothing out."""
    return load_splits(settings.data, hold_out=settings.finish.recall is None)


def load_splits(data: Data, hold_out: bool = True) -> Splits:
    """Read and filter a run's corpora. Without a test set, a fifth of the training data is held out as one.

    Args:
        data: The `data` of a run's settings. If it names no file and no dataset, the demo corpus is used.
        hold_out: False makes the whole of the training data stand for the test set too, as a goal needs.

    Returns:
        The corpora.

    Raises:
        AlnerError: If a file cannot be read, has no labels, or does not fit the others or the filters.
    """
    data = replace(data, language=language_of(data))
    name, whole = _sources(data)
    if unknown := set(data.drop_types).difference(*(corpus.types for corpus in whole.values())):
        types = ", ".join(whole["train"].types)
        raise AlnerError(f"data.drop_types has {min(unknown)!r}, which the corpus has not. Its types are: {types}.")
    corpora = {part: _filtered(part, corpus, data) for part, corpus in whole.items()}
    if len({corpus.kind for corpus in corpora.values()}) > 1:
        raise AlnerError("Some of the files hold entities, and others a tag on every token. Set data.scheme for all.")
    note = ""
    if not hold_out:
        corpora["test"] = corpora["train"]
    elif "test" not in corpora:
        group_by = grouping_for(corpora["train"]) if data.group_by == "auto" else data.group_by
        with renaming_arguments({"seed": "data.split_seed", "group_by": "data.group_by", "test": "data.test"}):
            corpora["train"], corpora["test"] = split(corpora["train"], 0.2, data.split_seed, group_by)
        note = f"No test set was given: 20% is held out, by {group_by}, with data.split_seed={data.split_seed}."
    elif not data.keep_overlap:
        corpora["test"], note = _apart_from(corpora["train"], corpora["test"])
    _warn_of_mismatches(corpora["train"], corpora["test"])
    validation = (
        read(data.validation, **_options(replace(data, format=None))).without_labels() if data.validation else None
    )
    return Splits(
        name, corpora["train"], corpora["test"], corpora.get("dev"), note, load_layers(data, whole, corpora), validation
    )


def language_of(data: Data) -> str:
    """Give the code that `data.language` stands for. With `auto`, that is the language of the pool."""
    if (language := checked_language(data.language)) != AUTO:
        return language
    if data.dataset or not data.train or is_saved_with_splits(Path(data.train)):
        return _sources(replace(data, dev=None, test=None))[1]["train"].language
    with closing(Reading(data.train, ReadOptions(**_options(data)))) as reading:
        return reading.language


def _apart_from(train: Corpus, test: Corpus) -> tuple[Corpus, str]:
    """The test set without the sentences of the pool, and a note of that, if they are more than any text repeats."""
    is_shared = np.isin(test.words.keys, train.words.keys)
    has_labels = test.labels.lengths > 0
    if np.count_nonzero(is_shared & has_labels) <= USUAL_REPEATS * np.count_nonzero(has_labels):
        return test, ""
    if is_shared[has_labels].all():
        raise AlnerError(
            "The pool has every labelled sentence of the test set, so a score would say nothing about new text. "
            "Give another data.test, or leave it out. To score them all the same, set data.keep_overlap=true."
        )
    note = f"{is_shared.sum():,} sentences of the test set are in the pool too, and are not scored."
    return test.take(np.flatnonzero(~is_shared)), note


def _warn_of_mismatches(train: Corpus, test: Corpus) -> None:
    if test.kind == "tags" and 2 * np.bincount(test.labels.ids).max() > test.labels.size:
        log.warning("%s", no_outside_tag(test, "data.outside"))
    if unseen := sorted(set(test.types) - set(train.types)):
        log.warning("Only the test set has the types %s, so they will count as missed.", ", ".join(unseen[:10]))


def _options(data: Data) -> dict[str, Any]:
    return {each.name: getattr(data, each.name) for each in fields(ReadOptions) if hasattr(data, each.name)}


def _sources(data: Data) -> tuple[str, dict[str, Corpus]]:
    options = _options(data)
    files = {part: path for part in ("train", "dev", "test") if (path := getattr(data, part)) is not None}
    if data.dataset and "train" in files:
        raise AlnerError(f"Both data.train and the dataset {data.dataset} are given. Choose one.")
    dataset = files.pop("train") if data.train and is_saved_with_splits(Path(data.train)) else data.dataset
    if not dataset and "train" not in files:
        if files:
            raise AlnerError(f"data.{min(files)} is given without data.train. Give the file to learn from as well.")
        return "the demo corpus (synthetic, model-labelled)", {"train": demo_corpus()}
    corpora = read_dataset(dataset, data.subset, data.revision, **options) if dataset else {}
    name = "/".join(Path(dataset or files["train"]).parts[-2:])
    return name, corpora | {part: read(path, **options) for part, path in files.items()}


def _filtered(part: str, corpus: Corpus, data: Data) -> Corpus:
    if not corpus.labels.size and not any(sentence.has_labels for sentence in corpus):
        raise AlnerError(
            f"{getattr(data, part) or f'The {part} split'} has no labels, and a simulation needs them. "
            "Give a labelled file; `alner check` shows how one is read."
        )
    if data.drop_types:
        corpus = corpus.without_types(data.drop_types)
    if data.min_length is not None or data.max_length is not None:
        corpus = within_lengths(corpus, data.min_length, data.max_length)
    if not len(corpus):
        raise AlnerError(f"No sentence of the {part} split is within data.min_length and data.max_length. Widen them.")
    return corpus
