"""What the server's commands share: their options, and how they turn them into settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from evenhand_store.settings import Settings

Host = Annotated[str, typer.Option(help="The address to listen on. Beyond loopback, an API key must exist.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on. 0 picks a free one.")]
Home = Annotated[Path | None, typer.Option(file_okay=False, help="Where state is kept.", show_default=".evenhand")]
AllowPaths = Annotated[
    list[Path] | None,
    typer.Option(
        "--allow-path",
        exists=True,
        help="A folder that jobs may read. Repeat it for several.",
        show_default="the current folder",
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, help="How many models to run or train at once.", show_default="one for each GPU, or 1"),
]


@contextmanager
def server_settings(**options: Any) -> Iterator["Settings"]:
    """Reads the settings. Options override the environment, and a bad value ends the command with a message."""
    from pydantic import ValidationError

    from evenhand_schemas.errors import InputError
    from evenhand_store.errors import SetupError, StorageError
    from evenhand_store.logs import configure_logging, redact
    from evenhand_store.settings import Settings

    try:
        try:
            settings = Settings(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            faults = (f"EVENHAND_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
            raise SetupError("\n".join(faults)) from error
        configure_logging(settings.log_level)
        yield settings
    except (InputError, SetupError, StorageError, OSError) as error:
        typer.echo(redact(str(error)), err=True)
        raise typer.Exit(1) from error


@contextmanager
def server_database(home: Path | None, *, must_exist: bool = False) -> Iterator["Engine"]:
    from sqlalchemy import inspect

    from evenhand_store.database.connections import connect
    from evenhand_store.errors import SetupError
    from evenhand_store.migrations import migrate

    with server_settings(home=home) as settings:
        database = connect(settings.database)
        if must_exist and not inspect(database).get_table_names():
            raise SetupError(
                "No server has used this database, so nothing was changed. Give the server's --home or database URL."
            )
        migrate(database, patience=0)
        yield database
