"""The questions that follow a verdict, from their flags to every view."""

import html
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand import Audit
from evenhand.cli.terminal import print_summary
from evenhand_report.outline import summarise
from tests.client.test_commands import run
from tests.report.examples import HOSTILE, people

PARITY = "--target=impact_ratio>=0.8"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVENHAND_URL", raising=False)


def audit(table, *flags, code):
    table.to_csv("t.csv", index=False)
    done = run("audit", "t.csv", *flags, "--json", "--no-report")
    assert done.exit_code == code, done.stderr
    return Audit.model_validate_json(done.stdout)


@pytest.fixture
def in_every_view(capsys):
    def check(result, *phrases):
        """Checks the four views that people read, and returns the CSV as a frame."""
        capsys.readouterr()
        print_summary(summarise(result))
        texts = {"terminal": capsys.readouterr().out} | {
            view: html.unescape(result.render(view)).replace("\\", "") for view in ("html", "markdown", "junit")
        }
        assert [(view, phrase) for view, text in texts.items() for phrase in phrases if phrase not in text] == []
        return pd.read_csv(io.StringIO(result.render("csv")))

    return check


def counted(columns, *rows):
    return pd.DataFrame([row for *row, count in rows for _ in range(count)], columns=columns)


# Each department selects both groups alike, and A applies mostly to the one that selects more.
DEPARTMENTS = counted(
    ["g", "department", "p"],
    *[("A", "east", 1, 640), ("A", "east", 0, 160), ("B", "east", 1, 160), ("B", "east", 0, 40)],
    *[("A", "west", 1, 40), ("A", "west", 0, 160), ("B", "west", 1, 160), ("B", "west", 0, 640)],
    ("A", "north", 1, 5),
)


def test_a_control_shows_both_figures_each_stratum_and_its_caveat(in_every_view):
    result = audit(DEPARTMENTS, "--group=g", "--prediction=p", PARITY, "--control-for=department", code=0)
    plain = 0.32 / (685 / 1005)
    figures = in_every_view(
        result,
        "after controlling for department",
        "is 50.0% for g A",
        f"Without controlling for department, the impact ratio by g is {plain:.3f}",
        "A control can itself carry the bias",
        "5 of 2,005 rows",
        "5 rows, left out",
        "passes only with the control",
        "80.0%",
    )
    values = figures.query("control_for == 'department'").set_index("level").value
    assert (values["target"], values["unadjusted"]) == pytest.approx((1, plain))
    assert [*values["adjusted"], *values["strata"]] == pytest.approx([0.5, 0.5, 2000, 5])
    strata = figures.query("level == 'stratum'").set_index(["stratum", "group"]).value
    assert strata.to_dict() == pytest.approx(DEPARTMENTS.groupby(["department", "g"]).p.mean().to_dict())
    # The plot of plain rates must not shade a target that was judged on other rates.
    assert "times the highest rate" not in result.render()


@pytest.mark.parametrize(("gate", "outcome"), [([], None), (["--target=impact_ratio>=0.3"], "pass")])
def test_an_advisory_target_is_shown_and_decides_nothing(in_every_view, gate, outcome):
    result = audit(DEPARTMENTS, "--group=g", "--prediction=p", *gate, "--advisory=impact_ratio>=0.8", code=0)
    figures = in_every_view(result, "Advisory only: The selection rate for g B is", "(advisory)")
    assert result.outcome == outcome
    assert set(re.findall(r'class="badge (\w+)', result.render())) == {outcome} - {None}
    assert "Hold the release" not in result.render()
    assert ElementTree.fromstring(result.render("junit")).get("failures") == "0"
    assert [*figures.query("verdict == 'fail'").level] == ["advisory_target"]


def test_an_advisory_failure_never_takes_the_headline_from_a_real_one():
    flags = ["--group=g", "--prediction=p", "--set=fairness_target=[{metric: impact_ratio, min: 0.9, advisory: true}, "
             "{metric: demographic_parity_difference, max: 0.1}]"]  # fmt: skip
    summary = summarise(audit(DEPARTMENTS, *flags, code=1))
    assert "beyond the 10 allowed" in summary.headline
    assert not any("Also failed" in detail for detail in summary.details)


def test_a_pass_says_which_breakdowns_it_does_not_cover(in_every_view):
    flags = ["--group=g", "--group=department", "--prediction=p", "--target=impact_ratio>=0.3"]
    in_every_view(audit(DEPARTMENTS, *flags, "--breakdown=g", code=0), "does not cover department and g × department")
    result = audit(DEPARTMENTS, *flags, "--breakdown=g,department", "--rule=point", code=1)
    assert [target.attributes for target in result.targets] == [["g", "department"]]


def test_the_threshold_curve_recommends_no_threshold_that_selects_many_more(in_every_view):
    table = people(["North", "South"], 300).round({"score": 1})
    result = audit(table, "--group=group", "--score=score", "--label=y", "--target=impact_ratio>=0.9", code=1)
    cuts = {cut: table.score >= cut for cut in np.unique(table.score)[1:]}
    ratios = {cut: (rates := chosen.groupby(table.group).mean()).min() / rates.max() for cut, chosen in cuts.items()}
    changes = {cut: cuts[cut].mean() - cuts[0.5].mean() for cut in cuts if ratios[cut] >= 0.9}
    least = min(changes, key=lambda cut: abs(changes[cut]))
    nearest = f"{cuts[least].mean():.1%} of the rows at the nearest, a change of {100 * changes[least]:.1f} points"
    figures = in_every_view(result, f"only by selecting more people: {nearest}", "in use")
    curve = figures.query("level == 'threshold' and metric == 'impact_ratio'").set_index("threshold").value
    assert curve[list(ratios)].to_dict() == pytest.approx(ratios, abs=1e-6)


