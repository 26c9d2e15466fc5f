"""The certificate of a finished collection, as a JSON file and as a page."""

import math
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from alner.certification import bounds
from alner.certification.goal import Goal
from alner.certification.result import result_hash
from alner.corpus import Document
from alner.errors import FileError
from alner.storage import read_json, user_path, write_json, write_text

VERSION = 1

LIMITS = (
    "It takes people's labels as true. An entity that a person has overlooked is not counted as missed.",
    "It speaks of entities, and not of documents. Any one document may have a miss.",
    f"It assumes that no unread sentence has more errors than {bounds.MOST_ERRORS}; or, if that is more, than "
    f"{bounds.MOST_ERRORS} in each {bounds.TOKENS_A_SIZE} tokens, or one for each item of a list. More are allowed for "
    "only as far as the sample shows them, since no sample can rule out a rare sentence with very many.",
    "It holds only for the text and the spans that have this hash, and for the goal's types.",
    "It says nothing about other text, or about any model.",
)


def rounded_down(share: float) -> float:
    """A lower bound with four decimals."""
    return math.floor(share * 10_000 + 1e-6) / 10_000


def write_certificate(certificate: dict[str, Any], path: str | Path) -> None:
    """Write a certificate as a page that needs no other file if the `path` ends in `.html`, and otherwise as JSON."""
    path = user_path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        write_json(path, certificate, VERSION, indent=2)
        return
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["count"] = "{:,.0f}".format
    template = environment.from_string(files(__package__).joinpath("certificate.html").read_text("utf-8"))
    write_text(path, template.render(certificate | {"wanted": str(Goal(**certificate["goal"]))}))


def is_certified_by(path: Path, documents: Iterable[Document]) -> bool:
    """Whether a certificate's JSON file is for just these documents. Raises a `FileError` if it is no certificate."""
    if not isinstance(expected := read_json(path, VERSION).get("sha256"), str):
        raise FileError(path, "this is no certificate. Give the JSON file that came with the finished collection.")
    return result_hash(documents) == expected
