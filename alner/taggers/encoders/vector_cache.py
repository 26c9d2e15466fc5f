"""An encoder's word vectors on disk, keyed by each sentence's words."""

import hashlib
import logging
import os
from collections import deque
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np
import pyarrow as pa
import xxhash

from alner.arrays import Ints
from alner.corpus import Words
from alner.errors import FileError, require_at_least
from alner.storage import cache_folder, make_private_folder, replacing, user_path
from alner.taggers.encoders.frozen import Encoder
from alner.taggers.model import Progress

log = logging.getLogger(__name__)

VERSION = 1
_SHARD = 8192  # tokens


class _Entry(NamedTuple):
    """A sentence in the cache."""

    path: Path
    vectors: Ints


class VectorCache:
    """A folder of Arrow files for each encoder, which are memory-mapped and never changed once written.

    Several processes can therefore share it, and a killed one loses a single file's work. Each sentence has a checksum,
    which is verified when the sentence is first wanted, so opening a large cache reads none of its vectors. A damaged
    file is deleted, and its sentences are encoded again.

    Args:
        encoder: Computes the vectors that are not there yet.
        root: The folder for the files of all encoders. None is the user's cache folder.
        gigabytes: When those files pass this size, the ones that were used longest ago are deleted.
    """

    def __init__(self, encoder: Encoder, root: str | Path | None = None, gigabytes: float = 10.0) -> None:
        require_at_least("cache_gb", gigabytes, 0)
        self.encoder = encoder
        self._max_bytes = gigabytes * 1e9
        self._given_root = root
        self._root = user_path(root) if root else cache_folder()
        self._entries: dict[int, _Entry] = {}
        self._unverified: dict[int, int] = {}  # the checksums of the entries that have not been wanted yet
        self._opened: set[Path] = set()
        self._has_warned = False

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return VectorCache, (self.encoder, self._given_root, self._max_bytes / 1e9)

    @cached_property
    def folder(self) -> Path:
        """Where the files of this encoder and its layers are."""
        layers = "-".join(map(str, self.encoder.layers))
        spaced = "-spaced" if self.encoder.spaces_words and self.encoder.ignores_prefix_space else ""
        return self._root / f"vectors-v{VERSION}" / f"{self.encoder.revision[:16]}-layers-{layers}{spaced}"

    def for_encoder(self, encoder: Encoder) -> "VectorCache":
        """Return a cache for another encoder, in the same place and with the same limit."""
        return VectorCache(encoder, self._given_root, self._max_bytes / 1e9)

    def create(self) -> None:
        """Make the `folder`, or raise a `FileError` that says why that fails."""
        try:
            make_private_folder(self.folder)
        except OSError as error:
            raise FileError(self._root, f"no cache can be made here ({error.strerror}). Set `cache_dir`.") from None

    def fill(self, words: Words, progress: Progress | None = None) -> None:
        """Encode and store the sentences that are not there yet, shortest first, so that batches are full.

        Processes that want the same sentences share the work: each first takes the files that no other is making.

        Args:
            words: The sentences. Those for which there is no room are left out, with a warning.
            progress: Is called before each file is made.
        """
        missing = self._missing(words)
        in_use = {entry.path for entry in map(self._entries.get, words.keys.tolist()) if entry}
        for path in in_use:
            with suppress(OSError):
                os.utime(path)
        done = 0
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

    def sentences(self, words: Words) -> list[Ints]:
        """Return each sentence's vectors [tokens, D]. Those that are not in the cache are encoded, and not stored."""
        missing = self._missing(words)
        fresh = {}
        if len(missing):
            vectors = np.split(self.encoder.encode(missing), missing.offsets[1:-1])
            fresh = dict(zip(missing.keys.tolist(), vectors, strict=True))
        return [fresh[key] if key in fresh else self._entries[key].vectors for key in words.keys.tolist()]

    def _make(self, words: Words, wait: bool) -> Path:
        self.create()
        path = self.folder / f"{hashlib.sha256(words.keys.tobytes()).hexdigest()[:24]}.arrow"
        with filelock.FileLock(path.with_suffix(".lock")).acquire(blocking=wait):
            if len(self._missing(words)):
                _write_shard(path, words, self.encoder.encode(words))
                self._open(path)
        with suppress(OSError):  # on Windows, another process may have it open by now
            path.with_suffix(".lock").unlink()
        return path

    def _make_room(self, wanted: int, in_use: set[Path]) -> bool:
        """Whether there is room. Files in use stay: to rotate more sentences than fit would keep none of them."""
        files = []
        for path in self.folder.parent.glob("*/*.arrow"):
            with suppress(FileNotFoundError):
                files.append((path.stat().st_mtime_ns, path.stat().st_size, path))
        if wanted + sum(size for _, size, path in files if path in in_use) > self._max_bytes:
            if self._max_bytes and not self._has_warned:
                log.warning("The vectors do not fit the cache, so some are encoded at every use. Raise `cache_gb`.")
            self._has_warned = True
            return False
        excess = wanted + sum(size for _, size, _ in files) - self._max_bytes
        for _, size, path in sorted(files):
            if excess > 0 and path not in in_use:
                with suppress(OSError):
                    path.unlink()
                excess -= size
        if gone := {path for path in self._opened if not path.exists()}:  # a mapped file would keep its disk space
            self._close(gone)
        return True

    def _missing(self, words: Words) -> Words:
        """The distinct sentences that have no sound entry, shortest first."""
        keys = words.keys.tolist()
        if not all(map(self._entries.__contains__, keys)):
            for path in sorted(set(self.folder.glob("*.arrow")) - self._opened):
                self._open(path)
        self._verify(keys)
        row_of_key = {key: row for row, key in enumerate(keys) if key not in self._entries}
        rows = np.array(list(row_of_key.values()), dtype=int)
        return words.take(rows[np.lexsort((words.keys[rows], words.lengths[rows]))])

    def _verify(self, keys: list[int]) -> None:
        damaged = set()
        for key in filter(self._unverified.__contains__, keys):
            entry = self._entries[key]
            if self._unverified.pop(key) != _checksum(key, entry.vectors):
                damaged.add(entry.path)
        if damaged:
            self._discard(damaged)

    def _open(self, path: Path) -> None:
        self._opened.add(path)
        try:
            vectors, checksums = _read_shard(path, self.encoder.size)
        except (FileNotFoundError, PermissionError):
            return  # just deleted, or another user's
        except (pa.ArrowException, OSError, KeyError, ValueError):
            self._discard({path})
            return
        for key, sentence in vectors.items():
            self._entries[key] = _Entry(path, sentence)
            self._unverified.pop(key, None)
        self._unverified |= checksums

    def _discard(self, damaged: set[Path]) -> None:
        self._close(damaged)
        for path in sorted(damaged):
            log.warning("%s is damaged, so its vectors are computed again.", path)
            try:
                path.unlink(missing_ok=True)
            except OSError:
                self._opened.add(path)  # it stays in a cache that is read-only, and must not be opened again

    def _close(self, paths: set[Path]) -> None:
        self._opened -= paths
        self._entries = {key: entry for key, entry in self._entries.items() if entry.path not in paths}
        self._unverified = {key: checksum for key, checksum in self._unverified.items() if key in self._entries}


