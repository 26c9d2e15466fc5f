"""The tables. A change here needs a migration.

A project's sentences are numbered as `rows`, across its uploads. Offsets count from a document's start, and a stored
span has its type's place in the project's list, so that renaming a type changes no answer. Times are Unix seconds.
"""

import time
import uuid
from typing import Any, Literal

from sqlalchemy import JSON, Double, ForeignKey, Index, MetaData, String, Text, UniqueConstraint, false, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Role = Literal["seed", "chosen", "random", "audit", "validation", "page", "imported", "picked", "gone"]
State = Literal["reserved", "open", "closed", "merged"]
Status = Literal["done", "skip", "draft", "settled"]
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
    former_types: Mapped[dict[str, int]] = mapped_column(_JSON, default=dict)
    rows: Mapped[int] = mapped_column(default=0)
    epoch: Mapped[int] = mapped_column(default=0)
    """The number of resets. Items of earlier epochs are history."""
    clock: Mapped[int] = mapped_column(default=0)
    """Ticks with every change, and numbers items and answers."""
    version: Mapped[int] = mapped_column(default=0)
    """Goes up with a change after which the worker must start afresh."""
    purges: Mapped[int] = mapped_column(default=0)
    handed_out: Mapped[int] = mapped_column(default=0)
    revised: Mapped[int | None]
    """The clock at the last change that outdates a model, apart from answers: of hints, types, or what counts."""
    listed: Mapped[int | None]
    """The clock up to which its items are `Listed`."""
    text_revised: Mapped[int | None]
    """The clock at which an upload was last taken out or brought back."""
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
    def type_ids(self) -> list[int]:
        """One for each of the `types`."""
        return [place for place, name in enumerate(self.type_names) if name]

    def tick(self) -> int:
        self.clock += 1
        return self.clock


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


