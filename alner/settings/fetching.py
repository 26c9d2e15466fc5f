"""`alner download`: an encoder, or a preset's dataset, into a folder."""

from pathlib import Path

from alner import downloads
from alner.corpus.formats import huggingface
from alner.corpus.segmentation import base_language
from alner.errors import AlnerError
from alner.settings.composing import CONF, compose
from alner.storage import new_folder
from alner.taggers.encoders.pretrained import Pretrained, default_encoder

_DEFAULT_ENCODER = ("default", "frozen_transformer_crf", "transformer_crf", "bilstm_crf")


def fetch(name: str, folder: Path | None, language: str) -> tuple[Path, str]:
    """Download an encoder or a preset's dataset, unless it is there. Return its folder and the setting that uses it."""
    language = base_language(language)
    if name in {path.stem for path in (CONF / "data").glob("*.yaml")}:
        return _dataset(name, folder, language)
    encoder = Pretrained(default_encoder(language) if name in _DEFAULT_ENCODER else name)
    folder = folder or downloads.usual_folder(encoder.name)
    if downloads.note_in(folder).get("encoder") != encoder.name:
        with new_folder(folder) as draft:
            encoder.copy_to(draft)
    return folder, f"model.encoder={folder}"


def _dataset(preset: str, folder: Path | None, language: str) -> tuple[Path, str]:
    data = compose([f"data={preset}", f"data.language={language}"]).data
    if data.dataset is None:
        raise AlnerError(f"The corpus {preset} is part of alner, and needs no download. Its encoder is `default`.")
    about = {"dataset": data.dataset, "subset": data.subset, "revision": data.revision}
    folder = folder or downloads.usual_folder(data.dataset, data.subset)
    if downloads.note_in(folder) != about:
        with new_folder(folder) as draft:
            huggingface.load(data.dataset, data.subset, data.revision).save_to_disk(str(draft))
            downloads.write_note(draft, **about)
    return folder, f"data={preset} data.dataset={folder}"
