"""What is told of a run as it goes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alner.analysis import Curve, Point


@dataclass(frozen=True)
class RunStart:
    """A run as it starts or resumes.

    Attributes:
        folder: Where its results are written.
        settings: Its settings, by keys such as `loop.budget`.
        curve: The rounds that it had finished before. It is empty for a new run.
    """

    folder: Path
    settings: dict[str, Any]
    curve: Curve


class Callback:
    """Follows a run. A subclass overrides the methods that it needs.

    Examples:
        >>> class Printer(Callback):
        ...     def on_round(self, point):
        ...         print(point["tokens_asked"], point["f1"])
        >>> run(compose(["model=feature_crf"]), callbacks=[Printer()])
    """

    def on_start(self, run: RunStart) -> None:
        """Is called before the first round that this process runs."""

    def on_round(self, point: Point) -> None:
        """Is called with each row of the curve, once it is saved. The last comes again if a consumer adds its score."""

    def on_end(self, is_finished: bool) -> None:
        """Is called last, also after an error or an interruption."""
