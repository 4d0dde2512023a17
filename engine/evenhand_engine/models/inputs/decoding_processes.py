"""Decode images in processes of their own. Many threads would hold up each other, and the one that feeds a GPU.

`multiprocessing` would run the caller's script again in each process, and pass every batch through one pipe.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue

from evenhand_engine.models.inputs.image_batches import Decoded, decode_batch
from evenhand_engine.models.inputs.images import PrepareImage
from evenhand_schemas.errors import InputError

_READY = b"."


class DecodingProcesses(ExitStack):
    """The processes end with the block. Until one has started, the calling thread decodes in its place."""

    def __init__(self) -> None:
        super().__init__()
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def start(self, count: int) -> None:
        # Left alone, NumPy would start a thread for each core in every process.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        for _ in range(count):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
            waiting = threading.Thread(target=self._wait_until_ready, args=[process], daemon=True)
            waiting.start()
            self.callback(_end, process, waiting)

    def decode_batch(self, files: list[bytes | InputError], prepare: PrepareImage, max_pixels: int) -> Decoded:
        try:
            process = self._idle.get_nowait()
        except Empty:
            return decode_batch(files, prepare, max_pixels)
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            pickle.dump((files, prepare, max_pixels), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            decoded: Decoded = pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
            raise ChildProcessError(f"a process that decodes images ended with status {process.wait()}.") from error
        self._idle.put(process)
        return decoded

    def _wait_until_ready(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout is not None
        if process.stdout.read(1) == _READY:
            self._idle.put(process)


def _end(process: subprocess.Popen[bytes], waiting: threading.Thread) -> None:
    process.kill()
    waiting.join()
    with suppress(BrokenPipeError):
        process.communicate()


def _serve() -> None:
    """Its parent decides what a signal to the whole job means, and this process ends when its input does."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    answers.write(_READY)
    with suppress(EOFError, BrokenPipeError):
        while True:
            answers.flush()
            pickle.dump(decode_batch(*pickle.load(requests)), answers, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    _serve()
