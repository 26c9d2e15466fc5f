"""Receiving and sending files."""

import json
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartParser

from alner.errors import AlnerError
from alner.server.errors import DiskFull
from alner.server.store import disk
from alner.server.web.access import ProjectAccess

MAX_FILES = 5000
_COPIES = 3  # of an upload, on disk at once: as it arrives, as it is read, and in the database
MultiPartParser.spool_max_size = 16_384  # bytes of each file that stay in memory

_FILES = {"type": "object", "properties": {"files": {"type": "array", "items": {"type": "string", "format": "binary"}}}}
TAKES_FILES = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILES}}}}


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[list[tuple[str, IO[bytes]]]]:
    """Give the name and the content of each uploaded file. They are read only now, when the caller is known."""
    size = int(request.headers.get("content-length", 0))
    if not disk.has_room(request.app.state.site.data, _COPIES * size):
        raise DiskFull("The server's disk is too full for this upload, so nothing was added. Free some space first.")
    async with request.form(max_files=MAX_FILES, max_fields=10) as form:
        if not (
            files := [(f.filename or "upload", f.file) for _, f in form.multi_items() if isinstance(f, UploadFile)]
        ):
            raise AlnerError("No file was sent. Send it as `files`, in a multipart form.")
        yield files  # type: ignore[misc]


async def saved_body(request: Request) -> Path:
    """Write a request's body to a temporary file as it arrives. The caller deletes that."""
    site = request.app.state.site
    with tempfile.NamedTemporaryFile(dir=site.scratch, delete=False) as file:
        path = Path(file.name)
        try:
            async for chunk in request.stream():
                if not disk.has_room(site.data, len(chunk)):
                    raise DiskFull("The server's disk is too full for this request. Free some space.")
                await run_in_threadpool(file.write, chunk)
        except BaseException:
            file.close()
            path.unlink()
            raise
    return path


def download(
    access: ProjectAccess, request: Request, write: Callable[..., Any], ending: str, *options: Any, stem: str = ""
) -> FileResponse:
    """Have a helper process call `write(site, project_id, user, path, *options)`, and send the file that it makes.

    Its name is the `stem`, or else the project's name, with the `ending`.
    """
    folder = tempfile.TemporaryDirectory(dir=access.site.scratch)
    try:
        path = Path(folder.name) / f"export{ending}"
        warnings = request.app.state.helpers.run(
            write, access.site, access.project.id, access.user.name, path, *options
        )
    except BaseException:
        folder.cleanup()
        raise
    headers = headers_for((stem or access.project.name) + ending, warnings or [])
    return FileResponse(
        path, media_type="application/octet-stream", headers=headers, background=BackgroundTask(folder.cleanup)
    )


def headers_for(name: str, warnings: list[str]) -> dict[str, str]:
    """Those of a download with this name."""
    return {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}",
        "X-Warnings": json.dumps(warnings),
    }
