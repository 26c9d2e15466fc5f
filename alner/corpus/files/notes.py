"""What reading has met, to be told to the user."""

import logging
from collections import Counter
from dataclasses import dataclass, field

log = logging.getLogger(__name__)

_MAX_NAMED = 1000  # files in one message


@dataclass
class Notes:
    """What reading has met, to be said once with a count. A message has `{}` for its number."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, str] = field(default_factory=dict)
    """Where each was first met."""
    misses: set[str] = field(default_factory=set)
    """Those of the messages that are about labels which were not read."""
    unread: Counter[str] = field(default_factory=Counter)
    """What the file holds besides text and spans. That matters only to a conversion."""
    choices: dict[str, None] = field(default_factory=dict)
    """How it was read, where that had to be recognised."""
    passed_over: dict[str, list[str]] = field(default_factory=dict)
    """The names of a folder's files that were not read, by the reason."""

    def pass_over(self, name: str, reason: str) -> None:
        """Note that a file is not read. The reason follows the words "Passed over"."""
        self.passed_over.setdefault(reason, []).append(name)

    def messages(self) -> list[str]:
        return [*map(self._worded, self.counts), *self.about_files()]

    def about_files(self) -> list[str]:
        return [f"Passed over {reason}: {_listed(names)}." for reason, names in self.passed_over.items()]

    def about_labels(self) -> list[str]:
        """The messages about labels that were not read."""
        return [self._worded(message) for message in self.counts if message in self.misses]

    def warn(self) -> None:
        for message in self.messages():
            log.warning("%s", message)

    def _worded(self, message: str) -> str:
        return f"{self.firsts[message]}: {message.replace('{}', f'{self.counts[message]:,}', 1)}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more
