"""Each repair is checked outside Evenhand, on rows that no job ever read."""

import json

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import torch
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

from tests.engine.repair.applicants import applicants, impact_ratio, inputs_of, network

FRESH = applicants(40_000, seed=9)


def predictions(path, table=FRESH):
    model = network()
    model.load_state_dict(safetensors.torch.load_file(path), strict=True)
    return model(inputs_of(table)).argmax(1).numpy()


def rate(selected, **values):
    rows = np.all([np.array(FRESH[name].to_pylist()) == value for name, value in values.items()], axis=0)
    return selected[rows].mean()


@pytest.mark.parametrize("method", ["samplation", "correction", "last_layer", "reweight", "auto"])
def test_a_repair_holds_on_fresh_rows(loans, run_repair, method):
    result, path = run_repair(**loans, method={"name": method})
    assert impact_ratio(predictions(loans["model"]["uri"]), FRESH) < 0.6
    assert impact_ratio(predictions(path), FRESH) >= 0.8
    assert (predictions(path) == FRESH["label"].to_numpy()).mean() > 0.77
    assert (result.target_met, result.before.verdict) == (True, "fail")
    assert result.samples_used <= 240
    assert [step.method for step in result.search if step.chosen] == [result.method]


def test_auto_returns_its_best_candidate_within_the_budget(loans, run_repair):
    result, _ = run_repair(**loans, method={"name": "auto", "max_steps": 150})
    assert {"original", "correction", "samplation"} <= {step.method for step in result.candidates}
    assert 0 < result.training_steps <= 150
    chosen = next(step for step in result.candidates if step.chosen)
    assert (result.outcome, chosen.method) == ("pass", result.method)
    assert chosen.accuracy > max(step.accuracy for step in result.candidates if step.meets_targets) - 0.01


@pytest.mark.slow
def test_several_targets_on_an_intersection(loans, run_repair):
    targets = [{"metric": "demographic_parity_difference", "max": 0.12}, {"metric": "worst_group_accuracy", "min": 0.7}]
    spec = loans | {"group_attribute": ["group", "age"], "fairness_target": targets}
    result, path = run_repair(**spec, method={"name": "auto"})
    rates = [rate(predictions(path), group=group, age=age) for group in "AB" for age in ("young", "old")]
    assert result.target_met
    assert max(rates) - min(rates) <= 0.12


@pytest.mark.parametrize("metric", ["equal_opportunity_difference", "equalized_odds_difference"])
def test_error_rate_targets(loans, run_repair, metric):
    def gap(path):
        selected = predictions(path)
        return abs(rate(selected, group="A", label=1) - rate(selected, group="B", label=1))

    _, path = run_repair(**loans | {"fairness_target": {"metric": metric, "max": 0.06}})
    assert gap(path) < 0.06 < 0.1 < gap(loans["model"]["uri"])


@pytest.mark.parametrize("method", ["oversample", "extra_data", "gradient_penalty"])
def test_further_training_lifts_a_group_that_the_model_never_learnt(loans, run_repair, tmp_path, method):
    def flipped(table):
        labels = pc.if_else(pc.equal(table["group"], "B"), pc.subtract(1, table["label"]), table["label"])
        return table.set_column(table.column_names.index("label"), "label", labels)

    tables = {
        name: flipped(applicants(4000, seed)) for seed, name in enumerate(("dataset", "evaluation_dataset", "more"))
    }
    for name, table in tables.items():
        pq.write_table(table, tmp_path / name)
    datasets = {name: loans["dataset"] | {"uri": str(tmp_path / name)} for name in tables}
    options = {"name": method, "learning_rate": 0.02, "penalty_weight": 0.01}
    options |= {"dataset": datasets["more"]} if method == "extra_data" else {}
    del datasets["more"]
    target = {"metric": "worst_group_accuracy", "min": 0.65}
    result, path = run_repair(**loans | datasets | {"fairness_target": target}, method=options)
    right = predictions(path) == flipped(FRESH)["label"].to_numpy()
    assert result.before.targets[0].value < 0.3
    assert min(rate(right, group=name) for name in "AB") >= 0.65
    assert method == "gradient_penalty" or "B" in result.candidates[-1].setting


