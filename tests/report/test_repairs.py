"""Every view of a repair says what was optimised and who is affected."""

import json

import lightgbm
import numpy as np
import pytest
from typer.testing import CliRunner

import evenhand
from evenhand.cli.main import app
from evenhand_report.outline import summarise
from evenhand_report.sections.repair_summary import main_target
from evenhand_report.sections.search import search_section
from evenhand_report.sections.side_effects import side_effects_sentence
from evenhand_schemas.results.remediation import Change
from tests.engine.table_models import Lightgbm, borrowers

TRAIN, TEST = (
    frame.assign(in_a=(frame.group == "A") * 1, in_b=((frame.group == "B") | (frame.noise > 1.5)) * 1)
    for frame in (borrowers(4000, 0), borrowers(6000, 1))
)
PARITY = {"metric": "impact_ratio", "min": 0.8}


def remediate(label="label", **options):
    trained = Lightgbm(TRAIN, label=label)
    train, test = (frame.assign(**trained.prepare(frame)) for frame in (TRAIN, TEST))
    options = {"group": "group", "method": "correction", "max_accuracy_drop": 0.1} | options
    return evenhand.remediate(train, evaluation=test, model=trained.model, label=label, **options)


def frontiers(result):
    blocks = search_section(result, main_target(result)[1]).blocks
    return [block for block in blocks if " against the " in block.title]


@pytest.fixture(scope="module")
def weighted():
    return remediate(
        target=[PARITY, PARITY | {"min": 0.75, "control_for": "job"}],
        advisory="equal_opportunity_difference<=0.001",
        costs={"false_positive": 1, "false_negative": 2},
        max_drop={"roc_auc": 0.1},
        assurance=0.8,
    )


@pytest.fixture(scope="module")
def regression():
    return remediate("quality", task="regression", target="mean_prediction_gap<=0.4")


def test_every_view_says_what_was_optimised_and_who_is_affected(weighted, views):
    shown, group = views(weighted), next(each for each in weighted.decision_changes if each.values == ["B"])
    assert all("2 times as costly" in text and "with a chance of 80%" in text for text in shown.values())
    said = f"for group B, {group.to_positive:,} of {group.n:,} rows newly get the outcome “label = 1”"
    assert all(said in text for view, text in shown.items() if view != "csv")
    counts = weighted.to_frame().query("level == 'decision_change'").set_index(["group", "metric"]).value
    rates = [audit.breakdowns[0].groups for audit in (weighted.before, weighted.after)]
    for was, now in zip(*rates, strict=True):
        gained = (now.metrics["selection_rate"].value - was.metrics["selection_rate"].value) * now.n
        assert counts[now.values[0], "to_positive"] - counts[now.values[0], "from_positive"] == pytest.approx(gained)


def test_each_target_that_counts_has_a_frontier_through_the_chosen_model(weighted):
    chosen, charts = next(step for step in weighted.search if step.chosen), frontiers(weighted)
    assert [chart.title for chart in charts] == [
        "Weighted accuracy against the impact ratio by group",
        "Weighted accuracy against the impact ratio by group, controlling for job",
    ]
    for chart, value, bound in zip(charts, chosen.targets, (0.8, 0.75), strict=True):
        (ringed,) = (point for series in chart.series for point in series.points if point.ringed)
        assert (ringed.x, ringed.y, chart.upright_lines) == (value.value, chosen.weighted_accuracy, [bound])
        assert np.diff(ringed.x_range) == pytest.approx(2 * value.noise)
        assert any((point.x, point.y) == pytest.approx((ringed.x, ringed.y)) for point in chart.series[0].points)


def test_an_advisory_target_never_leads_or_reads_as_missed(weighted):
    missed = weighted.model_copy(update={"target_met": False}, deep=True)
    missed.provenance.spec["max_drop"] = {"roc_auc": 0.001}
    summary = summarise(missed)
    assert summary.headline.startswith("The repair took the impact ratio")
    assert "but ROC AUC fell" in summary.headline
    assert "If that cost is acceptable, raise --max-drop." in summary.next_steps
    assert [row[0].text for row in summary.verdict_table.rows if row[-1].outcome == "missed"] == ["ROC AUC"]
    assert any(detail.startswith("Advisory only: the equal opportunity difference") for detail in summary.details)


