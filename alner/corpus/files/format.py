"""What a format does. A subclass with a `name`, in any module of `alner.corpus.formats`, is found by itself."""

import gzip
import json
import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

from alner.corpus.document import Document, Kind, Sentence
from alner.corpus.files.losses import Holds, Losses
from alner.corpus.files.offsets import LABEL_FIELDS
from alner.corpus.files.source import Source
from alner.corpus.files.tagged import Rows, rows_of
from alner.corpus.files.text_file import suffix_of
from alner.corpus.flat_fields import flat_fields
from alner.corpus.schemes import PLAIN
from alner.storage import replacing

_LONGEST_NAME = 200
_UNSAFE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")  # line ends to some tools, and what UTF-8 cannot encode


@dataclass
class Output:
    """What is to be written. The documents can be read once."""

    path: Path
    documents: Iterable[Document]
    kind: Kind
    language: str
    scheme: str
    is_predicted: bool = False
    """Then the spans are a model's, and go where the format keeps suggestions, if it does."""
    losses: Losses = field(default_factory=Losses)

    def is_suggestion(self, document: Document) -> bool:
        """Whether a document's spans are a machine's, and so must not be written as finished annotations."""
        return self.is_predicted or document.provenance.is_machine

    def file_name(self, document: Document, number: int, folder: Path, suffix: str) -> str:
        """A name, without the suffix, that no file in the folder has. `unquote` gives the document's id back."""
        name = re.sub(r"^\.", "%2E", quote(document.id, safe=" ,=+@"))
        if 0 < len(name) <= _LONGEST_NAME and not (folder / f"{name}{suffix}").exists():
            return name
        self.losses.others["{} documents get another id, to have a file name of their own"] += 1
        return f"{name[:_LONGEST_NAME]}~{number}"

    def rows(self, sentence: Sentence, with_levels: bool = False) -> Rows:
        rows = rows_of(sentence, PLAIN if self.kind == "tags" else self.scheme, with_levels)
        self.losses.of_labels["{} spans merge with the one before, since IO tags mark no beginnings"] += rows.merged
        return rows


class Format(ABC):
    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()
    """Of the files that it may be in. An output with one of them has this format, unless a vaguer one has it too."""
    vagueness: ClassVar[int] = 0
    """Formats are asked whether they recognise a file in this order."""
    holds: ClassVar[Holds | None] = None
    """None if it is only read."""
    hides_unopened: ClassVar[bool] = False
    """Whether its tool writes a document that nobody opened just like one without entities."""
    hides_unbegun: ClassVar[bool] = False
    """Whether a whole batch that nobody has begun can come back in it, looking free of entities."""

    @abstractmethod
    def recognises(self, source: Source) -> bool: ...

    @abstractmethod
    def read(self, source: Source) -> Iterator[Document]: ...

    def is_companion(self, path: Path) -> bool:
        """Whether this file of a folder is read along with another one."""
        return False

    def lines(self, output: Output) -> Iterator[str]:
        """What a format that is one text file writes."""
        raise NotImplementedError

    def write(self, output: Output) -> None:
        """Whole or not at all."""
        opened = gzip.open if output.path.suffix.lower() == ".gz" else open
        with replacing(output.path) as draft, opened(draft, "wt", encoding="utf-8", newline="") as file:
            file.writelines(self.lines(output))


def formats() -> dict[str, Format]:
    """By name, in the order in which they are tried."""
    package = import_module("alner.corpus.formats")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    kinds = sorted(Format.__subclasses__(), key=lambda kind: (kind.vagueness, kind.name))
    return {kind.name: kind() for kind in kinds}


def json_lines(records: Iterable[Any], path: Path, as_array: bool = False, as_ascii: bool = False) -> Iterator[str]:
    """A record a line; and in an array, if the name ends in `.json`."""
    lines = (json.dumps(record, ensure_ascii=as_ascii, default=int) for record in records)
    lines = (line if line.isascii() else _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line) for line in lines)
    if as_array or suffix_of(path) == ".json":
        yield "["
        yield from (f"{',' * (number > 0)}\n{line}" for number, line in enumerate(lines))
        yield "\n]\n"
    else:
        yield from (f"{line}\n" for line in lines)


def fields_for_others(document: Document, *taken: str) -> dict[str, Any]:
    """Without those about its labels, which another tool would not keep up to date."""
    fields = flat_fields(document)
    return {f"{key}_" if key in taken else key: value for key, value in fields.items() if key not in LABEL_FIELDS}
