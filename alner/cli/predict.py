from pathlib import Path
from typing import Annotated

import typer

from alner.cli.options import Encoding, Scheme, TagColumn, TokenColumn
from alner.errors import FileError, plain_messages


def predict(
    model_dir: Annotated[Path, typer.Argument(help="A run's `model` folder.")],
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A column file, JSON Lines or a saved dataset.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="JSON Lines if it ends in .jsonl, else columns.")],
    encoder: Annotated[str | None, typer.Option(help="The encoder's folder, if it has moved.")] = None,
    device: Annotated[str, typer.Option(help="auto takes a GPU where there is one.")] = "auto",
    encoding: Encoding = "utf-8",
    scheme: Scheme = None,
    token_column: TokenColumn = None,
    tag_column: TagColumn = None,
) -> None:
    """Tag a file with a saved model."""
    from alner.corpus import read, write
    from alner.taggers import load_model

    with plain_messages():
        if output.resolve() == source.resolve():
            raise FileError(output, "this is the input, whose labels would be lost. Choose another output.")
        if output.is_dir():
            raise FileError(output, "this is a folder. Give the name of a file to write.")
        tagger = load_model(model_dir, device=device, **({"encoder": encoder} if encoder else {}))
        corpus = read(
            source,
            language=tagger.language,
            encoding=encoding,
            scheme=scheme,
            token_column=token_column,
            tag_column=tag_column,
        )
        predicted = tagger.label(corpus)
        write(predicted, output)
    print(f"Found {sum(len(sentence.spans) for sentence in predicted):,} spans in {len(corpus):,} sentences: {output}")
