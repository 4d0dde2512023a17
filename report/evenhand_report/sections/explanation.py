"""Which inputs make the gap, and which of them reveal the group."""

from evenhand_report.blocks import Block, Cell, Section, Table
from evenhand_report.figures import figure, interval
from evenhand_report.names import group_in_prose, in_words
from evenhand_report.plots import IntervalPlot, IntervalRow
from evenhand_schemas.features.explanation import Explanation, FeatureContribution

_MOST_NAMED = 3
_MOST_PLOTTED = 12
_PROXY_STRENGTH = "Proxy strength is how well an input alone tells the two groups apart, as an AUC. 0.5 is chance."


def _groups(explanation: Explanation) -> list[str]:
    return [group_in_prose([explanation.attribute], [group]) for group in explanation.groups]


def _is_surely_positive(explanation: Explanation) -> bool:
    return (explanation.gap.low or 0) > 0


def main_inputs(explanation: Explanation) -> list[FeatureContribution]:
    """The inputs that most surely widen the gap. It is empty where the gap may be chance."""
    sure = [feature for feature in explanation.features if (feature.contribution.low or 0) > 0]
    return sure[:_MOST_NAMED] if _is_surely_positive(explanation) else []


def _share(explanation: Explanation, feature: FeatureContribution) -> str:
    if not _is_surely_positive(explanation) or feature.contribution.value is None:
        return ""
    return f"{feature.contribution.value / (explanation.gap.value or 1):z.0%}"


def _strongest_first(features: list[FeatureContribution]) -> list[FeatureContribution]:
    return sorted(features, key=lambda feature: -(feature.proxy_strength.value or 0))


def explanation_sentence(explanation: Explanation) -> str:
    highest, lowest = _groups(explanation)
    gap = f"gap in the model's output between {highest} and {lowest}"
    if inputs := main_inputs(explanation):
        parts = in_words([f"{feature.name} ({_share(explanation, feature)})" for feature in inputs])
        found = f"The largest part{'s' * (len(inputs) > 1)} of the {gap}: {parts}."
    elif _is_surely_positive(explanation):
        found = f"No single input surely widens the {gap}."
    else:
        found = f"These rows show no sure {gap}."
    proxies = [feature.name for feature in _strongest_first(explanation.features) if feature.is_proxy]
    if not proxies:
        return f"{found} No single input is a proxy for {explanation.attribute}."
    if len(proxies) > _MOST_NAMED + 1:
        proxies[_MOST_NAMED:] = [f"{len(proxies) - _MOST_NAMED} more"]
    return f"{found} Proxies, which reveal {explanation.attribute} to the model: {in_words(proxies)}."


def _plots(explanation: Explanation) -> list[Block]:
    features, (highest, lowest) = explanation.features, _groups(explanation)
    largest = sorted(features, key=lambda feature: -abs(feature.contribution.value or 0))[:_MOST_PLOTTED]
    cut = f" These are the {len(largest)} largest of {len(features):,}." * (len(largest) < len(features))
    parts = [
        IntervalRow(each.name, [each.contribution], "proxy" * each.is_proxy) for each in features if each in largest
    ]
    strengths = [
        IntervalRow(each.name, [each.proxy_strength], "proxy" * each.is_proxy)
        for each in _strongest_first(features)[:_MOST_PLOTTED]
    ]
    sides = f"Right of the dashed line, an input raises {highest} above {lowest}. Bars are 95% intervals.{cut}"
    return [
        IntervalPlot("Each input's part in the gap", "number", parts, sides, reference_line=0),
        IntervalPlot("Proxy strength", "number", strengths, _PROXY_STRENGTH + cut, reference_line=0.5),
    ]


def explanation_section(explanation: Explanation) -> Section:
    highest, lowest = _groups(explanation)
    rows = [
        [
            Cell(feature.name),
            Cell.of(feature.contribution, "number"),
            Cell(_share(explanation, feature)),
            Cell.of(feature.proxy_strength, "number"),
            Cell("yes" if feature.is_proxy else "no"),
        ]
        for feature in explanation.features
    ]
    header = ["Input", "Contribution", "Share of the gap", "Proxy strength", "Proxy"]
    caveat = (
        "This describes the model, and not the causes in the world. If you drop an input and train again, "
        "a proxy may take its place."
    )
    ends = interval(explanation.gap, "number")
    intro = (
        f"The mean {explanation.scale} is {figure(explanation.gap.value, 'number')} higher for {highest} than for "
        f"{lowest}{f' (confidence interval {ends})' * bool(ends)}. The contributions add up to that gap. They are "
        f"Shapley values, {'estimated by sampling' if explanation.method == 'sampled' else 'computed from the trees'}."
    )
    table = Table("Every input, with 95% intervals", header, rows, notes=[_PROXY_STRENGTH, caveat])
    return Section("Why there is a gap", [*_plots(explanation), table], intro)
