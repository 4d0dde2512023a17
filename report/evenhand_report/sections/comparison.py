"""The section that compares several models on the same rows."""

from evenhand_report.blocks import Cell, Section, Table, doubts_in_words
from evenhand_report.figures import bounds_on, counted
from evenhand_report.glossary import Unit, difference_unit, heading, term
from evenhand_report.names import in_words
from evenhand_report.plots import Axis, Chart, Point, Series
from evenhand_schemas.features.comparison import ComparedModel, ModelComparison
from evenhand_schemas.metrics import METRICS
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate


def comparison_sentence(comparison: ModelComparison) -> str:
    unbeaten = [f"“{model.name}”" for model in comparison.models if not model.beaten_by and not model.doubts]
    passing = [f"“{model.name}”" for model in comparison.models if model.verdict == "pass"]
    return (
        f"Of the {len(comparison.models)} models compared, {in_words(passing) or 'none'} "
        f"{'pass' if len(passing) > 1 else 'passes'}."
        + f" No other is both more accurate and fairer than {' or '.join(unbeaten)}."
        * bool(unbeaten)
    )


def _beaten(model: ComparedModel) -> Cell:
    unsure = [name for name in model.beaten_by if name not in model.surely_beaten_by]
    if model.surely_beaten_by:
        return Cell(in_words(model.surely_beaten_by), f"and perhaps {in_words(unsure)}" * bool(unsure))
    return Cell(in_words(unsure), "but that may be chance" * bool(unsure))


def _change(change: Estimate | None, unit: Unit) -> Cell:
    return Cell("") if change is None else Cell.of(change, unit, 0)


def comparison_sections(result: AuditResult) -> list[Section]:
    if (comparison := result.comparison) is None:
        return []
    metric, accuracy = comparison.metric, result.accuracy_metric
    unit, accuracy_unit, bounds = term(metric).unit, term(accuracy).unit, bounds_on(result, metric)
    rows = [
        [
            Cell(model.name),
            Cell(model.verdict or "none", doubts_in_words([doubt.code for doubt in model.doubts]), model.verdict),
            _beaten(model),
            Cell.of(model.accuracy, accuracy_unit),
            _change(model.accuracy_change, difference_unit(accuracy)),
            Cell.of(model.disparity, unit, *bounds),
            _change(model.disparity_change, difference_unit(metric) if unit == "share" else unit),
        ]
        for model in comparison.models
    ]
    header = ["Model", "Verdict", "Beaten on both by", heading(accuracy), "Change", heading(metric), "Change"]
    notes = [
        "A change is from the audited model. Its interval is paired, so it is narrower than the models' own suggest."
    ]
    notes += [f"{model.name}: {doubt.detail}" for model in comparison.models[1:] for doubt in model.doubts]
    points = [
        Point(
            model.disparity.value,
            model.accuracy.value,
            (model.disparity.low, model.disparity.high),
            (model.accuracy.low, model.accuracy.high),
            model.name,
            ringed=bool(model.beaten_by),
        )
        for model in comparison.models
        if model.disparity.value is not None and model.accuracy.value is not None
    ]
    named = [Series(point.label, [point], line=False) for point in points]
    fairer = "higher" if METRICS[metric].higher_is_fairer else "lower"
    chart = Chart(
        f"{heading(accuracy)} against {term(metric).title}",
        Axis(f"{heading(metric)}{' in points' * (unit == 'points')}, where {fairer} is fairer", unit),
        Axis(heading(accuracy), accuracy_unit),
        named,
        "A ring marks a model that another beats on both. The dashed line is the target.",
        upright_lines=[bound for bound in bounds if bound is not None],
    )
    intro = f"All share {counted(comparison.rows, 'row')}. The job's verdict is the audited model's alone."
    return [Section("Models compared", [Table("Accuracy and disparity", header, rows, 3, notes), chart], intro)]
