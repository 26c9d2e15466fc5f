"""A language model as a hint."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from alner.corpus import Corpus, Sentence, Span
from alner.errors import AlnerError, require_at_least
from alner.hints import prompts
from alner.hints.base import Hint, Opinion
from alner.hints.chat import Chat, ChatTooSlow, ChatUnavailable
from alner.hints.opinion_cache import OpinionCache
from alner.policy.hints import LLM_BUDGET
from alner.storage import cache_folder

KEY_VARIABLE = "ALNER_LLM_KEY"
CALLS = "calls"
UNUSABLE = "replies that were refusals or malformed"
DROPPED = "quotes that were not in the text or had an unknown type"

_AT_ONCE = 4  # requests
_SHOTS = 8
_MAX_UNUSABLE = 20  # replies in a row, after which the model is taken to be of no use
_PAUSE = 60.0  # seconds without a call, after a failure


class LanguageModel(Hint):
    """Asks a server that speaks OpenAI's chat protocol for each sentence's entities. The sentences are sent to it.

    The prompt has the types, the guidelines and up to eight labelled sentences. The model quotes the entities, and a
    quote that is not in the sentence is dropped and counted in `counts`. No failure raises an error: it is warned of
    and kept in `problem`, the sentence goes without this hint, and a server that was out of reach is tried again later.

    Args:
        url: The server's address, such as `http://localhost:8080/v1`.
        model: The model's name there.
        types: The types to ask for. The default is the learner's.
        guidelines: What counts as an entity, in your words.
        key: The API key. The default is `$ALNER_LLM_KEY`. It is never saved.
        budget: The most sentences to send. One whose reply is cached does not count.
        timeout: The seconds to wait for a reply.
        cache_dir: Where replies are kept. The default is `$ALNER_CACHE`, or else the user's cache folder.

    Raises:
        AlnerError: If the address is none, or a value is out of range.

    Examples:
        >>> hint = LanguageModel("http://localhost:8080/v1", "qwen3-8b", guidelines="Mark diseases, not symptoms.")
    """

    kind = "language_model"
    is_costly = True
    is_portable = False

    def __init__(
        self,
        url: str,
        model: str,
        types: Sequence[str] | None = None,
        *,
        guidelines: str = "",
        key: str | None = None,
        budget: int = LLM_BUDGET,
        timeout: float = 60.0,
        cache_dir: str | Path | None = None,
    ) -> None:
        require_at_least("budget", budget, 0)
        require_at_least("timeout", timeout, 0.01)
        super().__init__(model, None if types is None else {label: label for label in types})
        self.guidelines = guidelines
        self.budget = budget
        self._chat = Chat(url, model, key or os.environ.get(KEY_VARIABLE), timeout)
        self._model = model
        self._cache_dir = cache_dir or cache_folder()
        self._shots: list[prompts.Shot] = []
        self._unusable: set[str] = set()  # texts, which are not sent again
        self._unusable_in_a_row = 0
        self._paused_until = 0.0

    @property
    def own_types(self) -> None:
        return None

    def for_types(self, types: Sequence[str]) -> Self:
        self.type_map = super().for_types(types).type_map  # no copy, since the budget is one
        return self

    def load_resources(self) -> None:
        if not self.types:
            raise AlnerError("A language model must be told what to find. Give `types` to it, or to the learner.")

    def note_labels(self, labelled: Sequence[tuple[Sentence, Sequence[Span]]]) -> None:
        """Choose the prompt's examples: for each type a sentence that has it, one without entities, and then any."""
        usable = [(sentence.text, spans) for sentence, spans in labelled if len(sentence) <= 60]
        wanted = [[shot for shot in usable if label in {span.label for span in shot[1]}] for label in self.types or ()]
        firsts = [shots[0] for shots in (*wanted, [shot for shot in usable if not shot[1]]) if shots]
        self._shots = list(dict([*firsts, *(shot for shot in usable if shot[1])]).items())[:_SHOTS]

    def opinions(self, sentences: Corpus) -> list[Opinion]:
        self.load_resources()
        cache = OpinionCache(self._cache_dir, [self._chat.host, self._model, self.types, self.guidelines])
        listed = list(sentences)
        opinions = cache.get([sentence.text for sentence in listed])
        waiting = [row for row, each in enumerate(opinions) if each is None and listed[row].text not in self._unusable]
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            while rows := waiting[: self._calls_allowed() if waiting else 0]:
                del waiting[: len(rows)]
                replies = list(threads.map(self._reply, [listed[row] for row in rows]))
                for row, reply in zip(rows, replies, strict=True):
                    opinions[row] = self._understood(listed[row], reply)
                cache.put([(listed[row].text, spans) for row in rows if (spans := opinions[row]) is not None])
        return opinions

    def _calls_allowed(self) -> int:
        """How many requests may be made now, side by side."""
        left = self.budget - self.counts[CALLS]
        if left <= 0:
            self._report(f"{self.name} has used its budget of {self.budget:,} calls, and is asked no more. Raise that.")
        elif self._unusable_in_a_row >= _MAX_UNUSABLE:
            self._report(
                f"{self.name} has given {_MAX_UNUSABLE} replies in a row that were refusals or no list of entities, "
                "and is asked no more. Check the model's name, or choose a larger model."
            )
        elif time.monotonic() >= self._paused_until:
            return min(left, _AT_ONCE)
        return 0

    def _reply(self, sentence: Sentence) -> str | ChatUnavailable | None:
        shots = [shot for shot in self._shots if shot[0] != sentence.text]
        messages = prompts.conversation(sentence.text, self.types or (), self.guidelines, shots)
        try:
            return self._chat.reply(messages, max_tokens=200 + 10 * len(sentence))
        except ChatUnavailable as failure:
            return failure

    def _understood(self, sentence: Sentence, reply: str | ChatUnavailable | None) -> Opinion:
        if isinstance(reply, ChatTooSlow):
            self.counts[CALLS] += 1
        if isinstance(reply, ChatUnavailable):
            self._paused_until = time.monotonic() + _PAUSE
            self._report(f"{reply} Until then, the work goes on without it.")
            return None
        self.counts[CALLS] += 1
        if time.monotonic() >= self._paused_until:
            self.problem = ""
        quotes = None if reply is None else prompts.quotes_in(reply)
        if quotes is None:
            self.counts[UNUSABLE] += 1
            self._unusable.add(sentence.text)
            self._unusable_in_a_row += 1
            return None
        self._unusable_in_a_row = 0
        spans, dropped = prompts.aligned(sentence, quotes, self.types or ())
        self.counts[DROPPED] += dropped
        return spans
