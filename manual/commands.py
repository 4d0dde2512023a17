"""The reference of the `evenhand` command."""

from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from evenhand.cli.flags import FLAGS
from evenhand.cli.main import app
from evenhand_schemas.kinds import PUBLIC_KINDS
from manual.markdown import one_line, page, table

_JOBS = {"audit": "audit", "remediation": "remediate", "study": "study"}


def commands_page() -> str:
    flags = (
        f"### {panel}\n\n"
        + table(
            ["flag", "for", "meaning"],
            (
                [
                    f"`{flag.usage}`",
                    "all" if len(flag.kinds) == len(PUBLIC_KINDS) else ", ".join(map(_JOBS.__getitem__, flag.kinds)),
                    flag.help,
                ]
                for flag in flags
            ),
        )
        for panel, flags in FLAGS.items()
    )
    return page(
        "Commands",
        "[Use the command line](../command-line.md) has examples, the exit codes and the rules for spec files.",
        "## `evenhand audit`, `remediate` and `study`",
        "Each takes a table or a spec file, and these flags.",
        *flags,
        *_others(get_command(app), "evenhand"),
    )


def _others(command: Any, name: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, each in command.commands.items():
            if word not in _JOBS.values():
                yield from _others(each, f"{name} {word}")
        return
    rows = [[f"`{_usage(each)}`", each.help or ""] for each in command.params if not getattr(each, "hidden", False)]
    yield f"## `{name}`\n\n{one_line(command.help)}"
    yield table(["argument", "meaning"], rows) if rows else ""


def _usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar or parameter.name.upper())
    return str(parameter.opts[0]) + ("" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}")
