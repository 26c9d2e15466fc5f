"""Where the next sentence for a person comes from."""

from typing import Literal

Origin = Literal["queue", "random", "audit", "validation"]

AUDIT_EVERY = 4
"""One item in so many is of the audit, until that is complete."""
CATCHING_UP_EVERY = 2
"""The same while the audit lags behind on text that was added later."""


def origins(handed_out: int, is_catching_up: bool = False) -> tuple[Origin, ...]:
    """The places to look, in order, after so many items have been handed out.

    The queue holds the seed set, and later the model's choice. Nobody waits for it: if it is empty, a random sentence
    is asked. What was held out is asked when nothing else is left.
    """
    usual: tuple[Origin, ...] = ("queue", "random", "audit", "validation")
    every = CATCHING_UP_EVERY if is_catching_up else AUDIT_EVERY
    is_audits_turn = handed_out % every == every - 1
    return ("audit", *usual) if is_audits_turn else usual
