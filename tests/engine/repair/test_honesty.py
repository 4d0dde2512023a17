"""A repair says what it did not achieve, and its verification is of rows that nothing else used."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from evenhand_engine.repair import run
from evenhand_engine.repair.results import side_effects
from evenhand_report.model_card import model_card
from evenhand_schemas.errors import InputError
from tests.engine.repair.applicants import COLUMNS, applicants


def with_table(spec, field, table, path, **options):
    pq.write_table(table, path)
    return spec | {field: spec[field] | {"uri": str(path)} | options}


@pytest.fixture
def splits(monkeypatch):
    seen, split_rows = [], run.split_rows
    monkeypatch.setattr(run, "split_rows", lambda *arguments: seen.append(split_rows(*arguments)) or seen[-1])
    return seen


def test_the_same_seed_gives_the_same_file(loans, run_repair):
    first, again, other = (run_repair(**loans, seed=seed)[0].model.sha256 for seed in (1, 1, 2))
    assert first == again != other


def test_the_rows_that_certify_do_not_sway_the_search(loans, run_repair, splits, tmp_path):
    spec = with_table(loans, "dataset", applicants(1500, 0), tmp_path / "few")
    result, _ = run_repair(**spec)
    table = pq.read_table(loans["evaluation_dataset"]["uri"])
    merit = table["merit"].to_numpy().copy()
    merit[splits[0].verification.rows] -= 1
    table = table.set_column(table.column_names.index("merit"), "merit", pa.array(merit))
    swayed, _ = run_repair(**with_table(spec, "evaluation_dataset", table, tmp_path / "changed"))
    assert [step.accuracy for step in swayed.search[:-1]] == [step.accuracy for step in result.search[:-1]]
    assert swayed.after.overall.metrics["accuracy"].value < result.after.overall.metrics["accuracy"].value


def test_rows_with_a_training_id_are_left_out(loans, run_repair, tmp_path):
    renamed = applicants(500, 6).set_column(0, "id", applicants(500, 0)["id"])
    spec = with_table(loans, "evaluation_dataset", pa.concat_tables([renamed, applicants(2000, 5)]), tmp_path / "mixed")
    rows = run_repair(**spec | {name: spec[name] | {"id": "id"} for name in ("dataset", "evaluation_dataset")})[0].rows
    assert (rows.also_in_training, rows.verification) == (500, 2000)
    with pytest.raises(InputError, match="none can verify"):
        run_repair(**loans | {"evaluation_dataset": loans["dataset"]})


def test_training_rows_that_were_saved_again_cannot_verify(loans, run_repair, tmp_path):
    def as_csv(frame, **options):
        frame.sample(frac=1, random_state=0).to_csv(tmp_path / "again.csv", index=False, **options)
        return loans | {"evaluation_dataset": loans["dataset"] | {"uri": str(tmp_path / "again.csv")}}

    training = applicants(8000, 0).to_pandas()
    with pytest.raises(InputError, match="none can verify"):
        run_repair(**as_csv(training))
    rounded, _ = run_repair(**as_csv(training, float_format="%.3f"))
    assert (rounded.outcome, [doubt.code for doubt in rounded.doubts]) == ("missed", ["evaluation_in_training"])
    mixed, _ = run_repair(**as_csv(pd.concat([training[:500], applicants(4000, 5).to_pandas()])))
    assert (mixed.rows.also_in_training, mixed.rows.verification, mixed.outcome) == (500, 4000, "pass")


def test_one_table_is_carved_by_cluster_and_passes_only_on_the_callers_word(loans, run_repair, splits, tmp_path):
    people = np.arange(9000) // 3
    table = applicants(9000, 4).append_column("person", pa.array(people))
    spec = with_table(loans, "dataset", table, tmp_path / "t", cluster="person") | {"evaluation_dataset": None}
    result, _ = run_repair(**spec)
    parts = [set(people[part.rows]) for part in (splits[0].training, splits[0].search, splits[0].verification)]
    assert sum(map(len, parts)) == len(set.union(*parts)) == 3000
    assert (result.target_met, result.after.verdict) == (False, "inconclusive")
    assert [doubt.code for doubt in result.doubts] == ["no_evaluation_dataset"]
    assert run_repair(**spec, accept=["no_evaluation_dataset"])[0].outcome == "pass"


def test_a_fair_model_comes_back_byte_for_byte(loans, run_repair):
    result, path = run_repair(**loans | {"fairness_target": {"metric": "impact_ratio", "min": 0.3}})
    assert path.read_bytes() == Path(loans["model"]["uri"]).read_bytes()
    assert (result.target_met, result.method, result.samples_used) == (True, None, 0)
    assert "already meets" in result.reason


def test_a_target_out_of_reach_gives_the_closest_model_and_the_reason(loans, run_repair):
    target = {"metric": "impact_ratio", "min": 0.99}
    result, _ = run_repair(**loans | {"fairness_target": target, "max_accuracy_drop": 0.01})
    accuracy = result.changes[0]
    assert not result.target_met
    assert "below 0.99" in result.reason
    assert "at most 1 points" in result.reason
    assert result.after.targets[0].value > result.before.targets[0].value + 0.05
    assert accuracy.before - accuracy.after <= 0.015


def test_a_group_with_no_examples_is_named(loans, run_repair, tmp_path):
    table = applicants(2000, 0)
    spec = with_table(loans, "dataset", table.filter(pc.equal(table["group"], "A")), tmp_path / "only-a")
    result, _ = run_repair(**spec, method={"name": "oversample"})
    assert not result.target_met
    assert "no labelled example of B" in result.reason


def test_divergence_yields_no_checkpoint(loans, run_repair, tmp_path):
    table = applicants(2000, 0)
    for name in COLUMNS[:3]:
        table = table.set_column(table.column_names.index(name), name, pc.multiply(table[name], 5e37))
    spec = with_table(loans, "dataset", table, tmp_path / "huge")
    with pytest.raises(InputError, match="diverged"):
        run_repair(**spec, method={"name": "oversample", "learning_rate": 1e6})
    assert not list((tmp_path / "repair-0").iterdir())


def test_over_correction_and_side_effects_are_called_out(loans, run_repair):
    result, _ = run_repair(**loans, method={"sample_size": 4000, "learning_rate": 0.01})
    assert (result.over_corrected, result.target_met) == (True, False)
    assert "accuracy fell" in result.reason
    assert {"accuracy", "equalized_odds_difference"} <= {change.metric for change in result.changes if change.worse}
    card = model_card(result)
    assert "Over-corrected: the group B was lowest" in card
    assert result.model.sha256 in card
    assert f"{result.after.targets[0].value:.3f}" in card


def test_levelling_down_is_told_from_lifting(run_audit, tmp_path):
    def audit(right_in_a, right_in_b):
        rows = [
            f"{name},1,{int(row < right)}"
            for name, right in (("A", right_in_a), ("B", right_in_b))
            for row in range(100)
        ]
        (tmp_path / "t.csv").write_text("\n".join(["group,label,prediction", *rows]))
        return run_audit(tmp_path / "t.csv")

    assert not list(side_effects.levelling_down(audit(90, 70), audit(88, 80)))
    assert "A's accuracy fell 10.0 points" in next(side_effects.levelling_down(audit(90, 70), audit(80, 72)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fairness_target": None}, "needs a fairness_target"),
        ({"fairness_target": {"metric": "amplification_factor", "max": 1}}, "audited, not repaired"),
        ({"method": {"name": "bias_shift", "sample_size": 5}}, "belongs to samplation"),
        ({"method": {"name": "extra_data"}}, "needs dataset"),
        ({"evaluation_dataset": {"uri": "x", "input": "a"}}, "evaluation_dataset needs label"),
    ],
)
def test_a_spec_that_cannot_be_repaired_is_refused(loans, run_repair, change, message):
    with pytest.raises(ValidationError, match=message):
        run_repair(**loans | change)


def test_a_repair_that_stops_finding_the_rare_class_does_not_meet_its_target(run_repair, tmp_path):
    random = np.random.default_rng(0)
    second = random.random(40_000) < 0.2
    risk = 1 / (1 + np.exp(2.8 - 1.2 * second - random.normal(size=40_000) * 0.6))
    pq.write_table(pa.table({"group": second, "risk": risk, "label": random.random(40_000) < risk}), tmp_path / "t")
    spec = {
        "dataset": {"uri": str(tmp_path / "t"), "label": "label", "score": "risk", "threshold": 0.15},
        "group_attribute": "group",
        "fairness_target": {"metric": "demographic_parity_difference", "max": 0.05},
        "method": {"name": "threshold"},
    }
    result, _ = run_repair(**spec)
    assert not result.target_met
    assert result.outcome == "missed"
