"""Reading zips that come from outside."""

import errno
import lzma
import zipfile
import zlib

# An encrypted member or an unknown compression is a RuntimeError, and a missing member a KeyError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, LookupError)
_WRONG_CONTENT = (TypeError, AttributeError, OverflowError)


def is_damage(error: BaseException) -> bool:
    """Return whether `error`, raised while a zip and its JSON were read, is the zip's fault and not the machine's."""
    if isinstance(error, OSError):
        return error.errno in (None, errno.EINVAL)  # bad bzip2 data, or an offset before the file's start
    return isinstance(error, (*_DAMAGE, *_WRONG_CONTENT))