@pytest.mark.parametrize("method", ["samplation", "bias_shift"])
def test_classes_that_carry_an_attribute_reach_wanted_shares(skewed_classes, run_repair, method):
    groups = {"0": "man", "1": "woman", "2": "man", "3": "woman"}
    target = {"metric": "prediction_ratio", "min": 0.9, "class_groups": groups, "shares": {"man": 3, "woman": 2}}
    result, path = run_repair(**skewed_classes, fairness_target=target, method={"name": method})
    model = network(torch.nn.Linear(16, 4))
    model.load_state_dict(torch.load(path))
    women = model(inputs_of(pq.read_table(skewed_classes["evaluation_dataset"]["uri"]))).argmax(1) % 2
    assert result.before.targets[0].value < 0.5
    assert women.float().mean() == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize("method", ["bias_shift", "auto"])
def test_every_class_is_balanced(skewed_classes, run_repair, method):
    target = {"metric": "prediction_ratio", "min": 0.8}
    result, _ = run_repair(**skewed_classes, fairness_target=target, method={"name": method})
    assert result.before.targets[0].value < 0.3
    assert result.target_met


def test_a_fixed_size_runs_the_papers_method_and_a_sweep_draws_its_curve(skewed_classes, run_repair):
    method = {"sample_size": 320, "sweep": [3200, 32], "learning_rate": 0.003}
    result, _ = run_repair(**skewed_classes, fairness_target={"metric": "prediction_ratio", "min": 0.9}, method=method)
    assert (result.samples_used, [step.alpha for step in result.search]) == (320, [None, 1])
    assert [step.samples for step in result.sweep] == [32, 3200]
    assert result.search[0].targets[0].value < result.sweep[0].targets[0].value < result.search[1].targets[0].value
    assert [condition.holds for condition in result.conditions] == [None, None, True, True, True, True]


def test_a_rule_for_bare_scores_is_by_group_only_when_asked(run_repair, tmp_path):
    def scored(table):
        return table.append_column("score", pa.array(table["merit"].to_numpy() - 0.35 * table["district"].to_numpy()))

    pq.write_table(scored(applicants(8000, 0)), tmp_path / "scores")
    spec = {
        "dataset": {"uri": str(tmp_path / "scores"), "label": "label", "score": "score", "threshold": 0},
        "group_attribute": "group",
        "fairness_target": {"metric": "impact_ratio", "min": 0.8},
    }
    single, _ = run_repair(**spec, method={"name": "auto"})
    assert (single.target_met, single.rule.groups) == (False, [])
    result, path = run_repair(**spec, method={"name": "threshold", "per_group": True})
    cuts = {group["values"][0]: group["threshold"] for group in json.loads(path.read_text())["groups"]}
    selected = scored(FRESH)["score"].to_numpy() >= [cuts[name] for name in FRESH["group"].to_pylist()]
    assert result.target_met
    assert impact_ratio(selected, FRESH) >= 0.8
    assert any("differently by group" in warning for warning in result.warnings)


def test_an_onnx_model_gets_one_threshold(loans, run_repair, tmp_path):
    estimator = LogisticRegression().fit(inputs_of(FRESH).numpy(), FRESH["label"])
    onnx.save(to_onnx(estimator, inputs_of(FRESH).numpy()[:1]), tmp_path / "model.onnx")
    spec = loans | {
        "model": {"uri": str(tmp_path / "model.onnx"), "architecture": "onnx"},
        "fairness_target": {"metric": "prediction_ratio", "min": 0.9},
    }
    result, _ = run_repair(**spec, method={"name": "threshold"})
    chances = estimator.predict_proba(inputs_of(FRESH).numpy())[:, 1]
    assert (chances >= result.rule.threshold).mean() == pytest.approx(0.5, abs=0.02)
