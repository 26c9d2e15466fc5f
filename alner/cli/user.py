import sys
from typing import Annotated

import typer

from alner.cli.site import DATA, Data, Database, site_at

app = typer.Typer(help="Accounts of the annotation environment.", no_args_is_help=True)

FromStdin = Annotated[bool, typer.Option("--password-stdin", help="Read the password's line from standard input.")]


@app.command()
def add(
    name: str,
    admin: Annotated[bool, typer.Option("--admin", help="One who manages projects and people.")] = False,
    from_stdin: FromStdin = False,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Make an account."""
    with site_at(data, database) as site:
        from alner.server.store import accounts

        user = accounts.add_user(site.open(), name, _password(from_stdin), admin)
    print(f"Added {user.name}" + (", an administrator" if admin else ""))


@app.command()
def password(name: str, from_stdin: FromStdin = False, data: Data = DATA, database: Database = None) -> None:
    """Set a password, which ends that user's logins and lifts a block after failed ones."""
    with site_at(data, database, must_exist=True) as site:
        from alner.server.store import accounts

        accounts.change_user(site.open(), name, password=_password(from_stdin))


@app.command("set")
def change(
    name: str,
    admin: Annotated[bool | None, typer.Option("--admin/--annotator")] = None,
    active: Annotated[bool | None, typer.Option("--enable/--disable", help="Their answers stay either way.")] = None,
    data: Data = DATA,
    database: Database = None,
) -> None:
    """Change a role, or lock somebody out."""
    with site_at(data, database, must_exist=True) as site:
        from alner.server.store import accounts

        accounts.change_user(site.open(), name, is_admin=admin, is_active=active)


@app.command("list")
def list_users(data: Data = DATA, database: Database = None) -> None:
    """Show the accounts."""
    with site_at(data, database, must_exist=True) as site, site.open().reading() as db:
        from alner.server.store.tables import User

        for user in db.query(User).order_by(User.name):
            print(
                user.name,
                "administrator" if user.is_admin else "annotator",
                *([] if user.is_active else ["disabled"]),
                sep="\t",
            )


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
