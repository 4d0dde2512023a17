"""Every kind of target, limit and cost can be repaired. Each repair is measured outside Evenhand, on fresh rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from evenhand_schemas.errors import InputError
from tests.engine.table_models import Catboost, Forest, Lightgbm, Linear, Xgboost, borrowers


def people(count, seed):
    frame = borrowers(count, seed)
    random = np.random.default_rng(seed + 100)
    return frame.assign(
        a=1 * (frame.group == "A"),
        b=1 * (frame.group == "B"),
        clerk=1 * (frame.job == "clerk"),
        default=1 * (frame.quality < -1.6),
        visits=random.poisson(np.exp(frame.quality / 2 + 1)) * 1.0,
        # Only in group B does the noise matter.
        shifted=frame.quality + (1.5 * frame.noise + 0.5) * (frame.group == "B"),
        subtle=1 * (frame.quality + 1.5 * frame.noise * (frame.group == "B") > 0),
    )


TRAIN, TEST, FRESH = people(6000, 0), people(12_000, 1), people(40_000, 2)


@pytest.fixture(scope="module")
def boosted():
    return Lightgbm(TRAIN)


@pytest.fixture
def repair(run_repair, tmp_path):
    """Gives the result, and the fresh rows with the original's `before` and the repaired model's `score`."""

    def run(trained, target, label="label", threshold=None, method="correction", test=TEST, **spec):
        for name, frame in (("train", TRAIN), ("test", test)):
            frame.to_parquet(tmp_path / name)
        result, path = run_repair(
            model=trained.spec(tmp_path) | {"threshold": threshold},
            dataset={"uri": str(tmp_path / "train"), "label": label},
            evaluation_dataset={"uri": str(tmp_path / "test"), "label": label},
            method=method if isinstance(method, dict) else {"name": method},
            **{"group_attribute": "group", "fairness_target": target, "max_accuracy_drop": 0.08} | spec,
        )
        before, score = (
            trained.scores(model, FRESH).reshape(len(FRESH), -1)[:, -1] for model in (trained.model, trained.load(path))
        )
        return result, FRESH.assign(
            truth=FRESH[label], before=before, score=score, selected=score >= (threshold or 0.5)
        )

    return run


def gap(fresh, measure, column="selected"):
    return np.ptp([measure(rows.truth, rows[column]) for _, rows in fresh.groupby("group")])


def ratio(fresh):
    rates = fresh.groupby("group").selected.mean()
    return rates.min() / rates.max()


@pytest.mark.parametrize("method", ["correction", "samplation"])
@pytest.mark.parametrize(
    ("metric", "bound", "measure"),
    [
        ("false_positive_rate_difference", 0.04, lambda truth, selected: selected[truth == 0].mean()),
        ("predictive_parity_difference", 0.04, metrics.precision_score),
        ("equal_opportunity_difference", 0.05, metrics.recall_score),
    ],
)
@pytest.mark.slow
def test_gaps_in_rates(repair, boosted, metric, bound, measure, method):
    result, fresh = repair(boosted, {"metric": metric, "max": bound}, method=method)
    assert result.before.targets[0].value > bound
    assert (result.target_met, result.method) == (True, method)
    assert gap(fresh, measure) <= bound


@pytest.mark.parametrize(
    ("metric", "measure", "column"),
    [
        ("accuracy_gap", metrics.accuracy_score, "selected"),
        ("balanced_accuracy_gap", metrics.balanced_accuracy_score, "selected"),
        ("roc_auc_gap", metrics.roc_auc_score, "score"),
    ],
)
@pytest.mark.slow
def test_a_gap_in_quality_closes_by_lifting_the_group_that_was_learnt_badly(repair, metric, measure, column):
    result, fresh = repair(Lightgbm(TRAIN), {"metric": metric, "max": 0.05}, "subtle", method="auto")
    assert result.before.targets[0].value > 0.1
    assert (result.target_met, result.levelled_down) == (True, False)
    assert gap(fresh, measure, column) <= 0.05
    assert metrics.accuracy_score(fresh.truth, fresh.selected) > 0.79


def test_rates_are_repaired_within_strata(repair, boosted):
    result, fresh = repair(boosted, {"metric": "demographic_parity_difference", "max": 0.08, "control_for": "job"})
    job = fresh.job.fillna("none")
    standardised = fresh.groupby([fresh.group, job]).selected.mean().unstack() @ job.value_counts(normalize=True)
    assert result.before.targets[0].value > 0.2
    assert result.target_met
    assert 0.04 < np.ptp(standardised) <= 0.08


def test_groups_that_overlap(repair, boosted):
    target = {"metric": "impact_ratio", "min": 0.8}
    result, fresh = repair(boosted, target, group_attribute="kind", memberships={"kind": ["a", "b", "clerk"]})
    rates = [fresh.selected[fresh[name] == 1].mean() for name in ("a", "b", "clerk")]
    assert result.target_met
    assert 0.8 <= min(rates) / max(rates) < 0.88


def test_advisory_targets_and_other_breakdowns_are_left_alone(repair, boosted):
    targets = [
        {"metric": "impact_ratio", "min": 0.8, "breakdowns": ["group"]},
        {"metric": "impact_ratio", "min": 0.99, "advisory": True},
    ]
    result, fresh = repair(boosted, targets, group_attribute=["group", "clerk"])
    assert result.target_met
    assert 0.8 <= ratio(fresh) < 0.87
    assert {target.verdict for target in result.after.targets if target.advisory} == {"fail"}


def test_no_group_loses_more_accuracy_than_it_may(repair, boosted):
    def losses(fresh):
        right = fresh.assign(loss=1.0 * ((fresh.before > 0.5) == fresh.truth) - (fresh.selected == fresh.truth))
        return right.groupby("group").loss.mean()

    target, costs = {"metric": "impact_ratio", "min": 0.8}, {"false_positive": 1, "false_negative": 3}
    options = {"costs": costs, "max_selection_rate_change": 1}
    free = losses(repair(boosted, target, max_accuracy_drop=0.15, **options)[1])
    result, fresh = repair(boosted, [target, {"metric": "group_accuracy_drop", "max": 0.04}], **options)
    assert (result.target_met, result.before.targets[1].value) == (True, 0), result.reason
    assert losses(fresh).max() <= 0.04 < 0.06 < free.max()


def test_each_aim_buys_its_own_margin(repair, boosted):
    target = {"metric": "impact_ratio", "min": 0.8}
    met, passed, assured = (
        repair(boosted, target, method={"name": "correction"} | more)[0].after.targets[0]
        for more in ({"aim": "target_met"}, {}, {"assurance": 0.9})
    )
    assert (met.verdict, passed.verdict, assured.verdict) == ("inconclusive", "pass", "pass")
    assert (met.value, passed.low) == pytest.approx((0.805, 0.805), abs=0.005)
    # A fresh audit passes nine times in ten where the margin is √2 × 1.28 standard errors wider.
    error = (passed.value - passed.low) / 1.645
    assert assured.low == pytest.approx(0.803 + 2**0.5 * 1.28 * error, abs=0.006)


@pytest.mark.parametrize(
    ("options", "times"),
    [({"threshold": 0.2}, "4"), ({"threshold": 0.2, "costs": {"false_positive": 1, "false_negative": 9}}, "9")],
)
def test_a_rare_class_is_still_found(repair, options, times):
    target = {"metric": "demographic_parity_difference", "max": 0.06}
    limits = {"max_accuracy_drop": 0.2, "max_selection_rate_change": 1}
    result, fresh = repair(Lightgbm(TRAIN, label="default"), target, "default", **limits, **options)
    recall, before = (metrics.recall_score(fresh.truth, selected) for selected in (fresh.selected, fresh.before >= 0.2))
    assert result.target_met
    assert f'labelled "1" as {times} times as costly' in result.objective
    assert recall > before + (-0.12 if times == "4" else 0.01)


def test_a_model_with_class_weights_keeps_its_operating_point(repair):
    trained = Linear(TRAIN, label="default")
    trained.model[-1].set_params(class_weight="balanced")
    trained.model.fit(trained.prepare(TRAIN), TRAIN.default)
    result, fresh = repair(trained, {"metric": "demographic_parity_difference", "max": 0.1}, "default")
    assert "present cut-off" in result.objective
    assert metrics.recall_score(fresh.truth, fresh.selected) > 0.75


def test_the_selection_rate_and_the_mean_score_are_held_unless_the_spec_allows_more(repair, boosted):
    target, costs = {"metric": "impact_ratio", "min": 0.8}, {"false_positive": 1, "false_negative": 2}
    free, held = (repair(boosted, target, costs=costs, **more) for more in ({"max_selection_rate_change": 1}, {}))
    moves = [abs(fresh.selected.mean() - (fresh.before >= 0.5).mean()) for _, fresh in (free, held)]
    assert (held[0].outcome, held[0].provenance.spec["max_selection_rate_change"]) == ("pass", 0.02)
    assert moves[1] <= 0.02 < 0.05 < moves[0]
    assert held[1].score.mean() == pytest.approx(held[1].before.mean(), abs=0.02)


def test_a_limit_that_cannot_be_kept_leaves_the_target_missed_with_its_price(repair, boosted):
    result, fresh = repair(boosted, {"metric": "impact_ratio", "min": 0.9}, max_drop={"roc_auc": 0.005})
    assert not result.target_met
    assert "raise max_drop" in result.reason
    assert metrics.roc_auc_score(fresh.truth, fresh.before) - metrics.roc_auc_score(fresh.truth, fresh.score) <= 0.005
    assert result.after.targets[0].value > result.before.targets[0].value + 0.05
    result, _ = repair(boosted, {"metric": "impact_ratio", "min": 0.9}, max_accuracy_drop=0.005)
    assert 1.5 < float(result.reason.partition("Passing would cost about ")[2].split()[0]) < 2.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_drop": {"auc": 0.01}}, 'max_drop names "auc"'),
        ({"label": "grade", "costs": {"false_positive": 1, "false_negative": 2}}, "two classes"),
    ],
)
def test_a_limit_that_cannot_be_measured_is_refused(repair, options, message):
    with pytest.raises(InputError, match=message):
        repair(
            Lightgbm(TRAIN, label=options.get("label", "label")), {"metric": "accuracy_gap", "max": 0.001}, **options
        )


@pytest.mark.parametrize(
    ("library", "label", "settings", "method"),
    [
        (Lightgbm, "quality", {}, "samplation"),
        (Lightgbm, "visits", {"objective": "poisson"}, "correction"),
        (Xgboost, "quality", {}, "auto"),
        (Catboost, "quality", {}, "correction"),
        (Linear, "quality", {}, "samplation"),
        (Forest, "quality", {}, "correction"),
    ],
)
@pytest.mark.slow
def test_a_regressions_gap_in_mean_prediction(repair, library, label, settings, method):
    trained, bound = library(TRAIN, label=label, **settings), 0.4 if label == "quality" else 0.55
    result, fresh = repair(
        trained, {"metric": "mean_prediction_gap", "max": bound}, label, method=method, task="regression"
    )
    assert result.target_met
    assert gap(fresh, lambda _, score: score.mean(), "score") == pytest.approx(bound - 0.03, abs=0.06)
    moved = (fresh.score - fresh.before).groupby(fresh.group).mean().tolist()
    assert [group.mean_change for group in result.decision_changes] == pytest.approx(moved, abs=0.02)


@pytest.mark.parametrize("metric", ["mean_absolute_error_gap", "mean_error_gap"])
def test_a_regressions_gaps_in_error(repair, metric):
    result, fresh = repair(
        Lightgbm(TRAIN, label="quality"), {"metric": metric, "max": 0.15}, "shifted", task="regression"
    )
    measure = metrics.mean_absolute_error if "absolute" in metric else lambda truth, score: (score - truth).mean()
    assert result.target_met
    assert gap(fresh, measure, "score") <= 0.15 < 0.25 < gap(fresh, measure, "before")
    assert result.changes[0].after < result.changes[0].before


def test_the_result_shows_the_frontier_and_who_is_affected(repair, boosted):
    result, fresh = repair(boosted, {"metric": "impact_ratio", "min": 0.8})
    chosen = next(step for step in result.search if step.chosen)
    points = {step.alpha: (step.accuracy, step.targets[0].value) for step in result.frontier}
    assert points[0] == (result.search[0].accuracy, result.search[0].targets[0].value)
    assert points[1] == pytest.approx((chosen.accuracy, chosen.targets[0].value))
    assert points[1.5][0] < points[1][0] < points[0][0]
    was = fresh.before > 0.5
    shares = pd.DataFrame({"to": fresh.selected & ~was, "from": ~fresh.selected & was}).groupby(fresh.group).mean()
    found = [[group.to_positive / group.n, group.from_positive / group.n] for group in result.decision_changes]
    assert found == pytest.approx(shares.to_numpy(), abs=0.015)
    assert sum(group.n for group in result.decision_changes) == result.rows.verification


@pytest.mark.slow
def test_training_rows_steady_the_search_only_where_they_can_stand_in(repair, boosted):
    target = {"metric": "impact_ratio", "min": 0.8}
    test = TEST[:5000]
    rows = repair(boosted, target, test=test)[0].rows
    assert (rows.training, rows.training_in_search, rows.search, rows.verification) == (6000, 3000, 0, 5000)
    later = test.assign(merit=test.merit + 0.2)
    memorised = Lightgbm(TRAIN, n_estimators=150, learning_rate=0.5, min_child_samples=1, num_leaves=100)
    for result, _ in (repair(boosted, target, test=later), repair(memorised, target, test=test)):
        assert (result.rows.training_in_search, result.rows.search) == (0, pytest.approx(1667, abs=3))
