"""One pass over a file: its counts, and a few numbers for each sentence."""

from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from alner.arrays import Ints
from alner.corpus import Corpus, Document, Sentence
from alner.corpus.document import tokens_touching
from alner.corpus.nesting import unlearnable
from alner.corpus.reading import Reading
from alner.corpus.words import hashes

UNLABELLED = 0
"""In place of a sentence's hash of labels, unless all of it has them."""
_COLUMNS = ("file", "line", "length", "key", "labels")


@dataclass
class Profile:
    reading: Reading
    counts: Counter[str] = field(default_factory=Counter)
    formats: Counter[str] = field(default_factory=Counter)
    mentions: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By text and type."""
    span_tokens: Counter[str] = field(default_factory=Counter)
    _columns: dict[str, array] = field(default_factory=lambda: {name: array("q") for name in _COLUMNS})
    _files: dict[str, int] = field(default_factory=dict)

    def add(self, document: Document) -> None:
        """The one that was just read."""
        self.formats[self.reading.format.name] += 1
        self.counts["documents"] += 1
        self.counts["unlearnable"] += len(unlearnable(document.spans))
        for start, end, label in document.spans:
            first, last = tokens_touching(document.tokens, start, end)
            self.mentions[document.text[start:end], label] += 1
            self.span_tokens[label] += last - first
        file = self._files.setdefault(str(self.reading.source.path), len(self._files))
        for sentence in document.sentences:
            self.counts[_state(sentence)] += 1
            self._columns["file"].append(file)
            self._columns["line"].append(sentence.line or 0)
            self._columns["length"].append(len(sentence))

    def add_keys(self, batch: Corpus) -> None:
        """Of the documents that were added since the last batch."""
        labels = hashes(map(_labels, batch))
        self._columns["key"].extend(batch.words.keys.tolist())
        self._columns["labels"].extend(np.where([bool(s.unlabelled) for s in batch], UNLABELLED, labels).tolist())

    def column(self, name: str) -> Ints:
        return np.frombuffer(self._columns[name], dtype=np.int64)

    def place(self, row: int) -> str:
        line = self._columns["line"][row]
        return f"{list(self._files)[self._columns['file'][row]]}, {f'line {line}' if line else f'sentence {row + 1}'}"

    @property
    def types(self) -> Counter[str]:
        return _total((label, count) for (_, label), count in self.mentions.items())

    def to_dict(self) -> dict[str, Any]:
        lengths = self.column("length")
        marks = np.percentile(lengths, [0, 50, 95, 100], method="nearest").tolist()
        return {
            "path": str(self.reading.path),
            "formats": list(self.formats),
            "language": self.reading.language,
            "read_as": list(self.reading.notes.choices),
            "not_read": [message.format(f"{count:,}") for message, count in self.reading.notes.unread.items()],
            "kind": self.reading.kind,
            "documents": self.counts["documents"],
            "sentences": len(lengths),
            "tokens": int(lengths.sum()),
            "spans": self.mentions.total(),
            **{state: self.counts[state] for state in ("unlabelled", "partly_labelled", "without_spans")},
            "sentence_lengths": dict(zip(("shortest", "median", "95th_percentile", "longest"), marks, strict=True)),
            "types": {
                label: {"spans": count, "mean_tokens": round(self.span_tokens[label] / count, 2)}
                for label, count in self.types.most_common()
            },
        }


def _state(sentence: Sentence) -> str:
    if not sentence.has_labels:
        return "unlabelled"
    return "partly_labelled" if sentence.unlabelled else "with_spans" if sentence.spans else "without_spans"


def _labels(sentence: Sentence) -> str:
    return repr(
        [(*tokens_touching(sentence.tokens, start, end), label) for start, end, label in sorted(sentence.spans)]
    )


def _total(pairs: Iterable[tuple[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for name, count in pairs:
        total[name] += count
    return total
