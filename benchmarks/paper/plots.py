"""The paper's figures, drawn from our results."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evenhand_schemas.results.amplification import Difficulty
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.study import StudyResult

BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#777777"
# The paper's k and its standard error, on CIFAR-100.
_PUBLISHED = {"builtin:resnet18": (1.19, 0.12), "builtin:lenet": (0.84, 0.04)}


def draw_all(folder: Path) -> None:
    drawings: dict[str, Callable[[bytes], Figure]] = {
        **dict.fromkeys(("fashion", "letters", "extremes"), _training),
        "architectures": _architectures,
        "design_choices": _design_choices,
        **dict.fromkeys(("fairface", "fairface_heads", "dollar_street"), _groups),
        "class_pairs": _class_pairs,
        "mitigation": _mitigation,
    }
    for name, draw in drawings.items():
        if (folder / f"{name}.json").exists():
            draw((folder / f"{name}.json").read_bytes()).savefig(folder / f"{name}.png", dpi=90)


def _figure(panels: int, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    figure = Figure((10, height), layout="constrained")
    axes = list(figure.subplots(1, panels, squeeze=False)[0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _short(name: str) -> str:
    return name.removeprefix("builtin:")


def _dots(panel: Axes, estimates: list[Estimate], offset: float, colour: str, label: str) -> None:
    value, low, high = np.array([(found.value, found.low, found.high) for found in estimates], float).T
    rows = np.arange(len(estimates)) + offset
    panel.hlines(rows, low, high, colour)
    panel.plot(value, rows, "o", color=colour, label=label)


def _rows(panel: Axes, names: list[str], reference: float, label: str) -> None:
    panel.axvline(reference, color=GREY, linestyle="--", linewidth=1)
    panel.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.4, -0.6), xlabel=label)
    panel.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def _difficulties(result: StudyResult) -> dict[str, Difficulty]:
    return {setting.name: setting.difficulty for setting in result.settings if setting.difficulty}


def _training(document: bytes) -> Figure:
    name, found = list(_difficulties(StudyResult.model_validate_json(document)).items())[-1]
    figure, (train, test, gap) = _figure(3)
    steps = [point.step for point in found.curve]
    for index, colour in enumerate((BLUE, ORANGE)):
        group = found.groups[index]
        train.plot(steps, [point.joint_train[index] for point in found.curve], color=colour, label=group.group)
        test.plot(steps, [point.joint_test[index] for point in found.curve], color=colour)
        test.axhline(group.isolated_accuracy.value or 0, color=colour, linestyle="--")
    gap.plot(steps, [point.joint_test[0] - point.joint_test[1] for point in found.curve], color="black")
    gap.axhline(found.pairs[0].estimated.value or 0, color="black", linestyle="--")
    test.sharey(train)
    train.legend(frameon=False, loc="lower right", fontsize="small")
    train.set(xlabel="step", title=f"Training accuracy: {_short(name)}")
    test.set(xlabel="step", title="Test accuracy (dashed: alone)")
    gap.set(xlabel="step", title="Observed gap (dashed: estimated)", ylim=(0, None))
    return figure


def _factors(factors: Axes, found: dict[str, Difficulty]) -> None:
    _dots(factors, [difficulty.k for difficulty in found.values()], -0.15, BLUE, "k, 95%")
    slopes = [(d.k_ols.value or np.nan, d.k_ols.standard_error or 0) for d in found.values()]
    factors.errorbar(
        [k for k, _ in slopes],
        np.arange(len(found)) + 0.1,
        None,
        [e for _, e in slopes],
        "s",
        color=GREEN,
        label="OLS ± 1 s.e.",
    )
    _rows(factors, [_short(name) for name in found], 1, "amplification factor")


def _design_choices(document: bytes) -> Figure:
    found = _difficulties(StudyResult.model_validate_json(document))
    figure, (factors, by_step) = _figure(2, 3.8)
    _factors(factors, found)
    name, base = next(iter(found.items()))
    value, low, high = np.array([(point.k.value, point.k.low, point.k.high) for point in base.curve], float).T
    steps = [point.step for point in base.curve]
    by_step.fill_between(steps, low, high, color=BLUE, alpha=0.2, linewidth=0)
    by_step.plot(steps, value, "o-", color=BLUE)
    by_step.axhline(1, color=GREY, linestyle="--", linewidth=1)
    by_step.set(xlabel="step", title=f"k during training: {_short(name)}")
    return figure


def _architectures(document: bytes) -> Figure:
    found = _difficulties(StudyResult.model_validate_json(document))
    figure, (factors, tasks) = _figure(2, 3.8)
    published = [(row, *_PUBLISHED[key]) for row, name in enumerate(found) if (key := name.split()[0]) in _PUBLISHED]
    rows, values, errors = np.array(published).reshape(-1, 3).T
    factors.errorbar(values, rows + 0.33, None, errors, "D", color=ORANGE, label="the paper")
    _factors(factors, found)
    for (name, difficulty), colour in zip(
        [item for item in found.items() if item[0].split()[0] in _PUBLISHED], (GREEN, BLUE), strict=False
    ):
        points = np.array([(pair.estimated.value, pair.observed.value) for pair in difficulty.pairs], float)
        tasks.plot(*(points * np.where(points[:, :1] < 0, -1, 1)).T, "o", color=colour, label=_short(name))
    tasks.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1, label="k = 1")
    tasks.set(xlabel="estimated disparity of a task", ylabel="observed disparity")
    tasks.legend(frameon=False)
    return figure


def _groups(document: bytes) -> Figure:
    if b'"breakdowns"' in document:
        found: Difficulty | None = AuditResult.model_validate_json(document).amplification
    else:
        found = StudyResult.model_validate_json(document).settings[0].difficulty
    groups = found.groups if found else []
    figure, (panel,) = _figure(1)
    _dots(panel, [group.estimated for group in groups], -0.15, BLUE, "estimated: trained alone")
    _dots(panel, [group.observed for group in groups], 0.15, ORANGE, "observed: trained together")
    _rows(panel, [group.group for group in groups], 0, "accuracy minus the other groups' mean")
    return figure


def _mitigation(document: bytes) -> Figure:
    found = _difficulties(StudyResult.model_validate_json(document))
    figure, (panel,) = _figure(1, 3.8)
    for (name, difficulty), offset, colour in zip(found.items(), (-0.22, 0, 0.22), (GREY, BLUE, ORANGE), strict=False):
        _dots(panel, [group.observed for group in difficulty.groups], offset, colour, _short(name))
    _rows(
        panel,
        [group.group for group in difficulty.groups],
        0,
        "accuracy minus the other groups' mean, trained together",
    )
    return figure


def _class_pairs(document: bytes) -> Figure:
    result = StudyResult.model_validate_json(document)
    figure, (accuracy, agreement) = _figure(2, 5)
    shown = next(setting for setting in result.settings if setting.architecture == "builtin:resnet18")
    pairs = [estimate.value for estimate in shown.class_pair_accuracy or []]
    _triangle(accuracy, result.classes, pairs, f"Class-pair accuracy: {_short(shown.name)}")
    names = [_short(setting.name).split()[0] for setting in result.settings if setting.class_pair_accuracy]
    taus = [found.kendall_tau for found in result.class_pairs.agreement] if result.class_pairs else []
    _triangle(agreement, names, taus, "Kendall's τ between models")
    return figure


def _triangle(panel: Axes, names: list[str], values: list[float | None], title: str) -> None:
    matrix = np.full((len(names), len(names)), np.nan)
    matrix[np.triu_indices(len(names), 1)] = np.array(values, float)
    panel.figure.colorbar(panel.imshow(matrix.T, cmap="viridis"), ax=panel, shrink=0.6)
    panel.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
    panel.set(yticks=range(len(names)), yticklabels=names, title=title)
    panel.tick_params(labelsize="x-small" if len(names) > 10 else "medium")
