"""Fairlearn's `ExponentiatedGradient` and `ThresholdOptimizer`, as live models. Both decide partly by lot."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand_engine.data.names import as_text, listed
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec


def is_mitigator(model: object) -> bool:
    names = (kind.__name__ for kind in type(model).__mro__ if kind.__module__.startswith("fairlearn."))
    return not {"ExponentiatedGradient", "ThresholdOptimizer"}.isdisjoint(names)


@dataclass(frozen=True, kw_only=True)
class Mitigator(Model):
    """Its chance of selecting a row is no score to cut, so only the decisions of its own `predict` are audited."""

    inputs: RawColumns
    model: Any
    dtypes: Mapping[str, Any]
    features: list[str]
    sensitive: list[str]
    """The columns whose groups have thresholds of their own."""

    random: np.random.RandomState
    """One stream serves all batches, so that each row has a draw of its own."""

    def count_outputs(self, columns: int) -> int:
        return 2

    @property
    def is_free_to_run(self) -> bool:
        """A second run would differ by chance, and so would tell nothing about its inputs."""
        return False

    @property
    def why_not_tunable(self) -> str:
        return "it decides by lot. Repair the estimator that it was made from"

    def outputs(self, batch: Batch) -> Outputs:
        frame = self.inputs.frame(batch)
        frame = frame.astype({name: kind for name, kind in self.dtypes.items() if name in frame})
        groups = {"sensitive_features": self._known_groups(frame[self.sensitive])} if self.sensitive else {}
        decisions = self.model.predict(frame[self.features], random_state=self.random, **groups)
        return Outputs(np.eye(2)[np.asarray(decisions, np.intp)], "classes")

    def _known_groups(self, groups: Any) -> Any:
        """Fairlearn selects nobody from a group that it was not fitted on, and says nothing."""
        known = self.model.interpolated_thresholder_.interpolation_dict
        rows = groups.drop_duplicates().to_numpy().tolist()
        # It joins several columns into one text, with a backslash before each comma and backslash.
        keys = [
            row[0] if len(row) == 1 else ",".join(str(each).replace("\\", "\\\\").replace(",", "\\,") for each in row)
            for row in rows
        ]
        if strays := [str(key) for key in keys if key not in known]:
            raise InputError(
                f"The ThresholdOptimizer has thresholds for {listed(list(map(str, known)))}, but not for "
                f"{listed(strays)} of {listed(self.sensitive)}. Name the columns that it was fitted on in "
                "sensitive_features."
            )
        return groups


def mitigator_model(
    given: Any, spec: ModelSpec, columns: list[str], dtypes: Mapping[str, Any], sensitive: list[str], seed: int
) -> Mitigator:
    kind, has_thresholds = type(given).__name__, hasattr(given, "interpolated_thresholder_")
    if not has_thresholds and not hasattr(given, "predictors_"):
        raise InputError(f"The {kind} has not been fitted.")
    if any(each.__name__ == "LossMoment" for each in type(given.constraints).__mro__):
        raise InputError(f"This {kind} predicts quantities. Give its predictions as a column, with task regression.")
    if spec.threshold is not None:
        raise InputError(f"The {kind} makes its own decisions and gives no scores, so it takes no threshold.")
    estimators = [given.estimator_] if has_thresholds else given.predictors_
    named = (list(each.feature_names_in_) for each in estimators if hasattr(each, "feature_names_in_"))
    if not (features := next(named, columns)):
        raise InputError(f"The {kind} does not name its inputs. List their columns, in order, in input.")
    sensitive = sensitive if has_thresholds else []
    names = list(dict.fromkeys([*features, *sensitive]))
    return Mitigator(
        inputs=RawColumns.of([Feature(name, "any") for name in names], spec, names),
        input_names=tuple(names),
        classes=tuple(map(as_text, spec.classes or (0, 1))),
        task="classification",
        model=given,
        dtypes=dtypes,
        features=features,
        sensitive=sensitive,
        random=np.random.RandomState(np.random.MT19937(seed)),
    )
