"""The data alone, merged groups, several positive labels, nested JSON, boxes, and Fairlearn's models."""

import json

import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import evenhand
from evenhand.cli.build_spec import build_spec
from evenhand.cli.draft import draft_spec
from evenhand.errors import EvenhandError
from evenhand_report.outline import summarise
from evenhand_schemas.specs.policy import PolicySpec, PolicyTerms, WeakensPolicyError, apply_policy
from tests.invariants.cases import assert_same, figures

OTHER = {"race": {"Other": ["Pacific", "Native"]}}
POSITIVE = ["soon", "later"]


def people(seed=0, size=1200):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"race": random.choice(["White", "Pacific", "Native", "Other"], size)})
    table = table.assign(sex=random.choice(["F", "M"], size), luck=random.normal(size=size))
    table["merit"] = random.normal(size=size) + (table.race == "White")
    noisy = table.merit + random.normal(size=size)
    stays = np.array(["never", "later", "soon"])
    return table.assign(
        hired=1 * (noisy > 0),
        given=1 * (table.merit > 0),
        stay=stays[np.digitize(noisy, [0, 1])],
        guess=stays[np.digitize(table.merit, [0, 1])],
    )


def by_group(result, metric="selection_rate"):
    return {group.values[0]: group.metrics[metric].value for group in result.breakdowns[0].groups}


def test_the_labels_alone_equal_a_column_of_decisions():
    table, gate = people(), {"group": "race", "target": "impact_ratio>=0.8"}
    result = evenhand.audit(table, task="labels", label="hired", **gate)
    assert_same(figures(result), figures(evenhand.audit(table, prediction="hired", **gate)))
    assert by_group(result) == pytest.approx(dict(table.groupby("race").hired.mean()))
    assert (result.verdict, result.doubts) == ("fail", [])
    assert "the data alone" in summarise(result).scope
    with pytest.raises(EvenhandError, match="needs predictions"):
        evenhand.audit(table, task="labels", label="hired", group="race", target="accuracy_gap<=0.1")


def test_blank_labels_in_one_group_hold_back_a_pass_of_the_data():
    table = people()
    table["hired"] = table.hired.where((table.race == "White") | (table.hired == 1) | (table.luck > 0))
    result = evenhand.audit(table, task="labels", label="hired", group="race", target="impact_ratio>=0.7")
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == ("inconclusive", ["missing_prediction"])


@pytest.mark.parametrize("overlap", [False, True])
def test_a_group_map_equals_a_table_that_was_merged(overlap):
    table, gate = people(), {"label": "hired", "prediction": "given", "group": ["race", "sex"]}
    expected = evenhand.audit(table.replace(["Pacific", "Native"], "Other"), **gate)
    flags = {"memberships": {"race": sorted(set(table.race))}} if overlap else {}
    result = evenhand.audit(table.join(pd.get_dummies(table.race)), group_map=OTHER, **flags, **gate)
    assert_same(figures(result), figures(expected))
    assert "takes in Pacific and Native" in summarise(result).scope


@pytest.mark.parametrize(
    ("group_map", "message"),
    [({"race": {"A": ["x"], "B": ["X"]}}, "two groups"), ({"age": {"A": ["x"]}}, "grouped by")],
)
def test_a_faulty_group_map_is_refused(group_map, message):
    with pytest.raises(EvenhandError, match=message):
        evenhand.audit(people(), prediction="given", group="race", group_map=group_map)


def under(policy, **document):
    terms = PolicySpec(fairness_target={"metric": "impact_ratio", "min": 0.8}, **policy)
    return apply_policy(document, PolicyTerms(**document), terms, "strict")


@pytest.mark.parametrize("attribute", ["race", "RACE"])
@pytest.mark.parametrize(
    "policy",
    [{}, {"group_attribute": "race"}, {"group_map": OTHER}, {"group_attribute": "race", "allow": {"group_map": True}}],
)
def test_a_spec_cannot_merge_a_policys_groups(policy, attribute):
    with pytest.raises(WeakensPolicyError, match="group_map"):
        under(policy, group_map={attribute: {"White": ["Pacific", "Native"]}})


def test_a_policy_sets_or_allows_merged_groups_and_several_positive_labels():
    assert (
        under({"group_map": OTHER})["group_map"] == under({"group_map": OTHER}, group_map=OTHER)["group_map"] == OTHER
    )
    assert under({"allow": {"group_map": [OTHER]}}, group_map=OTHER)["group_map"] == OTHER
    assert under({"positive_label": POSITIVE}, positive_label=POSITIVE[::-1])["positive_label"] == POSITIVE
    for policy in ({}, {"positive_label": "soon"}):
        with pytest.raises(WeakensPolicyError, match="positive_label"):
            under(policy, positive_label=POSITIVE)


