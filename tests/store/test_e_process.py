import statistics
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.monitored_metrics import AUDITED_CASES, alarm_share
from benchmarks.monitors import first_alarm
from evenhand_store.monitors.e_process import Comparison, Count, EProcess, likeliest_start

SHARES = st.floats(0, 1)
TARGETS = st.one_of(
    st.builds(Comparison, st.just("a"), st.just("b"), st.just(1), st.floats(0, 0.99)),
    st.builds(Comparison, st.just("a"), st.just("b"), st.floats(0.01, 1), st.just(0)),
    st.builds(Comparison, st.none(), st.just("b"), st.just(0), st.floats(-1, -0.01)),
    st.builds(Comparison, st.just("a"), st.just("b"), st.just(1), st.floats(-0.99, 0)),
    st.builds(Comparison, st.just("a"), st.just("b"), st.floats(1, 4), st.just(0)),
    st.builds(Comparison, st.just("a"), st.none(), st.just(1), st.floats(0, 0.99)),
)


@given(TARGETS, st.integers(1, 12), st.integers(1, 12), SHARES, SHARES, SHARES, st.sampled_from([0, 0, 0.01, 0.3]))
def test_an_e_values_exact_mean_is_at_most_one_wherever_the_target_is_met(target, a, b, high, was_a, was_b, room):
    high = min(high, (target.bound + bool(target.low)) / (target.scale or 1)) if target.high else high
    low = min(max(target.scale * high - target.bound, 0) + room, 1)
    process = EProcess(recent={"a": Count(50 * was_a, 50), "b": Count(50 * was_b, 50)})
    values = [
        [process.log_e_values(target, {"a": Count(i, a), "b": Count(j, b)}) for j in range(b + 1)] for i in range(a + 1)
    ]
    chances = stats.binom.pmf(range(a + 1), a, round(high, 12)), stats.binom.pmf(range(b + 1), b, round(low, 12))
    assert np.einsum("i,j,ijk->k", *chances, np.exp(values)).max() <= 1 + 1e-8


@pytest.mark.slow
@pytest.mark.parametrize(("rates", "rows"), [([0.5, 0.45], [1000, 1000]), ([0.06, 0.01], [20, 500])])
def test_at_the_bound_few_monitors_ever_raise_an_alarm(rates, rows):
    random = np.random.default_rng(0)
    assert sum(first_alarm(lambda _: rates, rows, 300, random) is not None for _ in range(200)) <= 10


def test_rows_that_are_tested_apart_again_and_again_raise_few_false_alarms():
    comparison, random, alarms = Comparison("a", "b", 1, 0.05), np.random.default_rng(0), 0
    for hits in random.binomial(1000, [0.5, 0.45], (200, 2)).tolist():
        process, counts = EProcess(), {"a": Count(hits[0], 1000), "b": Count(hits[1], 1000)}
        process.add(counts, [comparison])
        alarms += any(process.add_apart(counts, [comparison]).breached([comparison], 0.05) for _ in range(20))
    assert alarms <= 10


def test_a_jump_is_found_within_three_batches():
    random = np.random.default_rng(0)
    found = [first_alarm(lambda at: [0.5, 0.35 if at > 25 else 0.48], [1000] * 2, 40, random) for _ in range(50)]
    assert min(found) > 25
    assert statistics.median(found) <= 28


def test_the_start_of_a_change_is_found_with_the_counts_since():
    history = [{"a": Count(500, 1000), "b": Count(hits, 1000)} for hits in (380, 400, 390, 480, 470, 490)]
    place, since = likeliest_start(Comparison("a", "b", 1, 0.05), history)
    assert (place, since) == (2, {"a": Count(1500, 3000), "b": Count(1170, 3000)})


@pytest.mark.parametrize("groups", [2, 12])
def test_all_comparisons_and_batches_together_start_with_less_than_the_whole_chance_of_error(groups, monkeypatch):
    """With no evidence either way, the sums are the shares themselves. Ville's inequality needs them below 1."""
    monkeypatch.setattr(EProcess, "log_e_values", lambda *_: [0.0] * 6)
    process, names = EProcess(), list(map(str, range(groups)))
    for _ in range(300):
        process.add(dict.fromkeys(names, Count(1, 2)), [Comparison(*pair, 1, 0.05) for pair in permutations(names, 2)])
    assert 0.8 < sum(map(sum, process.sums.values())) < 1


@pytest.mark.slow
@pytest.mark.parametrize("case", AUDITED_CASES)
def test_alarms_on_means_strata_and_rankings_are_seldom_false_and_find_a_real_excess(case):
    random = np.random.default_rng(0)
    assert alarm_share(case, 100, 100, random, audits=600) <= 0.05
    assert alarm_share(case, 20, 100, random, audits=100, bound_scale=0.1) >= 0.9


@pytest.mark.slow
def test_small_batches_raise_few_false_alarms_on_a_calibration_error_that_noise_inflates():
    assert alarm_share("worst calibration error", 100, 100, np.random.default_rng(0), audits=150) <= 0.05
