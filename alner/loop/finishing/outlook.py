"""How far a collection is from its goal, in numbers and in words."""

from dataclasses import dataclass
from typing import Literal

from alner.errors import counted

Stage = Literal["reading", "sampling", "waiting", "certified"]
Hours = tuple[float, float]
"""The low and the high end of a forecast."""

COMPARED = (0.95, 0.98, 0.99)
"""The recalls whose costs are shown."""


@dataclass(frozen=True)
class Outlook:
    """How far a collection is from its goal.

    Attributes:
        stage: `reading` while people get the sentences that are most at risk; `sampling` while they label the random
            sample; `waiting` if somebody must label skipped sentences first; or `certified`.
        read: The sentences that people have read whole.
        unread: The others.
        hours_left: The range of people's time until the goal is certified.
        hours_by_hand: The time to read all the unread sentences.
        costs: By recall, the hours that would be left with that as the goal.
        read_it_all: Whether a sample would save nothing to speak of.
        sampled: The sentences of the present sample so far.
        recall: The lower bound that it gives so far, if there is a sample or all is read.
        precision: Likewise.
        awaited: The ids of the sentences that hold the work up: skipped ones, or else the last that are pending.
        voided: Why the last sample or certificate no longer holds, if so.
    """

    stage: Stage
    read: int
    unread: int
    hours_left: Hours
    hours_by_hand: float
    costs: dict[float, Hours]
    read_it_all: bool = False
    sampled: int = 0
    recall: float | None = None
    precision: float | None = None
    awaited: tuple[str, ...] = ()
    voided: str = ""

    def __str__(self) -> str:
        if self.stage == "certified":
            if not self.unread:
                return "People have read every sentence, so the goal is met."
            return (
                f"The goal is certified: the recall is at least {self.recall}, "
                f"and the precision at least {self.precision}."
            )
        if self.stage == "waiting":
            return (
                f"The goal waits for {counted(len(self.awaited), 'skipped sentence')}, which may hide a miss. "
                "Have somebody label what was skipped, even if only as having no entity."
            )
        if self.awaited:
            return f"The goal waits for the answers to {counted(len(self.awaited), 'sentence')} that people hold."
        voided = f"{self.voided} " if self.voided else ""
        if self.read_it_all:
            return (
                f"{voided}Read it all, which takes about {duration(self.hours_by_hand)}. "
                "For this goal, the collection has too few entities for a sample to save time."
            )
        work = "label the random sample" if self.stage == "sampling" else "read the sentences that are most at risk"
        low, high = map(duration, self.hours_left)
        return f"{voided}People {work}. That leaves {low} to {high}, against {duration(self.hours_by_hand)} by hand."


def duration(hours: float) -> str:
    """Write a time as minutes or hours."""
    minutes = max(round(60 * hours), 1)
    return counted(minutes, "minute") if minutes < 90 else f"{hours:,.1f} hours"
