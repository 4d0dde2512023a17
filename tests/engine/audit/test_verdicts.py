import itertools
import re

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from benchmarks.verdicts import simulate
from evenhand_engine.figures.disparities import GroupDisparity
from evenhand_engine.sample.groups import group_by
from evenhand_engine.statistics.estimates import Proportions
from evenhand_report.sections.advice import rows_needed
from evenhand_schemas.specs.targets import FairnessTarget
from tests.engine.audit.tables import audit, outcomes_of, with_hits

PARITY = {"metric": "demographic_parity_difference", "max": 0.1}


@pytest.mark.parametrize(
    ("scenario", "verdict", "least", "most"),
    [
        ("fair, 2 × 200", "fail", 0, 0.05),
        ("fair, 7 × 200", "fail", 0, 0.05),
        ("fair, 14 × 100", "fail", 0, 0.05),
        ("gap 0.051, 2 × 200", "pass", 0, 0.05),
        ("gap 0.15, 7 × 1,000", "fail", 0.9, 1),
        ("fair, 7 × 5,000", "pass", 0.55, 1),
    ],
)
@pytest.mark.slow
def test_simulated_error_rates(scenario, verdict, least, most):
    assert least <= simulate(scenario, 150)[verdict] <= most


@pytest.mark.parametrize(
    ("kind", "rates", "sizes"),
    [
        ("gap", (0.8, 0.75), (150, 150)),
        ("gap", (0.99, 0.94), (400, 60)),
        ("gap", (0.995, 0.99), (1000, 8)),
        ("ratio", (0.5, 0.4), (100, 100)),
        ("ratio", (0.1, 0.08), (300, 80)),
    ],
)
def test_each_bound_misses_at_most_5_percent_summed_over_every_outcome(kind, rates, sizes):
    truth = rates[0] - rates[1] if kind == "gap" else rates[1] / rates[0]
    grouping, size = group_by(with_hits([0, 0], sizes).dataset, ["group"]), np.array(sizes, float)
    chances = np.outer(*(stats.binom.pmf(np.arange(n + 1), n, rate) for rate, n in zip(rates, sizes, strict=True)))
    likely = chances > 1e-5
    missed = np.full(2, chances[~likely].sum())
    for hits in np.argwhere(likely):
        shares = Proportions(value=hits / size, reason="", safe_size=size, estimated_size=size, freedom=size - 1)
        low, high = GroupDisparity(kind, {"rate": shares}, grouping).bounds(0.05, 0.05)
        missed += chances[*hits] * np.array([low > truth, high < truth])
    assert missed.max() <= 0.05


def test_few_rows_are_inconclusive_and_a_hundred_times_as_many_fail():
    few = audit(with_hits([2, 1], [3, 3]), PARITY)
    assert (few.verdict, few.targets[0].value) == ("inconclusive", 1 / 3)
    assert audit(with_hits([200, 100], [300, 300]), PARITY).verdict == "fail"


@pytest.mark.parametrize(
    ("hits", "sizes", "target", "verdict"),
    [
        ([3, 3], [5, 4], {"metric": "impact_ratio", "min": 0.8}, "pass"),
        ([3, 3], [5, 4], {"metric": "impact_ratio", "min": 0.8000000000000002}, "fail"),
        ([8, 7], [10, 10], {"metric": "accuracy_gap", "max": 0.1}, "pass"),
        ([8, 7], [10, 10], {"metric": "worst_group_accuracy", "min": 0.7}, "pass"),
        ([2, 1], [5, 5], {"metric": "prediction_ratio", "min": 1, "shares": {"0": 0.7, "1": 0.3}}, "pass"),
    ],
)
def test_bounds_are_inclusive_and_exact(hits, sizes, target, verdict):
    assert audit(with_hits(hits, sizes), target | {"rule": "point"}).verdict == verdict


