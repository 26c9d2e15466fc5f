import json
import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli import finishing, model_versions, repair
from alner.cli.hint import hint, terms
from alner.cli.options import Key, Numbered, To, ToScheme, printable, reads_files, redaction_for
from alner.cli.site import DATA, Data, Database, SiteEncoder, operator, project_at, site_at
from alner.errors import AlnerError, counted

log = logging.getLogger(__name__)
app = typer.Typer(help="Projects of the annotation environment. The server may be running.", no_args_is_help=True)

Output = Annotated[Path, typer.Option("--output", "-o")]
Changes = Annotated[list[str] | None, typer.Argument(metavar="[SETTING=VALUE]...", help="Such as overlap=0.1")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]


@app.command()
def create(
    name: str,
    changes: Changes = None,
    types: Annotated[str, typer.Option(help="Separated by commas.")] = "",
    plain: Annotated[bool, typer.Option("--plain", help="All documents are annotated, and no model chooses.")] = False,
    language: Annotated[str, typer.Option(help="A code such as de. auto finds it from the first text.")] = "auto",
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Make a project."""
    with site_at(data, database) as site:
        from alner.server.projects import lifecycle
        from alner.server.projects.settings import checked

        settings = _settings(changes)
        fields: dict[str, Any] = {"name": name, "kind": "plain" if plain else "active", "types": _listed(types)}
        fields |= {"language": settings.pop("language", language), "settings": settings}
        lifecycle.create(site.open(), checked(lifecycle.NewProject, fields), operator())


@app.command()
@reads_files
def add(
    reading: dict[str, Any],
    name: str,
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A file or folder, in any format.")],
    labels: Annotated[bool, typer.Option(help="Import those that the input has.")] = True,
    again: Annotated[bool, typer.Option("--again", help="Also add text that the project has already.")] = False,
    update: Annotated[bool, typer.Option("--update", help="Replace the labels of text that has some.")] = False,
    dry_run: repair.DryRun = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Add text. Of text that the project has already, only the labels are taken."""
    with project_at(name, data, database) as (site, project):
        from alner.corpus.reading import Reading
        from alner.server.text import uploads

        given = Reading(source, uploads.read_options(project, reading, labels))
        on_repeats: uploads.OnRepeats = "add" if again else "update" if update else "merge"
        added = uploads.add_text(site, project.id, operator(), source.name, given, labels, on_repeats, dry_run)
        for warning in added["warnings"]:
            log.warning("%s", warning)
    for line in added["changed"]:
        print(printable(line))
    if added["updated"]:
        print(f"{'Would update' if dry_run else 'Updated'} the labels of {counted(added['updated'], 'item')}.")
    sentences, documents = counted(added["sentences"], "sentence"), counted(added["documents"], "document")
    verb = "Would add" if dry_run else "Added"
    if added["repeated"]:
        print(f"{verb} {sentences} in {documents}, and the labels of {counted(added['labelled'], 'sentence')}")
    else:
        print(f"{verb} {sentences}, {added['labelled']:,} of them labelled, in {documents}")
    if added["change"]:
        print(f"The project's language is {added['language']}. To take this back, undo change {added['change']}.")


@app.command()
def start_from(name: str, model_dir: Path, data: Data = DATA, database: Database = None) -> None:
    """Let a saved model select and suggest at once, and later fits build on it. Its types are added."""
    with project_at(name, data, database) as (site, project):
        from alner.server.models import initial_model
        from alner.server.store import models

        folder = model_dir / "model" if (model_dir / "model").is_dir() else model_dir
        with models.zipped(folder) if folder.is_dir() else folder.open("rb") as file:
            initial_model.start_from(site, project.id, operator(), file)


@app.command("set")
def change(name: str, changes: Changes = None, data: Data = DATA, database: Database = None) -> None:
    """Change settings. `alner project show` lists them."""
    with project_at(name, data, database) as (site, project):
        from alner.server.projects import updates
        from alner.server.projects.settings import checked

        settings = _settings(changes)
        change = {"language": settings.pop("language", None), "settings": settings}
        updates.apply(site, project.id, operator(), checked(updates.ProjectChange, change))


@app.command()
def assign(
    name: str,
    users: list[str],
    remove: Annotated[bool, typer.Option("--remove", help="Take them off the project.")] = False,
    role: Annotated[str | None, typer.Option(help="annotator, reviewer or lead. New people are annotators.")] = None,
    namesakes: Annotated[
        bool, typer.Option("--namesakes", help="They are not the people of these names in the restored backup.")
    ] = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Let people annotate, review or lead."""
    with project_at(name, data, database) as (site, project):
        from alner.server.projects import former_members, updates
        from alner.server.projects.settings import checked
        from alner.server.store.accounts import user_named

        change = checked(
            updates.ProjectChange,
            {"unassign": users} if remove else {"assign": users, "roles": dict.fromkeys(users, role) if role else {}},
        )
        with site.reading() as db:
            accounts = sorted({user_named(db, user).name for user in users})
            in_backup = [user for user in accounts if user in former_members.undecided(db, project) and not remove]
        for user in accounts if namesakes else filter(_is_said_to_be_another, in_backup):
            apart = former_members.set_apart(site, project.id, operator(), user)
            print(f"The work of {user} in the backup is kept under the name {apart}.")
        updates.apply(site, project.id, operator(), change)


@app.command("type")
def change_types(
    name: str,
    type_name: Annotated[str, typer.Argument(metavar="TYPE")],
    former: Annotated[str | None, typer.Option("--was", help="Rename this one.")] = None,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Add a type, or rename one."""
    with project_at(name, data, database) as (site, project):
        from alner.server.projects import updates

        updates.change_types(site, project.id, operator(), type_name, former)


@app.command("list")
def list_projects(data: Data = DATA, database: Database = None) -> None:
    """Show the projects."""
    with site_at(data, database, must_exist=True) as site, site.open().reading() as db:
        from alner.server.store.tables import Project

        for project in db.query(Project).where(Project.state != "building").order_by(Project.name):
            print(project.name, project.kind, f"{project.rows:,} sentences", project.state, sep="\t")


@app.command()
def show(name: str, data: Data = DATA, database: Database = None) -> None:
    """Print a project's settings, progress and agreement as JSON."""
    with project_at(name, data, database) as (site, project), site.reading() as db:
        from alner.server.labels import agreement
        from alner.server.projects import progress

        pairs = {"agreement": agreement.agreement(site, project)["pairs"]}
        print(json.dumps(progress.description(db, project) | progress.status(db, project) | pairs, indent=2))


@app.command()
def export(
    name: str,
    output: Output,
    to: To = None,
    to_scheme: ToScheme = "IOB2",
    data: Data = DATA,
    database: Database = None,
    annotator: Annotated[str | None, typer.Option(help="Only this person's labels.")] = None,
    each_version: Annotated[bool, typer.Option("--each-version", help="What each annotator said.")] = False,
    whole: Annotated[
        bool, typer.Option("--whole", help="Every document, with a model's labels where nobody has read.")
    ] = False,
    numbered: Numbered = False,
    key: Key = None,
    encoder: SiteEncoder = None,
) -> None:
    """Write the finished annotations."""
    from alner.storage import own_outputs

    with (
        project_at(name, data, database) as (site, project),
        own_outputs("project export", output, key, of=project.uid),
    ):
        from alner.server.labels import exports

        redaction = redaction_for(to, output, numbered, key)
        options = to, to_scheme, annotator, each_version, whole, redaction
        exports.export(replace(site, encoder=encoder), project.id, operator(), output, *options)


@app.command()
def history(name: str, output: Output, data: Data = DATA, database: Database = None) -> None:
    """Write every answer that was ever given, as CSV."""
    from alner.storage import own_outputs

    with project_at(name, data, database) as (site, project), own_outputs("project history", output, of=project.uid):
        from alner.server.labels import exports

        exports.export_history(site, project.id, operator(), output)


@app.command()
def model(
    name: str,
    output: Output,
    version: Annotated[
        int | None, typer.Option(min=1, max=model_versions.LAST, help="A production model that `models` lists.")
    ] = None,
    to: Annotated[str, typer.Option(help="For a version: model, wheel or huggingface.")] = "model",
    encoder: SiteEncoder = None,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Write the model at work, or a version of the production models, into a new folder."""
    if version is not None:
        model_versions.fetch(name, version, to, output, data, database, encoder)
        return
    with project_at(name, data, database) as (site, project):
        from alner.policy.final_models import WARNING
        from alner.server.labels import exports
        from alner.server.models import freshness
        from alner.server.store import models
        from alner.storage import new_folder

        if to != "model":
            raise AlnerError("--to is for a production model. Give its --version too.")
        with new_folder(output) as folder:
            models.unpack_stored(site, exports.model_to_export(site, project.id, operator()), folder)
        with site.reading() as db:
            for warning in (WARNING, *freshness.warnings(db, project)):
                log.warning("%s", warning)


@app.command()
def backup(name: str, output: Output, data: Data = DATA, database: Database = None) -> None:
    """Write all of a project as one zip."""
    from alner.storage import own_outputs

    with project_at(name, data, database) as (site, project), own_outputs("project backup", output, of=project.uid):
        from alner.server.projects import backup

        backup.back_up(site, project.id, operator(), output)


@app.command()
def restore(
    file: Path,
    name: Annotated[str | None, typer.Option(help="If not its own.")] = None,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Make a project from a backup. Nobody is assigned to it."""
    with site_at(data, database) as site:
        from alner.server.projects import backup, lifecycle

        restored = backup.restore(site.open(), file, operator(), name)
        with site.reading() as db:
            former = lifecycle.named(db, restored.name).former_members or {}
    print(f"Restored {restored.name}")
    if people := [f"{user} ({role})" for user, role in sorted(former.items()) if role]:
        print(f"Nobody is assigned yet. The backup had {', '.join(people)}. Use `alner project assign`, or Settings.")


@app.command()
def copy(name: str, new_name: str, data: Data = DATA, database: Database = None) -> None:
    """Copy a project with its answers, its people and its production models."""
    with project_at(name, data, database) as (site, project):
        from alner.server.projects import backup

        backup.copy(site, project.id, operator(), new_name)


@app.command()
def reset(name: str, data: Data = DATA, database: Database = None) -> None:
    """Start again. People's answers are kept as history, and the production models stay."""
    with project_at(name, data, database) as (site, project):
        from alner.server.labels import retractions

        done = retractions.reset(site, project.id, operator())
    print(f"The project starts afresh. That is change {done['change']}, which `alner project undo` takes back.")


@app.command()
def delete(
    name: str,
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back.")] = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Put a project out of everybody's reach. All of it is kept."""
    with project_at(name, data, database) as (site, project):
        from alner.server.projects import lifecycle

        lifecycle.set_deleted(site, project.id, operator(), not undo)


@app.command()
def purge(name: str, document: str, yes: Yes = False, data: Data = DATA, database: Database = None) -> None:
    """Erase a document for good, with its answers, the caches and all models, here and in the project's copies."""
    with project_at(name, data, database) as (site, project):
        from alner.server.projects import purge

        for holder, count in purge.versions_to_purge(site, project.id, document).items():
            erased = counted(count, "production model")
            print(f"This also erases {erased} of {holder}, since models hold words of their texts.", flush=True)
        if not yes and sys.stdin.isatty():
            typer.confirm("This cannot be undone. Go on?", abort=True)
        twins = purge.twins(site, project.id, document)
        projects = purge.purge(site, project.id, operator(), document)
    print(f"Erased it from {', '.join(projects)}. Earlier backups, exports and downloaded models still hold it.")
    if twins:
        print(f"It is also in {', '.join(twins)}, which had it restored or uploaded apart. Purge it there too.")


for command in (model_versions.models, finishing.finish, finishing.certificate, hint, terms, *repair.COMMANDS):
    app.command()(command)


def _is_said_to_be_another(user: str) -> bool:
    """At a terminal, ask about a name from a backup. A script says so with --namesakes."""
    question = f"The restored backup has a {user}, whose answers and drafts this account gets. Is it the same person?"
    return sys.stdin.isatty() and not typer.confirm(question, default=None)


def _listed(text: str) -> list[str]:
    return [part for part in map(str.strip, text.split(",")) if part]


def _settings(changes: list[str] | None) -> dict[str, Any]:
    if malformed := [change for change in changes or () if "=" not in change]:
        raise AlnerError(f"{malformed[0]!r} is no setting. Write it as name=value, such as overlap=0.1.")
    pairs = (change.split("=", 1) for change in changes or ())
    return {key: _listed(value) if key == "examples" else value for key, value in pairs}
