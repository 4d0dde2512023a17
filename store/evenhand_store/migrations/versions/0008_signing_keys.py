"""Gives the server its first key for signing evidence. Made here, it is the same for every gateway."""

import time

import sqlalchemy as sa
from alembic import op

from evenhand_schemas.signatures import new_private_key, public_half

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    keys = op.create_table(
        "signing_keys",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("private_pem", sa.Text()),
        sa.Column("public_pem", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
    private = new_private_key()
    op.bulk_insert(keys, [{"private_pem": private, "public_pem": public_half(private).pem, "created_at": time.time()}])
