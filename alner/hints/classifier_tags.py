"""The labels of a Hugging Face token classifier, of which some may be no tags at all."""

import re
from collections.abc import Mapping, Sequence

from alner.corpus.schemes import is_outside

_BRACKETED = re.compile(r"([A-Z][-_])?(\[.*\]|<.*>)|-100|_*")
_TECHNICAL = re.compile(r"_*(X|PAD|PADDING|CLS|SEP|UNK|MASK|BOS|EOS|START|STOP|END|IGN|IGNORE)_*", re.IGNORECASE)
_BEGINS_OR_GOES_ON = re.compile(r"[BIbi]([-_].+)?")
_PREFIXED = re.compile(r"[BIMELSUbimelsu]([-_].+)?")
_SUFFIXED = re.compile(r".+[-_][BI]")


def tags_among(labels: Sequence[str]) -> dict[int, str]:
    """Return the labels that can be a word's tag, by their places, in a form that `TagReader` reads.

    Those for padding, special tokens and a word's later subwords, such as `[PAD]`, `<s>` and `X`, are left out.
    Where all labels are bare names, `X` or `PAD` is a type like any other.
    """
    tags = {place: label for place, label in enumerate(labels) if not _BRACKETED.fullmatch(label)}
    has_prefixes = any(map(_BEGINS_OR_GOES_ON.fullmatch, labels))
    if has_prefixes or any(map(_SUFFIXED.fullmatch, labels)) or len(tags) < len(labels):
        tags = {place: tag for place, tag in tags.items() if not _TECHNICAL.fullmatch(tag)}
    if not has_prefixes:
        return tags
    return {place: tag if is_outside(tag) or _PREFIXED.fullmatch(tag) else f"I-{tag}" for place, tag in tags.items()}


def map_of_types(stored: Mapping[str, str | None] | None) -> dict[str, str | None] | None:
    """Return a stored map with types as its keys. An earlier release took some models' whole labels for types."""
    if stored is None:
        return None
    keys = list(stored)
    if not any(key[:2] in ("B-", "I-") or is_outside(key) for key in keys):
        return dict(stored)
    type_map: dict[str, str | None] = {}
    for place, tag in tags_among(keys).items():
        if not is_outside(tag):
            own = tag[2:] if tag[1:2] == "-" else tag
            type_map[own] = type_map.get(own) or stored[keys[place]]
    return type_map
