"""What each view says first. The results come from the real engine, and are then edited to make each case."""

import csv
import io
import re
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from evenhand import Audit, Remediation
from evenhand.cli.exits import exit_code
from evenhand.cli.main import app
from evenhand_report.junit import to_junit
from evenhand_report.outline import summarise
from evenhand_report.sections.amplification import effect_sentence
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.remediation import Change
from tests.report.examples import people

DOUBT = Doubt(code="odd", detail="Some rows look odd.", remedy="Check the export.")
PARITY = "--target=impact_ratio>=0.8"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVENHAND_URL", raising=False)


def run(*arguments):
    done = CliRunner().invoke(app, [*arguments, "--json", "--no-report"])
    assert done.exit_code != 2, done.stderr
    return done.stdout


@pytest.fixture
def audit(tmp_path):
    def audit_counts(groups, *flags):
        """Each group has its counts of true negatives, false positives, false negatives and true positives."""
        cells = ("0,0,0.1", "0,1,0.9", "1,0,0.1", "1,1,0.9")
        rows = [
            f"{name},{cell}\n" * n for name, counts in groups.items() for cell, n in zip(cells, counts, strict=True)
        ]
        (tmp_path / "t.csv").write_text("g,y,p,s\n" + "".join(rows))
        return Audit.model_validate_json(run("audit", "t.csv", "--group=g", *flags))

    return audit_counts


@pytest.fixture
def repair():
    people(["North", "South"], 1500).to_csv("t.csv", index=False)
    flags = ["--score=score", "--label=y", "--group=group", "--method=threshold", "--set=method.per_group=true"]
    result = Remediation.model_validate_json(run("remediate", "t.csv", *flags, "--target=impact_ratio>=0.7"))
    assert result.target_met
    return result


UNFAIR = {"North": (350, 50, 50, 550), "South": (650, 50, 50, 250)}
FAIR = {"North": (350, 50, 50, 550), "South": (350, 50, 50, 550)}


def test_the_headline_names_the_deciding_pair_and_not_a_tiny_group(audit):
    result = audit(UNFAIR | {"Isles": (3, 0, 0, 0)}, "--prediction=p", PARITY)
    pair = result.targets[0].deciding_pair
    assert result.headline == (
        "The selection rate for South is 0.500 times that for North "
        f"(confidence interval {pair.low:.3f} to {pair.high:.3f}), below the 0.8 required."
    )
    rates, extremes = summarise(result).details
    assert "30.0% for South (of 1,000 rows) and 60.0% for North" in rates
    assert "0.0% for Isles (of only 3 rows)" in extremes

    # A result of the first release names no deciding pair.
    result.targets[0].deciding_pair = None
    assert "Isles (of only 3 rows)" in summarise(result).details[0]
    assert "from so few rows is rough" in summarise(result).details[1]


def test_two_groups_are_described_once(audit):
    groups = {"North": (351, 50, 50, 550), "South": (653, 50, 50, 250)}
    assert len(summarise(audit(groups, "--prediction=p", "--target=demographic_parity_difference<=0.1")).details) == 1


def test_a_rate_is_small_by_its_own_denominator(audit):
    groups = {"North": (500, 10, 50, 440), "South": (1, 8, 50, 441)}
    result = audit(groups, "--prediction=p", "--label=y", "--group=s", "--target=false_positive_rate_difference<=0.1")
    assert "88.9% for South (of only 9 truly negative rows)" in summarise(result).details[0]
    assert re.search(r'class="few">100.0%<small>n = 8<', result.render())


def test_an_adverse_outcome_turns_the_wording_and_the_advice_round(audit, views):
    result = audit(UNFAIR, "--prediction=p", PARITY)
    assert "the group South is worse off" in views(result)["html"]
    result.adverse, result.selection = True, "Rows are selected from a score of 0.2 up."
    assert result.headline.startswith("The adverse outcome falls more often on North than on South")
    for name, text in views(result).items():
        assert "from a score of 0.2 up. This outcome is adverse" in text
        assert name == "csv" or (
            "North is worse off" in text and "why the group North is given the adverse outcome" in text
        )
        assert "South is worse off" not in text


