"""A job process: it imports the engine once, then runs one step after another."""

import gc
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from evenhand_store.logs import configure_logging
from evenhand_worker.child.channel import Channel, StepInterrupted
from evenhand_worker.child.run import run_assignment
from evenhand_worker.messages import Assignment, Ending, FannedOut, Interrupted, PartDone, Ready

_MANY_MODULES = 100


def main(engine_module: str, log_level: str, scratch: str, preload: str) -> None:
    configure_logging(log_level)
    # systemd signals every process of a service. The worker hands the step back, and must not see a crash first.
    signal.signal(signal.SIGTERM, lambda *_: None)
    channel = Channel(Path(scratch))
    engine = import_module(engine_module)
    engine.warm_up()
    if preload != "tables":
        engine.warm_up_models()
    if preload == "gpu":
        engine.require_gpu()
    # The objects that the imports made never die, and each full collection would pause a job to walk them.
    gc.freeze()
    frozen_modules = len(sys.modules)
    channel.send(Ready())
    while True:
        assignment = channel.receive()
        assert isinstance(assignment, Assignment)
        try:
            ending: Ending | Interrupted = run_assignment(assignment, engine.run_step, channel)
        except StepInterrupted:
            ending = Interrupted()
        if isinstance(ending, Interrupted):
            # This closes the step's readers, and ends their processes. Any other child ends only with this process.
            gc.collect()
            if _has_children():
                os.killpg(0, signal.SIGKILL)
        channel.send(ending)
        # The job's next step may want the same model.
        if isinstance(ending, FannedOut | PartDone):
            continue
        engine.release_memory()
        # A library such as torch is imported by the first job that needs it. A model that was frozen would never die.
        if len(sys.modules) > frozen_modules + _MANY_MODULES:
            gc.freeze()
            frozen_modules = len(sys.modules)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    main(*sys.argv[1:])
