"""Policies: targets that many jobs share, and that no job can weaken."""

import json
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from evenhand_schemas.base import Document, Label, Name, PositiveLabel, Spec, as_list, folded
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import name_key
from evenhand_schemas.specs.allowances import Allowances, datasets_of, first_not_allowed, part_of
from evenhand_schemas.specs.dataset import Bins, GroupMap
from evenhand_schemas.specs.targets import FairnessTarget, lacking_a_reference, usual_breakdowns

_NAME = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
_GROUPINGS = ("bins", "memberships", "group_map")
_LONGEST_SHOWN = 300
PolicyName = Annotated[str, StringConstraints(pattern=f"^{_NAME}$")]
PolicyReference = Annotated[str, StringConstraints(pattern=f"^{_NAME}(@[1-9][0-9]{{0,8}})?$")]
VersionReference = Annotated[str, StringConstraints(pattern=f"^{_NAME}@[1-9][0-9]{{0,8}}$")]


class PolicyTerms(Spec):
    """The fields of a spec that a policy can set."""

    fairness_target: FairnessTarget | Annotated[list[FairnessTarget], Field(max_length=20)] | None = None

    min_group_size: int = Field(default=1, ge=1)
    """Smaller groups are left out of the verdict. A spec may lower this, and not raise it."""

    accept: list[Name] = Field(default_factory=list, max_length=50)
    """The only doubts that may be accepted."""

    group_attribute: Name | Annotated[list[Name], Field(min_length=1, max_length=6)] | None = None
    """Attributes that every job must be judged on. A spec may add others."""

    bins: dict[Name, Bins] = Field(default_factory=dict, max_length=50)
    """The bins of numeric attributes. A spec cannot change them, or bin an attribute that the policy names."""

    memberships: dict[Name, Name | Annotated[list[Name], Field(min_length=1, max_length=200)]] = Field(
        default_factory=dict, max_length=20
    )
    """The columns of attributes whose groups overlap. A spec cannot change them, or redefine a named attribute."""

    group_map: dict[Name, GroupMap] = Field(default_factory=dict, max_length=50)
    """The groups to merge. A spec cannot change these, and merges others only as `allow` lets it."""

    positive_label: PositiveLabel | None = None
    """The selected outcome, where every job must use the same one."""

    adverse: bool = False
    """Whether that outcome is one that people do not want. A spec cannot turn this off."""

    reference_group: Label | dict[Name, Label] | None = None
    """The group that targets with `against` compare with. A spec may add one only for an attribute that it adds."""


class UnderPolicy(PolicyTerms):
    """The part of a job's spec that names a policy, and that could weaken it."""

    policy: PolicyReference


class ModelTerms(Spec):
    """What a policy demands of a model."""

    prohibited_inputs: list[Name] = Field(default_factory=list, max_length=200)
    """The same as the policy's own `prohibited_inputs`, in the place where a spec has it."""


class PolicySpec(PolicyTerms):
    """Store targets and their options as the next version of a policy. Earlier versions stay as they are."""

    fairness_target: FairnessTarget | Annotated[list[FairnessTarget], Field(min_length=1, max_length=20)]
    """The targets that every job under this policy is judged on."""

    description: str = Field(default="", max_length=5_000, pattern=r"^[^\x00]*$")
    """Why the policy exists, or what this version changes."""

    allow: Allowances = Field(default_factory=Allowances)
    """The maps, filters and weights that a spec may use. By default it may use none."""

    prohibited_inputs: list[Name] = Field(default_factory=list, max_length=200, examples=[["sex", "race"]])
    """Columns that no model may read. A spec may add others."""

    model: ModelTerms = Field(default_factory=ModelTerms)

    @property
    def prohibited(self) -> list[str]:
        return list(dict.fromkeys([*self.prohibited_inputs, *self.model.prohibited_inputs]))

    @model_validator(mode="after")
    def _fixes_its_references(self) -> Self:
        """A spec that chose the reference group could choose the one that is worst off."""
        attributes, reference = as_list(self.group_attribute), self.reference_group
        if len(attributes) > 1 and not isinstance(reference, dict | None):
            raise ValueError("reference_group must map attributes to values, since there are several")
        for target in (target for target in as_list(self.fairness_target) if target.against):
            judged = [name for names in target.breakdowns or attributes for name in as_list(names)]
            lacking = set(lacking_a_reference(judged, reference)) - set(target.controls)
            if lacking or reference in (None, {}):
                which = f' for "{min(lacking)}"' if lacking else ""
                raise ValueError(
                    f"{target.measure} needs the policy's own reference_group{which}, so no spec can choose it"
                )
        return self