@pytest.mark.parametrize("flags", [[], [PARITY]])
def test_a_doubt_shows_in_every_view_and_is_never_excused(audit, views, flags):
    result = audit(FAIR, "--prediction=p", *flags)
    result.doubts, result.warnings = [DOUBT], [f"{DOUBT.detail} {DOUBT.remedy}"]
    for target in result.targets:
        result.verdict = target.verdict = "inconclusive"
    shown = views(result)
    assert all(text.count("Some rows look odd. Check the export.") for text in shown.values())
    assert shown["markdown"].count(DOUBT.remedy) == result.render().count(DOUBT.remedy) == 1
    assert shown["html"].count("--accept odd") == shown["terminal"].count("--accept odd") == 1
    assert "in doubt" in result.headline
    assert 'class="badge' in shown["html"]
    assert ElementTree.fromstring(to_junit(result, allow_inconclusive=True)).get("failures") == str(1 + len(flags))
    assert exit_code(result, allow_inconclusive=True) == 3


def test_an_accepted_doubt_is_recorded_in_every_view(audit, views):
    result = audit(FAIR, "--prediction=p", PARITY)
    result.accepted_doubts = [DOUBT]
    assert all(DOUBT.detail in text and "accepted" in text.lower() for text in views(result).values())
    assert exit_code(result, allow_inconclusive=False) == 0


def test_a_fall_in_selection_since_the_baseline_shows_in_every_view(audit, views):
    audit({"Female": (1830, 0, 0, 170), "Male": (1500, 0, 0, 500)}, "--prediction=p", "--report=then.json")
    result = audit({"Female": (1944, 0, 0, 56), "Male": (1500, 0, 0, 500)}, "--prediction=p", "--baseline=then.json")
    assert all("the selection rate for Female fell from 8.5% to 2.8%" in text for text in views(result).values())


def test_a_result_of_the_first_release_has_its_fall_in_selection_marked_as_it_is_read(audit):
    audit({"Female": (1830, 0, 0, 170), "Male": (1500, 0, 0, 500)}, "--prediction=p", "--report=then.json")
    result = audit({"Female": (1944, 0, 0, 56), "Male": (1500, 0, 0, 500)}, "--prediction=p", "--baseline=then.json")
    stored = result.model_dump(mode="json", exclude={"adverse"})
    stored["baseline"]["worse"] = []
    for change in stored["baseline"]["changes"]:
        change["worse"] = False

    upgraded = Audit.model_validate(stored).baseline
    assert [(change.values, change.metric) for change in upgraded.worse] == [(["Female"], "selection_rate")]
    assert upgraded == result.baseline
    # Fewer adverse outcomes are no change for the worse.
    assert Audit.model_validate(stored | {"adverse": True}).baseline.worse == []


@pytest.mark.parametrize(
    ("flags", "suggested"),
    [
        (["--score=s", "--label=y", PARITY], True),
        (["--score=s", PARITY], False),
        (["--prediction=p", "--label=y", PARITY], False),
        (["--score=s", "--label=y", "--target=predictive_parity_difference<=0.01"], True),
    ],
)
def test_a_repair_is_suggested_only_where_it_would_be_accepted(audit, flags, suggested):
    result = audit(UNFAIR, *flags)
    assert result.verdict == "fail"
    assert ("evenhand remediate --method threshold" in result.render()) == ("remediate" in result.render()) == suggested


def test_a_repair_that_cost_too_much_looks_missed_although_its_targets_pass(repair, views):
    repair.target_met, repair.provenance.spec["max_accuracy_drop"] = False, 0.011
    repair.after.verdict = repair.after.targets[0].verdict = "pass"
    repair.after.overall.metrics["accuracy"].value = repair.before.overall.metrics["accuracy"].value - 0.01102
    shown = views(repair)
    assert all("accuracy fell 1.102 points, beyond the 1.1 allowed" in text for text in shown.values())
    assert "MISSED" in shown["terminal"]
    assert shown["markdown"].startswith("## Fairness repair: missed")
    assert set(re.findall(r'class="badge (\w+)', repair.render())) == {"missed"}
    assert ElementTree.fromstring(to_junit(repair, allow_inconclusive=True)).get("failures") == "1"
    assert [row["verdict"] for row in csv.DictReader(io.StringIO(shown["csv"])) if row["level"] == "outcome"] == [
        "missed"
    ]
    assert exit_code(repair, allow_inconclusive=True) == 1


