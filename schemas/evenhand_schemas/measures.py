"""What a target measures: its `metric`, `of` and `against` together."""

import functools
import re
from dataclasses import replace

from evenhand_schemas.group_metrics import GROUP_METRICS, NEVER_NEGATIVE
from evenhand_schemas.metrics import METRICS, Contrast, MetricInfo, gap_in, metric_words, ratio_of, worst_of

TAKES_OF = {"gap": gap_in, "ratio": ratio_of, "worst": worst_of}
STANDARDIZED = "standardized_mean_difference"
STANDARDIZED_MEAN = "standardized_mean"
"""A group's mean less that of all rows, in standard deviations of all rows."""

TARGET_METRICS = (*TAKES_OF, STANDARDIZED, *METRICS)

_STANDARDIZED = MetricInfo(
    "standardized mean difference",
    "gap",
    ("mean_score",),
    "The gap in mean score, or else in mean prediction, over its standard deviation among all rows.",
    limits=NEVER_NEGATIVE,
    standardized=True,
)
_NAME = re.compile(r"(\w+)(?:\s*\(\s*(?:(reference)|(\w+)(?:\s*,\s*(reference))?)\s*\))?")


def measure_name(metric: str, of: str | None, against: str | None) -> str:
    """Name a measure as the command line does: `impact_ratio`, `worst(precision)` or `ratio(precision, reference)`."""
    arguments = ", ".join(filter(None, (of, against)))
    return f"{metric}({arguments})" if arguments else metric


def measure_fields(name: str) -> dict[str, str] | None:
    """Split a measure's name into a target's fields."""
    if (match := _NAME.fullmatch(name)) is None:
        return None
    fields = {"metric": match[1], "of": match[3], "against": match[2] or match[4]}
    return {field: value for field, value in fields.items() if value}


@functools.lru_cache(maxsize=1024)
def find_measure(name: str) -> MetricInfo | None:
    """Describe the measure of this name, if there is one."""
    fields = measure_fields(name) or {}
    metric, of = fields.get("metric", ""), fields.get("of")
    if metric in TAKES_OF:
        info = TAKES_OF[metric](of) if of in GROUP_METRICS else None
    else:
        info = None if of else _STANDARDIZED if metric == STANDARDIZED else METRICS.get(metric)
    return _against_reference(info) if info and "against" in fields else info


def resolve(name: str, least: float | None, most: float | None) -> MetricInfo:
    """Describe a measure under these bounds."""
    if (info := find_measure(name)) is None:
        raise KeyError(name)
    return replace(info, comparison="lowest") if info.follows_bounds and most is None and least is not None else info


def measure_words(name: str) -> str:
    return info.title if name not in METRICS and (info := find_measure(name)) else metric_words(name)


def _against_reference(info: MetricInfo) -> MetricInfo | None:
    if info.figure != "groups" or not (info.is_gap or info.is_ratio):
        return None
    contrast: Contrast = "ratio" if info.is_ratio else "gap"
    words = " or ".join(map(metric_words, info.group_metrics))
    meaning = f"A group's {words} {'over' if info.is_ratio else 'minus'} the reference group's."
    if info.standardized:
        meaning = "A group's mean score or prediction minus the reference group's, in standard deviations of all rows."
    return replace(
        info,
        title=f"{info.title} against the reference",
        meaning=f"{meaning} A minimum bounds the lowest of those, and a maximum the highest.",
        comparison="highest",
        contrast=contrast,
        follows_bounds=True,
        limits=NEVER_NEGATIVE if info.is_ratio else (-1, 1) if info.limits == (0, 1) else None,
    )
