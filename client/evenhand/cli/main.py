"""The `evenhand` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import io
import sys
from typing import Annotated

import typer

from evenhand.cli import (
    demo,
    doctor,
    gateway,
    inspect,
    jobs,
    keys,
    migrate,
    monitors,
    policies,
    serve,
    signing_keys,
    submit,
    verify,
    worker,
)
from evenhand.cli.command_classes import use_own_classes
from evenhand.cli.exits import EXIT_CODES

app = typer.Typer(
    help="A fairness gate for model releases: audit a checkpoint, repair it, verify the repair.",
    no_args_is_help=True,
    add_completion=False,
    # A pretty traceback would print local variables, and with them secrets.
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"evenhand {version('evenhand')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", is_eager=True, callback=_print_version)
    ] = False,
) -> None:
    # Results have typographic quotes and people's own words, which a pipeline's ASCII locale cannot print.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)


_JOBS = "Auditing and repairing"
app.command(rich_help_panel=_JOBS)(demo.demo)
app.command("audit", rich_help_panel=_JOBS, epilog=EXIT_CODES)(submit.audit)
app.command("remediate", rich_help_panel=_JOBS, epilog=EXIT_CODES)(submit.remediate)
app.command("study", rich_help_panel=_JOBS)(submit.study)
app.command(rich_help_panel=_JOBS)(inspect.inspect)
app.add_typer(jobs.app, name="jobs", rich_help_panel=_JOBS)

_GOVERNING = "Governing models"
app.add_typer(policies.app, name="policies", rich_help_panel=_GOVERNING)
app.add_typer(monitors.app, name="monitors", rich_help_panel=_GOVERNING)
app.command(rich_help_panel=_GOVERNING)(verify.verify)
app.add_typer(signing_keys.app, name="signing-keys", rich_help_panel=_GOVERNING)

_SERVER = "Running a server"
app.command(rich_help_panel=_SERVER)(serve.serve)
app.command(rich_help_panel=_SERVER)(gateway.gateway)
app.command(rich_help_panel=_SERVER)(worker.worker)
app.command(rich_help_panel=_SERVER)(migrate.migrate)
app.command(rich_help_panel=_SERVER)(doctor.doctor)
app.add_typer(keys.app, name="keys", rich_help_panel=_SERVER)

use_own_classes(app)
