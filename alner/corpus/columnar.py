"""Documents as flat arrays in one memory-mapped Arrow file: a record of one row, with a list for each array."""

import json
import mmap
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import IO, Any

import numpy as np

from alner.arrays import Ints, offsets_of
from alner.corpus.checksum import checksum_in_file, checksum_of
from alner.corpus.document import Document, Relation, Span
from alner.corpus.flat_fields import stored_fields, with_typed_fields
from alner.corpus.store import DocumentStore, InMemoryStore, LazyStore, batches
from alner.corpus.words import Words
from alner.errors import FileError
from alner.storage import check_version

VERSION = 2
MAX_IN_MEMORY = 500_000  # tokens
_BATCH = 50_000  # tokens


class Columnar(LazyStore):
    """Only the pages that are read take memory, and processes share them."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        import pyarrow as pa

        try:
            mapped = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            record = pa.ipc.open_file(mapped).get_batch(0)
            record.validate()
            metadata = record.schema.metadata or {}
            self.about: dict[str, Any] = json.loads(metadata[b"alner"])
            self._arrays = {name: record[name].values.to_numpy() for name in record.schema.names}
        except (ValueError, KeyError, AttributeError, OSError, pa.ArrowException):
            message = "this is no pool of alner's, or it is damaged or cut off. Convert its source again."
            raise FileError(path, message) from None
        check_version(self.about.get("format_version"), VERSION, path)
        checksum = metadata.get(b"checksum")
        if checksum and checksum != checksum_in_file(metadata[b"alner"], self._arrays, file, mapped.address):
            raise FileError(path, "the pool is damaged: it does not match its checksum. Convert its source again.")
        super().__init__(self._arrays["firsts"])
        self.id_keys, self.label_keys = self._arrays["id_keys"], self._arrays["label_keys"]

    @cached_property
    def words(self) -> Words:
        return self._words("words")

    @cached_property
    def labels(self) -> Words:
        return self._words("labels")

    def _words(self, name: str) -> Words:
        vocabulary, *arrays = (self._arrays[f"{name}.{part}"] for part in ("vocabulary", "ids", "offsets", "keys"))
        return Words.flat(json.loads(vocabulary.tobytes()), *arrays)

    def _load(self, number: int) -> Document:
        start, end = self._arrays["records.offsets"][number : number + 2]
        id, text, spans, gaps, meta, names, details, *more = json.loads(self._arrays["records"][start:end].tobytes())
        breaks = self._arrays["words.offsets"][self.firsts[number] : self.firsts[number + 1] + 1]
        tokens = self._arrays["tokens"][2 * breaks[0] : 2 * breaks[-1]].reshape(-1, 2).astype(np.int64)
        labels = tuple(Span(*span) for span in spans), tuple(map(tuple, gaps))
        details = {Span(*span): fields for span, fields in details}
        relations = tuple(Relation(Span(*head), Span(*tail), label) for head, tail, label in more)
        fields = id, text, tokens, breaks - breaks[0], *labels, meta, tuple(names), details
        return with_typed_fields(Document(*fields, relations=relations))


def store_of(documents: Iterable[Document]) -> DocumentStore:
    """In memory if they are few, and otherwise in a temporary file that has no name, and goes with the process."""
    rest = iter(documents)
    first = deque(next(batches(rest, MAX_IN_MEMORY), []))
    if (following := next(rest, None)) is None:
        return InMemoryStore(first)
    with tempfile.TemporaryFile() as file:
        write_columnar(chain((first.popleft() for _ in range(len(first))), [following], rest), file, {})
        return Columnar(file, Path(tempfile.gettempdir()))


def write_columnar(documents: Iterable[Document], file: IO[bytes], about: dict[str, Any]) -> None:
    """Each array is gathered in a temporary file, so that memory holds only the vocabulary and one batch."""
    import pyarrow as pa

    with ExitStack() as stack:
        spool = _Spool(stack)
        places: dict[str, dict[str, int]] = {name: defaultdict(count().__next__) for name in ("words", "labels")}
        for store in map(InMemoryStore, chain([[]], batches(documents, _BATCH))):
            records = [_record(document) for document in store]
            spool.add("records", np.frombuffer(b"".join(records), dtype=np.uint8))
            spool.add_offsets("records.offsets", offsets_of([len(record) for record in records]))
            spool.add("tokens", np.concatenate([np.empty((0, 2), int), *(d.tokens for d in store)]).astype(np.int32))
            spool.add_offsets("firsts", store.firsts)
            spool.add("id_keys", store.id_keys)
            spool.add("label_keys", store.label_keys)
            for name, words in {"words": store.words, "labels": store.labels}.items():
                spool.add(f"{name}.ids", np.array([places[name][w] for w in words.vocabulary], np.int32)[words.source])
                spool.add_offsets(f"{name}.offsets", words.offsets)
                spool.add(f"{name}.keys", words.keys)
        for name, vocabulary in places.items():
            spool.add(f"{name}.vocabulary", np.frombuffer(_encoded(list(vocabulary)), dtype=np.uint8))
        arrays = spool.arrays()
        description = json.dumps({"format_version": VERSION, **about}).encode()
        columns = {name: pa.LargeListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()}
        record = pa.record_batch(columns, metadata={"alner": description, "checksum": checksum_of(description, arrays)})
        with pa.ipc.new_file(file, record.schema) as writer:
            writer.write_batch(record)
    file.flush()


class _Spool:
    def __init__(self, stack: ExitStack) -> None:
        self._files: dict[str, IO[bytes]] = defaultdict(lambda: stack.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
        self._types: dict[str, np.dtype] = {}
        self._ends: dict[str, int] = {}

    def add(self, name: str, array: Ints) -> None:
        self._types[name] = array.dtype
        self._files[name].write(array.tobytes())

    def add_offsets(self, name: str, offsets: Ints) -> None:
        """They count on from the last ones."""
        self.add(name, offsets[1:] + self._ends[name] if name in self._ends else offsets)
        self._ends[name] = self._ends.get(name, 0) + int(offsets[-1])

    def arrays(self) -> dict[str, Ints]:
        return {
            name: np.memmap(file, self._types[name], "r") if file.tell() else np.empty(0, self._types[name])
            for name, file in self._files.items()
        }


def _record(d: Document) -> bytes:
    return _encoded(
        [d.id, d.text, d.spans, d.unlabelled, stored_fields(d), d.names, [*d.details.items()], *d.relations]
    )


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=int).encode


def _encoded(value: object) -> bytes:
    return _encode(value).encode(errors="surrogatepass")
