"""A run's progress in the terminal: a line for each round, above a bar."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from alner.analysis import Point
from alner.analysis.curves import layer_scores
from alner.loop.encoder_choice import EncoderScore
from alner.loop.hint_reports import HintReport
from alner.loop.monitoring.monitor import Monitor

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
        if "vsa" in point:
            cells.append(f"VSA {point['vsa']:.4f}")
        if "f1_estimate" in point:
            cells.append(f"audit F1 {point['f1_estimate']:.2f} ({point['f1_low']:.2f} to {point['f1_high']:.2f})")
        if point["round"] == self._last_round:
            cells = []
        if "consumer_f1" in point:
            cells.append(f"consumer: F1 {point['consumer_f1']:.3f}, fit {point['consumer_fit_time']:.1f} s")
        self.say("  ".join(cells))
        self._last_round = point["round"]

    def show_table(self, title: str, rows: Sequence[dict[str, str]]) -> None:
        widths = {name: max(len(name), *(len(row.get(name, "")) for row in rows)) for row in rows for name in row}
        self.say(f"\n{title}\n")
        for row in ({name: name for name in widths}, *rows):
            first, *rest = ((row.get(name, ""), width) for name, width in widths.items())
            self.say("  ".join([first[0].ljust(first[1]), *(cell.rjust(width) for cell, width in rest)]))

    def show_monitor(self, monitor: Monitor, has_stopped: bool) -> None:
        if has_stopped and monitor.stopping:
            self.say(f"The rule {monitor.stopping.name} stopped the run.")
        if monitor.has_agreement:
            stops = ", ".join(f"{name} after round {number}" for name, number in sorted(monitor.stops.items()))
            self.say(f"Stage: {monitor.stage}. Stopping rules that fired: {stops or 'none'}.")
        if monitor.can_forecast:
            gain = monitor.forecast(monitor.history[-1]["tokens_read"])
            self.say(f"Twice the labels would add about {gain.value:.3f} to F1 ({gain.low:.3f} to {gain.high:.3f}).")

    def show_hints(self, reports: Sequence[HintReport]) -> None:
        for report in reports:
            precision, recall = (
                "-" if share is None else f"{share:.2f}" for share in (report.precision, report.recall)
            )
            self.say(
                f"Hint {report.name}: {report.matches:,} matches in {report.sentences:,} sentences; "
                f"precision {precision} and recall {recall} on {report.labelled:,} labelled ones."
            )
            if report.counts:
                self.say("  " + ", ".join(f"{what}: {count:,}" for what, count in report.counts.items()))
            if report.problem:
                self.say(f"  {report.problem}")

    def show_encoders(self, scores: Sequence[EncoderScore]) -> None:
        if scores:
            rows = [{"encoder": s.name, "loss": f"{s.loss:.2f}", "in use": "yes" * s.is_chosen} for s in scores]
            self.show_table(f"Encoders, by cross-validation on {scores[0].sentences} sentences; lower is better", rows)

    def show_more(self, point: Point) -> None:
        """What self-tagging and further layers add to the last round."""
        if "self_tagged" in point:
            wrong = point["self_tag_errors"] / max(point["self_tagged"], 1)
            self.say(f"Self-tagged: {point['self_tagged']:,} of {point['tokens_read']:,} tokens, {wrong:.2%} wrongly.")
            times = (f"{point[f'seconds_reading_{reading}']:,.0f}" for reading in ("sentence", "asked"))
            self.say(
                "Seconds (modelled or recorded): {} reading whole sentences, {} reading what is asked.".format(*times)
            )
        if others := layer_scores(point):
            self.say(", ".join(f"{name} {point[name]:.3f}" for name in others))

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
