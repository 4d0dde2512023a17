"""The paired metrics against pandas and SciPy, and how often their bounds miss."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import evenhand
from benchmarks.pair_coverage import SCENARIOS, audits_of, simulate
from evenhand.errors import EvenhandError
from evenhand_engine.figures import set_comparisons
from evenhand_report.outline import summarise


def paired(scores, groups="ab"):
    """A table from sets × groups of scores."""
    sets, places = np.indices(np.shape(scores)).reshape(2, -1)
    return pd.DataFrame({"set": sets, "group": np.array(list(groups))[places], "score": np.ravel(scores)})


def audit(frame, target=None, **fields):
    fields = {"group": "group", "score": "score", "pair_by": "set", "positive_label": 1} | fields
    return evenhand.audit(frame, target=target, **{name: value for name, value in fields.items() if value is not None})


def planted(bias, sets=300):
    random = np.random.default_rng(0)
    return paired(random.uniform(0.1, 0.9, (sets, 1)) + random.normal([0, bias], 0.01, (sets, 2)))


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.booleans(), st.booleans())
def test_both_metrics_match_pandas_on_ragged_sets(seed, with_scores, with_weights):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"set": random.integers(0, 40, 150), "group": random.choice(list("abc"), 150)})
    frame["score"], frame["weight"] = random.random(150), random.integers(1, 5, 150) if with_weights else 1
    frame["decision"] = (frame.score >= 0.5).astype(int)
    columns = {} if with_scores else {"score": None, "prediction": "decision"}
    found = audit(frame, weight="weight", **columns).breakdowns[0].disparities

    sets = frame.groupby("set").filter(lambda rows: rows.group.nunique() > 1).groupby("set")
    weights = sets.weight.mean()
    assert found["flip_rate"].value == pytest.approx(np.average(sets.decision.nunique() > 1, weights=weights))
    means = frame.pivot_table("score" if with_scores else "decision", "set", "group")
    differences = [(means[first] - means[second]).dropna() for first, second in itertools.combinations("abc", 2)]
    gaps = [abs(np.average(each, weights=weights[each.index])) for each in differences]
    assert found["counterfactual_gap"].value == pytest.approx(max(gaps))


def test_pairs_find_a_bias_that_unpaired_groups_cannot():
    frame = planted(0.02)
    result = audit(frame, "counterfactual_gap<=0.01")
    [target], by_group = result.targets, frame.groupby("group").score
    assert (target.verdict, target.highest, target.lowest) == ("fail", ["b"], ["a"])
    student = stats.ttest_rel(by_group.get_group("b"), by_group.get_group("a")).confidence_interval(0.9)
    assert target.low < student.low < student.high < target.high < target.low + 1.6 * (student.high - student.low)
    assert 'the score for "1" is 0.020 lower for group a than for group b' in result.headline
    assert audit(frame, "demographic_parity_difference<=0.01", pair_by=None).verdict == "inconclusive"
    assert audit(planted(0), "counterfactual_gap<=0.01").verdict == "pass"


def test_few_sets_with_no_flip_prove_nothing():
    frame = paired(np.repeat([[0.0], [1.0]], 10, axis=0).repeat(2, axis=1))
    flips, gap = audit(frame, ["flip_rate<=0.05", "counterfactual_gap<=0.05"]).targets
    assert flips.high == pytest.approx(stats.binomtest(0, 20, alternative="less").proportion_ci().high)
    assert (flips.verdict, gap.verdict) == ("inconclusive", "inconclusive")
    assert "more rows would make this a pass" in gap.advice


def test_rows_without_a_partner_cannot_dilute_the_flip_rate():
    alone = pd.DataFrame({"set": range(1000, 9000), "group": "a", "score": [0.2, 0.7] * 4000})
    result = audit(pd.concat([paired([[0.4, 0.6]] * 20 + [[0.1, 0.2]] * 80), alone]), "flip_rate<=0.5")
    assert (result.targets[0].value, result.pairs.sets, result.pairs.unpaired_rows) == (0.2, 100, 8000)
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == ("inconclusive", ["unpaired_rows"])


def test_a_group_in_no_set_holds_back_a_pass():
    stranger = pd.DataFrame({"set": [None] * 5, "group": "c", "score": 0.9})
    for target in audit(pd.concat([planted(0), stranger]), ["flip_rate<=0.5", "counterfactual_gap<=0.5"]).targets:
        assert (target.verdict, target.reason) == ("inconclusive", "no set compares c with another group")


def test_copies_of_one_question_count_as_one_cluster():
    once = planted(0.003, 30)
    copies = pd.concat([once.assign(copy=number) for number in range(20)])
    wide, narrow = (
        audit(copies, "counterfactual_gap<=0.1", pair_by=["set", "copy"], cluster=name).targets[0]
        for name in ("set", None)
    )
    assert wide.high == pytest.approx(audit(once, "counterfactual_gap<=0.1").targets[0].high)
    assert narrow.high < wide.high


def test_the_report_says_which_attribute_flips_and_shows_the_pairs_that_moved_most():
    cells = itertools.product(range(40), ["f", "m"], ["old", "<b>young</b>"])
    frame = pd.DataFrame(cells, columns=["set", "sex", "age"])
    frame["score"] = np.where((frame.sex == "m") & (frame.set < 10), 0.6 + frame.set / 100, 0.4)
    result = audit(frame, "flip_rate<=0.05", group=["sex", "age"])
    assert [target.value for target in result.targets] == [0.25] * 3
    assert [each.flip_rate_alone.value for each in result.pairs.breakdowns] == [0.25, 0]
    most = result.pairs.moved_most[0]
    assert (most.highest.score, most.highest.group[0], most.lowest.prediction) == (0.69, "m", "not 1")
    assert "The pairs that moved most" in result.render()
    assert "<b>young" not in result.render()


def test_quantities_and_several_labels():
    frame = planted(0.02).assign(amount=lambda rows: 1000 * rows.score, flat=0.3)
    [gap] = audit(frame, "counterfactual_gap<=10", task="regression", score="amount", positive_label=None).targets
    assert (gap.verdict, round(gap.value)) == ("fail", 20)
    labels = audit(frame, "counterfactual_gap<=0.01", task="multilabel", score=["score", "flat"], positive_label=None)
    assert [round(target.value, 2) for target in labels.targets] == [0.02, 0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"pair_by": None}, "needs pair_by or swap"),
        ({"pair_by": ["set", "group"]}, "cannot hold every group_attribute"),
        ({"pair_by": "sets"}, 'no column "sets"'),
        ({"task": "regression", "positive_label": None}, "is for classification"),
    ],
)
def test_a_paired_target_that_cannot_be_measured_is_refused(fields, message):
    with pytest.raises(EvenhandError, match=message):
        audit(planted(0, 5), "flip_rate<=0.1", **fields)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_bounds_miss_no_more_often_than_they_claim(scenario):
    audits = audits_of(scenario, 300)
    assert np.max(list(simulate(scenario, audits).values())) <= stats.binom.ppf(0.995, audits, 0.05) / audits


@pytest.mark.parametrize("kind", ["scores", "decisions", "ragged and weighted", "clustered"])
@pytest.mark.slow
def test_leaving_out_the_pairs_that_cannot_decide_changes_no_figure(kind, monkeypatch):
    random = np.random.default_rng(0)
    frame = paired(
        random.uniform(0.3, 0.7, (40, 1)) + random.normal(np.linspace(0, 0.1, 160), 0.05, (40, 160)), range(160)
    )
    frame = frame.assign(decision=frame.score > 0.5, weight=frame.set % 3 + 1, cluster=frame.set // 2)
    frame = frame.sample(frac=0.85, random_state=0) if kind == "ragged and weighted" else frame
    fields = {
        "decisions": {"score": None, "prediction": "decision"},
        "ragged and weighted": {"weight": "weight"},
        "clustered": {"cluster": "cluster"},
    }.get(kind, {})
    [screened] = audit(frame, "counterfactual_gap<=0.1", **fields).targets
    monkeypatch.setattr(set_comparisons, "_MOST_GROUPS_IN_FULL", 1_000)
    [in_full] = audit(frame, "counterfactual_gap<=0.1", **fields).targets
    assert (screened.highest, screened.lowest) == (in_full.highest, in_full.lowest)
    assert (screened.value, screened.low, screened.high) == pytest.approx((in_full.value, in_full.low, in_full.high))


def test_sets_of_two_rows_cost_one_comparison_each_however_many_groups_there_are():
    random = np.random.default_rng(0)
    first = random.integers(100, size=50_000)
    groups = np.column_stack([first, (first + random.integers(1, 3, size=50_000)) % 100])
    scores = random.uniform(0.1, 0.8, (50_000, 1)) + 0.1 * (groups == 7)
    [target] = audit(paired(scores).assign(group=groups.ravel()), "counterfactual_gap<=0.05").targets
    assert (target.verdict, target.highest, target.value) == ("fail", ["7"], pytest.approx(0.1))


def test_a_report_of_flips_names_the_groups_and_the_set_that_moved_most():
    scores = np.full((100, 3), 0.6)
    scores[:30, 2], scores[30:34, :2], scores[34:36, 0], scores[7, 2] = 0.4, 0.4, 0.4, 0.1
    result = audit(paired(scores, "abc"), "flip_rate<=0.1")
    assert "in 36.0% of the sets, most often between group c and group a" in result.headline
    assert summarise(result).details[:2] == [
        "“1” goes to group a and not to group c in 30 sets, and the other way in 6.",
        "The set that moved most has set = 7: “1” (0.600) for group b, and “not 1” (0.100) for group c.",
    ]
    assert "goes to" not in " ".join(summarise(audit(paired(scores, "abc"), "counterfactual_gap<=0.01")).details)


@pytest.mark.parametrize("column", ["Decision", "score"])
def test_sets_cannot_be_made_from_the_answers(column):
    frame = planted(0.05).assign(decision=lambda rows: 1 * (rows.score >= 0.5))
    with pytest.raises(EvenhandError, match=f'"{column}", which holds the answers'):
        audit(frame, "flip_rate<=0.05", prediction="decision", pair_by=["set", column])
