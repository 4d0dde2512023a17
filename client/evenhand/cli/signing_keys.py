"""`evenhand signing-keys`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from evenhand.cli.exits import errors_as_exit_code
from evenhand.cli.flags import Server
from evenhand.cli.server_options import Home, server_database

app = typer.Typer(help="Export, rotate and create the keys that sign evidence.", no_args_is_help=True)


@app.command()
def export(server: Server = None) -> None:
    """Print every public key that has signed a server's evidence, for `evenhand verify --public-key`."""
    with errors_as_exit_code():
        from evenhand.client import Client

        with Client(server) as client:
            for key in client.signing_keys():
                typer.echo(f"Key {key.id}, made on {key.created_at:%Y-%m-%d}{', current' * key.is_current}\n{key.pem}")


@app.command()
def rotate(home: Home = None) -> None:
    """Give a server a new key, and print its id. This works on the database itself, and takes effect at once."""
    from evenhand_store.access.signing_keys import rotate

    with server_database(home, must_exist=True) as database:
        typer.echo(rotate(database).id)


@app.command()
def create(path: Annotated[Path, typer.Argument(help="Where to save the private key, for --signing-key.")]) -> None:
    """Create a key for jobs that run with no server, and print its public half."""
    with errors_as_exit_code():
        from evenhand.saving import saving
        from evenhand_schemas.signatures import new_private_key, public_half

        private = new_private_key()
        with saving(path, overwrite=False) as partial:
            os.close(os.open(partial, os.O_CREAT | os.O_EXCL, 0o600))
            partial.write_text(private)
        typer.echo(public_half(private).pem, nl=False)
