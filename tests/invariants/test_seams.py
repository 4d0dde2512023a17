"""Cases in which two features meet, each with the answer that is right."""

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import timm
from PIL import Image

import evenhand
from evenhand_engine.local import run_locally
from evenhand_schemas.kinds import KINDS
from tests.harness.decisions import decisions

PARITY = {"metric": "demographic_parity_difference", "max": 0.05}


@pytest.fixture
def run(tmp_path):
    def run(table, dataset, **fields):
        table.to_parquet(tmp_path / "table.parquet")
        return again({"dataset": {"uri": str(tmp_path / "table.parquet")} | dataset, "group_attribute": "sex"} | fields)

    def again(spec):
        return run_locally(KINDS["audit"].spec.model_validate(spec), tmp_path / "outputs")

    run.again = again
    return run


@pytest.fixture
def client(server):
    with evenhand.Client(server.url) as client:
        yield client


def test_a_batch_without_its_labels_is_renamed_as_a_plain_audit_is(client):
    table = decisions(0, (0.6, 0.6))
    # Men are also approved on appeal, which the map counts as an approval.
    table["approved"] = np.where(
        (table.sex == "men") & (table.approved == 0) & (table.index % 2 == 0), 2, table.approved
    )
    dataset = {"prediction": "approved", "label": "repaid", "id": "id", "label_map": {"2": 1}}
    spec = {"name": "appeals", "dataset": dataset, "group_attribute": "sex", "fairness_target": PARITY}
    monitor = client.create_monitor(spec | {"labels_due_days": 30, "positive_label": 1})
    [target] = monitor.wait(monitor.send(table.drop(columns="repaid"))).targets
    rates = (table.approved > 0).groupby(table.sex).mean()
    assert (target.value, target.verdict) == (pytest.approx(rates.men - rates.women), "fail")
    assert monitor.state == "alarm"


def test_a_monitor_compares_models_once_the_labels_have_come(client):
    table = decisions(0).assign(challenger=decisions(1).approved)
    dataset = {"prediction": "approved", "label": "repaid", "id": "id"}
    spec = {"name": "rivals", "dataset": dataset, "group_attribute": "sex", "fairness_target": PARITY}
    monitor = client.create_monitor(
        spec | {"labels_due_days": 30, "compare": [{"name": "challenger", "prediction": "challenger"}]}
    )
    assert monitor.wait(monitor.send(table.drop(columns="repaid"))).status == "awaiting_labels"
    batch = monitor.wait(monitor.send_labels(table[["id", "repaid"]], batch=1))
    challenger = client.job(batch.audit_id).wait().comparison.models[1]
    assert challenger.accuracy.value == pytest.approx((table.challenger == table.repaid).mean())


def test_a_third_attribute_does_not_hide_the_intersection_that_a_policy_judges(client, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"race": random.choice(["a", "b"], 40_000), "sex": random.choice(["f", "m"], 40_000)})
    table["approved"] = 1 * (random.random(40_000) < np.where((table.race == "a") == (table.sex == "f"), 0.4, 0.6))
    # The third attribute is known only where the groups fare alike.
    table["region"] = np.where((table.race == "a") == (table.sex == "f"), None, "north")
    client.put_policy("both", {"group_attribute": ["race", "sex"], "fairness_target": PARITY})
    table.loc[table.region.notna() & (table.index % 2 == 0), "region"] = "south"
    table.to_parquet(tmp_path / "table.parquet")
    spec = {"dataset": {"uri": client.upload(tmp_path / "table.parquet"), "prediction": "approved"}, "policy": "both"}
    results = [
        client.audit(spec | {"group_attribute": group}).wait() for group in (["race", "sex"], ["race", "sex", "region"])
    ]
    failed = [[each.attributes for each in result.targets if each.verdict == "fail"] for result in results]
    assert failed == [[["race", "sex"]]] * 2


@pytest.mark.parametrize(
    "score", ["margin", {"0": "against", "1": "for"}], ids=["scores beyond 0 to 1", "a score for each class"]
)
def test_a_default_threshold_does_not_come_back_as_a_typed_one(run, score):
    margin = np.random.default_rng(0).normal(size=20_000)
    table = pd.DataFrame({"sex": np.arange(20_000) % 2, "margin": margin, "for": margin, "against": -margin})
    first = run(table, {"score": score}, fairness_target=PARITY)
    assert run.again(first.provenance.spec) == first
    assert run(table, {"score": score, "threshold": 0.5}, fairness_target=PARITY).overall.n == 20_000


def test_guessed_preprocessing_does_not_come_back_as_the_callers_own(run, tmp_path):
    safetensors.torch.save_file(
        timm.create_model("test_resnet", num_classes=2).state_dict(), tmp_path / "m.safetensors"
    )
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    table = pd.DataFrame({"sex": [0, 1], "image": "a.png"})
    model = {"uri": str(tmp_path / "m.safetensors"), "architecture": "timm:test_resnet"}
    first = run(table, {"input": "image"}, model=model)
    assert "model_guessed" in [doubt.code for doubt in first.doubts]
    assert run.again(first.provenance.spec) == first
    assert first.provenance.preprocess["crop"] == 160


def test_a_candidates_own_predictions_raise_no_doubt_about_the_audited_threshold(run):
    table = decisions(0, rows=20_000).assign(score=lambda table: 0.2 * table.approved + 0.2)
    other = [{"name": "other", "prediction": "approved"}, {"name": "same", "score": "score"}]
    result = run(table, {"label": "repaid", "score": "score", "threshold": 0.3}, fairness_target=PARITY, compare=other)
    assert [(model.verdict, model.doubts) for model in result.comparison.models] == [("pass", [])] * 3


def test_where_selection_is_adverse_the_worst_slice_is_the_most_selected(run):
    table = decisions(0, (0.6, 0.2))
    found = [run(table, {"prediction": "approved"}, slices={}, adverse=each).slices.worst for each in (False, True)]
    assert [[each.values for each in worst] for worst in found] == [[["women"]], [["men"]]]


@pytest.mark.parametrize("seed", range(5))
def test_stopping_early_does_not_pass_a_rare_label_that_the_first_rows_lack(run, seed):
    """Three rows of each group have the label, and the model finds it only for men."""
    table = decisions(seed, rows=20_000)
    table["rare"] = 1 * (table.index % 20_000 < 3)
    table["found"] = table.rare * (table.sex == "men")
    dataset = {"label": ["repaid", "rare"], "prediction": ["approved", "found"]}
    fields = {"task": "multilabel", "fairness_target": {"metric": "balanced_accuracy_gap", "max": 0.1}, "seed": seed}
    whole, early = (run(table, dataset, **fields, stop_early=each) for each in (False, True))
    assert whole.verdict != "pass"
    assert early.verdict == whole.verdict
