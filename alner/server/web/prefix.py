"""Serving under a path prefix, behind a proxy."""

import re

from starlette.types import ASGIApp, Receive, Scope, Send

from alner.errors import AlnerError

_OWN = ("api", "static", "projects", "people", "login", "setup", "health", "link")


def checked_prefix(given: str) -> str:
    """Give a prefix such as `/tools/alner`, or an empty one. Raises an `AlnerError` if it is no plain path."""
    parts = [part for part in given.split("/") if part]
    if not all(re.fullmatch(r"[A-Za-z0-9][\w.-]*", part, re.ASCII) for part in parts) or (parts and parts[0] in _OWN):
        raise AlnerError(f"--prefix is {given!r}. Give a path such as /alner, which starts with none of alner's own.")
    return "".join(f"/{part}" for part in parts)


class WithoutPrefix:
    """Takes the prefix off each request's path, unless the proxy has done that."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope = {**scope, "path": scope["path"].removeprefix(self._prefix) or "/"}
        await self._app(scope, receive, send)
