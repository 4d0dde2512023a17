"""Matching at an operating point, and trials that involve two people."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

import evenhand
from benchmarks.matching import miss_rates, trials
from evenhand.cli.build_spec import build_spec
from evenhand.cli.draft import draft_spec
from evenhand.errors import EvenhandError
from evenhand_engine.data.arrays import in_order
from evenhand_engine.statistics import sums
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import count_classes
from evenhand_report.figures import figure
from evenhand_report.pages import to_html
from tests.docs.test_examples import blocks
from tests.invariants.cases import assert_same, figures

PEOPLE = ["person_a", "person_b"]
POINT = {"false_positive_rate": 0.01}
RATIO = "ratio(false_positive_rate)>=0.8"


@pytest.fixture(scope="module")
def table():
    return trials(np.random.default_rng(0), 40_000, 800, 0.1).assign(weight=lambda rows: 1 + rows.index % 3)


def audit(table, **fields):
    return evenhand.audit(table, **{"label": "same", "score": "score", "group": "group"} | fields)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_the_threshold_is_scikit_learns_and_gives_the_figures_of_a_plain_audit(table, weight):
    false, true, cuts = roc_curve(table.same, table.score, sample_weight=table.get(weight), drop_intermediate=False)
    result = audit(table, operating_point=POINT, weight=weight, target=RATIO)
    found = result.operating_point
    assert found.threshold == cuts[false == false[false <= 0.01].max()].max()
    assert found.achieved == pytest.approx(result.overall.metrics["false_positive_rate"].value)
    assert (result.verdict, result.doubts, result.threshold_curve.threshold) == ("fail", [], found.threshold)
    plain = audit(table, threshold=found.threshold, weight=weight, target=RATIO)
    assert_same(figures(result, ["value"]), figures(plain, ["value"]))
    found = audit(table, operating_point={"true_positive_rate": 0.9}, weight=weight).operating_point
    assert found.threshold == cuts[true >= 0.9 - 1e-12].max()


def test_a_selection_rate_needs_no_labels_and_a_distance_or_a_model_gives_the_same(table):
    found = audit(table, label=None, operating_point={"selection_rate": 0.25}).operating_point
    assert (found.achieved, found.threshold, found.curves) == (0.25, table.score.nlargest(10_000).min(), [])
    expected = figures(audit(table, operating_point=POINT))
    distances = audit(table.assign(score=-table.score), score_of=0, operating_point=POINT)
    model = LogisticRegression().fit(table[["score"]], table.same)
    for result in (distances, audit(table, score=None, model=model, operating_point=POINT)):
        assert_same(figures(result), expected, lambda key: "false_positive_rate" in key)


def test_each_curve_is_the_groups_own_and_is_drawn_on_log_axes(table):
    result = audit(table, operating_point=POINT)
    point = result.operating_point
    for curve, (_, rows) in zip(point.curves, table.groupby("group"), strict=True):
        selected = rows.score.to_numpy() >= np.array(point.curve_thresholds)[:, None]
        assert curve.false_positive_rate == pytest.approx(selected[:, rows.same == 0].mean(axis=1))
        assert curve.false_negative_rate == pytest.approx(1 - selected[:, rows.same == 1].mean(axis=1))
    assert all(text in to_html(result) for text in ("Error trade-off by group", ">0.1%<", ">1%<", ">10%<"))
    assert (figure(0.00052, "share"), figure(0.25, "share")) == ("0.052%", "25.0%")


def test_a_chosen_threshold_widens_the_intervals_with_controls_too(table):
    fields = {"target": "gap(true_positive_rate)<=0.1", "control_for": "weight"}
    chosen = audit(table, operating_point={"false_positive_rate": 0.0002}, **fields)
    known = audit(table, threshold=chosen.operating_point.threshold, **fields)
    assert chosen.targets[0].value == known.targets[0].value
    assert chosen.targets[0].high > known.targets[0].high + 0.01


def test_a_rate_that_no_threshold_gives_is_refused_or_in_doubt(table):
    with pytest.raises(EvenhandError, match="No threshold gives"):
        audit(table, operating_point={"false_positive_rate": 1e-6})
    coarse = audit(table.assign(score=table.score.round()), operating_point={"false_positive_rate": 0.05})
    assert [doubt.code for doubt in coarse.doubts] == ["operating_point_missed"]
    for fields in ({"threshold": 0}, {"select_top": 5}, {"operating_point": POINT | {"selection_rate": 0.1}}):
        with pytest.raises(EvenhandError, match="operating_point"):
            audit(table, **{"operating_point": POINT} | fields)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("most_pairs", "repeats"), [(10, 1), (1000, 3)])
def test_the_variance_sums_over_every_two_trials_that_share_a_person(seed, most_pairs, repeats, monkeypatch):
    monkeypatch.setattr(sums, "_MOST_PAIRS", most_pairs)
    random = np.random.default_rng(seed)
    first, second = np.repeat(np.triu_indices(20), repeats, axis=1)
    weight, own = random.uniform(1, 2, len(first)), random.normal(size=20)
    hit = np.int32(own[first] + own[second] + random.normal(size=len(first)) > 0)
    rows = GroupedRows(np.zeros_like(hit), 1, weight, weight**2, np.int32(first), partner=np.int32(second))
    share = np.any([a[:, None] == b for a in (first, second) for b in (first, second)], axis=0)
    errors = weight * (hit - hit.mean())
    counts = count_classes(rows, np.zeros_like(hit), hit, 2, 1)
    assert counts.variance(counts.prediction - hit.mean())[0] == pytest.approx([errors @ share @ errors])
    by_row = rows.variance(hit - hit.mean())[0][0]
    assert by_row == pytest.approx(errors @ share @ errors) if repeats == 1 else by_row > errors @ share @ errors


def test_two_columns_change_no_value_and_an_id_is_one_person_in_either(table):
    def with_people(rows, cluster):
        return figures(audit(rows[:8000], threshold=2, cluster=cluster))

    both = with_people(table, PEOPLE)
    assert_same(both, with_people(table, None), lambda key: key[-1] == "value")
    flip = table.index % 2 == 0
    swapped = table.assign(
        person_a=np.where(flip, table.person_b, table.person_a).astype(str),
        person_b=np.where(flip, table.person_a, table.person_b).astype(float),
    )
    assert_same(with_people(swapped, PEOPLE), both)
    alone = with_people(table.assign(person_b=table.person_a), PEOPLE)
    assert_same(alone, with_people(table, "person_a"), lambda key: "false_positive_rate" in key, tolerance=2e-4)


def test_the_intervals_hold_where_plain_ones_do_not():
    assert (miss_rates(8000, 100, 0.15, 0.01, runs=100) <= 0.08).all()
    assert miss_rates(8000, 100, 0.15, 0.01, runs=40, plain=True)[2] > 0.15


def test_the_flags_the_draft_and_the_example_of_the_docs(table, tmp_path):
    flags = {"--score": ["s"], "--group": ["g"], "--cluster": PEOPLE, "--operating-point": ["false_positive_rate=0.01"]}
    dataset = build_spec("audit", "trials.csv", flags)["dataset"]
    assert (dataset["operating_point"], dataset["cluster"]) == (POINT, PEOPLE)
    table[:500].to_parquet(tmp_path / "trials.parquet")
    assert yaml.safe_load(draft_spec([tmp_path / "trials.parquet"]))["dataset"]["cluster"] == PEOPLE
    exec(*blocks("docs/matching.md", "python"), names := {"trials": table.assign(nationality=table.group)})
    assert names["result"].operating_point.wanted == 0.001


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(1, 1 + 1e-14), min_size=1))
@settings(derandomize=True, deadline=None)
def test_the_quick_sort_of_scores_is_exact(values):
    values, rows = np.array(values), np.arange(0, len(values), 2)
    order, found = in_order(values, rows)
    assert sorted(order) == list(rows)
    assert list(found) == list(values[order]) == sorted(values[rows])
