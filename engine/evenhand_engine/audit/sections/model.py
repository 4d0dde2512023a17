"""What a result says about the model that ran."""

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.model_check.run import check_model
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed
from evenhand_schemas.base import as_list
from evenhand_schemas.features.endpoints import EndpointUsage
from evenhand_schemas.results.audit import AuditResult


def _attributes_read(audit: TableAudit, result: AuditResult) -> list[str]:
    plan, spec = audit.plan, audit.predicted.table.spec
    inputs = set(map(column_key, [*as_list(spec.input), *audit.predicted.predictor.info.input_names]))
    columns = (column for name in plan.attributes for column in as_list(plan.memberships.get(name, name)))
    return [name for name in columns if column_key(name) in inputs]


def _usage(audit: TableAudit, result: AuditResult) -> EndpointUsage | None:
    return reviewed_usage(audit, audit.predicted.predictor.info.usage)


def reviewed_usage(audit: TableAudit, usage: EndpointUsage | None) -> EndpointUsage | None:
    if usage is None:
        return None
    if len(usage.served_models) > 1:
        audit.notes.doubt(
            "endpoint_changed",
            f"The endpoint's replies came from more than one model: {listed(usage.served_models)}.",
            "Call one fixed version of the model.",
        )
    return usage.model_copy()


SECTIONS = [
    Section("model_check", TableAudit, check_model, lambda plan: plan.model),
    Section("attributes_read", TableAudit, _attributes_read, lambda plan: plan.model),
    Section("usage", TableAudit, _usage, lambda plan: plan.model),
]