def test_the_threshold_curve_recommends_a_threshold_that_selects_about_as_many(in_every_view):
    cells = [("A", 0.9, 1, 50), ("A", 0.3, 1, 40), ("A", 0.1, 0, 10)]
    cells += [("B", 0.9, 1, 44), ("B", 0.45, 1, 3), ("B", 0.3, 1, 43), ("B", 0.1, 0, 10)]
    flags = ["--group=g", "--score=s", "--label=y", "--target=impact_ratio>=0.9", "--rule=point"]
    result = audit(counted(["g", "s", "y"], *cells), *flags, code=1)
    in_every_view(result, "within 2 points, the most accurate whose estimates meet these targets is 0.45, which")


def test_top_selection_shows_its_ties(in_every_view):
    table = counted(["g", "s"], ("A", 9, 6), ("A", 5, 4), ("B", 5, 4), ("B", 1, 6))
    result = audit(table, "--group=g", "--score=s", "--select-top=8", code=0)
    figures = in_every_view(result, "8 rows tie at that score, and each counts as 0.25")
    found = figures.query("level == 'top_selection'").set_index("metric").value.to_dict()
    assert found == {"selected": 8, "cut_off": 5, "tied_rows": 8, "tied_share": 0.25}


def test_overlapping_groups_say_how_many_rows_they_share_and_are_drafted(in_every_view):
    table = counted(["black", "white", "y_hat"], (1, 0, 1, 20), (0, 1, 0, 30), (1, 1, 1, 7))
    result = audit(table, "--group=race", "--membership=race=black,white", "--prediction=y_hat", code=0)
    figures = in_every_view(result, "The groups of race overlap in 7 rows")
    assert [*figures.query("metric == 'overlapping_rows'").value] == [7]
    Path("draft.yaml").write_text(run("inspect", "t.csv").stdout)
    drafted = json.loads(run("audit", "draft.yaml", "--json").stdout)
    assert drafted["breakdowns"] == result.model_dump(mode="json")["breakdowns"]


@pytest.mark.parametrize(("known", "code", "phrase"), [(10, 0, "corrected on the 200 rows"), (0, 3, "nothing checks")])
def test_estimated_groups_are_never_shown_as_counted_ones(in_every_view, known, code, phrase):
    table = people(["North", "South"], 1000)
    table = table.assign(south=table.x1.clip(0, 1), north=1 - table.x1.clip(0, 1))
    table["group"] = table.group.where(table.index % 100 < known)
    flags = [
        "--group=group",
        "--prediction=y_hat",
        "--group-probability=North=north",
        "--group-probability=South=south",
    ]
    result = audit(table, *flags, code=code)
    figures = in_every_view(result, "The groups of group are estimated from the table's probabilities", phrase)
    assert [*figures.query("metric == 'known_rows'").value] == [10 * known] * 2
    assert re.search(rf"\| North \| about [\d,]+ \({10 * known} known\)", result.render("markdown"))


def test_bisg_uploads_its_census_tables(server):
    Path("policy").mkdir()
    Path("policy/names.csv").write_text("name,count,white,black\nASH,100,0.9,0.1\nELM,100,0.2,0.8\n")
    Path("policy/places.csv").write_text("zcta5,white,black\n00601,0.5,0.5\n")
    tables = "surname_table: {uri: names.csv}, zcta_table: {uri: places.csv}"
    Path("policy/bisg.yaml").write_text(f"bisg: {{surname: last, zcta: zip, {tables}}}")
    table = counted(["last", "zip", "p"], ("Ash", "00601", 1, 50), ("Elm", "00601", 0, 50))
    flags = ["--spec=policy/bisg.yaml", "--group=race", "--prediction=p"]
    here, there = (audit(table, *flags, *where, code=3) for where in ([], [f"--server={server.url}"]))
    assert here.breakdowns == there.breakdowns
    assert "estimated from surnames and ZCTAs" in there.render()


def test_an_explanation_names_the_proxy_and_keeps_a_hostile_name_as_text(in_every_view):
    table = people(["North", "South"], 500).rename(columns={"x0": HOSTILE[0], "x1": "postcode"})
    result = evenhand.audit(
        table,
        model=lambda rows: 0.95 - 0.6 * rows.postcode.clip(0, 1),
        input=["postcode", HOSTILE[0]],
        group="group",
        target="impact_ratio>=0.8",
        advisory="demographic_parity_difference<=0.1",
        confidence=0.9,
        explain=True,
    )
    assert [(each.advisory, each.confidence) for each in result.targets] == [(False, 0.9), (True, 0.9)]
    part = result.explanation.features[0].contribution
    figures = in_every_view(
        result,
        "between North and South: postcode (100%).",
        "Proxies, which reveal group to the model: postcode",
        f"{part.low:.3f} to {part.high:.3f}",
        "Decide whether the model may use postcode",
    )
    assert HOSTILE[0] not in result.render()
    values = figures.query("level == 'explanation'").set_index("metric")
    assert values.value["contribution[postcode]"] == pytest.approx(values.value["gap"])
    assert values.verdict["proxy_strength[postcode]"] == "proxy"
