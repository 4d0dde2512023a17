"""Run a job in this process on local files, as a notebook would."""

import tempfile
from pathlib import Path
from typing import Any

from evenhand_engine.context import Context
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.jobs import run_step
from evenhand_engine.steps import FanOut, Finished, Step, StepResult
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.specs.job import JobSpec


def run_locally(spec: JobSpec, outputs: Path, **context_fields: Any) -> Any:
    """The job's result. Its files, such as a repaired model, are left in `outputs`."""
    kind = next(kind.name for kind in KINDS.values() if isinstance(spec, kind.spec))
    outputs.mkdir(parents=True, exist_ok=True)

    def run(step: Step) -> StepResult:
        with tempfile.TemporaryDirectory() as scratch:
            context = Context(LocalFiles(), Path(scratch), outputs, outputs.joinpath, **context_fields)
            return run_step(kind, spec, step, context)

    outcome = run(Step())
    while isinstance(outcome, FanOut):
        for part in outcome.parts:
            run(part)
        outcome = run(outcome.then)
    assert isinstance(outcome, Finished)
    return outcome.result
