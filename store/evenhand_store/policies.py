"""Stores the versions of policies. A version can be retired, but its terms are never changed or removed."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Engine, FromClause, Row, func, select, update

from evenhand_schemas.specs.policy import Policy, PolicySpec, PolicyVersion
from evenhand_store.access.keys import Caller
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import policies


def add_version(database: Engine, caller: Caller, name: str, spec: PolicySpec) -> PolicyVersion:
    newest = select(func.coalesce(func.max(policies.c.version), 0)).filter_by(project=caller.project, name=name)
    values: dict[str, Any] = {"project": caller.project, "name": name, "key_id": caller.key_id, "created_at": NOW}
    values |= {"version": newest.scalar_subquery() + 1, "spec": spec.model_dump_json(exclude_unset=True)}
    while True:
        with database.begin() as connection:
            statement = upsert(connection, policies).values(values).on_conflict_do_nothing()
            # Nothing comes back if another request took this number first.
            if version := connection.scalar(statement.returning(policies.c.version)):
                return PolicyVersion(name=name, version=version)


def retire_version(database: Engine, caller: Caller, wanted: PolicyVersion) -> Policy | None:
    """Retiring a version twice keeps the first date."""
    version = update(policies).filter_by(project=caller.project, name=wanted.name, version=wanted.version)
    with database.begin() as connection:
        connection.execute(version.filter_by(retired_at=None).values(retired_at=NOW, retired_by=caller.key_id))
    return find_policy(database, caller.project, wanted)


def find_policy(database: Engine, project: str, wanted: PolicyVersion) -> Policy | None:
    """Returns that version, or else the newest that is in use. Where all are retired, it is the newest of them."""
    query = select(policies).filter_by(project=project, name=wanted.name).order_by(*_newest_in_use_first(policies))
    if wanted.version is not None:
        query = query.filter_by(version=wanted.version)
    with database.connect() as connection:
        row = connection.execute(query.limit(1)).first()
    return None if row is None else _policy(row)


def list_policies(database: Engine, project: str) -> list[Policy]:
    """Returns the version that each policy's name stands for, in name order."""
    other = policies.alias()
    newest = select(other.c.version).where(other.c.project == project, other.c.name == policies.c.name)
    newest = newest.order_by(*_newest_in_use_first(other)).limit(1)
    query = select(policies).filter_by(project=project, version=newest.scalar_subquery()).order_by(policies.c.name)
    with database.connect() as connection:
        return [_policy(row) for row in connection.execute(query)]


def list_versions(database: Engine, project: str, name: str) -> list[Policy]:
    """Returns every version of a policy, newest first."""
    query = select(policies).filter_by(project=project, name=name).order_by(policies.c.version.desc())
    with database.connect() as connection:
        return [_policy(row) for row in connection.execute(query)]


def _newest_in_use_first(table: FromClause) -> list[ColumnElement[Any]]:
    return [table.c.retired_at.is_not(None), table.c.version.desc()]


def _policy(row: Row[Any]) -> Policy:
    return Policy(
        name=row.name,
        version=row.version,
        spec=PolicySpec.model_validate_json(row.spec),
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        created_by=row.key_id,
        retired_at=row.retired_at and datetime.fromtimestamp(row.retired_at, UTC),
        retired_by=row.retired_by,
    )
