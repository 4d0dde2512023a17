"""`evenhand jobs`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from evenhand.cli import flags
from evenhand.cli.exits import errors_as_exit_code

if TYPE_CHECKING:
    from evenhand.client import Client

app = typer.Typer(help="List, show, cancel and download a server's jobs.", no_args_is_help=True)

JobId = Annotated[str, typer.Argument(metavar="ID", help="From `evenhand jobs list`.")]


@contextmanager
def connected(server: str | None) -> Iterator["Client"]:
    with errors_as_exit_code():
        from evenhand.client import Client

        with Client(server, retries=2) as client:
            yield client


@app.command("list")
def list_(
    kind: Annotated[Literal["audit", "remediation", "study"] | None, typer.Option(help="Only this kind.")] = None,
    status: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled"] | None, typer.Option(help="Only this status.")
    ] = None,
    outcome: Annotated[
        Literal["pass", "fail", "inconclusive", "missed"] | None, typer.Option(help="Only this outcome.")
    ] = None,
    tags: flags.Tags = None,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="A policy, or NAME@VERSION.")] = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="Any part of a name, tag or file.")] = None,
    created_from: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="Such as 2026-01-31, in UTC.")
    ] = None,
    created_before: Annotated[
        str | None, typer.Option("--before", metavar="DATE", help="That day is left out.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most jobs to show.")] = 20,
    as_json: flags.AsJson = False,
    server: flags.Server = None,
) -> None:
    """Show the newest jobs."""
    with connected(server) as client:
        from evenhand.cli.terminal import print_table
        from evenhand_report.blocks import Cell, Table, doubts_in_words

        found = client.jobs(
            kind,
            status=status,
            outcome=outcome,
            policy=policy,
            search=search,
            tags=tags or [],
            created_from=created_from,
            created_before=created_before,
        )
        jobs = [job.summary for job in islice(found, limit)]
        if as_json:
            print(json.dumps([job.model_dump(mode="json") for job in jobs], indent=2))
            return
        rows = [
            [
                Cell(job.id, f"{job.created_at:%Y-%m-%d %H:%M} UTC"),
                Cell(job.kind, f"policy {job.policy}" if job.policy else ""),
                Cell(
                    job.outcome or job.status.replace("failed", "failed to run"),
                    doubts_in_words(job.doubt_codes),
                    job.outcome,
                ),
                Cell(", ".join(job.tags)),
            ]
            for job in jobs
        ]
        print_table(Table("Jobs, newest first", ["Id", "Kind", "Outcome", "Tags"], rows, 4), limit)


@app.command()
def show(job_id: JobId, as_json: flags.AsJson = False, server: flags.Server = None) -> None:
    """Print a job's state, and its result if it has one."""
    with connected(server) as client:
        from evenhand.cli.terminal import print_line, print_summary
        from evenhand_report.outline import summarise

        job = client.job(job_id)
        state, result = job.summary, job.wait() if job.status == "succeeded" else None
        if as_json:
            document = state.model_dump(mode="json") | {"result": result and result.model_dump(mode="json")}
            print(json.dumps(document, indent=2))
            return
        print_line(f"{state.kind.title()} {job.id}: {state.status}")
        if state.status == "running":
            print_line(f"Stage: {state.progress.stage}, {state.progress.done:,} of {state.progress.total or 'unknown'}")
        if state.error is not None:
            print_line(f"Cause: {state.error.detail}")
        if result is not None:
            print_summary(summarise(result))
            print_line(f"Report: {job.report_url}")


@app.command()
def cancel(job_id: JobId, server: flags.Server = None) -> None:
    """Stop a job. One that has ended stays as it is."""
    with connected(server) as client:
        job = client.job(job_id)
        job.cancel()
        print(job.status)


@app.command()
def download(
    job_id: JobId,
    reports: flags.Reports = None,
    output: flags.ModelOutput = None,
    samples: flags.SamplesOutput = None,
    row_weights: flags.RowWeightsOutput = None,
    row_outputs: flags.RowOutputs = None,
    evidence: flags.Evidence = None,
    overwrite: flags.Overwrite = False,
    server: flags.Server = None,
) -> None:
    """Wait for a job, then save its report and, for a repair, its model."""
    with connected(server) as client:
        from evenhand.cli.outputs import Outputs
        from evenhand.cli.running import wait_with_progress
        from evenhand.errors import EvenhandError

        job = client.job(job_id)
        paths = {"--output": output, "--samples": samples, "--row-weights": row_weights}
        given = {flag: path for flag, path in paths.items() if path is not None}
        if given and job.summary.kind != "remediation":
            raise EvenhandError(f"{min(given)} is for a repair, and this job is none. For its report, use --report.")
        if row_outputs is not None:
            if job.summary.kind != "audit":
                raise EvenhandError("--row-outputs is for an audit, and this job is none.")
            given["--row-outputs"] = row_outputs
        outputs = replace(
            Outputs.from_flags(job.summary.kind, given), reports=reports or [], evidence=evidence, overwrite=overwrite
        )
        outputs.check([])
        result = wait_with_progress(job, job.summary.kind.title())
        outputs.save(result, job)
