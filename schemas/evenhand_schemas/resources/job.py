"""A job as callers see it, whatever its kind."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import Field

from evenhand_schemas.base import Document
from evenhand_schemas.results.audit import Outcome
from evenhand_schemas.results.targets import Verdict

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE: tuple[Status, ...] = ("queued", "running")

SpecT = TypeVar("SpecT")
ResultT = TypeVar("ResultT")
JobT = TypeVar("JobT")


class Progress(Document):
    """How far a job has come."""

    stage: str = Field(examples=["predicting"])
    """What it is doing or waiting for. Once it has ended, its status."""

    done: int = 0
    """The units finished in this stage: rows, say, or training runs."""

    total: int = 0
    """The units in this stage, or 0 where that is unknown."""

    seconds_left: float | None = None
    """An estimate for this stage, from its pace so far."""


class JobError(Document):
    """Why a job failed."""

    code: Literal["bad_input", "time_limit", "out_of_memory", "crashed", "unavailable", "internal"]
    """The kind of cause. With `bad_input`, the same request would fail again."""

    detail: str = Field(examples=['val.csv has no column "Race". Its columns are file, age, gender, race.'])
    """The cause and, where there is one, the file, column and row."""


class JobSummary(Document):
    """A job without its spec and result. A webhook carries one."""

    id: str
    """Names the job in its routes."""

    kind: str = Field(examples=["audit"])
    """`audit`, `remediation` or `study`."""

    status: Status
    """An unfair model is a job that `succeeded` with the verdict `fail`."""

    verdict: Verdict | None = None
    """The same as `outcome`, except that a repair which missed its target has `fail`."""

    outcome: Outcome | None = None
    """An audit's verdict. For a repair, `missed` where `target_met` is false, and otherwise `after.verdict`."""

    doubt_codes: list[str] = Field(default_factory=list, examples=[["unknown_label"]])
    """The codes of the doubts that stand in the result. A job with no target can have them too."""

    progress: Progress
    """How far it has come."""

    error: JobError | None = None
    """Present where the status is `failed`."""

    tags: list[str]
    """The spec's tags, as the list's filter takes them."""

    model: str | None = None
    """The value of the tag `model`, or else the model's URI. Jobs that share it make up one history."""

    policy: str | None = Field(default=None, examples=["lending@3"])
    """The policy that gates it. Only an admin's key can delete such a job."""

    submitted_by: str | None = None
    """The id of the API key that submitted it."""

    retries: int = 0
    """How often work was started again after a crash, a lost worker or running out of memory."""

    created_at: datetime
    """When it was accepted."""

    started_at: datetime | None = None
    """When a worker first took it."""

    ended_at: datetime | None = None
    """When it reached its final status."""


class Job(JobSummary, Generic[SpecT, ResultT]):
    """A request, and what came of it."""

    spec: SpecT
    """The request as it was sent, with any policy written into it."""

    result: ResultT | None = None
    """Present where the status is `succeeded`."""


class Page(Document, Generic[JobT]):
    """Jobs or batches, newest first."""

    items: list[JobT]
    """This page's items."""

    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""
