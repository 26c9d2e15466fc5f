"""`alner project hint` and `alner project terms`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import ColumnPerType, IdColumn, TermColumn, TypeColumn, printable, reads_files
from alner.cli.site import DATA, Data, Database, LlmModel, LlmUrl, operator, project_at
from alner.errors import AlnerError, counted
from alner.policy.hints import LLM_BUDGET

_OUTCOMES = {
    "added": "Added {}.",
    "added beside": "Added as {}, since another hint has its name. To take that one's place, give --replace.",
    "replaced": "Replaced {}.",
    "kept": "The project has this already, as {}.",
}


@reads_files
def hint(
    reading: dict[str, Any],
    name: str,
    terms: Annotated[Path | None, typer.Option(metavar="FILE", help="A list of names and patterns.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A Hugging Face tagger, a spaCy pipeline or an alner model.")
    ] = None,
    predictions: Annotated[Path | None, typer.Option(metavar="FILE", help="Another system's spans.")] = None,
    llm: Annotated[bool, typer.Option("--llm", help="Send sentences to the server's language model.")] = False,
    remove: Annotated[str | None, typer.Option(metavar="HINT", help="Drop the hint of this name.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Take the place of a hint of the same name. If not, both are kept.")
    ] = False,
    type_name: Annotated[str | None, typer.Option("--type", help="That of terms which have none.")] = None,
    type_map: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="THEIRS=OURS", help="Such as PER=Person. Give one for each type."),
    ] = None,
    add_types: Annotated[
        bool, typer.Option("--add-types", help="Add the list's types that the project lacks.")
    ] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Only show how the list is read.")] = False,
    term_column: TermColumn = None,
    type_column: TypeColumn = None,
    id_column: IdColumn = None,
    column_per_type: ColumnPerType = False,
    budget: Annotated[int, typer.Option(min=1, help="The most sentences to send to the language model.")] = LLM_BUDGET,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask before a list is used, or sentences are sent.")
    ] = False,
    data: Data = DATA,
    database: Database = None,
    llm_url: LlmUrl = None,
    llm_model: LlmModel = None,
) -> None:
    """Give a project what you know already, and show how its hints are doing."""
    with project_at(name, data, database, (llm_url, llm_model)) as (site, project):
        from alner.server.models import hint_sources, hints

        if sum(map(bool, (terms, model, predictions, llm, remove))) > 1:
            raise AlnerError("Give one of --terms, --model, --predictions, --llm and --remove at a time.")
        if type_map and not (terms or model or predictions):
            raise AlnerError("--map goes with --terms, --model or --predictions. To change a map, give the hint again.")
        if (type_name or add_types or preview) and not terms:
            raise AlnerError("--type, --add-types and --preview go with --terms. For another hint's types, give --map.")
        if replace and not (terms or model or predictions):
            raise AlnerError("--replace goes with --terms, --model or --predictions.")
        target = hint_sources.Target(project.id, operator(), _pairs(type_map), needs_types=True, replace=replace)
        stored = None
        if terms:
            options: dict[str, Any] = {key: reading[key] for key in ("encoding", "sheet") if key in reading}
            options |= {"type": type_name, "term_column": term_column, "type_column": type_column}
            options |= {"id_column": id_column, "column_per_type": column_per_type}
            listed = hint_sources.terms_for(site, project.id, terms, terms.name, options)
            print(*map(printable, str(hint_sources.preview_of(site, project.id, listed)).split("\n")), sep="\n")
            if preview:
                return
            if not yes and sys.stdin.isatty():
                typer.confirm("Use this list?", default=True, abort=True)
            stored = hint_sources.store_terms(site, target, listed, add_types)
        elif model:
            stored = hint_sources.add_model(site, target, model)
        elif predictions:
            stored = hint_sources.add_predictions(site, target, predictions, predictions.name, reading)
        elif llm:
            host = hints.require_llm(site).host
            if not yes and sys.stdin.isatty():
                sent = f"Up to {budget:,} sentences of the text, the guidelines and some labels"
                typer.confirm(f"{sent} will be sent to {host}. Go on?", abort=True)
            stored = hints.add_language_model(site, project.id, operator(), host, budget)
        elif remove:
            hints.remove(site, project.id, operator(), hints.number_of(site, project.id, remove))
        if stored:
            print(_OUTCOMES[stored.outcome].format(stored.name))
        with site.reading() as db:
            print("\n".join(map(_in_words, hints.described(db, project.id))) or "The project has no hints.")


def terms(
    name: str, output: Annotated[Path, typer.Option("--output", "-o")], data: Data = DATA, database: Database = None
) -> None:
    """Write the names that people have marked, as a list of terms."""
    from alner.storage import own_outputs

    with project_at(name, data, database) as (site, project), own_outputs("project terms", output, of=project.uid):
        from alner.server.models import hint_sources

        hint_sources.export_terms(site, project.id, operator(), output)


def _pairs(given: list[str] | None) -> dict[str, str | None] | None:
    if malformed := [pair for pair in given or () if "=" not in pair]:
        raise AlnerError(f"{malformed[0]!r} maps no type. Write it as THEIRS=OURS, such as --map PER=Person.")
    return {theirs: ours or None for theirs, ours in (pair.split("=", 1) for pair in given)} if given else None


def _in_words(about: dict[str, Any]) -> str:
    lines = [f"{about['name']} ({about['kind'].replace('_', ' ')})"]
    lines += [f"  {theirs or '(no type)'}: {ours or 'ignored'}" for theirs, ours in about["types"].items()]
    if about["host"]:
        lines.append(f"  Up to {about['budget']:,} sentences are sent to {about['host']}.")
    lines += [f"  {what}: {count:,}" for what, count in about["counts"].items()]
    if (report := about["report"]) is None:
        return "\n".join([*lines, "  The worker has not tried it yet."])
    if "sentences" in report:
        lines.append(f"  {counted(report['matches'], 'span')} in {counted(report['sentences'], 'sentence')}")
    if shares := [f"{name} {report[name]:.2f}" for name in ("precision", "recall") if report.get(name) is not None]:
        lines.append(f"  {' and '.join(shares)} on {counted(report['labelled'], 'labelled sentence')}")
    return "\n".join([*lines, *([f"  {report['problem']}"] if report["problem"] else [])])
