from pathlib import Path
from typing import Annotated

import typer

from alner.errors import FileError, plain_messages

_TABLES = {".tex": "latex", ".md": "markdown"}


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="RUN_OR_SWEEP_DIR...")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML page.")] = Path("report.html"),
    baseline: Annotated[
        str | None, typer.Option(help="Part of a strategy's name. By default, random sampling.")
    ] = None,
    target: Annotated[
        float | None, typer.Option(help="The F1 to compare costs at. By default, the best that all reach.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="Of cost. By default, that of the runs' budget.")] = None,
    figures: Annotated[Path | None, typer.Option(help="A folder for the figures as files.")] = None,
    figure_format: Annotated[str, typer.Option("--format", help="Of those: pdf, svg or png.")] = "pdf",
    table: Annotated[Path | None, typer.Option(help="A file for the table of results: .tex or .md.")] = None,
) -> None:
    """Compare runs on one self-contained page."""
    from alner.analysis import load_runs, results_table
    from alner.analysis.ranks import rankable
    from alner.analysis.report import write_report
    from alner.storage import own_outputs, write_text

    with plain_messages():
        if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
            raise FileError(output, "the report is a page. Give the name of a file that ends in .html.")
        if table and table.suffix.lower() not in _TABLES:
            raise FileError(table, "the table is LaTeX or Markdown. End the name in .tex or .md.")
    with plain_messages(), own_outputs("report", output, table, within=figures):
        runs = load_runs(*folders)
        verdicts = write_report(
            runs, output, unit=unit, baseline=baseline, target=target, figures_to=figures, figure_format=figure_format
        )
        groups, left_out = runs.comparable()
        if table:
            tabled, form = runs if rankable(runs) else groups[0], _TABLES[table.suffix.lower()]
            write_text(table, results_table(tabled, form, unit=unit, baseline=baseline, target=target))
    for run, reason in left_out.items():
        print(f"{run.path} is left out, since {reason}.")
    print(*verdicts, f"The report is in {output}", sep="\n")
