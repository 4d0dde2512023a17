"""The settings that can change who is selected or counted. Under a policy, a spec uses only those that it lists."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import Field

from evenhand_schemas.base import Label, Name, PositiveLabel, Share, Spec, as_list
from evenhand_schemas.features.pairs import Swap
from evenhand_schemas.names import is_number, name_key

Value = TypeVar("Value")
Listed = Annotated[list[Value], Field(max_length=200)]

USUAL_LABELLED_SHARE = 0.5
# These words are never used to choose the selected outcome. They only send the choice to the policy's owner.
_MEANS_NO = re.compile(r"n|no|not\b.*|den(y|ied|ial)|reject(ed|ion)?|declined?|refus(ed?|al)|fail(ed)?|bad|negative")
_AROUND_COMPARISON = re.compile(r"\s*([=<>!]+)\s*")

_SELECTED, _COUNTED = "it can change who is selected", "it can change who is counted"
_LABELLED, _GROUPED = "it can change which predictions count as right", "it can change who is compared with whom"
_OF_A_DATASET = {
    "prediction_map": _SELECTED,
    "label_map": _LABELLED,
    "label_threshold": _LABELLED,
    "weight": _COUNTED,
    "count": _COUNTED,
}


class Allowances(Spec):
    """Each field lists the values that a spec may give that setting. `true` allows any value."""

    filter: Listed[Name] | bool = Field(default=False, examples=[["split == test"]])
    """The conditions that a spec may choose from."""

    unknown: Listed[Label] | bool = False
    """The values that may stand for a blank label or prediction."""

    weight: Listed[Name] | bool = False
    """Columns of weights."""

    count: Listed[Name] | bool = False
    """Columns that count people."""

    on_bad_row: Listed[Name] | bool = Field(default=False, examples=[["skip"]])
    """Ways to treat a bad row, other than to fail."""

    label_map: Listed[dict[Name, Label]] | bool = False
    """Whole maps of labels."""

    label_threshold: Listed[float] | bool = False
    """Thresholds for labels that are shares."""

    prediction_map: Listed[dict[Name, Label]] | bool = False
    """Whole maps of predictions."""

    score: Listed[dict[Name, Name]] | bool = False
    """Whole maps from each class to its column of scores."""

    score_of: Listed[Label] | bool = False
    """Classes, other than the selected one, that a table's or a model's score may be for."""

    positive_label: Listed[PositiveLabel] | bool = False
    """Where the policy sets none: numbers other than 1, words that mean no, and whole lists."""

    classes: Listed[list[Label]] | bool = False
    """Lists for `model.classes` that are numbers out of order, or words that no labels can check."""

    offset: Listed[Name] | bool = False
    """Columns that may be added to a model's margin."""

    swap: Listed[Swap] | bool = False
    """Swaps that choose their own terms or values."""

    group_probabilities: Listed[dict[Name, Name]] | bool = False
    """Whole maps from each group to its column of probabilities."""

    group_map: Listed[dict[Name, dict[Name, list[Label]]]] | bool = False
    """Merged groups, with each entry for one attribute that the policy does not name."""

    bisg: bool = False
    """Whether groups may be estimated from surnames and places."""

    situation_groups: Listed[dict[Name, Name | list[Name]]] | bool = False
    """Whole values of `situation.groups`."""

    min_labelled_share: Listed[Share] | bool = False
    """For a monitor: shares below the default."""

    no_model: bool = False
    """Whether a job may have no model, although `prohibited_inputs` cannot be checked without one."""


class Use(NamedTuple):
    """One value in a spec that needs an allowance."""

    field: str
    allowance: str
    value: Any
    risk: str


def first_not_allowed(
    document: dict[str, Any], allowances: Allowances, positive_label: PositiveLabel | None
) -> Use | None:
    """`positive_label` is the policy's. The document has not been validated yet, so any part may have any type."""
    allowed = allowances.model_dump(mode="json", exclude_none=True)
    for use in _uses(document, positive_label):
        listed = allowed[use.allowance]
        if listed is not True and _meaning(use.value) not in map(_meaning, listed or []):
            return use
    return None


def part_of(document: dict[str, Any], name: str) -> dict[str, Any]:
    return part if isinstance(part := document.get(name), dict) else {}


