import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import AsJson, Device, Encoder, reads_files
from alner.errors import plain_messages


@reads_files
def check(
    reading: dict[str, Any],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders, in any format.")],
    model: Annotated[Path | None, typer.Option(help="A run's `model` folder, to find labels that look wrong.")] = None,
    most: Annotated[int, typer.Option(min=1, help="How many of those to list.")] = 20,
    encoder: Encoder = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Count what files hold, and list what looks wrong within and between them."""
    from alner.checking.check import check
    from alner.corpus.files.source import ReadOptions

    with plain_messages():
        tagger = None
        if model:
            from alner.taggers import load_model

            tagger = load_model(model, device=device, **({"encoder": encoder} if encoder else {}))
        options = ReadOptions(**{"language": tagger.language if tagger else "en"} | reading)
        report = check(files, options, tagger, most)
    print(json.dumps(report, indent=2) if as_json else "\n".join(map(_printable, _lines(report))))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    for file in report["files"]:
        yield f"{file['path']} ({', '.join(file['formats'])})"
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


def _counts(values: dict[str, Any], *names: str) -> str:
    return ", ".join(f"{values[name]:,} {name.replace('_', ' ')}" for name in names)


def _printable(line: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
