"""Every public class and function says what it is for, and names its arguments."""

import inspect
import re
from functools import cached_property
from importlib import import_module
from types import FunctionType

import pytest

PACKAGES = ["loop", "taggers", "acquisition", "corpus", "crf", "metrics", "analysis", "settings", "registry", "testing"]
PACKAGES += ["hints", "shipping"]
MODULES = [import_module(name) for name in ("alner", *(f"alner.{package}" for package in PACKAGES))]
METHODS = (FunctionType, property, cached_property, classmethod, staticmethod)
EXPORTED = {name: getattr(module, name) for module in MODULES for name in module.__all__}
PUBLIC = {name: each for name, each in EXPORTED.items() if inspect.isclass(each) or inspect.isfunction(each)}


def is_a_sentence(docstring):
    return bool(docstring) and len(re.findall(r"\w\w+", docstring)) >= 3 and not docstring.startswith("[")


@pytest.mark.parametrize("name", PUBLIC)
def test_it_and_its_public_members_have_docstrings(name):
    each = PUBLIC[name]
    assert is_a_sentence(each.__doc__)
    members = [key for key, value in vars(each).items() if not key.startswith("_") and isinstance(value, METHODS)]
    assert [key for key in members if not is_a_sentence(inspect.getdoc(getattr(each, key)))] == []


@pytest.mark.parametrize("name", [name for name, each in PUBLIC.items() if inspect.isfunction(each)])
def test_a_functions_docstring_names_its_arguments(name):
    function = PUBLIC[name]
    assert [argument for argument in inspect.signature(function).parameters if argument not in function.__doc__] == []
