"""What a reader should know about the figures, though it cannot make a verdict wrong."""

from collections.abc import Iterator
from typing import get_args

from evenhand_engine.audit.populations import MAX_CLASSES_LISTED, MAX_GROUPS_IN_DETAIL, wants_per_class
from evenhand_engine.data.arrays import BLANK, count_rows
from evenhand_engine.data.names import listed
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.figures.prediction_ratio import wanted_balance
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.estimated_groups import FEWEST_KNOWN
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.results.doubts import DoubtCode
from evenhand_schemas.results.rows import RowCounts
from evenhand_schemas.specs.targets import FairnessTarget

_SMALL_GROUP = 30
_FEW_CLUSTERS = 10
_NEARLY_EQUAL_MIX = 0.95


def find_warnings(plan: Plan, whole: MeasuredOutcome, rows: RowCounts) -> Iterator[str]:
    sample, breakdowns, counts = whole.sample, whole.breakdowns, whole.balanced_counts
    if unknown := [code for code in plan.accept if code not in get_args(DoubtCode)]:
        yield f"accept names {listed(unknown)}, which is not the code of any doubt."
    for target in plan.targets:
        if counts is not None and target.info.figure == "class_balance" and target.shares == "equal":
            yield from _unequal_mix(target, counts, sample)
    if rows.missing_group:
        where = "no group" if len(plan.attributes) == 1 else "no breakdown that needs the blank column"
        may_overlap = breakdowns[-1].grouping.overlap is not None
        which = "a blank group, or with no membership" if may_overlap else "a blank group"
        yield f"Rows with {which}: {rows.missing_group:,}. They count overall, and in {where}."
    if rows.missing_label:
        yield f"Rows with a blank label: {rows.missing_label:,}. They count where no label is needed."
    for name in dict.fromkeys(name for target in plan.targets for name in target.controls):
        if blanks := count_rows(sample.attributes[name].codes == BLANK, sample.repeats):
            yield f'Rows with a blank "{name}": {blanks:,}. They form a stratum of their own.'
    for measured in breakdowns:
        yield from _group_sizes(plan, sample, measured)
    if wants_per_class(sample.task) and len(sample.task.classes) > MAX_CLASSES_LISTED:
        yield f"Rates by class are listed for up to {MAX_CLASSES_LISTED} classes. Set positive_label to see one."


def _unequal_mix(target: FairnessTarget, counts: ClassCounts, sample: Sample) -> Iterator[str]:
    balance = wanted_balance(target, sample.task.balanced_classes)
    mix = balance.totals(counts.label, counts.weight)
    if mix.any() and mix.min() < _NEARLY_EQUAL_MIX * mix.max():
        shares = listed([f"{name} {share:.1%}" for name, share in zip(balance.names, mix / mix.sum(), strict=True)])
        yield (
            f"{target.metric} wants equal shares, but the labels' mix is {shares}, so a perfect model would score "
            f'{mix.min() / mix.max():.2f}. Set shares to "labels" to compare with that mix.'
        )


def _group_sizes(plan: Plan, sample: Sample, measured: MeasuredGroups) -> Iterator[str]:
    grouping = measured.grouping
    by = f"By {grouping.title},"
    if grouping.count < 2:
        yield f"{by} there are fewer than two groups, so there is no disparity to measure."
    if not grouping.judged.all():
        yield (
            f"{by} these groups are under min_group_size ({plan.min_group_size:,} rows) and are left out of the "
            f"disparities and the verdict: {grouping.named(~grouping.judged)}."
        )
    small = grouping.judged & (grouping.sizes < _SMALL_GROUP)
    if small.any():
        yield (
            f"{by} these groups are small (under {_SMALL_GROUP} rows), so their rates are unsure: "
            f"{grouping.named(small)}."
        )
    if grouping.shares is not None:
        few_known = grouping.judged & (grouping.known_sizes < FEWEST_KNOWN)
        if few_known.any() and grouping.known_sizes.any():
            yield (
                f"{by} these groups have under {FEWEST_KNOWN} known rows, too few to correct the probabilities, so "
                f"their rates come from those rows alone: {grouping.named(few_known)}."
            )
    elif sample.clusters is not None or sample.weights is not None:
        thin = grouping.judged & ~small & (measured.sums[0].effective_clusters() < _FEW_CLUSTERS)
        if thin.any():
            yield (
                f"{by} weights or clusters leave these groups under {_FEW_CLUSTERS} independent rows in effect: "
                f"{grouping.named(thin)}."
            )
    if grouping.count > MAX_GROUPS_IN_DETAIL and ("roc_auc" in measured.metric_names or wants_per_class(sample.task)):
        yield f"{by} there are over {MAX_GROUPS_IN_DETAIL} groups, so curves and rates by class are not listed."
