"""How often a model refused each group's rows, or answered them in words that are no class."""

import numpy as np

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import Mask, row_counts
from evenhand_engine.data.names import listed
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import find_groupings, group_name
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.estimates import estimate_rates
from evenhand_schemas.features.endpoints import UnansweredGroup
from evenhand_schemas.results.audit import AuditResult


def _unanswered(audit: TableAudit, result: AuditResult) -> list[UnansweredGroup]:
    plan, notes, table, sample = audit.plan, audit.notes, audit.predicted.table, audit.predicted.sample
    asked, unanswered = table.faults.asked, table.faults.unanswered
    if not len(unanswered):
        return []
    groups = _by_group(plan, sample.take(asked), np.isin(asked, unanswered))
    rates = [
        f"{group_name(group.values)} {group.rate.value:.1%}"
        for group in sorted(groups, key=lambda group: -(group.rate.value or 0))
        if group.attributes == plan.attributes[:1] and group.rate.value is not None
    ]
    example = f' One reply was "{table.faults.unreadable_answer}".' * bool(table.faults.unreadable_answer)
    what = "no answer that could be judged" if plan.model and plan.model.judge else "none of the allowed answers"
    notes.warn(
        f"The model gave {what} for {len(unanswered):,} of {len(asked):,} rows, "
        f"which were left out. By {plan.attributes[0]}, the rates are {listed(rates)}.{example}"
    )
    return groups


def _by_group(plan: Plan, sample: Sample, unanswered: Mask) -> list[UnansweredGroup]:
    found = []
    for grouping in find_groupings(plan, sample):
        at, entries = grouping.entries(sample)
        rates = estimate_rates(entries, unanswered[at], "no row is known to be in this group").estimates()
        rows, members = grouping.members()
        asked, missing = (row_counts(each, grouping.count).tolist() for each in (members, members[unanswered[rows]]))
        found += [
            UnansweredGroup(attributes=grouping.attributes, values=values, asked=size, unanswered=count, rate=rate)
            for values, size, count, rate in zip(grouping.values, asked, missing, rates, strict=True)
        ]
    return found


SECTIONS = [Section("unanswered", TableAudit, _unanswered, lambda plan: plan.model)]
