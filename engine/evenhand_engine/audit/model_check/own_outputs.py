"""Compare a model's outputs with the caller's own, on the rows that have them."""

from typing import NamedTuple

import numpy as np
from scipy import special

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.data.arrays import Floats, Mask, Rows, row_counts
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import PredictionCheck

# Another batch size or device flips a row in a few thousand, where two classes all but tie.
_HARMLESS_DISAGREEMENT = 0.001
_FEWEST_ROWS = 50
_SCORE_TOLERANCE = 0.005
# Rows from a group of this share are nearly sure to be among a few hundred that were drawn at random.
_LARGE_GROUP = 0.1


class Comparison(NamedTuple):
    check: PredictionCheck
    is_telling: bool
    """Whether the rows are enough, and varied enough, to confirm the model."""

    rows: Mask

    @property
    def disagrees(self) -> bool:
        return self.check.different > _HARMLESS_DISAGREEMENT * self.check.compared


def compare_with_table(audit: TableAudit) -> Comparison | None:
    spec, task, ours = audit.predicted.table.spec, audit.sample.task, audit.before_quota
    if spec.prediction is None and spec.score is None:
        return None
    given, different, varies = np.zeros(audit.sample.size, bool), np.zeros(audit.sample.size, bool), False
    for field, other in (("prediction", "score"), ("score", "prediction")):
        if getattr(spec, field) is not None and (found := _read(audit, other)) is not None:
            rows, theirs = found
            by_score = theirs.scores is not None and ours.scores is not None
            if field == "score" and not by_score and task.classes and not isinstance(spec.score, dict):
                continue
            if theirs.scores is not None and ours.scores is not None:
                same, seen = _same_scores(ours.scores[rows], theirs.scores), theirs.scores
            else:
                same, seen = task.agree(ours.answers[rows], theirs.answers), theirs.answers
            given[rows], different[rows[~same]], varies = True, True, varies or bool((seen != seen[0]).any())
    finest = audit.whole.groupings[0]
    sizes, covered = (row_counts(codes, finest.count) for codes in (finest.codes, finest.codes[given]))
    is_telling = given.all() or (
        given.sum() >= _FEWEST_ROWS and varies and covered[sizes > _LARGE_GROUP * len(given)].all()
    )
    check = PredictionCheck(compared=int(given.sum()), different=int(different.sum()))
    return Comparison(check, bool(is_telling), given)


def _read(audit: TableAudit, without: str) -> tuple[Rows, Predictions] | None:
    """Read the table's outputs as if there were no model. A blank only spares its row the check."""
    table = audit.predicted.table.apart(**{without: None})
    try:
        theirs = audit.predicted.sample.task.read_predictions(table)
    except InputError:
        if table.bad.all():
            return None
        raise
    places = np.flatnonzero(~table.bad[audit.rows])
    return (places, theirs.take(audit.rows[places])) if len(places) else None


def _same_scores(ours: Floats, theirs: Floats) -> Mask:
    """The caller's scores may be rounded, and may be percentages or logits."""
    step = next((0.5 / 10**digits for digits in range(1, 4) if np.allclose(theirs, theirs.round(digits), 0, 1e-7)), 0)
    readings = [(theirs, step), (theirs / 100, 0.005 * (step > 0)), (special.expit(theirs), step / 4)]
    same = [
        np.abs(ours - each).reshape(len(ours), -1).max(axis=1) <= _SCORE_TOLERANCE + slack for each, slack in readings
    ]
    return np.asarray(max(same, key=np.count_nonzero))
