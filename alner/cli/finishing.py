"""The commands of `alner project` that finish a collection."""

from pathlib import Path
from typing import Annotated

import typer

from alner.cli.site import DATA, Data, Database, operator, project_at
from alner.errors import AlnerError


def finish(
    name: str,
    recall: Annotated[float | None, typer.Option(help="The least share of the entities to find, such as 0.98.")] = None,
    precision: Annotated[
        float | None, typer.Option(help="The least share of the spans that are exactly right.")
    ] = None,
    measure: Annotated[str | None, typer.Option(help="exact, which is the default; or masked for a redaction.")] = None,
    types: Annotated[str, typer.Option(help="Only these count. Separate them by commas.")] = "",
    remove: Annotated[bool, typer.Option("--remove", help="Take the goal away.")] = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Set a goal for a project's whole text, or change some parts of it. `alner project show` reports on it."""
    with project_at(name, data, database) as (site, project):
        from alner.server.projects import goals
        from alner.server.projects.settings import checked

        named = [part for part in map(str.strip, types.split(",")) if part]
        given = {
            "recall": recall,
            "precision": precision,
            "measure": measure and measure.lower(),
            "types": named or None,
        }
        with site.reading() as db:
            earlier = (goals.described(db, project) or {}).get("goal", {})
        fields = earlier | {name: value for name, value in given.items() if value is not None}
        if not remove and "recall" not in fields:
            raise AlnerError("Give --recall, such as --recall 0.98.")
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
