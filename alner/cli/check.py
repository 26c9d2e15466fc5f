import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import AsJson, Device, Encoder, printable, reads_files
from alner.errors import counted, plain_messages

_CONTEXT = 40  # characters on each side


@reads_files
def check(
    reading: dict[str, Any],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders, in any format.")],
    model: Annotated[Path | None, typer.Option(help="A run's `model` folder, to find labels that look wrong.")] = None,
    most: Annotated[int, typer.Option(min=1, help="How many of those to list.")] = 20,
    encoder: Encoder = None,
    device: Device = "auto",
    as_json: AsJson = False,
    label_errors: Annotated[
        bool, typer.Option("--label-errors", help="Find labels that look wrong by cross-validation, without a model.")
    ] = False,
    quick: Annotated[bool, typer.Option("--quick", help="For that, use word features alone, and no encoder.")] = False,
) -> None:
    """Count what files hold, and list what looks wrong within and between them."""
    from alner.checking.check import check, likely_errors
    from alner.corpus.files.options import ReadOptions

    with plain_messages():
        tagger = None
        if model:
            from alner.taggers import load_model

            tagger = load_model(model, device=device, **({"encoder": encoder} if encoder else {}))
        options = ReadOptions(**dict[str, Any](language=tagger.language) | reading if tagger else reading)
        report = check(files, options, tagger, most)
        if label_errors:
            from alner.taggers import FeatureCRF, FrozenTransformerCRF

            language = report["files"][0]["language"]
            judge = FeatureCRF(language) if quick else FrozenTransformerCRF(language, encoder=encoder, device=device)
            report["label_errors"] = likely_errors(files, options, judge, most)
    print(json.dumps(report, indent=2) if as_json else "\n".join(map(printable, _lines(report))))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    for file in report["files"]:
        yield f"{file['path']} ({', '.join(file['formats'])}, in the language {file['language']})"
        for heading, key in (("Read so", "read_as"), ("Not read", "not_read")):
            if file[key]:
                yield f"  {heading}: {'; '.join(file[key][:5])}"
        yield "  " + _counts(file, "documents", "sentences", "tokens", "spans")
        yield "  Sentences: " + _counts(file, "without_spans", "partly_labelled", "unlabelled")
        yield "  Tokens a sentence: " + _counts(file["sentence_lengths"], *file["sentence_lengths"])
        if file["types"]:
            width = max(4, *map(len, file["types"]))
            yield f"  {'type':{width}}      spans  mean tokens"
            yield from (f"  {t:{width}}  {n['spans']:9,}  {n['mean_tokens']:11.1f}" for t, n in file["types"].items())
        yield ""
    for finding in report["findings"]:
        yield finding["message"]
        yield from (f"  {example}" for example in finding["examples"])
    if not report["findings"]:
        yield "Nothing looks wrong."
    if "suspects" in report:
        yield ""
        yield (
            "Labels that the model doubts, with its probability for them:"
            if report["suspects"]
            else "The model agrees."
        )
        for each in report["suspects"]:
            yield f"  {each['probability']:.4f}  {each['place']}"
            yield from (f"    file:  {each['given']}", f"    model: {each['predicted']}")
        if report["unjudged"]:
            yield f"{report['unjudged']:,} sentences have a type that the model does not know, and were not judged."
    if "label_errors" in report:
        yield ""
        yield "Labels that may be wrong, the likeliest first:" if report["label_errors"] else "No label looks wrong."
        for each in report["label_errors"]:
            elsewhere = f"; labelled so {counted(each['elsewhere'], 'time')} elsewhere" if each["elsewhere"] else ""
            yield f"  {each['place']} ({each['reason']}{elsewhere})"
            yield f"    file:     {_marked(each, each['given'])}"
            yield f"    proposed: {_marked(each, each['proposed'])}"


def _marked(error: dict[str, Any], spans: list[dict[str, Any]]) -> str:
    """The text around a label error, with these of its spans in brackets."""
    text, both = error["text"], error["given"] + error["proposed"]
    at = max(min(span["start"] for span in both) - _CONTEXT, 0)
    pieces = []
    for span in spans:
        pieces.append(f"{text[at : span['start']]}[{text[span['start'] : span['end']]}]{span['label']}")
        at = span["end"]
    return "".join(pieces) + text[at : max(span["end"] for span in both) + _CONTEXT]


def _counts(values: dict[str, Any], *names: str) -> str:
    return ", ".join(f"{values[name]:,} {name.replace('_', ' ')}" for name in names)
