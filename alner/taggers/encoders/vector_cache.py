"""An encoder's word vectors on disk, keyed by each sentence's words."""

import hashlib
import logging
import os
from collections import deque
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import filelock
import numpy as np
import pyarrow as pa

from alner.arrays import Ints
from alner.corpus import Words
from alner.errors import FileError, require_at_least
from alner.storage import cache_folder, replacing, user_path
from alner.taggers.base import Progress
from alner.taggers.encoders.frozen import Encoder

log = logging.getLogger(__name__)

VERSION = 1
_SHARD = 8192  # tokens


class VectorCache:
    """A folder of Arrow files for each encoder, which are memory-mapped and never changed once written.

    Several processes can therefore share it, and a killed one loses a single file's work. When the files of all
    encoders pass `gigabytes`, those that were used longest ago are deleted.
    """

    def __init__(self, encoder: Encoder, root: str | Path | None = None, gigabytes: float = 10.0) -> None:
        require_at_least("cache_gb", gigabytes, 0)
        self.encoder, self._most_bytes = encoder, gigabytes * 1e9
        self._root = user_path(root) if root else cache_folder()
        self._sentences: dict[int, tuple[Path, Ints]] = {}
        self._opened: set[Path] = set()
        self._has_warned = False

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
        in_use = {found[0] for found in map(self._sentences.get, words.keys.tolist()) if found}
        for path in in_use:
            with suppress(OSError):
                os.utime(path)
        waiting = deque((shard, False) for shard in missing.chunks(_SHARD))
        while waiting:
            shard, wait = waiting.popleft()
            if progress:
                progress(done, missing.size)
            if not self._make_room(2 * shard.size * self.encoder.size, in_use):
                return
            try:
                in_use.add(self._make(shard, wait))
            except filelock.Timeout:
                waiting.append((shard, True))
            else:
                done += shard.size

    def _make(self, words: Words, wait: bool) -> Path:
        self.create()
        path = self.folder / f"{hashlib.sha256(words.keys.tobytes()).hexdigest()[:24]}.arrow"
        with filelock.FileLock(path.with_suffix(".lock")).acquire(blocking=wait):
            if len(self._missing(words)):
                self._store(words, self.encoder.encode(words), path)
            path.with_suffix(".lock").unlink(missing_ok=True)
        return path

    def _make_room(self, wanted: int, in_use: set[Path]) -> bool:
        """Whether there is room. Files in use stay: to rotate more sentences than fit would keep none of them."""
        files = []
        for path in self.folder.parent.glob("*/*.arrow"):
            with suppress(FileNotFoundError):
                files.append((path.stat().st_mtime_ns, path.stat().st_size, path))
        if wanted + sum(size for _, size, path in files if path in in_use) > self._most_bytes:
            if self._most_bytes and not self._has_warned:
                log.warning("The vectors do not fit the cache, so some are encoded at every use. Raise model.cache_gb.")
            self._has_warned = True
            return False
        excess = wanted + sum(size for _, size, _ in files) - self._most_bytes
        for _, size, path in sorted(files):
            if excess > 0 and path not in in_use:
                with suppress(OSError):
                    path.unlink()
                excess -= size
        if gone := {path for path in self._opened if not path.exists()}:  # a mapped file would keep its disk space
            self._opened -= gone
            self._sentences = {key: found for key, found in self._sentences.items() if found[0] not in gone}
        return True

    def sentences(self, words: Words) -> list[Ints]:
        """[tokens, D] for each sentence. Those that are not in the cache are encoded, and not stored."""
        missing = self._missing(words)
        fresh = _by_sentence(missing.keys, missing.offsets, self.encoder.encode(missing)) if len(missing) else {}
        return [fresh[key] if key in fresh else self._sentences[key][1] for key in words.keys.tolist()]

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
        except (pa.ArrowInvalid, FileNotFoundError):
            return  # damaged or just deleted, so its sentences are encoded again
        lists, size = batch["vectors"], self.encoder.size
        vectors = lists.values.to_numpy().reshape(-1, size)
        found = _by_sentence(batch["key"].to_numpy(), lists.offsets.to_numpy() // size, vectors)
        self._sentences |= {key: (path, own) for key, own in found.items()}


def _by_sentence(keys: Ints, offsets: Ints, vectors: Ints) -> dict[int, Ints]:
    return dict(zip(keys.tolist(), np.split(vectors, offsets[1:-1]), strict=True))
