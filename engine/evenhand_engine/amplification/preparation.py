"""From a table to an experiment: choose the rows, check that they can be trained on, and prepare their inputs."""

from dataclasses import replace

import numpy as np
from scipy.spatial import distance

from evenhand_engine.amplification.designs import Design
from evenhand_engine.amplification.experiment import CLASSES, Experiment, ExperimentPlan, PreparedInputs
from evenhand_engine.amplification.group_tasks import SMALLEST_GROUP, ExperimentRows
from evenhand_engine.amplification.inputs import InputPreparer, Inputs, class_means, save_inputs
from evenhand_engine.amplification.training_runs import boosted_group, extra_rows
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import BLANK, Rows
from evenhand_engine.data.names import listed
from evenhand_engine.data.table import Table
from evenhand_engine.models.networks.network_model import NetworkModel
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import group_by, group_name, require_one_group_a_row
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.amplification import AmplificationSpec, too_many_runs

MAX_GROUPS = 30

_LIKE_SHARES = 0.05


def draft_experiment(
    measured: Plan,
    protocol: AmplificationSpec,
    designs: list[Design],
    table: Table,
    dataset: Sample,
    context: Context,
) -> Experiment:
    """Plan an experiment on the table's own groups, if the spec has any. No inputs are read yet."""
    labels = dataset.task.labels
    usable = ~table.bad & (labels != BLANK)
    if len(np.unique(labels[usable])) < 2:
        raise InputError("Training needs rows of at least two classes.")
    plan = ExperimentPlan(
        seed=measured.seed,
        protocol=AmplificationSpec(**{name: getattr(protocol, name) for name in AmplificationSpec.model_fields}),
        columns=as_list(measured.source.input),
        classes=list(dataset.task.classes),
        scored_class=dataset.task.scored_class,
        designs=[design for index, design in enumerate(designs) if design not in designs[:index]],
        rows=table.summary().rows,
    )
    rows = np.flatnonzero(usable)
    groups = np.full(len(rows), BLANK, np.int32)
    if measured.attributes:
        require_one_group_a_row(dataset, measured.attributes, "Training by group")
        smallest = max(SMALLEST_GROUP, measured.min_group_size)
        grouping = group_by(
            dataset.take(rows), measured.attributes, min_size=smallest, max_groups=context.limits.groups
        )
        kept, small = grouping.judged, grouping.named(~grouping.judged)
        if kept.sum() < 2:
            too_small = f" These have fewer: {small}." if small else f" It has only {grouping.named(kept) or 'blanks'}."
            raise InputError(
                f'Training needs two groups of "{grouping.title}" with {smallest} labelled rows.{too_small}'
            )
        if kept.sum() > MAX_GROUPS:
            raise InputError(f'"{grouping.title}" has {kept.sum()} groups to train on, and the limit is {MAX_GROUPS}.')
        if small:
            plan.warnings.append(f"These groups have under {smallest} labelled rows, too few to train on: {small}.")
        plan.group_names = [group_name(grouping.values[index]) for index in np.flatnonzero(kept)]
        groups = np.append(np.where(kept, np.cumsum(kept) - 1, BLANK), BLANK).astype(np.int32)[grouping.codes]
    if dataset.weights is not None:
        plan.warnings.append("Sample weights play no part in training, or in d̃, d and k.")
    units = np.arange(len(rows), dtype=np.int32) if dataset.clusters is None else dataset.clusters[rows]
    return Experiment(plan, ExperimentRows(rows, labels[rows], groups, units))


def check_experiment(experiment: Experiment, more_fits: int = 0) -> None:
    """Refuse what could not be trained, before the inputs are read."""
    if fault := too_many_runs(len(experiment.class_fits()) + len(experiment.group_fits()) + more_fits):
        raise InputError(f"{fault[0].upper()}{fault[1:]}.")
    for task in [CLASSES] * experiment.plan.class_pairs + list(range(experiment.task_count)):
        experiment.split(task, 0)
    if experiment.plan.group_names:
        _group_warnings(experiment)


