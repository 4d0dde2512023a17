"""Search for a less discriminatory alternative: the same kind of model, with fewer inputs or other settings."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.names import listed
from evenhand_engine.explanation.run import explain
from evenhand_engine.models.abilities import Inapplicable
from evenhand_engine.models.abilities import Settings as LibrarySettings
from evenhand_engine.models.inputs.readers import hold
from evenhand_engine.models.model import Model
from evenhand_engine.models.tables.table_model import TableModel
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.plan.plan import Options, Plan
from evenhand_engine.repair.rows.splitting import DataSplit
from evenhand_engine.steps import FanOut, Step
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.explanation import ExplainSpec
from evenhand_schemas.results.audit import AuditResult

TRAIN, CHOOSE = "train_alternatives", "choose_alternative"

_MOST_DROPPED, _MODELS_A_STEP, _ROWS_EXPLAINED = 6, 5, 2_000


class Recipe(NamedTuple):
    """How one alternative is trained."""

    dropped: list[str]
    settings: LibrarySettings

    @property
    def name(self) -> str:
        without = [f"without {listed(self.dropped)}"] * bool(self.dropped)
        return ", ".join([*without, *(f"{name} = {value}" for name, value in self.settings.items())]) or "trained again"


def retrainable(model: Model | None) -> TableModel:
    try:
        if not isinstance(model, TableModel):
            raise Inapplicable("it is no booster and no scikit-learn estimator")
        model.training_settings()
    except Inapplicable as reason:
        raise InputError(f"No alternative to this model can be trained, because {reason}.") from reason
    return model


def plan_training(plan: Plan, model: TableModel, split: DataSplit, before: AuditResult, context: Context) -> FanOut:
    """Drop the inputs that widen the gap most, alone and together, and try each other setting."""
    widest = _widest_inputs(plan, model, split, before, context)[: min(_MOST_DROPPED, len(model.inputs.features) - 1)]
    settings = model.other_settings()
    recipes = [
        Recipe([], {}),
        *(Recipe([name], {}) for name in widest),
        *(Recipe(widest[:count], {}) for count in range(2, len(widest) + 1)),
        *(Recipe([], each) for each in settings),
        *(Recipe(widest[:1], each) for each in settings[:2] if widest),
    ]
    arguments: dict[str, Any] = {"recipes": [list(recipe) for recipe in recipes]}
    numbers = np.array_split(np.arange(len(recipes)), -(-len(recipes) // _MODELS_A_STEP))
    parts = [Step(TRAIN, arguments | {"numbers": each.tolist()}, len(each)) for each in numbers]
    return FanOut(parts, Step(CHOOSE, arguments))


def _widest_inputs(plan: Plan, model: TableModel, split: DataSplit, before: AuditResult, context: Context) -> list[str]:
    """The gap is explained on the training rows, for the attribute of the target that does worst."""
    counting = [each for each in before.targets if not each.advisory and each.attributes]
    worst = min(counting, key=lambda each: (each.verdict == "pass", each.verdict != "fail", len(each.attributes)))
    options = Options(explain=ExplainSpec(attribute=worst.attributes[0], max_rows=_ROWS_EXPLAINED))
    part = split.training.good()
    found = explain(replace(plan, options=options), model, part.table, part.sample, part.rows, before, context)
    return [each.name for each in found.features if (each.contribution.value or 0) > 0]


def recipes_of(step: Step) -> list[Recipe]:
    recipes: Any = step.arguments["recipes"]
    return [Recipe(*each) for each in recipes]


def train(recipe: Recipe, model: TableModel, split: DataSplit, context: Context) -> TableModel:
    part, names = split.training, model.inputs.headings(split.training.table)
    rows, inputs = hold(part.inputs, part.rows, context, "reading the training rows")
    sample = part.sample.take(rows)
    return model.trained_anew(
        inputs, sample.task.labels, sample.weights, list(map(names.index, recipe.dropped)), recipe.settings
    )


def train_some(step: Step, model: TableModel, split: DataSplit, context: Context) -> None:
    """Keep only each model's predictions. The one that is chosen is trained again, from the same seed."""
    numbers: Any = step.arguments["numbers"]
    for done, number in enumerate(numbers):
        context.progress("training alternatives", done, len(numbers))
        try:
            new = train(recipes_of(step)[number], model, split, context)
            found = split.predicted(new, split.evaluation_rows, context).predictions
            arrays = {
                name: each for name, each in (("answers", found.answers), ("scores", found.scores)) if each is not None
            }
        except Inapplicable as reason:
            arrays = {"failure": np.array(str(reason))}
        np.savez_compressed(context.outputs / _file_name(number), allow_pickle=False, **arrays)


def trained(count: int, context: Context) -> Iterator[Predictions | str]:
    """Yield each alternative's predictions for the whole evaluation table, or why it has none."""
    for number in range(count):
        with np.load(context.earlier_output(_file_name(number))) as arrays:
            yield (
                str(arrays["failure"]) if "failure" in arrays else Predictions(arrays["answers"], arrays.get("scores"))
            )


def _file_name(number: int) -> str:
    return f"alternative-{number}.npz"
