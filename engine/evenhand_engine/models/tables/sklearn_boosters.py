"""What a booster needs when it is one step of a pipeline."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from evenhand_engine.data.cells import Column
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.models.inputs.raw_columns import Feature
from evenhand_engine.models.tables.sklearn_constraints import library_of


def cuts_for_itself(part: Any) -> bool:
    """Whether a booster's `predict` does not choose its most probable class."""
    if library_of(part) == "catboost" and part.is_fitted():
        return bool(_function("catboost", "own_threshold")(part) != 0.5)
    return library_of(part) == "xgboost" and part.objective == "binary:logitraw"


def gives_hazards(part: Any) -> bool:
    settings = part.get_params() if library_of(part) else {}
    return any(settings.get(name) in ("survival:cox", "Cox") for name in ("objective", "loss_function"))


def booster_categories(
    parts: list[Any], dtypes: dict[str, Any], skip: set[str]
) -> Callable[[list[Feature], Callable[[int], Column]], None] | None:
    """Make a function that finds the columns that reach a booster as categories, and adds their types to `dtypes`.

    The columns in `skip` are encoded by a step of the pipeline.
    """
    fitted = [part for part in parts if library_of(part) and getattr(part, "n_features_in_", None)]
    if not fitted:
        return None
    booster, is_settled = fitted[0], False

    def settle(features: list[Feature], column: Callable[[int], Column]) -> None:
        import pandas

        nonlocal is_settled
        if is_settled:
            return
        places = {column_key(each.name): at for at, each in enumerate(features) if each.name not in skip}

        def place(name: str) -> int | None:
            # A ColumnTransformer puts its own names in front of a column's.
            return places.get(column_key(name), places.get(column_key(name.rpartition("__")[2])))

        def column_named(name: str) -> Column | None:
            at = place(name)
            return None if at is None or features[at].takes_codes else column(at)

        for own in _function(library_of(booster), "categories_in")(booster, column_named):
            if (at := place(own.name)) is not None:
                # An earlier step may fill the blanks in.
                features[at] = replace(own, name=features[at].name, takes_blanks=True)
                dtypes.update({features[at].name: pandas.CategoricalDtype(own.categories)} if own.categories else {})
        is_settled = True

    return settle


def _function(library: str | None, name: str) -> Any:
    """A library's module is imported only where the model uses it."""
    return pkgutil.resolve_name(f"{__package__}.{library}_models:{name}")
