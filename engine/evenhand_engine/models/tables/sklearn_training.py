"""Train a scikit-learn estimator anew. It keeps its settings, and a step in front of it leaves inputs out."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline

from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.models.abilities import Inapplicable, Settings
from evenhand_engine.models.tables.sklearn_constraints import constraints_of, library_of

_BY_POSITION = (
    *("monotonic_cst", "interaction_cst", "categorical_features"),
    *("monotone_constraints", "interaction_constraints", "cat_features"),
)
_MACHINES = ("machines", "workers", "nodes", "machine_list_filename", "machine_list_file", "machine_list", "mlist")


def layers(fitted: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Go from an estimator down to its learner, with the prefix of each one's settings. A search gives its winner."""
    fitted = getattr(fitted, "best_estimator_", fitted)
    yield prefix, fitted
    if isinstance(fitted, Pipeline):
        yield from layers(fitted[-1], f"{prefix}{fitted.steps[-1][0]}__")
    elif hasattr(fitted, "calibrated_classifiers_"):
        yield from layers(fitted.calibrated_classifiers_[0].estimator, f"{prefix}estimator__")
    elif "ThresholdClassifier" in type(fitted).__name__:
        yield from layers(fitted.estimator_, f"{prefix}estimator__")


def unfitted(fitted: Any) -> Any:
    """Copy an estimator's settings. One with no seed gets one, so that its training repeats."""
    (_, outer), *inner = layers(fitted)
    new = clone(outer)
    for prefix, layer in inner:
        new.set_params(**{prefix.removesuffix("__"): clone(layer)})
    for name, value in new.get_params().items():
        if (own := name.rpartition("__")[2]) in _MACHINES and value:
            raise Inapplicable("it was trained on several machines")
        if own == "memory" or (own == "random_state" and value is None):
            new.set_params(**{name: None if own == "memory" else 0})
    return new


def plain_settings(estimator: Any) -> Settings:
    """Give the settings that JSON can hold. The parts of a pipeline show in the names of their own settings."""

    def is_plain(value: Any) -> bool:
        try:
            return bool(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError):
            return False

    return {name: value for name, value in estimator.get_params().items() if is_plain(value)}


def trained_like(old: Any, rows: tuple[Any, Numbers, Floats | None], dropped: list[int], changes: Settings) -> Any:
    (inputs, labels, weights), new = rows, unfitted(old).set_params(**changes)
    columns = list(getattr(inputs, "columns", range(inputs.shape[1])))
    old_steps, new_steps, (prefix, learner) = _preparation(old), _preparation(new, old), [*layers(old)][-1]
    new_learner = new.get_params()[prefix.removesuffix("__")] if prefix else new
    if dropped and _has_other_positions(new, new_learner, new_steps[:1]):
        raise Inapplicable("a part deep within it names its inputs by position, so none can be left out")
    if dropped and old_steps and isinstance(old_steps[0], ColumnTransformer):
        _leave_out(old_steps[0], new_steps[0], columns, dropped)
    elif dropped:
        kept = [name for at, name in enumerate(columns) if at not in dropped]
        first = ColumnTransformer([("kept", "passthrough", kept)], verbose_feature_names_out=False)
        new_steps.insert(0, first.set_output(transform="pandas" if hasattr(inputs, "columns") else "default"))
        new = Pipeline([("kept_inputs", first), *(new.steps if isinstance(new, Pipeline) else [("model", new)])])
    if constraints_of(learner) or _categorical(learner):
        names = [str(name) if hasattr(inputs, "columns") else f"x{name}" for name in columns]
        before = make_pipeline(*old_steps).get_feature_names_out() if old_steps else names
        after = clone(make_pipeline(*new_steps)).fit(inputs, labels).get_feature_names_out() if new_steps else names
        new_learner.set_params(**_renumbered(learner, [*before], [*after]))
    path, last = "", new
    while isinstance(last, Pipeline):
        path, last = f"{path}{last.steps[-1][0]}__", last[-1]
    return new.fit(inputs, labels, **({} if weights is None else {f"{path}sample_weight": weights}))


def _preparation(estimator: Any, like: Any = None) -> list[Any]:
    """List the steps that run before the learner. An unfitted estimator has the layers of the one that it is `like`."""
    found = []
    for prefix, layer in layers(estimator if like is None else like):
        if isinstance(layer, Pipeline):
            copied = estimator.get_params()[prefix.removesuffix("__")] if like is not None and prefix else estimator
            steps = (layer if like is None else copied).steps[:-1]
            found += [step for _, step in steps if step not in (None, "passthrough")]
    return found


def _has_other_positions(estimator: Any, learner: Any, first: list[Any]) -> bool:
    """Only the first step's columns and the learner's settings are numbered again."""
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, ColumnTransformer) and part not in first:
            given = (columns for _, _, columns in part.transformers if not callable(columns))
            if any(np.asarray(columns).dtype.kind not in "UO" or isinstance(columns, slice) for columns in given):
                return True
        elif part is not learner and hasattr(part, "get_params"):
            values = (part.get_params(deep=False).get(name) for name in _BY_POSITION)
            if any(value is not None and str(value) != "from_dtype" for value in values):
                return True
    return False


def _leave_out(fitted: Any, new: Any, columns: list[Any], dropped: list[int]) -> None:
    parts: list[tuple[str, Any, Any]] = [("dropped_inputs", "drop", [columns[at] for at in dropped])]
    for name, transformer, given in new.transformers:
        if kept := [columns[at] for at in fitted._transformer_to_input_indices[name] if at not in dropped]:
            # A column that is named alone reaches its transformer as a series.
            parts.append((name, transformer, given if isinstance(given, str | int) else kept))
    new.transformers = parts


def _categorical(learner: Any) -> list[int]:
    if library_of(learner) == "catboost":
        return list(learner.get_cat_feature_indices())
    marks = getattr(learner, "is_categorical_", None)
    return [] if marks is None else marks.nonzero()[0].tolist()


def _renumbered(learner: Any, before: list[str], after: list[str]) -> Settings:
    """Give the settings that name the learner's inputs by position, once some of those have gone."""
    old, library = constraints_of(learner), library_of(learner)

    def places(positions: list[int]) -> list[int]:
        return [after.index(before[at]) for at in positions if before[at] in after]

    signs = {before[at]: sign for at, sign in old.monotone.items()}
    directions, sets = [signs.get(name, 0) for name in after], [*filter(None, map(places, old.interactions))]
    settings: Settings = {}
    if old.monotone:
        name = "monotone_constraints" if library else "monotonic_cst"
        settings[name] = tuple(directions) if library == "xgboost" else directions
    if old.interactions:
        name = "interaction_constraints" if library else "interaction_cst"
        settings[name] = json.dumps(sets) if library == "xgboost" else sets
    if old.ignored and library == "catboost":
        settings["ignored_features"] = places(old.ignored) or None
    if categorical := _categorical(learner):
        settings["cat_features" if library else "categorical_features"] = places(categorical) or None
    return settings
