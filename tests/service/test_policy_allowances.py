"""What a spec may do under a policy, on a server and in a notebook."""

import json
import re

import pytest

import evenhand
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.allowances import Allowances
from evenhand_schemas.specs.dataset import DatasetSpec, TableFile
from evenhand_schemas.specs.monitor import MonitorSpec
from tests.harness.decisions import decisions

RATIO = {"metric": "impact_ratio", "min": 0.8}
POLICY = {"fairness_target": RATIO, "group_attribute": "sex"}
TABLE, SCORES = {"uri": "a.csv", "prediction": "p", "label": "y"}, {"uri": "a.csv", "score": "s", "label": "y"}
MODEL = {"uri": "m.txt", "architecture": "lightgbm"}
REPAIR = {"dataset": SCORES, "method": {"name": "threshold"}}
CENSUS = {"surname": "name", "zcta": "zip", "surname_table": {"uri": "n.csv"}, "zcta_table": {"uri": "z.csv"}}
SWAP = {"dataset": {"uri": "a.csv", "swap": {"column": "sex", "values": ["a", "b"]}}, "model": MODEL}
SCENES = {"task": "situation", "situation": {"space": {"uri": "s.json"}, "groups": {"a": "n1", "b": "n2"}}}


def of_table(table=TABLE, **fields):
    [name] = fields
    return "audits", f"dataset.{name}", {"dataset": table | fields}


NEEDING_AN_ALLOWANCE = [
    of_table(prediction_map={"0": 1, "1": 0}),
    of_table(label_map={"0": 1, "1": 0}),
    of_table(label_threshold=0),
    of_table(filter="p == 1"),
    of_table(unknown=[0]),
    of_table(weight="p"),
    of_table(count="p"),
    of_table(on_bad_row="skip"),
    of_table(SCORES, score_of=0),
    of_table(SCORES, score={"0": "yes", "1": "no"}),
    ("audits", "positive_label", {"positive_label": False}),
    ("audits", "positive_label", {"positive_label": "Denied"}),
    ("audits", "model.score_of", {"model": MODEL | {"score_of": 0}}),
    ("audits", "model.classes", {"model": MODEL | {"classes": [1, 0]}}),
    ("audits", "model.classes", {"model": MODEL | {"classes": ["yes", "no"]}, "dataset": {"uri": "a.csv"}}),
    ("audits", "model.offset", {"model": MODEL | {"offset": "sex"}}),
    ("audits", "dataset.swap", SWAP),
    ("audits", "group_probabilities", {"group_probabilities": {"men": "q"}}),
    ("audits", "bisg", {"bisg": CENSUS}),
    ("audits", "situation.groups", SCENES),
    ("remediations", "evaluation_dataset.filter", REPAIR | {"evaluation_dataset": SCORES | {"filter": ["s > 0.5"]}}),
    ("monitors", "dataset.filter", {"name": "m", "dataset": {"prediction": "p", "filter": "p == 1"}}),
    ("monitors", "min_labelled_share", {"name": "m", "dataset": {"prediction": "p"}, "min_labelled_share": 0}),
]


@pytest.fixture
def post(lone_api):
    def post(policy, spec, route="audits"):
        lone_api.put("/policies/allowances", json=POLICY | policy).raise_for_status()
        return lone_api.post(f"/{route}", json={"dataset": TABLE, "policy": "allowances"} | spec)

    return post


def refused(answer):
    return [error["field"] for error in answer.json().get("errors", [])]


@pytest.mark.parametrize(("route", "field", "spec"), NEEDING_AN_ALLOWANCE, ids=[f for _, f, _ in NEEDING_AN_ALLOWANCE])
def test_a_refusal_names_the_field_and_an_allowance_that_lifts_it(post, route, field, spec):
    policy = {"fairness_target": {"metric": "flip_rate", "max": 0.1}} if spec is SWAP else {}
    refusal = post(policy, spec, route)
    assert (refusal.status_code, refused(refusal)) == (422, [field])
    remedy = re.search(r'"allow": .*', refusal.json()["errors"][0]["detail"])[0]
    assert (answer := post(policy | json.loads(f"{{{remedy}}}"), spec, route)).is_success, answer.text


def test_every_field_of_a_table_or_a_model_has_been_decided():
    """A new field needs an allowance, or a place here and in the policy page's list of what is free."""
    free = {
        *TableFile.model_fields, "input", "label", "label_from_folder", "prediction", "threshold", "thresholds",
        "select_top", "list", "rank", "operating_point", "cluster", "id", "pair_by", "join",
        "architecture", "preprocess", "categories", "missing_category", "missing", "prohibited_inputs", "width",
        "mixed_precision", "output", "output_kind", "adapter", "prompt", "system_prompt", "protocol", "name",
        "credential", "requests", "tensors", "parameters", "judge", "max_new_tokens", "precision",
    }  # fmt: skip
    assert {*DatasetSpec.model_fields, *ModelSpec.model_fields} - Allowances.model_fields.keys() == free


