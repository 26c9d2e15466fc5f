"""From one group's settings to the object that they describe."""

import inspect
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from alner import registry
from alner.errors import AlnerError, renaming_arguments
from alner.settings.keys import keys_in
from alner.settings.options import GROUPS


def build_part(group: str, config: dict[str, Any], *wrapped: Any, **built: Any) -> Any:
    """Call the constructor that a group's settings name. Its errors reach the user with the config's keys in them.

    Args:
        group: The group's name, such as `model`.
        config: Its settings: `_target_`, and the constructor's arguments.
        *wrapped: Objects that the part wraps, as a committee does a tagger.
        **built: Further arguments that are objects, and so no settings.

    Returns:
        The object, or None for an option such as `none`.

    Raises:
        AlnerError: If the constructor cannot be found, or refuses the arguments.
    """
    if config == {"_target_": None} or (group == "annotation" and not config["_target_"]):
        return None
    target = config.get("_target_")
    if not isinstance(target, str):
        raise AlnerError(f"{group} has settings, but no part to give them to. Choose one first, as {group}=NAME.")
    constructor_of(target)  # for its plainer error
    try:
        constructor = instantiate(config | {"_target_": _registered(target) or target}, _partial_=True, _convert_="all")
        inspect.signature(constructor).bind(*wrapped, **built)
    except (InstantiationException, TypeError, ValueError) as error:
        cause = " ".join(str(error.__cause__ or error).split("\n")[:2])
        raise AlnerError(f"The settings of {group} do not fit {target}: {cause}. Check them.") from None
    with renaming_arguments(keys_in(group, config)):
        return constructor(*wrapped, **built)


def constructor_of(target: str) -> Any:
    """Return the class or function with this dotted path. Raises an `AlnerError` if it cannot be imported."""
    try:
        return _registered(target) or instantiate({"_target_": target}, _partial_=True).func
    except InstantiationException as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise AlnerError(f"{target} cannot be imported: {cause}. {registry.PLUGIN_HINT}") from None


def _registered(target: str) -> type | None:
    return next(filter(None, (parts.registered_as(target) for parts in GROUPS.values())), None)