def test_a_repair_opens_with_its_largest_side_effect(repair):
    repair.changes = [
        Change(metric=metric, attributes=["group"], before=0.07, after=after, worse=True)
        for metric, after in (("accuracy_gap", 0.09), ("equalized_odds_difference", 0.28))
    ]
    said = "Largest side effect: the equalized odds difference by group went from 7.0 points to 28.0 points"
    assert summarise(repair).details[-1].startswith(said)
    repair.after.overall.metrics["true_positive_rate"].value = 0.02
    assert summarise(repair).details[-1].startswith("Largest side effect: the overall true positive rate went from")


@pytest.mark.parametrize(
    ("low", "high", "answer"),
    [
        (0.8, 1.6, "There is no evidence"),
        (None, None, "There is no evidence"),
        (1.1, 1.6, "widens"),
        (0.2, 0.9, "narrows"),
    ],
)
def test_amplification_gives_a_plain_answer(low, high, answer):
    sentence = effect_sentence(Estimate(value=high or 1.2, low=low, high=high))
    assert sentence.removeprefix("Training the groups together ").startswith(answer)


def test_metrics_are_named_in_words_even_if_the_report_does_not_know_them(audit):
    result = audit(UNFAIR, "--prediction=p", PARITY)
    result.warnings = ["The target on demographic_parity_difference is odd."]
    result.breakdowns[0].disparities["novel_rate_gap"] = Estimate(value=0.25)
    page = result.render().partition("<h2>Provenance")[0]
    assert "Novel rate gap" in page
    assert not re.search(r"[a-z]_(rate|ratio|difference|gap)", page)


def test_right_to_left_names_are_isolated_in_plain_text(audit, views):
    north, south = "עברית", "العربية"
    shown = views(audit({north: UNFAIR["North"], south: UNFAIR["South"]}, "--prediction=p", PARITY))
    sentence = f"for \u2068{south}\u2069 is 0.500 times that for \u2068{north}\u2069 (confidence"
    assert all(sentence in shown[view] for view in ("terminal", "markdown", "junit"))


def test_a_side_effect_names_the_group_that_lost_and_is_told_once(repair):
    repair.changes = [
        Change(metric=metric, attributes=["group"], before=0.07, after=0.58, worse=True)
        for metric in ("equal_opportunity_difference", "equalized_odds_difference")
    ]
    for audit, rate in ((repair.before, 0.9), (repair.after, 0.2)):
        audit.breakdowns[0].groups[0].metrics["true_positive_rate"].value = rate
    said = summarise(repair).details[-1]
    assert said.count("as the true positive rate for North fell from 90.0% to 20.0%") == 1
    assert "equalized odds" not in said


def test_a_rule_for_each_group_is_pointed_out_on_the_first_screen_even_if_it_passes(repair):
    assert any("treats people differently by group" in step for step in summarise(repair).next_steps)


def test_a_mean_error_is_told_by_its_direction_and_the_advice_names_the_larger_one(tmp_path):
    rows = "".join(f"Low,{n},{n - 0.5 + n % 2 / 10}\nHigh,{n},{n + 2 + n % 2 / 10}\n" for n in range(100))
    (tmp_path / "t.csv").write_text(f"g,y,p\n{rows}")
    flags = ["--group=g", "--label=y", "--prediction=p", "--task=regression", "--target=mean_error_gap<=1"]
    summary = summarise(Audit.model_validate_json(run("audit", "t.csv", *flags)))
    assert summary.headline.startswith("Against the truth, predictions run 2.500 higher for High than for Low")
    assert "0.450 too low for Low (of 100 rows) and 2.050 too high for High" in summary.details[0]
    assert summary.next_steps[-1] == "Check the data for High. Then change the model, and audit it again."


def test_a_false_positive_gap_says_who_is_wrongly_selected_and_for_what(audit):
    groups = {"North": (500, 50, 50, 400), "South": (300, 250, 50, 400), "": (7, 0, 0, 0)}
    summary = summarise(audit(groups, "--prediction=p", "--label=y", "--target=false_positive_rate_difference<=0.1"))
    assert summary.details[0].endswith("So the group South is more often wrongly given the outcome “y = 1”.")
    assert "why the group South is wrongly selected more often" in summary.next_steps[-1]
    assert "Of those, 7 lack a group." in summary.scope


def test_a_gap_that_passes_shows_no_negative_bound(audit):
    assert (
        "(confidence interval 0.0 to "
        in audit(FAIR, "--prediction=p", "--label=y", "--target=accuracy_gap<=0.1").headline
    )
