"""The `alner` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import typer

from alner.cli import project, user
from alner.cli.check import check
from alner.cli.convert import convert
from alner.cli.download import download
from alner.cli.evaluate import evaluate
from alner.cli.predict import predict
from alner.cli.report import report
from alner.cli.serve import serve, worker
from alner.cli.train import train

app = typer.Typer(
    help="Batch active learning for named entities and other sequence labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(train)
for command in (predict, evaluate, check, convert, report, download, serve, worker):
    app.command()(command)
app.add_typer(project.app, name="project")
app.add_typer(user.app, name="user")


def main() -> None:
    app(prog_name="alner")
