"""A run's progress in the terminal: a line for each round, above a bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from alner.analysis import Point

_COLUMNS = {
    "round": ("round", "d"),
    "sentences": ("sentences", ",d"),
    "tokens_asked": ("   tokens", ",d"),
    "precision": ("precision", ".3f"),
    "recall": ("recall", ".3f"),
    "f1": ("   F1", ".3f"),
    "fit_time": ("fit (s)", ".2f"),
    "select_time": ("select (s)", ".2f"),
}


class Display:
    def __init__(self) -> None:
        self._console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._last_round: float | None = None

    def say(self, text: str) -> None:
        self._console.print(text)

    def show_round(self, point: Point) -> None:
        if self._last_round is None:
            self._console.print("\n" + "  ".join(heading for heading, _ in _COLUMNS.values()), style="bold")
        cells = [f"{point[name]:>{len(heading)}{form}}" for name, (heading, form) in _COLUMNS.items()]
        if point["round"] == self._last_round:
            cells = []
        if "consumer_f1" in point:
            cells.append(f"consumer: F1 {point['consumer_f1']:.3f}, fit {point['consumer_fit_time']:.1f} s")
        self.say("  ".join(cells))
        self._last_round = point["round"]

    @contextmanager
    def bar(self, description: str) -> Iterator[Callable[[float, float], None]]:
        columns = (
            TextColumn(description),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
        )
        shown = self._console.is_terminal
        with Progress(*columns, console=self._console, transient=True, refresh_per_second=2, disable=not shown) as bars:
            task = bars.add_task("", total=None)
            yield lambda done, total: bars.update(task, completed=done, total=total)
