"""The commands of `alner project` that find and repair labels."""

import json
from collections import Counter
from datetime import datetime
from typing import Annotated, Any

import typer

from alner.cli.options import AsJson, printable
from alner.cli.site import DATA, Data, Database, operator, project_at
from alner.errors import AlnerError, counted

DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")]
Since = Annotated[
    datetime | None,
    typer.Option(
        formats=["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"],
        metavar="TIME",
        help="In local time, as 2026-05-31T14:00.",
    ),
]


def find(
    name: str,
    text: Annotated[str, typer.Argument(help="Whole words, in any letter case. End with * for a word's start.")] = "",
    type_name: Annotated[str | None, typer.Option("--type")] = None,
    annotator: str | None = None,
    source: Annotated[str | None, typer.Option(help="person, suggestion, self_tagged or imported")] = None,
    since: Since = None,
    until: Since = None,
    comment: Annotated[str, typer.Option(help="Words of a comment, or * for any.")] = "",
    exact: Annotated[bool, typer.Option("--exact", help="Only spans that are just these words.")] = False,
    what: Annotated[str, typer.Option("--in", help="spans, unmarked, items, skips, settled or unlabelled")] = "spans",
    as_json: AsJson = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """List labelled spans in their context, one a line."""
    with project_at(name, data, database) as (site, project):
        from alner.server.labels import search
        from alner.server.projects.settings import checked
        from alner.server.text import unlabelled

        if what == "unlabelled":
            if any((type_name, annotator, source, since, until, comment, exact)):
                raise AlnerError("Unlabelled text is searched by its words alone. Leave out the filters.")
            hits = list(unlabelled.all_unlabelled(site, project, text))
        else:
            times = {"since": since and since.timestamp(), "until": until and until.timestamp()}
            fields = {"type": type_name, "annotator": annotator, "source": source, "comment": comment, "exact": exact}
            wanted = checked(search.Search, {"text": text, "find": what} | fields | times)
            hits = search.hits(site, project, wanted)["hits"]
    print(json.dumps(hits, indent=2) if as_json else "\n".join(map(_line, hits)) or "Nothing was found.")


def relabel(
    name: str,
    text: Annotated[str, typer.Argument(help="A name with its punctuation. Letter case counts only in an acronym.")],
    from_type: Annotated[str | None, typer.Option("--from", help="Only the spans of this type.")] = None,
    to: Annotated[str | None, typer.Option(help="The new type.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the spans.")] = False,
    unmarked: Annotated[bool, typer.Option("--unmarked", help="Mark the occurrences that are no span.")] = False,
    dry_run: DryRun = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Change the type of every span that is a mention, remove those spans, or mark its unmarked occurrences."""
    with project_at(name, data, database) as (site, project):
        from alner.server.labels import edits, search
        from alner.server.projects.settings import checked

        if remove == bool(to) or (unmarked and (remove or from_type)) or not text.strip():
            raise AlnerError("Give a mention, and either --to TYPE or --remove. With --unmarked, give only --to.")
        wanted = {"text": text, "type": from_type, "exact": True, "find": "unmarked" if unmarked else "spans"}
        found = search.hits(site, project, checked(search.Search, wanted))
        if others := found["other_spellings"]:
            print(f"Other spellings stay as they are, unless you name them: {', '.join(map(printable, others))}")
        if not (hits := found["hits"]):
            raise AlnerError(
                f"Nothing fits {text!r}, so nothing was changed. `alner project find` shows what there is."
            )
        action = "mark" if unmarked else "remove" if remove else "retype"
        change = checked(edits.Relabelling, {"action": action, "type": to, "hits": hits, "preview": dry_run})
        done = edits.relabel(site, project.id, operator(), change)
    for each in done["left_out"]:
        print(f"Left out, since {each['reason']}: {_line(hits[each['index']])}")
    left_out = {each["index"] for each in done["left_out"]}
    spellings = Counter(" ".join(hit["text"].split()) for index, hit in enumerate(hits) if index not in left_out)
    for spelling, times in spellings.most_common():
        if spelling.casefold() != " ".join(text.split()).casefold():
            print(f"This includes {counted(times, 'span')} with the text {printable(spelling)}")
    _report(done, f"{counted(done['changed'], 'span')} {'would be ' * dry_run}changed.")


def withdraw(
    name: str,
    annotator: Annotated[str, typer.Option()],
    since: Since = None,
    dry_run: DryRun = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Withdraw a person's answers. Other answers to those items hold again, and the rest are asked again."""
    with project_at(name, data, database) as (site, project):
        from alner.server.labels import retractions

        done = retractions.withdraw(site, project.id, operator(), annotator, since.timestamp() if since else 0, dry_run)
    items = f"{counted(done['items'], 'item')}, {done['audit']:,} of them in the audit"
    _report(
        done,
        f"{'Would withdraw' if dry_run else 'Withdrew'} the answers to {items}. To ask again: {done['asked_again']:,}.",
    )


def remove_type(
    name: str,
    type_name: Annotated[str, typer.Argument(metavar="TYPE")],
    into: Annotated[str | None, typer.Option(help="Merge it into this type, and keep its spans.")] = None,
    dry_run: DryRun = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Remove a type with its spans, or merge it into another."""
    with project_at(name, data, database) as (site, project):
        from alner.server.labels import retractions

        done = retractions.remove_type(site, project.id, operator(), type_name, into, dry_run)
    _report(done, f"{counted(done['spans'], 'span')} {'would be ' * dry_run}{'changed' if into else 'removed'}.")


def take_out(
    name: str,
    upload: Annotated[int, typer.Argument(help="Its number, which `alner project show` gives.")],
    dry_run: DryRun = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Take an upload out of a project, with the answers to its text. Nothing is erased."""
    with project_at(name, data, database) as (site, project):
        from alner.server.labels import retractions

        done = retractions.take_out(site, project.id, operator(), upload, dry_run)
    sentences = f"{counted(done['sentences'], 'sentence')}, {done['labelled']:,} of them labelled"
    _report(done, f"{'Would take' if dry_run else 'Took'} out {sentences}.")


def reopen(
    name: str,
    items: Annotated[list[int], typer.Argument(help="Their numbers, as from `alner project find --in settled`.")],
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Withdraw the settlements of some items."""
    with project_at(name, data, database) as (site, project):
        from alner.server.labels import retractions

        done = retractions.reopen(site, project.id, operator(), items)
    _report(done, f"Reopened {counted(done['items'], 'item')}.")


def changes(name: str, as_json: AsJson = False, data: Data = DATA, database: Database = None) -> None:
    """List the changes that can be undone or redone, the newest first."""
    with project_at(name, data, database) as (site, project), site.reading() as db:
        from alner.server.labels.undo import listed

        found = listed(db, project, with_undone=True)
    lines = []
    for each in found:
        undone = f" (undone by change {each['undone_by']})" if each["undone_by"] else ""
        what = printable(f"{each['user']} {each['what']}{undone}")
        lines.append(f"{each['number']}\t{datetime.fromtimestamp(each['time']):%Y-%m-%d %H:%M}\t{what}")
    print(json.dumps(found, indent=2) if as_json else "\n".join(lines) or "There is no change.")


def undo(
    name: str,
    change: Annotated[int | None, typer.Argument(help="Its number, which `alner project changes` gives.")] = None,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Undo any change by its number; or else the last one that has changed labels. To undo an undo is to redo."""
    with project_at(name, data, database) as (site, project):
        from alner.server.labels.undo import undo

        done = undo(site, project.id, operator(), change)
    print(f"{done['message']} That is change {done['change']}.")


COMMANDS = (find, relabel, withdraw, remove_type, take_out, reopen, changes, undo)


def _line(hit: dict[str, Any]) -> str:
    place = f"item {hit['item']}" if "item" in hit else hit["document"]
    context = f"{hit['before']}[{hit['text']}]{hit.get('type') or ''}{hit['after']}"
    return "\t".join(printable(" ".join(cell.split())) for cell in (place, hit.get("annotator", ""), context))


def _report(done: dict[str, Any], what: str) -> None:
    print(
        what + (f" That is change {done['change']}, which `alner project undo` takes back." if done["change"] else "")
    )
