"""What somebody may do in one project."""

from typing import NamedTuple

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from alner.server.store.tables import Member, User


class Person(NamedTuple):
    """A user in a project. An administrator is a lead of every project."""

    name: str
    role: str

    @classmethod
    def of(cls, user: User, role: str | None) -> "Person | None":
        """A user who has this `role` as a member. None if they have no part in the project."""
        role = "lead" if user.is_admin else role
        return cls(user.name, role) if role else None

    @property
    def leads(self) -> bool:
        """Whether they manage the project."""
        return self.role == "lead"

    @property
    def reviews(self) -> bool:
        """Whether they may see and settle everybody's answers."""
        return self.role in ("reviewer", "lead")


def leads_any(db: Session, user: User) -> bool:
    """Whether the user is a lead of some project."""
    return user.is_admin or bool(db.scalar(select(exists().where(Member.user == user.name, Member.role == "lead"))))
