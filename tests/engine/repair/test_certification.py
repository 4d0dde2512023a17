"""A repair is certified along a fixed path, on all of the evaluation rows."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy import stats

import evenhand
from benchmarks.certified_repairs import DESIGNS, simulate
from evenhand_engine.repair.certification.judge import Judged
from evenhand_engine.repair.saving import saved_model
from evenhand_report.outline import summarise
from tests.engine.repair.applicants import COLUMNS, applicants


def with_rows(spec, field, table, path):
    pq.write_table(table, path)
    return spec | {field: spec[field] | {"uri": str(path)}}


@pytest.mark.parametrize("training_rows", [8000, 1500], ids=["training rows search", "a third is set aside"])
def test_with_defaults_it_passes_near_the_bound_and_an_audit_of_the_file_agrees(
    loans, run_repair, run_audit, tmp_path, training_rows
):
    result, path = run_repair(**with_rows(loans, "dataset", applicants(training_rows, 0), tmp_path / "train"))
    model = loans["model"] | {"uri": str(path)}
    columns = {"input": COLUMNS, "label": "label"}
    audit = run_audit(
        loans["evaluation_dataset"]["uri"], columns, model=model, fairness_target=loans["fairness_target"]
    )
    assert (result.outcome, result.reason, bool(result.rows.search)) == ("pass", None, training_rows < 2000)
    assert 0.8 <= result.after.targets[0].low < 0.84
    assert (audit.verdict, audit.targets, audit.overall) == ("pass", result.after.targets, result.after.overall)
    assert [each.groups for each in audit.breakdowns] == [each.groups for each in result.after.breakdowns]
    assert not any("amplation" in text for text in result.warnings)
    details = " ".join(summarise(result).details)
    assert all(f"the {name} went from" in details for name in ("selection rate", "ROC AUC", "calibration error"))


def test_groups_that_are_too_small_get_the_fairest_model_and_the_rows_that_would_do(loans, run_repair, tmp_path):
    spec = loans | {"fairness_target": {"metric": "demographic_parity_difference", "max": 0.04}}
    spec["max_accuracy_drop"] = 0.15
    result, _ = run_repair(**with_rows(spec, "evaluation_dataset", applicants(1000, 1), tmp_path / "few"))
    assert "too small for any model to pass" in result.reason
    assert (result.after.verdict, result.after.targets[0].value < 0.08) == ("inconclusive", True)
    assert {need.group[0] for need in result.rows_needed} == {"A", "B"}
    assert all(f"{need.rows:,} more evaluation rows of {need.group[0]}" in result.reason for need in result.rows_needed)
    enough = applicants(1000 + sum(need.rows for need in result.rows_needed), 1)
    assert run_repair(**with_rows(spec, "evaluation_dataset", enough, tmp_path / "enough"))[0].outcome == "pass"


def test_a_model_that_only_lacks_rows_is_not_trained(loans, run_repair, tmp_path, monkeypatch):
    monkeypatch.setattr(saved_model, "find_repair", lambda problem: pytest.fail("It searched."))
    spec = loans | {"group_attribute": "age", "fairness_target": {"metric": "impact_ratio", "min": 0.85}}
    result, _ = run_repair(**with_rows(spec, "evaluation_dataset", applicants(300, 3), tmp_path / "few"))
    assert (result.before.verdict, result.outcome, result.method) == ("inconclusive", "inconclusive", None)
    assert "needs more evaluation rows, and perhaps no repair" in result.reason
    assert result.reason in summarise(result).next_steps


def test_an_inconclusive_model_that_is_repaired_is_said_to_have_been_so(loans, run_repair, run_audit):
    table, columns = loans["evaluation_dataset"]["uri"], {"input": COLUMNS, "label": "label"}
    ratio = run_audit(table, columns, model=loans["model"]).breakdowns[0].disparities["impact_ratio"].value
    result, _ = run_repair(**loans | {"fairness_target": {"metric": "impact_ratio", "min": ratio - 0.005}})
    assert (result.before.verdict, result.outcome, result.method) == ("inconclusive", "pass", "samplation")
    assert any("perhaps no repair" in text for text in result.warnings)
    assert any("may need more rows and no repair" in text for text in summarise(result).details)


def scores(random, count, gap):
    second = random.random(count) < 0.5
    risk = stats.norm.cdf(random.normal(size=count) - gap * second)
    return pd.DataFrame({"risk": risk, "group": second, "label": random.random(count) < risk})


def test_one_threshold_cannot_win_by_selecting_nearly_everyone():
    table = scores(np.random.default_rng(0), 9000, 0.6)
    gate = {"score": "risk", "label": "label", "group": "group", "target": "impact_ratio>=0.8", "method": "threshold"}
    result = evenhand.remediate(table, max_accuracy_drop=0.3, **gate)
    assert result.outcome == "missed"
    assert (table.risk >= result.rule.threshold).mean() == pytest.approx((table.risk >= 0.5).mean(), abs=0.02)
    assert "take the selection rate from" in result.reason
    allowed = {"max_selection_rate_change": 1, "accept": ["model_degraded"]}
    assert evenhand.remediate(table, max_accuracy_drop=0.3, **gate, **allowed).outcome == "pass"


def test_a_model_that_the_certifying_rows_did_not_confirm_never_passes(monkeypatch):
    """The set-aside rows are made to look fairer than the rest, as they would after a search that fits their noise."""
    monkeypatch.setattr(Judged, "certifying_figures", property(lambda judged: judged.judge.original.figures))
    table = scores(np.random.default_rng(0), 9000, 0.6)
    method = {"name": "threshold", "per_group": True}
    result = evenhand.remediate(
        table,
        score="risk",
        label="label",
        group="group",
        target="impact_ratio>=0.8",
        method=method,
        max_accuracy_drop=0.1,
    )
    target = result.after.targets[0]
    assert (result.target_met, result.after.verdict) == (True, "inconclusive")
    assert target.low < 0.8 < target.value
    assert "they do not confirm it" in result.reason


@pytest.mark.slow
def test_a_pass_is_seldom_wrong_and_a_fresh_audit_passes_as_often_as_assurance_says():
    plain, assured = simulate(30, "samplation", DESIGNS[:3]), simulate(15, "samplation", DESIGNS[:3], assurance=0.9)
    assert plain["passes"] >= 27
    assert stats.binomtest(plain["wrong"], 30, 0.05, "greater").pvalue > 0.05
    assert plain["passes again"] < 0.8 * plain["passes"]
    assert stats.binomtest(assured["passes again"], assured["passes"], 0.9, "less").pvalue > 0.05
