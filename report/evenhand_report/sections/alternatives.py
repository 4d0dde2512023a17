"""The models that a search for a less discriminatory alternative trained."""

from evenhand_report.blocks import Cell, Table
from evenhand_report.figures import figure
from evenhand_report.glossary import heading, term
from evenhand_report.names import in_words, joined
from evenhand_schemas.results.alternatives import Alternative
from evenhand_schemas.results.remediation import RemediationResult

_MOST_TARGETS = 4


def _outcome(model: Alternative) -> str:
    if model.failure is not None:
        return f"not trained: {model.failure}"
    beyond = f", past the limit on {in_words([term(name).title for name in model.exceeded_limits])}"
    return ("meets the targets" if model.meets_targets else "misses") + beyond * bool(model.exceeded_limits)


def alternatives_tables(result: RemediationResult) -> list[Table]:
    if result.alternatives is None:
        return []
    models, accuracy = result.alternatives.models, result.after.accuracy_metric
    targets = [each for each in result.after.targets if not each.advisory][:_MOST_TARGETS]
    columns = {
        f"{heading(target.measure)} by {joined(target.attributes)}": [
            Cell.of(each.targets[at], term(target.measure).unit, target.min, target.max) if each.targets else Cell("")
            for each in models
        ]
        for at, target in enumerate(targets)
    }
    for name, field in ((accuracy, "accuracy"), ("roc_auc", "roc_auc"), ("selection_rate", "selection_rate")):
        if getattr(models[0], field) is not None:
            values = (getattr(each, field) for each in models)
            columns[heading(name)] = [Cell("" if value is None else figure(value, term(name).unit)) for value in values]
    rows = [
        [Cell(each.name + " (returned)" * each.chosen), *cells, Cell(_outcome(each))]
        for each, *cells in zip(models, *columns.values(), strict=True)
    ]
    is_cut = any(each.threshold is not None for each in models)
    notes = [
        *["Each is cut to select as many rows as the audited model, or as nearly as tied scores allow."] * is_cut,
        result.alternatives.assumed,
    ]
    return [
        Table(
            "Every alternative that was trained, with 95% intervals", ["Model", *columns, "Outcome"], rows, notes=notes
        )
    ]
