"""A language model as a hint."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from alner.arrays import union
from alner.corpus import Corpus, Sentence, Span
from alner.errors import AlnerError, require_at_least
from alner.hint import Hint, Opinion
from alner.hints import prompts
from alner.hints.chat import Chat, ChatFailure, ChatRejected, ChatTooSlow, ChatUnreachable
from alner.hints.chat_replies import Reply
from alner.hints.reply_cache import ReplyCache
from alner.policy.hints import LLM_BUDGET
from alner.storage import cache_folder

KEY_VARIABLE = "ALNER_LLM_KEY"
CALLS = "calls"
UNUSABLE = "replies that were refusals or malformed"
CUT_OFF = "replies that were cut off"
DROPPED = "quotes that were not in the text or had an unknown type"

_AT_ONCE = 4  # requests
_SHOTS = 8
_MAX_UNUSABLE = 20  # replies in a row, after which the fault is taken to be the model's, and no sentence's
_PAUSE = 60.0  # seconds without a call, after a failure
_LONGEST_PAUSE = 900.0  # to which it doubles while replies come too late, since each try may be charged


class LanguageModel(Hint):
    """Asks a server that speaks OpenAI's chat protocol for each sentence's entities. The sentences are sent to it.

    The prompt has the types, the guidelines and up to eight labelled sentences. The model quotes the entities, and a
    quote that is not in the sentence is dropped and counted in `counts`. No failure raises an error: it is warned of
    and kept in `problem`, the sentence goes without this hint, and a server that was out of reach is tried again later.
    A request is adapted to what the server accepts, and a model that thinks is given room for that.

    Args:
        url: The server's address, such as `http://localhost:8080/v1`.
        model: The model's name there.
        types: The types to ask for. The default is the learner's.
        guidelines: What counts as an entity, in your words.
        key: The API key. The default is `$ALNER_LLM_KEY`. It is never saved.
        budget: The most sentences to send. One whose reply is cached does not count. One that the server turned down
            counts once, however often it is tried.
        timeout: The seconds to wait for a reply. The default is a minute, or five for a model that thinks at length.
        cache_dir: Where replies are kept. The default is `$ALNER_CACHE`, or else the user's cache folder.

    Raises:
        AlnerError: If the address is none, or a value is out of range.

    Examples:
        >>> hint = LanguageModel("http://localhost:8080/v1", "qwen3-8b", guidelines="Mark diseases, not symptoms.")
    """

    kind = "language_model"
    is_costly = True
    is_portable = False
    learnt_from = union([])  # it reads no labels but those in its prompt

    def __init__(
        self,
        url: str,
        model: str,
        types: Sequence[str] | None = None,
        *,
        guidelines: str = "",
        key: str | None = None,
        budget: int = LLM_BUDGET,
        timeout: float | None = None,
        cache_dir: str | Path | None = None,
    ) -> None:
        require_at_least("budget", budget, 0)
        if timeout is not None:
            require_at_least("timeout", timeout, 0.01)
        super().__init__(model, None if types is None else {label: label for label in types})
        self.guidelines = guidelines
        self.budget = budget
        self.before_sending: Callable[[int], None] | None = None
        """Is told how many sentences are about to be counted and sent. If it raises an error, they are neither."""
        self._chat = Chat(url, model, key or os.environ.get(KEY_VARIABLE), timeout)
        self._model = model
        self._cache_dir = cache_dir or cache_folder()
        self._shots: list[prompts.Shot] = []
        self._unusable: set[str] = set()  # texts, which are not sent again
        self._turned_down: set[str] = set()  # texts that have been counted, and not worked on
        self._missed: dict[str, Sentence] = {}  # those that failed since the last reply, the longest ago first
        self._unusable_in_a_row = 0
        self._rejected_in_a_row = 0
        self._is_down = False
        self._pause = 0.0  # seconds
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
        cache = self._cache()
        by_text = {sentence.text: sentence for sentence in sentences}
        found = dict(zip(by_text, cache.get(list(by_text)), strict=True))
        waiting = [by_text[text] for text, spans in found.items() if spans is None and text not in self._unusable]
        while batch := self._allowed(waiting):
            texts = [sentence.text for sentence in batch]
            found |= zip(texts, cache.get(texts), strict=True)  # the replies so far may have vouched for older entries
            found |= self._ask([sentence for sentence in batch if found[sentence.text] is None], cache)
            waiting = [sentence for sentence in waiting if sentence.text not in texts]
        return [found[sentence.text] for sentence in sentences]

    @property
    def awaits_server(self) -> bool:
        """Whether the server has failed, and `try_again` will ask it once the pause is over."""
        return self._is_down and any(map(self._is_affordable, self._missed))

    def try_again(self) -> bool:
        """If it `awaits_server` and the pause is over, send one sentence that failed. Say whether it is back."""
        if not self.awaits_server or time.monotonic() < self._paused_until:
            return False
        self._ask([self._missed[next(filter(self._is_affordable, self._missed))]], self._cache())
        return not self._is_down

    def _cache(self) -> ReplyCache:
        return ReplyCache(self._cache_dir, [self._chat.host, self._model, self.types, self.guidelines])

    def _is_affordable(self, text: str) -> bool:
        return text in self._turned_down or self.counts[CALLS] < self.budget

    def _allowed(self, waiting: list[Sentence]) -> list[Sentence]:
        """Those of the sentences that may be sent now, side by side. After a failure, one goes first."""
        if not waiting or self._unusable_in_a_row >= _MAX_UNUSABLE or time.monotonic() < self._paused_until:
            return []
        counted = [sentence for sentence in waiting if sentence.text in self._turned_down]
        new = [sentence for sentence in waiting if sentence.text not in self._turned_down]
        allowed = counted + new[: max(self.budget - self.counts[CALLS], 0)]
        if not allowed and not self.awaits_server:
            self._report(f"{self.name} has used its budget of {self.budget:,} calls, and is asked no more. Raise that.")
        return allowed[: 1 if self._is_down else _AT_ONCE]

    def _ask(self, sentences: list[Sentence], cache: ReplyCache) -> dict[str, Opinion]:
        """Sentences are counted before they are sent, so that no interruption can hide one."""
        new = {sentence.text for sentence in sentences} - self._turned_down
        if sentences and self.before_sending:
            self.before_sending(len(new))
        self.counts[CALLS] += len(new)
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            outcomes = list(zip(sentences, threads.map(self._reply, sentences), strict=True))
        replies = [(sentence, reply) for sentence, reply in outcomes if isinstance(reply, Reply)]
        if replies:
            self._note_recovery()
        opinions = {sentence.text: self._understood(sentence, reply, cache) for sentence, reply in replies}
        for sentence, failure in outcomes:
            if isinstance(failure, ChatFailure):
                self._count_failure(sentence, failure, was_counted_now=sentence.text in new)
                self._note_failure(sentence, failure, is_alone=not replies)
        return opinions

    def _reply(self, sentence: Sentence) -> Reply | ChatFailure:
        shots = [shot for shot in self._shots if shot[0] != sentence.text]
        messages = prompts.conversation(sentence.text, self.types or (), self.guidelines, shots)
        try:
            return self._chat.reply(messages, max_tokens=200 + 10 * len(sentence))
        except ChatFailure as failure:
            return failure

    def _note_recovery(self) -> None:
        self._missed.clear()
        self._is_down = False
        self._pause = self._rejected_in_a_row = 0
        self.problem = ""

    def _count_failure(self, sentence: Sentence, failure: ChatFailure, was_counted_now: bool) -> None:
        if isinstance(failure, ChatUnreachable):
            self.counts[CALLS] -= was_counted_now
        elif isinstance(failure, ChatTooSlow):
            self._turned_down.discard(sentence.text)
        else:
            self._turned_down.add(sentence.text)

    def _note_failure(self, sentence: Sentence, failure: ChatFailure, is_alone: bool) -> None:
        """A rejection is the sentence's own until there are many in a row. It `is_alone` if no other got a reply."""
        self._missed.pop(sentence.text, None)
        self._missed[sentence.text] = sentence
        is_paused = time.monotonic() < self._paused_until
        self._rejected_in_a_row += isinstance(failure, ChatRejected)
        if isinstance(failure, ChatRejected) and self._rejected_in_a_row < _MAX_UNUSABLE:
            self.counts[UNUSABLE] += 1
            self._unusable.add(sentence.text)
            self._is_down = is_paused  # by another sentence of this batch
            if is_alone and not is_paused:
                self._report(str(failure))
            return
        self._unusable -= self._missed.keys()
        self._is_down = True
        if not is_paused:
            doubled = min(2 * self._pause, _LONGEST_PAUSE) if isinstance(failure, ChatTooSlow) else 0
            self._pause = max(doubled, _PAUSE)
            self._paused_until = time.monotonic() + self._pause
        outlook = "It is tried again by itself." if self.awaits_server else "Its budget is used up. Raise that."
        self._report(f"{failure} {outlook}")

    def _understood(self, sentence: Sentence, reply: Reply, cache: ReplyCache) -> Opinion:
        self._turned_down.discard(sentence.text)
        quotes = prompts.quotes_in(reply.text)
        if quotes is None:
            self._note_unusable(sentence, reply)
            return None
        self._unusable_in_a_row = 0
        spans, dropped = prompts.aligned(sentence, quotes, self.types or ())
        self.counts[DROPPED] += dropped
        cache.put(sentence.text, spans, reply.has_thoughts)
        return spans

    def _note_unusable(self, sentence: Sentence, reply: Reply) -> None:
        self.counts[CUT_OFF if reply.is_cut_off else UNUSABLE] += 1
        self._unusable.add(sentence.text)
        self._unusable_in_a_row += 1
        if self._unusable_in_a_row >= _MAX_UNUSABLE:
            cause, remedy = "refusals or no list of entities", "Choose a model that follows instructions better."
            if reply.is_cut_off:
                cause, remedy = "cut off before their end", "Choose a model that thinks less, or give it more context."
            self._report(
                f"{self.name} has given {_MAX_UNUSABLE} replies in a row that were {cause}, "
                f"and is asked no more. {remedy}"
            )
