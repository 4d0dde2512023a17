"""Copies of training rows are told from rows that are equal by chance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand_engine.repair.rows.copies import find_copies


def columns(random, size, values):
    """Three columns of skewed codes. The fewer the values, the more rows are equal by chance."""
    return [np.floor(values * random.random(size) ** 2) for _ in range(3)]


@given(st.integers(0, 10_000), st.sampled_from([2, 8, 25, 80, 10**6]), st.integers(30, 6000), st.integers(30, 6000))
def test_independent_tables_are_never_copies(seed, values, training, evaluation):
    random = np.random.default_rng(seed)
    found = find_copies(columns(random, training, values), columns(random, evaluation, values))
    assert (found.certain.sum(), found.unidentified) == (0, 0)


@given(st.integers(0, 10_000), st.sampled_from([4, 25, 80, 10**6]))
def test_a_shuffled_copy_is_always_found(seed, values):
    random = np.random.default_rng(seed)
    training, order = columns(random, 3000, values), random.permutation(3000)
    found = find_copies(training, [each[order].astype(np.float32) for each in training])
    assert found.certain.all() or found.unidentified == 3000


def test_copies_among_rows_that_often_match_by_chance_are_counted():
    random = np.random.default_rng(0)
    training, fresh = columns(random, 20_000, 60), columns(random, 4000, 60)
    found = find_copies(training, [np.append(new, old[:1000]) for new, old in zip(fresh, training, strict=True)])
    assert not found.certain.any()
    assert 800 < found.unidentified < 1200


def test_a_training_table_that_repeats_its_own_rows_hides_no_copies():
    training = columns(np.random.default_rng(0), 2000, 10**6)
    assert find_copies([np.tile(each, 2) for each in training], [each[:1000] for each in training]).certain.all()


@pytest.mark.parametrize(
    "alter",
    [
        lambda table: [each.round(1) for each in table],
        lambda table: [table[0] + 1, *table[1:]],
        lambda table: [*(np.trunc(each) for each in table[:-1]), table[-1]],
    ],
    ids=["rounded", "one column moved", "all but one truncated"],
)
def test_copies_that_were_altered_are_counted_and_new_rows_are_not(alter):
    training, fresh = map(list, np.random.default_rng(0).normal(size=(2, 4, 6000)))
    assert find_copies(training, alter(training)).unidentified > 4000
    assert find_copies(training, alter(fresh)).unidentified == 0
