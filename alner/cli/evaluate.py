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
    other: Annotated[Path | None, typer.Argument(help="Other predictions, to compare with those.")] = None,
    outermost: Annotated[bool, typer.Option("--outermost", help="Of overlapping spans, count the longest.")] = False,
    measure: Annotated[str, typer.Option(help="exact; overlap; or masked, for a redaction.")] = "exact",
    as_json: AsJson = False,
    errors: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page about the errors.")] = None,
    train: Annotated[Path | None, typer.Option(help="For that page, the labels that the tagger learnt from.")] = None,
) -> None:
    """Score predicted labels against gold labels."""
    from alner import metrics
    from alner.corpus import read
    from alner.metrics.comparison import f1_difference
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
        like_gold |= {"language": truth.language, "empty": "labelled"}
        found = read(predicted, **like_gold)
        scores = metrics.evaluate(truth, found, measure.lower(), outermost)
        report, text = scores.to_dict(), scores.table()
        if other:
            rival = read(other, **like_gold)
            its_scores = metrics.evaluate(truth, rival, measure.lower(), outermost)
            lead = f1_difference(truth, found, rival, measure.lower(), outermost)
            report |= {"other": its_scores.to_dict(), "f1_difference": lead._asdict()}
            verdict = "so neither is clearly better" if lead.low <= 0 <= lead.high else "so the difference is clear"
            text = (
                f"{predicted}\n{text}\n\n{other}\n{its_scores.table()}\n\nThe first F1 less the second is "
                f"{lead.value:+.4f}, with a 95% interval from {lead.low:+.4f} to {lead.high:+.4f}, {verdict}."
            )
        if errors:
            from alner.checking.error_page import write_error_page

            write_error_page(truth, found, errors, predicted.name, read(train, **reading) if train else None, outermost)
    print(json.dumps(report, indent=2) if as_json else text)
