"""Browsers that have signed in with an API key. A browser holds a token that expires, and never the key."""

import secrets

from sqlalchemy import Engine, delete, insert, select

from evenhand_store.access.keys import CALLER_COLUMNS, Caller, hash_secret
from evenhand_store.database.connections import NOW
from evenhand_store.database.tables import api_keys, sign_ins

SIGN_IN_SECONDS = 12 * 3_600


def sign_in(database: Engine, key_id: str) -> str:
    token = secrets.token_urlsafe(32)
    with database.begin() as connection:
        connection.execute(delete(sign_ins).where(sign_ins.c.expires_at < NOW))
        values = {"sha256": hash_secret(token), "key_id": key_id, "expires_at": NOW + SIGN_IN_SECONDS}
        connection.execute(insert(sign_ins).values(values))
    return token


def signed_in_caller(database: Engine, token: str) -> Caller | None:
    query = select(*CALLER_COLUMNS).join(sign_ins, sign_ins.c.key_id == api_keys.c.id)
    query = query.where(sign_ins.c.sha256 == hash_secret(token), sign_ins.c.expires_at > NOW)
    with database.connect() as connection:
        row = connection.execute(query.where(api_keys.c.revoked_at.is_(None))).first()
    return None if row is None else Caller(*row)


def sign_out(database: Engine, token: str) -> None:
    with database.begin() as connection:
        connection.execute(delete(sign_ins).filter_by(sha256=hash_secret(token)))
