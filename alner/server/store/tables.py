"""The tables. A change here needs a migration.

A project's sentences are numbered as `rows`, across its uploads. Offsets count from a document's start, and a stored
span has its type's place in the project's list, so that renaming a type changes no answer. Times are Unix seconds.

A project's record of labels is its rows of `Answer`, `Edit` and `Change`. They are only appended, but for a purge.
`LabelledPassage` and `Retracted` are its projection, which can be rebuilt from it.
"""

import time
import uuid
from typing import Any, Literal

from sqlalchemy import (
    JSON,
    Double,
    ForeignKey,
    Index,
    MetaData,
    String,
    Text,
    UniqueConstraint,
    exists,
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from alner.labels.events import Status

Role = Literal[
    "seed", "chosen", "random", "audit", "validation", "page", "picked", "imported", "joined", "repeat", "gone", "again"
]
State = Literal["reserved", "open", "closed", "skipped", "merged"]
Rank = Literal["annotator", "reviewer", "lead"]
StoredSpans = list[list[int]]
Ranges = list[list[int]]

_JSON = JSON(none_as_null=True)
_IS_HELD = text("expires IS NOT NULL")


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={"uq": "uq_%(table_name)s_%(column_0_N_name)s", "ix": "ix_%(column_0_label)s"}
    )
    type_annotation_map = {str: Text, float: Double, Role: String(16), State: String(16), Status: String(16)}  # noqa: RUF012


def _of_project(**options: Any) -> Any:
    return mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), **options)


class User(Table):
    __tablename__ = "users"
    name: Mapped[str] = mapped_column(primary_key=True)
    password_hash: Mapped[str]
    is_admin: Mapped[bool]
    is_active: Mapped[bool] = mapped_column(default=True)


class Login(Table):
    """Without a user, it is the one-time link that makes the first account."""

    __tablename__ = "logins"
    token_hash: Mapped[str] = mapped_column(primary_key=True)
    user: Mapped[str | None] = mapped_column(ForeignKey("users.name"))
    csrf: Mapped[str]
    expires: Mapped[float]


class Attempt(Table):
    """To log in, which has not succeeded."""

    __tablename__ = "attempts"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    address: Mapped[str]
    at: Mapped[float] = mapped_column(default=time.time)


class Project(Table):
    __tablename__ = "projects"
    id: Mapped[int] = mapped_column(primary_key=True)
    uid: Mapped[str] = mapped_column(default=lambda: uuid.uuid4().hex)
    """Names its caches."""
    name: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    """`active` or `plain`."""
    language: Mapped[str]
    state: Mapped[str] = mapped_column(default="live")
    """Or `deleted`, or `building` while it is copied or restored."""
    settings: Mapped[dict[str, Any]] = mapped_column(_JSON)
    type_names: Mapped[list[str]] = mapped_column("types", _JSON)
    """By a type's id. One that was removed or merged keeps its place, with an empty name."""
    renamed_types: Mapped[dict[str, int]] = mapped_column("former_types", _JSON, default=dict)
    """The ids of the types that had these names before they were renamed."""
    retired_types: Mapped[list[list[Any]] | None] = mapped_column(_JSON)
    """The id and the name of each type that was removed or merged, and the id of the one that its spans have now."""
    rows: Mapped[int] = mapped_column(default=0)
    purges: Mapped[int] = mapped_column(default=0)
    handed_out: Mapped[int] = mapped_column(default=0)
    clock: Mapped[int] = mapped_column(default=0)
    """Ticks with all that happens, and numbers items and events. The next columns are readings of it."""
    last_change: Mapped[int] = mapped_column(default=0, server_default="0")
    """At the last `Change`."""
    projected: Mapped[int] = mapped_column(default=0, server_default="0")
    """At the last `Change` that the projection has taken in whole."""
    reset_at: Mapped[int] = mapped_column(default=0, server_default="0")
    """At the last reset that is in force."""
    restarted: Mapped[int] = mapped_column(default=0, server_default="0")
    """At the last change after which the worker must start afresh."""
    revised: Mapped[int | None]
    """At the last change that outdates a model, apart from new labels: of hints, types, or what counts."""
    listed: Mapped[int | None]
    """Up to which its items are `Listed`."""
    text_revised: Mapped[int | None]
    """At which text was last taken out or brought back."""
    ancestors: Mapped[dict[str, int] | None] = mapped_column(_JSON)
    """By the `uid` of each project that it was copied or restored from, up to which they have the same record."""
    last_model_version: Mapped[int] = mapped_column(default=0, server_default="0")
    """The number of its last final model, even if that has been deleted."""
    package: Mapped[str | None] = mapped_column(index=True, unique=True)
    """What its wheels' names start with. It is chosen with the first final model, and never changes."""
    restored_at: Mapped[int | None]
    """The clock at which it was restored from a backup."""
    former_members: Mapped[dict[str, str | None] | None] = mapped_column(_JSON)
    """The names in that backup about which no lead has decided, with the role that each had, if any."""

    @property
    def types(self) -> list[str]:
        """The names of the types that it has now."""
        return [name for name in self.type_names if name]

    @property
    def nests(self) -> bool:
        """Whether its spans may lie inside others."""
        return bool(self.settings.get("nesting"))

    @property
    def type_ids(self) -> list[int]:
        """One for each of the `types`."""
        return [place for place, name in enumerate(self.type_names) if name]

    @property
    def former_types(self) -> dict[str, int]:
        """By each name that a type had before it was renamed or merged, the id of the type that it is now."""
        former = self.renamed_types | {name: type_id for type_id, name, _ in self.retired_types or ()}
        return {name: now for name, type_id in former.items() if (now := self.successor(type_id)) is not None}

    def successor(self, type_id: int) -> int | None:
        """The id that a type's spans have now: its own, unless it was merged. None if it was removed."""
        return next((now for retired, _, now in self.retired_types or () if retired == type_id), type_id)

    def tick(self) -> int:
        """Move the clock on, and give its new reading."""
        self.clock += 1
        return self.clock

    def restart(self) -> None:
        """Have the worker start afresh."""
        self.restarted = self.tick()

    def revise(self) -> None:
        """Have the worker start afresh, and let all earlier models count as outdated."""
        self.revised = self.restarted = self.tick()


