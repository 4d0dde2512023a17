"""The constraints of a scikit-learn estimator, or of a booster that stands in for one."""

import itertools
import pkgutil
from typing import Any, cast

from evenhand_engine.models.tables.constraints import Constraints, monotone_in

# These hand their inputs, as they are, to the estimator within.
_WRAPPERS = ("CalibratedClassifierCV", "_CalibratedClassifier", "FrozenEstimator", "MultiOutputClassifier")
BOOSTER_LIBRARIES = ("lightgbm", "xgboost", "catboost")


def library_of(estimator: Any) -> str | None:
    """Name the boosting library that an estimator comes from, if it does."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    return next((library for library in BOOSTER_LIBRARIES if library in libraries), None)


def unwrapped(estimator: Any) -> Any:
    """Look through searches and calibration, to the fitted estimator that reads the same inputs."""
    if hasattr(estimator, "best_estimator_"):
        return unwrapped(estimator.best_estimator_)
    if type(estimator).__name__ not in _WRAPPERS:
        return estimator
    fitted = vars(estimator).get("calibrated_classifiers_") or vars(estimator).get("estimators_")
    return unwrapped(fitted[0] if fitted else estimator.estimator)


def constraints_of(estimator: Any) -> Constraints:
    """Give those that this very estimator was fitted under, and not those of its parts."""
    if not getattr(estimator, "n_features_in_", None):
        return Constraints()
    if library := library_of(estimator):
        read = pkgutil.resolve_name(f"{__package__}.{library}_models:constraints_in")
        return cast(Constraints, read(estimator))
    directions, sets = (vars(estimator).get(name) for name in ("monotonic_cst", "interaction_cst"))
    inputs = range(estimator.n_features_in_)
    if isinstance(directions, dict):
        directions = [directions.get(name, 0) for name in estimator.feature_names_in_]
    if isinstance(sets, str):
        sets = [*itertools.combinations(inputs, 2 if sets == "pairwise" else 1)]
    if sets is not None:
        # The inputs that no set lists form one more.
        sets = [*sets, set(inputs).difference(*sets)]
    return Constraints(
        monotone_in([] if directions is None else directions), [sorted(each) for each in sets or [] if each]
    )
