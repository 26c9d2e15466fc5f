"""Finding a saved model in a folder or a zip. It needs no torch."""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from alner import archives
from alner.errors import AlnerError, FileError
from alner.storage import MODEL_FILE, user_path

_MAX_BYTES = 4 << 30


def is_model(given: str | Path) -> bool:
    """Whether `model_folder` would find a model there."""
    path = user_path(given)
    if path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(name.split("/")[-1] == MODEL_FILE for name in archive.namelist())
    return any((folder / MODEL_FILE).is_file() for folder in (path, path / "model"))


@contextmanager
def model_folder(given: str | Path) -> Iterator[Path]:
    """Give the folder with the `model.json` of a model's folder, a run's folder or a zip.

    Raises:
        FileError: If there is no model.
    """
    path = user_path(given)
    if not path.is_file():
        folder = path / "model" if (path / "model").is_dir() else path
        if not (folder / MODEL_FILE).is_file():
            raise FileError(path, f"there is no {MODEL_FILE} here. Give a model's folder or its zip.")
        yield folder
        return
    with path.open("rb") as file, tempfile.TemporaryDirectory() as scratch:
        try:
            unpack(file, Path(scratch))
        except AlnerError as error:
            raise FileError(path, str(error)) from None
        yield Path(scratch)


def unpack(file: IO[bytes], folder: Path) -> dict[str, Any]:
    """Into files whose names are not taken from the zip. Gives the content of its `model.json`."""
    too_large = AlnerError(f"The model has over {_MAX_BYTES >> 30} GB. Choose a smaller one.")
    damaged = AlnerError(
        f"This is no zip of a model's folder, with {MODEL_FILE} and its weights, or it is damaged. Zip that again."
    )
    with archives.opened(file, {"": _MAX_BYTES}, too_large=too_large, damaged=damaged) as archive:
        described = min((name for name in archive.namelist() if name.split("/")[-1] == MODEL_FILE), key=len)
        about = json.loads(archive.read(described))
        weights = archive.read(described.removesuffix(MODEL_FILE) + about["arrays"])
    about["arrays"] = f"model-{'0' * 12}.safetensors"
    (folder / about["arrays"]).write_bytes(weights)
    (folder / MODEL_FILE).write_text(json.dumps(about))
    return about
