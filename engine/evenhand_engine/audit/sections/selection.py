"""Who counts as selected, and from what score."""

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.names import listed
from evenhand_engine.figures.kinds import Asker
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.errors import InputError
from evenhand_schemas.metrics import metric_words
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import FoundOperatingPoint, TopSelection


def _selection(audit: Audit, result: AuditResult) -> str | None:
    decision, task, (_, found) = audit.plan.decision, audit.sample.task, audit.decided
    if decision.top is not None and isinstance(found, TopSelection):
        return _describe_top(decision.top, found, task)
    if isinstance(found, FoundOperatingPoint):
        assert task.scored_class is not None
        return (
            f'A row counts as selected ("{task.positive_label}") where its score for '
            f'"{task.classes[task.scored_class]}" is {found.threshold:g} or '
            f"{'more' if task.scored_class == task.positive else 'less'}. That gives all rows together a "
            f"{metric_words(found.metric)} of {100 * found.achieved:.4g}%."
        )
    return task.describe_selection(decision, audit.plan.source)


def _check_quota(plan: Plan, sample: Sample) -> None:
    Asker("select_top", plan, sample.task).needs_metric("selection_rate")
    if len(sample.task.classes) != 2:
        raise InputError(f"select_top chooses between two classes, and there are {listed(sample.task.classes)}.")


def _describe_top(top: float, found: TopSelection, task: Task) -> str:
    assert task.scored_class is not None
    amount = f"The {min(top, found.selected):,.0f} rows" if top >= 1 else f"The {100 * top:g}% of rows"
    end, way = ("highest", "down") if task.scored_class == task.positive else ("lowest", "up")
    sentence = (
        f'{amount} with the {end} scores for "{task.classes[task.scored_class]}" count as selected '
        f'("{task.positive_label}"), {way} to a score of {found.cut_off:g}.'
    )
    if found.tied_share is None:
        return sentence
    who = (
        "One row has that score, and"
        if found.tied_rows == 1
        else f"{found.tied_rows:,} rows tie at that score, and each"
    )
    return f"{sentence} {who} counts as {found.tied_share:.3g} of a selection."


SECTIONS = [
    Section("selection", Audit, _selection),
    Section(
        "top_selection",
        Audit,
        lambda audit, _: audit.decided[1],
        lambda plan: plan.decision.top,
        _check_quota,
        why_all_rows="select_top needs every row's score",
    ),
]
