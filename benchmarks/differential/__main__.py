"""Compare Evenhand's predictions with each library's own, over random models, tables and formats.

    OMP_NUM_THREADS=1 python -m benchmarks.differential COUNT [FIRST_SEED]

It prints each combination that did not simply agree, and then a table of the outcomes.
"""

import sys

import pandas as pd

from benchmarks.differential.trials import run_trial


def main(count, first=0):
    rows = []
    for seed in range(first, first + count):
        trial = run_trial(seed)
        if trial.outcome != "equal":
            print(f"{seed} | {trial.outcome} | {trial.detail[:300]!r} | {trial.choices}", flush=True)
        spec = "forgets a field" if trial.choices["forgets"] else "complete"
        rows.append({"outcome": trial.outcome, "library": trial.choices["library"], "spec": spec})
    found = pd.DataFrame(rows)
    for column in ("library", "spec"):
        print(pd.crosstab(found.outcome, found[column], margins=True), end="\n\n")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*map(int, sys.argv[1:]))
