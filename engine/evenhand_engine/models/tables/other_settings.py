"""Variations on a model's training settings, which a search for a fairer model tries one at a time."""

from collections.abc import Callable
from typing import Any

from evenhand_engine.models.abilities import Settings

_MOST_VARIATIONS = 6

# Each setting's names in the libraries, and its new values. None, or a depth below 1, stands for a library's default.
_VARIATIONS: list[tuple[tuple[str, ...], Callable[[Any], list[Any]]]] = [
    (("max_depth", "depth"), lambda depth: [max(1, depth * 2 // 3) if depth and depth > 0 else 4]),
    (("num_leaves", "max_leaf_nodes"), lambda leaves: [max(2, leaves // 4)] if leaves else []),
    (("num_iterations", "iterations", "n_estimators"), lambda trees: [max(1, (trees or 100) // 2)]),
    (
        ("min_data_in_leaf", "min_child_samples", "min_samples_leaf", "min_child_weight"),
        lambda least: [5 * least if least and least < 1 else max(20, 5 * (least or 1))],
    ),
    (("lambda_l2", "reg_lambda", "l2_leaf_reg", "l2_regularization"), lambda penalty: [max(30, 10 * (penalty or 0))]),
    (
        ("feature_fraction", "colsample_bytree", "rsm", "max_features"),
        lambda share: [round(0.6 * share, 3) if isinstance(share, float) else 0.6],
    ),
    (("C",), lambda inverse: [inverse / 10, inverse / 100, inverse / 1000, inverse * 10]),
    (("n_neighbors",), lambda count: [3 * count, 10 * count]),
    (("alpha",), lambda penalty: [(penalty or 0.01) * times for times in (10, 100, 1000, 0.1)]),
    (("random_seed", "random_state"), lambda seed: [seed + 1 if isinstance(seed, int) else 1]),
]


def variations_of(settings: Settings, prefix: str = "") -> list[Settings]:
    """Vary the settings that this model has. In a pipeline, the learner's names begin with `prefix`."""
    # In boosting, alpha is the quantile to predict.
    own = {name: value for name, value in settings.items() if name != "alpha" or "max_depth" not in settings}
    found: list[Settings] = []
    for names, vary in _VARIATIONS:
        if name := next((name for name in names if name in own), None):
            found += [{prefix + name: value} for value in vary(own[name]) if value != own[name]]
    return found[:_MOST_VARIATIONS]
