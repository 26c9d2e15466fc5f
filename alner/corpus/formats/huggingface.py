"""Hugging Face datasets with a list of tokens and a list of tags in each row, from the Hub or from disk."""

from pathlib import Path
from typing import Any

from alner.corpus.corpus import Corpus
from alner.corpus.formats.options import ReadOptions
from alner.corpus.formats.tagged import NO_TAG, TaggedSentence, build_corpus
from alner.errors import AlnerError, FileError

_TOKEN_COLUMNS = ("tokens", "words")
_TAG_COLUMNS = ("ner_tags", "tags", "labels", "ner", "pos_tags", "upos")
_SPLITS = {"train": "train", "validation": "dev", "valid": "dev", "dev": "dev", "test": "test"}


def is_saved_dataset(path: Path) -> bool:
    return (path / "dataset_info.json").is_file() and (path / "state.json").is_file()


def is_saved_with_splits(path: Path) -> bool:
    return (path / "dataset_dict.json").is_file()


def read_dataset(
    name: str | Path, subset: str | None = None, revision: str | None = None, **options: Any
) -> dict[str, Corpus]:
    """Those of the splits `train`, `dev` and `test` that a dataset has. `options` are those of `read`."""
    import datasets

    path = Path(name)
    datasets.disable_progress_bars()
    try:
        if is_saved_dataset(path) or is_saved_with_splits(path):
            loaded = datasets.load_from_disk(str(path))
        else:
            loaded = datasets.load_dataset(str(name), subset, revision=revision)
    except Exception as error:  # the library raises a dozen unrelated types
        cause = str(error).strip().partition("\n")[0]
        remedy = "Check the name and the network, or give a folder made by `save_to_disk`."
        raise AlnerError(f"The dataset {str(name)!r} could not be loaded ({cause}). {remedy}") from None
    splits = loaded if isinstance(loaded, dict) else {"train": loaded}
    if "train" not in splits:
        raise FileError(path, f"the dataset has no train split, only {', '.join(splits)}. Give a split's own folder.")
    return {_SPLITS[s]: _corpus(path, part, ReadOptions(**options)) for s, part in splits.items() if s in _SPLITS}


def read_saved_split(path: Path, options: ReadOptions) -> Corpus:
    return read_dataset(path, **vars(options))["train"]


def _corpus(path: Path, dataset: Any, options: ReadOptions) -> Corpus:
    token_column = _column(path, dataset, options.token_column, _TOKEN_COLUMNS, "token_column")
    tag_column = _column(path, dataset, options.tag_column, _TAG_COLUMNS, "tag_column")
    names = getattr(dataset.features[tag_column].feature, "names", [])
    rows = dataset.select_columns([token_column, tag_column]).to_dict()
    documents = []
    for number, (words, tags) in enumerate(zip(rows[token_column], rows[tag_column], strict=True), start=1):
        if len(words or ()) != len(tags or ()):
            raise FileError(path, "this row's tokens and tags differ in number. Give each token one tag.", number)
        pairs = [
            (word, _tag(path, tag, names, number)) for word, tag in zip(words or (), tags or (), strict=True) if word
        ]
        if pairs:
            sentence = TaggedSentence([word for word, _ in pairs], [tag for _, tag in pairs], [number] * len(pairs))
            documents.append((str(number), [sentence]))
    return build_corpus(path, documents, options)


def _column(path: Path, dataset: Any, choice: int | str | None, usual: tuple[str, ...], setting: str) -> str:
    lists = {name.lower(): name for name, feature in dataset.features.items() if hasattr(feature, "feature")}
    for name in usual if choice is None else [str(choice).lower()]:
        if name in lists:
            return lists[name]
    wanted = choice or " or ".join(usual)
    raise FileError(path, f"no column of lists is called {wanted}. Set data.{setting} to one of: {', '.join(lists)}.")


def _tag(path: Path, tag: int | str | None, names: list[str], row: int) -> str:
    if isinstance(tag, str):
        return tag
    if tag is None or tag < 0:
        return NO_TAG
    if tag >= len(names):
        raise FileError(path, f"the tag {tag} has no name. Cast the column to ClassLabel, or store tags as text.", row)
    return names[tag]