class Item(Table):
    """What is put before a person: the sentences `row:end_row` of one document, which are its text `start:end`.

    An `open` item is in the queue, in the order of `rank`. A `merged` one became part of its neighbour. Once an item
    has answers, its `answer`, its `state` and its text are derived from them, by `passages.conclude`.
    """

    __tablename__ = "items"
    __table_args__ = (
        Index("ix_items_queue", "project_id", "epoch", "state", "rank", "number"),
        Index("ix_items_rows", "project_id", "epoch", "row"),
        Index("ix_items_changed", "project_id", "changed"),
        Index("ix_items_joined", "project_id", "join_group"),
    )
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    epoch: Mapped[int]
    """The project's when it was made; or minus the number of the change that has taken out its upload."""
    role: Mapped[Role]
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
    answer: Mapped[int | None]
    """The one whose labels hold."""
    asked: Mapped[Ranges | None] = mapped_column(_JSON)
    suggested: Mapped[StoredSpans | None] = mapped_column(_JSON)
    confidence: Mapped[list[float] | None] = mapped_column(_JSON)
    changed: Mapped[int]
    """The project's clock then."""
    join_group: Mapped[int | None]
    """The same for all items whose answers bear on each other, because somebody has joined them."""
    before_join: Mapped[dict[str, Any] | None] = mapped_column(_JSON)
    """While it has taken in a neighbour: the earlier values of the fields that this changed."""

    @property
    def extent(self) -> tuple[int, int]:
        """Where its text starts and ends in the document."""
        return self.start, self.end

    @property
    def is_taken_out(self) -> bool:
        """Whether its text has been taken out of the project. Its `epoch` is then minus that change's number."""
        return self.epoch < 0

    @property
    def original_extent(self) -> tuple[int, int]:
        """Its extent without any neighbour that it has taken in."""
        return (self.before_join["start"], self.before_join["end"]) if self.before_join else self.extent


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
    """Its content is never changed, and it is deleted only by a purge. A `Change` voids it, and may add a copy."""

    __tablename__ = "answers"
    __table_args__ = (
        UniqueConstraint("project_id", "user", "key"),
        Index("ix_answers_item", "project_id", "item", "number"),
        Index("ix_answers_user", "project_id", "user", "number"),
        Index("ix_answers_arrival", "project_id", "user", text("coalesce(amends, number)")),
    )
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    item: Mapped[int]
    user: Mapped[str]
    """Empty for imported labels."""
    key: Mapped[str]
    """The sender's, so that an answer sent twice is stored once."""
    status: Mapped[Status]
    is_first: Mapped[bool] = mapped_column(default=False)
    """Whether it is the one with which its user first finished the item."""
    start: Mapped[int]
    end: Mapped[int]
    tokens: Mapped[int]
    spans: Mapped[StoredSpans] = mapped_column(_JSON)
    breaks: Mapped[list[int] | None] = mapped_column(_JSON)
    """Where its further sentences start, if that is not where the document's do."""
    asked: Mapped[Ranges | None] = mapped_column(_JSON)
    self_tags: Mapped[StoredSpans | None] = mapped_column(_JSON)
    """The suggestions outside what was asked, which were left as they were."""
    kept_suggestions: Mapped[StoredSpans | None] = mapped_column(_JSON)
    """Those of `spans` that the model had suggested, and that the person saw and left as they were."""
    types: Mapped[list[int]] = mapped_column(_JSON)
    saw_suggestions: Mapped[bool] = mapped_column(default=False)
    seconds: Mapped[float | None]
    comment: Mapped[str] = mapped_column(default="")
    at: Mapped[float] = mapped_column(default=time.time)
    amends: Mapped[int | None]
    """If it is a copy with other labels: the number of the answer as it was given, whose place it takes."""
    made_by: Mapped[int | None]
    """The change that made this copy."""
    voided_by: Mapped[int | None]
    """The change since which it counts for nothing. For a copy, that may be the one that made it, once undone."""

    @property
    def finishes(self) -> bool:
        """Whether it is one of those that an item's `answered` counts: a person's first, or an imported one."""
        return self.is_first or not self.user

    @property
    def arrival(self) -> int:
        """Its place in the order of answers."""
        return self.amends or self.number

    @property
    def extent(self) -> tuple[int, int]:
        """Where the text that was answered starts and ends in the document."""
        return self.start, self.end

    @property
    def all_spans(self) -> StoredSpans:
        """The person's spans and the self-tags."""
        return [*self.spans, *(self.self_tags or ())]

    def copy(self, **changes: Any) -> "Answer":
        """The same answer with some other values. It is in no session."""
        return Answer(**{column.name: getattr(self, column.name) for column in self.__table__.columns} | changes)


COUNTS = Answer.voided_by.is_(None)
"""The condition for an answer that has not been withdrawn or replaced by a copy."""


class Change(Table):
    """Something that was done to many labels at once, and can be undone."""

    __tablename__ = "changes"
    project_id: Mapped[int] = _of_project(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    epoch: Mapped[int]
    """The project's; or -1 for a change that was made in a linked tool, and so cannot be undone here."""
    user: Mapped[str]
    what: Mapped[str]
    """In words, without any of the project's text."""
    before: Mapped[dict[str, Any]] = mapped_column(_JSON, default=dict)
    """What an undo needs, apart from the answers."""
    is_undone: Mapped[bool] = mapped_column(default=False)
    at: Mapped[float] = mapped_column(default=time.time)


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
    """A finished item as a search finds it. It follows from the answers, and is brought up to date by `listing`."""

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
    activity: Mapped[str] = mapped_column(default="")
    error: Mapped[str] = mapped_column(default="")
    at: Mapped[float] = mapped_column(default=time.time)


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


class Event(Table):
    """Who took what out of a project, or changed it."""

    __tablename__ = "events"
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = _of_project(index=True)
    user: Mapped[str]
    what: Mapped[str]
    at: Mapped[float] = mapped_column(default=time.time)
