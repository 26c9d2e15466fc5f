"""What a replay takes from the run that it repeats."""

from collections.abc import Collection
from dataclasses import replace

from omegaconf import OmegaConf

from alner.errors import FileError
from alner.loop.log import AnswerLog, Entry
from alner.loop.simulated.run_folder import RunFolder
from alner.loop.simulated.simulation import Schedule
from alner.settings.composing import checked
from alner.settings.data import Splits
from alner.settings.resuming import saved_config
from alner.settings.schema import Settings
from alner.storage import user_path

_INHERITED = ("data", "seed", "loop.budget", "loop.budget_unit")


def replay_settings(given: Settings, keys: Collection[str]) -> Settings:
    """The run's data, seed and budget, unless `keys` name them. The tagger is the given consumer, or else model."""
    saved, wanted = saved_config(RunFolder(user_path(str(given.replay)))), OmegaConf.structured(given)
    config = OmegaConf.structured(given)
    for source, names in ((saved, _INHERITED), (wanted, [key for key in keys if key.startswith(_INHERITED)])):
        for name in names:
            OmegaConf.update(config, name, OmegaConf.select(source, name))
    config.data.layers = {}
    model = given.consumer if given.consumer["_target_"] else given.model
    if "language" in model:
        model = model | {"language": config.data.language}
    none, unused = {"_target_": None}, {"_target_": "alner.acquisition.Random"}
    return replace(checked(config), model=model, committee=none, consumer=none, annotation=none, acquisition=unused)


def log_to_replay(name: str, splits: Splits, schedule: Schedule) -> list[Entry]:
    """The run's answers, up to the round that passes the budget."""
    folder = RunFolder(user_path(name))
    if folder.provenance()["corpora"]["train"]["sha256"] != splits.train.fingerprint():
        raise FileError(folder.path, "this run had other train data. Leave out the `data` settings to take its own.")
    if (state := folder.saved_state()) is None:
        raise FileError(folder.path, f"this run has no finished round. Go on with it by resume={folder.path}.")
    curve = state.values["curve"]
    last = next((point["round"] for point in curve if not schedule.next_size([point])), len(curve))
    return [entry for entry in AnswerLog.of(state.values["log"]) if entry.round <= last]
