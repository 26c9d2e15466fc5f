"""Copies of alner's own modules for a package, under that package's name."""

import ast
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
ENTRY = Path("runtime", "installed.py")

_IMPORT = re.compile(r"^(\s*from) alner\b", re.MULTILINE)


def vendored(package: str) -> dict[str, str]:
    """Give the source of `ENTRY` and of all that it imports from alner, by their paths in the dotted `package`.

    Under a name of their own, they can be installed beside any alner and any other packaged model.
    """
    sources = _sources()
    folders = {folder / "__init__.py": "" for path in sources for folder in path.parents}
    home = Path(*package.split("."))
    return {(home / path).as_posix(): _IMPORT.sub(rf"\1 {package}", text) for path, text in (folders | sources).items()}


@cache
def libraries() -> dict[str, str]:
    """Give the libraries that those modules import at their top: for each name to import, the name to install."""
    modules: set[str] = set()
    for source in _sources().values():
        for statement in ast.parse(source).body:
            if isinstance(statement, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom):
                modules.add((statement.module or "").partition(".")[0])
    distributions = packages_distributions()
    return {module: distributions[module][0] for module in sorted(modules - sys.stdlib_module_names - {"alner"})}


def _sources() -> dict[Path, str]:
    sources: dict[Path, str] = {}
    waiting = [ENTRY]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources[path] = (ROOT / path).read_text("utf-8")
            waiting += _imported(sources[path])
    return sources


def _imported(source: str) -> Iterator[Path]:
    """The files of alner that a module imports at its top."""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and (parts := (statement.module or "").split("."))[0] == "alner":
            path = Path(*parts[1:])
            if (ROOT / path).is_dir():
                yield from (path / f"{alias.name}.py" for alias in statement.names)
            else:
                yield path.with_suffix(".py")
