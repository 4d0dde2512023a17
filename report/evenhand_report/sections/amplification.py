"""Shows whether training the groups together widens their gap, in an audit or in one setting of a study."""

from evenhand_report.blocks import Block, Cell, Section, Table
from evenhand_report.figures import counted, figure, interval
from evenhand_report.plots import MOST_SERIES, Axis, Chart, IntervalPlot, IntervalRow, Point, Series
from evenhand_schemas.results.amplification import Amplification, Difficulty, Factor
from evenhand_schemas.results.estimate import Estimate

K_CAPTION = "The dashed line is k = 1. Above 1, joint training widens gaps. Bars are 95% intervals."


def effect_of(k: Estimate) -> str:
    """What training the groups together does to their gap, as far as the interval of k shows it."""
    if k.low is not None and k.low > 1:
        return "widens"
    return "narrows" if k.high is not None and k.high < 1 else "no clear effect"


def effect_sentence(k: Estimate, *bounds: float | None) -> str:
    if k.value is None:
        reason = (k.reason or "").removesuffix(".")
        return f"These runs cannot tell whether training the groups together widens their gap: {reason}."
    ends = interval(k, "number", 1, *bounds)
    size = f"the amplification factor k is {figure(k.value, 'number', 1, *bounds)}{f' ({ends})' * bool(ends)}"
    if effect_of(k) == "no clear effect":
        return (
            f"There is no evidence that training the groups together widens their gap: {size}, and 1 means no change."
        )
    return f"Training the groups together {effect_of(k)} their gap: {size}."


def _pair_series(name: str, factor: Factor) -> Series:
    points = [
        Point(x.value, y.value, (x.low, x.high), (y.low, y.high), " minus ".join(pair.groups))
        for pair in factor.pairs
        if (x := pair.estimated).value is not None and (y := pair.observed).value is not None
    ]
    return Series(name, points, line=False)


def disparity_charts(factors: list[tuple[str, Factor]]) -> list[Block]:
    return [
        Chart(
            "Estimated against observed disparity",
            Axis("Gap when trained apart (points)", "points", (0,)),
            Axis("Gap when trained together (points)", "points"),
            [_pair_series(name, factor) for name, factor in factors[start : start + MOST_SERIES]],
            "Each mark is a pair of groups. The dashed line is k = 1: a gap further from 0 than the line is amplified.",
            diagonal=True,
        )
        for start in range(0, len(factors), MOST_SERIES)
    ]


def accuracy_table(difficulty: Difficulty, title: str = "Accuracy of models trained apart and together") -> Table:
    rows = [
        [
            Cell(group.group),
            Cell(group.effect),
            Cell.of(group.isolated_accuracy, "share"),
            Cell.of(group.joint_accuracy, "share"),
            Cell.of(group.excess, "points"),
        ]
        for group in difficulty.groups
    ]
    note = "Excess: how much joint training changed the group's lead over the mean of the others."
    return Table(title, ["Group", "Effect", "Trained apart", "Trained together", "Excess"], rows, 2, [note])


def _training_charts(difficulty: Difficulty) -> list[Block]:
    charts: list[Block] = []
    factor = [
        Point(point.step, point.k.value, y_range=(point.k.low, point.k.high))
        for point in difficulty.curve
        if point.k.value is not None
    ]
    if len(factor) > 1:
        steps = Axis("Training step", whole=True)
        charts.append(
            Chart("k during training", steps, Axis("k"), [Series("", factor)], K_CAPTION, reference_lines=[1])
        )
    if len(difficulty.curve) > 1 and len(difficulty.groups) <= MOST_SERIES:
        series = [
            Series(group.group, [Point(point.step, point.joint_test[index]) for point in difficulty.curve])
            for index, group in enumerate(difficulty.groups)
        ]
        axes = Axis("Training step", whole=True), Axis("Test accuracy", "share")
        charts.append(Chart("Accuracy during joint training", *axes, series))
    return charts


def amplification_blocks(difficulty: Difficulty) -> list[Block]:
    factors: list[tuple[str, Factor]] = [("trained on all rows", difficulty)]
    factors += [("size-matched control", difficulty.size_matched)] if difficulty.size_matched else []
    rows = [IntervalRow(g.group, [g.isolated_accuracy, g.joint_accuracy], g.effect) for g in difficulty.groups]
    return [
        *disparity_charts(factors),
        IntervalPlot("Accuracy by group", "share", rows, "Bars are 95% intervals.", ("apart", "together")),
        *_training_charts(difficulty),
        accuracy_table(difficulty),
    ]


def amplification_section(amplification: Amplification) -> Section:
    trained = "whole networks" if amplification.mode == "full" else "linear heads on frozen features"
    intro = f"These figures come from {counted(amplification.runs, 'run')} of {trained}."
    return Section("Why the gap is there", amplification_blocks(amplification), intro)