class Member(Table):
    __tablename__ = "members"
    project_id: Mapped[int] = _of_project(primary_key=True)
    user: Mapped[str] = mapped_column(ForeignKey("users.name"), primary_key=True)
    role: Mapped[str] = mapped_column(default="annotator", server_default="annotator")
    """One of `Rank`."""


class Upload(Table):
    """Copies of a project share its uploads. One that no project holds is unfinished."""

    __tablename__ = "uploads"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    documents: Mapped[int]
    sentences: Mapped[int]
    at: Mapped[float] = mapped_column(default=time.time)
    indexed: Mapped[int | None]
    """How many of its sentences the `word_index` has."""


class ProjectUpload(Table):
    __tablename__ = "holdings"
    project_id: Mapped[int] = _of_project(primary_key=True)
    first_row: Mapped[int] = mapped_column(primary_key=True)
    upload_id: Mapped[int] = mapped_column(ForeignKey("uploads.id"))
    taken_out: Mapped[int | None]
    """The change by which it is out of the project. Its documents then read as purged ones do."""


class StoredDocument(Table):
    """A purged one keeps its place, with no text."""

    __tablename__ = "documents"
    upload_id: Mapped[int] = mapped_column(ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True)
    first: Mapped[int] = mapped_column(primary_key=True)
    """Its first sentence, within the upload."""
    sentences: Mapped[int]
    name: Mapped[str]
    text: Mapped[str]
    layout: Mapped[bytes]
    """Its `breaks` and then its `tokens`, as little-endian int32."""
    meta: Mapped[dict[str, Any] | None] = mapped_column(_JSON)


class TakenOut(Table):
    """A document that is out of a project, while the rest of its upload stays. It follows from the changes."""

    __tablename__ = "taken_out"
    project_id: Mapped[int] = _of_project(primary_key=True)
    row: Mapped[int] = mapped_column(primary_key=True)
    end_row: Mapped[int]


