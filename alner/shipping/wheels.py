"""A model as a wheel, which needs neither alner nor torch."""

import keyword
import logging
import re
import shutil
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from wheel.wheelfile import WheelFile

from alner.corpus import Corpus
from alner.corpus.demo import demo_corpus
from alner.errors import AlnerError, require_choice
from alner.runtime.encoder import GRAPH_FILE
from alner.runtime.installed import DATA_FOLDER
from alner.runtime.model import PackagedModel
from alner.shipping import exporting, measuring
from alner.shipping.cards import model_card
from alner.shipping.vendoring import vendored
from alner.storage import replacing, user_path, write_text
from alner.taggers import Tagger

log = logging.getLogger(__name__)

PRECISIONS = ("auto", "int8", "float32")

_MAX_LOSS = 0.005  # of F1, by int8
_LEAST_LIKENESS = 0.97  # of int8's vectors, where there are no labels to measure F1 on
_EXACT = 0.999  # the likeness of a faithful graph in float32
_REQUIRED = ("numpy", "platformdirs", "PyStemmer", "regex", "safetensors", "sentencex", "xxhash")
_FOR_AN_ENCODER = ("onnxruntime", "tokenizers")
_PINNED = ("PyStemmer", "sentencex", "tokenizers")  # another release may stem or split text differently
_DATED = ("regex",)  # whose first number is a year

_INIT = '''"""A tagger made with alner. `load().predict(texts)` gives each text's spans."""

from {name}._alner.runtime.installed import for_spark, load

__all__ = ["for_spark", "load"]
'''
_SPACY = '''"""Makes `nlp.add_pipe("{name}")` work."""

from spacy.language import Language

from {name}._alner.runtime.installed import SpacyComponent


@Language.factory("{name}", assigns=["doc.ents", "token.ent_iob", "token.ent_type"])
def make(nlp, name):
    return SpacyComponent()
'''


def write_wheel(
    tagger: Tagger,
    folder: str | Path,
    name: str = "alner_model",
    *,
    version: str = "1.0",
    precision: str = "auto",
    test: Corpus | None = None,
) -> Path:
    """Write a wheel with a model, its encoder and its lists of terms, and its model card as `README.md` beside it.

    Args:
        tagger: A fitted `FeatureCRF`, `FrozenTransformerCRF` or `TransformerCRF`.
        folder: Where both go.
        name: Under which it is installed and imported. A hyphen becomes an underscore.
        version: The wheel's version.
        precision: Of the encoder: `int8`, `float32`, or `auto` for int8 unless that does harm.
        test: Labelled text that the model has not learnt from. With it, `auto` goes by F1, and the card has that.

    Returns:
        The wheel's path.

    Raises:
        AlnerError: If the model needs what a package cannot hold, or an argument is invalid.
    """
    name, version = _checked_name(name), _checked_version(version)
    require_choice("precision", precision, PRECISIONS)
    exporting.require_packable(tagger)
    measuring.require_labels(test, tagger.kind, tagger.fitted_tagset.types)
    path = user_path(folder) / f"{name}-{version}-py3-none-any.whl"
    with tempfile.TemporaryDirectory() as scratch, replacing(path) as draft:
        root = Path(scratch) / "content"
        (data := root / name / DATA_FOLDER).mkdir(parents=True)
        card = model_card(tagger, {"form": "wheel", "name": name} | _write_data(tagger, data, precision, test))
        has_encoder = isinstance(tagger, exporting.WithEncoder)
        for file, text in (_code(name) | _metadata(name, version, has_encoder, card)).items():
            write_text(root / file, text)
        with WheelFile(Path(scratch) / path.name, "w") as wheel:
            wheel.write_files(root)
        shutil.move(Path(scratch) / path.name, draft)
    write_text(path.with_name("README.md"), card)
    return path


