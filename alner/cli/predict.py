from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import (
    Device,
    Encoder,
    Key,
    ModelPath,
    Numbered,
    Recall,
    ToScheme,
    reads_files,
    redaction_for,
    require_apart,
)
from alner.errors import plain_messages, renaming_arguments


@reads_files
def predict(
    reading: dict[str, Any],
    model_dir: ModelPath,
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A file or folder of any size, in any format.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Such as out.jsonl, which holds the probabilities.")],
    to: Annotated[
        str | None,
        typer.Option(
            help="`entities` for a table with a row for each; `redacted`; or a format such as brat or label_studio."
        ),
    ] = None,
    to_scheme: ToScheme = "IOB2",
    encoder: Encoder = None,
    device: Device = "auto",
    id_column: Annotated[str | None, typer.Option(help="The input's column that names its rows.")] = None,
    min_probability: Annotated[float, typer.Option(help="Leave out the spans that are less probable.")] = 0.0,
    recall: Recall = None,
    numbered: Numbered = False,
    key: Key = None,
    jobs: Annotated[int, typer.Option(help="The number of processes that tag.")] = 1,
) -> None:
    """Tag text with a saved model. If it is cut off, the same command goes on where it was."""
    from rich.console import Console

    from alner.bulk.job import Job, run
    from alner.storage import own_outputs

    settings = {"device": device} | ({"encoder": encoder} if encoder else {})
    with plain_messages(), renaming_arguments({"recall": "--recall"}):
        options = to, to_scheme, id_column, min_probability, jobs, recall, redaction_for(to, output, numbered, key)
        job = Job(model_dir, source, output, reading, settings, *options)
        for path in filter(None, (output, key)):
            require_apart(source, path)
        with own_outputs("predict", output, key), Console(stderr=True).status("Tagging") as status:
            done = run(job, lambda done: status.update(f"Tagged {done.sentences:,} sentences"))
    if done.note:
        print(done.note)
    print(f"Found {done.spans:,} spans in {done.sentences:,} sentences: {output}")
