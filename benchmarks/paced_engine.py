"""The real engine with a pause before each step, so that a fault lands on running work even when the job is small."""

import time

from evenhand_engine import jobs

warm_up = jobs.warm_up
warm_up_models = jobs.warm_up_models
release_memory = jobs.release_memory
require_gpu = jobs.require_gpu


def run_step(kind, spec, step, context):
    time.sleep(0.5)
    return jobs.run_step(kind, spec, step, context)