def test_a_tie_holds_with_fractional_weights():
    outcomes = with_hits([3, 3], [5, 4], weights=np.full(9, 0.1))
    assert audit(outcomes, {"metric": "impact_ratio", "min": 0.8, "rule": "point"}).verdict == "pass"


def test_more_targets_widen_only_the_end_that_could_fail_the_job():
    outcomes, ratio = with_hits([700, 550], [1000, 1000]), {"metric": "impact_ratio", "min": 0.7}
    gap_alone, ratio_alone = audit(outcomes, PARITY).targets + audit(outcomes, ratio).targets
    result = audit(outcomes, [PARITY, ratio])
    gap, ratio = result.targets
    assert (gap.high, ratio.low) == (gap_alone.high, ratio_alone.low)
    assert gap.low < gap_alone.low
    assert ratio.high > ratio_alone.high
    assert (ratio.verdict, result.verdict) == ("pass", gap.verdict)


@pytest.mark.parametrize(("hits", "verdict"), [([5000, 10, 5100], "pass"), ([5000, 6, 5100], "fail")])
def test_the_rows_asked_for_decide_and_half_of_them_do_not(hits, verdict):
    sizes = [10_000, 20, 10_000]
    (target,) = audit(with_hits(hits, sizes), PARITY).targets
    (needed,) = target.rows_needed
    assert needed.group == ["1"]
    assert target.advice.endswith(f"a {verdict}.")
    for share, expected in ((1, verdict), (0.5, "inconclusive")):
        times = np.array([1, int(np.ceil(1 + share * needed.rows / 20)), 1])
        assert audit(with_hits(hits * times, sizes * times), PARITY).verdict == expected


def with_added(rates, sizes, added=0):
    """Each group's count of hits is rounded, so its rate stays as near as it can."""
    sizes = np.array(sizes) + added
    return with_hits(np.round(np.array(rates) * sizes).astype(int), sizes)


def advised(result, groups):
    (advice,) = rows_needed(result)
    added = np.zeros(groups, int)
    for rows, group in re.findall(r"([\d,]+) more rows of (?:group = )?(\d+)", advice):
        added[int(group)] = int(rows.replace(",", ""))
    return added, re.search(r"make this a (\w+)", advice)[1]


def test_a_failure_is_shown_by_the_cheapest_pair():
    rates, sizes = [0.6, 0.47, *[0.55] * 4, 0.48], [3000, 1500, *[100] * 5]
    added, verdict = advised(audit(with_added(rates, sizes), PARITY), 7)
    assert verdict == audit(with_added(rates, sizes, added), PARITY).verdict == "fail"
    assert not added[2:].any()
    for pair, share in itertools.product([(0, 1), (0, 6)], [0, 0.25, 0.5, 0.75, 1]):
        fewer = np.zeros(7, int)
        fewer[[*pair]] = 0.7 * added.sum() * np.array([share, 1 - share])
        assert audit(with_added(rates, sizes, fewer), PARITY).verdict == "inconclusive"


def test_one_failing_target_decides_the_job_and_a_pass_needs_every_target():
    rates, sizes = [0.6, 0.45], [400, 400]
    result = audit(with_added(rates, sizes), targets := [PARITY, {"metric": "impact_ratio", "min": 0.74}])
    added, verdict = advised(result, 2)
    assert verdict == audit(with_added(rates, sizes, added), targets).verdict == "fail"
    assert 10 * added.sum() < sum(need.rows for need in result.targets[1].rows_needed)

    rates, sizes = [0.6, 0.5, 0.6], [5000, 300, 60]
    targets = [PARITY | {"max": 0.16}, {"metric": "worst_group_accuracy", "min": 0.48}]
    result = audit(with_added(rates, sizes), targets)
    added, verdict = advised(result, 3)
    assert verdict == audit(with_added(rates, sizes, added), targets).verdict == "pass"
    for target in result.targets:
        alone = np.zeros(3, int)
        alone[[int(need.group[0]) for need in target.rows_needed]] = [need.rows for need in target.rows_needed]
        assert audit(with_added(rates, sizes, alone), targets).verdict == "inconclusive"


