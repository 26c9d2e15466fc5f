"""Model cards: what a model finds, what it has learnt from, how good it is, and what to beware of."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from alner.certification.dial import described
from alner.corpus import limits
from alner.policy.final_models import WARNING
from alner.taggers import Tagger

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")


def model_card(tagger: Tagger, more: Mapping[str, Any] | None = None) -> str:
    """Write a fitted `tagger`'s card in Markdown, from its `facts` and any `more` that a package adds or replaces."""
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"text": _as_text, "score": "{:.3f}".format, "count": "{:,.0f}".format}
    template = environment.from_string(Path(__file__).with_name("card.md.jinja").read_text("utf-8"))
    facts = dict(tagger.facts)
    if more and more.get("form"):
        facts.pop("tokens_per_second", None)  # a package has another speed
    encoder = pretrained.name if (pretrained := tagger.pretrained_encoder()) else None
    return template.render(
        facts | dict(more or {}),
        tagger=tagger.name,
        language=tagger.language,
        types=tagger.fitted_tagset.types,
        encoder=encoder and (Path(encoder).name if Path(encoder).is_absolute() else encoder),
        hints=[hint.name for hint in tagger.hints],
        about_recall=described(facts["setting"]) if "setting" in facts else None,
        limits=limits,
        warning=WARNING,
    )


def _as_text(name: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(name.split()))
