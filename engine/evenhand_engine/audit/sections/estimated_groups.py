"""Where groups are estimated: whether the rows whose group is known can vouch for the others."""

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.ledger.entries import traits_of
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import BLANK
from evenhand_engine.data.group_probabilities import GroupProbabilities
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.likeness import Trait, first_difference
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import EstimatedGroups

_FALSE_ALARMS = 0.0002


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
    elif respect := first_difference(known, traits, _FALSE_ALARMS, sample.clusters):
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


def _traits(audit: Audit, estimated: GroupProbabilities) -> list[Trait]:
    chances = zip(estimated.names, estimated.probabilities.T, strict=True)
    others = traits_of(audit.sample, audit.predictions, but=audit.plan.attributes[0])
    return [*others, *((f'their probability of "{name}"', values) for name, values in chances)]


SECTIONS = [Section("estimated_groups", Audit, _estimated_groups, lambda plan: plan.estimated_attribute, _check)]
