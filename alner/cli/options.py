"""Options of the commands that read files."""

from typing import Annotated

import typer

Encoding = Annotated[str, typer.Option(help="Of the input, such as cp1252 or utf-16.")]
Scheme = Annotated[str | None, typer.Option(help="Of the input's tags, if it is not recognised: IOB2, IO, plain ...")]
TokenColumn = Annotated[str | None, typer.Option(help="The tokens' column, by name or by number from 1.")]
TagColumn = Annotated[str | None, typer.Option(help="The tags' column, by name or by number from 1.")]
