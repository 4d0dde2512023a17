"""Targets on any group metric, in monitors and under policies."""

import numpy as np
import pytest
from pydantic import ValidationError

import evenhand
from evenhand.targets import parse_target
from evenhand_report.monitors import breach_sentence
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.policy import PolicySpec, PolicyTerms, WeakensPolicyError, apply_policy
from tests.harness.decisions import decisions

RATIO = parse_target("impact_ratio(reference)>=0.8")


@pytest.fixture
def client(server):
    with evenhand.Client(server.url) as client:
        yield client


def scored(seed, factor=1.0):
    """The women's scores are this factor times their true chances."""
    table, random = decisions(seed), np.random.default_rng(seed)
    chance = random.beta(3, 3, len(table))
    return table.assign(
        score=chance * np.where(table.sex == "women", factor, 1), repaid=1 * (random.random(len(table)) < chance)
    )


@pytest.mark.parametrize(
    ("text", "reference", "words"),
    [
        ("0.8<=impact_ratio(reference)<=1.25", "men", "at least 0.8"),
        ("0.8<=impact_ratio(reference)<=1.25", "women", "at most 1.25"),
        ("0.8<=worst(observed_to_expected)<=1.25", "men", "at most 1.25"),
        ("worst(calibration_error)<=0.08", "men", "at most 0.08"),
        ("worst(false_negative_rate)<=0.45", "men", "at most 45%"),
        ("standardized_mean_difference(reference)>=-0.2", "men", "at least -0.2"),
    ],
)
def test_a_monitor_is_quiet_until_one_groups_scores_fall(client, text, reference, words):
    dataset = {"score": "score", "label": "repaid"}
    monitor = client.create_monitor(
        {
            "name": "risk",
            "dataset": dataset,
            "group_attribute": "sex",
            "reference_group": reference,
            "fairness_target": parse_target(text),
        }
    )
    monitor.wait(monitor.send(scored(0)))
    assert monitor.state == "ok"
    monitor.wait(monitor.send(scored(1, 0.6)))
    (breach,) = monitor.summary.alarm.breaches
    assert ["women"] in (breach.lowest, breach.highest)
    assert breach_sentence(breach).endswith(f"must be {words}.")


def test_two_targets_that_differ_only_in_of_are_each_awaited(client):
    targets = [parse_target(f"gap({of})<=0.2") for of in ("selection_rate", "precision")]
    dataset = {"prediction": "approved", "label": "repaid", "id": "id"}
    monitor = client.create_monitor(
        {"name": "late", "dataset": dataset, "group_attribute": "sex", "fairness_target": targets, "labels_due_days": 9}
    )
    monitor.wait(monitor.send(decisions(0).drop(columns="repaid")))
    assert (monitor.state, monitor.summary.reason) == ("waiting", "No batch has been judged on precision gap yet.")


def under(policy, **fields):
    document = {"dataset": {"uri": "loans.csv", "prediction": "approved"}} | fields
    for _ in range(2):
        asked = PolicyTerms(**{name: value for name, value in document.items() if name in PolicyTerms.model_fields})
        document = apply_policy(document, asked, PolicySpec(**policy), "lending@1")
    return AuditSpec(**document)


@pytest.mark.parametrize("attribute", [{}, {"group_attribute": "race"}])
@pytest.mark.parametrize("fixed", ["White", {"race": "White"}])
def test_a_spec_cannot_choose_a_policys_reference(attribute, fixed):
    policy = {"fairness_target": RATIO, "reference_group": fixed} | attribute
    for own in ({}, {"reference_group": "white"}, {"reference_group": {"RACE": "White"}}):
        assert under(policy, group_attribute="race", **own).reference_group == {"race": "White"}
    for own in ("Black", {"Race": "Black"}):
        with pytest.raises(WeakensPolicyError, match='sets it to "White"'):
            under(policy, group_attribute="race", reference_group=own)


def test_a_policy_names_its_references_and_a_spec_adds_those_of_its_own_attributes():
    for terms in ({}, {"group_attribute": ["race", "sex"], "reference_group": {"race": "White"}}):
        with pytest.raises(ValidationError, match="the policy's own reference_group"):
            PolicySpec(fairness_target=RATIO, **terms)
    policy = {"fairness_target": RATIO, "group_attribute": "race", "reference_group": "White"}
    spec = under(policy, group_attribute=["race", "sex"], reference_group={"sex": "men"})
    assert (spec.reference_group, spec.breakdowns_of(spec.targets[0])[0]) == ({"race": "White", "sex": "men"}, ["race"])


def test_a_looser_copy_is_known_in_its_long_form_and_another_metric_is_no_copy():
    policy = {"fairness_target": parse_target("equal_opportunity_difference<=0.05"), "group_attribute": "race"}
    with pytest.raises(WeakensPolicyError, match="a higher max"):
        under(policy, fairness_target=parse_target("gap(true_positive_rate)<=0.1"))
    assert len(under(policy, fairness_target=parse_target("gap(precision)<=0.1")).targets) == 2
