"""A client for OpenAI's chat protocol."""

import re
from time import sleep
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import MaxRetryError

from alner.errors import AlnerError
from alner.hints.chat_replies import Reply, is_error, message_in, reply_in
from alner.policy.hints import host_of

Message = dict[str, str]

ROOM_FOR_THOUGHT = (0, 4000, 16_000)
"""The tokens that a model gets besides those for its answer. Each reply that is cut off moves it on to the next."""

_SECONDS, _SECONDS_WITH_THOUGHT = 60.0, 300.0
_RETRIES = 3
_LONGEST_WAIT = 20.0  # seconds, whatever a server's Retry-After says
_PASSING = (408, 429, 500, 502, 503, 504, 529)
_OF_THIS_REQUEST = (200, 400, 413, 422)  # such as a text that is filtered, or too long
_ABOUT_THE_KEY = re.compile(r"api[ _-]?key", re.IGNORECASE)
_CHECK_THE_KEY = "Check the key in $ALNER_LLM_KEY."
_REMEDIES = {
    401: _CHECK_THE_KEY,
    403: _CHECK_THE_KEY,
    404: "Check the model's name and the address, which usually ends in /v1.",
    429: "Its rate limit is reached. Wait, or raise it.",
    529: "It is overloaded.",
}


class ChatFailure(AlnerError):
    """There is no reply. The server may have the text, but unless it is `ChatTooSlow`, it has done no work on it."""


class ChatRejected(ChatFailure):
    """The server turns this conversation down, and may take another."""


class ChatUnavailable(ChatFailure):
    """The server gives no reply at present, whatever it is asked."""


class ChatUnreachable(ChatUnavailable):
    """No connection was made, so nothing was sent."""


class ChatTooSlow(ChatUnavailable):
    """The server has taken the request, and may charge for it, but has not replied in time."""


class _Dialect(NamedTuple):
    """How a request must be put for one model."""

    limit_field: str | None = "max_tokens"
    takes_temperature: bool = True
    takes_system_role: bool = True
    room: int = 0  # a place in ROOM_FOR_THOUGHT


