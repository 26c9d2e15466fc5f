"""The secrets by which other tools reach a project."""

import secrets
import time
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from alner.server.errors import Conflict, Forbidden, TooOften
from alner.server.projects import lifecycle
from alner.server.store import accounts
from alner.server.store.site import Site
from alner.server.store.tables import Link, Project

Tool = Literal["label-studio", "inception"]

TITLES = {"label-studio": "Label Studio", "inception": "INCEpTION"}
_NOTED_EVERY = 60  # seconds


class Linked(NamedTuple):
    """A tool that has shown its secret, and its project as that was then."""

    site: Site
    project: Project
    tool: str
    call: str = ""
    """The kind of the tool's present call, such as `predict`."""

    @property
    def title(self) -> str:
        return TITLES[self.tool]

    def name(self, own: object) -> str:
        """What the project calls one of the tool's users or annotations. No account's name has a colon.

        It is in lower case, as all names are. See `people.name_of` for users whose own names differ only in that.
        """
        return f"{self.tool}:{own}".lower()

    def note_problem(self, what: str) -> None:
        """Show a lead what was refused, until a later call of the same kind goes well."""
        text = what.encode(errors="replace").decode()[:500]
        self.update(problem={"what": text, "time": time.time(), "call": self.call})

    def forget_problem(self, before: float) -> None:
        """After a call that went well and began at that time."""
        with self.site.reading() as db:
            link = db.get(Link, (self.project.id, self.tool))
        if link and link.problem and link.problem.get("call", self.call) == self.call and link.problem["time"] < before:
            self.update(problem=None)

    def update(self, **values: Any) -> None:
        with self.site.writing() as db:
            db.execute(update(Link).filter_by(project_id=self.project.id, tool=self.tool).values(**values))


def create(site: Site, project_id: int, by: str, tool: Tool) -> str:
    """Link a tool, and give the secret, of which only a hash is stored. Raises `Conflict` if it is linked already."""
    secret = secrets.token_urlsafe(32)
    with site.changing(project_id) as (db, project):
        if db.get(Link, (project_id, tool)):
            raise Conflict(f"{TITLES[tool]} is linked already. To get a new address, revoke the present one first.")
        db.add(Link(project_id=project_id, tool=tool, secret_hash=accounts.digest(secret), user=by))
        lifecycle.note(db, project, by, f"linked {TITLES[tool]}")
    return secret


def revoke(site: Site, project_id: int, by: str, tool: Tool) -> None:
    """End a link. The text and the answers that came by it stay."""
    with site.changing(project_id) as (db, project):
        if db.connection().execute(delete(Link).filter_by(project_id=project_id, tool=tool)).rowcount:
            lifecycle.note(db, project, by, f"revoked the link to {TITLES[tool]}")


def described(db: Session, project: Project) -> dict[str, Any]:
    """For each tool, who linked it and when, when it last `called` and its last `problem`; or None."""
    links = {tool: db.get(Link, (project.id, tool)) for tool in get_args(Tool)}
    return {
        tool: link and {"user": link.user, "time": link.at, "called": link.called, "problem": link.problem}
        for tool, link in links.items()
    }


def identified(site: Site, tool: Tool, secret: str, address: str, call: str) -> Linked:
    """Find the project of a secret. A wrong one counts as a failed login, under its hash as the name.

    So a tool that goes on calling with a revoked secret is soon turned away, and locks nobody else out.

    Raises:
        Forbidden: If the secret is wrong or revoked, or its project is deleted.
        TooOften: After too many failed attempts.
    """
    digest = accounts.digest(secret)
    query = select(Project, Link.called).join(Link).where(Link.secret_hash == digest, Link.tool == tool)
    try:
        with site.reading() as db:
            accounts.require_few_attempts(db, digest, address)
            project, called = db.execute(query).first() or (None, None)
        if project is None:
            with site.writing() as db:
                accounts.count_attempt(db, digest, address)
    except TooOften:
        raise TooOften("There were too many calls with a wrong address. Wait 15 minutes.") from None
    if project is None or project.state != "live":
        raise Forbidden("This address is wrong or revoked. A lead gets a new one under Set up, Links.")
    linked = Linked(site, project, tool, call)
    if time.time() - (called or 0) > _NOTED_EVERY:
        linked.update(called=time.time())
    return linked
