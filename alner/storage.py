"""Stored things: written atomically and over nobody's work, with a format version, as JSON and safetensors."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy

from alner.errors import FileError

MODEL_FILE = "model.json"
MODEL_VERSION = 3
"""Of a saved model. Version 2 does not say what it has learnt from, and version 1 has no hints either.

It is here so that the server can check a model without loading torch.
"""


def user_path(name: str | Path) -> Path:
    """With `~` expanded. A name such as `~draft`, which is nobody's home, stays as it is."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  (Path.expanduser raises on such a name)


def cache_folder() -> Path:
    return user_path(os.environ.get("ALNER_CACHE") or platformdirs.user_cache_dir("alner"))


def make_private_folder(path: Path) -> None:
    """Make a folder for users' text, which only its owner can enter. One that exists is closed to others too."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(PermissionError):  # some file systems have no permissions
        path.chmod(0o700)


@dataclass(frozen=True)
class _Claim:
    """What `own_outputs` was given, with resolved paths."""

    maker: str
    of: str
    paths: frozenset[Path]
    within: Path | None

    def require_replaceable(self, path: Path) -> None:
        if _is_vacant(path):
            return
        try:
            noted = self._note_of(path).read_text("ascii")
        except OSError:
            noted = None
        if noted is None:
            cause = f"there is something here already, which `alner {self.maker}` is not known to have written"
            cause += " from the same source" if self.of else ""
        elif noted != _fingerprint(path):
            cause = f"this has been changed since `alner {self.maker}` wrote it"
        else:
            return
        output = path.parent if path.name == MODEL_FILE else path  # a model is moved or deleted as a whole
        raise FileError(output, f"{cause}, so it is not replaced. Choose another output, or move or delete this one.")

    def note(self, path: Path) -> None:
        """A cache that cannot be written costs no output. That output is then never replaced."""
        with suppress(OSError):
            make_private_folder(self._note_of(path).parent)
            self._note_of(path).write_text(_fingerprint(path), "ascii")

    def _note_of(self, path: Path) -> Path:
        key = json.dumps([self.maker, self.of, str(path.resolve())])
        return cache_folder() / "outputs-v1" / hashlib.sha256(key.encode()).hexdigest()


_claims: ContextVar[tuple[_Claim, ...]] = ContextVar("claims", default=())


@contextmanager
def own_outputs(maker: str, *paths: Path | None, of: str = "", within: Path | None = None) -> Iterator[None]:
    """Around a command's work: its outputs replace only what the same command wrote there, if that is unchanged.

    The paths are checked at once, and again by `replacing` and `new_folder` in the moment before they are replaced.
    What was written is noted in the user's cache folder, as a hash of the path with a hash of the content.

    Args:
        maker: The command without `alner`, such as `predict`.
        *paths: The files and folders that it writes. None is passed over.
        of: Whatever must be the same too, such as the project that is exported.
        within: A folder that it shares with others, and in which it writes files whose names are not known yet.

    Raises:
        FileError: If anything else is at one of the paths, apart from an empty file or folder.
    """
    given = [path for path in paths if path is not None]
    claim = _Claim(maker, of, frozenset(path.resolve() for path in given), within.resolve() if within else None)
    for path in given:
        claim.require_replaceable(path)
    token = _claims.set((claim, *_claims.get()))
    try:
        yield
    finally:
        _claims.reset(token)


def _claim_on(path: Path) -> _Claim | None:
    whole = path.resolve()
    return next((claim for claim in _claims.get() if whole in claim.paths or whole.parent == claim.within), None)


def _is_vacant(path: Path) -> bool:
    if path.is_dir():
        return not any(path.iterdir())
    return not path.exists() or (path.is_file() and not path.stat().st_size)


def _fingerprint(path: Path) -> str:
    """A hash of a file's content, or of the names and contents in a folder."""
    if not path.is_dir():
        return sha256_of(path)
    entries = [(str(each.relative_to(path)), each.is_file() and sha256_of(each)) for each in sorted(path.rglob("*"))]
    return hashlib.sha256(json.dumps(entries).encode()).hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` whole or not at all, and is as private as that."""
    if path.is_dir():
        raise FileError(path, "this is a folder. Give the name of a file to write.")
    draft, claim = _draft_of(path), _claim_on(path)
    try:
        with suppress(FileNotFoundError):
            draft.touch(path.stat().st_mode & 0o777 | 0o600)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if claim:
            claim.require_replaceable(path)
        try:
            draft.replace(path)
        except PermissionError:
            raise FileError(path, "this is in use, and cannot be replaced. Close it, or choose another name.") from None
        if claim:
            claim.note(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which then appears as `path`, whole or not at all. It replaces only one of `own_outputs`."""
    whole, claim = path.resolve(), _claim_on(path)
    if path.exists() and not (path.is_dir() and (claim or _is_vacant(path))):
        raise FileError(path, "there is something here already. Give a new or empty folder.")
    (draft := _draft_of(whole)).mkdir(whole.stat().st_mode & 0o777 | 0o700 if whole.exists() else 0o777)
    try:
        yield draft
        if claim:
            claim.require_replaceable(path)
        if claim and whole.exists():
            shutil.rmtree(whole.rename(_draft_of(whole)))  # so that no half of it is ever left under its name
        elif whole.exists():
            whole.rmdir()  # Windows replaces no folder, not even an empty one
        draft.replace(whole)
        if claim:
            claim.note(whole)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_of(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.draft")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())


def sha256_of(path: Path) -> str:
    """Return the SHA-256 of a file in hexadecimal, without holding the file in memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remove_drafts(folder: Path) -> None:
    """Clear what a killed writer left. The caller must be the folder's only writer."""
    for draft in folder.rglob(".*.draft"):
        draft.unlink()


def check_version(found: object, known: int, path: Path, line: int | None = None) -> None:
    if not isinstance(found, int):
        raise FileError(path, f"the format version is {found!r}, not a number. Was this written by alner?", line)
    if found > known:
        raise FileError(path, f"this is format version {found}, and this alner reads up to {known}. Upgrade it.", line)


def write_json(path: Path, content: dict[str, Any], version: int, indent: int | None = None) -> None:
    write_text(path, json.dumps({"format_version": version, **content}, indent=indent) + "\n")


def read_json(path: Path, version: int) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise FileError(path, f"the file is damaged ({error}). Restore it from a copy.") from None
    check_version(content.pop("format_version", None) if isinstance(content, dict) else None, version, path)
    return content


@dataclass
class Checkpoint:
    """JSON values with arrays: `NAME.json`, and a safetensors file that it names.

    The arrays' file is named after its content and written first, so replacing the JSON file commits both at once.
    """

    values: dict[str, Any]
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def with_parts(self, parts: dict[str, "Checkpoint"]) -> "Checkpoint":
        """This one, with others inside it."""
        values = self.values.get("parts", {}) | {name: part.values for name, part in parts.items()}
        arrays = {f"{name}/{key}": array for name, part in parts.items() for key, array in part.arrays.items()}
        return Checkpoint(self.values | {"parts": values}, self.arrays | arrays)

    def part(self, name: str) -> "Checkpoint | None":
        if name not in self.values.get("parts", {}):
            return None
        arrays = {key[len(name) + 1 :]: array for key, array in self.arrays.items() if key.startswith(f"{name}/")}
        return Checkpoint(self.values["parts"][name], arrays)

    @property
    def own_arrays(self) -> dict[str, np.ndarray]:
        return {key: array for key, array in self.arrays.items() if "/" not in key}

    def write(self, path: Path, version: int) -> None:
        """Write both files, and delete the arrays of the checkpoint that was there before.

        Args:
            path: The JSON file. The arrays go beside it.
            version: The format version of `values`.
        """
        data = safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in self.arrays.items()})
        checksum = hashlib.sha256(data).hexdigest()
        arrays_path = path.with_name(f"{path.stem}-{checksum[:12]}.safetensors")
        with replacing(arrays_path) as draft:
            draft.write_bytes(data)
        write_json(path, {"arrays": arrays_path.name, "arrays_sha256": checksum, **self.values}, version)
        for outdated in set(path.parent.glob(f"{path.stem}-{'[0-9a-f]' * 12}.safetensors")) - {arrays_path}:
            outdated.unlink()

    @classmethod
    def read(cls, path: Path, version: int) -> "Checkpoint":
        """Read what `write` wrote. The arrays are checked against their checksum, if the JSON file holds one.

        Args:
            path: The JSON file.
            version: The highest format version that the caller understands.

        Raises:
            FileError: If either file is damaged, the arrays are missing, or the version is higher.
        """
        values = read_json(path, version)
        arrays_path = path.with_name(values.pop("arrays", "arrays"))
        checksum = values.pop("arrays_sha256", None)
        try:
            if checksum is not None and checksum != sha256_of(arrays_path):
                raise FileError(
                    arrays_path,
                    f"the file is damaged: it does not match its checksum in {path.name}. Restore it from a copy.",
                )
            return cls(values, safetensors.numpy.load_file(arrays_path))
        except (OSError, safetensors.SafetensorError):
            raise FileError(arrays_path, "the file is missing or damaged. Copy the whole folder again.") from None
