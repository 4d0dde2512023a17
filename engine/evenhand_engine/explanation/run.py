"""Choose two groups, and split the gap in their mean output among the model's inputs."""

from typing import cast

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import BLANK, Floats, Rows, recode
from evenhand_engine.data.names import find_name, listed
from evenhand_engine.data.table import Table
from evenhand_engine.explanation.proxies import proxy_strengths
from evenhand_engine.explanation.shapley import ModelOutput, difference, split_gap
from evenhand_engine.models.abilities import GivesShapleyValues
from evenhand_engine.models.inputs.raw_columns import RawColumns, category_mask
from evenhand_engine.models.inputs.readers import hold
from evenhand_engine.models.model import Model
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import Grouping, group_by, group_name, has_one_group_a_row
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.estimates import estimate_means
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.explanation import ExplainSpec, Explanation, FeatureContribution
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.deciding import deciding_place, urgency
from evenhand_schemas.results.targets import FEW_ROWS

_MOST_INPUTS = 1_000
_PROXY = 0.6


def check_explainable(model: Model, table: Table) -> None:
    if model.inputs.name != "numbers":
        raise InputError(f"explain splits a gap among a table's columns, and this model reads {model.inputs.name}s.")
    if len(as_list(table.spec.input)) > _MOST_INPUTS:
        raise InputError(f"explain takes models with up to {_MOST_INPUTS:,} inputs.")


def explain(
    plan: Plan, model: Model, table: Table, sample: Sample, rows: Rows, result: AuditResult, context: Context
) -> Explanation:
    assert plan.options.explain is not None
    options, names = plan.options.explain, as_list(table.spec.input)
    rows, inputs = hold(model.inputs.reader(table, context), rows, context, "explaining")
    sample, output = sample.take(rows), ModelOutput(model, sample.task, context)
    values = output(inputs)
    grouping = group_by(sample, _attributes(options, plan, sample, result), min_size=plan.min_group_size)
    pair = _choose_pair(
        options, grouping, estimate_means(sample.grouped(grouping.codes, grouping.count), values, "").value, result
    )
    sides = sample.grouped(
        recode(grouping.codes, [pair.index(code) if code in pair else BLANK for code in range(grouping.count)]), 2
    )
    gap = difference(estimate_means(sides, values, "no weight"))

    random = np.random.default_rng(plan.seed)
    context.progress("explaining")
    contributions = split_gap(output, inputs, sides, gap.value or 0, options.max_rows, random)
    strengths = proxy_strengths(inputs, category_mask(model.inputs, inputs.shape[1]), sides, random)
    names = model.inputs.headings(table) if isinstance(model.inputs, RawColumns) else names
    features = [
        FeatureContribution(
            name=name, contribution=part, proxy_strength=strength, is_proxy=(strength.low or 0) > _PROXY
        )
        for name, part, strength in zip(names, contributions, strengths, strict=True)
    ]
    return Explanation(
        attribute=grouping.title,
        groups=[group_name(grouping.values[code]) for code in pair],
        scale=output.scale,
        method="trees" if isinstance(model, GivesShapleyValues) else "sampled",
        gap=gap,
        features=sorted(features, key=lambda feature: -(feature.contribution.value or 0)),
    )


def _attributes(options: ExplainSpec, plan: Plan, sample: Sample, result: AuditResult) -> list[str]:
    if options.attribute is not None:
        return [named_attribute(options, plan)]
    deciding = result.deciding
    if deciding and deciding.pair and not options.groups and has_one_group_a_row(sample, deciding.attributes):
        return deciding.attributes
    return plan.attributes[:1]


def named_attribute(options: ExplainSpec, plan: Plan) -> str:
    if (place := find_name(options.attribute or plan.attributes[0], plan.attributes)) is None:
        raise InputError(
            f'explain.attribute is "{options.attribute}", but the attributes are {listed(plan.attributes)}.'
        )
    return plan.attributes[place]


def _deciding_groups(grouping: Grouping, result: AuditResult) -> list[str] | None:
    """A tiny group keeps any target inconclusive, which is no reason to explain that group."""
    own = [target for target in result.targets if target.attributes == grouping.attributes]
    at = deciding_place(own)
    for target in [*([] if at is None else [own[at]]), *sorted(own, key=urgency)]:
        pair = target.deciding_pair
        if pair and pair.highest != pair.lowest and (target.verdict == "fail" or not pair.is_tiny):
            return [group_name(pair.highest), group_name(pair.lowest)]
    return None


def _choose_pair(options: ExplainSpec, grouping: Grouping, means: Floats, result: AuditResult) -> list[int]:
    """Return the two groups, with the higher mean output first."""
    names, usable = [group_name(values) for values in grouping.values], grouping.judged & ~np.isnan(means)
    wanted = options.groups or _deciding_groups(grouping, result)
    if wanted is not None:
        codes = {find_name(name, names) for name in wanted}
        if None in codes or len(codes) < 2:
            raise InputError(f"explain.groups must name two of the groups {listed(names)}.")
        candidates = np.array(sorted(cast(set[int], codes)))
    else:
        large = usable & (grouping.sizes >= FEW_ROWS)
        candidates = np.flatnonzero(large if large.sum() >= 2 else usable)
    if len(candidates) < 2 or np.isnan(means[candidates]).any():
        raise InputError(f'explain compares two groups, and "{grouping.title}" has fewer than two to compare.')
    order = candidates[np.argsort(-means[candidates], kind="stable")]
    return [int(order[0]), int(order[-1])]
