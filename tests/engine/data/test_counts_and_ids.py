"""A count gives the figures of the rows repeated, and an id that repeats is one person."""

import numpy as np
import pandas as pd
import pytest

from evenhand_schemas.errors import InputError

RATIO = {"metric": "impact_ratio", "min": 0.8}
LAW = {"local_law_144": {"sex": "group", "race": "race"}}


@pytest.fixture
def audit_frame(run_audit, tmp_path):
    def run(table, dataset=None, **spec):
        table.to_csv(tmp_path / "table.csv", index=False)
        return run_audit(tmp_path / "table.csv", dataset, **{"fairness_target": RATIO} | spec)

    return run


@pytest.fixture
def summary():
    random = np.random.default_rng(0)
    columns = {"group": ["A", "B", None], "race": [*"xyz"], "label": [0, 1], "prediction": [0, 1], "site": [*"pq"]}
    rows = pd.MultiIndex.from_product(columns.values(), names=columns).to_frame(index=False)
    people = random.integers(0, 30, len(rows)) * np.where(rows.label == rows.prediction, 4, 1)
    return rows.assign(people=people, score=(rows.prediction + random.random(len(rows))) / 2, team=rows.index % 30)


@pytest.mark.parametrize(
    ("dataset", "spec"),
    [
        ({}, LAW),
        ({"filter": "site == p"}, {"slices": {"columns": ["race", "site"]}}),
        ({}, {"fairness_target": RATIO | {"control_for": "site"}}),
        ({"score": "score"}, LAW),
        ({"score": "score", "prediction": None, "select_top": 500}, {}),
        ({"cluster": "team"}, {"group_attribute": ["group", "race"]}),
    ],
)
def test_a_count_gives_the_result_of_the_rows_repeated(audit_frame, summary, dataset, spec):
    counted = audit_frame(summary, dataset | {"count": "people"}, **spec)
    repeated = audit_frame(summary.loc[summary.index.repeat(summary.people)], dataset, **spec)
    assert counted.model_dump(exclude={"provenance"}) == repeated.model_dump(exclude={"provenance"})


def test_a_nations_counts_take_no_more_memory_than_their_rows(audit_frame, summary):
    result = audit_frame(summary.assign(people=summary.people * 10**6), {"count": "people"}, **LAW)
    assert result.overall.n == summary.people.sum() * 10**6
    with pytest.raises(InputError, match="takes from 1 to 20,000,000"):
        audit_frame(summary.assign(people=summary.people * 10**6), {"count": "people", "score": "score"})


@pytest.mark.parametrize("count", [-1, 2.5, None, "many"])
def test_a_cell_that_is_no_count_is_refused_by_its_row(audit_frame, summary, count):
    with pytest.raises(InputError, match=r'row 4 .*column "people"'):
        audit_frame(
            summary.assign(people=summary.people.astype(object).mask(summary.index == 3, count)), {"count": "people"}
        )


def test_local_law_144_does_not_ignore_weights_in_silence(audit_frame, summary):
    assert "weights_ignored" in [doubt.code for doubt in audit_frame(summary, {"weight": "people"}, **LAW).doubts]


def test_rows_with_one_id_are_as_sure_as_one_row(audit_frame):
    people = pd.DataFrame({"id": range(40), "group": [*"AB"] * 20, "prediction": [0, 0, 1, 1] * 10})
    rows, dataset = pd.concat([people] * 100), {"label": None, "id": "id"}
    by_id, by_cluster = audit_frame(rows, dataset), audit_frame(rows, {"label": None, "cluster": "id"})
    assert (by_id.verdict, by_id.targets) == ("inconclusive", by_cluster.targets)
    assert audit_frame(people.assign(people=100), dataset | {"count": "people"}).verdict == "pass"
