"""The `alner` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated

import typer

from alner import registry
from alner.cli import project, user
from alner.cli.check import check
from alner.cli.convert import convert
from alner.cli.download import download
from alner.cli.evaluate import evaluate
from alner.cli.fit import fit
from alner.cli.package import package
from alner.cli.predict import predict
from alner.cli.report import report
from alner.cli.select import select
from alner.cli.serve import serve, worker
from alner.cli.train import train
from alner.cli.verify import verify
from alner.errors import plain_messages

app = typer.Typer(
    help="Batch active learning for named entities and other sequence labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(train)
for command in (fit, select, package, predict, evaluate, verify, check, convert, report, download, serve, worker):
    app.command()(command)
app.add_typer(project.app, name="project")
app.add_typer(user.app, name="user")


@app.callback()
def _add_plugins(
    plugin: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE.py", help="A Python file that registers your own parts. Also $ALNER_PLUGINS."),
    ] = None,
) -> None:
    with plain_messages():
        for path in plugin or ():
            registry.add_plugin(path)


def main() -> None:
    app(prog_name="alner")
