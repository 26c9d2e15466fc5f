"""The README and the manual of a release, taken from the git history."""

import ast
import re
import shlex
from functools import cache

from benchmarks import releases
from tests.conftest import blocks_of


@cache
def file_of(commit, path):
    return releases.git("show", f"{commit}:{path}")


@cache
def pages(commit):
    """Return the text of each page, by its path."""
    paths = releases.git("ls-tree", "-r", "--name-only", commit, "README.md", "docs").splitlines()
    return {path: file_of(commit, path) for path in paths if path.endswith(".md")}


def programs(commit, page):
    return blocks_of(pages(commit)[page], "python")


def commands(commit):
    """Return the arguments of each `alner` command that stands in a block."""
    blocks = [block for text in pages(commit).values() for block in blocks_of(text, "sh")]
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("alner ")]


def routes(commit):
    """Return the method and an example path of each route that the text names."""
    return set(re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/api/[\w/-]+)", "\n".join(pages(commit).values())))


def exported_names(commit):
    """Return the module and the name of everything that the pages of the Python API show."""
    modules = re.findall(r"^::: (alner[\w.]*)$", "\n".join(pages(commit).values()), re.MULTILINE)
    return [(module, name) for module in modules for name in _all_of(commit, module)]


def _all_of(commit, module):
    path = module.replace(".", "/")
    source = file_of(commit, f"{path}/__init__.py") or file_of(commit, f"{path}.py")
    (listed,) = re.findall(r"^__all__ = (\[.*?\])", source, re.MULTILINE | re.DOTALL)
    return ast.literal_eval(listed)
