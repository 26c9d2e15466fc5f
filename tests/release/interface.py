"""The public interface as a listing: Python's names, the commands, the configs and the HTTP routes.

`python -m tests.release.interface COMMIT` records the listing of a release in `interfaces/`. A listing maps each name
to its parameters, written much as in a `def`: `size` is required, `size=` has a default, and `*` and `/` mark the
kinds. What takes no parameters, such as an attribute or a key, maps to None.
"""

import ast
import inspect
import json
import pkgutil
import re
import subprocess
import sys
import tempfile
import textwrap
from importlib import import_module
from itertools import zip_longest
from pathlib import Path

import hydra
import typer
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

import alner
from alner.cli import app
from alner.server.store.site import Site
from alner.server.web.app import create_app
from alner.settings.composing import CONF
from benchmarks import releases

LISTINGS = Path(__file__).with_name("interfaces")
PROTOCOLS = {"__call__", "__contains__", "__getitem__", "__iter__", "__len__"}
ABSTRACT = ": what a subclass must define"


def python_listing(names):
    """Describe the objects with these dotted names, and their public members. Missing ones are left out."""
    listing = {}
    for name in names:
        module, _, attribute = name.rpartition(".")
        try:
            value = getattr(import_module(module), attribute)
        except (ImportError, AttributeError):
            continue
        listing[name] = None
        if inspect.isclass(value):
            listing[name] = written(_constructor(value))
            listing[name + ABSTRACT] = ["*", *sorted(getattr(value, "__abstractmethods__", ()))]
            listing |= {f"{name}.{member}": _parameters_of(value, member) for member in sorted(_members(value))}
        elif inspect.isroutine(value):
            listing[name] = written(inspect.signature(value).parameters.values())
    return listing


def written(parameters):
    """Write parameters as the listing has them."""
    bare = [p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else 0) for p in parameters]
    return re.findall(r"[^(), ]+", str(inspect.Signature(bare)).replace("=0", "="))


def _constructor(cls):
    """Return a constructor's parameters, with `**options` replaced by those of the base that it passes them to."""
    try:
        parameters = dict(inspect.signature(cls).parameters)
    except ValueError:  # it is a built-in's
        return []
    if "options" in parameters and parameters["options"].kind is inspect.Parameter.VAR_KEYWORD:
        del parameters["options"]
        for inherited in _constructor(cls.__mro__[1]):
            parameters.setdefault(inherited.name, inherited.replace(kind=inherited.KEYWORD_ONLY))
    return list(parameters.values())


def _members(cls):
    """Return the public methods, fields and attributes that alner's own classes give to `cls`."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.partition(".")[0] == "alner":
            names |= {*vars(base), *inspect.get_annotations(base)}
            for method in filter(inspect.isfunction, vars(base).values()):
                names |= _assigned_to_self(method)
    return {name for name in names if name in PROTOCOLS or not name.startswith("_")}


def _assigned_to_self(method):
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(method)))
    except OSError:  # a dataclass made it
        return set()
    assigned = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)]
    return {node.attr for node in assigned if ast.unparse(node.value) == "self"}


def _parameters_of(cls, member):
    value = getattr(cls, member, None)
    if inspect.ismethod(value) or isinstance(inspect.getattr_static(cls, member, None), staticmethod):
        return written(inspect.signature(value).parameters.values())
    if inspect.isfunction(value):
        return written(list(inspect.signature(value).parameters.values())[1:])
    return None


def exported_names():
    """Return what `alner` and its packages have in `__all__`."""
    packages = [f"alner.{module.name}" for module in pkgutil.iter_modules(alner.__path__) if module.ispkg]
    return {f"{name}.{each}" for name in ["alner", *packages] for each in getattr(import_module(name), "__all__", ())}


def documented_names(commit):
    """Return what the manual and the notebooks of a commit import."""
    pattern = r"from (alner[a-z_.]*) import ([A-Za-z_]+(, [A-Za-z_]+)*)"
    text = releases.git("grep", "-hoE", pattern, commit, "--", "README.md", "docs", "notebooks")
    return {f"{module}.{name}" for module, names, _ in re.findall(pattern, text) for name in names.split(", ")}


def command_listing(command=None, name="alner"):
    """Describe each command by its arguments, which are positional, and its flags, which are keywords."""
    command = command or typer.main.get_command(app)
    arguments, flags, listing = [], [], {}
    for parameter in command.params:
        default = "" if parameter.required else "="
        if parameter.param_type_name == "argument":
            arguments.append(parameter.name + default)
        else:
            flags += [flag + default for flag in (*parameter.opts, *parameter.secondary_opts)]
        if parameter.envvar:
            listing[f"{name} ${parameter.envvar}"] = None
    listing[name] = [*arguments, "/", "*", *flags]
    for word, subcommand in getattr(command, "commands", {}).items():
        listing |= command_listing(subcommand, f"{name} {word}")
    return listing


def config_listing():
    """List the options of each group, the keys that each option gives, and the keys outside the groups."""
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
        groups = sorted({*loader.list_groups(""), "experiment/selector", "hydra/launcher"} - {"schema"})
        options = {group: [f"{group}={name}" for name in loader.get_group_options(group)] for group in groups}
        names = [option for group in groups for option in options[group]]
        names += [key for key in _keys(OmegaConf.to_container(hydra.compose("config"))) if "." not in key]
        with_keys = [options[group] for group in groups if not group.startswith(("experiment", "hydra"))]
        for together in zip_longest(*with_keys):  # composing is slow, so each time takes an option of every group
            chosen = list(filter(None, together))
            keys = list(_keys(OmegaConf.to_container(hydra.compose("config", chosen))))
            for option in chosen:
                names += [f"{option} {key}" for key in keys if key.startswith(option.partition("=")[0] + ".")]
    return dict.fromkeys(names)


def _keys(config, prefix=""):
    for key, value in config.items():
        if not key.startswith("_"):
            yield prefix + key
            yield from _keys(value, f"{prefix}{key}.") if isinstance(value, dict) else ()


def route_listing():
    """Describe each route by its parameters, the fields of its body and those of its response."""
    with tempfile.TemporaryDirectory() as folder:
        description = create_app(Site(Path(folder))).openapi()
    schemas, listing = description["components"]["schemas"], {}
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            parameters = operation.get("parameters", [])
            query = {
                "properties": {each["name"]: each["schema"] for each in parameters},
                "required": [each["name"] for each in parameters if each["required"]],
            }
            listing |= _fields(route, query, schemas)
            if body := operation.get("requestBody"):
                for content in body["content"].values():
                    listing |= _fields(f"{route} body", content["schema"], schemas)
                if body.get("required"):
                    listing[route].append("body")
            for status, response in operation["responses"].items():
                for content in response.get("content", {}).values() if status.startswith("2") else ():
                    listing |= dict.fromkeys(_fields(f"{route} response", content["schema"], schemas))
    return listing


def _fields(name, schema, schemas):
    """List a JSON schema: an object's fields as keywords, each field by itself, and the values of an enumeration."""
    if "$ref" in schema:
        return _fields(name, schemas[schema["$ref"].rpartition("/")[2]], schemas)
    listing = {name: None} | {f"{name} = {value}": None for value in schema.get("enum", ())}
    for part in filter(None, [*schema.get("anyOf", ()), schema.get("items")]):
        listing |= {key: value or listing.get(key) for key, value in _fields(name, part, schemas).items()}
    if "properties" in schema:
        required = schema.get("required", ())
        listing[name] = ["*", *(field if field in required else f"{field}=" for field in schema["properties"])]
        for field, part in schema["properties"].items():
            listing |= _fields(f"{name} .{field}", part, schemas)
    return listing


