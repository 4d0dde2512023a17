"""Turns a row of the job table into the job that callers see."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row, case, func

from evenhand_schemas.resources.job import JobSummary, Progress
from evenhand_schemas.results.audit import Outcome
from evenhand_schemas.results.targets import Verdict
from evenhand_store.database.tables import jobs

# Release 0.1.0 stores no outcome, and gives a repair that missed the verdict of its `after` audit, which can be `pass`.
# Its workers may still finish jobs during an upgrade, so the outcome of its rows is derived on reading.
_MISSED_IN_0_1_0 = '{"format_version":1,"target_met":false'
OUTCOME = case(
    (jobs.c.outcome.is_not(None), jobs.c.outcome),
    (jobs.c.kind != "remediation", jobs.c.verdict),
    (func.substr(jobs.c.result, 1, len(_MISSED_IN_0_1_0)) == _MISSED_IN_0_1_0, "missed"),
    else_=jobs.c.verdict,
)

SUMMARY_COLUMNS = (
    *jobs.c[
        "seq", "id", "project", "kind", "status", "error", "tags", "retries", "disparities", "doubt_codes",
        "stage", "done", "total", "seconds_left", "created_at", "started_at", "ended_at", "key_id", "policy", "model",
        "model_sha256", "accepted_codes",
    ],
    OUTCOME.label("outcome"),
)  # fmt: skip

# Maps a breakdown's attributes, joined by " × ", to the value of each of its disparities.
Disparities = dict[str, dict[str, float]]


@dataclass(frozen=True)
class JobRecord:
    seq: int
    """The job's serial number, which orders lists and joins tables."""

    project: str
    summary: JobSummary
    disparities: Disparities
    spec_json: str
    result_json: str | None
    model_sha256: str | None
    accepted_codes: list[str]

    @classmethod
    def of(cls, row: Row[Any]) -> "JobRecord":
        from_result = (row.result, row.model_sha256, row.accepted_codes or [])
        return cls(row.seq, row.project, summarise(row), row.disparities or {}, row.spec, *from_result)

    def to_json(self) -> str:
        """Returns the job as JSON. The stored spec and result are inserted unparsed, so no release can alter them."""
        head = self.summary.model_dump_json().removesuffix("}")
        return f'{head},"spec":{self.spec_json},"result":{self.result_json or "null"}}}'


def verdict_of(outcome: Outcome | None) -> Verdict | None:
    """Maps an outcome to a verdict. A verdict cannot be `missed`, so a repair that missed its target gets `fail`."""
    return "fail" if outcome == "missed" else outcome


def summarise(row: Row[Any]) -> JobSummary:
    return JobSummary(
        id=row.id,
        kind=row.kind,
        status=row.status,
        verdict=verdict_of(row.outcome),
        outcome=row.outcome,
        doubt_codes=row.doubt_codes or [],
        progress=Progress(stage=row.stage, done=row.done, total=row.total, seconds_left=row.seconds_left),
        error=row.error,
        tags=row.tags,
        model=row.model,
        policy=row.policy,
        submitted_by=row.key_id,
        retries=row.retries,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        started_at=row.started_at and datetime.fromtimestamp(row.started_at, UTC),
        ended_at=row.ended_at and datetime.fromtimestamp(row.ended_at, UTC),
    )
