"""Baselines, slices and the Local Law 144 tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evenhand_engine.data.arrays import Categories
from evenhand_schemas.errors import InputError
from tests.engine.audit.tables import audit, outcomes_of, with_hits

DROP = {"metric": "group_accuracy_drop", "max": 0.03}


def against(before, after, target=DROP):
    return audit(after, target, baseline="earlier", earlier=audit(before))


def test_the_baseline_names_only_the_group_that_fell_by_more_than_noise():
    result = against(with_hits([1600, 1600, 1600], [2000] * 3), with_hits([1580, 1400, 1800], [2000] * 3))
    assert {(*change.values, change.metric) for change in result.baseline.worse} == {
        ("1", "accuracy"),
        ("1", "true_positive_rate"),
        ("1", "selection_rate"),
    }
    assert result.baseline.worse[0].change.value == pytest.approx(-0.1)
    assert (result.verdict, result.targets[0].value, result.targets[0].highest) == ("fail", 0.1, ["1"])


@pytest.mark.parametrize(("adverse", "group"), [(False, "0"), (True, "1")])
def test_with_no_labels_a_selection_rate_that_moved_the_wrong_way_is_worse(adverse, group):
    def selecting(*counts):
        return outcomes_of(np.arange(4000) // 2000, None, np.concatenate([np.arange(2000) < n for n in counts]))

    result = audit(selecting(56, 700), baseline="earlier", earlier=audit(selecting(170, 500)), adverse=adverse)
    assert [(*change.values, change.metric) for change in result.baseline.worse] == [(group, "selection_rate")]


def test_an_unchanged_model_passes_given_enough_rows():
    large, small = with_hits([4000, 3500], [5000] * 2), with_hits([40, 35], [50] * 2)
    (target,) = against(large, large).targets
    assert target.verdict == "pass"
    assert target.high == pytest.approx(1.645 * np.sqrt(2 * 0.7 * 0.3 / 5000), rel=0.02)
    assert against(small, small).verdict == "inconclusive"


def test_groups_are_matched_to_the_baseline_by_name_and_a_new_one_cannot_pass():
    before = outcomes_of(["Male"] * 9000 + ["Female"] * 9000, np.ones(18_000), np.arange(18_000) < 13_500)
    codes = np.concatenate([1 - before.dataset.attributes["group"].codes[:-1], [2]]).astype(np.int32)
    result = against(
        before,
        before._replace(
            dataset=replace(before.dataset, attributes={"group": Categories(("male", "FEMALE", "other"), codes)})
        ),
    )
    assert [change.before for change in result.baseline.changes if change.metric == "accuracy"] == [1, 0.5]
    assert (result.verdict, result.baseline.worse) == ("inconclusive", [])
    assert any("baseline has no other" in warning for warning in result.warnings)


def test_a_baseline_with_other_attributes_is_refused():
    earlier = audit(outcomes_of({"sex": "fm"}, "01", "01"), group_attribute="sex")
    with pytest.raises(InputError, match="grouped by sex"):
        audit(with_hits([1, 1], [2, 2]), baseline="earlier", earlier=earlier)


def table_with_a_weak_slice(seed, weak_accuracy):
    random = np.random.default_rng(seed)
    columns = {name: random.integers(0, 4, 3000) for name in ("group", "age", "city", "device")}
    weak = (columns["age"] == 1) & (columns["device"] == 2)
    return outcomes_of(columns, np.ones(3000), random.random(3000) < np.where(weak, weak_accuracy, 0.95)), weak


def test_the_search_finds_a_planted_slice():
    outcomes, weak = table_with_a_weak_slice(0, 0.6)
    found = audit(outcomes, slices={"columns": list(outcomes.dataset.attributes)}).slices
    worst = found.worst[0]
    assert (worst.attributes, worst.values, worst.n, worst.significant) == (
        ["age", "device"],
        ["1", "2"],
        weak.sum(),
        True,
    )
    assert worst.estimate.value == pytest.approx(outcomes.predictions.answers[weak].mean())
    assert found.searched == 4 * 4 + 6 * 16


def test_the_search_rarely_finds_what_is_not_there():
    tables = [table_with_a_weak_slice(seed, 0.95)[0] for seed in range(60)]
    searches = [audit(table, slices={"columns": list(table.dataset.attributes)}).slices for table in tables]
    assert np.mean([any(found.significant for found in search.worst) for search in searches]) <= 0.05


@pytest.mark.parametrize("exclude", [False, True])
def test_local_law_144_tables_match_a_group_by(exclude):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "sex": random.choice(["Female", "Male", ""], 1000, p=[0.5, 0.45, 0.05]),
            "race": random.choice(["Asian", "Black", "White", "Declined", "Two"], 1000, p=[0.2, 0.3, 0.4, 0.09, 0.01]),
            "score": random.integers(1, 11, 1000),
        }
    )
    frame.loc[frame.race == "Two", "score"] = 10
    frame["selection"], frame["scoring"] = frame.score >= 8, frame.score > frame.score.median()
    columns = {name: list(frame[name]) for name in ("sex", "race")}
    outcomes = outcomes_of(columns, None, frame.selection.to_numpy(), scores=frame.score)
    options = {"sex": "sex", "race": "race", "unknown": ["declined"], "exclude_under_2_percent": exclude}
    found = audit(outcomes, group_attribute="sex", local_law_144=options).local_law_144
    assert (len(found.tables), found.median_score) == (6, frame.score.median())
    assert "independent auditor" in found.notice
    for table in found.tables:
        known = frame[~frame[table.attributes].isin(["", "Declined"]).any(axis=1)]
        expected = known.groupby(table.attributes)[table.kind].agg(["size", "mean"])
        counted = expected["mean"].where((expected["size"] >= 20) | (not exclude))
        assert table.unknown == len(frame) - len(known)
        assert [category.applicants for category in table.categories] == list(expected["size"])
        assert [category.rate for category in table.categories] == pytest.approx(list(expected["mean"]))
        ratios = np.array([category.impact_ratio for category in table.categories], float)
        assert ratios == pytest.approx((counted / counted.max()).to_numpy(), nan_ok=True)


def test_local_law_144_has_tables_for_each_class(run_audit, tmp_path):
    frame = pd.DataFrame(
        np.random.default_rng(0).integers(3, size=(600, 4)), columns=["sex", "group", "label", "prediction"]
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    tables = run_audit(
        tmp_path / "t.csv", positive_label=2, local_law_144={"sex": "sex", "race": "group"}
    ).local_law_144.tables
    by_sex = {
        each.selected_class: [one.rate for one in each.categories] for each in tables if each.attributes == ["sex"]
    }
    expected = pd.crosstab(frame.sex, frame.prediction, normalize="index")
    assert (len(tables), by_sex) == (9, {str(name): pytest.approx(list(expected[name])) for name in range(3)})
