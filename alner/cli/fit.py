import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from alner.cli.options import (
    ColumnPerType,
    Device,
    IdColumn,
    Measure,
    Recall,
    TermColumn,
    TypeColumn,
    printable,
    reads_files,
    recommending,
)
from alner.errors import AlnerError, FileError, counted, plain_messages, renaming_arguments

if TYPE_CHECKING:
    from alner.corpus import Corpus
    from alner.hints import Terms
    from alner.taggers import Tagger

log = logging.getLogger(__name__)

_CARD = "README.md"


@reads_files
def fit(
    reading: dict[str, Any],
    pool_reading: dict[str, Any],
    terms_reading: dict[str, Any],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Labelled text, in any format.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model's folder.")],
    pool: Annotated[Path | None, typer.Option(help="Unlabelled text of the same sort, to learn from too.")] = None,
    kind: Annotated[str, typer.Option(help="default; fast, which needs no encoder; or fine_tuned.")] = "default",
    test: Annotated[Path | None, typer.Option(help="Labelled text to score the model on.")] = None,
    terms: Annotated[list[Path] | None, typer.Option(help="A list of names and patterns for it to read.")] = None,
    tagger: Annotated[str | None, typer.Option(help="Of the default kind. feature_crf needs no download.")] = None,
    encoder: Annotated[str | None, typer.Option(help="A name on the Hugging Face Hub, a folder, or auto.")] = None,
    recall: Recall = None,
    measure: Measure = "exact",
    device: Device = "auto",
    seed: int = 0,
    term_column: TermColumn = None,
    type_column: TypeColumn = None,
    id_column: IdColumn = None,
    column_per_type: ColumnPerType = False,
) -> None:
    """Train a model on labelled files."""
    from rich.console import Console

    from alner import shipping
    from alner.corpus import read
    from alner.storage import MODEL_FILE, own_outputs, write_text

    with plain_messages():
        if output.is_file() or (output.is_dir() and any(output.iterdir()) and not (output / MODEL_FILE).exists()):
            raise FileError(output, "there is something here already, and it is no model. Give a new folder.")
    names = {"kind": "--kind", "test": "--test", "encoder": "--encoder", "recall": "--recall", "measure": "--measure"}
    with plain_messages(), renaming_arguments(names), own_outputs("fit", output / MODEL_FILE, output / _CARD):
        labelled = _labelled(files, reading)
        of_text: dict[str, Any] = {"language": labelled.language}
        of_text |= {name: reading[name] for name in ("encoding", "text_column", "abbreviations") if name in reading}
        with recommending("pool"):
            unlabelled = read(pool, **of_text | pool_reading) if pool else None
        tested = read(test, **dict[str, Any](reading, language=labelled.language)) if test else None
        of_lists: dict[str, Any] = {"term_column": term_column, "type_column": type_column, "id_column": id_column}
        of_lists |= {"column_per_type": column_per_type, "sheet": terms_reading.get("sheet")}
        of_lists["encoding"] = (reading | terms_reading).get("encoding", "auto")
        hints = [_terms(path, labelled, of_lists) for path in terms or ()]
        template = _tagger(tagger, labelled.language, encoder, device)
        with Console(stderr=True).status("Training") as status:
            options: dict[str, Any] = {"kind": kind, "test": tested, "tagger": template, "hints": hints, "seed": seed}
            model = shipping.fit(
                labelled, unlabelled, **options, recall=recall, measure=measure.lower(), progress=status.update
            )
        model.save(output)
        write_text(output / _CARD, shipping.model_card(model))
    print(_summary(model))
    print(f"The model is in {output}, with its card in {_CARD}.")


def _labelled(files: list[Path], reading: dict[str, Any]) -> "Corpus":
    from alner.corpus import Corpus, read
    from alner.corpus.nesting import with_flat_ones_marked

    unlabelled = []
    first = read(files[0], **reading)
    corpora = [first, *(read(path, **dict[str, Any](reading, language=first.language)) for path in files[1:])]
    corpora = with_flat_ones_marked(corpora)
    for path, corpus in zip(files, corpora, strict=True):
        if unchecked := sum(document.provenance.is_machine for document in corpus.documents):
            log.warning("%s: the spans of %s are a model's, and are not learnt.", path, counted(unchecked, "document"))
        elif not any(sentence.has_labels for sentence in corpus):
            unlabelled.append(path)
        if corpus.kind != corpora[0].kind:
            raise FileError(
                path, f"this holds {corpus.kind}, and {files[0]} {corpora[0].kind}. Give files of one kind."
            )
    if len(unlabelled) == len(files):
        raise FileError(files[0], "this has no labels. Give unlabelled text with --pool.")
    for path in unlabelled:
        log.warning("%s has no labels, so nothing is learnt from it. Give unlabelled text with --pool.", path)
    documents = (document for corpus in corpora for document in corpus.documents)
    numbered = (replace(document, id=str(number)) for number, document in enumerate(documents))
    labelled = Corpus(numbered, corpora[0].kind, corpora[0].language)
    labelled.splitting = corpora[0].splitting
    return labelled


def _terms(path: Path, labelled: "Corpus", options: dict[str, Any]) -> "Terms":
    """It is shown as it was read."""
    from alner.hints import read_terms
    from alner.hints.term_preview import preview

    with recommending("terms"):
        terms = read_terms(path, types=labelled.types, language=labelled.language, **options)
    print(*map(printable, f"{path}: {preview(terms, labelled, labelled.language)}".split("\n")), sep="\n")
    return terms.for_types(labelled.types)


def _tagger(name: str | None, language: str, encoder: str | None, device: str) -> "Tagger":
    from alner import registry
    from alner.taggers.arguments import parameters_of

    kind = registry.taggers.named(name or "frozen_transformer_crf", "--tagger")
    taken = parameters_of(kind)
    if encoder and "encoder" not in taken:
        raise AlnerError(f"The tagger {name} has no encoder. Leave out --encoder or --tagger.")
    given = {"language": language, "encoder": encoder, "device": device}
    return kind(**{key: value for key, value in given.items() if key in taken and value})


def _summary(model: "Tagger") -> str:
    from alner.certification.dial import described

    facts = model.facts
    lines = [f"Learnt {', '.join(model.fitted_tagset.types)} from {facts['labels']['sentences']:,} labelled sentences."]
    encoder = model.settings().get("encoder")
    lines.append(f"The language is {model.language}{f', and the encoder {encoder}' if encoder else ''}.")
    if score := facts.get("score"):
        basis = "the test set" if score["basis"] == "test" else f"{score['sentences']:,} held-out sentences"
        lines.append(
            f"F1 is {score['f1']:.3f} on {basis}, with a 95% interval of {score['low']:.3f} to {score['high']:.3f}."
        )
    elif "score_note" not in facts:
        lines.append("The labels are too few to hold some out for a score. Give --test to get one.")
    if setting := facts.get("setting"):
        lines.append(described(setting))
    if note := facts.get("score_note"):
        lines.append(note)
    lines.append(
        f"It tags {facts['tokens_per_second']:,.0f} tokens a second on one core, and takes {facts['megabytes']:.1f} MB."
    )
    return "\n".join(lines)
