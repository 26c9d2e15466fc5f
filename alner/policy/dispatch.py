"""Where the next sentence for a person comes from."""

from typing import Literal

Origin = Literal["queue", "random", "audit", "validation"]

AUDIT_EVERY = 4
"""One item in so many is of the audit, until that is complete."""


def origins(handed_out: int) -> tuple[Origin, ...]:
    """The places to look, in order, after so many items have been handed out.

    The queue holds the seed set, and later the model's choice. Nobody waits for it: if it is empty, a random sentence
    is asked. What was held out is asked when nothing else is left.
    """
    usual: tuple[Origin, ...] = ("queue", "random", "audit", "validation")
    is_audits_turn = handed_out % AUDIT_EVERY == AUDIT_EVERY - 1
    return ("audit", *usual) if is_audits_turn else usual