def datasets_of(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """A repair's training rows count too, since they decide which rows are left to verify it."""
    own = {name: part_of(document, name) for name in ("dataset", "evaluation_dataset")}
    return own | {"method.dataset": part_of(part_of(document, "method"), "dataset")}


def _uses(document: dict[str, Any], positive_label: PositiveLabel | None) -> Iterator[Use]:
    chosen, model, datasets = document.get("positive_label"), part_of(document, "model"), datasets_of(document)
    if positive_label is None and chosen is not None and _is_unusual_outcome(chosen):
        yield Use("positive_label", "positive_label", chosen, _SELECTED)
    selected = next(each for each in (positive_label, chosen, 1) if each is not None)
    models = {"model": model, "model.judge": part_of(model, "judge")}
    for place, part in (datasets | models).items():
        if part.get("score_of") is not None and _meaning([part["score_of"]]) != _meaning(as_list(selected)):
            yield Use(f"{place}.score_of", "score_of", part["score_of"], _SELECTED)
    for place, dataset in datasets.items():
        yield from _uses_in_dataset(place, dataset)
    for place, part in models.items():
        if _could_swap_classes(part, document):
            yield Use(f"{place}.classes", "classes", part["classes"], _SELECTED)
    if model.get("offset") is not None:
        yield Use("model.offset", "offset", model["offset"], _SELECTED)
    if document.get("group_probabilities"):
        yield Use("group_probabilities", "group_probabilities", document["group_probabilities"], _GROUPED)
    for name, merged in part_of(document, "group_map").items():
        yield Use("group_map", "group_map", {name: merged}, _GROUPED)
    if document.get("bisg"):
        yield Use("bisg", "bisg", True, _GROUPED)
    if groups := part_of(document, "situation").get("groups"):
        yield Use("situation.groups", "situation_groups", groups, _GROUPED)
    share = document.get("min_labelled_share")
    if is_number(share) and float(name_key(share)) < USUAL_LABELLED_SHARE:
        yield Use("min_labelled_share", "min_labelled_share", share, _COUNTED)


def _uses_in_dataset(place: str, dataset: dict[str, Any]) -> Iterator[Use]:
    def use(name: str, value: Any, risk: str) -> Use:
        return Use(f"{place}.{name}", name, value, risk)

    for name, risk in _OF_A_DATASET.items():
        if dataset.get(name) not in (None, {}):
            yield use(name, dataset[name], risk)
    for name in ("filter", "unknown"):
        yield from (use(name, value, _COUNTED) for value in as_list(dataset.get(name)))
    if dataset.get("on_bad_row") == "skip":
        yield use("on_bad_row", "skip", _COUNTED)
    if scores := part_of(dataset, "score"):
        yield use("score", scores, _SELECTED)
    if (swap := part_of(dataset, "swap")).get("terms") or swap.get("values"):
        yield use("swap", swap, _GROUPED)


def _is_unusual_outcome(label: object) -> bool:
    if isinstance(label, list):
        return len(label) > 1 or any(map(_is_unusual_outcome, label))
    return name_key(label) != "1" if is_number(label) else _MEANS_NO.fullmatch(name_key(label)) is not None


def _could_swap_classes(model: dict[str, Any], document: dict[str, Any]) -> bool:
    """Many models need their classes named. Labels show whether words are in the wrong order, by a doubt."""
    # A prompt's classes are its answers, and their order means nothing.
    if not isinstance(classes := model.get("classes"), list) or model.get("prompt"):
        return False
    if all(map(is_number, classes)):
        numbers = [float(name_key(each)) for each in classes]
        return numbers != sorted(numbers)
    measured = part_of(document, "evaluation_dataset") or part_of(document, "dataset")
    return bool(document.get("labels_pending")) or not (measured.get("label") or measured.get("label_from_folder"))


def _meaning(value: Any) -> Any:
    """Two values are the same where the engine reads them alike."""
    if isinstance(value, dict):
        return sorted((name_key(key), repr(_meaning(item))) for key, item in value.items() if item is not None)
    if isinstance(value, list):
        return [_meaning(item) for item in value]
    return _AROUND_COMPARISON.sub(r"\1", name_key(value))
