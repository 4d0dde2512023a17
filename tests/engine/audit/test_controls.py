"""Targets with `control_for`, against statsmodels and plain pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from evenhand_schemas.errors import InputError
from tests.engine.audit.tables import audit, outcomes_of, quantities_of, spec_of

PARITY = {"metric": "demographic_parity_difference", "max": 0.1, "control_for": ["department"]}


def admissions(cells):
    """`cells` maps a group and a department to how many were admitted, and how many applied."""
    rows = [(*cell, int(row < admitted)) for cell, (admitted, size) in cells.items() for row in range(size)]
    groups, departments, admitted = zip(*rows, strict=True)
    return outcomes_of({"group": groups, "department": departments}, None, admitted)


SIMPSON = {("A", "easy"): (720, 900), ("A", "hard"): (60, 300), ("B", "easy"): (160, 200), ("B", "hard"): (220, 1100)}


def applicants(seed, size=3000):
    random = np.random.default_rng(seed)
    department = random.integers(4, size=size)
    group = random.binomial(2, 0.2 + 0.2 * department)
    label = random.binomial(1, 0.3 + 0.1 * department)
    prediction = random.binomial(1, 0.1 + 0.4 * label + 0.1 * department + 0.05 * group)
    columns = {"group": group, "department": department, "label": label, "prediction": prediction}
    return pd.DataFrame(columns).assign(weight=random.lognormal(size=size))


def columns_of(table):
    return {name: table[name].to_numpy() for name in ("group", "department")}


def adjusted(target, metric):
    return [group.metrics[metric] for group in target.strata.standardised]


def test_a_gap_that_the_strata_account_for_passes_while_the_plain_one_fails():
    result = audit(admissions(SIMPSON), [PARITY, PARITY | {"control_for": None}])
    controlled, plain = result.targets
    assert (controlled.verdict, controlled.value, controlled.control_for) == ("pass", 0, ["department"])
    assert (plain.verdict, plain.unadjusted, plain.strata) == ("fail", None, None)
    assert controlled.unadjusted == plain.value == pytest.approx(780 / 1200 - 380 / 1300)
    tables = {
        (*group.values, *stratum.values): (round(group.metrics["selection_rate"].value * group.n), group.n)
        for stratum in controlled.strata.tables
        for group in stratum.groups
    }
    assert tables == SIMPSON
    assert (controlled.strata.rows_compared, controlled.strata.rows_not_compared, result.doubts) == (2500, 0, [])


def test_values_and_widths_match_the_predictive_margins_of_a_saturated_regression():
    from statsmodels.formula.api import ols

    table = applicants(0, 20_000)
    fit = ols("prediction ~ 0 + C(group):C(department)", table).fit(cov_type="HC0")
    mix = table.department.value_counts(normalize=True).sort_index().to_numpy()
    margins = np.kron(mix, np.eye(3))
    (target,) = audit(outcomes_of(columns_of(table), None, table.prediction.to_numpy()), PARITY).targets
    assert [rate.value for rate in adjusted(target, "selection_rate")] == pytest.approx(margins @ fit.params)
    gap = fit.t_test(margins[2] - margins[0])
    assert target.value == pytest.approx(gap.effect.item())
    assert target.high - target.value == pytest.approx(1.645 * gap.sd.item(), rel=0.05)


@given(st.integers(0, 1000), st.booleans())
def test_each_rate_is_standardised_to_the_mix_of_the_rows_that_it_is_taken_over(seed, weighted):
    table = applicants(seed)
    table["weight"] = table.weight if weighted else 1.0
    outcomes = outcomes_of(
        columns_of(table),
        table.label.to_numpy(),
        table.prediction.to_numpy(),
        weights=table.weight if weighted else None,
    )
    (target,) = audit(outcomes, PARITY | {"metric": "equalized_odds_difference"}).targets
    gaps = []
    for metric, label in (("true_positive_rate", 1), ("false_positive_rate", 0)):
        rows = table[table.label == label].assign(hit=lambda t: t.prediction * t.weight)
        sums = rows.groupby(["group", "department"])[["hit", "weight"]].sum()
        rates = (sums.hit / sums.weight).unstack().dropna(axis=1)
        mix = rows.groupby("department").weight.sum()[rates.columns]
        wanted = rates @ mix / mix.sum()
        assert [rate.value for rate in adjusted(target, metric)] == pytest.approx(wanted.tolist())
        gaps.append(np.ptp(wanted))
    assert target.value == pytest.approx(max(gaps))


def test_a_mean_is_standardised_too():
    table = applicants(1).assign(pay=lambda t: 100 * t.department + 5 * t.group + t.weight)
    means = table.groupby(["group", "department"]).pay.mean().unstack() @ table.department.value_counts(normalize=True)
    target = PARITY | {"metric": "mean_prediction_gap", "max": 20}
    (found,) = audit(quantities_of(columns_of(table), table.pay, table.pay), target, task="regression").targets
    assert (found.value, found.verdict) == (pytest.approx(np.ptp(means)), "pass")
    assert found.unadjusted > 100


@pytest.mark.parametrize(("alone", "verdict"), [(5, "pass"), (220, "inconclusive"), (1000, "inconclusive")])
def test_rows_in_strata_that_lack_a_group_are_counted_and_many_of_them_are_a_doubt(alone, verdict):
    outcomes = admissions(SIMPSON | {("B", "closed"): (0, alone)})
    result = audit(outcomes, PARITY)
    strata = result.targets[0].strata
    assert (result.verdict, strata.rows_not_compared, strata.rows_compared) == (verdict, alone, 2500)
    assert [stratum.values for stratum in strata.tables if not stratum.compared] == [["closed"]]
    assert [doubt.code for doubt in result.doubts] == ["strata_not_shared"] * (verdict != "pass")
    assert any("lack a group" in warning for warning in result.warnings)
    assert audit(outcomes, PARITY, accept=["strata_not_shared"]).verdict == "pass"


def test_an_advisory_target_whose_strata_are_not_shared_holds_back_only_itself():
    targets = [PARITY | {"advisory": True}, {"metric": "impact_ratio", "min": 0.1}]
    result = audit(admissions(SIMPSON | {("B", "closed"): (0, 1000)}), targets)
    assert (result.verdict, [target.verdict for target in result.targets]) == ("pass", ["inconclusive", "pass"])


def test_a_control_that_reveals_the_group_gives_no_figure():
    result = audit(admissions({("A", "a"): (50, 100), ("B", "b"): (50, 100)}), PARITY)
    assert (result.verdict, result.targets[0].value) == ("inconclusive", None)
    assert "no stratum holds every group" in result.targets[0].reason


def test_a_blank_control_is_a_stratum_and_a_small_group_can_be_left_out():
    cells = SIMPSON | {("A", None): (10, 100), ("B", None): (10, 100), ("C", "easy"): (0, 3)}
    (target,) = audit(admissions(cells), PARITY, min_group_size=10).targets
    assert [stratum.values for stratum in target.strata.tables] == [["easy"], ["hard"], ["(blank)"]]
    assert (target.verdict, target.strata.rows_compared) == ("pass", 2700)


def test_a_control_that_is_also_an_attribute_is_not_compared_with_itself():
    result = audit(admissions(SIMPSON), PARITY, group_attribute=["group", "department"])
    assert [target.attributes for target in result.targets] == [["group"]]
    with pytest.raises(ValidationError, match="control_for names an attribute"):
        spec_of(PARITY, group_attribute="department")


@pytest.mark.parametrize("metric", ["roc_auc_gap", "balanced_accuracy_gap"])
def test_a_metric_that_is_no_mean_refuses_a_control(metric):
    table = applicants(2)
    outcomes = outcomes_of(columns_of(table), table.label.to_numpy(), table.prediction.to_numpy(), scores=table.weight)
    with pytest.raises(InputError, match="cannot take control_for"):
        audit(outcomes, PARITY | {"metric": metric})


def test_a_standardised_mean_is_as_unsure_as_the_pooled_mix_makes_it():
    """The strata lie far apart and their rows hardly vary, so nearly all the noise comes from the mix."""
    random, held = np.random.default_rng(0), []
    target = {"metric": "mean_prediction_gap", "max": 1, "control_for": "stratum"}
    for _ in range(200):
        groups, strata = random.integers(2, size=(2, 400))
        outcomes = quantities_of({"group": groups, "stratum": strata}, np.zeros(400), random.normal(10 * strata))
        first, _ = audit(outcomes, target, task="regression").targets[0].strata.standardised
        held.append(first.metrics["mean_prediction"].low <= 5 <= first.metrics["mean_prediction"].high)
    assert 0.91 <= np.mean(held) <= 0.99


def test_a_standardised_rate_is_as_unsure_as_the_pooled_mix_makes_it():
    random, found = np.random.default_rng(0), []
    target = {"metric": "demographic_parity_difference", "max": 1, "control_for": "stratum"}
    for _ in range(200):
        groups, strata = random.integers(2, size=(2, 2000))
        selected = random.random(2000) < np.where(strata, 0.98, 0.02)
        result = audit(outcomes_of({"group": groups, "stratum": strata}, None, selected), target)
        found.append(result.targets[0].strata.standardised[0].metrics["selection_rate"])
    assert 0.91 <= np.mean([each.low <= 0.5 <= each.high for each in found]) <= 0.99
