"""Opening saved models. A model names its tagger and never a piece of code, so opening one runs nothing of its own."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from alner.errors import FileError
from alner.storage import Checkpoint, user_path
from alner.taggers.base import MODEL_FILE, MODEL_VERSION, Tagger, parameters_of
from alner.taggers.classic.classifiers import SVM, MaxEnt, NaiveBayes
from alner.taggers.classic.hmm import HMM
from alner.taggers.devices import device_named
from alner.taggers.linear.crf import FeatureCRF, FrozenTransformerCRF
from alner.taggers.neural.bilstm import BiLSTMCRF
from alner.taggers.neural.transformer import TransformerCRF

BUILT_IN: dict[str, type[Tagger]] = {
    tagger.name: tagger
    for tagger in (FeatureCRF, FrozenTransformerCRF, BiLSTMCRF, TransformerCRF, MaxEnt, NaiveBayes, SVM, HMM)
}


def load_model(folder: str | Path, **settings: Any) -> Tagger:
    """Open a model's folder, or a run's. `settings` replace saved ones: `encoder`, if that has moved, or `device`.

    Another package makes its tagger known through an entry point of that name in the group `alner.taggers`.
    """
    folder = user_path(folder)
    path = folder / "model" / MODEL_FILE if (folder / "model").is_dir() else folder / MODEL_FILE
    if not path.is_file():
        raise FileError(folder, f"there is no {MODEL_FILE} here. Give the `model` folder of a run.")
    state = Checkpoint.read(path, MODEL_VERSION)
    try:
        kind = _class_named(state.values["tagger"], path)
        if "device" in settings and "device" not in parameters_of(kind):
            device_named(settings.pop("device"))  # this one always runs on the CPU
        tagger = kind(**{**state.values["settings"], **settings})
        tagger.restore(state)
    except (KeyError, TypeError) as error:
        raise FileError(path, f"this model does not take the options given, or is damaged ({error}).") from None
    return tagger


def _class_named(name: str, path: Path) -> type[Tagger]:
    if name in BUILT_IN:
        return BUILT_IN[name]
    for entry in entry_points(group="alner.taggers", name=name):
        return entry.load()
    raise FileError(path, f"the tagger {name!r} is unknown. Upgrade alner, or install the package that provides it.")
