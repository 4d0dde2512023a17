"""Repairs over HTTP in five seeds each.

    python -m benchmarks.repairs DATA_FOLDER [balance] [adult] [raw_adult] [race]

DATA_FOLDER is laid out as for the tests. The rival on raw Adult needs `pip install oxonfair`.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.checkpoints import INCOMES, MAJORITY_SHARES, skewed_checkpoint
from evenhand_engine.context import Context
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.models.loading import load_model
from evenhand_engine.repair.rows.lent_rows import lend_training_rows
from evenhand_engine.repair.rows.splitting import split_rows
from evenhand_engine.repair.settings import Settings
from evenhand_schemas.specs.remediation import RemediationSpec
from tests.harness.api import ACTIVE
from tests.harness.processes import ROOT, serve
from tests.reference.specs import adult_repair, balance_repair, by_group, face_model, faces, overall

SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "0 1 2 3 4").split()]
CHECKPOINTS = ROOT / ".tools/checkpoints"


def run(api, name, spec, method):
    """Each seed's result. One line sums them up."""
    results, started = [], time.perf_counter()
    for seed in SEEDS:
        path = api.submit(spec | {"method": {"name": method}, "seed": seed}, "remediations")
        while (job := api.get(path, params={"wait": 60}).json())["status"] in ACTIVE:
            continue
        assert job["status"] == "succeeded", job["error"]
        results.append(job["result"])

    def mean(figure):
        return [statistics.mean(figure(result[side]) for result in results) for side in ("before", "after")]

    values = [result["after"]["targets"][0]["value"] for result in results]
    changes = [100 * (overall(result["after"]) - overall(result["before"])) for result in results]
    print(
        f"{name}, {method}: met {sum(result['target_met'] for result in results)} of {len(results)};",
        "target {:.3f} to {:.3f}".format(*mean(lambda audit: audit["targets"][0]["value"])),
        f"({min(values):.3f} to {max(values):.3f});",
        "accuracy {:.4f} to {:.4f}".format(*mean(overall)),
        f"({min(changes):+.2f} to {max(changes):+.2f} points);",
        "worst group {:.4f} to {:.4f};".format(*mean(lambda audit: min(by_group(audit, "accuracy").values()))),
        f"at most {max(result['samples_used'] for result in results)} samples;",
        f"{(time.perf_counter() - started) / len(SEEDS):.0f} s a job",
        flush=True,
    )
    return results


def balance(api, data):
    validation = data / "data/fairface/val.parquet"
    cases = {
        f"{share}/{100 - share}": skewed_checkpoint(data / "data", CHECKPOINTS, share) for share in MAJORITY_SHARES
    }
    rows = np.loadtxt(data / "models/gender-90-10-rows.txt", int)
    pq.write_table(pq.read_table(data / "data/fairface/train.parquet").take(rows), CHECKPOINTS / "reference.parquet")
    cases = {"reference 90/10": (data / "models/gender-90-10.safetensors", CHECKPOINTS / "reference.parquet")} | cases
    for name, (checkpoint, training) in cases.items():
        for method in ("samplation", "bias_shift"):
            run(api, name, balance_repair(checkpoint, training, validation), method)


def race(api, data):
    spec = {
        "model": face_model(data / "models/gender.safetensors"),
        "dataset": faces(data / "data/fairface/train.parquet"),
        "evaluation_dataset": faces(data / "data/fairface/val.parquet"),
        "group_attribute": "race",
        "fairness_target": {"metric": "accuracy_gap", "max": 0.03},
    }
    run(api, "FairFace by race", spec, "auto")


def adult(api, data):
    spec = adult_repair(data, {"metric": "impact_ratio", "min": 0.8})
    for method in ("samplation", "auto"):
        run(api, "Adult's MLP, impact ratio", spec, method)
    run(
        api,
        "Adult's MLP, equalized odds",
        adult_repair(data, {"metric": "equalized_odds_difference", "max": 0.03}),
        "auto",
    )


def raw_adult(api, data):
    """Read OxonFair's accuracy at the ratio that we reached, on the very rows that verified our repair."""
    people = pd.read_parquet(data / "data/adult/raw.parquet")
    inputs = people.drop(columns=["sex", "income", "split"])
    inputs = inputs.astype(dict.fromkeys(inputs.select_dtypes(exclude="number"), "category"))
    rich, male = (people.income == INCOMES[1]).to_numpy(int), (people.sex == "Male").to_numpy(int)
    train, test = (np.flatnonzero(people.split == name) for name in ("train", "test"))
    model, sex_model = (
        lightgbm.LGBMClassifier(n_jobs=0, verbose=-1).fit(inputs.iloc[train], known[train]) for known in (rich, male)
    )
    model.booster_.save_model(CHECKPOINTS / "adult.txt")
    spec = adult_repair(data, {"metric": "impact_ratio", "min": 0.8})
    spec["model"] |= {"uri": str(CHECKPOINTS / "adult.txt"), "architecture": "lightgbm"}
    for field, rows in (("dataset", train), ("evaluation_dataset", test)):
        people.iloc[rows].to_parquet(CHECKPOINTS / f"adult-{field}.parquet")
        spec[field] = {"uri": str(CHECKPOINTS / f"adult-{field}.parquet"), "label": "income"}
    results, theirs = run(api, "Raw Adult, LightGBM", spec, "samplation"), []
    chances = [each.predict_proba(inputs.iloc[test]) for each in (model, sex_model)]
    for seed, result in zip(SEEDS, results, strict=True):
        frontier = oxonfair_frontier(*chances, rich[test], male[test], verification_rows(spec | {"seed": seed}))
        theirs.append(np.interp(result["after"]["targets"][0]["value"], *frontier))
    print(f"OxonFair at those ratios: accuracy {statistics.mean(theirs):.4f}", flush=True)


def verification_rows(fields):
    spec = RemediationSpec.model_validate(fields)
    with tempfile.TemporaryDirectory() as folder:
        context = Context(LocalFiles(), Path(folder), Path(folder), Path)
        model = load_model(spec.model, [], context)
        settings = Settings.of(spec, context)
        split = split_rows(settings, model, True, context)
        return lend_training_rows(settings, model, split, context).verification.rows


def oxonfair_frontier(chances, group_chances, labels, groups, verification):
    """Fit thresholds by inferred group on the other rows, and give their ratios and accuracies on these."""
    import oxonfair

    def data(rows):
        return oxonfair.DataDict(labels[rows], rows[:, None], groups[rows])

    fitting = data(np.setdiff1d(np.arange(len(labels)), verification))
    predictor = oxonfair.FairPredictor(
        lambda rows: chances[np.ravel(rows)], fitting, inferred_groups=lambda rows: group_chances[np.ravel(rows)]
    )
    points = []
    for bound in np.arange(0.7, 1, 0.02):
        predictor.fit(oxonfair.group_metrics.accuracy, oxonfair.group_metrics.disparate_impact, bound)
        selected = np.asarray(predictor.predict(data(verification)))
        rates = sorted(selected[groups[verification] == group].mean() for group in (0, 1))
        points.append((rates[0] / rates[1], (selected == labels[verification]).mean()))
    return np.array(sorted(points)).T


CASES = {"balance": balance, "adult": adult, "raw_adult": raw_adult, "race": race}


def main(data, *names):
    data = Path(data).resolve()
    CHECKPOINTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home, serve(home, data, CHECKPOINTS) as node, node.api() as api:
        for name in names or CASES:
            CASES[name](api, data)


if __name__ == "__main__":
    main(*sys.argv[1:])
