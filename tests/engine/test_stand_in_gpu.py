"""Runs the tests that reach the GPU's code again on a stand-in device, in a process of their own."""

import re
import subprocess
import sys

import pytest

from tests.harness.processes import ROOT

TESTS = [
    "test_cuda.py",
    "models/test_language_models.py::test_scores_match_the_plain_loop[llama]",
    "models/test_language_models.py::test_prompts_of_many_lengths_share_a_batch_which_is_halved_when_memory_runs_out",
    "models/test_language_models.py::test_weights_saved_in_half_precision_stay_so_and_give_single_precisions_scores[llama]",
    "models/test_stored_weights.py::test_a_classifier_is_widened_only_to_be_trained",
    "models/test_stored_weights.py::test_a_model_is_freed_when_its_job_ends",
    "models/test_transformers.py::test_text_from_a_folder_or_its_zip",
    "models/test_speed_changes_nothing.py::test_resizing_on_the_device_is_within_rounding_of_pillow",
    "repair/test_drop_in.py::test_a_timm_folder_comes_back_whole_and_repeated_images_do_not_verify",
    "repair/test_drop_in.py::test_a_text_classifier_reloads_with_from_pretrained[dtype0]",
    "repair/test_drop_in.py::test_mixed_precision_is_recorded_and_the_weights_stay_single[last_layer]",
    "amplification/test_learners.py",
    "amplification/test_stacks.py::test_a_study_is_the_same_in_stacks_alone_and_when_a_stack_diverges",
]


@pytest.mark.slow
def test_audits_repairs_and_training_keep_their_tensors_on_the_device():
    command = [sys.executable, "-m", "pytest", "-q", "-n0", "-p", "tests.harness.stand_in_gpu"]
    paths = [f"tests/engine/{name}" for name in TESTS]
    run = subprocess.run([*command, *paths], cwd=ROOT, capture_output=True, text=True)
    assert (run.returncode, "skipped" in run.stdout) == (0, False), run.stdout[-8_000:]
    assert all(re.search(rf"'{call}': [1-9]", run.stdout) for call in ("operations", "pin_memory", "wait_stream"))
