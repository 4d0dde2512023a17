"""The worker's handle on a job process. Killing one stops its work at once and frees its GPU."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Literal

from evenhand_schemas.resources.job import JobError
from evenhand_store.settings import Settings
from evenhand_worker.messages import Ending, Failed, Interrupt, Interrupted, Message, Ready, decode

# What a job process loads before it takes a step. With `gpu` it also exits unless models run on a GPU.
Preload = Literal["tables", "models", "gpu"]
_INTERRUPT_SECONDS = 2


def _kills_for_memory() -> int:
    """Returns Linux's count of out-of-memory kills, which is the only way to tell them from any other SIGKILL."""
    with suppress(FileNotFoundError):
        return int(dict(line.split() for line in Path("/proc/vmstat").read_text().splitlines()).get("oom_kill", 0))
    return 0


class JobProcess:
    def __init__(self, settings: Settings, scratch: Path, environment: Mapping[str, str], preload: Preload) -> None:
        self.scratch = scratch
        scratch.mkdir(parents=True, exist_ok=True)
        # It parses untrusted files, so it is not handed the addresses and secrets of the database and the broker.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("EVENHAND_", "PG"))}
        arguments = [settings.engine, settings.log_level, str(scratch), preload]
        self._process = subprocess.Popen(
            # -P keeps the current folder, which may hold callers' files, off the import path.
            [sys.executable, "-P", "-m", "evenhand_worker.child", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**inherited, **environment, "TMPDIR": str(scratch)},
            start_new_session=True,
        )
        self._kills_before = _kills_for_memory()
        self._messages: SimpleQueue[Message] = SimpleQueue()
        self.ready = threading.Event()
        self.gone = threading.Event()
        threading.Thread(target=self._listen, name="read messages", daemon=True).start()
        threading.Thread(target=self._reap, name="reaper", daemon=True).start()

    def send(self, message: Message) -> None:
        assert self._process.stdin is not None
        self._kills_before = _kills_for_memory()
        # If it has died, its next message says so.
        with suppress(BrokenPipeError):
            self._process.stdin.write(message.encode())
            self._process.stdin.flush()

    def next_message(self, timeout: float) -> Message | None:
        try:
            return self._messages.get(timeout=max(timeout, 0))
        except Empty:
            return None

    def interrupt(self) -> bool:
        """Asks it to abandon its step, and returns whether it has. A new process would take seconds to load torch."""
        self.send(Interrupt())
        deadline = time.monotonic() + _INTERRUPT_SECONDS
        while (message := self.next_message(deadline - time.monotonic())) is not None:
            if isinstance(message, Interrupted | Ending):
                return not isinstance(message, Failed)
        return False

    def kill(self) -> None:
        assert self._process.stdin is not None
        self._process.kill()
        self.gone.wait()
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _reap(self) -> None:
        self._process.wait()
        # Its children are killed too, which also closes the last copies of its pipe.
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self.gone.set()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        try:
            with self._process.stdout as lines:
                for line in lines:
                    # A line with no end was cut off by the process's death.
                    if line.endswith(b"\n"):
                        message = decode(line)
                        self.ready.set() if isinstance(message, Ready) else self._messages.put(message)
        except (KeyError, ValueError):
            self._process.kill()
        self.gone.wait()
        self._messages.put(Failed(error=self._cause_of_death()))

    def _cause_of_death(self) -> JobError:
        status = self._process.returncode
        if status == -signal.SIGKILL and _kills_for_memory() > self._kills_before:
            return JobError(code="out_of_memory", detail="the system killed the job's process for lack of memory.")
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
        return JobError(code="crashed", detail=f"the job's process {how}.")
