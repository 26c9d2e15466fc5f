"""A model as a wheel, which needs neither alner nor torch."""

import hashlib
import json
import keyword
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
from alner.errors import AlnerError, require_choice
from alner.hints import Terms
from alner.runtime.installed import DATA_FOLDER
from alner.runtime.model import PackagedModel
from alner.runtime.releases import EXACT
from alner.shipping import exporting, measuring
from alner.shipping.cards import model_card
from alner.shipping.precision import PRECISIONS, write_encoder
from alner.shipping.vendoring import libraries, vendored
from alner.storage import own_outputs, replacing, user_path, write_text
from alner.taggers import Tagger

CARD_FILE = "README.md"

_FOR_AN_ENCODER = ("onnxruntime", "tokenizers")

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
    name: str | None = None,
    *,
    version: str = "1.0",
    precision: str = "auto",
    test: Corpus | None = None,
    pool: Corpus | None = None,
) -> Path:
    """Write a wheel with a model, its encoder and its lists of terms, and its model card as `README.md` beside it.

    Args:
        tagger: A fitted `FeatureCRF`, `FrozenTransformerCRF` or `TransformerCRF`.
        folder: Where both go.
        name: Under which it is installed and imported. A hyphen becomes an underscore. The default is
            `alner_model_` with eight characters that differ from model to model.
        version: The wheel's version.
        precision: Of the encoder: `int8`, `float32`, or `auto`. That is int8 if the `test` or the `pool` shows it to
            cost at most 0.005 of F1, and otherwise float32.
        test: Labelled text, by whose F1 `auto` goes. The card has that. What the model has learnt is not scored.
        pool: Unlabelled sentences like those that the model is for. Without a `test`, `auto` compares the spans that
            both precisions find in all of them, and counts every difference against int8.

    Returns:
        The wheel's path.

    Raises:
        AlnerError: If the model needs what a package cannot hold, an argument is invalid, or the folder has a
            `README.md` that is no unchanged card of a wheel.
    """
    path = wheel_path(tagger, folder, name, version)
    name, version, *_ = path.name.split("-")
    require_choice("precision", precision, PRECISIONS)
    test = measuring.fair_test(test, tagger)
    with own_outputs("package", path.with_name(CARD_FILE)), tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "content"
        (data := root / name / DATA_FOLDER).mkdir(parents=True)
        about = _write_data(tagger, data, Path(scratch), precision, test, pool)
        card = model_card(tagger, {"form": "wheel", "name": name} | about)
        further = list(_FOR_AN_ENCODER) if isinstance(tagger, exporting.WithEncoder) else []
        further += ["spacy"] if any(isinstance(hint, Terms) and hint.needs_spacy for hint in tagger.hints) else []
        for file, text in (_code(name) | _metadata(name, version, further, card)).items():
            write_text(root / file, text)
        with WheelFile(Path(scratch) / path.name, "w") as wheel:
            wheel.write_files(root)
        with replacing(path) as draft:
            shutil.copyfile(Path(scratch) / path.name, draft)
        write_text(path.with_name(CARD_FILE), card)
    return path


def wheel_path(tagger: Tagger, folder: str | Path, name: str | None, version: str) -> Path:
    """Give the path at which `write_wheel` writes. It raises an `AlnerError` if there can be no such wheel."""
    exporting.require_packable(tagger)
    name = _default_name(tagger) if name is None else _checked_name(name)
    return user_path(folder) / f"{name}-{_checked_version(version)}-py3-none-any.whl"


def _write_data(
    tagger: Tagger, folder: Path, scratch: Path, precision: str, test: Corpus | None, pool: Corpus | None
) -> dict[str, Any]:
    """Write what the package reads, and return what was found out about it, for its card."""
    exporting.write_tables(tagger, folder)
    about: dict[str, Any] = {}
    if isinstance(tagger, exporting.WithEncoder):
        about["precision"] = write_encoder(tagger, folder, scratch, precision, test, pool)
    if test is not None:
        about["loaded_f1"] = measuring.score(tagger, test)["f1"]
        about["score"] = measuring.score(PackagedModel(folder), test) | {"basis": "test"}
        about["tokens_per_second"] = measuring.tokens_per_second(PackagedModel(folder, 1), test, tagger.is_slow)
    return about | {"megabytes": sum(path.stat().st_size for path in folder.iterdir()) / 1e6}


def _default_name(tagger: Tagger) -> str:
    """It follows from all that decides the model's spans, so no two models have the same."""
    state = tagger.whole_state()
    values = {key: value for key, value in state.values.items() if key != "facts"}
    digest = hashlib.sha256(json.dumps(values, sort_keys=True).encode())
    for _, array in sorted(state.arrays.items()):
        digest.update(array.tobytes())
    return f"alner_model_{digest.hexdigest()[:8]}"


def _code(name: str) -> dict[str, str]:
    own = {f"{name}/__init__.py": _INIT.format(name=name), f"{name}/_spacy.py": _SPACY.format(name=name)}
    return own | vendored(f"{name}._alner")


def _metadata(name: str, version: str, further_libraries: list[str], card: str) -> dict[str, str]:
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {version}",
        "Summary: A tagger made with alner",
        "Classifier: Private :: Do Not Upload",
        "Requires-Python: >=3.11",
        *(f"Requires-Dist: {_requirement(each)}" for each in (*libraries().values(), *further_libraries)),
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
    if canonicalize_name(library) in map(canonicalize_name, EXACT):
        return f"{library}=={here}"
    if library == "tokenizers":  # whose second number marks its major releases
        return f"{library}=={here.major}.{here.minor}.*"
    own = {canonicalize_name(each.name): each for each in map(Requirement, metadata.requires("alner") or ())}
    declared = own.get(canonicalize_name(library))
    return f"{library}{declared.specifier if declared else f'>={here}'},<{here.major + 1}"


def _checked_name(given: str) -> str:
    name = given.replace("-", "_")
    if not re.fullmatch(r"[a-z](_?[a-z0-9])*", name) or keyword.iskeyword(name):
        raise AlnerError(f"`name` is {given!r}. Use small letters, digits and underscores, as in disease_tagger.")
    taken = (*libraries(), *libraries().values(), *_FOR_AN_ENCODER, "alner", "spacy", "ner")
    if name in sys.stdlib_module_names or canonicalize_name(name) in map(canonicalize_name, taken):
        raise AlnerError(f"`name` is {given!r}, which Python or a library uses. Choose one such as {name}_tagger.")
    return name


def _checked_version(given: str) -> str:
    try:
        return str(Version(given))
    except InvalidVersion:
        raise AlnerError(f"`version` is {given!r}. Give one such as 1.0 or 2026.5.1.") from None
