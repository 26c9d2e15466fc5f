"""What the responses of OpenAI's chat protocol say, in the forms that different servers give them."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from requests import Response

_THOUGHT_START = re.compile(r"<(?:think|thinking|thought)>|\[THINK\]")
_THOUGHT_END = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]")
_MAX_MESSAGE = 400  # characters


class Reply(NamedTuple):
    """What a model has said.

    Attributes:
        text: Its answer, without its thoughts. It is empty unless the model came to its end.
        is_cut_off: Whether it ran out of tokens.
        has_thoughts: Whether thoughts stood in the same text as the answer.
    """

    text: str = ""
    is_cut_off: bool = False
    has_thoughts: bool = False


def reply_in(response: Response) -> Reply:
    """Return the model's reply. That of a malformed response is empty."""
    try:
        choice = _json(response)["choices"][0]
        content, ending = choice["message"].get("content") or "", choice.get("finish_reason")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type", "text") == "text")
        *thoughts, answer = _THOUGHT_END.split(content)
    except (LookupError, TypeError, AttributeError):
        return Reply()
    is_thinking = bool(_THOUGHT_START.search(answer))
    is_cut_off = ending == "length" or is_thinking
    is_whole = not is_cut_off and ending not in ("content_filter", "error", "abort")
    return Reply(answer if is_whole else "", is_cut_off, is_thinking or bool(thoughts))


def is_error(response: Response) -> bool:
    """Return whether a response reports an error, which some gateways do under the status 200."""
    body = _json(response)
    return response.status_code != 200 or (isinstance(body, dict) and bool(body.get("error")))


def message_in(response: Response, secrets: Iterable[str]) -> str:
    """Return the server's own words for an error, as one short line without the `secrets`. It may have none."""
    body = _json(response)
    if body is None and not response.text.lstrip().startswith("<"):
        body = response.text
    if isinstance(body, list) and body:  # as from Gemini
        body = body[0]
    for field in ("error", "detail", "message"):
        if isinstance(body, dict):
            body = body.get(field) or body
    message = body if isinstance(body, str) else ""
    for secret in filter(None, secrets):
        message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "…", message)
    printable = "".join(character if character.isprintable() else " " for character in message[:_MAX_MESSAGE])
    return " ".join(printable.split())


def _json(response: Response) -> Any:
    try:
        return response.json()
    except (ValueError, RecursionError):
        return None
