"""What keeps the cost of many classes, groups and slices in proportion changes no figure."""

import cProfile
import itertools
import pstats
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand_engine.figures import disparities
from evenhand_engine.figures.disparities import GroupDisparity
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.statistics.estimates import Proportions
from evenhand_schemas.errors import InputError


def table(path, rows, classes=2, **columns):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=rows)
    guesses = np.where(random.random(rows) < 0.8, labels, random.integers(classes, size=rows))
    frame = pd.DataFrame({"group": random.integers(3, size=rows), "label": labels, "prediction": guesses} | columns)
    frame.to_csv(path, index=False)
    return frame


@given(st.integers(0, 10**6), st.sampled_from(["gap", "ratio", "lowest", "highest"]), st.sampled_from([3, 40, 5_000]))
def test_leaving_out_the_groups_that_cannot_set_a_bound_changes_no_bound(seed, comparison, largest):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, largest, 150)
    value, size = random.binomial(sizes, random.beta(2, 2, 150)) / sizes, sizes.astype(float)
    rates = Proportions(value=value, reason="", safe_size=size, estimated_size=size, freedom=size - 1)
    grouping = Grouping(["g"], [[str(at)] for at in range(150)], np.arange(150), sizes, sizes > 0)
    disparity = GroupDisparity(comparison, {"rate": rates}, grouping)
    found = disparity.bounds(0.05, 0.01)
    with mock.patch.object(disparities, "_MOST_GROUPS_ALL_PAIRED", 1_000):
        assert found == pytest.approx(disparity.bounds(0.05, 0.01), abs=1e-12)


def test_ten_times_the_classes_take_at_most_twelve_times_the_calls(run_audit, tmp_path):
    calls = []
    for classes in (120, 120, 1_200):
        frame = table(tmp_path / "t.csv", 4_000, classes)
        ("c" + frame.astype(str)).to_csv(tmp_path / "t.csv", index=False)
        with cProfile.Profile() as profile:
            assert len(run_audit(tmp_path / "t.csv").classes) > 0.9 * classes
        calls.append(pstats.Stats(profile).total_calls)
    assert calls[2] < 12 * calls[1]


def test_a_column_of_ids_is_no_label(run_audit, tmp_path):
    target = {"metric": "accuracy_gap", "max": 0.05}
    table(tmp_path / "t.csv", 4_000, label=np.arange(4_000))
    with pytest.raises(InputError, match='"label" has 4,000 different values, nearly one for each row'):
        run_audit(tmp_path / "t.csv", fairness_target=target)
    table(tmp_path / "t.csv", 4_000, label=np.arange(4_000) // 4)
    result = run_audit(tmp_path / "t.csv", fairness_target=target)
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == ("inconclusive", ["unknown_label"])


def test_slices_of_wide_columns_are_those_that_pandas_finds(run_audit, tmp_path):
    random = np.random.default_rng(1)
    columns = {name: np.minimum(random.zipf(1.3, 5_000), 900) for name in "abcd"}
    frame = table(tmp_path / "t.csv", 5_000, **columns)
    frame.loc[(frame.a == 2) & (frame.c == 1), "prediction"] = 1 - frame.label
    frame.to_csv(tmp_path / "t.csv", index=False)
    found = run_audit(tmp_path / "t.csv", slices={"columns": list(columns), "depth": 3}).slices
    chosen = [list(names) for depth in (1, 2, 3) for names in itertools.combinations(columns, depth)]
    assert found.searched == sum((frame.groupby(names).size() >= 30).sum() for names in chosen)
    worst = found.worst[0]
    assert (worst.attributes, worst.values, worst.estimate.value) == (["a", "c"], ["2", "1"], 0)
    assert worst.n == ((frame.a == 2) & (frame.c == 1)).sum()


def test_too_many_slices_are_refused(run_audit, tmp_path):
    columns = {f"c{number}": np.arange(12_000) % (200 + number) for number in range(12)}
    table(tmp_path / "t.csv", 12_000, **columns)
    with pytest.raises(InputError, match=r"slices to search, and the limit is 3,000,000\. .* raise slices\.min_size"):
        run_audit(tmp_path / "t.csv", slices={"columns": list(columns), "depth": 3, "min_size": 1})
