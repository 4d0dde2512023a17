"""How often honest audits get a doubt, and how much time the checks take.

    python -m benchmarks.honest_audits [SEEDS]

Each public table gets a model from each library. A tenth of the groups of its held-out rows are blanked at random.
It is then audited on three targets, each a little looser than the model needs. EVENHAND_TEST_DATA names the folder
of public data.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import catboost
import lightgbm
import numpy as np
import pandas as pd
import skops.io
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from evenhand_engine.audit import measure
from evenhand_engine.audit.sections import section
from evenhand_engine.local import run_locally
from evenhand_schemas.specs.audit import AuditSpec

METRICS = ("impact_ratio", "equal_opportunity_difference", "accuracy_gap")
MOST_TRAINING_ROWS = 20_000
# A lender cuts the risk of a high price at 0.2. At 0.5 it would approve over 99%, which is rightly a doubt.
THRESHOLDS = {"hmda": {"threshold": 0.8}}


def tables(data):
    """Yield each table's name, its inputs, its label and its group. A text gives an input for each common word."""

    def read(path):
        rows = pd.read_csv(data / path) if path.endswith(".csv") else pd.read_parquet(data / path)
        return rows.sample(frac=1, random_state=0).reset_index(drop=True)

    def words(texts, count=40):
        found = texts.fillna("").str.lower().str.findall(r"[a-z]+").map(set)
        common = Counter(word for each in found for word in sorted(each)).most_common(count)
        return pd.DataFrame({f"has_{word}": found.map(lambda each, word=word: int(word in each)) for word, _ in common})

    rows = read("adult/raw.parquet")
    yield "adult, raw", rows.drop(columns=["income", "split", "sex"]), rows.income.str.contains(">"), rows.sex
    rows = read("adult/train.parquet")
    yield "adult, encoded", rows.filter(like="x_"), rows.income.str.contains(">"), rows.race
    rows = read("acs/income.parquet")
    yield "acs", rows.drop(columns=["PINCP", "split", "SEX"]), rows.PINCP == 1, rows.SEX
    rows = read("hmda/loans.parquet").dropna(subset=["high_priced", "female"])
    yield "hmda", rows.filter(like="_std"), rows.high_priced == 0, rows.female
    rows = read("diabetes/stays.parquet")
    inputs = rows.drop(columns=["readmitted", "patient_nbr", "encounter_id", "race"], errors="ignore")
    yield (
        "diabetes",
        inputs,
        rows.readmitted != "NO",
        rows.race.where(rows.race.isin(["Caucasian", "AfricanAmerican"]), "Other"),
    )
    rows = read("compas/compas.csv")
    yield "compas", rows[["score", "sex", "age_cat"]], rows.label_value == 1, rows.race
    rows = read("hatecheck/cases.csv").dropna(subset="target_ident")
    yield "hatecheck", words(rows.test_case), rows.label_gold == "hateful", rows.target_ident
    rows = read("identity-templates/sentences.parquet")
    yield "templates", words(rows.text), rows.label == rows.label[0], rows.term_category
    rows = read("resume-rankings/rankings.parquet")
    yield "rankings", rows[["model", "job", "shown"]], rows["rank"] <= 4, rows.race
    rows = read("deepface/deepface_3k.csv").merge(read("deepface/train_labels_inferred_only.csv"), on="image_id")
    yield "deepface", rows[["gender_x", "gender_confidence", "face_confidence"]], rows.gender_y == "Male", rows.race_y
    rows = read("edacc/whisper-small.parquet")
    yield "edacc", words(rows.transcript), rows.reference.str.len() > 60, rows.accent