class Item(Table):
    """A question for people: the sentences `row:end_row` of one document, which are its text `start:end`.

    Its place never changes, and no two current items overlap. An `open` one is in the queue, in the order of `rank`. A
    `merged` one is shown as part of a neighbour, since somebody has joined them. Once there are answers about its text,
    its `state` and `answered` follow from the record.
    """

    __tablename__ = "items"
    __table_args__ = (
        Index("ix_items_queue", "project_id", "away", "state", "rank", "number"),
        Index("ix_items_rows", "project_id", "away", "row"),
        Index("ix_items_documents", "project_id", "away", "document_row"),
        Index("ix_items_changed", "project_id", "changed"),
    )
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    away: Mapped[str] = mapped_column(String(8), default="")
    """Empty while it is current; `out` while its text is taken out; or `retired`, as by a reset."""
    role: Mapped[Role]
    """Why it is there. An `imported` or `joined` one only stands for text that was labelled without being asked, a
    `repeat` for text that is labelled elsewhere, and one that is `gone` for text that is missing. One that is asked
    `again` needs an answer of its own, since its text has only some labels."""
    state: Mapped[State]
    rank: Mapped[int] = mapped_column(default=0)
    document_row: Mapped[int]
    row: Mapped[int]
    end_row: Mapped[int]
    start: Mapped[int]
    end: Mapped[int]
    wanted: Mapped[int] = mapped_column(default=0)
    """How many people are to answer it. It is 0 until it is first handed out."""
    answered: Mapped[int] = mapped_column(default=0)
    asked: Mapped[Ranges | None] = mapped_column(_JSON)
    suggested: Mapped[StoredSpans | None] = mapped_column(_JSON)
    confidence: Mapped[list[float] | None] = mapped_column(_JSON)
    changed: Mapped[int]
    """The project's clock when it, or the labels of its text, last changed."""

    @property
    def extent(self) -> tuple[int, int]:
        """Where its text starts and ends in the document."""
        return self.start, self.end


class Lease(Table):
    """An item was given to a person. It is theirs until `expires`, which is empty once they are done with it.

    While they keep a draft of the item, it stays theirs whatever `expires` says.
    """

    __tablename__ = "leases"
    # Partial, or PostgreSQL would take it for the primary key until it has statistics, and read all of a user's leases.
    __table_args__ = (
        Index("ix_leases_held", "project_id", "user", "expires", sqlite_where=_IS_HELD, postgresql_where=_IS_HELD),
    )
    project_id: Mapped[int] = _of_project(primary_key=True)
    item: Mapped[int] = mapped_column(primary_key=True)
    user: Mapped[str] = mapped_column(primary_key=True)
    expires: Mapped[float | None]


class Answer(Table):
    """A statement about the sentences `row:end_row` of one document, which are its text `start:end`."""

    __tablename__ = "answers"
    __table_args__ = (
        UniqueConstraint("project_id", "user", "key"),
        Index("ix_answers_item", "project_id", "item", "number"),
        Index("ix_answers_user", "project_id", "user", "number"),
        Index("ix_answers_text", "project_id", "document_row", "end_row", "row"),
    )
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    item: Mapped[int] = mapped_column(default=0)
    """The question that it answers, if any. Its labels are the text's, and not that item's."""
    user: Mapped[str] = mapped_column(default="")
    """Empty for imported labels."""
    key: Mapped[str]
    """The sender's, so that an answer sent twice is stored once."""
    status: Mapped[Status]
    is_first: Mapped[bool] = mapped_column(default=False)
    """Whether it is the one with which its user first finished the item."""
    is_join: Mapped[bool] = mapped_column(default=False)
    may_nest: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether its author could mark a span inside another."""
    is_audit: Mapped[bool] = mapped_column(default=False)
    """Whether a file gave it as an audit's."""
    document_row: Mapped[int]
    row: Mapped[int]
    end_row: Mapped[int]
    start: Mapped[int]
    end: Mapped[int]
    tokens: Mapped[int]
    spans: Mapped[StoredSpans] = mapped_column(_JSON)
    asked: Mapped[Ranges | None] = mapped_column(_JSON)
    types: Mapped[list[int]] = mapped_column(_JSON)
    self_tags: Mapped[StoredSpans | None] = mapped_column(_JSON)
    kept_suggestions: Mapped[StoredSpans | None] = mapped_column(_JSON)
    mends: Mapped[list[list[Any]] | None] = mapped_column(_JSON)
    overruled: Mapped[list[list[int]] | None] = mapped_column(_JSON)
    saw_suggestions: Mapped[bool] = mapped_column(default=False)
    seconds: Mapped[float | None]
    comment: Mapped[str] = mapped_column(default="")
    at: Mapped[float] = mapped_column(default=time.time)
    change: Mapped[int | None]
    """The upload that brought it."""


