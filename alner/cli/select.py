from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import Device, Encoder, To, ToScheme, reads_files, recommending, require_apart
from alner.errors import AlnerError, counted, plain_messages


@reads_files
def select(
    reading: dict[str, Any],
    labelled_reading: dict[str, Any],
    model_dir: Annotated[Path, typer.Argument(help="A model's folder or zip; or `none` for a first, random batch.")],
    pool: Annotated[Path, typer.Argument(help="The text to choose from, in any format.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The batch, such as batch.jsonl.")],
    labelled: Annotated[list[Path] | None, typer.Option(help="What is labelled already. It can be repeated.")] = None,
    n: Annotated[int, typer.Option("-n", help="The number of sentences.")] = 50,
    to: To = None,
    to_scheme: ToScheme = "IOB2",
    suggestions: Annotated[
        bool, typer.Option("--suggestions", help="Write them even where they will look like people's labels.")
    ] = False,
    encoder: Encoder = None,
    device: Device = "auto",
    seed: int = 0,
) -> None:
    """Write the sentences that are most worth labelling next, for any annotation tool."""
    from alner.corpus import Corpus, read, write
    from alner.corpus.writing import as_a_batch, format_for
    from alner.loop import triage
    from alner.storage import own_outputs
    from alner.taggers import load_model

    with plain_messages():
        for source in (pool, *(labelled or ())):
            require_apart(source, output)
    with plain_messages(), own_outputs("select", output):
        target = format_for(output, to)
        model = None
        if str(model_dir).lower() != "none" or model_dir.exists():
            model = load_model(model_dir, device=device, **({"encoder": encoder} if encoder else {}))
            reading = {"language": model.language, "abbreviations": model.splitting.abbreviations} | reading
        texts = read(pool, **reading)
        like_the_pool: dict[str, Any] = {"language": texts.language, "empty": reading.get("empty")}
        with recommending("labelled"):
            done = [read(path, **like_the_pool | labelled_reading) for path in labelled or ()]
        if not (batch := triage.select(model, texts, done, n, seed)):
            raise AlnerError(f"Every sentence of {pool} is labelled, so nothing is left to select.")
        documents = batch if suggestions else as_a_batch(batch, target)
        write(Corpus(documents, model.kind if model else "spans", texts.language), output, format=to, scheme=to_scheme)
    print(f"Chose {counted(len(batch), 'sentence')}{'' if model else ' at random'}: {output}")