def _write_data(tagger: Tagger, folder: Path, precision: str, test: Corpus | None) -> dict[str, Any]:
    """Write what the package reads, and return what was found out about it, for its card."""
    exporting.write_tables(tagger, folder)
    about: dict[str, Any] = {}
    if test is not None:
        about["loaded_f1"] = measuring.score(tagger, test)["f1"]
    if isinstance(tagger, exporting.WithEncoder):
        about["precision"] = _write_encoder(tagger, folder, precision, test, about.get("loaded_f1", 0.0))
    if test is not None:
        about["score"] = measuring.score(PackagedModel(folder), test) | {"basis": "test"}
        about["tokens_per_second"] = measuring.tokens_per_second(PackagedModel(folder, 1), test, tagger.is_slow)
    return about | {"megabytes": sum(path.stat().st_size for path in folder.iterdir()) / 1e6}


def _write_encoder(tagger: exporting.WithEncoder, folder: Path, precision: str, test: Corpus | None, f1: float) -> str:
    """Return the precision that was chosen."""
    graph, exact = folder / GRAPH_FILE, folder.parents[2] / GRAPH_FILE
    probe = demo_corpus(40).words
    exporting.write_graph(tagger, graph, probe)
    if exporting.likeness(tagger, folder, probe) < _EXACT:
        raise AlnerError(f"The encoder {tagger.encoder.name} gives other vectors on ONNX Runtime. Choose another.")
    if precision == "float32":
        return precision
    exporting.quantise(graph.rename(exact), graph)
    if precision == "int8":
        return precision
    if test is None:
        does_harm = exporting.likeness(tagger, folder, probe) < _LEAST_LIKENESS
    else:
        does_harm = measuring.score(PackagedModel(folder), test)["f1"] < f1 - _MAX_LOSS
    if does_harm:
        log.warning("In int8 the encoder does worse, so it stays in float32, which is larger and slower.")
        exact.replace(graph)
    return "float32" if does_harm else "int8"


def _code(name: str) -> dict[str, str]:
    own = {f"{name}/__init__.py": _INIT.format(name=name), f"{name}/_spacy.py": _SPACY.format(name=name)}
    return own | vendored(f"{name}._alner")


def _metadata(name: str, version: str, has_encoder: bool, card: str) -> dict[str, str]:
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {version}",
        "Summary: A tagger made with alner",
        "Classifier: Private :: Do Not Upload",
        "Requires-Python: >=3.11",
        *(f"Requires-Dist: {_requirement(each)}" for each in _REQUIRED + _FOR_AN_ENCODER * has_encoder),
        "Description-Content-Type: text/markdown",
    ]
    folder = f"{name}-{version}.dist-info"
    return {
        f"{folder}/METADATA": "\n".join([*fields, "", card]),
        f"{folder}/WHEEL": "Wheel-Version: 1.0\nGenerator: alner\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{folder}/entry_points.txt": f"[spacy_factories]\n{name} = {name}._spacy:make\n",
    }


def _requirement(library: str) -> str:
    """A wheel is installed long after it is made, so it takes no major release later than the one here."""
    here = Version(metadata.version(library))
    if library in _PINNED:
        return f"{library}=={here.major}.{here.minor}.*"
    own = map(Requirement, metadata.requires("alner") or ())
    least = next(str(each) for each in own if canonicalize_name(each.name) == canonicalize_name(library))
    return least if library in _DATED else f"{least},<{here.major + 1}"


def _checked_name(given: str) -> str:
    name = given.replace("-", "_")
    if not re.fullmatch(r"[a-z](_?[a-z0-9])*", name) or keyword.iskeyword(name):
        raise AlnerError(f"`name` is {given!r}. Use small letters, digits and underscores, as in disease_tagger.")
    libraries = {library.lower() for library in (*_REQUIRED, *_FOR_AN_ENCODER, "alner", "spacy", "ner")}
    if name in sys.stdlib_module_names or name in libraries:
        raise AlnerError(f"`name` is {given!r}, which Python or a library uses. Choose one such as {name}_tagger.")
    return name


def _checked_version(given: str) -> str:
    try:
        return str(Version(given))
    except InvalidVersion:
        raise AlnerError(f"`version` is {given!r}. Give one such as 1.0 or 2026.5.1.") from None
