"""The whole of `alner check`, as data."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from alner.checking.findings import findings
from alner.checking.profile import Profile
from alner.corpus import Corpus, Document, Sentence
from alner.corpus.files.options import ReadOptions
from alner.corpus.reading import Reading
from alner.corpus.store import batches
from alner.errors import FileError

if TYPE_CHECKING:
    from alner.checking.label_errors import LabelErrors
    from alner.taggers import Tagger

_BATCH = 50_000  # tokens


def check(
    paths: Iterable[Path], options: ReadOptions, tagger: "Tagger | None" = None, most: int = 20
) -> dict[str, Any]:
    """Each file is read once, a batch at a time."""
    label_errors = None
    if tagger:
        from alner.checking.label_errors import LabelErrors

        label_errors = LabelErrors(tagger, most)
    profiles = []
    for reading in (Reading(path, options) for path in paths):
        if tagger and tagger.kind != reading.kind:
            raise FileError(reading.path, f"this holds {reading.kind}, and the model gives {tagger.kind}. Use another.")
        profiles.append(_profile(reading, label_errors))
    report: dict[str, Any] = {
        "files": [profile.to_dict() for profile in profiles],
        "findings": [finding._asdict() for finding in findings(profiles)],
    }
    if label_errors:
        report |= {"suspects": [each._asdict() for each in label_errors.worst], "unjudged": label_errors.unjudged}
    return report


def likely_errors(paths: Iterable[Path], options: ReadOptions, tagger: "Tagger", most: int) -> list[dict[str, Any]]:
    """Cross-validate a tagger on all files together, and describe the `most` doubtful labels, the worst first."""
    from alner.checking.suspects import label_errors
    from alner.taggers import Example

    places: dict[Sentence, str] = {}
    for reading in (Reading(path, options) for path in paths):
        if reading.kind != "spans":
            raise FileError(reading.path, "this has a tag on every token. Give --model in place of --label-errors.")
        profile, rows = Profile(reading), count()
        for document in reading:
            profile.add(document)
            places |= {s: profile.place(row) for s, row in zip(document.sentences, rows, strict=False) if s.has_labels}
    examples = [Example.of(s, s.spans, s.unlabelled, s.document.known_types) for s in places]
    return [
        {"text": error.sentence.text, "place": places[error.sentence]}
        | {name: getattr(error, name) for name in ("score", "reason", "elsewhere")}
        | {name: [span._asdict() for span in getattr(error, name)] for name in ("given", "proposed")}
        for error in label_errors(tagger, list(places), examples, np.random.default_rng(0))[:most]
    ]


def _profile(reading: Reading, label_errors: "LabelErrors | None") -> Profile:
    profile, done = Profile(reading), 0

    def added() -> Iterator[Document]:
        for document in reading:
            profile.add(document)
            yield document

    for batch in map(Corpus, batches(added(), _BATCH)):
        profile.add_keys(batch)
        if label_errors:
            label_errors.add(batch, lambda row, first=done: profile.place(first + row))  # type: ignore[misc]
        done += len(batch)
    return profile
