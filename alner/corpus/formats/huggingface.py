"""Hugging Face datasets, with a list of tokens and a list of tags in each row: folders, parquet or JSON, or the Hub."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from alner import downloads
from alner.corpus.columnar import store_of
from alner.corpus.corpus import Corpus
from alner.corpus.document import Document
from alner.corpus.files import shapes, tagged
from alner.corpus.files.format import Format, Output
from alner.corpus.files.guard import guard_fields
from alner.corpus.files.losses import Holds
from alner.corpus.files.options import ReadOptions
from alner.corpus.files.source import Source
from alner.corpus.files.tagged import NO_TAG, TaggedSentence
from alner.corpus.language import checked_language
from alner.corpus.schemes import OUTSIDE
from alner.corpus.store import batches
from alner.errors import AlnerError, FileError
from alner.storage import new_folder, replacing

_TOKEN_COLUMNS = ("tokens", "words")
_TAG_COLUMNS = ("ner_tags", "ner_labels", "tags", "labels", "ner", "pos_tags", "upos")
_DOCUMENT = "document_id"
_SPLITS = {"train": "train", "validation": "dev", "valid": "dev", "dev": "dev", "test": "test"}


class HuggingFace(Format):
    name, suffixes = "huggingface", (".parquet",)
    holds = Holds.GAPS | Holds.KIND | Holds.TOKENS | Holds.IDS

    def recognises(self, source: Source) -> bool:
        def has_tagged_tokens(row: Mapping[str, Any]) -> bool:
            lists = {key: value for key, value in row.items() if isinstance(value, list)}
            sizes = {len(lists[key]) for key in _TOKEN_COLUMNS if all(isinstance(w, str) for w in lists.get(key, [0]))}
            has_tags = any(key in lists and len(lists[key]) in sizes for key in _TAG_COLUMNS)
            has_spans = "spans" in row and ("text" in row or bool(shapes.kind_of(row["spans"])))
            has_other_spans = not has_tags and any(kind == "spans" for _, kind in shapes.labels_in(row))
            return bool(sizes) and not has_spans and not has_other_spans and ("text" not in row or has_tags)

        is_saved = is_saved_dataset(source.path) or is_saved_with_splits(source.path)
        return is_saved or any(map(has_tagged_tokens, source.first_objects))

    def read(self, source: Source) -> Iterator[Document]:
        if is_saved_with_splits(source.path):
            splits = ", ".join(sorted(path.name for path in source.path.iterdir() if is_saved_dataset(path)))
            raise source.error(f"this dataset has several splits. Give the folder of one: {splits}.")
        if source.path.is_dir():
            return _of_dataset(source, load(source.path))
        return _documents(source, source.records(), _features_in(source))

    def write(self, output: Output) -> None:
        is_file = output.path.suffix.lower() == ".parquet"
        with (replacing if is_file else new_folder)(output.path) as draft:
            dataset = _dataset(output)
            (dataset.to_parquet if is_file else dataset.save_to_disk)(str(draft))


def is_saved_dataset(path: Path) -> bool:
    return (path / "dataset_info.json").is_file() and (path / "state.json").is_file()


def is_saved_with_splits(path: Path) -> bool:
    return (path / "dataset_dict.json").is_file()


def load(name: str | Path, subset: str | None = None, revision: str | None = None) -> Any:
    datasets = _library()
    name = downloads.find(dataset=str(name), subset=subset, revision=revision) or name
    try:
        if is_saved_dataset(Path(name)) or is_saved_with_splits(Path(name)):
            return datasets.load_from_disk(str(name))
        return datasets.load_dataset(str(name), subset, revision=revision)
    except Exception as error:  # the library raises a dozen unrelated types
        cause = str(error).strip().partition("\n")[0]
        remedy = "Check the name and the network, or give a folder made by `alner download` or `save_to_disk`."
        raise AlnerError(f"The dataset {str(name)!r} could not be loaded ({cause}). {remedy}") from None


def read_dataset(
    name: str | Path, subset: str | None = None, revision: str | None = None, **options: Any
) -> dict[str, Corpus]:
    """Read a Hugging Face dataset.

    Args:
        name: Its name on the Hub, or the folder in which it was saved.
        subset: The name of its configuration, if it has several.
        revision: A branch, tag or commit on the Hub.
        **options: As for `read`.

    Returns:
        Those of the splits `train`, `dev` and `test` that it has, by name.

    Raises:
        FileError: If it cannot be loaded, or has no train split.
    """
    loaded, corpora = load(name, subset, revision), {}
    splits = loaded if isinstance(loaded, dict) else {"train": loaded}
    if "train" not in splits:
        raise FileError(Path(name), f"the dataset has no train split, only {', '.join(splits)}. Give a split's folder.")
    given = ReadOptions(**options)
    for split in (split for split in splits if split in _SPLITS):
        source = Source(Path(name), given)
        store = store_of(_of_dataset(source, splits[split]))
        corpora[_SPLITS[split]] = Corpus(store, source.kind, checked_language(given.language))
        source.notes.warn()
    for corpus in corpora.values():
        corpus.language = corpora["train"].language
    return corpora


def _library() -> Any:
    import datasets

    datasets.disable_progress_bars()
    return datasets


def _features_in(source: Source) -> Mapping[str, Any]:
    from pyarrow import parquet

    is_parquet = source.suffix == ".parquet" and source.first_records
    return _library().Features.from_arrow_schema(parquet.read_schema(source.path)) if is_parquet else {}


def _of_dataset(source: Source, dataset: Any) -> Iterator[Document]:
    rows = (row for batch in dataset.with_format("arrow").iter(1024) for row in batch.to_pylist())
    return _documents(source, enumerate(rows, 1), dataset.features)


def _documents(source: Source, rows: Iterable[tuple[int, Any]], features: Mapping[str, Any]) -> Iterator[Document]:
    return tagged.documents(source, _items(source, rows, features), source.options.scheme)


def _items(
    source: Source, rows: Iterable[tuple[int, Any]], features: Mapping[str, Any]
) -> Iterator[TaggedSentence | str]:
    tokens = tags = document = None
    for line, row in rows:
        if not isinstance(row, dict):
            raise source.error("this record is no object with a list of `tokens`. Mend it.", line)
        if tokens is None:
            lists = [
                key for key, value in row.items() if isinstance(value, list) or (value is None and key in _TAG_COLUMNS)
            ]
            tokens = _column(source, [*row], lists, "token_column", _TOKEN_COLUMNS)
            tags = _column(source, [*row], lists, "tag_column", _TAG_COLUMNS) if len(lists) > 1 else None
            source.say(f"tokens are `{tokens}`, " + (f"and tags `{tags}`" if tags else "without tags"))
            names = getattr(getattr(features.get(tags or ""), "feature", None), "names", [])
            source.leave_unread("{} further columns", len(row.keys() - {tokens, tags, _DOCUMENT, "id"}))
        words = row.get(tokens) or []
        labels = [None] * len(words) if row.get(tags) is None and isinstance(words, list) else row.get(tags)
        if not isinstance(words, list) or not isinstance(labels, list) or len(words) != len(labels):
            raise source.error("this row's tokens and tags differ in number. Give each token one tag.", line)
        if source.options.tag_column is None:
            guard_fields(source, {key: value for key, value in row.items() if key not in (tokens, tags)}, line)
        pairs = [(str(w), _tag(source, tag, names, line)) for w, tag in zip(words, labels, strict=True) if w]
        if pairs and (_DOCUMENT not in row or row[_DOCUMENT] != document):
            yield "" if (document := row.get(_DOCUMENT, row.get("id"))) is None else str(document)
        if pairs:
            yield TaggedSentence([word for word, _ in pairs], [tag for _, tag in pairs], [line] * len(pairs))


def _column(source: Source, columns: list[str], lists: list[str], setting: str, usual: tuple[str, ...]) -> str:
    choice, known = getattr(source.options, setting), {name.lower(): name for name in lists}
    known |= {str(number): name for number, name in enumerate(columns, 1) if name in lists}
    for name in usual if choice is None else [str(choice).lower()]:
        if name in known:
            return known[name]
    options = f"data.{setting} or --{setting.replace('_', '-')} to one of: {', '.join(lists)}"
    raise source.error(f"no column of lists is called {choice or ' or '.join(usual)}. Set {options}.")


def _tag(source: Source, tag: object, names: list[str], row: int) -> str:
    if isinstance(tag, str):
        return tag
    if tag is None or (isinstance(tag, int) and tag < 0):
        return NO_TAG
    if not isinstance(tag, int) or tag >= len(names):
        raise source.error(f"the tag {tag} has no name. Cast the column to ClassLabel, or store tags as text.", row)
    return names[tag]


def _dataset(output: Output) -> Any:
    """A row a sentence. A token that nobody was asked about has the tag -1."""
    import pyarrow as pa

    datasets, column = _library(), "ner_tags" if output.kind == "spans" else "tags"
    numbers = {NO_TAG: -1} | ({OUTSIDE: 0} if output.kind == "spans" else {})
    schema = pa.schema({_DOCUMENT: pa.string(), "tokens": pa.list_(pa.string()), column: pa.list_(pa.int64())})
    parts = []
    for documents in batches(output.documents, 50_000):
        rows = [(d.id, output.rows(sentence)) for d in documents for sentence in d.sentences]
        tags = [[numbers.setdefault(tag, len(numbers) - 1) for tag in own.tags] for _, own in rows]
        parts.append(pa.record_batch([[name for name, _ in rows], [own.words for _, own in rows], tags], schema=schema))
    features = datasets.Features.from_arrow_schema(schema)
    features[column] = datasets.List(datasets.ClassLabel(names=list(numbers)[1:]))
    return datasets.Dataset(pa.Table.from_batches(parts, schema), datasets.DatasetInfo(features=features))
