import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from alner.cli.options import AsJson, reads_files, recommending
from alner.errors import AlnerError, plain_messages, require_choice

if TYPE_CHECKING:
    from alner.corpus import Corpus
    from alner.metrics.comparison import Regression

_LISTED = 20  # errors


@reads_files
def evaluate(
    reading: dict[str, Any],
    predicted_reading: dict[str, Any],
    gold: Annotated[Path, typer.Argument(help="The right labels. The options about the input describe this file.")],
    predicted: Annotated[Path, typer.Argument(help="The same text with predicted labels; or a model.")],
    other: Annotated[Path | None, typer.Argument(help="Other predictions or another model, to compare with.")] = None,
    outermost: Annotated[bool, typer.Option("--outermost", help="Of overlapping spans, count the longest.")] = False,
    measure: Annotated[str, typer.Option(help="exact; overlap; or masked, for a redaction.")] = "exact",
    as_json: AsJson = False,
    errors: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page about the errors.")] = None,
    train: Annotated[Path | None, typer.Option(help="For that page, the labels that the tagger learnt from.")] = None,
) -> None:
    """Score predicted labels against gold labels."""
    from alner import metrics
    from alner.corpus import read
    from alner.metrics.comparison import f1_difference, got_worse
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
        paths = [predicted, *([other] if other else [])]
        with recommending("predicted"):
            truth, (found, *rivals) = _predictions(truth, paths, reading.get("outside"), predicted_reading)
        scores = metrics.evaluate(truth, found, measure.lower(), outermost)
        report, text = scores.to_dict(), scores.table()
        for rival in rivals:
            its_scores = metrics.evaluate(truth, rival, measure.lower(), outermost)
            lead = f1_difference(truth, found, rival, measure.lower(), outermost)
            worse = got_worse(truth, found, rival, measure.lower(), outermost)
            report |= {"other": its_scores.to_dict(), "f1_difference": lead._asdict()}
            report["worse"] = [each._asdict() for each in worse]
            verdict = "so neither is clearly better" if lead.low <= 0 <= lead.high else "so the difference is clear"
            text = (
                f"{predicted}\n{text}\n\n{other}\n{its_scores.table()}\n\nThe first F1 less the second is "
                f"{lead.value:+.4f}, with a 95% interval from {lead.low:+.4f} to {lead.high:+.4f}, {verdict}."
                f"\n\n{_listed(worse)}"
            )
        if errors:
            from alner.checking.error_page import write_error_page

            write_error_page(truth, found, errors, predicted.name, read(train, **reading) if train else None, outermost)
    print(json.dumps(report, indent=2) if as_json else text)


def _predictions(
    truth: "Corpus", paths: list[Path], outside: str | None, options: dict[str, Any]
) -> tuple["Corpus", list["Corpus"]]:
    """The gold labels that none of the models among the paths has learnt, and each path's predictions."""
    from alner.corpus import read
    from alner.model_files import is_model

    like_gold: dict[str, Any] = {"scheme": "plain"} if truth.kind == "tags" else {"outside": outside}
    like_gold |= {"language": truth.language, "empty": "labelled", "predictions": True} | options
    if not any(map(is_model, paths)):
        return truth, [read(path, **like_gold) for path in paths]

    from alner.shipping.measuring import unlearnt
    from alner.taggers import load_model

    models = {path: load_model(path) for path in paths if is_model(path)}
    found = [models[path].label(truth) if path in models else read(path, **like_gold) for path in paths]
    return unlearnt(truth, models.values()), found


def _listed(worse: list["Regression"]) -> str:
    total = sum(each.times for each in worse)
    if not total:
        return "The first makes no error that the second does not."
    lines = [f"{times:>6,}  {kind:<6}  {label}: {text}" for kind, label, text, times in worse[:_LISTED]]
    more = ["--json lists them all."] if len(worse) > _LISTED else []
    return "\n".join([f"Errors that only the first makes: {total:,}", *lines, *more])
