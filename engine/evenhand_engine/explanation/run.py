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
from evenhand_engine.sample.groups import Grouping, group_by
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.estimates import estimate_means
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.explanation import ExplainSpec, Explanation, FeatureContribution
from evenhand_schemas.results.audit import AuditResult

_MOST_INPUTS = 1_000
_SMALLEST_GROUP = 30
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
    if (place := 0 if options.attribute is None else find_name(options.attribute, plan.attributes)) is None:
        raise InputError(
            f'explain.attribute is "{options.attribute}", but the attributes are {listed(plan.attributes)}.'
        )
    rows, inputs = hold(model.inputs.reader(table, context), rows, context, "explaining")
    sample, output = sample.take(rows), ModelOutput(model, sample.task, context)
    values = output(inputs)
    grouping = group_by(sample, [plan.attributes[place]], min_size=plan.min_group_size)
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
        attribute=plan.attributes[place],
        groups=[grouping.values[code][0] for code in pair],
        scale=output.scale,
        method="trees" if isinstance(model, GivesShapleyValues) else "sampled",
        gap=gap,
        features=sorted(features, key=lambda feature: -(feature.contribution.value or 0)),
    )


def _choose_pair(options: ExplainSpec, grouping: Grouping, means: Floats, result: AuditResult) -> list[int]:
    """Return the two groups, with the higher mean output first."""
    names, usable = [values[0] for values in grouping.values], grouping.judged & ~np.isnan(means)
    # A target against a reference says which groups matter, whatever its verdict.
    deciding = [
        target.deciding_pair
        for target in sorted(result.targets, key=lambda target: (target.verdict != "fail", target.advisory))
        if (target.verdict == "fail" or target.against) and target.attributes == grouping.attributes
    ]
    wanted = options.groups or next(
        ([*pair.highest, *pair.lowest] for pair in deciding if pair and pair.highest != pair.lowest), None
    )
    if wanted is not None:
        codes = {find_name(name, names) for name in wanted}
        if None in codes or len(codes) < 2:
            raise InputError(f"explain.groups must name two of the groups {listed(names)}.")
        candidates = np.array(sorted(cast(set[int], codes)))
    else:
        large = usable & (grouping.sizes >= _SMALLEST_GROUP)
        candidates = np.flatnonzero(large if large.sum() >= 2 else usable)
    if len(candidates) < 2 or np.isnan(means[candidates]).any():
        raise InputError(f'explain compares two groups, and "{grouping.title}" has fewer than two to compare.')
    order = candidates[np.argsort(-means[candidates], kind="stable")]
    return [int(order[0]), int(order[-1])]