@pytest.mark.parametrize("seed", range(12))
def test_adding_the_advised_rows_gives_the_advised_verdict(seed):
    random = np.random.default_rng(seed)
    targets = [PARITY | {"max": 0.125}, {"metric": "impact_ratio", "min": 0.76}]
    while True:
        rates, sizes = random.choice([0.45, 0.5, 0.55, 0.6], 4), 20 * random.integers(1, 40, 4)
        if (result := audit(with_added(rates, sizes), targets)).verdict == "inconclusive":
            break
    added, verdict = advised(result, 4)
    # Whole twenties keep each rate exactly as it is.
    assert audit(with_added(rates, sizes, -(-added // 20) * 20), targets).verdict == verdict


def test_min_group_size_leaves_a_group_out_of_the_verdict_openly():
    outcomes = with_hits([2500, 2500, 0], [5000, 5000, 20])
    assert audit(outcomes, PARITY).verdict == "fail"
    result = audit(outcomes, PARITY, min_group_size=21)
    assert result.verdict == "pass"
    assert [group.judged for group in result.breakdowns[0].groups] == [True, True, False]
    assert any("min_group_size" in warning and warning.endswith(": 2.") for warning in result.warnings)
    assert audit(outcomes, PARITY, min_group_size=5001).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("options", "ratio"),
    [
        ({}, 10 / 60),
        ({"shares": "labels"}, (10 / 20) / (60 / 40)),
        ({"shares": {"a": 6, "B": 3, "c": 1}}, 1),
        ({"class_groups": {"a": "first", "b": "rest", "c": "rest"}}, 40 / 60),
    ],
)
def test_prediction_ratio(options, ratio):
    labels, predictions = "a" * 40 + "b" * 40 + "c" * 20, "a" * 60 + "b" * 30 + "c" * 10
    outcomes = outcomes_of("xy" * 50, labels, predictions, classes="abc", positive=None)
    result = audit(outcomes, {"metric": "prediction_ratio", "min": 0.9} | options)
    assert result.targets[0].value == pytest.approx(ratio)
    assert any("equal shares" in warning for warning in result.warnings) == ("shares" not in options)


def test_a_class_that_is_never_predicted_fails_the_prediction_ratio():
    (target,) = audit(with_hits([0, 0], [50, 50]), {"metric": "prediction_ratio", "min": 0.5}).targets
    assert (target.value, target.verdict, target.lowest) == (0, "fail", ["1"])


@pytest.mark.parametrize("bounds", [{"max": 5}, {"min": 0.5, "max": 0.1}, {}, {"max": 0.1, "shares": "labels"}])
def test_a_target_that_makes_no_sense_is_refused(bounds):
    with pytest.raises(ValidationError):
        FairnessTarget(metric="accuracy_gap", **bounds)


@pytest.mark.parametrize("target", [PARITY, {"metric": "impact_ratio", "min": 0.8}])
def test_a_failure_rests_on_the_pair_that_is_surely_apart_and_not_on_a_tiny_group(target):
    (found,) = audit(with_hits([600, 300, 0], [1000, 1000, 3]), target).targets
    pair = found.deciding_pair
    assert (found.verdict, found.lowest, pair.highest, pair.lowest) == ("fail", ["2"], ["0"], ["1"])
    assert (
        (pair.value, pair.low) == (0.3, found.low) if "max" in target else (pair.value, pair.high) == (0.5, found.high)
    )
    assert pair.low < pair.value < pair.high


def test_an_open_verdict_rests_on_the_pair_that_could_be_furthest_apart():
    (found,) = audit(with_hits([5000, 5100, 5], [10_000, 10_000, 10]), PARITY).targets
    assert (found.verdict, found.deciding_pair.lowest) == ("inconclusive", ["2"])
    assert found.deciding_pair.high == found.high
