"""`evenhand verify`."""

from pathlib import Path
from typing import Annotated

import typer

from evenhand.cli.exits import errors_as_exit_code

_SIGNATURES = {
    "trusted": "It is signed by the key {}, which you named.",
    "unknown_key": "It is signed by the key {}. Anyone can make a key, so name a trusted one with --public-key.",
    "unsigned": "It is unsigned, so anyone could have edited it and written new hashes.",
}


def verify(
    evidence: Annotated[Path, typer.Argument(metavar="ZIP", help="From --evidence, or a job's evidence route.")],
    files: Annotated[
        list[Path] | None, typer.Argument(help="The job's tables and model, to repeat its figures.")
    ] = None,
    public_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Require a signature by one of this PEM file's keys.")
    ] = None,
    server: Annotated[str | None, typer.Option(metavar="URL", help="Also compare the zip with this server's.")] = None,
) -> None:
    """Check a zip of evidence. It exits with 0 if it holds, 1 if it does not, and 3 if a part is unconfirmed."""
    with errors_as_exit_code():
        from evenhand.cli.terminal import print_line
        from evenhand.client import Client
        from evenhand.evidence import verify as check

        found = check(evidence, files or [], public_key=public_key, client=Client(server) if server else None)
        for fault in found.faults:
            print_line(fault, "bold red")
        if found.faults:
            raise typer.Exit(1)
        manifest = found.manifest
        policy = manifest.policy.reference if manifest.policy else "none"
        job = "with no server, saved" if manifest.job_id == "local" else f"{manifest.job_id}, submitted"
        submitter = f" by the key {each.key_id} {each.name}".rstrip() if (each := manifest.submitted_by) else ""
        print_line(f"{manifest.kind.title()} {job} on {manifest.created_at:%Y-%m-%d}{submitter}.")
        print_line(f"Outcome: {manifest.outcome or 'none'}. Policy: {policy}.")
        for doubt in manifest.accepted_doubts:
            print_line(f"Accepted doubt ({doubt.code}): {doubt.detail}", "yellow")
        print_line("Every hash is right." + " The server holds the same job." * bool(server), "bold")
        key = manifest.signed_by.id if manifest.signed_by else ""
        print_line(_SIGNATURES[found.signature].format(key), "bold" if found.signature == "trusted" else "yellow")
        repeated = f"The job ran again on the same files, and all {found.figures_repeated:,} figures came out the same."
        if files and not found.figures_repeated:
            print_line(
                "The files are the job's. An earlier release made this repair, so it cannot be repeated.", "yellow"
            )
            raise typer.Exit(3)
        print_line(repeated if files else "The figures were not repeated. To repeat them, add the job's files.", "bold")
        if not found.report_confirmed:
            print_line("Do not rely on report.html. It was edited, or another release of Evenhand drew it.", "yellow")
            raise typer.Exit(3)
