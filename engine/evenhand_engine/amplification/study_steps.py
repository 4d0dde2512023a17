"""A study: train each setting's runs on the same splits, and compare the settings."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from evenhand_engine.amplification.audit_steps import FROZEN_FEATURES, ONE_RUN
from evenhand_engine.amplification.class_pairs import MAX_CLASSES, Separability, compare_class_pairs, separability
from evenhand_engine.amplification.designs import settings_of
from evenhand_engine.amplification.difficulty import DIVERGED, Analysis
from evenhand_engine.amplification.experiment import Experiment
from evenhand_engine.amplification.fitting import TRAIN, fan_out, read_records, run_fits
from evenhand_engine.amplification.group_tasks import drawn_stitches, extreme_stitch, named_stitch, stitchable_classes
from evenhand_engine.amplification.preparation import check_experiment, draft_experiment, prepare_inputs
from evenhand_engine.audit.run import open_sample
from evenhand_engine.audit.sections.provenance import provenance_of
from evenhand_engine.context import Context
from evenhand_engine.data.names import as_text
from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.plan.plan import Plan, recorded
from evenhand_engine.steps import FanOut, Finished, Step, StepResult
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.study import Setting, StudyResult
from evenhand_schemas.specs.audit import MeasurementSpec
from evenhand_schemas.specs.study import StudySpec

_STITCH = "stitch the extremes"
_MERGE = "merge"
# Five coefficients need about twice as many tasks.
_FEWEST_TASKS_FOR_CONTROLS = 10


def study_step(spec: StudySpec, step: Step, context: Context) -> StepResult:
    if step.name == TRAIN:
        run_fits(step, context)
        return None
    if step.name == _STITCH:
        return _stitch_extremes(step, context)
    if step.name == _MERGE:
        return Finished(_merge(spec, step, context))
    return _start(spec, context)


def _start(spec: StudySpec, context: Context) -> FanOut:
    # A study may have no groups at all, which an audit's spec would refuse.
    reading = Plan.of(
        MeasurementSpec.model_construct(
            dataset=spec.dataset, group_attribute=spec.attributes, bins=spec.bins, seed=spec.seed
        )
    )
    named = ModelInfo(classes=tuple(map(as_text, spec.model.classes or [])))
    table, dataset = open_sample(reading, named, context)
    experiment = draft_experiment(
        reading, spec, [setting.design for setting in settings_of(spec)], table, dataset, context
    )
    plan, tasks = experiment.plan, spec.stitched and spec.stitched.tasks
    if isinstance(tasks, list):
        plan.stitches = [named_stitch(pairs, plan.classes) for pairs in tasks]
    elif tasks is not None:
        candidates = stitchable_classes(experiment.rows, plan.classes)
        plan.stitches = drawn_stitches(tasks, candidates, spec.seed) if isinstance(tasks, int) else []

    needs_pairs, few_classes = spec.class_pairs or tasks == "extremes", len(plan.classes) <= MAX_CLASSES
    if needs_pairs and not few_classes:
        raise InputError(
            f"Class pairs are measured for up to {MAX_CLASSES} classes, and there are {len(plan.classes):,}."
        )
    plan.class_pairs = needs_pairs or (few_classes and len(plan.stitches) >= _FEWEST_TASKS_FOR_CONTROLS)
    later_fits = len(plan.designs) * spec.runs * (3 + spec.size_matched_control) if tasks == "extremes" else 0
    check_experiment(experiment, later_fits)

    experiment, model = prepare_inputs(experiment, table, context)
    plan.provenance = provenance_of(recorded(spec), table.summary().hashes, replace(model, classes=tuple(plan.classes)))
    plan.warnings += table.summary().notes.texts()
    plan.warnings += [FROZEN_FEATURES] * any(design.mode == "head" for design in plan.designs)
    plan.warnings += [ONE_RUN] * (spec.runs == 1)
    fits = experiment.class_fits() + experiment.group_fits()
    return fan_out(experiment, fits, "first", _STITCH if tasks == "extremes" else _MERGE, context)


def _stitch_extremes(step: Step, context: Context) -> FanOut:
    """The first setting chooses the pairs, so that all settings are compared on one task."""
    experiment, records = read_records(step, context)
    found, plan = separability(experiment, records, design=0), experiment.plan
    if found is None:
        raise InputError(DIVERGED)
    candidates = stitchable_classes(experiment.rows, plan.classes)
    plan.stitches = [extreme_stitch(np.nan_to_num(found.accuracy, nan=float(np.nanmean(found.accuracy))), candidates)]
    return fan_out(experiment, experiment.group_fits(), "second", _MERGE, context, step.arguments["records"])


def _merge(spec: StudySpec, step: Step, context: Context) -> StudyResult:
    context.progress("measuring")
    experiment, records = read_records(step, context)
    plan = experiment.plan
    settings, warnings = [], list(plan.warnings)
    separabilities: dict[str, Separability] = {}
    for named in settings_of(spec):
        design = plan.designs.index(named.design)
        setting = Setting(
            name=named.name,
            swept=named.swept,
            value=named.value,
            architecture=named.design.model.architecture,
            checkpoint_sha256=plan.sources[design].checkpoint_sha256,
        )
        controls, found = None, separability(experiment, records, design)
        if found is not None:
            separabilities[named.name], setting.class_pair_accuracy = found, found.estimates()
            controls = found.controls(plan.stitches) if len(plan.stitches) >= _FEWEST_TASKS_FOR_CONTROLS else None
        analysis = Analysis(experiment, records, design, controls)
        if not analysis.complete or (plan.class_pairs and found is None):
            setting.reason = DIVERGED
            warnings.append(f"{named.name}: {DIVERGED}")
        elif experiment.task_count:
            setting.difficulty = analysis.difficulty()
            if analysis.learned_nothing():
                warnings.append(f"{named.name} hardly beats chance, so its gaps say little.")
        settings.append(setting)
    if all(setting.reason for setting in settings):
        raise InputError(DIVERGED)

    distances = None if plan.class_distances is None else np.array(plan.class_distances)
    return StudyResult(
        rows=plan.rows,
        classes=plan.classes,
        attributes=spec.attributes,
        models_trained=len(experiment.class_fits()) + len(experiment.group_fits()),
        settings=settings,
        class_pairs=compare_class_pairs(plan.classes, separabilities, distances) if separabilities else None,
        summary=_summary(settings, experiment),
        warnings=list(dict.fromkeys(warnings)),
        provenance=plan.provenance,
    )


def _summary(settings: list[Setting], experiment: Experiment) -> str:
    found = {setting.name: setting.difficulty for setting in settings if setting.difficulty is not None}
    if not found:
        return _hardest_pair(
            next(setting for setting in settings if setting.class_pair_accuracy), experiment.plan.classes
        )
    by_k: dict[str, list[str]] = defaultdict(list)
    for name, difficulty in found.items():
        by_k[_claim(difficulty.k)].append(name)
    sentences = [f"{claim} for {', '.join(names)}." for claim, names in by_k.items()]
    if len(found) > 1:
        size = experiment.group_count
        worst = {
            name: np.reshape([group.joint_accuracy.value or 0 for group in d.groups], (-1, size)).min(axis=1).mean()
            for name, d in found.items()
        }
        best = max(worst, key=worst.__getitem__)
        sentences.append(f"The worst group's accuracy is highest with {best}, at {worst[best]:.1%}.")
    return " ".join(sentences)


def _claim(k: Estimate) -> str:
    if k.value is None:
        return "k is undefined, since no group is measurably harder alone,"
    if k.low is None or k.high is None or k.low <= 1 <= k.high:
        return "k cannot be told from 1"
    if k.low > 1:
        return "Joint training widens gaps (k > 1)"
    if k.high < 0:
        return "Joint training reverses gaps (k < 0)"
    # Below −1 the gap is wider than before, and against the other group.
    return "Joint training narrows gaps (k < 1)" if k.low > -1 else "Joint training narrows or reverses gaps (k < 1)"


def _hardest_pair(setting: Setting, classes: list[str]) -> str:
    accuracies = np.array([estimate.value for estimate in setting.class_pair_accuracy or []], dtype=float)
    at = np.nanargmin(accuracies)
    first, second = (classes[indices[at]] for indices in np.triu_indices(len(classes), 1))
    return f"For {setting.name} the hardest pair of classes is {first} and {second}, at {accuracies[at]:.1%}."