def fitted(library, inputs, label, folder):
    """Train as a team would, and give the part of a spec that names the model."""
    text = [name for name in inputs if not pd.api.types.is_numeric_dtype(inputs[name])]
    coded, path, more = inputs.astype(dict.fromkeys(text, "category")), folder / f"model.{library}", {}
    if library == "lightgbm":
        lightgbm.LGBMClassifier(n_estimators=60, verbose=-1).fit(coded, label).booster_.save_model(path)
    elif library == "xgboost":
        model = xgboost.XGBClassifier(n_estimators=60, max_depth=4, enable_categorical=True)
        model.fit(coded, label).save_model(path := folder / "model.ubj")
    elif library == "catboost":
        model = catboost.CatBoostClassifier(60, cat_features=text, verbose=0, allow_writing_files=False)
        model.fit(inputs.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "none")), label).save_model(
            str(path)
        )
        more = {"missing_category": "none"}
    else:
        numbers = make_pipeline(SimpleImputer(), StandardScaler())
        columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), text), remainder=numbers)
        skops.io.dump(make_pipeline(columns, LogisticRegression(max_iter=300)).fit(inputs, label), path)
    return {"uri": str(path), "architecture": library} | more


@contextmanager
def without_checks():
    others = [each for each in section.all_sections() if each.field not in ("model_check", "unjudged_rows")]
    with patch.object(section, "all_sections", lambda: others), patch.object(measure, "review_question"):
        yield


def audited(spec, folder):
    began = time.process_time()
    result = run_locally(AuditSpec.model_validate(spec), folder / "outputs")
    return result, time.process_time() - began


def loose_enough(result):
    """A pass is what the checks could hold up, so each bound lies just beyond the interval."""
    found = result.breakdowns[0].disparities
    bounds = [
        ("min", 0.9 * (found[name].low or 0)) if name == METRICS[0] else ("max", 1.1 * (found[name].high or 1))
        for name in METRICS
    ]
    return [
        {"metric": name, side: float(np.clip(bound, 0.01, 0.99))}
        for name, (side, bound) in zip(METRICS, bounds, strict=True)
    ]


def main(seeds):
    data, audits, doubted, shares = Path(os.environ["EVENHAND_TEST_DATA"]) / "data", 0, Counter(), []
    for name, inputs, label, group in tables(data):
        rows = inputs.assign(the_label=label.astype(int), the_group=group.astype(str)).reset_index(drop=True)
        training, held_out = np.split(np.arange(len(rows)), [min(len(rows) // 2, MOST_TRAINING_ROWS)])
        training, held_out = rows.iloc[training], rows.iloc[held_out]
        for library in ("lightgbm", "xgboost", "catboost", "sklearn"):
            with tempfile.TemporaryDirectory() as scratch:
                folder, seconds = Path(scratch), []
                spec = {
                    "model": fitted(library, training[inputs.columns], training.the_label, folder)
                    | THRESHOLDS.get(name, {}),
                    "group_attribute": "the_group",
                }
                spec["dataset"] = {"uri": str(folder / "rows.parquet"), "label": "the_label"}
                for seed in range(seeds):
                    blank = np.random.default_rng(seed).random(len(held_out)) < 0.1
                    held_out.assign(the_group=held_out.the_group.mask(blank)).to_parquet(folder / "rows.parquet")
                    with without_checks():
                        targets = loose_enough(audited(spec, folder)[0])
                        plain = audited(spec | {"fairness_target": targets}, folder)[1]
                    result, checked = audited(spec | {"fairness_target": targets}, folder)
                    audits, seconds = audits + 1, [*seconds, (plain, checked)]
                    doubted.update([f"{name}, {library}: {each.code}: {each.detail}" for each in result.doubts[:1]])
                plain, checked = np.min(seconds, axis=0)
                shares.append(checked / plain - 1)
                print(f"{name:16} {library:9} {plain:6.3f} s, and {shares[-1]:+4.0%} with the checks", flush=True)
    print(*doubted, f"{doubted.total()} of {audits} audits got a doubt.", sep="\n")
    print(f"The checks added {np.median(shares):.0%} in the median, and {max(shares):.0%} at most.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
