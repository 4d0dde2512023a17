"""`select_top` and the curve over all thresholds, against pandas ranks and repeated audits."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from evenhand_schemas.errors import InputError

RATIO = {"metric": "impact_ratio", "min": 0.8}
SCORES = {"prediction": None, "score": "score"}


def candidates(seed=0, size=600, decimals=1):
    random = np.random.default_rng(seed)
    group, label = random.integers(3, size=size), random.integers(2, size=size)
    score = np.clip(random.normal(0.4 + 0.2 * label - 0.03 * group, 0.15), 0, 1).round(decimals)
    columns = {"group": group, "label": label, "score": score, "site": random.integers(3, size=size)}
    return pd.DataFrame(columns).assign(weight=random.uniform(0.5, 3, size), person=np.arange(size) // 3)


def chance_of_selection(scores, places):
    """Each row's chance, if ties were drawn by lot."""
    first, last = (scores.rank(method=method, ascending=False) for method in ("min", "max"))
    return ((places - first + 1) / (last - first + 1)).clip(0, 1)


def rates(result, metric="selection_rate"):
    return [group.metrics[metric].value for group in result.breakdowns[0].groups]


@pytest.mark.parametrize("decimals", [0, 1, 9])
@pytest.mark.parametrize(("top", "places"), [(1, 1), (100, 100), (0.07, 42), (0.3333, 199.98)])
@pytest.mark.parametrize("cluster", [None, "person"])
def test_rates_are_those_of_a_lottery_among_the_tied_rows(audit_frame, decimals, top, places, cluster):
    table = candidates(decimals=decimals)
    chance = chance_of_selection(table.score, places)
    result = audit_frame(table, SCORES | {"select_top": top, "cluster": cluster}, fairness_target=RATIO)
    assert rates(result) == pytest.approx(chance.groupby(table.group).mean().tolist())
    assert rates(result, "true_positive_rate") == pytest.approx(
        chance[table.label == 1].groupby(table.group).mean().tolist()
    )
    found, split = result.top_selection, chance[chance.between(1e-9, 1 - 1e-9)]
    assert (found.selected, found.tied_rows) == (pytest.approx(places), len(split))
    assert found.cut_off == table.score[chance > 0].min()
    assert found.tied_share == (pytest.approx(split.iloc[0]) if len(split) else None)
    assert result.overall.metrics["prediction_ratio"].value == pytest.approx(places / (600 - places))


def test_the_order_of_the_rows_does_not_break_a_tie(audit_frame):
    table = pd.DataFrame({"group": ["A"] * 50 + ["B"] * 50, "score": [700] * 99 + [300]})
    dataset = SCORES | {"label": None, "select_top": 33}
    result = audit_frame(table, dataset, positive_label="hired")
    assert rates(result) == pytest.approx([1 / 3, 0.98 / 3])
    assert "99 rows tie at that score, and each counts as 0.333 of a selection" in result.selection
    assert result.doubts == []


def test_a_share_is_of_the_weight_and_a_number_is_of_rows(audit_frame):
    table = candidates()
    by_share = audit_frame(table, SCORES | {"select_top": 0.25, "weight": "weight"})
    assert by_share.overall.metrics["selection_rate"].value == pytest.approx(0.25)
    by_number = audit_frame(table, SCORES | {"select_top": 150, "weight": "weight"})
    wanted = np.average(chance_of_selection(table.score, 150), weights=table.weight)
    assert by_number.overall.metrics["selection_rate"].value == pytest.approx(wanted)


def test_a_score_of_the_other_class_selects_from_the_bottom(audit_frame):
    table = candidates()
    risks = audit_frame(table.assign(score=-table.score), SCORES | {"select_top": 100, "score_of": 0})
    assert rates(risks) == rates(audit_frame(table, SCORES | {"select_top": 100}))
    assert "lowest scores" in risks.selection


@pytest.mark.parametrize(("top", "score"), [(600, None), (10_000, None), (100, 0.5)])
def test_a_selection_that_tells_nobody_apart_cannot_pass(audit_frame, top, score):
    table = candidates() if score is None else candidates().assign(score=score)
    result = audit_frame(table, SCORES | {"select_top": top}, fairness_target=RATIO | {"rule": "point"})
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == ("inconclusive", ["constant_prediction"])


