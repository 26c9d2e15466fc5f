"""Hashes of the code from outside alner that a run uses, lest its results be taken for those of other code."""

import ast
import hashlib
import inspect
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from alner import registry
from alner.settings.parts import constructor_of
from alner.settings.schema import PARTS, Settings


def code_hashes(settings: Settings) -> dict[str, str]:
    """Return a hash for each module that defines an outside part of the run, and for what it imports of the user's own.

    Of a script, only the part's class counts, since the rest is what starts the run. A class that was typed into a
    notebook has no source to hash.
    """
    hashes = {}
    for part in _parts(settings):
        for definition in getattr(part, "__mro__", [part]):
            module = getattr(definition, "__module__", None) or "builtins"
            if module == "__main__":
                with suppress(OSError, TypeError):
                    hashes[registry.target_of(definition)] = _hash(inspect.getsource(definition).encode())
            elif definition is part or not _is_installed(module) or _package(module) == _package(part.__module__):
                hashes |= {name: _hash(path.read_bytes()) for name, path in _modules_from(module).items()}
    return dict(sorted(hashes.items()))


def _parts(settings: Settings) -> Iterator[Any]:
    """Yield the constructors that the settings name, by `_target_` or by their name in the registry."""
    for group in PARTS:
        yield from map(constructor_of, _targets(getattr(settings, group)))
    named = (
        (registry.utilities, settings.acquisition.get("criteria")),
        (registry.taggers, settings.committee.get("members")),
    )
    for parts, names in named:
        yield from (parts[name] for name in names or () if isinstance(name, str) and name in parts)


def _targets(config: Any) -> Iterator[str]:
    if isinstance(config, dict):
        if config.get("_target_"):
            yield config["_target_"]
        config = list(config.values())
    if isinstance(config, list):
        for value in config:
            yield from _targets(value)


def _modules_from(first: str) -> dict[str, Path]:
    """Follow imports through the module's own package and, unless that is installed, the modules in its folder."""
    file = getattr(sys.modules.get(first), "__file__", None)
    if not file or _package(first) in {"alner", *sys.stdlib_module_names}:
        return {}
    depth = first.count(".") + 1 if Path(file).stem == "__init__" else first.count(".")
    root = Path(file).parents[depth]
    is_installed = _is_installed(first)
    found: dict[str, Path] = {}
    waiting = [first]
    while waiting:
        name = waiting.pop()
        is_library = _package(name) == "alner" or (is_installed and _package(name) != _package(first))
        if name not in found and not is_library and (path := _source_file(root, name)):
            found[name] = path
            waiting += _imports(name, path)
    return found


def _source_file(root: Path, module: str) -> Path | None:
    stem = root.joinpath(*module.split("."))
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def _imports(module: str, path: Path) -> Iterator[str]:
    """Yield every name in the file's import statements that could be a module."""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    with suppress(SyntaxError, ImportError):  # in a module that is imported only by code that never runs
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield source
                yield from (f"{source}.{alias.name}" for alias in node.names)


def _is_installed(module: str) -> bool:
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return any(file.is_relative_to(folder) for folder in (*site.getsitepackages(), site.getusersitepackages()))


def _package(module: str) -> str:
    return module.partition(".")[0]


def _hash(source: bytes) -> str:
    """Line endings do not count, since a checkout on another system changes them."""
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()
