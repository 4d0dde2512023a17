"""The search sees every target as the audit does, and its row weights move each one the right way."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.targets import parse_target
from evenhand_engine.repair.rows.repair_rows import RepairRows
from evenhand_engine.repair.search.candidates import ORIGINAL, search_step
from evenhand_engine.repair.search.evaluator import CandidateEvaluator
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions
from evenhand_engine.repair.settings import Settings
from evenhand_engine.sample.groups import find_groupings
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.statistics.rate import Rate
from evenhand_schemas.metrics import METRICS
from evenhand_schemas.specs.remediation import RemediationSpec
from tests.engine.audit.tables import Outcomes, audit, outcomes_of, spec_of

OF_CLASSES = [
    name
    for name, metric in METRICS.items()
    if metric.repairable and metric.limits == (0, 1) and name not in ("roc_auc_gap", "flip_rate")
]
RATES = [metric for metric in group_metrics().values() if isinstance(metric, Rate)]


def random_outcomes(seed, size=400):
    random = np.random.default_rng(seed)
    groups = {"group": random.integers(0, 3, size), "age": random.integers(0, 2, size)}
    labels = random.random(size) < 0.3 + 0.15 * groups["group"]
    predictions = random.random(size) < 0.2 + 0.4 * labels + 0.1 * groups["age"]
    return outcomes_of(groups, labels, predictions, weights=random.integers(1, 4, size) if seed % 2 else None)


def evaluator_for(outcomes, targets, **fields):
    spec = spec_of(targets, **fields).model_dump(exclude_unset=True) | {"method": {"name": "threshold"}}
    settings, (sample, predictions) = Settings.of(RemediationSpec.model_validate(spec)), outcomes
    everyone = np.arange(sample.size)
    rows = RepairRows(sample, find_groupings(settings.plan, sample), everyone, everyone[:0], everyone, everyone)
    return CandidateEvaluator(settings, rows, predictions)


@given(st.integers(0, 1000), st.sampled_from(OF_CLASSES), st.floats(0.05, 0.95), st.sampled_from(["min", "max"]))
def test_the_search_gets_the_audits_values_and_meets_the_same_targets(seed, metric, bound, side):
    outcomes, target = random_outcomes(seed), {"metric": metric, side: bound, "rule": "point"}
    fields = {"group_attribute": ["group", "age"], "min_group_size": 60, "accept": ["bound_on_wrong_side"]}
    audited = audit(outcomes, target, **fields).targets[: 1 if metric == "prediction_ratio" else None]
    evaluator = evaluator_for(outcomes, target, **fields)
    found = search_step(evaluator, evaluator.original, evaluator.assess(evaluator.original), ORIGINAL, None)
    assert [each.value for each in found.targets] == pytest.approx([each.value for each in audited], abs=1e-11)
    if side == "max" or len(METRICS[metric].group_metrics) < 2:
        assert found.meets_targets == all(each.verdict == "pass" for each in audited)


@pytest.mark.parametrize("control", [None, "age"])
@pytest.mark.parametrize(
    "text",
    [
        "ratio(false_positive_rate, reference)<=1.2",
        "impact_ratio(reference)>=0.9",
        "equalized_odds_difference(reference)>=-0.1",
        "-0.1<=gap(precision, reference)<=0.1",
        "worst(false_negative_rate)<=0.4",
        "standardized_mean_difference(reference)<=0.1",
    ],
)
def test_the_search_gets_the_audits_value_of_any_target_and_the_slopes_of_its_risk(text, control):
    (sample, predictions), target = random_outcomes(1), parse_target(text) | {"rule": "point", "control_for": control}
    outcomes = sample, replace(predictions, scores=0.3 + 0.4 * predictions.answers)
    (audited,) = audit(Outcomes(*outcomes), target, reference_group="1").targets
    evaluator = evaluator_for(outcomes, target, reference_group="1")
    found = search_step(evaluator, evaluator.original, evaluator.assess(evaluator.original), ORIGINAL, None)
    assert found.targets[0].value == pytest.approx(audited.value, abs=1e-11)
    for constraint in evaluator.constraints:
        now = constraint.measure(evaluator.original)
        risk, slopes = constraint.risk(now)
        moved = [constraint.risk(replace(now, values=now.values + step))[0] for step in 1e-7 * np.eye(3)]
        assert (np.array(moved) - risk) / 1e-7 == pytest.approx(slopes, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("rate", RATES, ids=lambda rate: rate.name)
def test_a_rows_effect_is_what_flipping_its_prediction_does_to_the_rate(rate):
    sample, predictions = random_outcomes(0, size=4000)
    labels, everyone = sample.task.labels, sample.grouped(np.zeros(4000, np.int32), 1)

    def value(row, predicted):
        changed = np.where(np.arange(4000) == row, predicted, predictions.answers)
        return rate.estimate(sample.task.count(everyone, changed))

    for row in (np.argmax(labels), np.argmin(labels)):
        right, wrong = value(row, labels[row]), value(row, 1 - labels[row])
        effect = rate.row_effects(labels, 1, np.full(4000, right.value[0]))[row]
        assert effect == pytest.approx((right.value - wrong.value)[0] * right.totals[0], abs=0.01)


@pytest.mark.parametrize("metric", ["demographic_parity_difference", "equal_opportunity_difference", "accuracy_gap"])
def test_the_margin_is_the_spread_between_two_samples_with_the_same_labels(metric):
    random, groups, labels = np.random.default_rng(0), np.arange(2000) % 2, np.arange(2000) % 5 < 2
    draws = [outcomes_of(groups, labels, random.random(2000) < 0.1 + 0.7 * labels) for _ in range(600)]
    evaluator = evaluator_for(draws[0], {"metric": metric, "max": 0.1})
    rates = [
        evaluator.constraints[0].measure(MeasuredPredictions(evaluator.search, each.predictions)) for each in draws
    ]
    spread = np.sqrt(2) * np.std([each.values for each in rates], axis=0)
    assert np.mean([each.errors for each in rates], axis=0) == pytest.approx(spread, rel=0.1)


@pytest.mark.parametrize(("label", "rate"), [(0, "false_positive_rate"), (1, "true_positive_rate")])
def test_equalized_odds_is_repaired_whichever_of_its_rates_is_at_fault(run_repair, tmp_path, label, rate):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"group": random.choice(["A", "B"], 20_000), "label": random.integers(0, 2, 20_000)})
    blurred = (table.group == "B") & (table.label == label)
    table["score"] = (2 * table.label - 1) * np.where(blurred, 1.0, 2.0) + random.normal(size=20_000)
    table.to_parquet(tmp_path / "scores")
    result, _ = run_repair(
        dataset={"uri": str(tmp_path / "scores"), "label": "label", "score": "score", "threshold": 0},
        group_attribute="group",
        fairness_target={"metric": "equalized_odds_difference", "max": 0.08},
        method={"name": "threshold"},
        max_accuracy_drop=0.1,
    )
    assert (result.before.verdict, result.before.targets[0].group_metric) == ("fail", rate)
    rates = (table.score >= result.rule.threshold).groupby([table.label, table.group]).mean().unstack()
    assert result.target_met
    assert (rates.A - rates.B).abs().max() <= 0.08


def test_row_weights_lift_the_rows_that_a_lagging_group_gets_wrong():
    groups, labels = np.repeat([0, 1], 1000), np.tile([0, 1], 1000)
    predictions = np.where((groups == 1) & (labels == 0), np.arange(2000) % 4 == 0, labels)
    outcomes = outcomes_of(groups, labels, predictions)
    evaluator = evaluator_for(outcomes, {"metric": "equalized_odds_difference", "max": 0.05})
    weights = evaluator.row_weights(evaluator.original)
    signs = pd.Series(np.sign(weights)).groupby([groups, labels]).mean()
    assert signs.to_dict() == {(0, 0): -1, (0, 1): 0, (1, 0): 1, (1, 1): 0}


def test_the_chance_to_hold_counts_the_risk_of_passing_the_accuracy_limit():
    groups, labels = np.arange(4000) % 2, np.arange(4000) // 2 % 2
    original = outcomes_of(groups, labels, np.where(np.arange(4000) < 800, 1 - labels, labels))
    worse = outcomes_of(groups, labels, np.where(np.arange(4000) < 920, 1 - labels, labels))
    evaluator = evaluator_for(original, {"metric": "demographic_parity_difference", "max": 0.2})
    at_the_limit = evaluator.assess(MeasuredPredictions(evaluator.search, worse.predictions))
    assert evaluator.assess(evaluator.original).chance_to_hold == 1
    assert (at_the_limit.meets_targets, at_the_limit.chance_to_hold) == (True, pytest.approx(0.5))
