"""The checksum of a columnar file: XXH3 over its description, and over each array's name, type and content."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO

import numpy as np
import xxhash

_BLOCK = 1 << 18  # bytes


def checksum_of(description: bytes, arrays: Mapping[str, np.ndarray]) -> bytes:
    """Return the checksum of what is about to be written."""
    return _checksum(description, arrays, lambda array: [array.data])


def checksum_in_file(description: bytes, arrays: Mapping[str, np.ndarray], file: IO[bytes], address: int) -> bytes:
    """Return the same checksum for arrays that lie in a file which is mapped into memory at `address`.

    They are read from the file, a block at a time. Reading the mapping would bring all of it into the process's memory.
    """

    def blocks(array: np.ndarray) -> Iterator[bytes]:
        for start in range(0, array.nbytes, _BLOCK):
            file.seek(array.ctypes.data - address + start)
            yield file.read(min(_BLOCK, array.nbytes - start))

    return _checksum(description, arrays, blocks)


def _checksum(
    description: bytes, arrays: Mapping[str, np.ndarray], content: Callable[[np.ndarray], Iterable[bytes | memoryview]]
) -> bytes:
    digest = xxhash.xxh3_64(description)
    for name, array in arrays.items():
        digest.update(f"{name} {array.dtype.str} {len(array)}".encode())
        for block in content(array):
            digest.update(block)
    return digest.hexdigest().encode()
