"""Telling a full disk from other failures."""

import errno
import shutil
import sqlite3
from pathlib import Path

from sqlalchemy.exc import DBAPIError

RESERVE = 16 << 20
"""A disk with fewer free bytes than this counts as full. Uploads leave them for people's answers."""

_POSTGRESQL_DISK_FULL = "53100"


def has_room(folder: Path, size: int = 0) -> bool:
    """Return whether `size` bytes fit on the disk of `folder`, with the reserve to spare."""
    return shutil.disk_usage(folder).free >= size + RESERVE


def is_out_of_space(error: BaseException, folder: Path) -> bool:
    """Return whether a full disk caused `error`.

    Args:
        error: What writing a file, or using the database, has raised.
        folder: The site's. SQLite reports some of the writes that find no room there as mere I/O errors.
    """
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    if not isinstance(error, DBAPIError):
        return False
    if not isinstance(error.orig, sqlite3.Error):
        return getattr(error.orig, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    name = getattr(error.orig, "sqlite_errorname", "")
    if name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
        return not has_room(folder)
    return name == "SQLITE_FULL"
