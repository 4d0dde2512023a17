"""Where groups are estimated: whether the rows whose group is known can vouch for the others."""

from collections.abc import Iterator

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import BLANK, Mask, Numbers
from evenhand_engine.data.group_probabilities import GroupProbabilities
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.sums import RowScores
from evenhand_schemas.errors import InputError
from evenhand_schemas.metrics import metric_words
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import EstimatedGroups

# A random part lies this many standard errors from the rest, in one of thirty respects, once in 5,000 tables.
_PLAINLY_DIFFERENT = 4.5
_MOST_VALUES_COMPARED = 20


def _estimated_groups(audit: Audit, result: AuditResult) -> EstimatedGroups:
    plan, sample, notes = audit.plan, audit.sample, audit.notes
    attribute = plan.attributes[0]
    column = sample.attributes[attribute]
    assert isinstance(column, GroupProbabilities)
    known, traits = column.codes != BLANK, _traits(audit, column)
    if not known.any():
        notes.doubt(
            "groups_unverified",
            f'No row has a known "{attribute}", so rates are weighted by the probabilities alone. That usually '
            "understates a gap, by an amount that the intervals leave out.",
            f'Find the true group of a random part of the rows, and give it in the column "{attribute}".',
        )
    elif respect := next((name for name, values in traits if _differ(values, known, sample)), None):
        notes.doubt(
            "known_groups_not_random",
            f'The {int(known.sum()):,} rows with a known "{attribute}" differ from the others in {respect}, so they '
            "are not a random part, and cannot correct the probabilities.",
            "Keep the group only for rows that were drawn at random, and leave it blank in the others.",
        )
    if known.all():
        notes.warn(
            f'Every row has a value in "{attribute}", so the probabilities were not used. Only a blank is unknown.'
        )
    elif _controls_estimated_groups(plan):
        notes.warn(f'Figures with control_for by "{attribute}" come from the {int(known.sum()):,} known rows alone.')
    if column.unknown_surnames or column.unknown_zctas:
        notes.warn(
            f"The Census tables lack the surname of {column.unknown_surnames:,} rows and the ZCTA of "
            f"{column.unknown_zctas:,}. The probabilities of those rows are less sure."
        )
    return EstimatedGroups(
        attribute=attribute,
        source="bisg" if plan.bisg else "group_probabilities",
        method="prediction_powered" if known.any() else "weighted",
        known_rows=int(known.sum()),
        unknown_surnames=column.unknown_surnames,
        unknown_zctas=column.unknown_zctas,
    )


def _check(plan: Plan, sample: Sample) -> None:
    if _controls_estimated_groups(plan) and (sample.attributes[plan.attributes[0]].codes == BLANK).all():
        raise InputError(f'control_for compares the rows whose "{plan.attributes[0]}" is known, and there are none.')


def _controls_estimated_groups(plan: Plan) -> bool:
    """Whether some target compares estimated groups within strata."""
    controlled = [names for target in plan.targets if target.controls for names in target.judged_on]
    return any(plan.estimated_attribute in names for names in controlled)


def _traits(audit: Audit, estimated: GroupProbabilities) -> Iterator[tuple[str, Numbers]]:
    """Yield what is known of every row, each under its name in a message."""
    sample = audit.sample
    for outcome in sample.task.outcomes():
        own, which = outcome.predictions_in(audit.predictions), f' of "{outcome.name}"' if outcome.name else ""
        for name, values in (("predictions", own.answers), ("labels", outcome.task.labels), ("scores", own.scores)):
            if values is not None and values.dtype.kind == "i":
                yield from _indicators(f"their {name}{which}", values)
            elif values is not None and values.dtype.kind == "f" and values.ndim == 1:
                yield f"their {name}{which}", np.nan_to_num(values)
    for sums in audit.whole.everyone.sums:
        if isinstance(sums, RowScores):
            yield from ((f"their {metric_words(name)}", sums.of(name)) for name in sums.names)
    if sample.weights is not None and sample.weights.any():
        yield "their weights", sample.weights / sample.weights.max()
    for name, values in zip(estimated.names, estimated.probabilities.T, strict=True):
        yield f'their probability of "{name}"', values
    for name, column in sample.attributes.items():
        if column is not estimated:
            yield from _indicators(f'"{name}"', column.codes)


def _indicators(name: str, codes: Numbers) -> Iterator[tuple[str, Numbers]]:
    commonest = np.argsort(-np.bincount(codes + 1), kind="stable")[:_MOST_VALUES_COMPARED] - 1
    return ((name, codes == code) for code in commonest)


def _differ(values: Numbers, known: Mask, sample: Sample) -> bool:
    """Test whether the known rows have another mean than the rest."""
    if values.min() == values.max():
        return False
    share, centred = known.mean(), values - values.mean()
    terms = (known - share) * centred
    by_unit = terms if sample.clusters is None else np.bincount(sample.clusters, terms)
    # Either variance alone is too small for a rare trait: one where no known row has it, and one where a few do.
    variance = max(float(by_unit @ by_unit), share * (1 - share) * float(centred @ centred))
    return bool(abs(terms.sum()) > _PLAINLY_DIFFERENT * np.sqrt(variance))


SECTIONS = [Section("estimated_groups", Audit, _estimated_groups, lambda plan: plan.estimated_attribute, _check)]
