"""Makes jobs searchable, lists them by policy, verdict and model file, and keeps every acknowledgement."""

import json

import sqlalchemy as sa
from alembic import op

from evenhand_store.queue.search import columns_from_result, searched_names

revision = "0009"
down_revision = "0008"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_JOBS_AT_ONCE = 200


def upgrade() -> None:
    op.add_column("jobs", sa.Column("model_sha256", sa.Text()))
    op.add_column("jobs", sa.Column("accepted_codes", sa.JSON()))
    names = op.create_table(
        "job_names",
        sa.Column("project", sa.Text(), primary_key=True),
        sa.Column("job_seq", _SERIAL, sa.ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
        sa.Column("names", sa.Text(), nullable=False),
    )
    op.create_table(
        "acknowledgements",
        sa.Column("seq", _SERIAL, primary_key=True),
        sa.Column("monitor_seq", _SERIAL, sa.ForeignKey("monitors.seq", ondelete="CASCADE"), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
    )
    _describe_jobs(names)
    op.create_index("jobs_by_model_hash", "jobs", ["project", "model_sha256"])
    op.create_index("jobs_by_policy", "jobs", ["project", "policy", "seq"])
    op.create_index("jobs_by_verdict", "jobs", ["project", "verdict", "seq"])
    op.create_index("job_names_by_job", "job_names", ["job_seq"])
    op.create_index("acknowledgements_by_monitor", "acknowledgements", ["monitor_seq", "seq"])


def _describe_jobs(names: sa.Table) -> None:
    plain = [sa.column(name, sa.Text) for name in ("id", "project", "spec", "result", "model_sha256")]
    jobs = sa.table("jobs", sa.column("seq"), *plain, sa.column("tags", sa.JSON), sa.column("accepted_codes", sa.JSON))
    connection, last = op.get_bind(), 0
    in_order = sa.select(jobs).order_by(jobs.c.seq).limit(_JOBS_AT_ONCE)
    while rows := connection.execute(in_order.where(jobs.c.seq > last)).all():
        described = [
            {
                "project": row.project,
                "job_seq": row.seq,
                "names": searched_names(row.id, row.tags, json.loads(row.spec)),
            }
            for row in rows
        ]
        connection.execute(sa.insert(names), described)
        for row in rows:
            if row.result and any((columns := columns_from_result(row.result)).values()):
                connection.execute(sa.update(jobs).filter_by(seq=row.seq).values(columns))
        last = rows[-1].seq
