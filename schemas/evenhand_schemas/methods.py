"""The table of repair methods that a spec can name. Specs, the engine and the client all read it."""

from dataclasses import dataclass

_CLASSES = ("classification", "multilabel")
_NUMERIC_ANSWERS = (*_CLASSES, "regression")


@dataclass(frozen=True)
class MethodInfo:
    """What a method needs, and what it can do."""

    tasks: tuple[str, ...]
    why_no_other_task: str
    options: tuple[str, ...] = ()
    """The fields of `method` that it reads, among those that only some methods do."""

    gives_a_rule: bool = False
    """Whether it leaves the model as it is, and returns a decision rule."""

    trains_on_real_rows: bool = False
    """Whether it needs all of the training rows, so that none can be lent to the search."""

    trains_all_layers: bool = False
    trains_anew: bool = False
    """Whether it trains new models from scratch, and leaves the given one as it is."""

    tries_others: bool = False
    generates_samples: bool = False
    repairs_pairs: bool = False
    changes_ranking: bool = True
    """Whether it can put one row's score above another's, as a repair under a quota must."""


def _retraining(*options: str) -> MethodInfo:
    reason = "It trains the whole network on one class a row. With several labels, that would move every label."
    return MethodInfo(("classification",), reason, options, trains_on_real_rows=True, trains_all_layers=True)


DEFAULT_METHOD, RULE_METHOD, AUTO_METHOD = "samplation", "threshold", "auto"
RANKING_METHOD = "exposure_correction"

# Each has a module in the engine's `repair/methods`.
METHODS = {
    DEFAULT_METHOD: MethodInfo(
        (*_NUMERIC_ANSWERS, "situation"),
        "It draws rows by their class, or by where a correction points. For a ranking, leave the method out.",
        ("sample_size", "sweep", "max_samples"),
        generates_samples=True,
        repairs_pairs=True,
    ),
    "correction": MethodInfo(
        _NUMERIC_ANSWERS,
        "It adds a term to the logits of classes, or to a quantity. For a ranking, leave the method out.",
    ),
    RANKING_METHOD: MethodInfo(("ranking",), "It moves rows within their lists."),
    "oversample": _retraining("factor"),
    "extra_data": _retraining("dataset"),
    "gradient_penalty": _retraining(),
    "reweight": _retraining(),
    "last_layer": MethodInfo(_CLASSES, "It weighs rows by their class.", trains_on_real_rows=True),
    "bias_shift": MethodInfo(_CLASSES, "It favours one class over another.", changes_ranking=False),
    "alternatives": MethodInfo(
        ("classification", "regression"),
        "It trains a booster or an estimator on one answer a row.",
        trains_on_real_rows=True,
        trains_anew=True,
    ),
    RULE_METHOD: MethodInfo(
        _CLASSES,
        "It chooses between two classes.",
        ("per_group",),
        gives_a_rule=True,
        repairs_pairs=True,
        changes_ranking=False,
    ),
    AUTO_METHOD: MethodInfo(
        (*_NUMERIC_ANSWERS, "situation", "ranking"),
        "None of the methods that it tries is for that task.",
        ("max_samples", "factor", "dataset", "per_group"),
        tries_others=True,
        generates_samples=True,
        repairs_pairs=True,
    ),
}
REPAIRED_TASKS = tuple(dict.fromkeys(task for method in METHODS.values() for task in method.tasks))


def method_feature(name: str) -> str:
    """Name a method as the table of conflicts does."""
    return f'the method "{name}"'
