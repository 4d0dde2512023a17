"""Lets a policy's version be retired, and has a monitor remember every group and the state that it last announced."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("policies", sa.Column("retired_at", sa.Double()))
    op.add_column("policies", sa.Column("retired_by", sa.Text()))
    op.add_column("monitors", sa.Column("unseen", sa.Text(), nullable=False, server_default=""))
    op.add_column("monitors", sa.Column("announced", sa.Text()))
    op.add_column("batches", sa.Column("labels_waived", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE batches SET labels_waived = is_cleared WHERE awaits_labels")
    # SQLite would otherwise rebuild the table, and the batches would be deleted with the old one.
    op.execute("ALTER TABLE monitors RENAME COLUMN group_shares TO coverage")
    monitors = sa.table("monitors", sa.column("seq"), sa.column("coverage"))
    connection = op.get_bind()
    for seq, shares in connection.execute(sa.select(monitors)).all():
        groups = {name: {"rows": share, "among": 1} for name, share in json.loads(shares).items()}
        connection.execute(sa.update(monitors).filter_by(seq=seq).values(coverage=json.dumps({"groups": groups})))
