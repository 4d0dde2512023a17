"""A study's report."""

from evenhand_report.blocks import Block, Cell, Section, Summary, Table
from evenhand_report.figures import counted, figure
from evenhand_report.names import joined
from evenhand_report.plots import Axis, Chart, HeatCell, HeatMap, IntervalPlot, IntervalRow, Point, Series
from evenhand_report.sections.amplification import (
    K_CAPTION,
    accuracy_table,
    amplification_blocks,
    disparity_charts,
    effect_of,
)
from evenhand_schemas.results.amplification import Difficulty
from evenhand_schemas.results.study import ClassPairs, StudyResult

_MOST_TICKS = 8


def _measured(result: StudyResult) -> list[tuple[str, Difficulty]]:
    return [(setting.name, setting.difficulty) for setting in result.settings if setting.difficulty]


def _settings_table(result: StudyResult) -> Table:
    rows = [
        [
            Cell(setting.name),
            Cell(effect_of(setting.difficulty.k) if setting.difficulty else ""),
            Cell.of(setting.difficulty.k if setting.difficulty else None, "number", 1),
            Cell(figure(setting.difficulty.k_ols.value if setting.difficulty else None, "number")),
            Cell.of(setting.difficulty.accuracy if setting.difficulty else None, "share"),
        ]
        for setting in result.settings
    ]
    reasons = [(each.name, each.reason or (each.difficulty and each.difficulty.k.reason)) for each in result.settings]
    notes = [f"{name}: {reason}" for name, reason in reasons if reason]
    header = ["Setting", "Effect on gaps", "k", "k by least squares", "Accuracy"]
    return Table("Settings, with 95% intervals", header, rows, 2, notes)


def _pairs_table(result: StudyResult, pairs: ClassPairs) -> Table:
    scored = [(setting.name, found) for setting in result.settings if (found := setting.class_pair_accuracy)]
    rows = [
        [Cell(" / ".join(pair.classes)), Cell(figure(pair.distance, "number"))]
        + [Cell.of(accuracies[index], "share") for _, accuracies in scored]
        for index, pair in enumerate(pairs.pairs)
    ]
    return Table("Accuracy on each pair of classes", ["Classes", "Distance", *(name for name, _ in scored)], rows)


def _has_factors(result: StudyResult) -> bool:
    return any(difficulty.k.value is not None for _, difficulty in _measured(result))


def _next_step(result: StudyResult) -> str:
    if not _measured(result):
        return "Where settings disagree on which pairs are hard, the difficulty lies in the model: try another design."
    if not _has_factors(result):
        return "No setting has a k to choose by. Compare their accuracy by group, or train longer and on more rows."
    if all(effect_of(difficulty.k) == "no clear effect" for _, difficulty in _measured(result)):
        return "No setting clearly widens or narrows gaps. Choose by accuracy, or add runs to tell them apart."
    return (
        "Among settings that are accurate enough, prefer the one with the lowest k. Where intervals overlap widely, "
        "add runs before you choose. Then audit the model that you train with it."
    )


def study_summary(result: StudyResult) -> Summary:
    by = f", by {joined(result.attributes)}" if result.attributes else ""
    tables = [_settings_table(result)] if _measured(result) else []
    tables += [_pairs_table(result, result.class_pairs)] if result.class_pairs and not tables else []
    scope = f"{counted(result.models_trained, 'model')} trained on a table of {counted(result.rows.read, 'row')}{by}."
    return Summary(
        title="Amplification study",
        headline=result.summary,
        next_steps=[_next_step(result)],
        scope=scope,
        tables=tables,
        warnings=result.warnings,
    )


def _sweep_charts(result: StudyResult) -> list[Block]:
    """A curve for each field that was swept over numbers, with its values evenly spaced."""
    sweeps: dict[str, list[tuple[float, Difficulty]]] = {}
    for setting in result.settings:
        is_of_one_field = setting.swept not in ("oversample", "extra_data")
        if setting.swept and is_of_one_field and setting.difficulty and isinstance(setting.value, int | float):
            sweeps.setdefault(setting.swept.replace("_", " "), []).append((setting.value, setting.difficulty))
    charts: list[Block] = []
    for field, settings in sweeps.items():
        settings.sort(key=lambda pair: pair[0])
        points = [
            Point(place, each.k.value, y_range=(each.k.low, each.k.high), label=f"{field} {value:g}")
            for place, (value, each) in enumerate(settings)
            if each.k.value is not None
        ]
        every = -(-len(settings) // _MOST_TICKS)
        axis = Axis(field.capitalize(), names=[f"{v:g}" * (i % every == 0) for i, (v, _) in enumerate(settings)])
        if len(points) > 1:
            charts.append(
                Chart(f"k across {field}", axis, Axis("k"), [Series("", points)], K_CAPTION, reference_lines=[1])
            )
    return charts


def _agreement_map(pairs: ClassPairs) -> HeatMap:
    names = list(dict.fromkeys(name for each in pairs.agreement for name in each.settings))
    cells = {frozenset(each.settings): HeatCell(each.kendall_tau, len(pairs.pairs)) for each in pairs.agreement}
    rows = [(row, [cells.get(frozenset((row, column))) for column in names]) for row in names]
    caption = "Kendall's τ over n pairs of classes. 1 means that two settings find the same pairs hard."
    return HeatMap("Agreement between settings", "number", names, rows, caption)


def study_sections(result: StudyResult) -> list[Section]:
    measured, sections = _measured(result), []
    if measured:
        factors = [IntervalRow(name, [difficulty.k]) for name, difficulty in measured]
        accuracies = [IntervalRow(name, [difficulty.accuracy]) for name, difficulty in measured]
        blocks: list[Block] = [
            *[IntervalPlot("Amplification factor k", "number", factors, K_CAPTION, reference_line=1, bounds=[1])]
            * _has_factors(result),
            IntervalPlot("Accuracy", "share", accuracies, "Of the models trained on all groups, with 95% intervals."),
            *_sweep_charts(result),
        ]
        blocks += amplification_blocks(measured[0][1]) if len(measured) == 1 else disparity_charts(list(measured))
        sections.append(Section("Across the settings", [*blocks, _settings_table(result)]))
    if len(measured) > 1 and result.attributes:
        sections.append(Section("By group", [accuracy_table(difficulty, name) for name, difficulty in measured]))
    if (pairs := result.class_pairs) is not None:
        explained = figure(pairs.pls_r_squared, "share")
        intro = f"Distance is the cosine distance between two classes' mean inputs. PLS R² against it: {explained}."
        maps: list[Block] = [_agreement_map(pairs)] if pairs.agreement else []
        sections.append(Section("Pairs of classes", [*maps, _pairs_table(result, pairs)], intro))
    return sections
