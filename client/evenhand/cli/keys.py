"""`evenhand keys`. These commands work on the database itself, so they need its settings and no running server."""

from typing import Annotated

import typer

from evenhand.cli.server_options import Home, server_database, server_settings

app = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)

Project = Annotated[str, typer.Option(help="Keys of one project share its jobs, uploads and results.")]


@app.command()
def create(
    project: Project = "default",
    name: Annotated[str, typer.Option(help="A note of who holds it.")] = "",
    allow: Annotated[
        list[str] | None,
        typer.Option(help="A folder or s3://bucket/prefix that it may read, besides uploads. Repeat it for several."),
    ] = None,
    admin: Annotated[bool, typer.Option("--admin", help="Let it write policies, and delete what they gate.")] = False,
    home: Home = None,
) -> None:
    """Create a key and print it. It is shown only once. As soon as a key exists, every request needs one."""
    from evenhand_store.access.keys import create_key

    with server_database(home) as database:
        typer.echo(create_key(database, project, name=name, allow=allow or [], is_admin=admin))


@app.command("list")
def list_(home: Home = None) -> None:
    """Show each key's id, project, state, name and locations."""
    from evenhand_store.access.keys import list_keys

    with server_database(home) as database:
        for key in list_keys(database):
            locations = (
                "all that the server allows" if key.granted is None else ", ".join(key.granted) or "uploads only"
            )
            state = "revoked" if key.revoked_at else "live"
            typer.echo("\t".join([key.id, key.project, state, key.name, locations, *["admin"] * key.is_admin]))


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(help="From `evenhand keys list`.")], home: Home = None) -> None:
    """Revoke a key. Its next request is refused."""
    from evenhand_store.access.keys import revoke_key

    with server_database(home) as database:
        revoke_key(database, key_id)


@app.command()
def webhook_secret(project: Project = "default") -> None:
    """Print the secret that a project's receivers check its webhooks with."""
    from evenhand_store.webhooks.secrets import receiver_secret

    with server_settings() as settings:
        typer.echo(receiver_secret(settings, project))
