"""The task of writing down what was said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import Floats, Mask, Numbers
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.columns.transcripts import count_edits, count_unspaced, read_words
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import Edits
from evenhand_schemas.errors import InputError

SPEAKER = re.compile(r"(speaker|spk|spkr|talker|client|participant)(_?id)?")
# The rates of words and of characters that two unrelated texts of one language reach.
_UNRELATED = (0.9, 0.6)
_FEW_UNSPACED = 0.01
_RUNAWAY, _MANY_EDITS = 3, 0.1


@dataclass(frozen=True, kw_only=True)
class Transcription(Task):
    """A row's answer is its transcript's edits, of words and of characters, so that the texts are aligned only once."""

    labels: Floats
    """The number of words in each reference. A row with no reference holds NaN, and an empty reference has 0."""

    characters: Floats
    references: Numbers

    @classmethod
    def read(cls, plan: Plan, table: Table, model_classes: Sequence[str] | None) -> Self:
        name = table.spec.label_column
        references, lacking = np.full(table.size, "", object), np.ones(table.size, bool)
        if name is not None:
            references, blank, unknown = read_words(table, table.column(name))
            lacking = blank | unknown
        words, characters = np.array([(len(text.split()), len(text)) for text in references], float).reshape(-1, 2).T
        words[lacking] = np.nan
        if empty := np.count_nonzero(words == 0):
            table.notes.warn(
                f"References with only tags or punctuation: {empty:,}. Each word of their transcripts is an insertion."
            )
        _review_spacing(plan, references, table.notes)
        _review_speakers(plan, table)
        return cls(labels=words, has_labels=name is not None, characters=characters, references=references)

    @property
    def labelled(self) -> Mask:
        return ~np.isnan(self.labels)

    @property
    def _lengths(self) -> Floats:
        return np.column_stack([np.nan_to_num(self.labels), self.characters * self.labelled])

    def read_predictions(self, table: Table) -> Predictions:
        name = str(table.spec.prediction_column)
        transcripts, _, unknown = read_words(table, table.column(name, prefer_joined=True))
        table.leave_out_unpredicted(unknown, name)
        if silent := np.count_nonzero((transcripts == "") & (self.labels > 0) & ~unknown):
            table.notes.warn(f"Transcripts with no words: {silent:,}. Each word of their references is a deletion.")
        return Predictions(count_edits(self.references, np.where(self.labelled, transcripts, self.references)))

    def predictions_from(self, outputs: Outputs) -> Predictions:
        raise InputError("No model gives transcripts. Name their column in dataset.prediction.")

    def sums(self, rows: GroupedRows, predictions: Predictions) -> list[GroupedRows]:
        return [Edits(**vars(rows.scaled(self.labelled)), edits=predictions.answers, lengths=self._lengths)]

    def residuals(self, predictions: Predictions) -> Floats:
        return np.asarray(predictions.answers[:, 0] / np.maximum(self.labels, 1))

    def describe_constant(self, predictions: Predictions) -> None:
        """Equal numbers of edits are no sign of equal transcripts, so `review` looks for useless ones."""

    def review(self, predictions: Predictions, notes: Notes) -> None:
        edits, lengths = predictions.answers, self._lengths
        runaway = edits[:, 0] > _RUNAWAY * (lengths[:, 0] + 1)
        if (share := edits[runaway, 0].sum() / (edits[:, 0].sum() or 1)) > _MANY_EDITS:
            notes.warn(
                f"Transcripts over {_RUNAWAY} times as long as their references: {runaway.sum():,}. They hold "
                f"{share:.0%} of the word errors, as when a model repeats itself."
            )
        # Those few must not make all the others look useless.
        if lengths.any() and (np.minimum(edits, lengths).sum(axis=0) / lengths.sum(axis=0) >= _UNRELATED).all():
            notes.doubt(
                "unrelated_transcripts",
                "Nearly every word is wrong, as if the transcripts were blank or of other recordings. "
                "That treats all groups alike.",
                "Check that each row's transcript belongs to its reference, and is in the same language.",
            )


TASK = Transcription


def _review_spacing(plan: Plan, references: Numbers, notes: Notes) -> None:
    if (unspaced := count_unspaced(references)) <= _FEW_UNSPACED * len(references):
        return
    detail = f"{unspaced:,} references are in a script that has no spaces, so a whole phrase counts as one word."
    if any("word_error_rate" in target.info.group_metrics for target in plan.counting_targets):
        notes.doubt("words_not_spaced", detail, "Judge character_error_rate, or put spaces between the words.")
    else:
        notes.warn(detail)


def _review_speakers(plan: Plan, table: Table) -> None:
    """One speaker's utterances err alike, so a thousand of them may tell no more than a few."""
    if table.spec.cluster:
        return
    detail = "The intervals take each utterance to be of another speaker, and are too narrow if that is not so."
    column = next((name for name in table.stored.header if SPEAKER.fullmatch(column_key(name))), None)
    if column is not None and table.spec.id is not None and column_key(table.spec.id) == column_key(column):
        return
    if column is not None and any(target.rule == "interval" for target in plan.counting_targets):
        table.notes.doubt("speakers_ignored", detail, f'Set dataset.cluster to "{column}".')
    else:
        table.notes.warn(f"{detail} Name the column of speakers in dataset.cluster.")
