"""Connects to the database, and hides the few differences between SQLite and PostgreSQL."""

import shutil
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, Table, create_engine, event, exc
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

# The errors of an outage, a full disk or an exhausted pool. Trying again later may work.
DATABASE_OUTAGE = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
_ROOM_FOR_A_JOB = 2**20


class _Now(FunctionElement[float]):
    type = Double()
    inherit_cache = True


@compiles(_Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(_Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


# The database's clock, so that leases hold between machines whose own clocks disagree.
NOW = _Now()


def connect(url: URL) -> Engine:
    return _connect_sqlite(url) if url.get_backend_name() == "sqlite" else _connect_postgresql(url)


def _connect_sqlite(url: URL) -> Engine:
    Path(url.database or "").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = create_engine(url, hide_parameters=True, pool_size=10, connect_args={"timeout": 20})

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")

    return engine


def _connect_postgresql(url: URL) -> Engine:
    """Keeps no setting or prepared statement in a session, since PgBouncer may give each transaction another one."""
    timeouts = {"connect_timeout": 3, "tcp_user_timeout": 15_000, "keepalives_idle": 10, "keepalives_interval": 5}
    options = timeouts | {"prepare_threshold": None}
    engine = create_engine(url, hide_parameters=True, pool_pre_ping=True, pool_timeout=10, connect_args=options)

    @event.listens_for(engine, "begin")
    def limit_idle_time(connection: Connection) -> None:
        # A process frozen in the middle of a transaction must not keep its job locked.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5s'")

    return engine


def has_disk_space(engine: Engine) -> bool:
    """Whether SQLite's disk has room for a new job. PostgreSQL's disk cannot be seen from here."""
    return engine.name != "sqlite" or shutil.disk_usage(Path(engine.url.database or "").parent).free >= _ROOM_FOR_A_JOB


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """Builds an insert that supports `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
