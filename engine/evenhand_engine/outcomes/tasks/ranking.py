"""The task of putting the rows of each list in order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import Codes, Floats, Mask, divide
from evenhand_engine.data.filters import parse_filter
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.columns.cut_lists import review_cut_file
from evenhand_engine.outcomes.columns.ranked_lists import FEW_ROWS, NAME_THE_LISTS, WholeLists, read_places
from evenhand_engine.outcomes.places import Placed, Places
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.outcomes.task import Task, read_scores
from evenhand_engine.plan.decision import Decision
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.ranked_rows import RankedRows, TopPlaces
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import DatasetSpec

_NAMED_AS_RANK = re.compile(r"(.*_)?(rank(ing|ed)?|place(ment)?|position|pos)")
_NAMED_AS_SCORE = re.compile(r"(.*_)?(score|rating|points|stars|prob|probability|relevance)")
# The labels show which way an order runs once they lean that way by this many standard errors.
_PLAINLY = 3
# Labels that show nothing are telling in this many lists, or in fewer that hold many rows.
_MANY_LISTS, _SOME_LISTS, _MANY_ROWS = 200, 30, 2_000
_NEARLY_ALL = 0.9


@dataclass(frozen=True, kw_only=True)
class Ranking(Task):
    """A row's answer is its score until `decide` has put its list in order, and its place after that."""

    labels: Floats
    """Each row's relevance, from 0 up, or NaN."""

    lists: Codes
    list_sizes: Floats
    """How many rows the file has in each row's list."""

    gains: Floats
    """Each row's relevance over the DCG of its list's ideal order."""

    ideal_exposure: Floats
    top: float | None = None
    rank_column: str | None = None
    score_column: str | None = None
    is_unconfirmed: bool = False
    """Whether a saved model orders the lists, with none of the team's own scores to check it against."""

    @classmethod
    def read(cls, plan: Plan, table: Table, model_classes: Sequence[str] | None) -> Self:
        spec, whole = table.spec, _whole_lists(table)
        _review_cut_lists(plan, whole)
        labels, gains, ideal = np.full(table.size, np.nan), np.zeros(table.size), np.ones(table.size)
        if (name := spec.label_column) is not None:
            labels = table.numbers(name, blanks=True, unknown=spec.unknown)
            table.reject(labels < 0, name, lambda row: f"the relevance {labels[row]:g} is below 0")
            relevance = np.fmax(whole.values(name, labels), 0)
            ideal = Places.by_score(whole.codes, relevance).exposure
            gains = divide(relevance, np.bincount(whole.codes + 1, relevance * ideal)[whole.codes + 1], 0)
            gains, ideal = gains[whole.kept], ideal[whole.kept]
        review_cut_file(whole, labels)
        return cls(
            labels=labels,
            has_labels=name is not None,
            # The rows that are in no list are bad ones, but they too need a cluster.
            lists=whole.codes[whole.kept] + 1,
            list_sizes=whole.sizes,
            gains=gains,
            ideal_exposure=ideal,
            top=spec.select_top,
            rank_column=spec.rank,
            score_column=None if plan.model or spec.rank else spec.score_columns[0],
            is_unconfirmed=plan.model is not None and plan.model.architecture != "live" and spec.score is None,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Each table numbers its own lists."""
        apart = [replace(part, lists=part.lists * len(parts) + at) for at, part in enumerate(parts)]
        return replace(parts[-1], **cls.merged(apart).arrays())

    @property
    def labelled(self) -> Mask:
        return ~np.isnan(self.labels)

    @property
    def clusters(self) -> Codes:
        return self.lists

    @property
    def borrowed_metrics(self) -> tuple[str, ...]:
        return () if self.top is None else ("selection_rate",)

    def read_predictions(self, table: Table) -> Predictions:
        whole, name = _whole_lists(table), table.spec.rank or table.spec.score_columns[0]
        values = read_scores(table, name)
        if table.spec.rank is not None:
            return Placed.at(read_places(whole, name, values), None, self.top)
        places = Places.by_score(whole.codes, whole.values(name, values, prefer_joined=True))
        return Placed.at(places.take(whole.kept), values, self.top)

    def predictions_from(self, outputs: Outputs) -> Predictions:
        """A classifier orders the rows by its second class."""
        values = outputs.values.astype(np.float64)
        scores = values[:, -1] - (values[:, 0] if values.shape[1] == 2 and outputs.kind == "logits" else 0)
        return Predictions(scores, scores)

    def decide(self, predictions: Predictions) -> Placed:
        if isinstance(predictions, Placed):
            return predictions
        scores = np.nan_to_num(predictions.answers)
        return Placed.at(Places.by_score(self.lists, scores), scores, self.top)

    def sums(self, rows: GroupedRows, predictions: Predictions) -> list[GroupedRows]:
        assert isinstance(predictions, Placed)
        ranked = RankedRows(
            **vars(rows),
            places=predictions.answers,
            exposure=predictions.exposure,
            gains=self.gains,
            ideal_exposure=self.ideal_exposure,
        )
        return [ranked] if predictions.selected is None else [ranked, TopPlaces.of(rows, predictions.selected)]

    def balanced_counts(self, rows: GroupedRows, predictions: Predictions, sums: list[GroupedRows]) -> None:
        """The spec fixes how many are selected, so there is no balance to measure."""

    def losses(self, predictions: Predictions) -> Floats:
        """They average to what NDCG lacks of 1."""
        lost = self.gains * (self.ideal_exposure - self.decide(predictions).exposure)
        return np.asarray(lost * self.labelled.sum() / (self.gains @ self.ideal_exposure or 1))

    @property
    def constant_remedy(self) -> str:
        return "Check dataset.list and dataset.select_top, and that the table has every candidate with a rank or score."

    def describe_constant(self, predictions: Predictions) -> str | None:
        placed = self.decide(predictions)
        if (share := np.mean(placed.sharing == placed.length)) > _NEARLY_ALL:
            return f"{share:.0%} of the rows are alone in their list, or tie with all of it."
        if placed.selected is not None:
            # Rows that tie for the last top place make a list longer than the top.
            leaves_out_none = np.bincount(self.lists, placed.selected == 0)[self.lists] == 0
            if (share := leaves_out_none.mean()) > _NEARLY_ALL:
                return f"{share:.0%} of the rows are in a list so short that select_top selects all of it."
        return None

    def describe_selection(self, decision: Decision, source: DatasetSpec) -> str:
        scores = "the model's score" if source.rank is None and self.score_column is None else f'"{self.score_column}"'
        order = f'"{source.rank}", from 1' if source.rank else f"{scores}, highest first"
        count = np.count_nonzero(np.bincount(self.lists))
        lists = "The one list" if count == 1 else f"Each of the {count:,} lists"
        sentence = f"{lists} is in order of {order}."
        if self.top is None:
            return sentence
        top = "first place" if self.top == 1 else f"first {self.top:,.0f} places"
        top = top if self.top >= 1 else f"top {100 * self.top:g}%"
        return f"{sentence} A row counts as selected in the {top} of its list. Rows that tie share their places."

    def review(self, predictions: Predictions, notes: Notes) -> None:
        placed = self.decide(predictions)
        if (share := np.mean(placed.length < self.list_sizes)) > FEW_ROWS and self.rank_column is None:
            notes.doubt(
                "lists_incomplete",
                f"{share:.0%} of the rows are in a list that has rows with no score, so they may have moved up.",
                "Give every row of each list a score, or leave those lists out with a filter.",
            )
        if tied := np.count_nonzero(placed.sharing > 1):
            notes.warn(f"Rows that tie within their list: {tied:,}. They share their places evenly.")
        if (agreement := self._agreement(placed)) < -_PLAINLY:
            detail = "The more relevant rows come later in their lists, so the order is probably upside down."
            notes.doubt("order_reversed", detail, "A rank of 1 is the best, and so are the highest score and label.")
        elif agreement < _PLAINLY:
            self._review_names(placed, notes)
            self._review_random_order(agreement, notes)

    def _review_random_order(self, agreement: float, notes: Notes) -> None:
        telling = np.bincount(self.lists, np.abs(self._gains_over_usual)) > 1e-9
        has_many_rows = telling.sum() >= _SOME_LISTS and telling[self.lists].sum() >= _MANY_ROWS
        if telling.sum() < _MANY_LISTS and not has_many_rows:
            return
        finding = "is no better than a random one, which treats all groups alike."
        if (column := self.rank_column or self.score_column) is not None:
            notes.doubt("model_misfit", f'The order of "{column}" {finding}', "Check that it is the right column.")
        elif self.is_unconfirmed and agreement < 2:
            remedy = "Check its inputs. To confirm the model, name a few hundred of its own scores in dataset.score."
            notes.doubt("model_misfit", f"The model's order {finding}", remedy)

    @property
    def _gains_over_usual(self) -> Floats:
        """Each row's gain less the mean of its list. It is 0 for a row with no label."""
        usual = divide(np.bincount(self.lists, self.gains), np.bincount(self.lists, self.labelled), 0)
        return np.asarray((self.gains - usual[self.lists]) * self.labelled)

    def _agreement(self, placed: Placed) -> float:
        """Say by how many standard errors the more relevant rows of a list come first."""
        if not self.gains.any():
            return 0.0
        by_list = np.bincount(self.lists, self._gains_over_usual * placed.exposure)
        return float(by_list.sum() / (np.linalg.norm(by_list) + 1e-9))

    def _review_names(self, placed: Placed, notes: Notes) -> None:
        if self.rank_column and _NAMED_AS_SCORE.fullmatch(column_key(self.rank_column)):
            detail = f'The column "{self.rank_column}" is named like a score, but its lowest values were put first.'
            notes.doubt("order_reversed", detail, "If higher values are better, name it in dataset.score.")
        if self.score_column is None or placed.scores is None or placed.scores.min() < 0:
            return
        from_the_end = placed.length - placed.answers + placed.scores.min()
        are_places = placed.scores.min() in (0, 1) and np.mean(placed.scores == from_the_end) > _NEARLY_ALL
        key = column_key(self.score_column)
        if _NAMED_AS_RANK.fullmatch(key) or (are_places and not _NAMED_AS_SCORE.fullmatch(key)):
            detail = f'The column "{self.score_column}" looks like a rank, but its highest values were put first.'
            notes.doubt("rank_as_score", detail, "If 1 is the best, name it in dataset.rank.")


TASK = Ranking


def _whole_lists(table: Table) -> WholeLists:
    """The same rows may be read again under another spec, and must then keep their own faults."""
    return replace(table.once("lists", Ranking, lambda: WholeLists.read(table)), table=table)


def _review_cut_lists(plan: Plan, whole: WholeLists) -> None:
    """A rank states its own place. A score does not say which other rows it competed with."""
    table, cut = whole.table, len(np.unique(whole.codes[whole.left_out]))
    if not cut or table.spec.rank is not None:
        return
    if plan.model is not None:
        raise InputError(
            f"The filter or the join leaves out some rows of {cut:,} lists, and the model would rank the rest without "
            f"them. Keep whole lists, or save the model's scores and audit dataset.score. {NAME_THE_LISTS}"
        )
    columns = {column_key(parse_filter(text).column) for text in as_list(table.spec.filter)}
    detail = f"Some rows of {cut:,} lists are not audited. They still hold their places, so no other row moved up."
    if columns <= set(map(column_key, plan.group_columns)):
        table.notes.warn(detail)
    else:
        table.notes.doubt("filter_cuts_lists", detail, f"If they did compete, accept this. {NAME_THE_LISTS}")
