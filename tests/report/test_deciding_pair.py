"""The headline, the order of labels, the explanation and the advice are all about the same groups."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import evenhand
from evenhand_report.outline import summarise
from evenhand_report.pages import to_html
from evenhand_report.sections.labels import ranked_labels

RATIO = "impact_ratio>=0.8"
LABELS = ["mild", "worst", "fair", "bad"]


def decisions(rates, rows=1_000):
    """Each group has exactly its rate of selection."""
    parts = [pd.DataFrame({"group": name, "chosen": np.arange(rows) < rate * rows}) for name, rate in rates.items()]
    return pd.concat(parts, ignore_index=True)


def tiny(flags, **columns):
    return pd.DataFrame({"group": "tiny", "chosen": flags} | columns)


def groups_of(result):
    return result.deciding.label, result.deciding.pair.lowest, result.deciding.pair.highest


@settings(max_examples=15)
@given(
    st.lists(st.booleans(), min_size=1, max_size=12),
    st.sampled_from(
        [RATIO, "demographic_parity_difference<=0.05", {"metric": "impact_ratio", "min": 0.8, "rule": "point"}]
    ),
)
def test_a_tiny_group_does_not_take_over_a_headline(flags, target):
    frame = decisions({"north": 0.9, "south": 0.66, "east": 0.8})
    plain, grown = (
        evenhand.audit(each, prediction="chosen", group="group", target=target)
        for each in (frame, pd.concat([frame, tiny(flags)]))
    )
    assert groups_of(grown) == groups_of(plain) == (None, ["south"], ["north"])
    assert "tiny" not in grown.headline + " ".join(summarise(grown).next_steps)
    [[_, _, value, _]] = summarise(grown).verdict_table.rows
    size = "0.73" if "ratio" in str(target) else "24.0 points"
    assert size in grown.headline
    assert size in f"{value.text} {value.note}"


def test_a_tiny_group_is_named_where_it_alone_fails():
    frame = pd.concat([decisions({"north": 0.9, "south": 0.9}), tiny([False] * 12)])
    result = evenhand.audit(frame, prediction="chosen", group="group", target=RATIO)
    assert (result.verdict, result.deciding.pair.lowest, result.deciding.pair.rows) == ("fail", ["tiny"], 12)


@settings(max_examples=8)
@given(st.integers(0, 10_000), st.integers(1, 8))
def test_a_tiny_group_does_not_reorder_the_failing_labels(seed, rows):
    frame = decisions({"north": 0, "south": 0})
    for name, rate in zip(LABELS, [0.6, 0.3, 0.88, 0.45], strict=True):
        frame[name] = decisions({"north": 0.9, "south": rate}).chosen
    random = np.random.default_rng(seed)
    extra = tiny(False, **{name: random.random(rows) < random.random() for name in LABELS})
    fields = {"task": "multilabel", "prediction": LABELS, "group": "group", "target": RATIO}
    plain, grown = (evenhand.audit(each, **fields) for each in (frame, pd.concat([frame, extra])))
    assert ranked_labels(grown) == ranked_labels(plain) == ["worst", "bad", "mild", "fair"]
    assert groups_of(grown) == groups_of(plain) == ("worst", ["south"], ["north"])


@pytest.fixture(scope="module")
def applicants():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"sex": random.choice(["F", "M"], 4_000), "group": random.choice(["north", "south", "east"], 4_000)}
    )
    frame["income"] = random.normal(frame.group.map({"north": 0.8, "south": -0.4, "east": 0.3}))
    frame["debt"], frame["label"] = random.normal(size=4_000), frame.income + random.normal(size=4_000) > 0
    return frame, LogisticRegression().fit(frame[["income", "debt"]], frame.label)


@settings(max_examples=6)
@given(st.floats(-4, 4), st.integers(1, 8))
def test_a_tiny_group_does_not_take_over_an_explanation(applicants, income, rows):
    frame, model = applicants
    grown = pd.concat([frame, frame.head(rows).assign(group="tiny", income=income)])
    result = evenhand.audit(grown, model=model, label="label", group="group", target=RATIO, explain=True)
    assert result.explanation.groups == ["north", "south"]
    assert groups_of(result) == (None, ["south"], ["north"])


def test_the_explanation_follows_the_breakdown_that_fails(applicants):
    frame, model = applicants
    result = evenhand.audit(frame, model=model, label="label", group=["sex", "group"], target=RATIO, explain=True)
    assert (result.deciding.attributes, result.explanation.attribute) == (["group"], "group")
    assert "may use income" in " ".join(summarise(result).next_steps)
    page = to_html(result)
    assert "<dt>Shapley value</dt>" in page
    assert "Stratum, strata" not in page


def test_the_headline_and_the_advice_of_an_inconclusive_audit_are_about_one_breakdown():
    frame = decisions({"north": 0.5, "south": 0.36}, 100).assign(sex=["F", "M"] * 100)
    target = {"metric": "impact_ratio", "min": 0.8, "breakdowns": [["sex"], ["group"]]}
    result = evenhand.audit(frame, prediction="chosen", group=["sex", "group"], target=target)
    assert [each.verdict for each in result.targets] == ["inconclusive"] * 2
    assert result.deciding.attributes == ["group"]
    assert "south" in result.headline
    assert "by group would fail" in " ".join(summarise(result).next_steps)


def test_the_figure_without_the_control_is_of_the_headlines_pair():
    cells = [("a", "x", 900, 0.8), ("a", "y", 100, 0.4), ("b", "x", 100, 0.8), ("b", "y", 900, 0.38)]
    cells += [("c", "x", 900, 0.6), ("c", "y", 100, 0.2)]
    frame = pd.concat([decisions({name: rate}, rows).assign(unit=unit) for name, unit, rows, rate in cells])
    target = {"metric": "demographic_parity_difference", "max": 0.05, "control_for": ["unit"]}
    result = evenhand.audit(frame, prediction="chosen", group="group", target=target)
    assert groups_of(result) == (None, ["c"], ["a"])
    # Unadjusted, a has 76%, b has 42.2% and c has 56%.
    assert "is 20.0 points for group c and group a, and 33.8 points over all groups" in " ".join(
        summarise(result).details
    )
    assert "<dt>Stratum, strata</dt>" in to_html(result)


def test_a_pass_names_the_groups_that_it_does_not_cover():
    frame = pd.concat([decisions({"north": 0.9, "south": 0.9}), tiny([True, True, True, False, True])])
    result = evenhand.audit(frame, prediction="chosen", group="group", target=RATIO, min_group_size=30)
    assert result.verdict == "pass"
    assert "The verdict does not cover tiny (5 rows), which min_group_size leaves out." in summarise(result).details
