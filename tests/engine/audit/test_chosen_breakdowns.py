"""Targets that choose their breakdowns, and targets that only advise."""

import numpy as np
import pytest
from pydantic import ValidationError

from tests.engine.audit.tables import audit, outcomes_of, spec_of, with_hits

PARITY = {"metric": "demographic_parity_difference", "max": 0.1}
ATTRIBUTES = ["race", "sex", "age"]


def fair_alone_but_not_together(rows=8000):
    race, sex, age = (np.arange(rows) >> bit & 1 for bit in range(3))
    return outcomes_of({"race": race, "sex": sex, "age": age}, None, race ^ sex ^ age)


def test_a_target_is_judged_only_on_the_breakdowns_that_it_chose():
    outcomes = fair_alone_but_not_together()
    assert audit(outcomes, PARITY, group_attribute=ATTRIBUTES).verdict == "fail"
    result = audit(outcomes, PARITY | {"breakdowns": ["age", ["Sex", "race"]]}, group_attribute=ATTRIBUTES)
    assert (result.verdict, [target.attributes for target in result.targets]) == ("pass", [["age"], ["race", "sex"]])
    reported = [breakdown.attributes for breakdown in result.breakdowns]
    assert reported == [["race"], ["sex"], ["age"], ["race", "sex"], ATTRIBUTES]


def test_a_breakdown_must_be_made_of_the_attributes():
    with pytest.raises(ValidationError, match='breakdowns names "height"'):
        spec_of(PARITY | {"breakdowns": [["race", "height"]]}, group_attribute=ATTRIBUTES)


def test_a_baseline_that_lacks_groups_of_a_breakdown_which_nothing_judges_is_no_doubt():
    outcomes = fair_alone_but_not_together()
    options = {"group_attribute": ATTRIBUTES, "baseline": "earlier"}
    options["earlier"] = audit(outcomes, group_attribute=["race", "sex"])
    assert audit(outcomes, PARITY | {"breakdowns": ["race"]}, **options).verdict == "pass"
    assert audit(outcomes, PARITY | {"breakdowns": ["age"]}, **options).doubts[0].code == "baseline_groups_differ"


def test_an_advisory_target_is_judged_but_changes_nothing_else():
    outcomes, advisory = with_hits([800, 750], [1000, 1000]), PARITY | {"max": 0.001, "advisory": True}
    result = audit(outcomes, [PARITY, advisory])
    assert (result.verdict, result.targets[1].verdict, result.targets[1].advisory) == ("pass", "fail", True)
    assert result.targets[0] == audit(outcomes, PARITY).targets[0]
    assert audit(outcomes, advisory).verdict is None