def prepare_inputs(experiment: Experiment, table: Table, context: Context) -> tuple[Experiment, NetworkModel]:
    """Store each distinct kind of input. Gives the experiment without its bad rows, and the first design's model."""
    plan, experiment_rows = experiment.plan, experiment.rows
    rows = experiment_rows.table_rows[_needed(experiment)]
    held: dict[str, tuple[Rows, Inputs]] = {}
    preparers = []
    for design in plan.designs:
        preparer = InputPreparer.open(design, plan.columns, len(plan.classes), context)
        preparers.append(
            (preparer.key, preparer.embeds, preparer.work_per_row(len(plan.columns)), preparer.model.sha256)
        )
        if not held:
            first = preparer.model
        if preparer.key not in held:
            held[preparer.key] = preparer.read(table, rows, context)
        plan.warnings += preparer.model.guesses

    rows = rows[~table.bad[rows]]
    places = np.searchsorted(experiment_rows.table_rows, rows)
    experiment_rows = replace(experiment_rows, **{name: array[places] for name, array in vars(experiment_rows).items()})
    inputs = {
        key: values if len(found) == len(rows) else values[np.searchsorted(found, rows)]
        for key, (found, values) in held.items()
    }
    files = {key: save_inputs(values, f"inputs-{index}", context) for index, (key, values) in enumerate(inputs.items())}
    plan.sources = [
        PreparedInputs(file=files[key], work_per_row=work, checkpoint_sha256=sha256)
        for key, _, work, sha256 in preparers
    ]
    plan.rows = table.summary().rows
    raw = [inputs[key] for key, embeds, _, _ in preparers if not embeds and inputs[key].dtype != object]
    if plan.class_pairs and raw:
        means = class_means(raw[0], experiment_rows.labels, len(plan.classes))
        plan.class_distances = np.nan_to_num(distance.cdist(means, means, "cosine"), nan=1).tolist()

    if plan.group_names and any(design.mode == "head" for design in plan.designs):
        plan.group_rows = _rows_of_every_run(Experiment(plan, experiment_rows))
    experiment = Experiment(plan, experiment_rows)
    if plan.group_names:
        plan.warnings += _group_warnings(experiment)
    experiment.save_rows(context)
    return experiment, first


def _rows_of_every_run(experiment: Experiment) -> tuple[int, int]:
    """Folds differ by a few rows, and heads can share a step only where they have equally many."""
    splits = [experiment.split(0, run) for run in range(experiment.plan.protocol.runs)]
    return min(len(split.train[0]) for split in splits), min(len(split.test[0]) for split in splits)


def _needed(experiment: Experiment) -> Rows:
    plan, experiment_rows = experiment.plan, experiment.rows
    if plan.class_pairs:
        return np.arange(len(experiment_rows.labels))
    return np.flatnonzero(
        np.isin(experiment_rows.labels, plan.stitches) if plan.stitches else experiment_rows.groups != BLANK
    )


def _group_warnings(experiment: Experiment) -> list[str]:
    """What equalising the groups cost. Raises `InputError` where it leaves nothing to learn."""
    plan, experiment_rows, split = experiment.plan, experiment.rows, experiment.split(0, 0)
    names, wanted, size = plan.group_names, plan.protocol.rows_per_group, len(split.train[0])
    counts = np.array(
        [
            np.bincount(experiment_rows.labels[experiment_rows.groups == g], minlength=len(plan.classes))
            for g in range(len(names))
        ]
    )
    warnings = []
    lacking = (counts == 0) & counts.any(axis=0)
    if plan.protocol.match_labels and lacking.any():
        gaps = listed([f"{names[group]} has no {plan.classes[label]}" for group, label in np.argwhere(lacking)])
        if counts.all(axis=0).sum() < 2:
            raise InputError(f"The groups share fewer than two classes: {gaps}. Leave those groups out.")
        warnings.append(f"Matching labels left out every class that some group lacks: {gaps}.")
    sizes = counts.sum(axis=1)
    spread = np.ptp(counts / np.maximum(sizes, 1)[:, None], axis=0)
    if not plan.protocol.match_labels and spread.max() > _LIKE_SHARES:
        warnings.append(
            f"Labels were not matched, and the share of {plan.classes[spread.argmax()]} differs between groups by "
            f"{spread.max() * 100:.0f} points. A group may look harder only because of its mix of labels."
        )
    if size < (wanted or np.median(sizes) / 4):
        warnings.append(
            f"Making the groups equal left {size:,} training rows of each. The smallest is "
            f"{names[sizes.argmin()]}, with {sizes.min():,} rows in all."
        )
    for design in plan.designs:
        if design.oversample is not None:
            boosted_group(design.oversample, names)
        if (boost := design.extra_data) is not None:
            reached = 1 + len(extra_rows(boost, names, split)) / size
            if reached < 1.01:
                raise InputError(f'"{boost.group}" has no rows left over for extra_data. Lower rows_per_group.')
            if reached < 0.99 * boost.factor:
                warnings.append(f'"{boost.group}" has rows for a factor of {reached:.2f}, not {boost.factor:g}.')
    return warnings
