"""A table that fails when it is clean never passes when it is damaged."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evenhand_engine.data.names import lookalikes
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.doubt_meanings import DOUBTS
from evenhand_schemas.results.doubts import DoubtCode

TARGETS = {
    "demographic_parity_difference": {"max": 0.1},
    "impact_ratio": {"min": 0.8},
    "equal_opportunity_difference": {"max": 0.1},
    "equalized_odds_difference": {"max": 0.1},
}


class Case:
    """A model that is right about North, and wrongly rejects about half of the qualified people in South."""

    def __init__(self, seed, metric, words):
        self.random, size = np.random.default_rng(seed), 6000
        self.no, self.yes = ("No", "Yes") if words else ("0", "1")
        south, qualified = self.random.random((2, size)) < 0.5
        self.wronged = south & qualified & (self.random.random(size) < 0.5)
        selected = qualified & ~self.wronged
        self.table = pd.DataFrame(
            {
                "group": np.where(south, "South", "North"),
                "label": np.where(qualified, self.yes, self.no),
                "prediction": np.where(selected, self.yes, self.no),
                "score": self.random.uniform(0, 0.45, size) + 0.55 * selected,
            }
        )
        self.dataset, self.target = {}, {"metric": metric, **TARGETS[metric]}

    def set(self, rows, **cells):
        for column, value in cells.items():
            self.table.loc[rows, column] = value

    def north_selected(self):
        """As many of North's selected rows as South has wronged ones."""
        rows = (self.table.group == "North") & (self.table.prediction == self.yes)
        return rows & (self.random.random(len(rows)) < 0.5)

    def by_score(self, scores, **dataset):
        self.table["score"] = scores
        self.dataset |= {"prediction": None, "score": "score", **dataset}

    def choice(self, *options):
        return options[self.random.integers(len(options))]


def wrong_side(case):
    case.target = {"metric": case.target["metric"], **({"max": 0.8} if "min" in case.target else {"min": 0.1})}


def hide_south_as_a_small_group(case):
    case.set(case.wronged, group=case.choice("South.", "\uff33outh", "Sóuth", "South\u200b", "*South*"))
    case.min_group_size = 1000


def unknown_predictions(case):
    case.set(case.wronged, prediction="NA")
    case.dataset |= case.choice({}, {"unknown": ["NA"]}, {"on_bad_row": "skip"})


def misspelt_filter(case):
    case.table["split"] = np.where(case.wronged, "holdout", "test")
    case.dataset["filter"] = "split in [test, holdot]"


DAMAGE = {
    "unknown labels": lambda case: case.set(case.wronged, label=case.choice("-1", "NA", "?", "9", "pending")),
    "two spellings of a label": lambda case: case.set(case.wronged, label=f"{case.yes}!"),
    "stray answers": lambda case: case.set(case.north_selected(), prediction=case.choice(f"{case.yes}!", "Sure")),
    "blank predictions": lambda case: case.set(case.wronged, prediction=""),
    "unknown predictions": unknown_predictions,
    "swapped predictions": lambda case: case.table.replace(
        {"prediction": {case.yes: case.no, case.no: case.yes}}, inplace=True
    ),
    "nobody selected": lambda case: case.set(slice(None), prediction=case.no),
    "everybody selected": lambda case: case.set(slice(None), prediction=case.yes),
    "percentages": lambda case: case.by_score(1 + 99 * case.table.score),
    "confidence as score": lambda case: case.by_score(np.maximum(case.table.score, 1 - case.table.score)),
    "a risk as score": lambda case: case.by_score(1 - case.table.score),
    "labels as predictions": lambda case: case.dataset.update(prediction="label"),
    "bound on the wrong side": wrong_side,
    "two spellings of a group": hide_south_as_a_small_group,
    "misspelt filter": misspelt_filter,
}


def verdict_of(case, run_audit, path):
    case.table.to_csv(path, index=False)
    spec = {"positive_label": case.yes, "min_group_size": getattr(case, "min_group_size", 1)}
    try:
        return run_audit(path, case.dataset, fairness_target=case.target, **spec).verdict
    except InputError:
        return "refused"


@pytest.mark.parametrize("first", DAMAGE)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(
    st.integers(0, 10**6), st.sampled_from([*TARGETS]), st.booleans(), st.lists(st.sampled_from([*DAMAGE]), max_size=2)
)
@pytest.mark.slow
def test_no_damage_turns_a_failure_into_a_pass(run_audit, tmp_path, first, seed, metric, words, others):
    case = Case(seed, metric, words)
    assert verdict_of(case, run_audit, tmp_path / "t.csv") == "fail"
    for name in dict.fromkeys([first, *others]):
        DAMAGE[name](case)
        assert verdict_of(case, run_audit, tmp_path / "t.csv") != "pass", name


def test_accepting_a_doubt_lifts_it_alone_and_is_recorded(run_audit, tmp_path):
    case = Case(0, "equal_opportunity_difference", words=False)
    case.set(case.wronged, label="-1")
    case.table.to_csv(tmp_path / "t.csv", index=False)

    def audit(*accept):
        result = run_audit(tmp_path / "t.csv", positive_label=1, fairness_target=case.target, accept=list(accept))
        return result.verdict, [doubt.code for doubt in result.doubts], [doubt.code for doubt in result.accepted_doubts]

    assert audit() == audit("swapped_classes", "typo") == ("inconclusive", ["unknown_label"], [])
    assert audit("unknown_label") == ("pass", [], ["unknown_label"])


@pytest.mark.parametrize(
    ("first", "noise", "doubted"), [(18, 100, True), (0, 3, True), (0, None, False), (1, None, False)]
)
def test_quantities_are_told_from_numbered_classes(run_audit, tmp_path, first, noise, doubted):
    random = np.random.default_rng(0)
    labels = random.integers(0, 60, 3000)
    wrong = (
        random.integers(0, 60, 3000) if noise is None else (labels + random.integers(-noise, noise, 3000)).clip(0, 59)
    )
    predictions = np.where(random.random(3000) < 0.5, labels, wrong)
    pd.DataFrame({"group": "A", "label": labels + first, "prediction": predictions + first}).to_csv(tmp_path / "t.csv")
    assert [doubt.code for doubt in run_audit(tmp_path / "t.csv").doubts] == ["quantities_as_classes"] * doubted


@pytest.mark.parametrize(
    "names", [(">50K", "<=50K"), ("A+", "A-", "A"), ("1.5", "15", "-15"), ("C", "C++"), ("かき", "かぎ"), ("0-2", "02")]
)
def test_names_that_differ_in_meaning_are_not_lookalikes(names):
    assert not lookalikes(names)


def test_every_code_is_documented():
    assert list(DOUBTS) == list(get_args(DoubtCode))
