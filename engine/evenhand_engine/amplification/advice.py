"""What to do about a gap, given why it is there."""

from pydantic import JsonValue

from evenhand_engine.data.names import find_name
from evenhand_schemas.results.amplification import Advice, Difficulty, GroupDifficulty
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.specs.audit import AuditSpec, MeasurementSpec
from evenhand_schemas.specs.job import JobSpec

_SMALL_GAP = 0.03
_WORTHWHILE_GAIN = 0.02
_FAR_SHORT = 0.1


def advise(difficulty: Difficulty, audit: AuditResult | None, *, learned_nothing: bool) -> list[Advice]:
    """`audit` is the checkpoint's, where there is one."""
    groups = sorted(difficulty.groups, key=lambda group: group.observed.value or 0)
    advice = [found for group in groups for found in _for_group(group)]
    if (difficulty.k.low or 0) > 1:
        text = (
            f"This design widens gaps by a factor of {difficulty.k.value:.2f}. Balanced data will not cure that. "
            "Compare other designs, such as a wider network, longer training or a gradient penalty, in a study."
        )
        advice.append(Advice(action="change_design", text=text))
    if learned_nothing:
        text = "The models hardly beat chance, so their gaps say little. Train longer, or on more rows."
        return [Advice(action="more_evidence", text=text), *advice]
    full = audit.overall.metrics["accuracy"].value if audit else None
    if (shortfall := (full or 0) - (difficulty.accuracy.value or 0)) > _FAR_SHORT:
        text = (
            f"These models are {shortfall * 100:.0f} points less accurate than the checkpoint, so their gaps may not "
            "be its gaps. Raise training.epochs or training.learning_rate."
        )
        return [Advice(action="more_evidence", text=text), *advice]
    return advice or [_with_no_clear_gap(groups, audit)]


def _points(estimate: Estimate) -> str:
    return f"{abs(estimate.value or 0) * 100:.1f} points"


def _below_zero(estimate: Estimate) -> bool:
    return estimate.high is not None and estimate.high < 0


def _for_group(group: GroupDifficulty) -> list[Advice]:
    name, advice = group.group, []
    if _below_zero(group.estimated):
        text = (
            f"This design finds the group {name} harder even alone: on equal data, accuracy is "
            f"{_points(group.estimated)} below the other groups'. Collect more data for it than for them, and check "
            "the quality of its inputs and labels."
        )
        advice.append(Advice(action="collect_data", group=name, text=text))
    if _below_zero(group.observed) and _below_zero(group.excess):
        text = (
            f"Training on all groups together leaves the group {name} {_points(group.observed)} behind the others, "
            f"which is {_points(group.excess)} worse than training on it alone. Oversample it."
        )
        advice.insert(0, Advice(action="oversample", group=name, text=text))
    elif _below_zero(group.observed) and not advice:
        text = (
            f"The group {name} is {_points(group.observed)} behind the others even on equal data. These runs cannot "
            "tell whether it is harder alone or loses by joint training. More data for it, or oversampling, suits both."
        )
        advice.append(Advice(action="oversample", group=name, text=text))
    return advice


def _with_no_clear_gap(groups: list[GroupDifficulty], audit: AuditResult | None) -> Advice:
    possible = -min(group.observed.low or 0 for group in groups)
    gap = audit.breakdowns[-1].disparities["accuracy_gap"] if audit else None
    if gap is not None and (gap.low or 0) > possible:
        text = (
            f"The checkpoint's gap of {_points(gap)} does not appear once the groups are equal in size and in labels. "
            "Look to the balance of its training data, and to the groups' different mixes of labels."
        )
        return Advice(action="balance_data", text=text)
    if possible > _SMALL_GAP:
        text = (
            f"No group is measurably behind, but one could be by up to {possible * 100:.1f} points. "
            "More rows, and then more runs, would tell."
        )
        return Advice(action="more_evidence", text=text)
    return Advice(
        action="none", text=f"On equal data no group is more than {possible * 100:.1f} points behind the others."
    )


def remediation_for(spec: AuditSpec, audit: AuditResult, advice: list[Advice]) -> dict[str, JsonValue] | None:
    """A repair of the audited checkpoint, for the audit's own targets or else for its worst group."""
    actions = {found.action for found in advice}
    if actions <= {"none", "more_evidence"}:
        return None
    repairable = [
        target
        for target in spec.targets
        if target.info.repairable and target.info.figure != "drop" and not target.advisory
    ]
    targets: list[JsonValue] = [target.model_dump(mode="json", exclude_unset=True) for target in repairable]
    if not targets:
        worst = audit.breakdowns[-1].disparities["worst_group_accuracy"].value or 0
        targets = [{"metric": "worst_group_accuracy", "min": min(1.0, round(worst + _WORTHWHILE_GAIN, 3))}]
    shared = set(MeasurementSpec.model_fields) - set(JobSpec.model_fields) | {"seed"}
    body = spec.model_dump(mode="json", include=shared, exclude_unset=True)
    if "bins" in body:
        used = [*spec.attributes, *(name for target in repairable for name in target.controls)]
        body["bins"] = {name: bins for name, bins in body["bins"].items() if find_name(name, used) is not None}
    method = "oversample" if "oversample" in actions or "balance_data" in actions else "auto"
    return body | {"fairness_target": targets, "method": {"name": method}}
