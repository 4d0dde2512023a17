"""Which of a model's inputs make the gap."""

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.explanation.run import check_explainable, explain, named_attribute
from evenhand_engine.models.cache import model_of
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import require_one_group_a_row
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.features.explanation import Explanation
from evenhand_schemas.results.audit import AuditResult


def _explanation(audit: TableAudit, result: AuditResult) -> Explanation:
    predicted = audit.predicted
    return explain(
        audit.plan, model_of(predicted.predictor), predicted.table, predicted.sample, audit.rows, result, audit.context
    )


def _check(plan: Plan, sample: Sample) -> None:
    assert plan.options.explain is not None
    require_one_group_a_row(sample, [named_attribute(plan.options.explain, plan)], "explain")


SECTIONS = [
    Section(
        "explanation",
        TableAudit,
        _explanation,
        lambda plan: plan.options.explain,
        _check,
        lambda predictor, table: check_explainable(model_of(predictor), table),
    )
]
