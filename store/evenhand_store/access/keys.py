"""API keys. Only a hash is stored; keys are long and random, so a plain SHA-256 is enough."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Engine, Row, exists, func, select, update

from evenhand_schemas.errors import InputError
from evenhand_store.access.locations import locate
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import api_keys

DEFAULT_PROJECT = "default"

# A project's name becomes a folder and part of a storage key.
_PROJECT = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")


@dataclass(frozen=True)
class Caller:
    project: str = DEFAULT_PROJECT
    key_id: str | None = None
    """It is None on a server without keys."""

    granted: list[str] | None = None
    """The locations that it may read besides its project's files. None means all that the server allows."""

    is_admin: bool = False
    """Whether it may write policies, and delete the jobs and monitors that a policy gates."""


CALLER_COLUMNS = api_keys.c["project", "id", "granted", "is_admin"]


def hash_secret(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create_key(
    database: Engine, project: str, *, name: str = "", allow: Sequence[str] = (), is_admin: bool = False
) -> str:
    """Creates an API key and returns it. It cannot be read back later."""
    if not _PROJECT.fullmatch(project):
        raise InputError("A project's name has up to 63 lower-case letters, digits and hyphens, and no hyphen first.")
    key = f"eh_{secrets.token_hex(24)}"
    register_key(database, key, project, name=name, granted=[locate(uri) for uri in allow], is_admin=is_admin)
    return key


def register_key(
    database: Engine, key: str, project: str, *, name: str, granted: list[str] | None, is_admin: bool = False
) -> None:
    """Stores an API key. A key that is already known is left as it is, so a revoked key stays revoked."""
    values = {
        "id": secrets.token_hex(6),
        "sha256": hash_secret(key),
        "project": project,
        "name": name,
        "granted": granted,
    }
    with database.begin() as connection:
        statement = upsert(connection, api_keys).values(**values, is_admin=is_admin, created_at=NOW)
        connection.execute(statement.on_conflict_do_nothing())


def revoke_key(database: Engine, key_id: str) -> None:
    statement = update(api_keys).filter_by(id=key_id).values(revoked_at=func.coalesce(api_keys.c.revoked_at, NOW))
    with database.begin() as connection:
        if not connection.execute(statement).rowcount:
            raise InputError("There is no key with that id. `evenhand keys list` shows the ids.")


def list_keys(database: Engine) -> Sequence[Row[Any]]:
    query = select(*CALLER_COLUMNS, *api_keys.c["name", "revoked_at"]).order_by(api_keys.c.created_at)
    with database.connect() as connection:
        return connection.execute(query).all()


def key_name(database: Engine, key_id: str | None) -> str | None:
    with database.connect() as connection:
        name: str | None = connection.scalar(select(api_keys.c.name).filter_by(id=key_id))
    return name


def key_names(database: Engine, project: str) -> dict[str, str]:
    """Maps the id of each of a project's keys to its name, which may be empty."""
    with database.connect() as connection:
        return dict(connection.execute(select(*api_keys.c["id", "name"]).filter_by(project=project)).all())


def identify(database: Engine, key: str | None, *, open_without_keys: bool) -> Caller | None:
    """Returns the caller that holds this key, or None if the request must be refused."""
    with database.connect() as connection:
        if key is not None:
            query = select(*CALLER_COLUMNS).filter_by(sha256=hash_secret(key), revoked_at=None)
            if row := connection.execute(query).first():
                return Caller(*row)
        # Revoked keys count here, so that revoking the last key does not open the server.
        if open_without_keys and not connection.scalar(select(exists(api_keys.select()))):
            return Caller(is_admin=True)
    return None