def test_ties_are_shared_within_strata_and_slices(audit_frame):
    table = candidates()
    chance = chance_of_selection(table.score, 100)
    cells = chance.groupby([table.group, table.site]).mean()
    adjusted = cells.unstack() @ table.site.value_counts(normalize=True)
    slices = {"columns": ["group", "site"], "metric": "selection_rate", "top": 100}
    target = RATIO | {"control_for": "site"}
    result = audit_frame(table, SCORES | {"select_top": 100}, fairness_target=target, slices=slices)
    assert result.targets[0].value == pytest.approx(adjusted.min() / adjusted.max())
    assert min(found.estimate.value for found in result.slices.worst) == pytest.approx(cells.min())


def test_local_law_144_takes_whole_people_only(audit_frame):
    law, dataset = {"sex": "site", "race": "group"}, SCORES | {"select_top": 100}
    tables = audit_frame(candidates(decimals=9), dataset, local_law_144=law).local_law_144.tables
    assert sum(category.selected for category in tables[0].categories) == 100
    with pytest.raises(InputError, match="counts whole people"):
        audit_frame(candidates(), dataset, local_law_144=law)


@pytest.mark.parametrize(
    ("dataset", "spec", "message"),
    [
        ({"threshold": 0.7}, {}, "cannot go with prediction or threshold"),
        ({"prediction": "site"}, {}, "cannot go with prediction or threshold"),
        ({"select_top": 2.5}, {}, "write 2.5% as 0.025"),
        ({}, {"task": "regression"}, "select_top is for classification|regression"),
        (
            {"label": "site", "score": {"0": "score", "1": "weight", "2": "person"}},
            {"positive_label": 1},
            "two classes",
        ),
    ],
)
def test_what_cannot_go_with_a_top_selection_is_refused(audit_frame, dataset, spec, message):
    with pytest.raises((ValidationError, InputError), match=message):
        audit_frame(candidates(), SCORES | {"select_top": 10} | dataset, **spec)


CURVED = [
    RATIO,
    {"metric": "roc_auc_gap", "max": 0.1},
    {"metric": "equalized_odds_difference", "max": 0.1, "control_for": "site"},
    {"metric": "predictive_parity_difference", "max": 0.1},
    {"metric": "balanced_accuracy_gap", "max": 0.1},
    {"metric": "worst_group_accuracy", "min": 0.5},
    {"metric": "prediction_ratio", "min": 0.5},
]


@pytest.mark.parametrize(
    ("dataset", "spec"),
    [
        ({}, {}),
        ({"weight": "weight", "cluster": "person", "score_of": 0}, {}),
        ({}, {"group_attribute": "trait", "memberships": {"trait": ["odd", "early"]}}),
        ({}, {"group_attribute": "known", "group_probabilities": {"True": "p", "False": "q"}}),
    ],
)
def test_each_point_of_the_curve_is_the_audit_at_that_threshold(audit_frame, dataset, spec):
    table = candidates(decimals=2).assign(odd=lambda t: t.person % 2 == 1, early=lambda t: t.person < 120)
    table = table.assign(known=table.odd.where(table.index % 5 == 0), p=0.2 + 0.6 * table.odd, q=lambda t: 1 - t.p)
    curve = audit_frame(table, SCORES | dataset, fairness_target=CURVED, **spec).threshold_curve
    assert [each.target for each in curve.targets] == [0, 2, 3, 4, 5, 6]
    assert curve.thresholds == sorted(set(curve.thresholds))
    assert 30 < len(curve.thresholds) <= 50
    for at in (0, 2, curve.thresholds.index(curve.threshold), -2):
        again = audit_frame(
            table, SCORES | dataset | {"threshold": curve.thresholds[at]}, fairness_target=CURVED, **spec
        )
        wanted = [again.overall.metrics[name].value for name in ("accuracy", "selection_rate")]
        wanted += [again.targets[each.target].value for each in curve.targets]
        found = [curve.accuracy[at], curve.selection_rate[at], *(each.values[at] for each in curve.targets)]
        assert found == pytest.approx(wanted, abs=1e-6)


def test_the_curve_passes_through_the_audit_where_scores_have_single_precision(audit_frame):
    table = candidates().astype({"score": "float32"})
    result = audit_frame(table, SCORES | {"threshold": 0.7}, fairness_target=RATIO)
    curve = result.threshold_curve
    assert curve.targets[0].values[curve.thresholds.index(0.7)] == pytest.approx(result.targets[0].value, abs=1e-6)


def test_a_column_of_decisions_has_a_curve_but_no_threshold(audit_frame):
    table = candidates().assign(prediction=lambda t: (t.score > 0.6).astype(int))
    assert audit_frame(table, {"score": "score"}, fairness_target=RATIO).threshold_curve.threshold is None
    assert audit_frame(table, fairness_target=RATIO).threshold_curve is None
