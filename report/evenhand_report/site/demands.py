"""Targets and policies in words, and the harms that a person can choose a target by."""

from collections.abc import Iterator
from dataclasses import dataclass

from evenhand_report.figures import exact
from evenhand_report.glossary import heading, term
from evenhand_report.names import in_words, joined
from evenhand_schemas.base import as_list
from evenhand_schemas.measures import measure_name
from evenhand_schemas.specs.policy import PolicySpec
from evenhand_schemas.specs.targets import FairnessTarget


@dataclass(frozen=True)
class Harm:
    words: str
    metric: str
    side: str
    usual: str
    """The bound that the form starts with, in the unit that it is shown in."""

    of: str | None = None
    is_for_classes: bool = True

    @property
    def name(self) -> str:
        return f"{self.metric}_{self.of}" if self.of else self.metric

    @property
    def question(self) -> dict[str, str]:
        return {"metric": self.metric} | ({"of": self.of} if self.of else {})

    @property
    def scale(self) -> int:
        return 1 if term(self._measure).unit == "number" else 100

    @property
    def bound_label(self) -> str:
        unit = {"points": " in points", "share": " in percent"}.get(term(self._measure).unit, "")
        return f"{heading(self._measure)}{unit}, at {'least' if self.side == 'min' else 'most'}"

    @property
    def _measure(self) -> str:
        return measure_name(self.metric, self.of, None)


HARMS = [
    Harm("One group is selected less often than another", "impact_ratio", "min", "0.8"),
    Harm("People who qualify are missed more often in one group", "equal_opportunity_difference", "max", "5"),
    Harm("People are wrongly flagged more often in one group", "false_positive_rate_difference", "max", "5"),
    Harm("Either of those mistakes falls more on one group", "equalized_odds_difference", "max", "5"),
    Harm("A selection is right less often for one group", "predictive_parity_difference", "max", "5"),
    Harm("The model is wrong more often for one group", "accuracy_gap", "max", "3"),
    Harm("The model is too poor for some group", "worst_group_accuracy", "min", "80"),
    Harm(
        "A predicted quantity is further off for one group", "mean_absolute_error_gap", "max", "", is_for_classes=False
    ),
    Harm("One group is shown lower in a ranking", "ratio", "min", "0.9", of="exposure", is_for_classes=False),
    Harm("One group's speech is transcribed worse", "word_error_rate_gap", "max", "5", is_for_classes=False),
]


def target_in_words(target: FairnessTarget) -> str:
    info, ends = target.info, (("at least", target.min), ("at most", target.max))
    bounds = " and ".join(f"{words} {exact(end, info.unit)}" for words, end in ends if end is not None)
    scope = [
        target.breakdowns and f"by {in_words([joined(as_list(names)) for names in target.breakdowns])}",
        target.labels and f"for {in_words(target.labels)}",
        target.controls and f"among rows alike in {in_words(target.controls)}",
    ]
    sureness = "as estimated" if target.rule == "point" else f"with {exact(target.confidence, 'share')} confidence"
    subject = " ".join([f"The {info.title}", *(part for part in scope if part)])
    advisory = " This is advice, and does not decide the verdict." * target.advisory
    return f"{subject} must be {bounds}, {sureness}. It is {info.meaning[0].lower()}{info.meaning[1:]}{advisory}"


def value_in_words(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {value_in_words(item)}" for name, item in value.items())
    return ", ".join(map(value_in_words, value)) if isinstance(value, list) else str(value)


def demands_in_words(policy: PolicySpec) -> Iterator[str]:
    yield from map(target_in_words, as_list(policy.fairness_target))
    given = policy.model_dump(mode="json", exclude_defaults=True)
    given["prohibited"] = policy.prohibited or None
    sentences = {
        "group_attribute": "Every job must compare the groups of {}.",
        "reference_group": "The reference group is {}.",
        "positive_label": "The selected outcome is {}.",
        "adverse": "The selected outcome is one that people do not want.",
        "bins": "Numbers are cut into groups at {}.",
        "memberships": "Overlapping groups come from these columns. {}.",
        "group_map": "These groups are merged. {}.",
        "min_group_size": "Groups of fewer than {} rows are left out of the verdict.",
        "prohibited": "No model may read {}.",
        "accept": "These doubts do not hold back a pass: {}.",
    }
    yield from (
        text.format(value_in_words(given[name])) for name, text in sentences.items() if given.get(name) is not None
    )
    if not policy.accept:
        yield "No doubt may be accepted."
    for name, values in given.get("allow", {}).items():
        if name == "no_model":
            yield "A job may audit a table of answers, although that cannot show what a model read."
        else:
            yield f"A job may set {name} to {'any value' if values is True else value_in_words(values)}."
    yield f"A job may use no {'other ' * bool(given.get('allow'))}filter, weight or map that changes who is counted."
