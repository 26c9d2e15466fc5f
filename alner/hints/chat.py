"""A client for OpenAI's chat protocol."""

from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from alner.errors import AlnerError
from alner.policy.hints import host_of

Message = dict[str, str]

_RETRIES = 3
_LONGEST_WAIT = 20  # seconds, whatever a server's Retry-After says
_PASSING = (408, 429, 500, 502, 503, 504)
_OF_THIS_REQUEST = (400, 413, 422)  # such as a text that is filtered, or too long
_REMEDIES = {
    401: "Check the key in $ALNER_LLM_KEY.",
    403: "Check the key in $ALNER_LLM_KEY.",
    404: "Check the model's name and the address, which usually ends in /v1.",
    429: "Its rate limit or your quota is used up. Wait, or raise it.",
}


class ChatUnavailable(AlnerError):
    """The server gives no reply at present, whatever it is asked."""


class ChatTooSlow(ChatUnavailable):
    """The server has taken the request, and may charge for it, but has not replied in time."""


class Chat:
    """Sends conversations to one model. A failure that may pass is tried again, and no redirect is followed.

    Args:
        url: The server's address, with or without `/chat/completions`.
        model: The model's name there.
        key: The API key, if the server needs one.
        timeout: The seconds to wait for a reply.
    """

    def __init__(self, url: str, model: str, key: str | None, timeout: float) -> None:
        self.host = host_of(url)
        self._url = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._model = model
        self._timeout = timeout
        self._session = requests.Session()
        if key:
            self._session.headers["Authorization"] = f"Bearer {key.strip()}"
        retry = Retry(
            total=_RETRIES,
            read=False,
            connect=1,
            backoff_factor=0.5,
            status_forcelist=_PASSING,
            allowed_methods=["POST"],
            raise_on_status=False,
            retry_after_max=_LONGEST_WAIT,
        )
        self._session.mount(self._url, HTTPAdapter(max_retries=retry))

    def reply(self, messages: list[Message], max_tokens: int) -> str | None:
        """Return the model's reply, or None if it refuses this conversation or the response is malformed.

        Raises:
            ChatUnavailable: If the server cannot be reached, does not answer in time, or turns every request down.
        """
        body: dict[str, Any] = {"model": self._model, "messages": messages, "temperature": 0, "max_tokens": max_tokens}
        try:
            response = self._session.post(self._url, json=body, timeout=self._timeout, allow_redirects=False)
        except requests.ReadTimeout:
            raise ChatTooSlow(
                f"The language model at {self.host} does not answer within {self._timeout:g} seconds. "
                "Choose a smaller model, or a faster server."
            ) from None
        except requests.RequestException:
            raise ChatUnavailable(
                f"The language model at {self.host} does not answer. Check that it runs, and that its address is right."
            ) from None
        status = response.status_code
        if status in _OF_THIS_REQUEST:
            return None
        if status != 200:
            remedy = _REMEDIES.get(status, "Check the server, and its address.")
            raise ChatUnavailable(f"The language model at {self.host} answers with the status {status}. {remedy}")
        try:
            content = response.json()["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
        return content if isinstance(content, str) else None
