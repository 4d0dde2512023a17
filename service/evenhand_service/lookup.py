"""Finds the job that a path names. Another project's job gets the same 404 as one that does not exist."""

import json
import re
from typing import Annotated

from fastapi import HTTPException, Path

from evenhand_report.site.listed_job import ListedJob
from evenhand_schemas.kinds import Kind
from evenhand_schemas.resources.job import ACTIVE
from evenhand_service.gateway import Gateway
from evenhand_service.problems import problem_responses
from evenhand_store.access.keys import Caller
from evenhand_store.database.connections import has_disk_space
from evenhand_store.queue.jobs import find_job
from evenhand_store.queue.records import JobRecord

ID = re.compile(r"[0-9a-f]{32}")
JobId = Annotated[str, Path(alias="id", description="The job's `id`.")]

NO_SUCH_JOB = problem_responses({404: "This project has no such job.", 422: "A parameter is not valid."})
NOT_SUCCEEDED = problem_responses({409: "The job has not succeeded."})


def job_or_404(gateway: Gateway, caller: Caller, kind: Kind, job_id: str) -> JobRecord:
    job = find_job(gateway.database, caller.project, kind.name, job_id) if ID.fullmatch(job_id) else None
    if job is None:
        raise HTTPException(404, f'There is no {kind.name} "{job_id[:100]}".')
    if job.summary.status in ACTIVE and not has_disk_space(gateway.database):
        # The worker cannot record this itself, since the job table is on that disk.
        job.summary.progress.stage, job.summary.progress.seconds_left = "waiting to try again: the disk is full", None
    return job


def result_or_409(job: JobRecord) -> str:
    if job.result_json is None:
        raise HTTPException(409, f"The job has not succeeded: its status is {job.summary.status}.")
    return job.result_json


def listed(job: JobRecord) -> ListedJob:
    spec, result = json.loads(job.spec_json), json.loads(job.result_json or "{}")
    return ListedJob(job.summary, spec, result, job.model_sha256, job.accepted_codes)
