"""What is imported is declared in pyproject.toml, and the other way round."""

import ast
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT

OURS = ("alner", "benchmarks", "tests")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
OPTIONAL = {"triton", "spacy", "pyspark"}
"""torch's CUDA builds bring Triton, whoever uses spaCy or Spark has it, and alner does without them."""
LOADED_BY_OTHERS = {"hydra-joblib-launcher", "hydra-submitit-launcher", "psycopg", "python-multipart"}
LOADED_BY_OTHERS |= {"onnx", "onnxscript", "protobuf", "sentencepiece"}


def declared(*extras):
    lines = [*PROJECT["dependencies"], *(line for extra in extras for line in PROJECT["optional-dependencies"][extra])]
    return {canonicalize_name(Requirement(line).name) for line in lines}


def modules_in(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@cache
def imports():
    """Each file of the project with each distribution that it imports."""
    distributions = {"mlflow": ["mlflow-skinny"], **packages_distributions()}  # `make test` does not install it
    return {
        (path.relative_to(ROOT).as_posix(), canonicalize_name(distributions.get(module, [module])[0]))
        for folder in OURS
        for path in (ROOT / folder).rglob("*.py")
        for module in modules_in(path)
        if module not in OURS and module not in sys.stdlib_module_names
    }


def available_to(path):
    if not path.startswith("alner/"):
        return OPTIONAL | declared(*PROJECT["optional-dependencies"])
    if path.startswith("alner/corpus/files/markup/"):
        return declared("documents")
    return OPTIONAL | (declared("server") if path.startswith(("alner/server/", "alner/cli/site.py")) else declared())


def test_what_is_imported_is_declared():
    available = cache(available_to)
    assert not {(path, name) for path, name in imports() if name not in available(path)}


def test_what_users_must_install_is_used():
    used = {name for path, name in imports() if path.startswith("alner/")}
    assert declared("server") - used == LOADED_BY_OTHERS
