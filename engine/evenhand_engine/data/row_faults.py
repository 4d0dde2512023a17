"""Which of a table's rows cannot be used, and why."""

from dataclasses import dataclass, field

import numpy as np

from evenhand_engine.data.arrays import Mask, Rows
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_engine.data.notes import Notes
from evenhand_schemas.errors import InputError


@dataclass(frozen=True)
class RowFindings:
    """What one step has noticed about a table's rows, for another step to go on from."""

    bad: list[int]
    unpredicted: list[int]
    first_fault: str | None
    notes: Notes
    asked: list[int] = field(default_factory=list)
    unanswered: list[int] = field(default_factory=list)
    unreadable_answer: str | None = None
    with_unknown_input: list[int] = field(default_factory=list)

    def since(self, earlier: "RowFindings") -> "RowFindings":
        """Keep what was noticed after the earlier findings were taken."""

        def new(name: str) -> list[int]:
            return sorted({*getattr(self, name)} - {*getattr(earlier, name)})

        notes = Notes(
            [each for each in self.notes.warnings if each not in earlier.notes.warnings],
            [each for each in self.notes.doubts if each not in earlier.notes.doubts],
        )
        fault = None if earlier.first_fault else self.first_fault
        return RowFindings(
            new("bad"), new("unpredicted"), fault, notes, new("asked"), new("unanswered"), self.unreadable_answer
        )


class RowFaults:
    """A fault ends the job, unless the spec says to skip bad rows. A row with no prediction is left out either way."""

    def __init__(self, *, skips: bool) -> None:
        self.skips = skips
        self.bad: Mask = np.zeros(0, bool)
        """The table sizes this, once it knows which rows it has."""

        self.first: str | None = None
        self.unpredicted: Rows = np.arange(0)
        self.first_unpredicted: str | None = None
        self.with_unknown_input: Rows = np.arange(0)
        """Rows that hold a category which the model never saw. They are predicted, but perhaps wrongly."""
        self.asked: Rows = np.arange(0)
        self.unanswered: Rows = np.arange(0)
        self.unreadable_answer: str | None = None

    def note(self, message: str) -> None:
        if not self.skips:
            raise InputError(f'{message} To leave such rows out, set on_bad_row to "skip".')
        self.first = self.first or message

    def note_malformed(self, table: StoredTable) -> None:
        if table.malformed and not table.size:
            raise InputError(
                f"No row of {table.name} fits its header: {table.first_fault}. "
                "If the rows start with names, as R writes them, give that column a heading."
            )
        if table.malformed:
            self.note(f"{table.name}: {table.first_fault}.")

    def leave_out(self, rows: Rows) -> None:
        self.bad[rows] = True
        if self.bad.all():
            raise InputError(f"Every row is bad. The first: {self.first}")

    def leave_out_unpredicted(self, rows: Rows, if_none_is_left: str) -> None:
        self.unpredicted, self.bad[rows] = np.union1d(self.unpredicted, rows), True
        if self.bad.all():
            raise InputError(if_none_is_left)

    def note_answers(self, rows: Rows, unanswered: Mask, example: str | None) -> None:
        """Leave out those of these rows that a model was asked about and gave no class for."""
        self.asked, self.unanswered = np.union1d(self.asked, rows), np.union1d(self.unanswered, rows[unanswered])
        self.unreadable_answer = self.unreadable_answer or " ".join((example or "").split())[:80]
        self.leave_out_unpredicted(rows[unanswered], self._none_answered)

    @property
    def _none_answered(self) -> str:
        said = f' One reply was "{self.unreadable_answer}".' * bool(self.unreadable_answer)
        return f"The model gave none of the allowed answers, for any row.{said}"

    def findings(self, notes: Notes) -> RowFindings:
        return RowFindings(
            np.flatnonzero(self.bad).tolist(),
            self.unpredicted.tolist(),
            self.first,
            notes + Notes(),
            self.asked.tolist(),
            self.unanswered.tolist(),
            self.unreadable_answer,
            self.with_unknown_input.tolist(),
        )

    def add(self, found: RowFindings) -> None:
        self.first = self.first or found.first_fault
        self.unpredicted = np.union1d(self.unpredicted, np.array(found.unpredicted, np.intp))
        self.asked = np.union1d(self.asked, np.array(found.asked, np.intp))
        self.unanswered = np.union1d(self.unanswered, np.array(found.unanswered, np.intp))
        self.unreadable_answer = self.unreadable_answer or found.unreadable_answer
        self.with_unknown_input = np.union1d(self.with_unknown_input, np.array(found.with_unknown_input, np.intp))
        if found.unanswered:
            self.leave_out_unpredicted(np.array(found.unanswered, np.intp), self._none_answered)
        self.leave_out(np.array(found.bad, np.intp))