def test_several_positive_labels_equal_two_classes():
    table, gate = people(), {"group": "race", "target": "equalized_odds_difference<=0.1"}
    for several, binary in (
        ({"prediction": "guess"}, {"prediction": "given"}),
        ({"score": "merit", "threshold": 0},) * 2,
        ({"task": "labels", "target": None},) * 2,
    ):
        result = evenhand.audit(table, label="stay", positive_label=POSITIVE, **gate | several)
        assert_same(figures(result), figures(evenhand.audit(table, label="hired", **gate | binary)))
        assert (result.positive_label, result.doubts) == ("later or soon", [])


def test_a_models_positive_classes_add_up_to_its_score():
    table = people()
    model = LogisticRegression().fit(inputs := table[["merit", "luck"]], table.stay)
    chances = pd.DataFrame(model.predict_proba(inputs), columns=model.classes_)
    gate = {"label": "stay", "positive_label": POSITIVE, "group": "race"}
    for source in ({"model": model}, {"score": {name: name for name in chances}}):
        metrics = evenhand.audit(table.join(chances), **source, **gate).overall.metrics
        assert metrics["selection_rate"].value == pytest.approx(np.mean(model.predict(inputs) != "never"))
        assert metrics["roc_auc"].value == pytest.approx(roc_auc_score(table.hired, 1 - chances.never))


def test_the_flags_merge_groups_and_take_several_positive_labels():
    flags = {"--task": "labels", "--label": ["stay"], "--group": ["race"], "--positive-label": POSITIVE}
    spec = build_spec("audit", "people.csv", flags | {"--merge": ["Other=Pacific,Native"]})
    assert (spec["group_map"], spec["positive_label"]) == (OTHER, POSITIVE)


def test_nested_json_has_dotted_names(tmp_path):
    table, path = people(size=100), tmp_path / "log.jsonl"
    rows = [{"who": {"is": {"race": row.race}}, "out": {"decision": row.given}} for row in table.itertuples()]
    path.write_text("\n".join(map(json.dumps, [*rows, {"who": None, "out.decision": 1}])))
    result = evenhand.audit(path, prediction="out.decision", group="who.is.race")
    assert by_group(result) == pytest.approx(dict(table.groupby("race").given.mean()))
    assert (result.overall.n, result.rows.missing_group) == (101, 1)
    assert 'group_attribute: "who.is.race"' in draft_spec([path])
    with pytest.raises(EvenhandError, match="with a dot"):
        evenhand.audit(path, prediction="out", group="who.is.race")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
@pytest.mark.parametrize("cell", [list, lambda box: [box, box], lambda box: {"xmin": box[0], "ymin": box[1]}])
def test_boxes_are_refused_as_classes(tmp_path, suffix, cell):
    boxes = [cell(box) for box in np.random.default_rng(0).integers(500, size=(40, 4)).tolist()]
    table, path = people(size=40).assign(box=boxes, found=boxes[::-1]), tmp_path / f"boxes.{suffix}"
    getattr(table, f"to_{suffix}")(path, **{"orient": "records"} if suffix == "json" else {})
    with pytest.raises(EvenhandError, match="bounding boxes"):
        evenhand.audit(path, label="box", prediction="found", group="race")


def lot():
    return np.random.RandomState(np.random.MT19937(0))


def test_exponentiated_gradient_is_audited_on_its_own_draws():
    table = people()
    model = ExponentiatedGradient(LogisticRegression(), DemographicParity(), max_iter=5)
    model.fit(inputs := table[["merit", "luck"]], table.hired, sensitive_features=table.race == "White")
    result = evenhand.audit(table, model=model, label="hired", group="race", target="impact_ratio>=0.5")
    drawn = pd.Series(model.predict(inputs, random_state=lot()))
    assert by_group(result) == pytest.approx(dict(drawn.groupby(table.race).mean()))
    assert (result.verdict, result.doubts) == ("pass", [])


@pytest.mark.parametrize("sensitive", [["race"], ["race", "sex"], ["given"]])
def test_a_threshold_optimizer_gets_the_groups_that_it_was_fitted_on(sensitive):
    table = people()
    inputs, groups = table[["luck", "merit"]], table[sensitive]
    model = ThresholdOptimizer(estimator=LogisticRegression()).fit(inputs, table.hired, sensitive_features=groups)
    drawn = pd.Series(model.predict(inputs, sensitive_features=groups, random_state=lot()))
    for fields in ({}, {"input": ["luck", "merit"]}):
        result = evenhand.audit(table, model=model, label="hired", group="sex", sensitive_features=sensitive, **fields)
        assert by_group(result) == pytest.approx(dict(drawn.groupby(table.sex).mean()))
    with pytest.raises(EvenhandError, match="sensitive_features"):
        evenhand.audit(table, model=model, label="hired", group="sex")
