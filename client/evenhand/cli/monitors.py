"""`evenhand monitors`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evenhand.cli import flags
from evenhand.cli.jobs import connected

if TYPE_CHECKING:
    from evenhand.monitor import Monitor

app = typer.Typer(help="Watch a model after its release.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="MONITOR", help="Its id or its name.")]
_EXIT_CODES = "Exit codes: 0 ok, 1 alarm, 2 error, 3 any other state."


def _show(monitor: "Monitor", *, as_json: bool) -> None:
    from evenhand.cli.running import print_json
    from evenhand.cli.terminal import print_line
    from evenhand_report.monitors import NEXT_STEPS, monitor_sentences

    state = monitor.summary
    if as_json:
        print_json(state.model_dump_json(indent=2))
    else:
        headline, *details = monitor_sentences(state)
        print_line(f"{state.state.upper()}: {headline}", "bold")
        for line in [
            *details,
            *([f"Alarm: {state.alarm.id}"] if state.alarm else []),
            f"Batches counted: {state.batches:,}.",
            NEXT_STEPS[state.state],
            f"Page: {monitor.report_url}",
        ]:
            print_line(line)
    raise typer.Exit({"ok": 0, "alarm": 1}.get(state.state, 3))


@app.command()
def create(
    spec: Annotated[Path, typer.Argument(help="An audit's YAML or JSON spec. Its dataset.uri is not used.")],
    name: Annotated[str | None, typer.Option(help="What to call it. Default: the spec's name, or its file's.")] = None,
    model: Annotated[str | None, typer.Option(metavar="PATH", help="Watch this model, such as a repaired one.")] = None,
    server: flags.Server = None,
) -> None:
    """Make a monitor, and print its id."""
    with connected(server) as client:
        from evenhand.errors import EvenhandError
        from evenhand.spec_files import read_spec
        from evenhand.specs import recognise_architecture, with_declared_types, without_fields_of_other_commands
        from evenhand_schemas.specs.monitor import MonitorSpec

        document = without_fields_of_other_commands(MonitorSpec, read_spec(spec))
        document["name"] = name or document.get("name") or spec.stem
        if isinstance(document.get("dataset"), dict):
            document["dataset"].pop("uri", None)
        if model is not None:
            if not isinstance(document.get("model"), dict):
                raise EvenhandError(f"--model replaces the file of the spec's model, and {spec} names no model.")
            document["model"]["uri"] = model
        recognise_architecture(document)
        print(client.create_monitor(with_declared_types(MonitorSpec, client.with_policy(document))).id)


@app.command(epilog=_EXIT_CODES)
def send(
    name: Name,
    table: Annotated[str, typer.Argument(help="A file to upload, or a URI that the server reads.")],
    labels_of: Annotated[int | None, typer.Option(metavar="BATCH", help="The table holds this batch's labels.")] = None,
    as_json: flags.AsJson = False,
    server: flags.Server = None,
) -> None:
    """Send a batch or its labels, wait for the audit, and print the monitor's state."""
    with connected(server) as client:
        from evenhand.cli.terminal import print_line, progress_bar

        monitor = client.monitor(name)
        job = monitor.send(table) if labels_of is None else monitor.send_labels(table, batch=labels_of)
        with progress_bar("Auditing the batch"):
            batch = monitor.wait(job)
        print_line(f"Batch {batch.number}: {batch.status.replace('_', ' ')}. {batch.detail}".strip(), stderr=True)
        _show(monitor, as_json=as_json)


@app.command(epilog=_EXIT_CODES)
def show(name: Name, as_json: flags.AsJson = False, server: flags.Server = None) -> None:
    """Print a monitor's state, with its alarm and the batches that could not be judged."""
    with connected(server) as client:
        _show(client.monitor(name), as_json=as_json)


@app.command("list")
def list_(server: flags.Server = None) -> None:
    """Show every monitor's state."""
    with connected(server) as client:
        from evenhand.cli.terminal import print_table
        from evenhand_report.blocks import Cell, Table

        states = [monitor.summary for monitor in client.monitors()]
        rows = [[Cell(each.name, each.id), Cell(each.state, each.reason), Cell(f"{each.batches:,}")] for each in states]
        print_table(Table("Monitors, newest first", ["Name", "State", "Batches"], rows, 2), len(rows))


@app.command()
def acknowledge(
    name: Name,
    note: Annotated[str, typer.Option(help="What was found, or what was done.")] = "",
    alarm: Annotated[
        str | None, typer.Option(metavar="ID", help="The alarm to close: its id, or the batch that raised it.")
    ] = None,
    server: flags.Server = None,
) -> None:
    """Close the alarm that is named and the batches that could not be judged, and print the new state."""
    with connected(server) as client:
        from evenhand.errors import EvenhandError

        monitor = client.monitor(name)
        state = monitor.summary
        if state.alarm and alarm is None:
            raise EvenhandError(f"An alarm is open. {state.reason} To close it, add --alarm {state.alarm.id}")
        # A batch and its labels can each raise an alarm. A number then means the earlier one, which was seen first.
        of_batch = {str(each.batch): each.id for each in filter(None, [state.alarm, *state.earlier_alarms])}
        monitor.acknowledge(note, alarm=of_batch.get(alarm or "", alarm))
        print(monitor.state)


@app.command()
def delete(name: Name, server: flags.Server = None) -> None:
    """Remove a monitor with its history."""
    with connected(server) as client:
        client.monitor(name).delete()
