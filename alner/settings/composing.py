"""From `conf/` and overrides to checked settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import hydra
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from alner.errors import AlnerError
from alner.settings.command_line import for_resuming, quoted
from alner.settings.options import store_built_in_options, store_outside_options
from alner.settings.schema import Settings

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf" / "config.yaml").is_file() else _PACKAGE.parent / "conf"
"""Inside the package once that is installed from a wheel, and beside it in a checkout."""

store_built_in_options(CONF)


def _without_goal(value: int, _root_: DictConfig) -> int | None:
    """A default that holds only for a run which finishes no collection."""
    return value if OmegaConf.select(_root_, "finish.recall") is None else None


OmegaConf.register_new_resolver("without_goal", _without_goal, replace=True)


def compose(overrides: Sequence[str] = ()) -> Settings:
    """Make the settings that `alner train` would have.

    Args:
        overrides: As on its command line.

    Returns:
        The settings, with their keys and types checked.

    Raises:
        AlnerError: If a value is missing, or an added key is unknown.
        hydra.errors.HydraException: If an override names no option or key, or has a value of the wrong type.

    Example:
        ```python
        settings = compose(["model=feature_crf", "loop.budget=5000"])
        ```
    """
    store_outside_options([CONF])
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return checked(hydra.compose("config", [quoted(override) for override in for_resuming(overrides)]))


def checked(config: DictConfig) -> Settings:
    """Return plain values, with every key and type checked: Hydra's `+key=value` gets past the schema."""
    try:
        values = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        return cast(Settings, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Settings), values)))
    except OmegaConfBaseException as error:
        cause = str(error).partition("\n")[0]
        raise AlnerError(
            f"The setting {error.full_key} is wrong: {cause}. `alner train --help` lists them all."
        ) from None
