"""Batch active learning for sequence labelling. Names load on first use, so that `import alner` is instant."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alner.certification import Goal
    from alner.corpus import Corpus, Document, Provenance, Span, read, write
    from alner.errors import AlnerError
    from alner.loop import ActiveLearner, Answer, Query
    from alner.metrics import evaluate
    from alner.taggers import load_model

# The Hub's libraries read these when they are imported. Left alone, they report what is loaded.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

__all__ = [
    "ActiveLearner",
    "AlnerError",
    "Answer",
    "Corpus",
    "Document",
    "Goal",
    "Provenance",
    "Query",
    "Span",
    "evaluate",
    "load_model",
    "read",
    "write",
]

_HOMES = {
    "certification": ("Goal",),
    "corpus": ("Corpus", "Document", "Provenance", "Span", "read", "write"),
    "errors": ("AlnerError",),
    "loop": ("ActiveLearner", "Answer", "Query"),
    "metrics": ("evaluate",),
    "taggers": ("load_model",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"alner.{module}"), name)
    raise AttributeError(f"module 'alner' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
