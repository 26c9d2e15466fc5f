"""A project's language. It is `auto` until some text tells it, or a lead or a model to start from names it."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from alner.corpus.language import AUTO, FALLBACK, language_of
from alner.server.errors import Conflict
from alner.server.projects import lifecycle
from alner.server.store import models, texts
from alner.server.store.site import Site
from alner.server.store.tables import Project


def in_use(project: Project) -> str:
    """The code by which its text is split and its encoder is chosen."""
    return FALLBACK if project.language == AUTO else project.language


def settle(db: Session, project: Project, by: str, found: str | None) -> None:
    """Give a locked project the language that was `found` in its text, unless it has one."""
    if found and project.language == AUTO:
        _set(db, project, by, found)


def change(db: Session, project: Project, by: str, language: str) -> None:
    """Give a locked project another language. Its text keeps its sentences, since answers belong to those.

    Raises:
        Conflict: If it builds on a model, which is for the present language.
    """
    if language == project.language:
        return
    if models.latest(db, project.id, "start"):
        raise Conflict(f"The model to start from is for the language {project.language}. Drop it first, under Text.")
    _set(db, project, by, language)


def of_text(site: Site, project: Project) -> str:
    """The language of the text that a project has, or `auto` if that does not tell."""
    return language_of(_texts(site, project)) or AUTO


def _texts(site: Site, project: Project) -> Iterable[str]:
    return (placed.document.text for placed in texts.documents(site, project.id, range(project.rows)))


def _set(db: Session, project: Project, by: str, language: str) -> None:
    before = in_use(project)
    project.language = language
    lifecycle.note(db, project, by, f"set the language to {language}")
    if in_use(project) != before:
        project.revise()
