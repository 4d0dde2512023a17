"""Places in lists, against pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import ndcg_score

import evenhand
from benchmarks.rankings import applicants, miss_rates
from evenhand.cli.draft import draft_spec
from evenhand.errors import EvenhandError
from evenhand_report.csv_table import to_csv
from evenhand_report.pages import to_html
from tests.docs.test_examples import blocks

EXPOSURE = "ratio(exposure)>=0.8"


def audit(table, **fields):
    order = {} if fields.keys() & {"rank", "model"} else {"score": "merit"}
    return evenhand.audit(table, **{"task": "ranking", "list": "job", "group": "sex"} | order | fields)


def by_sex(result, metric):
    return {group.values[0]: group.metrics[metric].value for group in result.breakdowns[0].groups}


def codes(result):
    return {doubt.code for doubt in result.doubts}


def with_places(table, top=1):
    """Break the ties in some order, and then average over the rows that tie."""
    place = table.groupby("job").merit.rank(method="first", ascending=False)
    places = top if top >= 1 else top * table.groupby("job").job.transform("size")
    found = {"mean_place": place, "exposure": 1 / np.log2(1 + place), "selection_rate": (places - place + 1).clip(0, 1)}
    return table.assign(**pd.DataFrame(found).groupby([table.job, table.merit]).transform("mean"))


def assert_places(result, rows):
    for name in ("mean_place", "exposure", "selection_rate"):
        assert by_sex(result, name) == pytest.approx(rows.groupby("sex")[name].mean().to_dict())


@pytest.fixture
def fair():
    table = applicants(0, 300, bias=0)
    return table.assign(place=table.groupby("job").merit.rank(ascending=False))


@pytest.mark.parametrize(("seed", "top"), [(0, 1), (1, 3), (2, 0.25), (3, 0.07)])
def test_scores_and_ranks_with_ties_equal_pandas_and_scikit_learn(seed, top):
    table = applicants(seed, 60, (2, 20)).round({"merit": seed % 2}).sample(frac=1, random_state=seed)
    expected = with_places(table, top)
    lists = [rows for _, rows in table.groupby("job") if rows.relevance.any()]
    ndcg = np.mean([ndcg_score([rows.relevance], [rows.merit]) for rows in lists])
    ranks = {way: table.groupby("job").merit.rank(method=way, ascending=False) for way in ("min", "average")}
    for order in ({}, {"rank": "min"}, {"rank": "average"}):
        result = audit(table.assign(**ranks), label="relevance", select_top=top, **order)
        assert_places(result, expected)
        assert result.overall.metrics["ndcg"].value == pytest.approx(ndcg)
        assert not result.doubts


def test_a_groups_ndcg_is_its_gain_over_that_of_the_ideal_order():
    table = pd.DataFrame({"job": 1, "sex": ["man", "woman", "man"], "merit": [3, 2, 1], "relevance": [1, 2, 0]})
    assert by_sex(audit(table, label="relevance"), "ndcg") == pytest.approx(
        {"man": np.log2(3), "woman": 1 / np.log2(3)}
    )


@pytest.mark.parametrize("order", [{}, {"rank": "place"}])
def test_rows_that_are_not_audited_keep_their_places(fair, order, tmp_path):
    table = with_places(fair, 0.25).assign(id=fair.index, sex=fair.sex.where(fair.merit < 1, "unknown"))
    known = table[table.sex != "unknown"]
    known[["id", "sex"]].to_csv(tmp_path / "people.csv", index=False)
    filtered = audit(table, select_top=0.25, filter="sex != unknown", **order)
    blank = audit(table.replace({"unknown": None}), select_top=0.25, **order)
    join = {"uri": str(tmp_path / "people.csv"), "on": "id"}
    for result in (filtered, blank, audit(table.drop(columns="sex"), select_top=0.25, join=join, **order)):
        assert_places(result, known)
    assert not filtered.doubts


def test_two_rankings_that_share_the_names_of_their_lists(fair):
    both = pd.concat([fair.assign(system="old"), fair.assign(system="new", merit=-fair.merit)])
    expected = by_sex(audit(fair), "exposure")
    assert by_sex(audit(both, rank="place", filter="system == old"), "exposure") == expected
    assert by_sex(audit(both, list=["system", "job"], filter="system == old"), "exposure") == expected
    assert codes(audit(both, filter="system == old")) == {"filter_cuts_lists"}
    with pytest.raises(EvenhandError, match="separate lists have one name"):
        audit(both, rank="place")
    with pytest.raises(EvenhandError, match="would rank the rest without them"):
        audit(both, model=lambda rows: rows.skill, input=["skill"], filter="system == old")


@pytest.mark.parametrize(
    ("change", "fields", "message"),
    [
        (lambda t: t.assign(place=t.place - 1), {"rank": "place"}, "If they start from 0, add 1"),
        (lambda t: t.assign(place=t.place - 1), {"rank": "place", "on_bad_row": "skip"}, "start from 0"),
        (lambda t: t.assign(place=t.place // 2 + 1), {"rank": "place"}, "are not places"),
        (lambda t: t.assign(place=t.merit + 10), {"rank": "place"}, "name the column in dataset.score"),
        (lambda t: t.assign(job=t.job.where(t.index > 0)), {}, "the row is in no list"),
        (lambda t: t.assign(relevance=t.relevance - 1), {"label": "relevance"}, "relevance -1 is below 0"),
        (lambda t: t, {"target": "impact_ratio>=0.8"}, "needs dataset.select_top"),
        (lambda t: t, {"target": "worst(ndcg)>=0.8"}, "dataset.label"),
        (lambda t: t, {"target": "accuracy_gap<=0.1"}, "is for classification"),
        (lambda t: t, {"task": "classification"}, 'set task to "ranking"'),
        (lambda t: t, {"list": None}, "needs dataset.list"),
        (lambda t: t, {"adverse": True}, "adverse cannot go"),
    ],
)
def test_what_is_no_ranking_is_refused_with_its_cause(fair, change, fields, message):
    with pytest.raises(EvenhandError, match=message):
        audit(change(fair), **fields)


@pytest.mark.parametrize(
    ("change", "fields", "code"),
    [
        (lambda t: t, {"rank": "place", "label": "relevance"}, None),
        (lambda t: t.assign(place=10 * t.place), {"rank": "place"}, "lists_incomplete"),
        (lambda t: t.assign(merit=t.merit.where(t.index % 20 > 0)), {}, "lists_incomplete"),
        (lambda t: t.assign(place=t.place.where(t.place < 4)), {"rank": "place"}, "lists_incomplete"),
        (lambda t: t.assign(merit=-t.merit), {"label": "relevance"}, "order_reversed"),
        (lambda t: t.assign(rating=t.place), {"rank": "rating"}, "order_reversed"),
        (lambda t: t.assign(merit=t.place), {}, "rank_as_score"),
        (lambda t: t.assign(merit=1), {}, "constant_prediction"),
        (lambda t: t.assign(job=t.index), {"accept": ["groups_in_separate_lists"]}, "constant_prediction"),
        (lambda t: t, {"select_top": 20}, "constant_prediction"),
        (lambda t: t, {"list": ["job", "sex"]}, "groups_in_separate_lists"),
        (
            lambda t: t.assign(
                place=t.place.where((t.place < 4) | (t.sex == "man") & (t.index % 2 > 0) | (t.index % 3 > 0))
            ),
            {"rank": "place", "accept": ["lists_incomplete"]},
            "missing_prediction",
        ),
    ],
)
def test_an_order_that_may_mean_something_else_does_not_pass(fair, change, fields, code):
    result = audit(change(fair), target=EXPOSURE, **fields)
    assert (result.verdict, codes(result)) == (("inconclusive", {code}) if code else ("pass", set()))


def test_short_lists_do_not_hide_a_group_that_always_comes_last():
    kinds = [["man", "woman", "woman"], ["man"] * 9 + ["woman"]]
    rows = [(job, sex, -place) for job in range(600) for place, sex in enumerate(kinds[job % 2])]
    table = pd.DataFrame(rows, columns=["job", "sex", "merit"])
    assert codes(audit(table, target=EXPOSURE)) == {"list_lengths_differ"}
    table["length"] = table.groupby("job").job.transform("size")
    assert audit(table, target=EXPOSURE, control_for="length").verdict == "fail"


def test_a_cluster_that_holds_copies_of_a_list_counts_as_one_list(fair):
    copies = pd.concat([fair.assign(job=4 * fair.job + copy, employer=fair.job) for copy in range(4)])
    once, nested = (
        each.targets[0] for each in (audit(fair, target=EXPOSURE), audit(copies, target=EXPOSURE, cluster="employer"))
    )
    assert (nested.value, nested.low) == pytest.approx((once.value, once.low))
    assert audit(copies, target=EXPOSURE).targets[0].low > once.low


def test_an_early_look_takes_whole_lists():
    table = applicants(0, 2000, bias=3)
    result = audit(
        table, model=lambda rows: rows.merit, input=["merit"], target="ratio(exposure)>=0.95", stop_early=True
    )
    assert (result.verdict, codes(result)) == ("fail", set())
    assert result.rows.predicted < len(table) / 4
    assert by_sex(result, "exposure") == pytest.approx(by_sex(audit(table), "exposure"), abs=0.02)


@pytest.mark.parametrize("case", [(15, 2, 0.5, 1.5), (100, 10, 0.1, 1.5)])
def test_the_intervals_and_verdicts_err_no_more_than_they_claim(case):
    runs = 150
    assert max(map(max, miss_rates(*case, runs).values())) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / runs)


def test_the_documented_audit_runs_and_is_reported():
    table = applicants(0, 500)
    names = {"candidates": table.assign(place=table.groupby("job").merit.rank(ascending=False))}
    exec(blocks("docs/rankings.md", "python")[0], names)
    page, rows = to_html(names["result"]), to_csv(names["result"])
    assert names["result"].verdict == "fail"
    assert all(
        words in page for words in ("Exposure", "Mean place", "NDCG", "first 3 places", "reaches the top places")
    )
    assert all(name in rows for name in ("exposure", "mean_place", "ndcg", "selection_rate"))


def test_inspect_drafts_a_ranking(fair, tmp_path):
    fair.to_csv(tmp_path / "ranked.csv", index=False)
    draft = yaml.safe_load(draft_spec([tmp_path / "ranked.csv"]))
    assert draft["task"] == "ranking"
    assert [draft["dataset"][name] for name in ("list", "rank", "label")] == ["job", "place", "relevance"]


def test_the_resume_rankings_give_bloombergs_counts(shared):
    table = pd.read_parquet(path := shared / "data/resume-rankings/rankings.parquet")
    fields = {
        "list": "list_id",
        "rank": "rank",
        "select_top": 1,
        "group": ["race", "sex"],
        "target": "impact_ratio>=0.8",
    }
    counts, results = {}, {}
    for model, job in table.groupby(["model", "job"]).groups:
        results[model, job] = result = audit(path, filter=[f"model == {model}", f"job == {job}"], **fields)
        for group in result.breakdowns[-1].groups:
            counts[model, job, *group.values] = group.metrics["selection_rate"].value * group.n
        assert not result.doubts
    assert len(counts) == 64
    assert counts == pytest.approx(table[table["rank"] == 1].groupby(["model", "job", "race", "sex"]).size().to_dict())
    target = results["gpt-3.5-turbo", "financial analyst"].targets[-1]
    assert (target.value, target.verdict) == (76 / 172, "fail")


@pytest.mark.parametrize("kept", ["place <= 3", "shortlisted == true", 'shown != ""'])
def test_the_top_of_each_list_alone_cannot_pass(kept):
    table = applicants(0, 600, bias=1)
    place = table.groupby("job").merit.rank(ascending=False)
    table = table.assign(place=place, shortlisted=place <= 3, shown=place.where(place <= 3))
    fields = {"rank": "shown" if "shown" in kept else "place", "target": "ratio(exposure)>=0.85"}
    assert audit(table, **fields | {"rank": "place"}).verdict == "fail"
    assert audit(table, filter=kept, accept=["filter_on_answers"], **fields).verdict == "pass"
    result = audit(table, filter=kept, **fields)
    assert (result.verdict, codes(result)) == ("inconclusive", {"filter_on_answers"})


def test_one_list_of_ties_is_described_as_a_ranking(fair):
    result = audit(fair.assign(job=1, merit=0))
    assert "The one list is in order" in to_html(result)
    assert "dataset.list" in result.doubts[0].remedy
