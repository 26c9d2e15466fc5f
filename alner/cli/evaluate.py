import json
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import AsJson, reads_files
from alner.errors import AlnerError, plain_messages, require_choice


@reads_files
def evaluate(
    reading: dict[str, Any],
    gold: Annotated[Path, typer.Argument(help="The right labels. The options about the input describe this file.")],
    predicted: Annotated[Path, typer.Argument(help="The same text with predicted labels, in any format, in UTF-8.")],
    measure: Annotated[str, typer.Option(help="exact; overlap; or masked, for a redaction.")] = "exact",
    as_json: AsJson = False,
    errors: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page about the errors.")] = None,
    train: Annotated[Path | None, typer.Option(help="For that page, the labels that the tagger learnt from.")] = None,
) -> None:
    """Score predicted labels against gold labels."""
    from alner import metrics
    from alner.corpus import read
    from alner.metrics.measures import MEASURES
    from alner.storage import own_outputs

    with plain_messages():
        require_choice("--measure", measure.lower(), MEASURES)
        if train and not errors:
            raise AlnerError("--train is for the page about the errors. Give --errors FILE.html too.")
        if errors and errors.suffix.lower() not in (".html", ".htm"):
            raise AlnerError(f"--errors writes a page, and {errors} does not end in .html. Choose a name that does.")
    with plain_messages(), own_outputs("evaluate", errors):
        truth = read(gold, **reading)
        like_gold: dict[str, Any] = {"scheme": "plain"} if truth.kind == "tags" else {"outside": reading.get("outside")}
        found = read(predicted, language=truth.language, empty="labelled", **like_gold)
        scores = metrics.evaluate(truth, found, measure.lower())
        if errors:
            from alner.checking.error_page import write_error_page

            write_error_page(truth, found, errors, predicted.name, read(train, **reading) if train else None)
    print(json.dumps(scores.to_dict(), indent=2) if as_json else scores.table())