class Chat:
    """Sends conversations to one model. A failure that may pass is tried again, and no redirect is followed.

    If the server objects to a field of the request, or a reply is cut off, the request is changed and sent again.
    Later ones keep that change.

    Args:
        url: The server's address, with or without `/chat/completions`, and with any query that it needs.
        model: The model's name there.
        key: The API key, if the server needs one.
        timeout: The seconds to wait for a reply. None is a minute, or five for a model that needs room to think.
    """

    def __init__(self, url: str, model: str, key: str | None, timeout: float | None) -> None:
        self.host = host_of(url)
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = parts._replace(path=path, fragment="").geturl()
        self._model = model
        self._timeout = timeout
        self._dialect = _Dialect()
        self._session = requests.Session()
        self._session.mount(f"{parts.scheme}://", HTTPAdapter(max_retries=1))  # of a POST, only its connecting
        query, key = parse_qs(parts.query), (key or "").strip()
        if key:
            self._session.headers["Authorization"] = f"Bearer {key}"
            if "api-version" in query:  # Azure
                self._session.headers["api-key"] = key
        in_query = [value for name, values in query.items() if name != "api-version" for value in values]
        self._secrets = [key, unquote(parts.password or ""), *in_query]

    def reply(self, messages: list[Message], max_tokens: int) -> Reply:
        """Return the model's reply, whose answer may have `max_tokens` besides the `ROOM_FOR_THOUGHT`.

        Raises:
            ChatFailure: One of its kinds, with the server's own message.
        """
        dialect = self._dialect
        while True:
            response = self._post(self._body(messages, max_tokens, dialect), self._seconds(dialect))
            if is_error(response):
                message = message_in(response, [*self._secrets, messages[-1]["content"]])
                changed = _adapted(dialect, message) if response.status_code in _OF_THIS_REQUEST else dialect
                if changed == dialect:
                    raise self._failure(response, message)
                dialect = changed
                continue
            reply = reply_in(response)
            room = 0 if reply.is_cut_off else dialect.room  # a model that only rambles is not always given more
            self._dialect = dialect._replace(room=max(room, self._dialect.room))
            if not reply.is_cut_off or not dialect.limit_field or dialect.room + 1 == len(ROOM_FOR_THOUGHT):
                return reply
            dialect = dialect._replace(room=dialect.room + 1)

    def _seconds(self, dialect: _Dialect) -> float:
        return self._timeout or (_SECONDS_WITH_THOUGHT if dialect.room else _SECONDS)

    def _body(self, messages: list[Message], max_tokens: int, dialect: _Dialect) -> dict[str, Any]:
        if not dialect.takes_system_role and messages[0]["role"] == "system":
            system, first, *others = messages
            messages = [first | {"content": f"{system['content']}\n\n{first['content']}"}, *others]
        body: dict[str, Any] = {"model": self._model, "messages": messages}
        if dialect.takes_temperature:
            body["temperature"] = 0
        if dialect.limit_field:
            body[dialect.limit_field] = max_tokens + ROOM_FOR_THOUGHT[dialect.room]
        return body

    def _post(self, body: dict[str, Any], seconds: float) -> requests.Response:
        response = self._post_once(body, seconds)
        for attempt in range(_RETRIES):
            if response.status_code not in _PASSING or _is_out_of_quota(response):
                break
            sleep(_wait_after(response, attempt))
            response = self._post_once(body, seconds)
        return response

    def _post_once(self, body: dict[str, Any], seconds: float) -> requests.Response:
        try:
            return self._session.post(self._url, json=body, timeout=seconds, allow_redirects=False)
        except requests.ReadTimeout:
            raise ChatTooSlow(
                f"The language model at {self.host} does not answer within {seconds:g} seconds. "
                "Choose a smaller model, or a faster server."
            ) from None
        except requests.RequestException as error:
            could_not_connect = any(isinstance(cause, MaxRetryError) for cause in error.args)
            raise (ChatUnreachable if could_not_connect else ChatUnavailable)(
                f"The language model at {self.host} does not answer. Check that it runs, and that its address is right."
            ) from None

    def _failure(self, response: requests.Response, message: str) -> ChatFailure:
        status = response.status_code
        answer = f"The language model at {self.host} answers with the status {status}"
        answer += f": “{message}”" if message else "."
        if _is_out_of_quota(response):
            return ChatUnavailable(f"{answer} The account's quota is used up. Raise it with the provider.")
        if status not in _OF_THIS_REQUEST:
            return ChatUnavailable(f"{answer} {_REMEDIES.get(status, 'Check the server, and its address.')}")
        if _ABOUT_THE_KEY.search(message):  # as from Gemini
            return ChatUnavailable(f"{answer} {_CHECK_THE_KEY}")
        return ChatRejected(f"{answer} Check the model's name, and what the server allows.")


def _adapted(dialect: _Dialect, message: str) -> _Dialect:
    """The dialect without what a server's message objects to. No change is ever undone, so they come to an end."""
    message = message.lower()
    if dialect.limit_field == "max_tokens" and "max_completion_tokens" in message:
        return dialect._replace(limit_field="max_completion_tokens")
    if dialect.takes_temperature and "temperature" in message:
        return dialect._replace(takes_temperature=False)
    if dialect.takes_system_role and re.search(r"\bsystem\b.*support|support.*\bsystem\b", message):
        return dialect._replace(takes_system_role=False)
    if dialect.room and re.search(r"max_\w*tokens|context", message):  # the model's own limit is lower
        return dialect._replace(limit_field=None)
    return dialect


def _is_out_of_quota(response: requests.Response) -> bool:
    return b"insufficient_quota" in response.content


def _wait_after(response: requests.Response, attempt: int) -> float:
    asked = response.headers.get("Retry-After", "").strip()
    return min(float(asked) if re.fullmatch(r"[0-9]*\.?[0-9]+", asked) else 2.0**attempt, _LONGEST_WAIT)
