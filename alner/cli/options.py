"""Options that several commands share."""

import functools
import inspect
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from alner.errors import AlnerError, FileError

if TYPE_CHECKING:
    from alner.corpus.redaction import Redaction

To = Annotated[
    str | None,
    typer.Option(help="The output's format, if its name does not say: brat, doccano, label_studio, redacted ..."),
]
ToScheme = Annotated[str, typer.Option(help="Of the output's tags: IO, IOB1, IOB2, BIOES, BILOU or BMES.")]
ModelPath = Annotated[Path, typer.Argument(help="A model's folder, or its zip.")]
Encoder = Annotated[str | None, typer.Option(help="The folder of the model's encoder, if it has moved.")]
Device = Annotated[str, typer.Option(help="auto takes a GPU where there is one.")]
Measure = Annotated[str, typer.Option(help="When an entity counts as found: exact, or masked for a redaction.")]
Recall = Annotated[float | None, typer.Option(help="Find this share of the entities, at the cost of precision.")]
Numbered = Annotated[bool, typer.Option("--numbered", help="With --to redacted: give each name a number of its own.")]
Key = Annotated[Path | None, typer.Option(help="With --to redacted: write the names into this file, to undo it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_ABOUT_TERMS = "About a list of terms"
TermColumn = Annotated[
    str | None, typer.Option(help="That of the terms, or several with commas between.", rich_help_panel=_ABOUT_TERMS)
]
TypeColumn = Annotated[
    str | None, typer.Option(help="That of the types, by name or by number from 1.", rich_help_panel=_ABOUT_TERMS)
]
IdColumn = Annotated[str | None, typer.Option(help="That of the concepts' ids.", rich_help_panel=_ABOUT_TERMS)]
ColumnPerType = Annotated[
    bool,
    typer.Option("--column-per-type", help="Each column is headed by its terms' type.", rich_help_panel=_ABOUT_TERMS),
]

_READING = {
    "format": "If it is not recognised: brat, conll, conllu, csv, doccano, jsonl, lines, prodigy, table, text ...",
    "encoding": "If it is not recognised, such as cp1250 or latin-1.",
    "language": "A code such as de. By default the model's, or else auto, which finds it from the text.",
    "scheme": "Of its tags, if it is not recognised: IOB2, IO, plain ...",
    "token_column": "The tokens' column, by name or by number from 1.",
    "tag_column": "The tags' column or layer, likewise.",
    "text_column": "The column or field with running text, likewise.",
    "spans_field": "Where a record has its spans, such as annotation.entities.",
    "span_keys": "What a span's start, end and label are called, such as from,to,kind.",
    "ends": "inclusive, if a span's end is its last character or token; or exclusive.",
    "records": "Where a JSON file has its list of records.",
    "sheet": "A workbook's sheet, by name or by number from 1.",
    "outside": "The tag of the tokens outside entities, if it is not O.",
    "empty": "What a document without spans is: labelled or unlabelled. By default labelled, if it was opened.",
    "abbreviations": "Words after which no sentence ends, with commas between them.",
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of `alner.read`. The command gets those that are given as `reading`.

    For a further file, it takes a parameter such as `pool_reading`, and gets options such as `--pool-sheet` in that.
    """
    parameters = inspect.signature(command).parameters
    prefixes = [name.removesuffix("reading") for name in parameters if name.endswith("reading")]

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        for prefix in prefixes:
            given = {name: arguments.pop(prefix + name) for name in _READING}
            arguments[f"{prefix}reading"] = {name: value for name, value in given.items() if value is not None}
        command(**arguments)

    def option(prefix: str, name: str) -> inspect.Parameter:
        """A further file's are left out of the help, whose list they would double. Errors name them."""
        about = typer.Option(help=_READING[name], rich_help_panel="About the input", hidden=bool(prefix))
        annotation = Annotated[str | None, about]
        return inspect.Parameter(prefix + name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

    own = [parameter for name, parameter in parameters.items() if not name.endswith("reading")]
    added = [option(prefix, name) for prefix in prefixes for name in _READING]
    with_options.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return with_options


@contextmanager
def recommending(prefix: str) -> Iterator[None]:
    """While a further file is read, errors and warnings recommend its own options, such as `--pool-sheet`."""
    options = "|".join(name.replace("_", "-") for name in _READING)

    def reworded(message: str) -> str:
        return re.sub(rf"--({options})\b", rf"--{prefix}-\1", message)

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = reworded(record.getMessage()), ()
        return True

    logger = logging.getLogger("alner.corpus.files.notes")
    logger.addFilter(reword)
    try:
        yield
    except FileError as error:
        raise FileError(error.path, reworded(error.message), error.line) from None
    finally:
        logger.removeFilter(reword)


def require_apart(source: Path, output: Path) -> None:
    is_brats_text = source.suffix == ".ann" and output.resolve() == source.resolve().with_suffix(".txt")
    if output.resolve() == source.resolve() or is_brats_text:
        raise FileError(output, "this is the input, which would be lost. Choose another output.")
    if output.resolve().is_relative_to(source.resolve()):
        raise FileError(output, "this is in the input's folder, and would be read with it. Choose another output.")
    if source.resolve().is_relative_to(output.resolve()):
        raise FileError(output, "this folder holds the input, which would be lost. Choose another output.")


def redaction_for(to: str | None, output: Path, numbered: bool, key: Path | None) -> "Redaction | None":
    """How to redact, if that is what `--to` asks for."""
    from alner.corpus.redaction import REDACTED, Redaction

    if (to or "").lower() != REDACTED:
        if numbered or key:
            raise AlnerError("--numbered and --key go with --to redacted. Give that too.")
        return None
    redaction = Redaction(numbered, key)
    redaction.require_possible(output)
    return redaction


def printable(line: str) -> str:
    """People's text must not steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
