"""A gap, a ratio or the worst of any group metric, among all groups or against a reference."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import evenhand
from benchmarks.target_coverage import CASES, verdict_shares
from evenhand.targets import parse_target
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_report.outline import summarise
from evenhand_schemas.group_metrics import GROUP_METRICS
from evenhand_schemas.metrics import METRICS
from tests.engine.audit.tables import audit, outcomes_of, quantities_of, spec_of, with_hits


def patients(count=3000, seed=0, halved=None):
    random = np.random.default_rng(seed)
    group = random.choice(list("abc"), count, p=[0.5, 0.3, 0.2])
    risk = random.beta(2, np.select([group == "a", group == "b"], [3, 4], 2))
    frame = pd.DataFrame({"group": group, "score": np.where(group == halved, risk / 2, risk)})
    ward = np.where(random.random(count) < risk, "north", "south")
    return frame.assign(label=1 * (random.random(count) < risk), chosen=1 * (frame.score >= 0.5), ward=ward)


def run(frame, *texts, **fields):
    outcomes = outcomes_of(list(frame.group), frame.label.to_numpy(), frame.chosen.to_numpy(), scores=frame.score)
    return audit(outcomes, list(map(parse_target, texts)), **{"reference_group": "a"} | fields)


def counted(hits, sizes, *texts, **fields):
    return audit(with_hits(hits, sizes), list(map(parse_target, texts)), **{"reference_group": "0"} | fields)


def codes(result):
    return [doubt.code for doubt in result.doubts]


PATIENTS = patients()
PLAIN = {
    "false_positive_rate": lambda rows: rows.chosen[rows.label == 0].mean(),
    "f1": lambda rows: metrics.f1_score(rows.label, rows.chosen),
    "roc_auc": lambda rows: metrics.roc_auc_score(rows.label, rows.score),
    "brier_score": lambda rows: metrics.brier_score_loss(rows.label, rows.score),
    "mean_score": lambda rows: rows.score.mean(),
    "observed_to_expected": lambda rows: rows.label.sum() / rows.score.sum(),
}


@pytest.mark.parametrize("of", PLAIN)
def test_every_form_equals_plain_pandas(of):
    each = PATIENTS.groupby("group").apply(PLAIN[of])
    others = each.drop("a")
    wanted = {
        f"gap({of})<=0.1": each.max() - each.min(),
        f"ratio({of})>=0.8": each.min() / each.max(),
        f"gap({of}, reference)<=0.1": others.max() - each.a,
        f"gap({of}, reference)>=-0.1": others.min() - each.a,
        f"ratio({of}, reference)<=2": others.max() / each.a,
        f"ratio({of}, reference)>=0.5": others.min() / each.a,
    }
    wanted |= {f"worst({of})>=0.5": each.min()} if of in ("f1", "roc_auc") else {f"worst({of})<=0.5": each.max()}
    result = run(PATIENTS, *wanted)
    assert [target.value for target in result.targets] == pytest.approx(list(wanted.values()))
    assert all(target.low <= target.value <= target.high for target in result.targets)
    assert [each.value for each in result.targets[4].against_reference] == pytest.approx(list(others / each.a))


def test_a_named_metric_is_the_short_form_of_its_long_one():
    forms = {"gap": "gap", "ratio": "ratio", "lowest": "worst"}
    for name, info in METRICS.items():
        if len(info.group_metrics) == 1 and group_metrics()[info.group_metrics[0]].task == "classification":
            bound, long = (
                ">=0.5" if info.higher_is_fairer else "<=0.2",
                f"{forms[info.comparison]}({info.group_metrics[0]}",
            )
            texts = [f"{name}{bound}", f"{long}){bound}"]
            texts += [f"{name}(reference){bound}", f"{long}, reference){bound}"] * (info.comparison != "lowest")
            found = [each.model_dump(exclude={"metric", "of"}) for each in run(PATIENTS, *texts).targets]
            assert found[::2] == found[1::2]


def test_the_table_of_group_metrics_agrees_with_their_definitions():
    defined = {name: (each.better, each.needs_labels) for name, each in group_metrics().items()}
    assert {name: (each.better, each.needs_labels) for name, each in GROUP_METRICS.items()} == defined


def test_standardized_differences_are_of_scores_or_else_of_predictions():
    frame = PATIENTS.assign(
        group=PATIENTS.group.mask(PATIENTS.index % 9 == 0), label=PATIENTS.label.mask(PATIENTS.index % 2 == 0)
    )
    targets = ["standardized_mean_difference<=0.2", "standardized_mean_difference(reference)>=-0.2"]
    for column, fields in (
        ("score", {"score": "score", "label": "label"}),
        ("chosen", {"prediction": "chosen"}),
        ("score", {"prediction": "score", "task": "regression"}),
    ):
        means = frame.groupby("group")[column].mean() / frame[column].std()
        result = evenhand.audit(frame, group="group", reference_group="a", target=targets, **fields)
        assert [each.value for each in result.targets] == pytest.approx([np.ptp(means), means.b - means.a])
        assert (result.verdict, "standard deviations" in summarise(result).headline) == ("fail", True)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from([5, 60, 900])), min_size=2, max_size=4), st.booleans())
def test_two_bounds_come_to_the_same_as_two_targets(groups, is_ratio):
    hits, sizes = [round(share * size) for share, size in groups], [size for _, size in groups]
    name, least, most = ("impact_ratio", 0.5, 2) if is_ratio else ("demographic_parity_difference", -0.3, 0.3)
    together = counted(hits, sizes, f"{least}<={name}(reference)<={most}").targets[0]
    apart = counted(hits, sizes, f"{name}(reference)>={least}", f"{name}(reference)<={most}")
    assert together.value in [each.value for each in apart.targets]
    if together.verdict == "pass":
        assert (apart.verdict, least <= together.low, together.high <= most) == ("pass", True, True)
    assert (together.verdict == "fail") == (apart.verdict == "fail")


def test_a_tiny_group_at_one_end_does_not_hide_a_sure_failure_at_the_other():
    (target,) = counted([500, 0, 700], [1000, 2, 1000], "0.8<=impact_ratio(reference)<=1.25").targets
    assert (target.verdict, target.value, target.highest, target.lowest) == ("fail", 1.4, ["2"], ["0"])


def test_the_headline_and_the_verdict_follow_the_reference():
    hits, sizes = [5000, 4200, 6000], [10_000] * 3
    assert counted(hits, sizes, "impact_ratio>=0.8").verdict == "fail"
    result = counted(hits, sizes, "impact_ratio(reference)>=0.8")
    assert (result.verdict, result.breakdowns[0].disparities["impact_ratio"].value) == ("pass", 0.7)
    assert summarise(result).headline.startswith("The selection rate for group = 1 is 0.840 times that for group = 0")


def test_a_ratio_to_the_reference_is_exact():
    target = parse_target("impact_ratio(reference)>=0.8") | {"rule": "point"}
    assert audit(with_hits([3, 3], [4, 5]), target, reference_group="0").verdict == "pass"


@pytest.mark.parametrize(
    ("text", "adverse"),
    [
        ("demographic_parity_difference(reference)<=0.05", False),
        ("impact_ratio(reference)<=1.25", False),
        ("equalized_odds_difference(reference)<=0.05", False),
        ("worst(selection_rate)<=0.9", False),
        ("worst(selection_rate)>=0.1", True),
        ("worst(observed_to_expected)>=0.8", False),
    ],
)
def test_a_bound_that_leaves_the_harmful_side_open_does_not_pass(text, adverse):
    frame = patients(halved=None if adverse else "b").query("group != 'c'")
    result = run(frame, text, adverse=adverse)
    assert (result.verdict, codes(result)) == ("inconclusive", ["bound_on_wrong_side"])


def test_an_open_side_is_no_doubt_where_nobody_is_beyond_it_or_another_target_closes_it():
    assert counted([6000, 5900], [10_000] * 2, "impact_ratio(reference)<=1.25").verdict == "pass"
    texts = "impact_ratio(reference)<=1.25", "impact_ratio(reference)>=0.5"
    assert counted([9000, 6000], [10_000] * 2, *texts).verdict == "pass"
    assert counted([6000, 4500], [10_000] * 2, texts[0], adverse=True).verdict == "pass"


def test_a_ratio_of_refusals_to_the_reference_cannot_hide_the_approvals():
    result = counted([8500, 9800], [10_000] * 2, "impact_ratio(reference)<=1.25", adverse=True)
    assert (result.verdict, codes(result)) == ("inconclusive", ["adverse_ratio"])


def test_a_reference_that_is_too_small_or_has_no_rows_cannot_pass():
    (target,) = counted([5, 500, 500], [10, 1000, 1000], "impact_ratio(reference)>=0.1", min_group_size=30).targets
    assert (target.verdict, target.reason) == ("inconclusive", 'the reference group "0" is under min_group_size')
    frame = PATIENTS[(PATIENTS.group != "a") | (PATIENTS.ward == "north")]
    reference = {"group": "a", "ward": "south"}
    result = evenhand.audit(
        frame, score="score", group=list(reference), reference_group=reference, target="impact_ratio(reference)>=0.01"
    )
    assert (result.verdict, result.targets[-1].reason) == (
        "inconclusive",
        'the reference group "a × south" has no rows',
    )


def test_a_reference_with_no_events_can_fail_a_ratio_and_never_passes_it():
    few, many = (counted([0, hits], [50_000] * 2, "impact_ratio(reference)<=2") for hits in (1, 60))
    assert (few.verdict, many.verdict, many.targets[0].value) == ("inconclusive", "fail", None)
    assert 2 < many.targets[0].low < 60
    assert "where it is 0, beyond the 2 allowed" in summarise(many).headline
    assert counted([0, 0], [500] * 2, "impact_ratio(reference)<=2").verdict == "inconclusive"


@pytest.mark.parametrize("text", ["ratio(mean_prediction)>=0.8", "ratio(mean_prediction, reference)>=0.8"])
def test_a_ratio_of_negative_means_is_null(text):
    values = np.repeat([-1.0, -10.0], 50) + np.linspace(0, 0.1, 100)
    outcomes = quantities_of(np.repeat([0, 1], 50), values, values)
    (target,) = audit(outcomes, parse_target(text), task="regression", reference_group="0").targets
    assert (target.value, target.verdict) == (None, "inconclusive")


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"metric": "gap", "max": 0.1}, 'needs "of"'),
        ({"metric": "impact_ratio", "of": "precision", "min": 0.8}, 'takes no "of"'),
        ({"metric": "ratio", "of": "precision", "max": 2}, 'give min 0.5, or "against"'),
        ({"metric": "ratio", "of": "mean_error", "min": 0.8}, "both sides of 0"),
        ({"metric": "worst", "of": "precision", "against": "reference", "min": 0.8}, 'takes no "against"'),
        ({"metric": "prediction_ratio", "against": "reference", "min": 0.8}, 'takes no "against"'),
        ({"metric": "gap", "of": "precision", "against": "reference", "max": 5}, "write 5% as 0.05"),
        ({"metric": "impact_ratio", "against": "reference", "min": 0.8}, "needs reference_group"),
    ],
)
def test_a_target_that_means_nothing_is_refused(target, message):
    with pytest.raises(ValidationError, match=message):
        spec_of(target)


def test_controls_curves_and_candidates_follow_the_target():
    frame = PATIENTS.assign(even=PATIENTS.groupby("group").score.rank(pct=True) - 0.1)
    two_sided = parse_target("0.8<=impact_ratio(reference)<=1.25")
    controlled = parse_target("gap(mean_score, reference)>=-0.01") | {"control_for": "ward"}
    result = evenhand.audit(
        frame, label="label", score="score", group="group", reference_group="a", target=[two_sided, controlled],
        compare=[{"name": "even", "score": "even"}],
    )  # fmt: skip
    adjusted = frame.groupby(["group", "ward"]).score.mean().unstack() @ frame.ward.value_counts(normalize=True)
    assert result.targets[1].value == pytest.approx(adjusted.b - adjusted.a)
    curve = result.threshold_curve
    for threshold, value in zip(curve.thresholds, curve.targets[0].values, strict=True):
        rates = (frame.score >= threshold).groupby(frame.group).mean()
        ratios = rates.drop("a") / rates.a
        assert value == pytest.approx(max(ratios, key=lambda ratio: max(ratio, 1 / max(ratio, 1e-9))), abs=1e-6)
    audited, even = result.comparison.models
    assert (audited.disparity.value, even.disparity.value) == (result.targets[0].value, pytest.approx(1, abs=0.01))
    assert even.disparity_change.high < 0
    assert "Each group over a, by group" in result.render()
    assert "impact_ratio(reference)[selection_rate]" in set(result.to_frame().metric)


def test_blank_groups_that_could_be_the_references_hold_back_a_pass():
    frame = pd.DataFrame({"group": np.repeat(["a", "b", None], [1000, 20_000, 600])})
    frame["chosen"] = np.r_[np.arange(21_000) % 5 < 2, np.ones(600)].astype(int)
    found = [
        evenhand.audit(
            frame, prediction="chosen", group="group", reference_group="a", target=f"impact_ratio(reference){bound}"
        )
        for bound in (">=0.8", "<=1.25")
    ]
    assert [(each.verdict, codes(each)) for each in found] == [("inconclusive", ["blank_groups"]), ("pass", [])]


def test_halved_scores_lead_the_summary_and_calibrated_ones_do_not():
    assert summarise(run(patients(halved="b"))).headline.startswith("The scores are too low for group b")
    assert "scores are too" not in summarise(run(PATIENTS)).headline


def test_no_threshold_is_advised_for_a_target_on_the_scores():
    result = evenhand.audit(
        patients(halved="b"), label="label", score="score", group="group", target="ratio(observed_to_expected)>=0.8"
    )
    assert summarise(result).next_steps[1] == "Check the data for group b. Then change the model, and audit it again."


@pytest.mark.parametrize("is_flipped", [False, True])
def test_bins_follow_the_scores_where_an_outcome_is_rare(is_flipped):
    random = np.random.default_rng(0)
    scores = random.uniform(0.001, 0.09, 40_000)
    labels = 1 * (random.random(len(scores)) < scores.mean())
    scores, labels = (1 - scores, 1 - labels) if is_flipped else (scores, labels)
    overall = audit(outcomes_of(0 * labels, labels, labels, scores=scores)).overall
    by_decile = pd.Series(labels - scores).groupby(pd.qcut(scores, 10), observed=True).mean()
    assert [each.n for each in overall.calibration_curve] == pytest.approx([4000] * 10, rel=0.06)
    assert overall.metrics["calibration_error"].value == pytest.approx(by_decile.abs().mean(), rel=0.02)


@pytest.mark.parametrize(
    "name",
    [
        "ratio to the reference, at one of two bounds",
        "gap to a reference of 40 rows",
        "observed to expected, about 100 positives",
        "gap in calibration error",
        "a large standardized difference",
    ],
)
def test_at_the_bound_few_targets_pass_or_fail(name):
    assert max(verdict_shares(CASES[name], 200, np.random.default_rng(1))) <= 0.08


def test_the_explanation_is_of_the_reference_and_the_deciding_group():
    inputs = PATIENTS[["score"]].assign(noise=np.random.default_rng(0).random(len(PATIENTS)))
    model = LogisticRegression().fit(inputs, PATIENTS.label)
    frame = PATIENTS.assign(noise=inputs.noise)
    for bound, verdict in ((0.9, "fail"), (0.2, "pass")):
        result = evenhand.audit(
            frame, model=model, label="label", group="group", reference_group="a", explain={"max_rows": 50},
            target=f"impact_ratio(reference)>={bound}",
        )  # fmt: skip
        assert (result.verdict, result.explanation.groups) == (verdict, ["a", "b"])


def test_stopping_early_waits_for_a_rare_reference():
    frame = pd.DataFrame({"group": np.repeat(["a", "b", "c"], [40, 10_000, 10_000])})
    frame["chosen"] = 1 * ((frame.index % 10 < 2) | (frame.group == "a"))
    fields = {"prediction": "chosen", "group": "group", "target": "impact_ratio(reference)>=0.8", "stop_early": True}
    rare = evenhand.audit(frame, reference_group="a", min_group_size=40, **fields)
    assert (rare.verdict, rare.rows.not_needed) == ("fail", 0)


@pytest.mark.parametrize(("bound", "verdict"), [(">=0.8", "inconclusive"), (">=0.3", "pass")])
def test_strata_that_lack_the_reference_hold_back_a_pass_that_they_could_undo(bound, verdict):
    frame = pd.DataFrame(
        {"group": np.repeat(["a", "b", "b"], [8000, 8000, 4000]), "ward": np.repeat(["n", "s"], [16_000, 4000])}
    )
    result = evenhand.audit(
        frame.assign(chosen=1 * (frame.index % 5 < 2)), prediction="chosen", group="group", reference_group="a",
        target=f"impact_ratio(reference){bound}", control_for="ward",
    )  # fmt: skip
    assert (result.verdict, codes(result)) == (verdict, ["strata_not_shared"] * (verdict != "pass"))
