"""The database's tables. A change here needs a migration in `migrations/versions`. Times are Unix seconds."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
)

metadata = MetaData()

# SQLite numbers rows by itself only in a column of the type INTEGER, which holds 64 bits there.
Serial = BigInteger().with_variant(Integer, "sqlite")


def _job_reference(*, primary_key: bool = False) -> Column[Any]:
    return Column(
        "job_seq", Serial, ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=primary_key, nullable=False
    )


jobs = Table(
    "jobs",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("key_id", Text),
    # The locations that the key could read when the job was posted. Null means all that the server allows.
    Column("granted", JSON),
    Column("request_id", Text),
    Column("idempotency_key", Text),
    Column("request_hash", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("ended_at", Double),
    # When a worker last worked on it. Jobs take turns in this order.
    Column("turn_at", Double),
    Column("time_limit", Double, nullable=False),
    Column("retries", Integer, nullable=False, default=0),
    Column("stage", Text, nullable=False),
    Column("done", BigInteger, nullable=False, default=0),
    Column("total", BigInteger, nullable=False, default=0),
    Column("stage_started_at", Double),
    Column("seconds_left", Double),
    Column("verdict", Text),
    # Read it through `records.OUTCOME`, because release 0.1.0 leaves it null.
    Column("outcome", Text),
    Column("doubt_codes", JSON),
    Column("error", JSON),
    Column("tags", JSON, nullable=False),
    Column("disparities", JSON),
    Column("webhook_url", Text),
    # The policy that gated it, as NAME@VERSION.
    Column("policy", Text),
    # What `JobSummary.model` shows. It is null where the spec names no model.
    Column("model", Text),
    # The hash of the model's file, and the doubts that the spec accepted. Both come from the result.
    Column("model_sha256", Text),
    Column("accepted_codes", JSON),
    # Text, not JSON: documents are served byte for byte, whichever release wrote them.
    Column("spec", Text, nullable=False),
    Column("result", Text),
    Index("jobs_by_id", "id", unique=True),
    Index("jobs_by_idempotency_key", "project", "idempotency_key", unique=True),
    Index("jobs_by_project", "project", "seq"),
    Index("jobs_by_kind", "project", "kind", "seq"),
    Index("jobs_by_kind_and_status", "project", "kind", "status", "seq"),
    Index("jobs_by_status", "status", "key_id"),
    Index("jobs_by_end", "ended_at"),
    Index("jobs_by_model", "project", "model", "seq"),
    Index("jobs_by_model_hash", "project", "model_sha256"),
    Index("jobs_by_policy", "project", "policy", "seq"),
    Index("jobs_by_verdict", "project", "verdict", "seq"),
    sqlite_autoincrement=True,
)

job_tags = Table(
    "job_tags",
    metadata,
    Column("project", Text, primary_key=True),
    Column("tag", Text, primary_key=True),
    _job_reference(primary_key=True),
    Index("job_tags_by_job", "job_seq"),
)

# What a search looks through. It is apart from the jobs, whose rows are too large to scan.
job_names = Table(
    "job_names",
    metadata,
    Column("project", Text, primary_key=True),
    _job_reference(primary_key=True),
    Column("names", Text, nullable=False),
    Index("job_names_by_job", "job_seq"),
)

# This table holds only unfinished work. A step's row is deleted when the step is done or its job ends.
steps = Table(
    "steps",
    metadata,
    Column("id", Serial, primary_key=True),
    _job_reference(),
    Column("name", Text, nullable=False),
    Column("arguments", JSON, nullable=False),
    Column("units", Integer, nullable=False),
    Column("is_part", Boolean, nullable=False),
    # One of ready, leased, and blocked, which means that it waits for the job's parts.
    Column("state", Text, nullable=False),
    Column("ready_at", Double, nullable=False),
    Column("lease_until", Double),
    Column("attempt", Integer, nullable=False, default=0),
    # The attempts that crashed, ran out of memory or lost their lease.
    Column("losses", Integer, nullable=False, default=0),
    Column("batch_scale", Double, nullable=False, default=1.0),
    Column("stalled_since", Double),
    # Whether a worker's slot for short jobs may try it.
    Column("may_be_short", Boolean, nullable=False, server_default=false()),
    Index("steps_by_job", "job_seq"),
    Index("steps_by_state", "state"),
    sqlite_autoincrement=True,
)

# When a worker last took a step of each project from each queue.
project_turns = Table(
    "project_turns",
    metadata,
    Column("project", Text, primary_key=True),
    Column("queue", Text, primary_key=True),
    Column("served_at", Double, nullable=False),
)

# A stored file is served or read by a later step only once it is named here.
outputs = Table(
    "outputs",
    metadata,
    _job_reference(primary_key=True),
    Column("name", Text, primary_key=True),
    Column("key", Text, nullable=False),
)

# The version of each input that a job first read.
pins = Table(
    "pins",
    metadata,
    _job_reference(primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("version", Text, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    # The id of the job, or of the monitor's alarm or notice.
    Column("job_id", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("tries", Integer, nullable=False, default=0),
    Column("due_at", Double, nullable=False),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Index("uploads_by_age", "created_at"),
)

# Stored files that no row names any more. They wait here so that an outage of the storage cannot strand them.
trash = Table(
    "trash",
    metadata,
    Column("prefix", Text, primary_key=True),
    Column("due_at", Double, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("sha256", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("granted", JSON),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Column("is_admin", Boolean, nullable=False, server_default=false()),
    Index("api_keys_by_hash", "sha256", unique=True),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("queues", JSON, nullable=False),
    Column("alive_until", Double, nullable=False),
)

# Counts of ended jobs, which must keep rising when the jobs themselves are deleted.
tallies = Table(
    "tallies",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("status", Text, primary_key=True),
    # A failed job's error code, a succeeded job's outcome, or empty.
    Column("code", Text, primary_key=True),
    Column("bucket", Integer, primary_key=True),
    Column("jobs", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("key_id", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

policies = Table(
    "policies",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("spec", Text, nullable=False),
    Column("key_id", Text),
    Column("created_at", Double, nullable=False),
    Column("retired_at", Double),
    Column("retired_by", Text),
)

monitors = Table(
    "monitors",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("idempotency_key", Text),
    Column("request_hash", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("policy", Text),
    Column("webhook_url", Text),
    # The chance of a false alarm over the monitor's whole life.
    Column("alpha", Double, nullable=False),
    Column("quiet_after", Double, nullable=False),
    Column("labels_due", Double),
    Column("counted", Integer, nullable=False, default=0),
    Column("last_judged_at", Double),
    # The metrics that no batch has been judged on yet.
    Column("unmeasured", JSON, nullable=False),
    # The metrics of acknowledged alarms, until a batch meets their targets.
    Column("unrecovered", JSON, nullable=False, default=[]),
    # A sentence on a group that has not been seen on some target, or empty.
    Column("unseen", Text, nullable=False, server_default=""),
    # The state that the webhook last knew of.
    Column("announced", Text),
    Column("spec", Text, nullable=False),
    Column("coverage", Text, nullable=False, default="{}"),
    Column("e_process", Text, nullable=False, default="{}"),
    Index("monitors_by_id", "id", unique=True),
    Index("monitors_by_idempotency_key", "project", "idempotency_key", unique=True),
    sqlite_autoincrement=True,
)

# A batch keeps its own figures, so that deleting its audit changes nothing in the monitor.
batches = Table(
    "batches",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("monitor_seq", Serial, ForeignKey("monitors.seq", ondelete="CASCADE"), nullable=False),
    Column("number", Integer, nullable=False),
    Column("is_labels", Boolean, nullable=False),
    Column("job_id", Text, nullable=False),
    Column("uri", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("status", Text, nullable=False, default="pending"),
    Column("detail", Text, nullable=False, default=""),
    Column("awaits_labels", Boolean, nullable=False, default=False),
    # Whether it needed attention, and has since been acknowledged or made up for.
    Column("is_cleared", Boolean, nullable=False, default=False),
    # Whether its labels were overdue, and that has been acknowledged.
    Column("labels_waived", Boolean, nullable=False, server_default=false()),
    Column("sha256", Text),
    Column("rows", BigInteger),
    Column("targets", JSON),
    Column("counts", JSON),
    Index("batches_by_job", "job_id", unique=True),
    Index("batches_by_monitor", "monitor_seq", "seq"),
    Index("batches_by_number", "monitor_seq", "number"),
    Index("batches_by_status", "status", "monitor_seq", "seq"),
    Index("batches_by_hash", "monitor_seq", "sha256", "seq"),
    Index("batches_by_labels", "monitor_seq", "awaits_labels", "is_cleared"),
    sqlite_autoincrement=True,
)

alarms = Table(
    "alarms",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("monitor_seq", Serial, ForeignKey("monitors.seq", ondelete="CASCADE"), nullable=False),
    Column("is_open", Boolean, nullable=False),
    Column("document", Text, nullable=False),
    Index("alarms_by_monitor", "monitor_seq", "seq"),
    sqlite_autoincrement=True,
)

acknowledgements = Table(
    "acknowledgements",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("monitor_seq", Serial, ForeignKey("monitors.seq", ondelete="CASCADE"), nullable=False),
    Column("document", Text, nullable=False),
    Index("acknowledgements_by_monitor", "monitor_seq", "seq"),
)

signing_keys = Table(
    "signing_keys",
    metadata,
    Column("seq", Serial, primary_key=True),
    # Only the newest key has one.
    Column("private_pem", Text),
    Column("public_pem", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)