def breaks(released, today):
    """Say in which ways a program that fits the listing `released` may fail with the listing `today`."""
    for name, before in released.items():
        if name not in today:
            yield f"{name} is gone"
        elif name.endswith(ABSTRACT):
            yield from (f"{name} now includes {method}" for method in today[name] if method not in before)
        elif before is not None and today[name] is None:
            yield f"{name} takes no parameters"
        elif before is not None:
            yield from (f"{name}: {problem}" for problem in _broken_calls(before, today[name]))


def _broken_calls(before, now):
    old, new = _ways_to_pass(before), _ways_to_pass(now)
    for way, (name, has_default) in old.items():
        if way not in new or (way != name and name in old and new[way][0] != name):
            yield f"{name} is gone" if way == name else f"{name} has left place {way}"
        elif has_default and not new[way][1]:
            yield f"{name} has lost its default"
    passed = {new[way][0] for way in old if way in new}
    yield from (f"{name} is new and required" for name, default in set(new.values()) if not (default or name in passed))


def _ways_to_pass(parameters):
    """Map each position and each keyword to the name of its parameter, and to whether that has a default."""
    ways, is_positional = {}, True
    for place, parameter in enumerate(each for each in parameters if each != "/"):
        name = parameter.rstrip("=")
        if parameter.startswith("*"):
            is_positional = False
            if stars := re.match(r"(\*+)\w", parameter):
                ways[stars[1]] = stars[1], True
            continue
        if is_positional:
            ways[place] = name, parameter != name
        if "/" not in parameters[parameters.index(parameter) :]:
            ways[name] = name, parameter != name
    return ways


def record(commit):
    """Write the listing of a commit, by running this module with that commit's code."""
    if Path(alner.__file__).is_relative_to(releases.ROOT):
        with tempfile.TemporaryDirectory() as folder:
            environment = releases.environment_for(releases.extract(commit, Path(folder) / "code"))
            subprocess.run([sys.executable, "-m", __spec__.name, commit], env=environment, check=True)
        return
    listings = {
        "python": python_listing(exported_names() | documented_names(commit)),
        "commands": command_listing(),
        "configs": config_listing(),
        "routes": route_listing(),
    }
    lines = [json.dumps([part, *entry]) for part, listing in listings.items() for entry in sorted(listing.items())]
    (LISTINGS / f"{commit}.jsonl").write_text("\n".join(lines) + "\n")


def recorded(commit, part):
    """Read one part of the listing of a release."""
    entries = map(json.loads, (LISTINGS / f"{commit}.jsonl").read_text().splitlines())
    return {name: parameters for its_part, name, parameters in entries if its_part == part}


if __name__ == "__main__":
    record(sys.argv[1])