class Edit(Table):
    """A correction of the earlier answers about the sentences `row:end_row`, as `alner.labels.Edit` describes it."""

    __tablename__ = "edits"
    __table_args__ = (Index("ix_edits_text", "project_id", "document_row", "end_row", "row"),)
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    change: Mapped[int]
    document_row: Mapped[int]
    row: Mapped[int]
    end_row: Mapped[int]
    removed: Mapped[StoredSpans] = mapped_column(_JSON)
    added: Mapped[StoredSpans] = mapped_column(_JSON)
    beside: Mapped[Ranges | None] = mapped_column(_JSON)
    of: Mapped[int | None]
    looked_for: Mapped[list[int] | None] = mapped_column(_JSON)


class Attachment(Table):
    """What an upload brought with the spans of one document, as `attachments.Attached` describes it."""

    __tablename__ = "attachments"
    __table_args__ = (Index("ix_attachments_text", "project_id", "document_row"),)
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    change: Mapped[int]
    document_row: Mapped[int]
    start: Mapped[int]
    end: Mapped[int]
    spans: Mapped[list[list[Any]]] = mapped_column(_JSON)
    relations: Mapped[list[list[Any]]] = mapped_column(_JSON)


class Change(Table):
    """Something that was done to a project at once. Its answers and edits name it, and `effects` holds the rest."""

    __tablename__ = "changes"
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    """As `record.Kind` lists them."""
    user: Mapped[str]
    what: Mapped[str]
    """In words, without any of the project's text."""
    effects: Mapped[dict[str, Any]] = mapped_column(_JSON, default=dict)
    """As `record.Effects` describes them."""
    is_undoable: Mapped[bool] = mapped_column(default=True)
    at: Mapped[float] = mapped_column(default=time.time)


class LabelledPassage(Table):
    """The labels that hold for the sentences `row:end_row`: one item's, or those of several that were joined."""

    __tablename__ = "passages"
    __table_args__ = (
        Index("ix_passages_rows", "project_id", "row"),
        Index("ix_passages_documents", "project_id", "document_row"),
    )
    project_id: Mapped[int] = _of_project(primary_key=True)
    item: Mapped[int] = mapped_column(primary_key=True)
    """The one by which people open it."""
    document_row: Mapped[int]
    row: Mapped[int]
    end_row: Mapped[int]
    start: Mapped[int]
    end: Mapped[int]
    tokens: Mapped[int]
    content: Mapped[dict[str, Any]] = mapped_column(_JSON)
    """The labels, as `projection.labels_of` reads them."""
    answer: Mapped[int]
    """The strongest of those that have a say."""
    user: Mapped[str]
    """Who gave that one."""
    authors: Mapped[str]
    """The people who have a say, with commas between them."""
    at: Mapped[float]
    first_reading: Mapped[list[Any] | None] = mapped_column(_JSON)
    """Who first labelled it, and the seconds that they took for a token, if that is known."""
    is_settled: Mapped[bool]
    is_audit: Mapped[bool]
    latest: Mapped[int]
    """The number of the last answer that bears on it, drafts aside."""


class Retracted(Table):
    """An answer that counts for nothing at present."""

    __tablename__ = "retracted"
    project_id: Mapped[int] = _of_project(primary_key=True)
    answer: Mapped[int] = mapped_column(primary_key=True)


COUNTS = ~(
    exists()
    .where(Retracted.project_id == Answer.project_id, Retracted.answer == Answer.number)
    .correlate_except(Retracted)
)
"""The condition for an answer that is not retracted."""


class StaleDocument(Table):
    """A document whose projection has yet to follow a change."""

    __tablename__ = "stale_documents"
    project_id: Mapped[int] = _of_project(primary_key=True)
    row: Mapped[int] = mapped_column(primary_key=True)


class Flag(Table):
    """A likely label error: a change that the model proposes for the sentence `start:end` of an item."""

    __tablename__ = "flags"
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    item: Mapped[int]
    user: Mapped[str]
    """Who gave the labels."""
    start: Mapped[int]
    end: Mapped[int]
    spans: Mapped[StoredSpans] = mapped_column(_JSON)
    """The sentence's, when it was flagged."""
    proposed: Mapped[StoredSpans] = mapped_column(_JSON)
    """All of the sentence's, as the model would have them."""
    reason: Mapped[str]
    elsewhere: Mapped[int]
    score: Mapped[float]
    decision: Mapped[str | None]
    """`keep` or `take`."""
    change: Mapped[int | None]
    """The one by which it was taken."""


