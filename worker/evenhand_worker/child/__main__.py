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
from evenhand_worker.messages import Assignment, Interrupted, Ready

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
    channel.send(Ready())
    while True:
        assignment = channel.receive()
        assert isinstance(assignment, Assignment)
        try:
            modules = len(sys.modules)
            channel.send(run_assignment(assignment, engine.run_step, channel))
            # The same holds for a library such as torch, which is imported for the first job that needs it.
            if len(sys.modules) > modules + _MANY_MODULES:
                gc.collect()
                gc.freeze()
            continue
        except StepInterrupted:
            # Whatever the step has started ends only with this process.
            if _has_children():
                os.killpg(0, signal.SIGKILL)
        channel.send(Interrupted())
        gc.collect()


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    main(*sys.argv[1:])
