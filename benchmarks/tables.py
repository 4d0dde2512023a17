"""Time table models beside their own libraries, on raw Adult.

    OMP_NUM_THREADS=1 python -m benchmarks.tables [LIBRARY ...]

EVENHAND_TEST_DATA names the folder of public data. Each figure is CPU time in this process, so other work on the
machine moves it little. The libraries are lightgbm, xgboost, catboost, linear, forest and histogram.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import evenhand
from tests.engine.table_models import LIBRARIES
from tests.reference.table_data import adult

TRAINING_ROWS, MILLION, REPEATS = 32_561, 1_000_000, 2
OPTIONS = {"label": "income", "group": "sex", "target": "impact_ratio>=0.8"}


def seconds(work):
    """The best of a few runs, so that imports and cold caches do not count."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def compare(library, problem, million, folder):
    trained = problem.trained(type(library.__name__, (library,), {"trees": 100}), TRAINING_ROWS)
    spec, frame = trained.spec(folder), problem.frame
    own = seconds(lambda: trained.scores(trained.model, pd.read_parquet(million)))
    ours = seconds(lambda: evenhand.audit(million, model=spec, cache=False, **OPTIONS))

    result = evenhand.remediate(frame[:TRAINING_ROWS], evaluation=frame[TRAINING_ROWS:], model=spec, **OPTIONS)
    repaired = trained.load(result.save_model(folder / f"repaired{library.suffix}", overwrite=True))
    # The rows are prepared beforehand, so that only the models are timed.
    rows, trained.prepare = trained.prepare(frame), lambda rows: rows
    before = seconds(lambda: trained.scores(trained.model, rows))
    after = seconds(lambda: trained.scores(repaired, rows))
    return f"{library.__name__:10} {ours:8.2f} s {own:8.2f} s {ours / own:7.2f} {after / before:19.2f}"


def main(names):
    libraries = {library.__name__.lower(): library for library in LIBRARIES}
    if not (data := os.environ.get("EVENHAND_TEST_DATA")) or not set(names) <= set(libraries):
        sys.exit(__doc__)
    problem = adult(Path(data))
    print(f"{'':10} {'audit':>10} {'library':>10} {'ratio':>7} {'repaired / original':>19}")
    with tempfile.TemporaryDirectory() as folder:
        million = Path(folder, "million.parquet")
        rows = problem.frame[[*problem.inputs, "sex", "income"]]
        rows.sample(MILLION, replace=True, random_state=0).to_parquet(million, index=False)
        for name in names or libraries:
            print(compare(libraries[name], problem, million, Path(folder)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
