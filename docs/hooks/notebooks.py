"""A hook for MkDocs that runs each notebook, and makes a page of it with its tables and plots."""

import tempfile
from pathlib import Path

import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from nbconvert import MarkdownExporter
from nbconvert.preprocessors import ExecutePreprocessor

NOTEBOOKS = Path(__file__).resolve().parents[2] / "notebooks"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        page, resources = MarkdownExporter().from_notebook_node(_run(path), {"output_files_dir": path.stem})
        made = {f"{path.stem}.md": page, **resources["outputs"]}
        for name, content in made.items():
            files.append(File.generated(config, f"notebooks/{name}", content=content))
    return files


def _run(path: Path) -> nbformat.NotebookNode:
    """It runs in a folder of its own. A sweep's running commentary is left out."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        ExecutePreprocessor(timeout=None).preprocess(notebook, {"metadata": {"path": folder}})
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [_plain(output) for output in cell.outputs if _is_result(output, cell.source)]
    return notebook


def _is_result(output: nbformat.NotebookNode, source: str) -> bool:
    if output.output_type == "stream":
        return "print(" in source
    return output.output_type == "execute_result" or "image/png" in output.data


def _plain(output: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """The theme styles only a table without a class."""
    if "text/html" in output.get("data", {}):
        output.data["text/html"] = output.data["text/html"].replace(' border="1" class="dataframe"', "")
    return output
