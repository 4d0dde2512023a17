"""Upgrades a database to this release's tables."""

import fcntl
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, func, select

from evenhand_store.database.connections import DATABASE_OUTAGE
from evenhand_store.errors import SetupError

log = logging.getLogger(__name__)

_ADVISORY_LOCK = int.from_bytes(b"evenhand")


def migrate(database: Engine, *, patience: float = 60) -> None:
    """Applies the missing migrations, once the database answers. Many processes may call it at once."""
    _wait_for(database, patience)
    config = Config()
    config.set_main_option("script_location", "evenhand_store:migrations")
    with _exclusive_transaction(database) as connection:
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise SetupError(f"The database was upgraded by a newer release of Evenhand. {error}") from error


def _wait_for(database: Engine, patience: float) -> None:
    deadline = time.monotonic() + patience
    while True:
        try:
            database.connect().close()
            return
        except DATABASE_OUTAGE as error:
            if time.monotonic() >= deadline:
                raise SetupError(f"The database cannot be reached: {error}") from error
            log.warning("Waiting for the database: %s", error)
            time.sleep(1)


@contextmanager
def _exclusive_transaction(database: Engine) -> Iterator[Connection]:
    """Opens one transaction for the whole upgrade. Other processes wait until it ends."""
    if database.dialect.name == "sqlite":
        # Switching to WAL fails at once under contention instead of waiting, so SQLite's own lock is not enough.
        with Path(f"{database.url.database}-lock").open("w") as lock, database.begin() as connection:
            fcntl.flock(lock, fcntl.LOCK_EX)
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
    else:
        with database.begin() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5min'")
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            yield connection
