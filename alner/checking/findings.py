"""What looks wrong within files, and between them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from alner.arrays import offsets_of
from alner.checking.profile import UNLABELLED, Profile
from alner.corpus.files.tagged import STRAY_STARTS, UNCLOSED
from alner.corpus.nesting import NOT_LEARNT

RARE = 10  # spans of a type
_EXAMPLES = 5


class Finding(NamedTuple):
    kind: str
    number: int
    message: str
    examples: list[str]


def findings(profiles: Sequence[Profile]) -> list[Finding]:
    found = [finding for profile in profiles for finding in (*_of_reading(profile), _duplicates(profile))]
    found += [*_of_types(profiles), _conflicts(profiles), _mentions(profiles)]
    return [each for each in (*found, *(_overlap(*pair) for pair in combinations(profiles, 2))) if each.number]


def _finding(kind: str, message: str, examples: Sequence[str], number: int | None = None) -> Finding:
    number = len(examples) if number is None else number
    return Finding(kind, number, message.replace("{}", f"{number:,}", 1), list(examples[:_EXAMPLES]))


def _of_reading(profile: Profile) -> Iterator[Finding]:
    notes = profile.reading.notes
    for message, number in notes.counts.items():
        kind = "illegal_tags" if message in (STRAY_STARTS, UNCLOSED) else "reading"
        yield _finding("unread_labels" if message in notes.misses else kind, message, [notes.firsts[message]], number)
    for message in notes.about_files():
        yield _finding("passed_over", message, [str(profile.reading.path)])
    yield _finding("nested_spans", NOT_LEARNT, [str(profile.reading.path)], profile.counts["unlearnable"])


def _of_types(profiles: Sequence[Profile]) -> Iterator[Finding]:
    types = sum((profile.types for profile in profiles), Counter[str]())
    rare = [f"{label} ({count})" for label, count in reversed(types.most_common()) if count < RARE]
    yield _finding("rare_types", f"{{}} types have fewer than {RARE} spans, which is too few to learn or score.", rare)
    spellings = defaultdict(list)
    for label, count in types.most_common():
        spellings[label.casefold()].append(f"{label} ({count:,})")
    alike = [", ".join(own) for own in spellings.values() if len(own) > 1]
    yield _finding(
        "types_differ_in_case", "{} types are spelt in several letter cases, which count as different.", alike
    )
    labelled = [(profile.reading.path, profile.types) for profile in profiles if profile.mentions]
    missing = [f"{label} in {path}" for path, own in labelled for label in sorted(types.keys() - own.keys())]
    yield _finding("missing_types", "{} times, a file lacks a type that another has.", missing)


def _duplicates(profile: Profile) -> Finding:
    _, firsts, groups = np.unique(profile.column("key"), return_index=True, return_inverse=True)
    rows = np.flatnonzero(firsts[groups] != np.arange(len(groups)))
    examples = [f"{profile.place(row)} repeats {profile.place(firsts[groups[row]])}" for row in rows[:_EXAMPLES]]
    return _finding("duplicates", "{} sentences repeat an earlier one of their file.", examples, len(rows))


def _conflicts(profiles: Sequence[Profile]) -> Finding:
    keys, labels = (np.concatenate([profile.column(name) for profile in profiles]) for name in ("key", "labels"))
    starts = offsets_of([len(profile.column("key")) for profile in profiles])

    def place(row: int) -> str:
        number = int(starts.searchsorted(row, side="right")) - 1
        return profiles[number].place(row - starts[number])

    rows = np.flatnonzero(labels != UNLABELLED)
    _, firsts, groups = np.unique(keys[rows], return_index=True, return_inverse=True)
    originals = rows[firsts[groups]]
    differing = np.flatnonzero(labels[rows] != labels[originals])
    examples = [f"{place(rows[i])} against {place(originals[i])}" for i in differing[:_EXAMPLES]]
    return _finding("conflicts", "{} sentences repeat an earlier one, with other labels.", examples, len(differing))


def _mentions(profiles: Sequence[Profile]) -> Finding:
    types: dict[str, Counter[str]] = defaultdict(Counter)
    for profile in (profile for profile in profiles if profile.reading.kind == "spans"):
        for (text, label), count in profile.mentions.items():
            types[text][label] += count
    mixed = sorted((text for text in types if len(types[text]) > 1), key=lambda text: -types[text].total())
    examples = [f"{text!r}: " + ", ".join(f"{label} {n}" for label, n in types[text].most_common()) for text in mixed]
    return _finding("mixed_mentions", "{} names have several types. That may be right.", examples)


def _overlap(first: Profile, second: Profile) -> Finding:
    rows = np.flatnonzero(np.isin(second.column("key"), first.column("key")))
    share = len(rows) / len(second.column("key"))
    message = f"{{}} sentences of {second.reading.path} ({share:.1%}) are also in {first.reading.path}."
    return _finding("overlap", message, [second.place(row) for row in rows[:_EXAMPLES]], len(rows))
