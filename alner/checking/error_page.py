"""A tagger's errors as one self-contained page."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from alner.corpus import Corpus
from alner.metrics.errors import analyse, mention_of
from alner.metrics.spans import side_by_side
from alner.storage import user_path, write_text


def write_error_page(
    gold: Corpus, predicted: Corpus, path: Path, title: str, train: Corpus | None = None, only_outermost: bool = False
) -> None:
    """Write the page. With the corpus that the tagger was trained on, it tells seen mentions from unseen ones."""
    seen = None if train is None else {mention_of(s.text[start:end]) for s in train for start, end, _ in s.spans}
    found = analyse(side_by_side(gold, predicted, only_outermost), seen)
    confusion = {(cell["gold"], cell["predicted"]): cell["count"] for cell in found["confusion"]}
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("errors.html").read_text("utf-8"))
    write_text(user_path(path), template.render(found | {"confusion": confusion, "title": title, "pieces": _pieces}))


def _pieces(text: str, spans: list[dict[str, Any]]) -> Iterator[tuple[str, str | None]]:
    """The text in order, with the type of each piece that is a span."""
    at = 0
    for span in spans:
        yield text[at : span["start"]], None
        yield text[span["start"] : span["end"]], span["label"]
        at = span["end"]
    yield text[at:], None
