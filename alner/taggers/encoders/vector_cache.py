"""An encoder's word vectors on disk, keyed by each sentence's words."""

import hashlib
import os
from collections import deque
from functools import cached_property
from pathlib import Path

import filelock
import numpy as np
import platformdirs
import pyarrow as pa

from alner.arrays import Ints
from alner.corpus import Words
from alner.errors import FileError
from alner.storage import replacing, user_path
from alner.taggers.base import Progress
from alner.taggers.encoders.frozen import Encoder

VERSION = 1
_SHARD = 8192  # tokens


class VectorCache:
    """A folder of Arrow files for each encoder, which are memory-mapped and never changed once written.

    Several processes can therefore share it, and a killed one loses a single file's work.
    """

    def __init__(self, encoder: Encoder, root: str | Path | None = None) -> None:
        self.encoder = encoder
        self._root = user_path(root or os.environ.get("ALNER_CACHE") or platformdirs.user_cache_dir("alner"))
        self._sentences: dict[int, Ints] = {}
        self._opened: set[Path] = set()

    @cached_property
    def folder(self) -> Path:
        layers = "-".join(map(str, self.encoder.layers))
        return self._root / f"vectors-v{VERSION}" / f"{self.encoder.revision[:16]}-layers-{layers}"

    def create(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(self._root, f"no cache can be made here ({error.strerror}). Set model.cache_dir.") from None

    def fill(self, words: Words, progress: Progress | None = None) -> None:
        """Encode and store the sentences that are not there yet, shortest first, so that batches are full.

        Processes that want the same sentences share the work: each first takes the files that no other is making.
        """
        missing, done = self._missing(words), 0
        waiting = deque((shard, False) for shard in missing.chunks(_SHARD))
        while waiting:
            shard, wait = waiting.popleft()
            if progress:
                progress(done, len(missing.ids))
            try:
                self._make(shard, wait)
            except filelock.Timeout:
                waiting.append((shard, True))
            else:
                done += len(shard.ids)

    def _make(self, words: Words, wait: bool) -> None:
        self.create()
        path = self.folder / f"{hashlib.sha256(words.keys.tobytes()).hexdigest()[:24]}.arrow"
        with filelock.FileLock(path.with_suffix(".lock")).acquire(blocking=wait):
            if len(self._missing(words)):
                self._store(words, self.encoder.encode(words), path)
            path.with_suffix(".lock").unlink(missing_ok=True)

    def sentences(self, words: Words) -> list[Ints]:
        """[tokens, D] for each sentence. Those that are not in the cache are encoded, and not stored."""
        missing = self._missing(words)
        fresh = _by_sentence(missing.keys, missing.offsets, self.encoder.encode(missing)) if len(missing) else {}
        return [fresh[key] if key in fresh else self._sentences[key] for key in words.keys.tolist()]

    def _missing(self, words: Words) -> Words:
        keys = words.keys.tolist()
        if not all(map(self._sentences.__contains__, keys)):
            for path in sorted(set(self.folder.glob("*.arrow")) - self._opened):
                self._open(path)
        rows = np.array([*{key: row for row, key in enumerate(keys) if key not in self._sentences}.values()], dtype=int)
        return words.take(rows[np.lexsort((words.keys[rows], words.lengths[rows]))])

    def _store(self, words: Words, vectors: Ints, path: Path) -> None:
        lists = pa.LargeListArray.from_arrays(words.offsets * vectors.shape[1], vectors.ravel())
        batch = pa.record_batch({"key": words.keys, "vectors": lists})
        with (
            replacing(path) as draft,
            pa.OSFile(str(draft), "wb") as file,
            pa.ipc.new_file(file, batch.schema) as writer,
        ):
            writer.write_batch(batch)
        self._open(path)

    def _open(self, path: Path) -> None:
        self._opened.add(path)
        try:
            with pa.memory_map(str(path)) as file:
                batch = pa.ipc.open_file(file).get_batch(0)
        except pa.ArrowInvalid:
            return  # damaged, so its sentences are encoded again
        lists, size = batch["vectors"], self.encoder.size
        vectors = lists.values.to_numpy().reshape(-1, size)
        self._sentences |= _by_sentence(batch["key"].to_numpy(), lists.offsets.to_numpy() // size, vectors)


def _by_sentence(keys: Ints, offsets: Ints, vectors: Ints) -> dict[int, Ints]:
    return dict(zip(keys.tolist(), np.split(vectors, offsets[1:-1]), strict=True))
