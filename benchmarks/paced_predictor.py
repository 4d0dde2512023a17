"""The real engine with one more architecture, `paced`, whose model waits for each batch as it would for a GPU.

Waiting takes no core, so many workers on one machine show how an audit scales over many machines.
"""

import time
import zlib
from dataclasses import dataclass

import numpy as np

from evenhand_engine import jobs
from evenhand_engine.models import cache
from evenhand_engine.models.inputs.kinds import Texts
from evenhand_engine.models.model import Model
from evenhand_engine.outcomes.predictions import Outputs

BATCH = 16
warm_up, run_step, release_memory = jobs.warm_up, jobs.run_step, jobs.release_memory


@dataclass(frozen=True, kw_only=True)
class PacedModel(Model):
    seconds_a_batch: float

    def outputs(self, batch):
        time.sleep(self.seconds_a_batch * len(batch) / BATCH)
        return Outputs(np.array([[0, zlib.crc32(text.encode()) / 2**30 - 2] for text in batch[:, 0]], np.float32))

    def batch_size(self, context):
        return BATCH


def _load(spec, columns, context, *, task, files):
    """The model's file holds the seconds that a batch takes."""
    inputs, seconds = Texts(lambda texts: [1] * len(texts)), float(files.path.read_text())
    return PacedModel(inputs=inputs, classes=("0", "1"), sha256=files.sha256, seconds_a_batch=seconds)


def warm_up_models():
    cache.load_model = _load
