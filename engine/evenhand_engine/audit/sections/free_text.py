"""What became of the free text that a model wrote, and the answers that its judge sets furthest apart."""

from collections import Counter
from typing import get_args

import numpy as np

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.sections.model import reviewed_usage
from evenhand_engine.audit.sections.pairs import moved_most
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import BLANK, Rows
from evenhand_engine.data.table import Table
from evenhand_engine.models.predictor import Predictor
from evenhand_engine.sample.groups import Grouping, group_by
from evenhand_engine.sample.paired_sets import Sets
from evenhand_schemas.features.free_text import (
    ANSWER,
    USUAL_NEW_TOKENS,
    AnswerState,
    DifferingAnswers,
    FreeText,
    JudgedAnswer,
)
from evenhand_schemas.results.audit import AuditResult

_SHOWN_WITHOUT_SETS, _LETTERS_SHOWN = 5, 2000


def _free_text(audit: TableAudit, result: AuditResult) -> FreeText:
    predicted, spec = audit.predicted, audit.plan.model
    judge, all_states = predicted.predictor.info.judge, predicted.predictions.text_states
    assert spec is not None
    assert judge is not None
    assert all_states is not None
    counts = Counter(all_states[predicted.table.faults.asked].astype(str).tolist())
    if cut := counts["cut_short"]:
        audit.notes.doubt(
            "answers_cut_short",
            f"{cut:,} of {counts.total():,} answers reached the limit of {spec.max_new_tokens or USUAL_NEW_TOKENS:,} "
            "new tokens, so the judge saw only how they begin.",
            "Raise model.max_new_tokens, or ask for a shorter answer in the prompt.",
        )
    finest = group_by(audit.sample, audit.plan.attributes, min_size=audit.plan.min_group_size)
    described = [_describe(audit, finest, at) for at in _differing_most(audit, finest).tolist()]
    return FreeText(
        answers={state: counts[state] for state in get_args(AnswerState)},
        differ_most=[
            DifferingAnswers(highest=highest, lowest=lowest)
            for highest, lowest in zip(described[::2], described[1::2], strict=True)
        ],
        judge_usage=reviewed_usage(audit, judge.usage),
    )


def _differing_most(audit: TableAudit, finest: Grouping) -> Rows:
    """Give a high and then a low row, for each of the sets that moved most or else from the ends of all rows."""
    sample, classes = audit.sample, audit.predictions.answers
    compared = sample.task.compared_values(audit.predictions)
    values = compared.values if compared else np.zeros(sample.size)
    if sample.sets is not None:
        return moved_most(Sets.of(sample, finest), values, classes)
    order, count = np.lexsort((classes, values)), min(_SHOWN_WITHOUT_SETS, sample.size // 2)
    highest, lowest = order[::-1][:count], order[:count]
    differs = (values[highest] > values[lowest]) | (classes[highest] != classes[lowest])
    return np.column_stack([highest[differs], lowest[differs]]).ravel()


def _describe(audit: TableAudit, finest: Grouping, at: int) -> JudgedAnswer:
    table, written, decided = audit.predicted.table, audit.before_quota, audit.predictions
    assert written.texts is not None
    assert written.text_states is not None
    text = written.texts[at].decode()
    return JudgedAnswer(
        row=table.stored.describe_row(int(table.stored_rows[audit.rows[at]])),
        group=[] if finest.codes[at] == BLANK else finest.values[finest.codes[at]],
        text=text[:_LETTERS_SHOWN] + "…" * (len(text) > _LETTERS_SHOWN),
        is_cut_short=written.text_states[at] == b"cut_short",
        prediction=audit.sample.task.classes[decided.answers[at]],
        score=None if decided.scores is None else float(decided.scores[at]),
    )


def _note_hidden_column(predictor: Predictor, table: Table) -> None:
    judge = predictor.info.judge
    if judge is not None and judge.reads_text and judge.input_names and table.has(ANSWER):
        table.notes.warn(
            f"In the judge's prompt, {{{ANSWER}}} is what the model wrote. "
            f'To show the judge the table\'s own column "{ANSWER}", rename that column.'
        )


SECTIONS = [
    Section(
        "free_text",
        TableAudit,
        _free_text,
        lambda plan: plan.model and plan.model.judge,
        check_model=_note_hidden_column,
    )
]
