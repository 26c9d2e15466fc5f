import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import Key, Numbered, To, ToScheme, reads_files, redaction_for, require_apart
from alner.errors import AlnerError, plain_messages

log = logging.getLogger(__name__)


@reads_files
def convert(
    reading: dict[str, Any],
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A file or folder of any size, in any format.")],
    output: Annotated[
        Path, typer.Argument(help="Ends in .jsonl, .tsv, .csv, .conllu, .parquet or .alner, or has --to.")
    ],
    to: To = None,
    to_scheme: ToScheme = "IOB2",
    strict: Annotated[bool, typer.Option("--strict", help="Write nothing if labels would be lost.")] = False,
    numbered: Numbered = False,
    key: Key = None,
) -> None:
    """Write a corpus in another format, and count what that cannot hold."""
    from alner.corpus import Document
    from alner.corpus.files.format import Output
    from alner.corpus.files.options import ReadOptions
    from alner.corpus.reading import Reading
    from alner.corpus.redaction import REDACTED, write_redacted
    from alner.corpus.writing import format_for, write_output
    from alner.storage import own_outputs

    done: Counter[str] = Counter()

    def counted() -> Iterator[Document]:
        for document in documents:
            done.update(documents=1, sentences=len(document.breaks) - 1, spans=len(document.spans))
            yield document
        if strict and (missed := documents.notes.about_labels()):
            raise AlnerError(" ".join(["Nothing was written, since some labels are not read.", *missed]))

    with plain_messages():
        for path in filter(None, (output, key)):
            require_apart(source, path)
        redaction = redaction_for(to, output, numbered, key)
        target = None if redaction else format_for(output, to)
        with own_outputs("convert", output, key):
            documents = Reading(source, ReadOptions(**reading))
            if redaction:
                how = redaction.of_input(documents.source.columns, documents.source.text_column)
                for message in write_redacted(counted(), output, how):
                    log.warning("%s", message)
            elif target:
                write_output(Output(output, counted(), documents.kind, documents.language, to_scheme), target, strict)
        documents.notes.warn()
        for message, count in documents.notes.unread.items():
            log.warning("%s: alner does not read %s.", source, message.format(f"{count:,}"))
    sizes = ", ".join(f"{count:,} {name}" for name, count in done.items())
    print(f"Read {sizes} as {documents.format.name}, and wrote {output} as {target.name if target else REDACTED}")
