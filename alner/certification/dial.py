"""Choosing how a model decodes, from what each setting gave on held-out labels. It needs no torch."""

from typing import Any

from alner.certification.goal import MEASURES, require_wanted_share
from alner.errors import AlnerError, require_choice

Setting = dict[str, Any]
"""A `measure` and a `threshold`; the `recall` that they gave, from `low` to `high`; and the `precision`."""


def setting_for(dial: list[Setting], recall: float, measure: str) -> Setting:
    """Give the most precise setting that reached a recall; or else the one that came nearest, with its `wanted`.

    Raises:
        AlnerError: If the dial has no settings, or the recall is no share.
    """
    require_wanted_share("recall", recall)
    require_choice("measure", measure, MEASURES)
    if not (own := [setting for setting in dial if setting["measure"] == measure]):
        raise AlnerError(
            "`recall` is set on held-out labels, and this model was not tried on any. "
            "Make it with `alner fit`, from 100 labelled sentences or more, or with a test set."
        )
    return max(own, key=lambda each: (min(each["recall"], recall), each["precision"])) | {"wanted": recall}


def require_reached(setting: Setting) -> None:
    """Raise an `AlnerError` if a setting from `setting_for` falls short of what was wanted."""
    if setting["recall"] < setting["wanted"]:
        raise AlnerError(f"{described(setting)} Label more text, or ask for less.")


def described(setting: Setting) -> str:
    """Say what a setting from `setting_for` gives, and what it costs."""
    found = (
        "On held-out labels, the {measure} recall is {recall:.3f}, with a 95% interval of {low:.3f} to {high:.3f}, "
        "and the precision is {precision:.3f}."
    ).format(**setting)
    if setting["recall"] < setting["wanted"]:
        return f"No setting of this model reaches a recall of {setting['wanted']:g}. {found}"
    return f"The model is set for a recall of {setting['wanted']:g}. {found}"