class PolicyVersion(Document):
    """One version of a policy."""

    name: str = Field(examples=["lending"])
    """The policy's name."""

    version: int | None
    """Versions count from 1. It is null for a policy that was read from a file."""

    @classmethod
    def parse(cls, reference: str) -> "PolicyVersion":
        name, _, version = reference.partition("@")
        return cls(name=name, version=int(version) if version else None)

    @property
    def reference(self) -> str:
        return self.name if self.version is None else f"{self.name}@{self.version}"


class Policy(PolicyVersion):
    """A stored version of a policy."""

    spec: PolicySpec
    """What it demands."""

    created_at: datetime
    """When this version was stored."""

    created_by: str | None = None
    """The id of the API key that stored it."""

    retired_at: datetime | None = None
    """When it was retired. No new spec can name a retired version."""

    retired_by: str | None = None
    """The id of the API key that retired it."""

    def refuse_if_retired(self) -> None:
        if self.retired_at is not None:
            detail = f'"{self.reference}" was retired on {self.retired_at:%Y-%m-%d}; name a version that is in use'
            raise WeakensPolicyError("policy", detail)


class WeakensPolicyError(InputError):
    def __init__(self, field: str, detail: str) -> None:
        super().__init__(f"{field}: {detail}")
        self.field, self.detail = field, detail


def apply_policy(document: dict[str, Any], asked: PolicyTerms, policy: PolicySpec, reference: str) -> dict[str, Any]:
    """Write a policy into a spec's document, whose own terms are `asked`. Doing it twice changes nothing."""
    named = f'the policy "{reference}"'
    _refuse_weakening(asked, policy, named)
    _refuse_unlisted(document, policy, named)
    _refuse_sets_by_outcome(document, named)
    fixed, stated = policy.model_dump(mode="json", exclude_unset=True), as_list(policy.fairness_target)
    demanded = [_with_every_breakdown(target, policy, asked) for target in stated]
    targets = [*demanded, *(target for target in as_list(asked.fairness_target) if target not in (*stated, *demanded))]
    merged = {
        name: value for name, value in fixed.items() if name in PolicyTerms.model_fields and value is not None
    } | document
    merged |= {"policy": reference, "policy_targets": len(demanded)}
    merged["fairness_target"] = [target.model_dump(mode="json", exclude_unset=True) for target in targets]
    if policy.accept:
        merged["accept"] = policy.accept
    if policy.positive_label is not None:
        merged["positive_label"] = policy.positive_label
    if policy.adverse:
        merged["adverse"] = True
    if policy.reference_group is not None:
        merged["reference_group"] = _reference_group(asked, policy, named)
    for field in _GROUPINGS:
        if fixed.get(field):
            merged[field] = document.get(field, {}) | fixed[field]
    return _with_prohibited_inputs(merged, policy, named) if policy.prohibited else merged


def _reference_group(asked: PolicyTerms, policy: PolicySpec, named: str) -> Label | dict[str, Label] | None:
    """Give the policy's reference groups, with the spec's own for any further attribute."""
    attributes = as_list(asked.group_attribute or policy.group_attribute)

    def by_attribute(reference: Label | dict[str, Label] | None, names: list[str]) -> dict[str, Label]:
        return (
            {} if reference is None else reference if isinstance(reference, dict) else dict.fromkeys(names, reference)
        )

    fixed = by_attribute(policy.reference_group, as_list(policy.group_attribute) or attributes)
    own, added = by_attribute(asked.reference_group, attributes), {}
    keys = {name_key(name): value for name, value in fixed.items()}
    for name, value in own.items():
        if name_key(name) not in keys:
            added[name] = value
        elif name_key(value) != name_key(keys[name_key(name)]):
            raise WeakensPolicyError("reference_group", f'{named} sets it to "{keys[name_key(name)]}" for "{name}"')
    return fixed | added or policy.reference_group


def _with_prohibited_inputs(document: dict[str, Any], policy: PolicySpec, named: str) -> dict[str, Any]:
    attributes = folded(list(map(str, as_list(document.get("group_attribute")))))
    read = [name for name in policy.prohibited if name.casefold() in attributes]
    if read and part_of(document, "method").get("per_group"):
        raise WeakensPolicyError("method.per_group", f'the rule would read "{read[0]}", which {named} prohibits')
    if document.get("model") is None and not policy.allow.no_model:
        detail = f"{named} prohibits some inputs, and a table of answers cannot show what was read. Give the model"
        raise WeakensPolicyError("model", f'{detail}, or ask the policy\'s owner to add "allow": {{"no_model": true}}')
    own = (model := part_of(document, "model")).get("prohibited_inputs", [])
    if not model or not isinstance(own, list):
        return document
    prohibited = [*policy.prohibited, *(name for name in own if name not in policy.prohibited)]
    return document | {"model": model | {"prohibited_inputs": prohibited}}


