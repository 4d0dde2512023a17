"""The search's chance that a repair holds, against how often it does hold on fresh scenes."""

import numpy as np
import pytest

from evenhand_engine.audit.run import open_sample
from evenhand_engine.context import Context
from evenhand_engine.data.situations import Situation
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.repair.rows.repair_rows import RepairRows
from evenhand_engine.repair.search.evaluator import CandidateEvaluator
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions
from evenhand_engine.repair.settings import Settings
from evenhand_engine.sample.groups import find_groupings
from evenhand_schemas.specs.remediation import RemediationSpec
from tests.engine.situations.scenes import MODEL, entry, write_entries, write_space

ROWS, TRIALS, ORIGINAL_CUT = 300, 200, 0.6
TEXTS = np.array([Situation(**entry("riding", [agent, ""])).text() for agent in ("n1", "n2")])


def simulate(folder, women, least_ratio, allowed_drop):
    """A candidate predicts a woman where a noisy score is above its cut. Give the chosen ones' claims and outcomes."""
    random = np.random.default_rng(0)
    is_woman = random.random(30 * ROWS) < women
    scores = random.normal(2.0 * is_woman - 1)
    uri = write_entries(folder / "dev.json", [entry("riding", ["n2" if each else "n1", ""]) for each in is_woman])
    spec = RemediationSpec(
        task="situation",
        situation=write_space(folder),
        model=MODEL | {"uri": "crf.safetensors"},
        dataset={"uri": uri, "input": "image", "label": "situation"},
        group_attribute="agent",
        fairness_target={"metric": "prediction_ratio", "min": least_ratio},
        max_accuracy_drop=allowed_drop,
        method={"aim": "target_met"},
    )
    settings = Settings.of(spec)
    sample = open_sample(settings.plan, ModelInfo(), Context(LocalFiles(), folder, folder, folder.joinpath))[1]
    groupings = find_groupings(settings.plan, sample)

    def trial():
        search, fresh = random.integers(len(scores), size=(2, ROWS))
        rows = RepairRows(sample, groupings, search[:0], search[:0], search, fresh)
        cuts = [ORIGINAL_CUT, *np.quantile(scores[search], np.linspace(0.46, 0.58, 7))]
        original, *candidates = (Predictions(TEXTS[(scores[search] > cut).astype(int)]) for cut in cuts)
        evaluator = CandidateEvaluator(settings, rows, original)
        measured = [evaluator.assess(MeasuredPredictions(evaluator.search, each)) for each in candidates]
        chosen, cut = max(zip(measured, cuts[1:], strict=True), key=lambda pair: pair[0].rank)

        before, after = scores[fresh] > ORIGINAL_CUT, scores[fresh] > cut
        fewer, more = sorted([after.sum(), (~after).sum()])
        # The agent is one of the two roles, and the other is always right.
        drop = ((before == is_woman[fresh]).mean() - (after == is_woman[fresh]).mean()) / 2
        return chosen.chance_to_hold, fewer / more >= least_ratio and drop <= allowed_drop

    return np.array([trial() for _ in range(TRIALS)]).T


@pytest.mark.slow
@pytest.mark.parametrize(
    ("women", "least_ratio", "allowed_drop"),
    [(0.5, 0.75, 0.03), (0.5, 0.9, 0.03), (0.3, 0.6, 0.045)],
    ids=["the balance is likely", "the balance is unsure", "the accuracy is unsure"],
)
def test_a_repair_holds_as_often_as_the_search_expects(tmp_path, women, least_ratio, allowed_drop):
    claimed, held = simulate(tmp_path, women, least_ratio, allowed_drop)
    noise = np.sqrt((claimed * (1 - claimed)).sum()) / TRIALS
    assert held.mean() >= claimed.mean() - 2.5 * noise
    assert held.mean() <= claimed.mean() + 0.15
