"""What holds for every request and response."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY, MAX_UPLOAD = 2 << 20, 2 << 30  # bytes
MAX_LINKED = 64 << 20

_UPLOADS = re.compile(r"/api/(?:backups|projects/\d+/(?:uploads|start-model|hints/(?:terms|predictions|model-file)))")
_INCEPTION_TRAINING = re.compile(r"/link/inception/.*/train")
_LINKED_BATCHES = re.compile(r"/link/.*/(?:predict|train|webhook)")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class SecurityMiddleware:
    """Limits a request's size, refuses other sites' requests, and keeps browsers from storing or running text."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        left, too_large = _limit(scope["path"])
        is_too_large = int(headers.get("content-length", 0)) > left

        async def limited() -> Message:
            nonlocal left
            if is_too_large:
                raise HTTPException(413, too_large)
            message = await receive()
            if (left := left - len(message.get("body", b""))) < 0:
                raise HTTPException(413, too_large)
            return message

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        app = self._app
        if is_too_large and not scope["path"].startswith("/link/"):  # whose routes show a lead what they refuse
            app = JSONResponse({"detail": too_large}, 413)
        elif scope["path"].startswith("/api/") and headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            app = JSONResponse({"detail": "This request comes from another site."}, 403)
        return await app(scope, limited, guarded)


def _limit(path: str) -> tuple[int, str]:
    """The most bytes of a request's body, and what is said of a larger one."""
    if _UPLOADS.fullmatch(path):
        return MAX_UPLOAD, "An upload has 2 GB at most. Use `alner project`."
    if _INCEPTION_TRAINING.fullmatch(path):
        return MAX_UPLOAD, "One person's documents in INCEpTION have 2 GB at most. Divide the project there."
    if _LINKED_BATCHES.fullmatch(path):
        return MAX_LINKED, "A linked tool's request has 64 MB at most. Send fewer or shorter texts at once."
    return MAX_BODY, "A request has 2 MB at most."