class Listed(Table):
    """A finished item as a search finds it. `search_index` brings it up to date with the projection."""

    __tablename__ = "listed"
    __table_args__ = (Index("ix_listed_rows", "project_id", "row"),)
    project_id: Mapped[int] = _of_project(primary_key=True)
    item: Mapped[int] = mapped_column(primary_key=True)
    row: Mapped[int]
    document: Mapped[str]
    start: Mapped[int]
    text: Mapped[str]
    folded: Mapped[str]
    """The text as `phrases.folded` gives it."""
    answer: Mapped[int | None]
    """The one that holds. An item without one was skipped."""
    spans: Mapped[StoredSpans] = mapped_column(_JSON)
    asked: Mapped[Ranges | None] = mapped_column(_JSON)
    user: Mapped[str]
    at: Mapped[float]
    comments: Mapped[str]
    folded_comments: Mapped[str]
    is_settled: Mapped[bool]
    is_audit: Mapped[bool]


class Mention(Table):
    """One span of a listed item."""

    __tablename__ = "mentions"
    project_id: Mapped[int] = _of_project(primary_key=True)
    item: Mapped[int] = mapped_column(primary_key=True)
    start: Mapped[int] = mapped_column(primary_key=True)
    end: Mapped[int] = mapped_column(primary_key=True)
    type_id: Mapped[int] = mapped_column(primary_key=True)
    row: Mapped[int]
    text: Mapped[str]
    folded: Mapped[str]
    source: Mapped[str]
    """`person`, `suggestion` (which a person kept), `self_tagged` or `imported`."""


class Worker(Table):
    __tablename__ = "workers"
    name: Mapped[str] = mapped_column(primary_key=True)
    seen: Mapped[float]


class Training(Table):
    """What the worker has to say about a project."""

    __tablename__ = "trainings"
    project_id: Mapped[int] = _of_project(primary_key=True)
    worker: Mapped[str | None]
    activity: Mapped[str] = mapped_column(default="")
    error: Mapped[str] = mapped_column(default="")
    summary: Mapped[dict[str, Any]] = mapped_column(_JSON, default=dict)
    errors: Mapped[dict[str, Any] | None] = mapped_column(_JSON, deferred=True)
    """The model's on the audit, with examples from the text."""
    review: Mapped[dict[str, Any] | None] = mapped_column(_JSON)
    """Whether a search for label errors `is_wanted`, and what became of the last one."""
    encoder: Mapped[dict[str, str] | None] = mapped_column(_JSON)
    """The `name` and `revision` of the encoder that the project's tagger reads now."""


