from pathlib import Path
from typing import Annotated

import typer

from alner.errors import plain_messages


def download(
    name: Annotated[
        str,
        typer.Argument(
            metavar="ENCODER_OR_PRESET", help="`default`, an encoder's Hub name, or a preset such as wnut17."
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new folder. By default one in $ALNER_DOWNLOADS.")
    ] = None,
    language: Annotated[str, typer.Option(help="Of the default encoder, or of wikiann.")] = "en",
) -> None:
    """Fetch an encoder or a dataset for a machine without a network."""
    from alner.settings.fetching import fetch

    with plain_messages():
        folder, setting = fetch(name, output, language)
    print(f"It is in {folder}\nGive {setting}, or keep the folder in $ALNER_DOWNLOADS, where it is found by its name.")
