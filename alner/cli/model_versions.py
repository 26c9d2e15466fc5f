"""The commands for the versions of a project's production models."""

import logging
import shutil
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.site import DATA, Data, Database, operator, project_at, site_at
from alner.errors import AlnerError, require_choice

log = logging.getLogger(__name__)

LAST = (1 << 31) - 1
"""The highest number that a version can have."""

_HEADINGS = ("version", "trained", "kind", "tagger", "encoder", "sentences", "clock", "F1", "wheel", "state")


def models(
    name: str,
    delete: Annotated[
        int | None, typer.Option(min=1, max=LAST, metavar="VERSION", help="Delete this one for good.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Show the production models that were kept. `alner project model NAME --version N -o DIR` fetches one."""
    with project_at(name, data, database) as (site, project):
        from alner.server.models import final_models

        if delete is not None:
            if not yes and sys.stdin.isatty():
                typer.confirm(f"Deleting version {delete} cannot be undone. Go on?", abort=True)
            final_models.delete_version(site, project.id, operator(), delete)
            print(f"Deleted version {delete}.")
            return
        with site.reading() as db:
            versions = final_models.described(db, project)["versions"]
    if not versions:
        print("There is no production model yet. Train one under Results.")
        return
    rows = [_HEADINGS, *map(_row, versions)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def fetch(
    name: str, version: int, form: str, output: Path, data: Path, database: str | None, encoder: str | None
) -> None:
    """Write a version into a new folder, in one of the forms in which the page offers it."""
    with site_at(data, database, encoder, must_exist=True) as site:
        from alner.server.models import final_models, packages
        from alner.server.projects import lifecycle
        from alner.server.worker import packaging
        from alner.storage import new_folder

        require_choice("--to", form, ("model", "wheel", "huggingface"))
        with site.open().reading() as db:
            project = lifecycle.named(db, name)
            model = final_models.required(db, project.id, version)
        if form not in (forms := final_models.forms_of(model)):
            raise AlnerError(f"Version {version} is a {model.tagger} model. Give --to {' or '.join(forms)}.")
        with new_folder(output) as folder, tempfile.TemporaryDirectory(dir=site.scratch) as scratch:
            file = Path(scratch) / "model.zip"
            warnings = packaging.write(site, project.id, operator(), file, version, form)
            if form == "wheel":
                shutil.move(file, folder / f"{packages.wheel_stem(project, model)}-py3-none-any.whl")
            else:
                shutil.unpack_archive(file, folder)
        for warning in warnings:
            log.warning("%s", warning)
    print(f"Wrote version {version} into {output}.")


def _row(about: dict[str, Any]) -> tuple[str, ...]:
    score = about.get("score")
    return (
        str(about["version"]),
        f"{datetime.fromtimestamp(about['time']).astimezone():%Y-%m-%d %H:%M}",
        about["kind"],
        about["tagger"] + (f" from {about['teacher']}" if "teacher" in about else ""),
        about["encoder"] or "-",
        f"{about['labels']['sentences']:,}",
        str(about["clock"]),
        f"{score['f1']:.2f} ({score['low']:.2f} to {score['high']:.2f})" if score else "-",
        about["package"] or "-",
        " ".join(about["why_outdated"]) or "current",
    )
