"""`evenhand doctor`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from evenhand.cli.server_options import Home, server_settings

if TYPE_CHECKING:
    from evenhand_store.settings import Settings


def doctor(
    home: Home = None,
    require_gpu: Annotated[bool, typer.Option("--require-gpu", help="Fail unless models can run on a GPU.")] = False,
) -> None:
    """Check this machine's disk, database, broker, buckets and device. Exits with 1 if any check fails."""
    with server_settings(home=home, require_gpu=require_gpu or None) as settings:
        from evenhand_store import checks
        from evenhand_store.logs import redact

        failed = False
        for name, check in {
            "home": checks.check_home,
            "database": checks.check_database,
            "broker": checks.check_wakeups,
            "storage": checks.check_storage,
            "buckets": checks.check_buckets,
            "device": _check_device,
        }.items():
            try:
                state, finding = "ok", check(settings)
            except Exception as error:  # Whatever goes wrong in one check, the others still run.
                failed, state, finding = True, "FAILED", str(getattr(error, "orig", error)) or repr(error)
            typer.echo(f"{state:7}{name:10}{redact(' '.join(finding.split()))}")
    raise typer.Exit(int(failed))


def _check_device(settings: "Settings") -> str:
    if find_spec("torch") is None and not settings.require_gpu:
        return "torch is not installed, so this installation runs no networks."
    from evenhand_engine.models.networks.running.device_check import check_device
    from evenhand_worker.hardware import visible_gpus

    return check_device(requires_gpu=settings.require_gpu, driver_lists_gpu=bool(visible_gpus()))
