import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from alner.cli.options import Encoding, Scheme, TagColumn, TokenColumn
from alner.errors import plain_messages

if TYPE_CHECKING:
    from alner.metrics import Scores


def evaluate(
    gold: Annotated[Path, typer.Argument(help="The file with the right labels. The options below describe this one.")],
    predicted: Annotated[Path, typer.Argument(help="The same text with predicted labels, in any format.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
    encoding: Encoding = "utf-8",
    scheme: Scheme = None,
    token_column: TokenColumn = None,
    tag_column: TagColumn = None,
) -> None:
    """Score predicted labels against gold labels, by exact match."""
    from alner import metrics
    from alner.corpus import read

    with plain_messages():
        truth = read(gold, encoding=encoding, scheme=scheme, token_column=token_column, tag_column=tag_column)
        scores = metrics.evaluate(truth, read(predicted, scheme="plain" if truth.kind == "tags" else None))
    print(json.dumps(scores.to_dict(), indent=2) if as_json else _table(scores))


def _table(scores: "Scores") -> str:
    rows = [*scores.per_type.items(), ("all (micro)", scores)]
    width = max(len(name) for name, _ in rows)
    return "\n".join(
        [
            f"{'type':{width}}  precision  recall      F1  support",
            *(f"{name:{width}}  {s.precision:9.4f}  {s.recall:6.4f}  {s.f1:6.4f}  {s.support:7}" for name, s in rows),
            f"{'all (macro)':{width}}  {scores.macro_f1:25.4f}",
        ]
    )
