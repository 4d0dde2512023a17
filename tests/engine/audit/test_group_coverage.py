"""Small, seeded runs of the simulations in `benchmarks/group_coverage.py`."""

import numpy as np
import pytest

from benchmarks.group_coverage import CASES, coverage, estimated, overlapping, stratified

pytestmark = pytest.mark.slow

RUNS = 300
# Intervals that cover 95% of the time fall below this in one such simulation in a thousand.
LEAST = 0.95 - 3.1 * np.sqrt(0.95 * 0.05 / RUNS)


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_as_often_as_they_claim(case):
    assert min(coverage(CASES[case](), RUNS).values()) >= LEAST


@pytest.mark.parametrize("population", [lambda: stratified(4, 2_000), overlapping, lambda: estimated(2, 10_000)])
def test_in_ordinary_cases_a_gap_is_bounded_no_more_loosely_than_it_must_be(population):
    assert coverage(population(), RUNS)["demographic_parity_difference"] <= 0.99
