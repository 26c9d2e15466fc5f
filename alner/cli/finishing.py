"""The commands of `alner project` that finish a collection."""

from pathlib import Path
from typing import Annotated

import typer

from alner.cli.options import Measure
from alner.cli.site import DATA, Data, Database, operator, project_at
from alner.errors import AlnerError


def finish(
    name: str,
    recall: Annotated[float | None, typer.Option(help="The least share of the entities to find, such as 0.98.")] = None,
    precision: Annotated[
        float | None, typer.Option(help="The least share of the spans that are exactly right.")
    ] = None,
    measure: Measure = "exact",
    types: Annotated[str, typer.Option(help="Only these count. Separate them by commas.")] = "",
    remove: Annotated[bool, typer.Option("--remove", help="Take the goal away.")] = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Set a goal for the whole of a project's text. `alner project show` reports on it."""
    with project_at(name, data, database) as (site, project):
        from alner.server.projects import goals
        from alner.server.projects.settings import checked

        if remove == (recall is not None):
            raise AlnerError("Give --recall, such as --recall 0.98, or else --remove.")
        named = [part for part in map(str.strip, types.split(",")) if part]
        fields = {"recall": recall, "precision": precision, "measure": measure.lower(), "types": named}
        goals.set_goal(site, project.id, operator(), None if remove else checked(goals.Wanted, fields))
        with site.reading() as db:
            found = goals.described(db, project)
    print(f"The goal is {found['in_words']}, at 95% confidence." if found else "The project has no goal.")


def certificate(
    name: str,
    output: Annotated[Path, typer.Option("--output", "-o", help="A page if it ends in .html, and otherwise JSON.")],
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Write the certificate of a project whose goal is reached. It is for `export --whole`."""
    from alner.storage import own_outputs

    with (
        project_at(name, data, database) as (site, project),
        own_outputs("project certificate", output, of=project.uid),
    ):
        from alner.server.labels import whole

        whole.export_certificate(site, project.id, operator(), output)
