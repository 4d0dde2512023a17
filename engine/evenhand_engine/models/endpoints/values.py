"""Tell what a served model's predictions are: classes, probabilities or quantities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import BLANK, Floats
from evenhand_engine.data.names import find_name, listed
from evenhand_engine.models.answers import whole_answer
from evenhand_engine.models.endpoints.protocol import Answer, BadReply
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.names import is_number

# Servers often round probabilities to two or three decimals.
_ROUNDING = 0.02


@dataclass(frozen=True)
class ValueReader:
    spec: ModelSpec
    task: str
    classes: tuple[str, ...]

    def read(self, predictions: Any, rows: int) -> Answer:
        """`predictions` should be a list with a value, a list of values or a mapping for each row."""
        if not isinstance(predictions, list) or len(predictions) != rows:
            given = f"{len(predictions):,} predictions" if isinstance(predictions, list) else "no list of predictions"
            raise BadReply(f"had {given} for {rows:,} rows")
        cells = [self.chosen(cell) if isinstance(cell, dict) else cell for cell in predictions]
        cells = [cell[0] if isinstance(cell, list) and len(cell) == 1 else cell for cell in cells]
        if self.spec.prompt is not None:
            found = [whole_answer(str(cell), self.classes) if cell is not None else None for cell in cells]
            unreadable = str(cells[found.index(None)]) if None in found else None
            return Answer([BLANK if at is None else at for at in found], unreadable=unreadable)
        if self.task == "classification" and self.spec.output_kind is None and all(map(_could_be_a_class, cells)):
            if (classes := self._as_classes(cells)) is not None:
                return Answer(classes)
            if not any(isinstance(cell, float) for cell in cells):
                stray = next(cell for cell in cells if self._as_classes([cell]) is None)
                raise InputError(
                    f'The endpoint predicted "{str(stray)[:80]}", and the classes are {listed(self.classes)}. '
                    "Name its classes in model.classes."
                )
        if self.task == "multilabel" and any(map(_holds_words, cells)):
            raise InputError("The endpoint replies with words. It must give a probability, or 0 or 1, for each label.")
        return Answer(values=self._as_values(cells).tolist())

    def chosen(self, outputs: dict[str, Any]) -> Any:
        """Pick the prediction from several named outputs."""
        names = list(outputs)
        if self.spec.output in outputs:
            return outputs[self.spec.output]
        if self.spec.output is None:
            places = [find_name(name, names) for name in self.classes]
            if self.classes and None not in places:
                return [outputs[names[place or 0]] for place in places]
            if len(names) == 1:
                return outputs[names[0]]
        raise InputError(f"The endpoint's outputs are {listed(names)}. Name the one to audit in model.output.")

    def _as_classes(self, cells: list[Any]) -> list[int] | None:
        """A number is a class's name if any class is named by a number, and otherwise its place."""
        by_place = not any(map(is_number, self.classes))
        found: dict[Any, int | None] = {None: BLANK}
        for cell in dict.fromkeys(cells).keys() - {None}:
            is_place = by_place and not isinstance(cell, str) and 0 <= cell < len(self.classes)
            found[cell] = int(cell) if is_place else find_name(cell, self.classes)
        return None if None in found.values() else [found[cell] or 0 for cell in cells]

    def _as_values(self, cells: list[Any]) -> Floats:
        try:
            values = np.array(cells, np.float64).reshape(len(cells), -1)
        except (ValueError, TypeError, OverflowError):
            raise BadReply("had predictions that are not the same count of numbers for each row") from None
        width, count = values.shape[1], len(self.classes) or 1
        is_single = width == 1 and count == 2 and self.task == "classification"
        if width != count and not is_single:
            wanted = f"the classes are {listed(self.classes)}" if self.classes else "a regression has one"
            raise InputError(f"The endpoint gives {width} values for each row, but {wanted}.")
        if self.task == "regression":
            return values
        is_exclusive = self.task == "classification" and not is_single
        if self.spec.output_kind == "logits":
            values = special.softmax(values, axis=1) if is_exclusive else special.expit(values)
        if ((values < 0) | (values > 1 + 1e-6)).any() or (
            is_exclusive and (np.abs(values.sum(axis=1) - 1) > _ROUNDING).any()
        ):
            raise InputError(
                "The endpoint's predictions are neither classes nor probabilities. "
                'If they are logits, set model.output_kind to "logits".'
            )
        return np.hstack([1 - values, values]) if is_single else values


def _could_be_a_class(cell: Any) -> bool:
    return cell is None or isinstance(cell, str | int) or (isinstance(cell, float) and cell.is_integer())


def _holds_words(cell: Any) -> bool:
    return any(isinstance(item, str) and not is_number(item) for item in (cell if isinstance(cell, list) else [cell]))
