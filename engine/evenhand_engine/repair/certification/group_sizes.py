"""Whether the groups are large enough for any model to pass. That is known before any training."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from evenhand_engine.data.names import listed
from evenhand_engine.figures.controlled import ControlledDisparity
from evenhand_engine.figures.group_targets import compared_metrics, disparity_of
from evenhand_engine.plan.targets import meets
from evenhand_engine.repair.certification.judge import Judge
from evenhand_engine.sample.groups import group_name
from evenhand_engine.verdicts.rows_needed import what_would_decide
from evenhand_schemas.results.targets import RowsNeeded

# With this many standard errors to spare on each side, a fair model passes about nine times in ten.
_SPARE = 1.645
# A larger evaluation table may have a third of its rows set aside for the search.
_LEAST_CERTIFYING = 2 / 3


@dataclass(frozen=True)
class GroupSizes:
    allow_a_pass: bool = True
    rows_needed: list[RowsNeeded] = field(default_factory=list)
    """The further rows with which a perfectly fair model would be likely to pass. It is empty where it is already."""

    @property
    def advice(self) -> str | None:
        amounts = listed(
            [f"{need.rows:,} more evaluation rows of {group_name(need.group)}" for need in self.rows_needed]
        )
        enough = f" About {amounts} would be enough." * bool(self.rows_needed)
        if not self.allow_a_pass:
            return f"The groups are too small for any model to pass, however fair it is.{enough}"
        return f"The groups are so small that even a perfectly fair model may not pass.{enough}" if enough else None


def check_group_sizes(judge: Judge) -> GroupSizes:
    """Judge a model that gives every group the original's overall rate."""
    possible, needed, original = True, dict[tuple[str, ...], int](), judge.original
    for gate, groups, figure in original.figures:
        target, info = gate.target, gate.target.info
        if target.rule == "point" or not info.group_metrics or not (info.is_gap or info.is_ratio):
            continue
        if figure.point.value is None or not meets(target, float(info.is_ratio)):
            continue
        found = {name: groups.estimates(name) for name in compared_metrics(target, groups)}
        found = figure.estimates if isinstance(figure, ControlledDisparity) else found
        equal = {name: each.with_one_value(original.overall(name)) for name, each in found.items()}
        whole = disparity_of(target, equal, groups)
        shares = judge.certified_share, min(judge.certified_share, _LEAST_CERTIFYING)
        now, fair = (whole.grown(np.full(groups.grouping.count, share)) for share in shares)
        possible &= gate.judge(now, []).verdict == "pass"
        confidence = special.ndtr(special.ndtri(gate.target.confidence) + _SPARE)
        likely = replace(gate, target=gate.target.model_copy(update={"confidence": confidence}))
        if likely.judge(fair, []).verdict == "inconclusive":
            for need in what_would_decide(likely, fair, groups.grouping)[0]:
                needed[tuple(need.group)] = max(need.rows, needed.get(tuple(need.group), 0))
    return GroupSizes(possible, [RowsNeeded(group=list(group), rows=rows) for group, rows in needed.items()])
