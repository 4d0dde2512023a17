"""The section that compares several models on the same rows."""

from evenhand_report.blocks import Cell, Section, Table, doubts_in_words
from evenhand_report.figures import bounds_on, counted, fairer_end, figure
from evenhand_report.glossary import Unit, difference_unit, heading, term
from evenhand_report.names import in_words
from evenhand_report.plots import Axis, Chart, Point, Series
from evenhand_schemas.features.comparison import MOST_RATE_CHANGE, ComparedModel, ModelComparison
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate


def comparison_sentence(comparison: ModelComparison) -> str:
    models, audited = comparison.models, comparison.models[0]
    unbeaten = [f"“{model.name}”" for model in models if not (model.beaten_by or model.doubts or model.rate_differs)]
    passing = [model for model in models if model.verdict == "pass"]
    sentences = [
        f"Of the {len(models)} models compared, {in_words([f'“{model.name}”' for model in passing]) or 'none'} "
        f"{'pass' if len(passing) > 1 else 'passes'}."
    ]
    for model in passing:
        own, wanted = (each.selection_rate.value if each.selection_rate else None for each in (model, audited))
        if own is not None and wanted is not None and abs(own - wanted) > MOST_RATE_CHANGE:
            sentences.append(
                f"But “{model.name}” selects {figure(own, 'share')} of the rows, where the audited model selects "
                f"{figure(wanted, 'share')}."
            )
    if unbeaten and not all(model.rate_differs for model in models[1:]):
        opening = "At the audited model's selection rate, no" if _rates_matter(comparison) else "No"
        sentences.append(f"{opening} other is both more accurate and fairer than {' or '.join(unbeaten)}.")
    return " ".join(sentences)


def _rates_matter(comparison: ModelComparison) -> bool:
    return any(model.matched or model.rate_differs or model.selection_rate for model in comparison.models)


def _cut(model: ComparedModel) -> str:
    if model.matched is None:
        return ""
    return "cut for each label" if isinstance(cut := model.matched.threshold, dict) else f"cut at {cut:.4g}"


def _verdict(model: ComparedModel) -> Cell:
    return Cell(model.verdict or "none", doubts_in_words([doubt.code for doubt in model.doubts]), model.verdict)


def _optional(estimate: Estimate | None, unit: Unit) -> Cell:
    return Cell("") if estimate is None else Cell.of(estimate, unit)


def _beaten(model: ComparedModel) -> Cell:
    unsure = [name for name in model.beaten_by if name not in model.surely_beaten_by]
    if model.surely_beaten_by:
        return Cell(in_words(model.surely_beaten_by), f"and perhaps {in_words(unsure)}" * bool(unsure))
    return Cell(in_words(unsure), "but that may be chance" * bool(unsure))


def _change(change: Estimate | None, unit: Unit) -> Cell:
    return Cell("") if change is None else Cell.of(change, unit, 0)


def _as_they_stand(result: AuditResult, comparison: ModelComparison) -> Table:
    models, metric, accuracy = comparison.models, comparison.metric, result.accuracy_metric
    columns = {
        "Model": [Cell(model.name) for model in models],
        "Verdict": [*map(_verdict, models)],
        heading("selection_rate"): [_optional(model.selection_rate, "share") for model in models],
        heading(accuracy): [Cell.of(model.accuracy, term(accuracy).unit) for model in models],
        heading(metric): [Cell.of(model.disparity, term(metric).unit, *bounds_on(result, metric)) for model in models],
        heading("roc_auc"): [_optional(model.roc_auc, term("roc_auc").unit) for model in models],
        "Change": [_change(model.roc_auc_change, difference_unit("roc_auc")) for model in models],
    }
    shown = {name: cells for name, cells in columns.items() if any(cell != Cell("") for cell in cells)}
    return Table("Each model at its own threshold", [*shown], [[*row] for row in zip(*shown.values(), strict=True)], 2)


def comparison_sections(result: AuditResult) -> list[Section]:
    if (comparison := result.comparison) is None:
        return []
    metric, accuracy = comparison.metric, result.accuracy_metric
    unit, accuracy_unit, bounds = term(metric).unit, term(accuracy).unit, bounds_on(result, metric)
    judged = [(model, model.matched or model) for model in comparison.models if not model.rate_differs]
    rates_matter = _rates_matter(comparison)
    rows = [
        [
            Cell(model.name, _cut(model)),
            *([] if rates_matter else [_verdict(model)]),
            _beaten(model),
            Cell.of(figures.accuracy, accuracy_unit),
            _change(figures.accuracy_change, difference_unit(accuracy)),
            Cell.of(figures.disparity, unit, *bounds),
            _change(figures.disparity_change, difference_unit(metric) if unit == "share" else unit),
        ]
        for model, figures in judged
    ]
    names = ["Model", *["Verdict"] * (not rates_matter), "Beaten on both by"]
    header = [*names, heading(accuracy), "Change", heading(metric), "Change"]
    notes = [
        "A change is from the audited model. Its interval is paired, so it is narrower than the models' own suggest."
    ]
    notes += [
        f"{model.name}: it is left out, because it selects another share of the rows and cannot be cut to match."
        for model in comparison.models
        if model.rate_differs
    ]
    notes += [f"{model.name}: {doubt.detail}" for model in comparison.models[1:] for doubt in model.doubts]
    at_rate = " at the audited model's selection rate" * rates_matter
    tables = [Table(f"Accuracy and disparity{at_rate}", header, rows, len(names), notes)]
    tables += [_as_they_stand(result, comparison)] if rates_matter else []
    points = [
        Point(
            figures.disparity.value,
            figures.accuracy.value,
            (figures.disparity.low, figures.disparity.high),
            (figures.accuracy.low, figures.accuracy.high),
            model.name,
            ringed=bool(model.beaten_by),
        )
        for model, figures in judged
        if figures.disparity.value is not None and figures.accuracy.value is not None
    ]
    named = [Series(point.label, [point], line=False) for point in points]
    fairer = fairer_end(next(target for target in result.targets if target.measure == metric))
    chart = Chart(
        f"{heading(accuracy)} against {term(metric).title}{at_rate}",
        Axis(f"{heading(metric)}{' in points' * (unit == 'points')}, where {fairer} is fairer", unit),
        Axis(heading(accuracy), accuracy_unit),
        named,
        "A ring marks a model that another beats on both. The dashed line is the target.",
        upright_lines=[bound for bound in bounds if bound is not None],
    )
    intro = f"All share {counted(comparison.rows, 'row')}. The job's verdict is the audited model's alone."
    return [Section("Models compared", [*tables, chart], intro)]