def _refuse_unlisted(document: dict[str, Any], policy: PolicySpec, named: str) -> None:
    own = {name: each for name, each in part_of(document, "group_map").items() if each != policy.group_map.get(name)}
    if (use := first_not_allowed(document | {"group_map": own}, policy.allow, policy.positive_label)) is None:
        return
    listed = json.dumps([use.value], ensure_ascii=False)
    is_flag = Allowances.model_fields[use.allowance].annotation is bool
    allowance = f'"allow": {{"{use.allowance}": {"true" if is_flag or len(listed) > _LONGEST_SHOWN else listed}}}'
    detail = f"{named} does not allow this, because {use.risk}. Its owner can allow it with {allowance}"
    raise WeakensPolicyError(use.field, detail)


def _refuse_sets_by_outcome(document: dict[str, Any], named: str) -> None:
    """Rows that are paired by their decision never differ in it."""
    for place, dataset in datasets_of(document).items():
        answers = [*as_list(dataset.get("prediction")), *as_list(dataset.get("score"))]
        if set(map(name_key, answers)) & set(map(name_key, as_list(dataset.get("pair_by")))):
            raise WeakensPolicyError(f"{place}.pair_by", f"under {named}, it cannot name a prediction or a score")


def _with_every_breakdown(target: FairnessTarget, policy: PolicySpec, asked: PolicyTerms) -> FairnessTarget:
    """A spec's further attribute adds breakdowns to those that the policy alone would judge, and replaces none."""
    own = usual_breakdowns(as_list(asked.group_attribute or policy.group_attribute))
    required = usual_breakdowns(as_list(policy.group_attribute))
    lost = [names for names in required if names and folded(names) not in map(folded, own)]
    if target.breakdowns or target.info.is_overall or not lost:
        return target
    # No two groups of an attribute share a stratum of that same attribute.
    kept = [names for names in sorted([*own, *lost], key=len) if not folded(names) & folded(target.controls)]
    return target.model_copy(update={"breakdowns": kept}) if kept else target


def _refuse_weakening(asked: PolicyTerms, policy: PolicySpec, named: str) -> None:
    for demanded in as_list(policy.fairness_target):
        for target in as_list(asked.fairness_target):
            if target not in as_list(policy.fairness_target) and (way := _how_looser(target, demanded)):
                raise WeakensPolicyError("fairness_target", f"this {target.measure} has {way} than that of {named}")
    if asked.min_group_size > policy.min_group_size:
        raise WeakensPolicyError("min_group_size", f"{named} allows at most {policy.min_group_size}")
    if others := [code for code in asked.accept if code not in policy.accept]:
        raise WeakensPolicyError("accept", f'{named} does not accept the doubt "{others[0]}"')
    required = {name.casefold(): name for name in as_list(policy.group_attribute)}
    judged = {name.casefold() for name in as_list(asked.group_attribute)}
    if judged and (missing := sorted(required.keys() - judged)):
        raise WeakensPolicyError("group_attribute", f'{named} also needs "{required[missing[0]]}"')
    controls = folded([name for target in as_list(policy.fairness_target) for name in target.controls])
    decided = {*required, *controls, *(name.casefold() for field in _GROUPINGS for name in getattr(policy, field))}
    for field in _GROUPINGS:
        fixed = {name.casefold(): grouping for name, grouping in getattr(policy, field).items()}
        for name, grouping in getattr(asked, field).items():
            if name.casefold() in decided and grouping != fixed.get(name.casefold()):
                raise WeakensPolicyError(field, f'{named} decides how "{name}" is grouped')
    selected = {frozenset(map(name_key, as_list(each.positive_label))) for each in (asked, policy)}
    if len(selected - {frozenset()}) > 1:
        raise WeakensPolicyError("positive_label", f'{named} sets it to "{policy.positive_label}"')


def _question(target: FairnessTarget) -> tuple[object, ...]:
    """A short form asks the same as its long one."""
    info = target.info
    return info.meaning, info.group_metrics, target.controls


def _how_looser(target: FairnessTarget, demanded: FairnessTarget) -> str | None:
    """The policy's target is judged whatever a spec adds. A looser copy is refused, since its author expects more."""
    if target.advisory or demanded.advisory or _question(target) != _question(demanded):
        return None
    if demanded.breakdowns and target.breakdowns != demanded.breakdowns:
        return None
    ways = {
        "a lower min": target.min is not None and demanded.min is not None and target.min < demanded.min,
        "a higher max": target.max is not None and demanded.max is not None and target.max > demanded.max,
        "a lower confidence": target.confidence < demanded.confidence,
        "a looser rule": (target.rule, demanded.rule) == ("point", "interval"),
    }
    return next((way for way, is_so in ways.items() if is_so), None)
