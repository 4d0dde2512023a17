import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand_report.figures import bare, exact, figure
from evenhand_report.names import name_order
from evenhand_report.plots import IntervalPlot, IntervalRow, Scale
from evenhand_schemas.results.estimate import Estimate

UNITS = st.sampled_from(["share", "points", "number"])


@pytest.mark.parametrize(
    ("value", "unit", "bound", "text"),
    [
        (0.79996, "number", 0.8, "0.79996"),
        (0.8, "number", 0.8, "0.800"),
        (0.03004, "points", 0.03, "3.004 points"),
        (-0.00001, "points", None, "0.0 points"),
        (None, "share", None, "n/a"),
    ],
)
def test_rounding_never_makes_a_miss_look_like_the_bound(value, unit, bound, text):
    assert figure(value, unit, bound) == text


def test_bounds_read_as_they_were_written():
    assert [exact(bound, "points") for bound in (0.01, 0.07, 0.125)] == ["1 point", "7 points", "12.5 points"]
    assert [bare(0.01, "points"), bare(0.07, "points"), bare(0.07, "share")] == ["1", "7", "7%"]


@given(st.lists(st.none() | st.floats(-1e12, 1e12, allow_subnormal=False), max_size=5), UNITS)
def test_an_axis_holds_its_values_with_a_few_distinct_ticks(values, unit):
    scale = Scale.over(values, unit)
    slack = 1e-6 * (scale.high - scale.low)
    assert all(scale.low - slack <= value <= scale.high + slack for value in values if value is not None)
    assert 2 <= len({text for _, text in scale.ticks}) == len(scale.ticks) <= 8


@pytest.mark.parametrize(("value", "band"), [(0.55, (0.8, None)), (0.3, (None, 0.1)), (0.9, (0.8, None))])
def test_a_target_has_room_to_be_shaded(value, band):
    start, end = IntervalPlot("", "number", [IntervalRow("", [Estimate(value=value)])], band=band).span(*band)
    assert end - start > 10


@given(st.integers(0, 10_000), st.floats(-1e-3, 1e-3), UNITS)
def test_a_figure_is_always_shown_on_its_own_side_of_the_bound(ten_thousandths, offset, unit):
    bound = ten_thousandths / 10_000
    value = round(bound + offset, 12)
    shown, limit = (
        Decimal(re.match(r"[-+.e\d]+", text)[0]) for text in (figure(value, unit, bound), exact(bound, unit))
    )
    assert (shown < limit, shown > limit) == (value < bound, value > bound)


@pytest.mark.parametrize(
    "names",
    [
        ["< 5", "5 to < 25", "25 to < 100", "≥ 100", "Unknown"],
        ["0-2", "3-9", "10-19", "more than 70"],
        ["Less than 25", "25 - 45", "Greater than 45"],
        ["(-inf, -9]", "(-9, -0.5]", "(-0.5, 9]", "(9, 10]"],
        ["$900", "$1,000", "$20,000"],
    ],
)
def test_bins_sort_by_value(names):
    backwards = names[::-1]
    assert sorted(backwards, key=lambda name: name_order([name])) == names
