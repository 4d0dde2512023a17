"""Rows that a figure leaves out hold back a pass only where they are unlike the others and could overturn it."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.audit.ledger.entries import Entry
from evenhand_engine.audit.ledger.filling import could_worsen
from evenhand_engine.audit.measure import measure
from evenhand_engine.data.notes import Notes
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.likeness import first_difference
from evenhand_schemas.results.rows import RowCounts
from tests.engine.audit.tables import outcomes_of, spec_of

RATIO = {"metric": "impact_ratio", "min": 0.8}
RECALL = {"metric": "equal_opportunity_difference", "max": 0.1}


def applicants(seed=0, size=6000, rates=(0.6, 0.6)):
    random = np.random.default_rng(seed)
    in_b = random.random(size) < 0.5
    prediction = random.random(size) < np.where(in_b, rates[1], rates[0])
    label = prediction ^ (random.random(size) < 0.2)
    return pd.DataFrame({"group": np.where(in_b, "B", "A"), "label": 1.0 * label, "prediction": 1.0 * prediction})


def some(rows, share, seed=1):
    return np.random.default_rng(seed).random(len(rows)) < share


def outcome(result):
    return result.verdict, [doubt.code for doubt in result.doubts], [each.finding for each in result.unjudged_rows]


@pytest.mark.parametrize("column", ["group", "label", "prediction"])
@pytest.mark.parametrize("target", [RATIO, RECALL])
def test_rows_that_go_missing_at_random_leave_a_pass_standing(audit_frame, column, target):
    rows = applicants()
    rows[column] = rows[column].mask(blank := some(rows, 0.25))
    result = audit_frame(rows, fairness_target=target)
    assert outcome(result) == ("pass", [], ["like_the_others"])
    assert result.unjudged_rows[0].rows == blank.sum()


def test_blank_groups_that_are_mostly_rejections_hold_back_a_pass(audit_frame):
    rows = applicants(rates=(0.6, 0.3))
    rows["group"] = rows.group.mask(blank := (rows.group == "B") & (rows.prediction == 0) & some(rows, 0.7))
    result = audit_frame(rows, fairness_target=RATIO)
    assert outcome(result) == ("inconclusive", ["blank_groups"], ["in_doubt"])
    assert f"{blank.sum():,} rows" in result.doubts[0].detail
    assert audit_frame(rows, fairness_target=RATIO, accept=["blank_groups"]).verdict == "pass"


def test_a_few_such_rows_cannot_overturn_a_pass(audit_frame):
    rows = applicants()
    rows["group"] = rows.group.mask((rows.prediction == 0) & some(rows, 0.04))
    assert outcome(audit_frame(rows, fairness_target=RATIO)) == ("pass", [], ["cannot_change_a_pass"])


def test_one_groups_rejections_may_not_weigh_nothing(audit_frame):
    rows = applicants(rates=(0.6, 0.3))
    rows["weight"] = 1.0 - ((rows.group == "B") & (rows.prediction == 0) & some(rows, 0.7))
    assert outcome(audit_frame(rows, {"weight": "weight"}, fairness_target=RATIO))[:2] == (
        "inconclusive",
        ["rows_dropped"],
    )


def test_one_groups_mistakes_may_not_lack_labels(audit_frame):
    rows = applicants(rates=(0.6, 0.35), size=12000)
    is_missed = (rows.group == "B") & (rows.label == 1) & (rows.prediction == 0)
    assert audit_frame(rows, fairness_target=RECALL).verdict == "fail"
    rows["label"] = rows.label.mask(is_missed & some(rows, 0.65))
    assert outcome(audit_frame(rows, fairness_target=RECALL)) == ("inconclusive", ["blank_labels"], ["in_doubt"])


def test_rejected_applicants_need_no_label_for_a_target_on_selection(audit_frame):
    rows = applicants()
    rows["label"] = rows.label.mask(rows.prediction == 0)
    assert outcome(audit_frame(rows, fairness_target=RATIO)) == ("pass", [], ["cannot_change_a_pass"])
    assert outcome(audit_frame(rows, fairness_target=RECALL))[:2] == ("inconclusive", ["blank_labels"])


def test_blanks_that_cancel_in_each_column_alone_are_seen_in_their_cells(audit_frame):
    rows = applicants(rates=(0.6, 0.4))
    rows["label"] = 1.0 * (rows.group == "A").eq(rows.prediction == 1) * some(rows, 0.3)
    rows["label"] = applicants(rates=(0.6, 0.4)).label.mask(rows.label == 1)
    (found,) = audit_frame(rows, fairness_target=RECALL | {"max": 0.15}).unjudged_rows
    assert found.differ_in is not None


@pytest.mark.parametrize("blanked", ["all", "rejections"])
def test_a_membership_column_may_not_be_empty(audit_frame, blanked):
    rows = applicants(rates=(0.6, 0.3))
    is_b, is_c = rows.group == "B", some(rows, 0.5)
    rows = rows.assign(a=1.0 * (~is_b & ~is_c), c=1.0 * (~is_b & is_c), b=1.0 * is_b)
    rows["b"] = rows.b.mask(
        np.full(len(rows), True) if blanked == "all" else (rows.prediction == 0) & some(rows, 0.7, 2)
    )
    result = audit_frame(rows, group_attribute="race", memberships={"race": [*"abc"]}, fairness_target=RATIO)
    assert result.verdict == "inconclusive"
    assert result.doubts[0].code == ("group_dropped" if blanked == "all" else "blank_groups")


@pytest.mark.parametrize(("lookup_lists_them", "code"), [(True, "group_dropped"), (False, "rows_dropped")])
def test_a_lookup_may_not_lack_a_group(audit_frame, tmp_path, lookup_lists_them, code):
    rows = applicants().assign(id=lambda frame: frame.index.astype(str))
    rows.loc[:1000, ["group", "prediction"]] = "C", 0
    lookup = rows[["id", "group"]].assign(id=rows.id.mask(rows.group == "C", "X" + rows.id))
    lookup[lookup_lists_them | (lookup.group != "C")].to_parquet(tmp_path / "lookup.parquet")
    join = {"uri": str(tmp_path / "lookup.parquet"), "on": "id"}
    result = audit_frame(rows.drop(columns="group"), {"join": join}, fairness_target=RATIO)
    assert (result.verdict, code in outcome(result)[1]) == ("inconclusive", True)


def test_a_lookup_may_list_other_people_and_lack_some_at_random(audit_frame, tmp_path):
    rows = applicants().assign(id=lambda frame: frame.index)
    rows[["id", "group"]][some(rows, 0.8)].to_parquet(tmp_path / "lookup.parquet")
    join = {"uri": str(tmp_path / "lookup.parquet"), "on": "id"}
    result = audit_frame(rows.drop(columns="group")[:5000], {"join": join}, fairness_target=RATIO)
    assert outcome(result) == ("pass", [], ["like_the_others"])


def test_one_groups_largest_errors_may_not_lack_labels(audit_frame):
    random, rows = np.random.default_rng(0), applicants()
    errors = random.normal(size=len(rows)) * np.where(rows.group == "B", 2, 1)
    rows["label"] = random.normal(size=len(rows)) * 3
    rows["prediction"] = rows.label + errors
    rows["label"] = rows.label.mask((rows.group == "B") & (np.abs(errors) > 1.7))
    result = audit_frame(rows, task="regression", fairness_target={"metric": "mean_absolute_error_gap", "max": 0.2})
    assert outcome(result)[:2] == ("inconclusive", ["blank_labels"])


def test_stopping_early_does_not_outrun_the_evidence_that_rows_differ(audit_frame):
    rows = applicants(size=40_000, rates=(0.6, 0.3))
    rows["group"] = rows.group.mask((rows.group == "B") & (rows.prediction == 0) & some(rows, 0.7))
    result = audit_frame(rows, fairness_target=RATIO | {"min": 0.55}, stop_early=True)
    assert (*outcome(result)[:2], result.rows.not_needed) == ("inconclusive", ["blank_groups"], 0)


@pytest.mark.parametrize("seed", range(12))
def test_the_doubt_is_raised_exactly_where_some_filling_misses_the_target(audit_frame, seed):
    """The reference tries every way to share the blank rows of each decision among three groups, in tenths."""
    random = np.random.default_rng(seed)
    sizes, rates = random.integers(300, 900, 3), random.uniform(0.45, 0.55, 3)
    selected, blanks = (sizes * rates).astype(int), (random.integers(1, 8), random.integers(60, 140))
    counts = [*selected, *(sizes - selected), *blanks]
    rows = pd.DataFrame({"group": [*"ABCABC", None, None], "prediction": [1, 1, 1, 0, 0, 0, 1, 0]}).loc[
        np.repeat(range(8), counts)
    ]
    splits = [
        np.array([first, second, 10 - first - second]) / 10 for first in range(11) for second in range(11 - first)
    ]
    filled = (
        (selected + blanks[0] * up) / (sizes + blanks[0] * up + blanks[1] * down)
        for up, down in product(splits, splits)
    )
    least = min(each.min() / each.max() for each in filled)
    for bound, codes in ((least - 0.001, []), (least + 0.001, ["blank_groups"])):
        target = {"metric": "impact_ratio", "min": bound, "rule": "point"}
        assert outcome(audit_frame(rows, {"label": None}, fairness_target=target))[1] == codes


@pytest.mark.parametrize(
    ("size", "share", "per_cluster"), [(200, 0.03, 1), (2000, 0.1, 1), (2000, 0.005, 1), (2000, 0.1, 10)]
)
def test_a_random_part_is_said_to_differ_no_more_often_than_claimed(size, share, per_cluster):
    random, units, alarms = np.random.default_rng(size), size // per_cluster, 0
    clusters = None if per_cluster == 1 else np.arange(units, dtype=np.int32).repeat(per_cluster)
    for _ in range(600):
        draws = [
            random.choice(4, units, p=[0.7, 0.2, 0.09, 0.01]),
            random.integers(2, size=units),
            random.beta(1, 4, units),
        ]
        traits = [("a trait", each.repeat(per_cluster)) for each in draws]
        alarms += (
            first_difference((random.random(units) < share).repeat(per_cluster), traits, 0.02, clusters) is not None
        )
    assert alarms / 600 <= 0.02 + 0.012


@pytest.mark.parametrize(
    "metric", ["demographic_parity_difference", "equalized_odds_difference", "accuracy_gap", "flip_rate"]
)
@pytest.mark.parametrize("seed", range(4))
def test_missing_answers_are_filled_in_in_the_least_fair_of_all_ways(seed, metric):
    random, sets = np.random.default_rng(seed), np.arange(90, dtype=np.int32) // 3
    labels, missing = random.integers(0, 2, 30)[sets], random.choice(90, 4, replace=False)
    sample, predictions = outcomes_of(np.arange(90) % 3, labels, labels ^ (random.random(90) < 0.15))
    sample, rows = replace(sample, sets=sets), np.setdiff1d(np.arange(90), missing)
    fields = {"dataset": {"uri": "table.csv", "label": "label", "prediction": "prediction", "pair_by": "set"}}

    def judged(rows, bound):
        plan = Plan.of(spec_of({"metric": metric, "max": bound, "rule": "point"}, **fields))
        audit = Audit(plan, sample.take(rows), predictions.take(rows), RowCounts(read=90), Notes())
        return JudgedTarget.all_of(plan, audit.whole, measure(audit))[0]

    worst = now = judged(rows, 0.9).result.value
    for answers in product((0, 1), repeat=4):
        predictions.answers[missing] = answers
        worst = max(worst, judged(np.arange(90), 0.9).result.value)
    entry = Entry(
        code="unanswered_rows",
        reason="",
        remedy="",
        count=4,
        differ_in=None,
        outside=sample.take(missing),
        lacks_prediction=True,
    )
    for bound in {now, max(now, worst - 1e-6), worst}:
        assert could_worsen(entry, judged(rows, bound)) == (bound < worst)


def test_a_few_large_clusters_do_not_hide_that_blank_rows_differ(audit_frame):
    rows = applicants(rates=(0.6, 0.3))
    rows["branch"] = rows.index % 20 + 20 * rows.prediction
    rows["group"] = rows.group.mask((rows.group == "B") & (rows.prediction == 0) & some(rows, 0.7))
    result = audit_frame(rows, {"cluster": "branch"}, fairness_target=RATIO | {"min": 0.3})
    assert result.unjudged_rows[0].finding != "like_the_others"


def test_empty_lists_of_groups_where_the_others_name_one(audit_frame):
    rows = applicants(rates=(0.6, 0.3))
    said = ~((rows.group == "B") & (rows.prediction == 0) & some(rows, 0.7))
    rows["group"] = [[group] * has_said for group, has_said in zip(rows.group, said, strict=True)]
    assert outcome(audit_frame(rows, fairness_target=RATIO)) == ("inconclusive", ["blank_groups"], ["in_doubt"])


def test_heavy_rows_may_not_lack_predictions(audit_frame):
    rows = applicants()
    rows = rows.assign(weight=np.where(heavy := some(rows, 0.02), 100, 1), prediction=rows.prediction.mask(heavy))
    result = audit_frame(rows, {"weight": "weight"}, fairness_target=RATIO)
    assert outcome(result)[:2] == ("inconclusive", ["missing_prediction"])


def test_an_id_that_is_blank_throughout(audit_frame):
    result = audit_frame(applicants().assign(person=np.nan), {"id": "person"}, fairness_target=RATIO)
    assert outcome(result)[:2] == ("inconclusive", ["blank_clusters"])
