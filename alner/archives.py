"""Reading zips that come from outside."""

import errno
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from alner.errors import AlnerError

# An encrypted member or an unknown compression is a RuntimeError, and a missing member a KeyError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, LookupError)
_WRONG_CONTENT = (TypeError, AttributeError, OverflowError)


@contextmanager
def opened(
    file: Path | IO[bytes], limits: Mapping[str, int], *, too_large: AlnerError, damaged: AlnerError
) -> Iterator[zipfile.ZipFile]:
    """Open a zip for reading. A small zip can hold enough to fill the memory or the disk, so its size is checked first.

    Args:
        file: The zip.
        limits: By how their names end, the most bytes that its members may have together. "" stands for all of them.
        too_large: Raised if it is over a limit.
        damaged: Raised in place of any error of the block that is the zip's fault, and not the machine's.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            for ending, limit in limits.items():
                if sum(member.file_size for member in archive.infolist() if member.filename.endswith(ending)) > limit:
                    raise too_large
            yield archive
    except Exception as error:
        if isinstance(error, AlnerError) or not _is_damage(error):
            raise
        raise damaged from None


def _is_damage(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (None, errno.EINVAL)  # bad bzip2 data, or an offset before the file's start
    return isinstance(error, (*_DAMAGE, *_WRONG_CONTENT))