def test_a_regression_speaks_of_error_and_of_how_far_predictions_move(regression, views):
    shown, error = views(regression), regression.changes[0]
    moved = max(each.mean_change for each in regression.decision_changes)
    for view in ("terminal", "html", "markdown", "junit"):
        assert f"Overall root mean squared error went from {error.before:.3f} to {error.after:.3f}" in shown[view]
        assert f"for group B, predictions move by +{moved:.3f} on average" in shown[view]
    assert "ccuracy" not in regression.render().partition("<h2>Provenance")[0]
    assert frontiers(regression)[0].y.title == "Explained variance"

    missed = regression.model_copy(update={"target_met": False}, deep=True)
    missed.provenance.spec["max_accuracy_drop"] = 0.001
    assert f"error rose {error.after / error.before - 1:.1%}, beyond the 0.1% allowed" in missed.headline


def test_the_flags_of_a_repair_reach_its_spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVENHAND_URL", raising=False)
    TRAIN.to_parquet("train.parquet")
    TEST.to_parquet("test.parquet")
    flags = (
        f"remediate train.parquet --evaluation test.parquet --model {Lightgbm(TRAIN).spec(tmp_path)['uri']} "
        "--label label --membership side=in_a,in_b --group side --target impact_ratio>=0.8 --method correction "
        "--assurance 0.7 --aim pass --max-drop roc_auc=0.1 --max-selection-rate-change 0.02 "
        "--costs false_positive=2,false_negative=3 --advisory accuracy_gap<=0.01 --output new.txt --json --report r.md"
    )
    done = CliRunner().invoke(app, flags.split())
    assert done.exit_code in (0, 3), done.stderr
    spec = json.loads(done.stdout)["provenance"]["spec"]
    assert (spec["method"]["assurance"], spec["method"]["aim"]) == (0.7, "pass")
    assert (spec["max_drop"], spec["max_selection_rate_change"]) == ({"roc_auc": 0.1}, 0.02)
    assert spec["costs"] == {"false_positive": 2, "false_negative": 3}
    assert lightgbm.Booster(model_file="new.txt").num_trees() > Lightgbm.trees
    assert "A row that is in several groups counts in each of them." in (tmp_path / "r.md").read_text()
    assert "| Selection rate |" in (tmp_path / "r.md").read_text()


def test_an_option_of_the_method_is_not_taken_twice():
    with pytest.raises(evenhand.EvenhandError, match="assurance is set twice"):
        evenhand.remediate(TRAIN, method={"assurance": 0.8}, assurance=0.7)


def test_a_missed_repair_names_every_miss():
    targets = [PARITY | {"min": 0.97}, "demographic_parity_difference<=0.01"]
    summary = summarise(remediate(target=targets, max_accuracy_drop=0.001))
    box = " ".join([summary.headline, *summary.details, *summary.next_steps])
    assert "the impact ratio by group" in summary.headline
    assert "Also missed: the demographic parity difference by group went from" in box
    assert "search rows" not in box
    assert "as the targets allow" not in box


def with_rates(audit, rate, values):
    audit = audit.model_copy(deep=True)
    for group, value in zip(audit.breakdowns[0].groups, values, strict=True):
        group.metrics[rate].value = value
    return audit


def test_a_wider_gap_is_put_down_to_the_group_that_moved_most(weighted):
    change = Change(metric="equal_opportunity_difference", attributes=["group"], before=0, after=0.25, worse=True)
    balance = Change(metric="prediction_ratio", attributes=["group"], before=0.9, after=0.8, worse=True)
    audits = {
        "before": with_rates(weighted.before, "true_positive_rate", [0.6, 0.6]),
        "after": with_rates(weighted.after, "true_positive_rate", [0.57, 0.82]).model_copy(
            update={"targets": [], "overall": weighted.before.overall}
        ),
    }
    sentence = side_effects_sentence(weighted.model_copy(update=audits | {"changes": [change, balance]}))
    assert "for group B rose from 60.0% to 82.0%, and that for group A fell from 60.0% to 57.0%" in sentence
    assert "the overall prediction ratio went from" in sentence