@pytest.mark.parametrize(
    "spec",
    [
        {"dataset": SCORES | {"threshold": 0.7, "score_of": True, "id": "id", "unknown": []}, "positive_label": 1},
        {"dataset": SCORES | {"select_top": 0.1, "on_bad_row": "fail", "filter": None}},
        {"model": MODEL | {"classes": ["<=50K", ">50K"], "threshold": 0.3}, "positive_label": ">50K"},
        {"model": MODEL | {"classes": [0, 1], "missing": -999}, "dataset": {"uri": "a.csv"}},
    ],
)
def test_an_ordinary_job_needs_no_allowance(post, spec):
    assert (answer := post({}, spec)).status_code == 202, answer.text


@pytest.mark.parametrize(
    ("fields", "faults"),
    [
        ({"filter": "Split==test", "prediction_map": {"NO": 0.0, "yes": True}}, []),
        ({"filter": ["split == test", "p == 1"]}, ["dataset.filter"]),
        ({"prediction_map": {"yes": 0, "no": 1}}, ["dataset.prediction_map"]),
        ({"prediction_map": {"yes": 1}}, ["dataset.prediction_map"]),
        ({"pair_by": ["id", "P"]}, ["dataset.pair_by"]),
        ({"filter": {"a": None}}, ["dataset.filter"]),
    ],
)
def test_only_the_listed_values_are_allowed(post, fields, faults):
    allow = {"filter": ["split == test", "age > 17"], "prediction_map": [{"yes": 1, "no": 0}]}
    assert refused(post({"allow": allow}, {"dataset": TABLE | fields})) == faults


def test_the_policy_decides_the_bins_of_its_controls_and_that_an_outcome_is_adverse(post):
    assert refused(post({"fairness_target": RATIO | {"control_for": "pay"}}, {"bins": {"pay": [1]}})) == ["bins"]
    assert post({"positive_label": 0, "adverse": True}, {"adverse": False}).json()["spec"]["adverse"] is True


@pytest.mark.parametrize("policy", [{"prohibited_inputs": ["sex"]}, {"model": {"prohibited_inputs": ["sex"]}}])
def test_a_spec_adds_to_the_prohibited_inputs_and_needs_a_model(post, policy):
    for own, merged in (([], ["sex"]), (["age"], ["sex", "age"])):
        spec = post(policy, {"model": MODEL | {"prohibited_inputs": own}}).json()["spec"]
        assert spec["model"]["prohibited_inputs"] == merged
    assert refused(post(policy, {})) == ["model"]
    lenient = policy | {"allow": {"no_model": True}}
    assert "model" not in post(lenient, {}).json()["spec"]
    by_group = REPAIR | {"method": {"name": "threshold", "per_group": True}}
    assert refused(post(lenient, by_group, "remediations")) == ["method.per_group"]


def test_a_policys_file_binds_a_notebook_as_well(tmp_path):
    (path := tmp_path / "policy.yaml").write_text(
        "group_attribute: sex\nfairness_target: {metric: impact_ratio, min: 0.8}\nprohibited_inputs: [Sex]\n"
        "allow: {no_model: true, weight: true, unknown: [-1], filter: [repaid == 1]}"
    )
    table = decisions(0, (0.2, 0.1)).assign(one=1)
    options = {"policy": path, "prediction": "approved", "weight": "one", "unknown": [-1]}
    result = evenhand.audit(table, **options, target="demographic_parity_difference<=0.5")
    assert [(each.from_policy, each.verdict) for each in result.targets] == [(True, "fail"), (False, "pass")]
    with pytest.raises(evenhand.EvenhandError, match=r"dataset\.prediction_map: .* can change who is selected"):
        evenhand.audit(table, **options, prediction_map={0: 1, 1: 0})
    with pytest.raises(evenhand.EvenhandError, match="The model reads Sex"):
        evenhand.audit(table, policy=path, model=lambda rows: 0.9 * (rows.sex == "men"), input=["sex", "one"])


def test_targets_that_look_alike_are_told_apart_by_label(tmp_path):
    (path := tmp_path / "policy.json").write_text(json.dumps({"fairness_target": RATIO | {"labels": ["Second One"]}}))
    table = decisions(0).assign(**{"second one": decisions(1).approved})
    fields = {"task": "multilabel", "prediction": ["approved", "second one"], "group": "sex"}
    result = evenhand.audit(table, policy=path, target=RATIO, **fields)
    found = [(each.label, each.from_policy) for each in result.targets]
    assert found == [("approved", False), ("second one", True), ("second one", False)]


def test_a_target_that_a_monitor_adds_does_not_slow_the_alarms_of_its_policy():
    targets = [RATIO, RATIO | {"confidence": 0.999999}]
    spec = {"name": "m", "dataset": {"prediction": "p"}, "group_attribute": "sex", "fairness_target": targets}
    assert MonitorSpec(**spec).confidence == 0.999999
    assert MonitorSpec(**spec, policy="p@1", policy_targets=1).confidence == 0.95
