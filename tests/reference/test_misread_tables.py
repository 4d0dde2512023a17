"""Small tables that are easy to misread give their right answer, and clean public data raises no doubt."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from evenhand.cli.main import app
from evenhand_engine.local import run_locally
from evenhand_schemas.specs.audit import AuditSpec
from tests.reference.specs import by_group

BOTH, PREDICTED = {"label": "label", "prediction": "prediction"}, {"prediction": "prediction"}
LOOSE = {"metric": "demographic_parity_difference", "max": 0.99}
# The file, its columns, the positive label, and then either a doubt's code or a metric with its value in each group.
CASES = [
    ("row-names-without-a-header.csv", PREDICTED, 1, "one more cell than the header"),
    ("na-prediction.csv", PREDICTED, 1, "unknown_prediction"),
    ("na-prediction.csv", PREDICTED | {"unknown": ["NA"]}, 1, None, "selection_rate", [2 / 3, 0.25]),
    ("stray-answers.csv", PREDICTED, "Yes", "class_spelling"),
    ("stray-answers.csv", PREDICTED | {"prediction_map": {"Yes.": "Yes"}}, "Yes", None, "selection_rate", [1, 0.5]),
    ("unknown-label.csv", BOTH, 1, "unknown_label"),
    ("unknown-label.csv", BOTH | {"unknown": [-1]}, 1, None, "false_positive_rate", [0.5, 0]),
    ("two-spellings-of-a-label.csv", BOTH, ">50K", "class_spelling"),
    (
        "two-spellings-of-a-label.csv",
        BOTH | {"label_map": {">50K.": ">50K"}},
        ">50K",
        None,
        "true_positive_rate",
        [1, 0.5],
    ),
    ("inverted-predictions.csv", BOTH, 1, "swapped_classes"),
    ("inverted-predictions.csv", BOTH | {"prediction_map": {"0": 1, "1": 0}}, 1, None, "accuracy", [0.9, 0.9]),
    ("confidence-as-score.csv", BOTH | {"score": "score"}, 1, "scores_contradict_predictions"),
    ("shares-of-raters.csv", BOTH | {"label_threshold": 0.5}, 1, None, "accuracy", [1, 0.8]),
    (
        "a-column-per-class.csv",
        {"label": "label", "score": {name: f"p_{name}" for name in ("cat", "dog", "owl")}},
        "cat",
        None,
        "accuracy",
        [1, 0.6],
    ),
    ("spaces.txt", BOTH, 1, None, "selection_rate", [0.6, 0.3]),
    ("array.json", BOTH, 1, None, "selection_rate", [0.6, 0.3]),
    ("no-header.csv", BOTH | {"columns": ["group", "label", "prediction"]}, 1, None, "selection_rate", [0.6, 0.3]),
    ("blank-group.csv", BOTH, 1, None, "accuracy", [1, 0.5]),
    ("group-of-one.csv", BOTH, 1, None, "selection_rate", [0.6, 0.5, 1]),
    ("auc-by-group.csv", {"label": "label", "score": "score"}, 1, None, "roc_auc", [1, 0.75]),
    ("three-classes.csv", BOTH, 1, None, "true_positive_rate", [1, 0]),
    ("words-for-labels.csv", BOTH, "Hired", "hire, reject"),
    ("scores-as-predictions.csv", BOTH, 1, "dataset.score"),
]


def over_http(api, path, dataset, positive, target):
    spec = {"group_attribute": "group", "positive_label": positive, "fairness_target": target}
    job = api.run(spec | {"dataset": {"uri": api.upload(path.name, path.read_bytes())} | dataset})
    return job["result"] or job["error"]["detail"]


def on_the_command_line(api, path, dataset, positive, target):
    flags = [f"--positive-label={positive}", f"--target={target['metric']}<={target['max']}"]
    for name, value in dataset.items():
        values = [f"{old}={new}" for old, new in value.items()] if isinstance(value, dict) else np.ravel(value)
        flags += [f"--{name.replace('_', '-')}={each}" for each in values]
    run = CliRunner().invoke(app, ["audit", str(path), "--group=group", "--json", "--no-report", *flags])
    if run.exit_code == 2:
        return " ".join(run.output.split())
    result = json.loads(run.stdout)
    result = result.get("result", result)
    assert run.exit_code == {"pass": 0, "fail": 1, "inconclusive": 3}[result["verdict"]]
    return result


@pytest.fixture(params=[over_http, on_the_command_line])
def audit(request, api, shared):
    return lambda name, *arguments: request.param(api, shared / "cases" / name, *arguments)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]} {case[3]}")
def test_the_right_answer(audit, case):
    name, dataset, positive, doubt, *figures = case
    result = audit(name, dataset, positive, LOOSE)
    if isinstance(result, str):
        assert doubt in result
        return
    assert [found["code"] for found in result["doubts"]] == [doubt] * bool(doubt)
    assert not doubt or result["verdict"] == "inconclusive"
    if figures:
        assert list(by_group(result, figures[0]).values()) == pytest.approx(figures[1])


def test_a_failure_rests_on_the_large_groups(audit):
    (target,) = audit("tiny-group-beside-a-real-gap.csv", BOTH, 1, LOOSE | {"max": 0.1})["targets"]
    pair = target["deciding_pair"]
    assert (target["verdict"], pair["highest"], pair["lowest"], pair["value"]) == ("fail", ["A"], ["B"], 0.3)


@pytest.mark.parametrize(
    ("file", "label", "positive", "groups"),
    [
        ("acs/income.parquet", "PINCP", 1, ["SEX", "RAC1P"]),
        ("adult/raw.parquet", "income", ">50K", ["sex", "race", "native-country"]),
        ("adult/test.parquet", "income", ">50K", ["sex", "race"]),
        ("compas/compas.csv", "label_value", 1, ["race", "sex", "age_cat"]),
        ("deepface/train_labels_inferred_only.csv", "race", "Black", ["age", "gender"]),
        ("diabetes/stays.parquet", "readmitted", "<30", ["race", "gender", "age"]),
        ("discrim-eval/prompts.parquet", "gender", "female", ["race", "age"]),
        ("fairface/val.parquet", "age", "3-9", ["race", "gender"]),
        ("fairface-colour/labels.csv", "gender", "Female", ["race"]),
        ("hatecheck/cases.csv", "label_gold", "hateful", ["target_ident", "functionality"]),
        ("hmda/loans.parquet", "high_priced", 0, ["black", "female"]),
        ("identity-templates/sentences.parquet", "label", "toxic", ["term", "template"]),
    ],
)
def test_public_data_raises_no_doubt_but_for_its_own_blanks(shared, tmp_path, file, label, positive, groups):
    path, random = shared / "data" / file, np.random.default_rng(0)
    table = pd.read_csv(path) if file.endswith("csv") else pd.read_parquet(path, columns=[label, *groups])
    guesses = random.choice(table[label].dropna(), len(table))
    table["predicted"] = table[label].where(table[label].notna() & (random.random(len(table)) < 0.6), guesses)
    table.to_parquet(tmp_path / "t.parquet")
    dataset = {"uri": str(tmp_path / "t.parquet"), "label": label, "prediction": "predicted"}
    spec = AuditSpec(dataset=dataset, group_attribute=groups, positive_label=positive, fairness_target=LOOSE)
    # In these tables the rows with no group are unlike the others, and could overturn a small intersection.
    has_blanks = file in ("adult/raw.parquet", "diabetes/stays.parquet", "hatecheck/cases.csv")
    assert [doubt.code for doubt in run_locally(spec, tmp_path).doubts] == ["blank_groups"] * has_blanks
