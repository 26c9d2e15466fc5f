"""Opening saved models. A model names its tagger and never a piece of code, so opening one runs nothing of its own."""

from pathlib import Path
from typing import Any

from alner import registry
from alner.errors import FileError
from alner.model_files import model_folder
from alner.storage import MODEL_FILE, MODEL_VERSION, Checkpoint, user_path
from alner.taggers.arguments import parameters_of
from alner.taggers.base import Tagger
from alner.taggers.devices import device_named


def tagger_from(state: Checkpoint, device: str = "auto") -> Tagger:
    """Make the tagger that had this state, which this program or an earlier one of the same user wrote."""
    return _restored(registry.taggers[state.values["tagger"]], state, {} if device == "auto" else {"device": device})


def load_model(folder: str | Path, **settings: Any) -> Tagger:
    """Open a saved model. Its tagger must be built in, or known to `alner.registry`.

    Args:
        folder: A model's folder, its zip, or the folder of the run that holds it.
        **settings: Arguments of the tagger that replace the saved ones: `device`, or `encoder` if that has moved.
            The device also holds for the models among its hints.

    Returns:
        The fitted tagger.

    Raises:
        FileError: If there is no model, it is damaged or of a newer format, or its tagger is unknown.

    Example:
        ```python
        tagger = alner.load_model("outputs/my_run", device="cpu")
        tagger.predict(["Mutations cause Wilson disease."])
        ```
    """
    with model_folder(folder) as found:
        state = Checkpoint.read(found / MODEL_FILE, MODEL_VERSION)
        path = found / MODEL_FILE if user_path(folder).is_dir() else user_path(folder)
    try:
        name = state.values["tagger"]
        if name not in registry.taggers:
            raise FileError(path, f"the tagger {name!r} is unknown. A newer alner may have it. {registry.PLUGIN_HINT}")
        return _restored(registry.taggers[name], state, settings)
    except (KeyError, TypeError) as error:
        raise FileError(path, f"this model does not take the options given, or is damaged ({error}).") from None


def _restored(tagger_class: type[Tagger], state: Checkpoint, settings: dict[str, Any]) -> Tagger:
    device = settings.get("device")
    if device is not None and "device" not in parameters_of(tagger_class):
        device_named(device)  # this one always runs on the CPU, though its hints need not
        settings = {name: value for name, value in settings.items() if name != "device"}
    tagger = tagger_class(**{**state.values["settings"], **settings})
    tagger.hint_device = device and str(device)
    tagger.restore(state)
    return tagger
