"""Bounds that the least fair models would meet: those on the wrong side, and those that cannot be missed."""

import numpy as np

from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.plan.targets import Target, meets
from evenhand_schemas.group_metrics import group_metric_info
from evenhand_schemas.results.doubts import DoubtCode


def review_bound(plan: Plan, target: Target, whole: MeasuredOutcome, notes: Notes) -> None:
    info = target.info
    usual, remedy = "min" if info.higher_is_fairer else "max", ""
    if (
        info.follows_bounds
        and not target.against
        and len(harmful := _harmful_sides(plan, target, whole.sample.task)) == 1
    ):
        usual = harmful.pop()
        remedy = "" if plan.adverse else " If a higher value is the worse one, set adverse."
    if (given := getattr(target, usual)) is None and not (info.follows_bounds and _is_bounded(plan, target, usual)):
        code: DoubtCode = "bound_on_wrong_side"
        detail, remedy = f"The target on {target.measure} has no {usual}", f"Give the bound as {usual}.{remedy}"
    elif given is not None and all(meets(side, _least_fair(side, whole)) for side in target.sides):
        code, detail = "bound_always_met", f"The target on {target.measure} has a {usual} of {given:g}"
        remedy = "Give a bound that an unfair model would miss."
    else:
        return
    if target.advisory:
        notes.warn(f"{detail}, so the least fair models meet it.")
    else:
        notes.doubt(code, f"{detail}, so the least fair models meet it.", remedy)


def review_open_side(plan: Plan, judged: JudgedTarget, notes: Notes) -> None:
    """A gap of -0.3 to the reference meets a `max` of 0.05, though whoever wrote that meant its size."""
    target, info = judged.target, judged.target.info
    even = float(info.is_ratio) if target.against else group_metric_info(target.of or "").ideal
    if not info.follows_bounds or even is None:
        return
    side, bound = ("max", target.min) if info.higher_is_fairer else ("min", target.max)
    if (
        bound is None
        or side not in _harmful_sides(plan, target, judged.outcome.task)
        or _is_bounded(plan, target, side)
    ):
        return
    if even and bound <= 0:
        return
    least, most = sorted((bound, 1 / bound if even else -bound))
    mirrored = judged.with_bounds(least, None) if side == "min" else judged.with_bounds(None, most)
    other = mirrored.again(judged.measured.sample, judged.measured.predictions)
    if other.verdict == "fail":
        value = (
            "infinite"
            if other.value is None and other.partial_value is None
            else f"{other.value or other.partial_value or 0:.3g}"
        )
        notes.doubt(
            "bound_on_wrong_side",
            f"The target on {target.measure} has no {side}, and by {judged.grouping.title} its "
            f"{'lowest' if side == 'min' else 'highest'} value is {value}.",
            f"Give it a {side} too, such as {least if side == 'min' else most:.3g}."
            + " If people do not want this outcome, set adverse."
            * (side == "min" and _follows_adverse(target) and not plan.adverse),
        )


def _follows_adverse(target: Target) -> bool:
    return any(not each.better and each.ideal is None for each in map(group_metric_info, target.info.group_metrics))


def _harmful_sides(plan: Plan, target: Target, task: Task) -> set[str]:
    """Name the bounds that keep a group from being worse off."""
    sides = set()
    for name in target.info.group_metrics:
        info = group_metric_info(name)
        is_of_other_class = (
            name == "mean_score" and task.positive is not None and task.scored_class not in (None, task.positive)
        )
        is_higher_better = (plan.better(info.better) > 0) != is_of_other_class
        sides |= {"min", "max"} if info.ideal is not None else {"min" if is_higher_better else "max"}
    return sides


def _is_bounded(plan: Plan, target: Target, side: str) -> bool:
    """Whether this target, or another that asks the same, has a bound on that side."""
    terms = ("measure", "controls", "judged_on", "labels")
    alike = (
        each for each in plan.counting_targets if all(getattr(each, name) == getattr(target, name) for name in terms)
    )
    return any(getattr(each, side) is not None for each in (target, *alike))


def _least_fair(target: Target, whole: MeasuredOutcome) -> float | None:
    info, task = target.info, whole.sample.task
    if info.limits is not None:
        return info.limits[not info.higher_is_fairer]
    if info.figure == "training_runs" or info.standardized or target.of == "observed_to_expected":
        return None
    if not (compared := task.compared_values(whole.predictions)):
        return None
    if info.follows_bounds and not target.against:
        return float(not info.higher_is_fairer) if compared.are_shares else None
    # No gap between quantities can be wider than their range, and errors can lie on both sides.
    seen = np.append(compared.values, [] if task.classes else task.labels)
    widest = 1.0 if compared.are_shares else 2 * float(np.nanmax(seen) - np.nanmin(seen))
    return (-widest if info.higher_is_fairer else widest) or None
