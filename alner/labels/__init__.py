"""One record of labels, and one rule for what holds. The learner and the server both use it.

A `Statement` says what somebody looked at in a text, and what they marked there. It is an event of the record, as are
edits, changes of types and retractions. `what_holds` turns events into `Labels`.
"""

from alner.labels.events import Edit, Event, Reset, Retraction, Statement, TypeChange
from alner.labels.rule import Holding, in_force, overlay, standing, what_holds
from alner.labels.schema import Labels, Marked, Scope, overlap

__all__ = [
    "Edit",
    "Event",
    "Holding",
    "Labels",
    "Marked",
    "Reset",
    "Retraction",
    "Scope",
    "Statement",
    "TypeChange",
    "in_force",
    "overlap",
    "overlay",
    "standing",
    "what_holds",
]