def _write_shard(path: Path, words: Words, vectors: Ints) -> None:
    checksums = map(_checksum, words.keys.tolist(), np.split(vectors, words.offsets[1:-1]))
    batch = pa.record_batch(
        {
            "key": words.keys,
            "vectors": pa.LargeListArray.from_arrays(words.offsets * vectors.shape[1], vectors.ravel()),
            "checksum": np.fromiter(checksums, dtype=np.uint64),
        }
    )
    with replacing(path) as draft, pa.OSFile(str(draft), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)


def _read_shard(path: Path, vector_size: int) -> tuple[dict[int, Ints], dict[int, int]]:
    """By each sentence's key: its vectors, and their checksum if the file has checksums."""
    with pa.memory_map(str(path)) as file:
        batch = pa.ipc.open_file(file).get_batch(0)
    batch.validate()
    keys = batch["key"].to_numpy().tolist()
    offsets = batch["vectors"].offsets.to_numpy() // vector_size
    vectors = np.split(batch["vectors"].values.to_numpy().reshape(-1, vector_size), offsets[1:-1])
    checksums = batch["checksum"].to_numpy().tolist() if "checksum" in batch.schema.names else []
    return dict(zip(keys, vectors, strict=True)), dict(zip(keys, checksums, strict=False))


def _checksum(key: int, vectors: Ints) -> int:
    """The key is the seed, so that vectors are never taken for those of another sentence."""
    return xxhash.xxh3_64_intdigest(vectors.data, seed=key % 2**64)
