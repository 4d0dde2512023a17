"""Over random models, tables and formats, our predictions are the library's own, or the job cannot pass."""

import pytest

from benchmarks.differential.trials import run_trial

# Neither a file nor a table need show that a team coded a column's numbers, or added a score to the margin.
UNSAVED = {"categories", "offset"}
# Categories of fractions beside codes in a pipeline, truth values with blanks, and two columns with one list.
ONCE_WRONG = [1880, 2300, 1233, 1413, 3545]


@pytest.mark.slow
def test_no_prediction_differs_in_silence():
    trials = [run_trial(seed) for seed in [*range(50), *ONCE_WRONG]]
    silent = [trial for trial in trials if trial.outcome == "different"]
    assert [trial for trial in silent if UNSAVED.isdisjoint(trial.choices["forgets"])] == []
    assert {trial.outcome for trial in trials if trial.seed in ONCE_WRONG} == {"equal"}
    complete = [trial.outcome for trial in trials if not trial.choices["forgets"]]
    assert complete.count("equal") > 0.8 * len(complete)
