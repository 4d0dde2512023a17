"""What must hold for every pair of features. Each pair gets a table of its own, seeded by the features' names."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from evenhand_engine.audit import run as stages
from evenhand_engine.audit.steps import run as steps
from evenhand_engine.local import run_locally
from evenhand_report.csv_table import to_csv
from evenhand_report.pages import to_html
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.allowances import Allowances
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.conflicts import CONFLICTS, TASK_LIMITS
from evenhand_schemas.specs.monitor import MonitorSpec
from evenhand_schemas.specs.policy import PolicySpec, PolicyTerms, apply_policy
from evenhand_store.monitors.batches import audit_of_batch
from evenhand_store.monitors.comparisons import read_rates
from tests.invariants.cases import Case, assert_same, figures, judgement
from tests.invariants.features import FEATURES, LABELS, answers, pairs, write_fixed_files
from tests.invariants.free_text import connect

REASONS = [*(each.reason for each in (*CONFLICTS, *TASK_LIMITS)), "needs each row to be in one known group"]
VALUES = ("value",)
INVARIANTS = []


def invariant(*, unless=(), given=None):
    def register(check):
        INVARIANTS.append((check, lambda case: not case.has(*unless) and (given is None or case.has(given))))
        return check

    return register


def is_listed(error):
    return any(reason in str(error) for reason in REASONS)


@invariant(unless=["stop_early"])
def order_names_and_unused_columns_change_nothing(case):
    names = {"north": "z", "south": "y", "west": "x"}
    table = case.table.sample(frac=1, random_state=0).assign(race=case.table.race.map(names), unused="text")
    spec = case.spec(table, without=["baseline"])
    if not case.has("label_map", "multiclass", "regression", "multilabel", "situation", "transcription", "ranking"):
        for name in ("hired", "given_hired", "other_hired"):
            table[name] = table[name].map({0: "waits", 1: "goes on"})
        spec = case.spec(table, without=["baseline"]) | {"positive_label": "goes on"}
        if model := spec.get("model"):
            model.get("judge", model)["classes"] = ["waits", "goes on"]
    if case.has("against"):
        spec["reference_group"] = {key: names.get(name, name) for key, name in spec["reference_group"].items()}
    found, expected = case.run(spec), case.run(case.spec(without=["baseline"])) if case.has("baseline") else case.result
    assert_same(figures(found), figures(expected, rename=lambda name: names.get(name, name)))
    assert judgement(found) == judgement(expected)


@invariant()
def the_recorded_spec_gives_the_same_result(case):
    assert case.run(case.result.provenance.spec) == case.result


# A sample's standard deviation divides by one less than its rows, and weights add no rows.
# A repeated row of a list would take another place.
@invariant(given="weights", unless=["ranking", "standardized", "stop_early", "pair_by", "estimated", "min_group_size"])
def repeated_rows_equal_a_count(case):
    repeated = case.table.loc[case.table.index.repeat(case.table.weight)]
    found = case.run(case.spec(repeated, without=["weights", "local_law_144", "two_people"]))
    assert_same(figures(found, VALUES), figures(case.result, VALUES))


@invariant(given="control_for", unless=["stop_early", "estimated"])
def one_stratum_equals_none(case):
    spec = case.spec()
    spec["fairness_target"][0]["control_for"] = "everywhere"
    assert_same(figures(case.run(spec), VALUES), figures(case.run(case.spec(without=["control_for"])), VALUES))


@invariant(given="multilabel", unless=["stop_early"])
def one_label_equals_a_binary_task(case):
    binary = case.run(case.spec(without=["multilabel", "baseline"]))
    found = {(None, *key[1:]): value for key, value in figures(case.result.of_label(LABELS[0]), VALUES).items()}
    # The two models reach the same scores by different sums, in single precision.
    assert_same(found, figures(binary, VALUES), lambda key: "group_accuracy_drop" not in key, tolerance=1e-6)


@invariant(given="estimated", unless=["stop_early", "control_for", "blanks"])
def certain_probabilities_equal_known_groups(case):
    certain = case.table.assign(p_man=case.table.man, p_woman=1 - case.table.man)
    known = case.run(case.spec(certain.assign(sex=np.where(certain.man, "man", "woman")), without=["estimated"]))
    first = case.spec()["fairness_target"][0]["metric"]
    found = figures(case.run(case.spec(certain)), VALUES)
    assert_same(found, figures(known, VALUES), lambda key: key[1] == "sex" and first in key and "race" not in key)


@invariant(given="judge")
@invariant(given="model")
def shards_equal_one_step(case):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(steps, "count_shards", lambda *_: 3)
        found = case.run(case.spec())
    assert_same(figures(found), figures(case.result))
    assert judgement(found) == judgement(case.result)


@invariant(given="compare")
def a_candidate_equals_its_own_audit(case):
    spec = case.spec(
        without=[
            "compare",
            "model",
            "judge",
            "explain",
            "scores",
            "raw_scores",
            "threshold",
            "select_top",
            "stop_early",
        ]
    )
    spec["dataset"]["prediction"] = answers(case.features, "other_")
    alone, (audited, other) = case.run(spec), case.result.comparison.models
    for found, expected in ((audited, case.result), (other, alone)):
        assert found.accuracy == expected.overall.metrics[expected.accuracy_metric]
        assert (found.verdict, found.doubts) == (expected.verdict, expected.doubts)


@invariant()
def a_batch_equals_its_plain_audit_with_or_without_its_labels(case):
    for due in (None, 7):
        spec = case.spec() | {"name": "watch", "labels_due_days": due}
        del spec["dataset"]["uri"]
        if due:
            # The labels are joined to the batch, and a table takes one join.
            spec["dataset"].pop("join", None)
        try:
            MonitorSpec.model_validate(spec)
        except ValidationError as error:
            if is_listed(error):
                continue
            raise
        labels = [*np.atleast_1d(answers(case.features))]
        path = case.write(case.table.drop(columns=labels)) if due else case.path
        found = case.run(audit_of_batch(SimpleNamespace(id="1", spec=json.dumps(spec), labels_due=due), str(path)))
        first = found.targets[0].metric
        if due and case.has("transcription"):
            # No figure of a transcript can do without its reference.
            assert found.verdict == "inconclusive"
            continue
        assert_same(figures(found), figures(case.result), lambda key, due=due, first=first: not due or first in key)
        assert found.targets[0].verdict == case.result.targets[0].verdict
        assert read_rates(found, found.targets[:1]).targets
        assert not due or found.verdict != "pass"


@invariant(
    given="model", unless=["baseline", "stop_early", "slices", "local_law_144", "compare", "explain", "row_outputs"]
)
def a_repairs_before_equals_the_plain_audit_of_its_rows(case):
    audited, start_audit = [], stages.start_audit
    method = {} if case.has("ranking") else {"name": "correction"}

    def spy(plan, predicted, rows, context):
        audited.append(rows)
        return start_audit(plan, predicted, rows, context)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evenhand_engine.repair.run.start_audit", spy)
        try:
            before = case.run(case.spec() | {"method": method}, "remediation").before
        except ValidationError as error:
            if is_listed(error):
                return
            raise
    kept = case.table[case.table.split == "test"] if case.has("filter") else case.table
    plain = case.run(case.spec(kept.iloc[audited[0]]))
    assert_same(figures(before), figures(plain))
    assert judgement(before) == judgement(plain)


@invariant()
def more_targets_attributes_and_sections_never_turn_a_fail_into_a_pass(case):
    spec = case.spec(adding=["slices"])
    terms = {name: spec[name] for name in PolicyTerms.model_fields if name in spec}
    added = spec["fairness_target"][1]
    spec["fairness_target"] = [added | {"advisory": True} | ({} if "min" in added else {"max": 0.01})]
    spec["group_attribute"] = [*spec["group_attribute"], "split"]
    if case.has("against"):
        spec["reference_group"] = spec["reference_group"] | {"split": "test"}
    asked = PolicyTerms.model_validate({name: spec[name] for name in terms})
    policy = PolicySpec.model_validate(terms | {"allow": dict.fromkeys(Allowances.model_fields, True)})
    more = case.run(apply_policy(spec, asked, policy, "strict"))
    assert (case.result.verdict, more.verdict) != ("fail", "pass")
    if not case.has("stop_early"):
        before, after = figures(case.result, VALUES), figures(more, VALUES)
        assert_same(after, before, lambda key: key in before and "target" in key and "prediction_ratio" not in key)


@invariant(
    given="adverse", unless=["multiclass", "regression", "multilabel", "select_top", "operating_point", "stop_early"]
)
def the_worst_slices_are_the_same_whichever_outcome_is_named(case):
    found = []
    for fields in ({"positive_label": 1, "adverse": True}, {"positive_label": 0, "adverse": False}):
        spec = case.spec(without=["baseline"]) | fields | {"slices": {"metric": "selection_rate"}}
        part = spec["model"].get("judge", spec["model"]) if "model" in spec else spec["dataset"]
        part |= {"score_of": 1} if "prediction" not in part else {}
        found.append([(each.values, each.significant) for each in case.run(spec).slices.worst])
    assert found[0]
    assert found[0] == found[1]


@invariant(given="row_outputs")
def the_saved_rows_are_those_that_were_measured(case):
    result = run_locally(
        AuditSpec.model_validate(case.spec(without=["baseline"])), case.folder / "saved", connect=connect
    )
    rows = pd.read_parquet(case.folder / "saved" / result.files[0])
    measured = rows[rows.status == "measured"]
    assert len(measured) == result.rows.predicted == rows.filter(regex="prediction|edits").count().max()
    assert list(measured.id) == list(case.table.id.iloc[measured.row])


@invariant()
def the_reports_show_it(case):
    page, rows = to_html(case.result), to_csv(case.result)
    assert all(target.metric in rows for target in case.result.targets)
    sections = {"compare": "Models compared", "slices": "Worst slices", "local_law_144": "Local Law 144"}
    assert all(title in page for feature, title in sections.items() if case.has(feature))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_fixed_files(folder := tmp_path_factory.mktemp("invariants"))
    return folder


@pytest.mark.parametrize(
    "features",
    [
        *(pytest.param((name,), id=name) for name in FEATURES),
        *(pytest.param(pair, id="+".join(pair), marks=pytest.mark.slow) for pair in pairs()),
    ],
)
def test_the_features_keep_every_invariant_or_are_refused_with_a_listed_reason(features, folder, subtests):
    case, refusal = Case(features, folder), None
    try:
        assert case.result.targets
    except (ValidationError, InputError) as error:
        refusal = error
    assert refusal is None or is_listed(refusal), refusal
    for check in (check for check, applies in INVARIANTS if refusal is None and applies(case)):
        with subtests.test(check.__name__):
            check(case)
