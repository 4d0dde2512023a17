"""`evenhand policies`."""

from pathlib import Path
from typing import Annotated

import typer

from evenhand.cli import flags
from evenhand.cli.jobs import connected

app = typer.Typer(help="Store, show and retire a server's policies.", no_args_is_help=True)


@app.command()
def put(
    name: Annotated[str, typer.Argument(help="The policy's name.")],
    file: Annotated[Path, typer.Argument(help="A YAML or JSON file with fairness_target and its options.")],
    server: flags.Server = None,
) -> None:
    """Store the next version of a policy, and print its name and version. It needs an admin's key."""
    with connected(server) as client:
        from evenhand.policies import read_policy

        print(client.put_policy(name, read_policy(file)).reference)


@app.command()
def retire(
    version: Annotated[str, typer.Argument(metavar="NAME@VERSION", help="Such as lending@1.")],
    server: flags.Server = None,
) -> None:
    """Retire a version, so that no new spec can name it. It needs an admin's key."""
    with connected(server) as client:
        print(f"{client.retire_policy(version).reference} is retired.")


@app.command()
def show(name: Annotated[str, typer.Argument(help="A name, or NAME@VERSION.")], server: flags.Server = None) -> None:
    """Print a policy as JSON, which `put` and `--policy` read."""
    with connected(server) as client:
        from evenhand.cli.running import print_json
        from evenhand.cli.terminal import print_line

        policy = client.policy(name)
        retired = f", retired on {policy.retired_at:%Y-%m-%d}" if policy.retired_at else ""
        print_line(f"{policy.reference}, stored on {policy.created_at:%Y-%m-%d}{retired}", stderr=True)
        print_json(policy.spec.model_dump_json(indent=2, exclude_unset=True))


@app.command("list")
def list_(server: flags.Server = None) -> None:
    """Show the newest version in use of each policy."""
    with connected(server) as client:
        from evenhand.cli.terminal import print_table
        from evenhand_report.blocks import Cell, Table

        rows = [
            [
                Cell(each.reference, "retired" if each.retired_at else ""),
                Cell(f"{each.created_at:%Y-%m-%d}"),
                Cell(each.spec.description),
            ]
            for each in client.policies()
        ]
        print_table(Table("Policies", ["Policy", "Stored", "Description"], rows, 3), len(rows))
