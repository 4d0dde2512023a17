"""Audit one random combination, and compare what Evenhand predicted with what the team's own code does."""

import itertools
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np

import evenhand
from benchmarks.differential.people import Choices, draw_people, save_table
from benchmarks.differential.teams import TEAMS
from evenhand_engine.audit.model_check.run import MODEL_DOUBTS
from evenhand_engine.models.model import Model

# The targets are easy to meet, so that a failing verdict hides no wrong prediction.
TARGETS = {"binary": "impact_ratio>=0.02", "three classes": "accuracy_gap<=0.6", "regression": "mean_prediction_gap<=9"}


@dataclass
class Trial:
    seed: int
    choices: dict
    outcome: str
    """One of "equal", "equal, with a doubt", "different, with a doubt", "refused" and "different"."""

    detail: str = ""


def run_trial(seed):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        choose, people, handover, folder = _train(seed, Path(folder))
        fields = handover.needed | {"group": "group", "target": TARGETS[people.task]}
        fields |= {"task": "regression"} if people.task == "regression" else {}
        fields |= {"label": "label"} if choose.chance("labelled", 0.85) or people.task != "binary" else {}
        choose.made["labelled"] = "label" in fields
        forgets = bool(handover.unsaved) and choose.chance("forgets", 0.5)
        fields |= {} if forgets else handover.unsaved
        choose.made["forgets"] = [*handover.unsaved] * forgets
        if handover.scores is not None and choose.chance("threshold", 0.2):
            fields["threshold"], handover.answers = 0.3712, 1 * (handover.scores >= 0.3712)
        try:
            result, ours = _audit(save_table(choose, people.test, folder), handover.model, fields)
        except evenhand.EvenhandError as error:
            return Trial(seed, choose.made, "refused", str(error))
    if people.task == "regression":
        same = np.isclose(ours.answers, handover.answers, rtol=1e-4, atol=1e-5)
    else:
        same = np.array(result.classes, int)[ours.answers] == handover.answers
        same &= handover.scores is None or np.isclose(ours.scores, handover.scores, rtol=0, atol=1e-4)
    doubts = [f"{doubt.code}: {doubt.detail}" for doubt in result.doubts if doubt.code in MODEL_DOUBTS]
    outcome = ("equal" if same.all() else "different") + ", with a doubt" * bool(doubts)
    return Trial(seed, choose.made, outcome, " ".join(doubts) or f"{(~same).sum()} rows differ. {result.model_check}")


def _train(seed, parent):
    """Draw again where a library itself refuses the combination."""
    library = [*TEAMS][seed % len(TEAMS)]
    for attempt in itertools.count():
        choose, folder = Choices([seed, attempt]), Path(tempfile.mkdtemp(dir=parent))
        choose.made["library"] = library
        has_offset = library not in ("sklearn", "onnx") and choose.chance("offset", 0.2)
        people = draw_people(choose, has_offset=has_offset)
        if has_offset and people.task == "three classes":
            continue
        try:
            return choose, people, TEAMS[library](choose, people, folder, has_offset), folder
        except Exception:
            if attempt > 50:
                raise
    raise AssertionError


def _audit(table, model, fields):
    """Watch the predictions as they are made. To give the team's own in the table would confirm the model."""
    made, predict = [], Model.predict

    def watched(*arguments):
        made.append(predict(*arguments))
        return made[-1]

    with mock.patch.object(Model, "predict", watched):
        return evenhand.audit(table, model=model, **fields), made[0]
