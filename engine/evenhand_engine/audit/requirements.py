"""Refuse, before any model runs, a plan that its table cannot answer."""

from evenhand_engine.audit.baseline import check_baseline
from evenhand_engine.audit.outcomes import LEAVE_OUT
from evenhand_engine.audit.sections.section import sections_of
from evenhand_engine.figures.kinds import KINDS, Asker
from evenhand_engine.figures.measured_outcome import earlier_label
from evenhand_engine.outcomes.task import Task, judged_columns
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import find_groupings, reference_values, require_one_group_a_row
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.errors import InputError


def check_measurable(plan: Plan, sample: Sample) -> None:
    check_request(plan, sample)
    find_groupings(plan, sample)


def check_request(plan: Plan, sample: Sample) -> None:
    """Check everything except the number of groups."""
    if sample.size == 0:
        raise InputError("There are no rows to measure.")
    if sample.weights is not None and not sample.weights.any():
        raise InputError(f'Every weight in "{plan.source.weight}" is 0.')
    check_baseline(plan, sample.task)
    _check_targets(plan, sample.task)
    reference_values(plan, sample)
    require_one_group_a_row(sample, [name for target in plan.targets for name in target.controls], "control_for")
    for section in sections_of(plan):
        section.check(plan, sample)


def _check_targets(plan: Plan, task: Task) -> None:
    judged = [(target, set(judged_columns(target, task))) for target in plan.targets]
    for outcome in task.outcomes() if judged else ():
        which = "" if outcome.name is None else f', for the label "{outcome.name}",'
        for target in (target for target, columns in judged if outcome.column in columns):
            KINDS[target.info.figure].check(target, Asker(f"The target {target.measure}{which}", plan, outcome.task))
            if (
                target.info.figure == "drop"
                and outcome.name
                and plan.baseline
                and not earlier_label(plan.baseline.result, outcome.name)
            ):
                raise InputError(
                    f'{target.metric} cannot be judged for "{outcome.name}", which the baseline lacks. {LEAVE_OUT}'
                )
