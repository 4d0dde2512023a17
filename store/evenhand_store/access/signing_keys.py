"""The keys that sign evidence. They are in the database, so that every gateway signs with the same one."""

import time
from datetime import UTC, datetime

from sqlalchemy import Engine, insert, select, update

from evenhand_schemas.results.evidence import PublicKey, ServerKey
from evenhand_schemas.signatures import new_private_key, public_half, public_keys
from evenhand_store.database.tables import signing_keys


def current_private_key(database: Engine) -> str:
    with database.connect() as connection:
        newest = select(signing_keys.c.private_pem).order_by(signing_keys.c.seq.desc()).limit(1)
        return str(connection.execute(newest).scalar_one())


def server_keys(database: Engine) -> list[ServerKey]:
    """The newest comes first."""
    with database.connect() as connection:
        rows = connection.execute(select(signing_keys).order_by(signing_keys.c.seq.desc())).all()
    return [
        ServerKey(
            **dict(public_keys(row.public_pem)[0]),
            created_at=datetime.fromtimestamp(row.created_at, UTC),
            is_current=row is rows[0],
        )
        for row in rows
    ]


def rotate(database: Engine) -> PublicKey:
    """Signs with a new key from now on. The old keys' public halves stay, and their private halves are erased."""
    private = new_private_key()
    public = public_half(private)
    with database.begin() as connection:
        row = {"private_pem": private, "public_pem": public.pem, "created_at": time.time()}
        seq = connection.execute(insert(signing_keys).values(row).returning(signing_keys.c.seq)).scalar_one()
        connection.execute(update(signing_keys).where(signing_keys.c.seq < seq).values(private_pem=None))
    return public
