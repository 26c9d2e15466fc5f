"""The model that is installed with this package: loading it, and using it in spaCy and Spark."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from alner.corpus.prediction import own_names
from alner.runtime.model import PackagedModel

DATA_FOLDER = "model"

_LOADING = threading.Lock()
_SPARK_TYPES = {"start": "long", "end": "long", "label": "string", "text": "string", "probability": "double"}
_KEEP_INTEGERS = "spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype"
_EXACT_FLOATS = 2**53  # from which on a float rounds whole numbers


class InstalledModel(PackagedModel):
    """Its pickle is a few bytes, and opens wherever the package is installed."""

    def __init__(self, threads: int | None) -> None:
        super().__init__(Path(__file__).parents[2] / DATA_FOLDER, threads)
        self._threads = threads

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self._threads,)


_loaded = cache(InstalledModel)


def load(threads: int | None = None) -> PackagedModel:
    """Give the model, which is read once in each process.

    Args:
        threads: The most that its encoder uses for one call. None is a thread for each core.
    """
    with _LOADING:
        return _loaded(threads)


def for_spark(frame: Any, text_column: str = "text", min_probability: float = 0.0) -> tuple[Callable[..., Any], Any]:
    """Give the arguments of `frame.mapInPandas`, whose result has a row for each entity.

    A row has the frame's other columns, and then `start`, `end`, `label`, `text` and `probability`, and `concept` if
    the model's terms have ids. A column that has one of these names already gets `_` after it.
    A null is taken for an empty text.

    Spark gives pandas a `long` column with nulls as floats, which round large ids. So if the frame can have one, this
    turns on the session's setting `preferIntExtensionDtype`. Where Spark lacks that, the job stops at such an id.

    Args:
        frame: A Spark DataFrame.
        text_column: The name of its column of texts.
        min_probability: Entities that are less probable are left out.

    Raises:
        ValueError: If the frame has no such column.
    """
    from pyspark.errors import PySparkException
    from pyspark.sql.types import LongType, StructType

    if text_column not in frame.columns:
        raise ValueError(f"There is no column {text_column!r}. Give one of: {', '.join(frame.columns)}.")
    own_types = _SPARK_TYPES | ({"concept": "string"} if any(terms.concepts for terms in load().hints) else {})
    names = own_names((name for name in frame.columns if name != text_column), own_types)
    schema = StructType()
    for name, new_name in names.items():
        schema.add(new_name, frame.schema[name].dataType)
    for name, kind in own_types.items():
        schema.add(name, kind)
    longs = [field.name for field in frame.schema if field.nullable and field.dataType == LongType()]
    if longs:
        with suppress(PySparkException):  # some hosts let nobody change a setting
            frame.sparkSession.conf.set(_KEEP_INTEGERS, "true")
    return partial(_entity_frames, text_column, names, list(own_types), longs, min_probability), schema


def _entity_frames(
    text_column: str, names: dict[str, str], own: list[str], longs: list[str], least: float, frames: Iterable[Any]
) -> Iterator[Any]:
    model = load(threads=1)  # Spark runs a task on each core
    for frame in frames:
        for name in longs:
            _require_unrounded(frame[name])
        found = model.predict(frame[text_column].fillna(""), probabilities=True)
        pairs = [(row, each) for row, entities in enumerate(found) for each in entities if each.probability >= least]
        if pairs:
            rows, entities = zip(*pairs, strict=True)
            columns = {name: [getattr(entity, name) for entity in entities] for name in own}
            yield frame.iloc[list(rows)][list(names)].rename(columns=names).assign(**columns)


def _require_unrounded(column: Any) -> None:
    if column.dtype.kind == "f" and (column.abs() >= _EXACT_FLOATS).any():
        raise ValueError(
            f"This Spark rounds the large numbers in the column {column.name!r}, since it has nulls too. "
            "Cast the column to string before you call for_spark."
        )


class SpacyComponent:
    """Adds the model's spans to `doc.ents`, widened to spaCy's tokens. Entities that are there already stay.

    Entities cannot overlap, so a model that finds nested spans gives only its outermost there. It puts all of them in
    `doc.spans["sc"]`, as spaCy's own span categoriser does.
    """

    def __call__(self, doc: Any) -> Any:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Any], batch_size: int = 1000) -> Iterator[Any]:
        """Tag many documents, a batch at a time."""
        rest = iter(stream)
        while docs := list(islice(rest, batch_size)):
            for doc, spans in zip(docs, load().predict(doc.text for doc in docs), strict=True):
                found = [doc.char_span(*span, alignment_mode="expand") for span in spans]
                if load().nests:
                    doc.spans["sc"] = [*doc.spans.get("sc", ()), *found]
                _add_entities(doc, found)
                yield doc


def _add_entities(doc: Any, spans: list[Any]) -> None:
    entities = list(doc.ents)
    taken = {token.i for entity in entities for token in entity}
    for entity in sorted(spans, key=lambda span: (span.start, -span.end)):
        if taken.isdisjoint(tokens := range(entity.start, entity.end)):
            entities.append(entity)
            taken.update(tokens)
    doc.ents = entities