class Model(Table):
    __tablename__ = "models"
    id: Mapped[int] = mapped_column(primary_key=True)
    uid: Mapped[str] = mapped_column(default=lambda: uuid.uuid4().hex)
    project_id: Mapped[int] = _of_project(index=True)
    origin: Mapped[str]
    """`trained` or `final`, by a worker; or `start` or `restored`, which came from outside, and so give no settings."""
    is_whole: Mapped[bool] = mapped_column(default=False)
    tagger: Mapped[str | None]
    """The name of its tagger. Where release 0.1 has left it empty, that is the project's."""
    clock: Mapped[int | None]
    """For a trained one, the project's clock up to which it has seen every label."""
    types: Mapped[list[str] | None] = mapped_column(_JSON)
    """The project's types as the model names them. Unless it is a final one, this is empty until a type is renamed."""
    at: Mapped[float] = mapped_column(default=time.time)
    facts: Mapped[dict[str, Any] | None] = mapped_column(_JSON)
    """For a final one, its `Tagger.facts`, which name its `kind`."""
    version: Mapped[int | None]
    """For a final one that is whole, its number in the project, from 1."""
    encoder: Mapped[dict[str, str] | None] = mapped_column(_JSON)
    """The `name` and `revision` of the encoder that it reads; or, for a fast student, that its teacher read."""
    is_from_backup: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether it is a final one that came from outside, and so gives no settings."""

    @property
    def kind(self) -> str:
        """That of a final one."""
        return str((self.facts or {})["kind"])


class FinalFit(Table):
    """A lead's wish for a final model. It goes when that is there."""

    __tablename__ = "final_fits"
    project_id: Mapped[int] = _of_project(primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    uid: Mapped[str] = mapped_column(default=lambda: uuid.uuid4().hex)
    worker: Mapped[str | None]
    """The one that has taken it."""
    wanted: Mapped[dict[str, Any] | None] = mapped_column(_JSON)
    """The `recall` and the `measure` that the model is to be set for."""
    activity: Mapped[str] = mapped_column(default="")
    error: Mapped[str] = mapped_column(default="")
    at: Mapped[float] = mapped_column(default=time.time)


class Finishing(Table):
    """A project's goal, and the worker's way there."""

    __tablename__ = "finishings"
    project_id: Mapped[int] = _of_project(primary_key=True)
    goal: Mapped[dict[str, Any] | None] = mapped_column(_JSON)
    """With the ids of its types. If it is taken away the rest stays, so that a sample cannot be had anew for free."""
    state: Mapped[dict[str, Any] | None] = mapped_column(_JSON, deferred=True)
    """The values of the learner's state: the samples that were given up, and what the frozen labels are about."""
    arrays: Mapped[bytes | None] = mapped_column(deferred=True)
    """The frozen labels and the sample's order, as a safetensors file."""
    report: Mapped[dict[str, Any] | None] = mapped_column(_JSON)
    """How far the goal is, with the certificate if there is one."""
    basis: Mapped[list[Any] | None] = mapped_column(_JSON)
    """The text and the types that those are about, as `goals.basis_of` gives them."""
    clock: Mapped[int | None]
    """Up to which the report has seen every label."""


class ModelPart(Table):
    """A piece of the zip of a model's folder."""

    __tablename__ = "model_parts"
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Hint(Table):
    """What a lead knew beforehand: a list of terms, a model, predictions or a language model."""

    __tablename__ = "hints"
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    kind: Mapped[str]
    """As in `alner.hints`."""
    types: Mapped[dict[str, int | None]] = mapped_column(_JSON)
    """For each of its own types, the place of the project's that it stands for."""
    state: Mapped[dict[str, Any]] = mapped_column(_JSON)
    """The values of its state. A language model has only the `host` that the lead agreed to, and its `budget`."""
    arrays: Mapped[bytes] = mapped_column(deferred=True)
    """The arrays of its state, as a safetensors file."""
    counts: Mapped[dict[str, int]] = mapped_column(_JSON, default=dict)
    """What has happened in its work, such as the calls that count against a budget."""
    report: Mapped[dict[str, Any] | None] = mapped_column(_JSON)
    """What the worker last found of it, with examples from the text."""


class Link(Table):
    """Lets another annotation tool use the project, by an address with a secret in it."""

    __tablename__ = "links"
    project_id: Mapped[int] = _of_project(primary_key=True)
    tool: Mapped[str] = mapped_column(primary_key=True)
    secret_hash: Mapped[str] = mapped_column(unique=True)
    user: Mapped[str]
    at: Mapped[float] = mapped_column(default=time.time)
    called: Mapped[float | None]
    """When the tool last called, to a minute."""
    problem: Mapped[dict[str, Any] | None] = mapped_column(_JSON)
    """The last thing that was refused, as `what` and `time`. The tools show their users few errors."""


class LinkedAnnotation(Table):
    """The latest that a linked tool has said of one person's labels for one document. The answers follow from these.

    Rows with other keys note which text a task or a document of the tool has, and what each of its users is called.
    """

    __tablename__ = "linked_annotations"
    __table_args__ = (Index("ix_linked_annotations_document", "project_id", "document_row"),)
    project_id: Mapped[int] = _of_project(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    """The tool's name, and the tool's own for the annotation."""
    at: Mapped[float]
    """When it was last changed there."""
    user: Mapped[str] = mapped_column(default="")
    document_row: Mapped[int | None]
    spans: Mapped[list[list[Any]] | None] = mapped_column(_JSON)
    """With the tool's names for their types. It is empty if the annotation was deleted or cancelled."""
    unlabelled: Mapped[Ranges | None] = mapped_column(_JSON)
    is_deleted: Mapped[bool] = mapped_column(default=False)
    digest: Mapped[str] = mapped_column(default="")
    """Of what was sent, for a tool that sends everything each time; or its task's key, or how it was read."""


class LogEntry(Table):
    """Who took what out of a project, or changed it."""

    __tablename__ = "events"
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = _of_project(index=True)
    user: Mapped[str]
    what: Mapped[str]
    at: Mapped[float] = mapped_column(default=time.time)
    exported: Mapped[int | None]
    """If labels have left the project, the reading of its clock then."""
