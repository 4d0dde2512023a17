import re

import pytest
from playwright.sync_api import expect

from tests.harness.decisions import decisions
from tests.report.examples import HOSTILE
from tests.report.site.servers import FAIR, FOUR_FIFTHS, UNFAIR, csv_file, send, with_unknown_labels

pytestmark = pytest.mark.slow


def test_a_jobs_page_cancels_repeats_and_deletes_it(person, site):
    job = site.audit(UNFAIR, tags=[HOSTILE[1]])
    path = f"/audits/{job['id']}"
    person.open(path)
    person.sees("The impact ratio must be at least 0.8, with 95% confidence.")
    person.sees("fail", ".opening .badge")
    with person.page.expect_download() as evidence:
        person.follow("Evidence")
    assert evidence.value.path().read_bytes().startswith(b"PK")
    person.follow("public signing keys")
    with person.page.expect_download() as keys:
        person.follow("Download the public keys")
    assert keys.value.path().read_text() == site.client.signing_keys()[0].pem

    site.copy(job, ["waiting"], status="queued", stage="queued", ended_at=None, result=None, outcome=None, verdict=None)
    person.open("/?tag=waiting")
    person.follow("Details")
    expect(person.page.locator("progress")).to_be_visible()
    person.press("Cancel")
    person.sees("cancelled", ".opening")
    person.press("Run again")
    person.follow("This job")
    [again] = site.api.get("/audits?limit=1").json()["items"]
    assert (again["spec"], again["outcome"]) == (job["spec"], "fail")
    person.page.get_by_text("Delete this job").click()
    person.press("Delete for good")
    person.sees("Jobs", "h1")
    assert site.api.get(f"/audits/{again['id']}").status_code == 404

    person.open(path)
    site.api.delete(path)
    person.lets_the_page_refresh()
    assert person.texts(".notice:visible") == ["What this page shows has been deleted."]


def test_a_policys_page_has_its_versions_its_demands_and_each_models_latest_outcome(person, site):
    person.open("/policies")
    person.sees("no policies yet")
    site.client.put_policy("lending", {"fairness_target": FOUR_FIFTHS, "description": HOSTILE[1]})
    failed = site.audit(UNFAIR, policy="lending", tags={"model": "credit"})
    site.copy(failed, ["model=cards"])
    stricter = [FOUR_FIFTHS, {"metric": "demographic_parity_difference", "max": 0.1}]
    site.client.put_policy("lending", {"fairness_target": stricter, "min_group_size": 30})
    site.audit(FAIR, policy="lending", tags={"model": "credit"})
    site.copy(failed, ["model=credit"], policy=None)
    person.open("/policies")
    person.follow("lending")
    person.sees("The demographic parity difference must be at most 10 points")
    person.sees("Groups of fewer than 30 rows are left out")
    assert (person.texts(".jobs b a"), person.texts(".jobs .badge")) == (["cards", "credit"], ["fail", "pass"])
    assert [text[:9] for text in person.texts("summary")] == ["Version 2", "Version 1"]
    person.follow("lending@1")
    person.sees("New audits use lending@2.")
    person.follow("All jobs under this policy")
    expect(person.page.locator(".jobs li")).to_have_count(3)


def test_search_and_verdict_find_one_job_among_hundreds(person, site):
    site.audit(UNFAIR, "Prêts Été.csv", tags={"model": "Straße_50%"})
    passed = site.audit(FAIR)
    site.copy(passed, *([f"model=other-{number}"] for number in range(200)))
    person.open("/")
    person.follow("Older jobs")
    for words, verdict, count in [("ÊTS éTÉ", "", 1), ("asse_50%", "", 1), ("", "fail", 1), ("her-19", "pass", 11)]:
        person.field("Search").fill(words)
        person.page.get_by_label("Verdict").select_option(verdict)
        with person.page.expect_navigation():
            person.press("Filter")
        expect(person.page.locator(".jobs li")).to_have_count(count)
    person.open("/?search=other_1")
    person.sees("No job matches")


def test_a_chart_drops_no_model_and_shows_releases_bounds_batches_filters_and_doubts(person, site):
    def tags(release):
        return {"model": "credit", "release": release}

    failed = site.audit(UNFAIR, tags=tags("v1"))
    passed = site.audit(FAIR, tags=tags("v2"), fairness_target=FOUR_FIFTHS | {"min": 0.7})
    site.audit(FAIR, tags=tags("v3"), dataset={"filter": "repaid == 1"}, fairness_target=FOUR_FIFTHS | {"min": 0.7})
    site.audit(
        frame=with_unknown_labels(),
        positive_label=1,
        dataset={"label": "repaid"},
        tags=tags("v4"),
        fairness_target=FOUR_FIFTHS | {"min": 0.7},
    )
    send(site.monitor(tags={"model": "credit"}), decisions(1))
    person.open("/history?model=credit")
    assert person.texts(".jobs .badge") == ["pass", "in doubt", "pass, filtered", "pass", "fail"]
    person.sees("Only rows where repaid == 1", ".jobs")
    plain, filtered, batches = person.texts(".legend li")
    assert (plain, filtered, "batches" in batches) == ("audits", "audits, where repaid == 1", True)
    assert len(person.texts(".canvas .caveat")) == 2
    assert len({line.get_attribute("y1") for line in person.page.locator(".canvas .reference").all()}) == 2
    person.sees(re.compile(r"v1\s+v2\s+v3\s+v4"), ".canvas")

    site.copy(failed, ["model=failing", "team"])
    site.copy(passed, *([f"model=fair-{number}", "team"] for number in range(8)))
    person.open("/?tag=team")
    drawn = person.texts(".legend li")
    assert (drawn[0], len(drawn)) == ("failing", 9)


def acknowledge(person, note):
    person.field("What did you find?").fill(note)
    person.press("Acknowledge")


def test_an_acknowledgement_closes_only_what_the_page_showed_and_keeps_every_note(person, site):
    monitor = site.monitor(HOSTILE[0])
    person.open(f"/monitors/{monitor.id}")
    person.field("Table").set_input_files(csv_file(decisions(0, UNFAIR)))
    person.press("Send")
    person.sees("alarm", ".opening .badge")
    person.field("What did you find?").fill("I saw the first.")
    monitor.refresh()
    monitor.acknowledge("Rolled back.")
    send(monitor, decisions(1, UNFAIR))
    person.lets_the_page_refresh()
    person.press("Acknowledge")
    person.sees("nothing was closed", "[role=alert]")
    person.sees("alarm", ".opening .badge")
    person.sees(re.compile("About the alarm of batch 1, written .*: I saw the first."))

    person.field("What did you find?").focus()
    monitor.acknowledge()
    acknowledge(person, HOSTILE[1])
    person.sees("Someone else had already acknowledged", "[role=alert]")
    person.sees(HOSTILE[1])

    send(monitor, decisions(2).drop(columns="sex"))
    person.page.reload()
    person.field("What did you find?").focus()
    send(monitor, decisions(3).drop(columns="sex"))
    acknowledge(person, "A bad export.")
    by = r" by risk office \(key \w+\)" if site.key else ""
    person.sees(re.compile(f"Batch 3, acknowledged on .* UTC{by}: A bad export."))
    person.sees(re.compile(f"Acknowledged on .* UTC{by}: Rolled back."))
    person.sees("Batch 4 could not be judged.", "h1")


def test_a_monitor_shows_each_batchs_verdict_admits_fair_ones_and_links_to_no_deleted_audit(person, site):
    monitor = site.monitor()
    first, *_ = send(monitor, decisions(0, UNFAIR), *map(decisions, range(1, 5)))
    site.api.delete(f"/audits/{first.id}")
    person.open(f"/monitors/{monitor.id}/report")
    assert person.texts(".jobs .badge") == [*["pass"] * 4, "fail"]
    person.sees(re.compile(r"Impact ratio by sex: 0\.\d+ \(target: at least 0.8\)"), ".jobs li:last-child")
    person.sees("The report of batch 1, where it began, has been deleted.")
    assert person.page.locator(f'a[href*="{first.id}"]').count() == 0
    acknowledge(person, "")
    person.sees("Batch 5 met the target on impact ratio.", "h1")
    send(monitor, decisions(5))
    person.lets_the_page_refresh()
    person.sees("ok", ".opening .badge")


@pytest.mark.parametrize("site", ["open_server"], indirect=True)
def test_a_monitor_with_a_filter_shows_no_plain_pass(person, site):
    monitor = site.monitor(dataset={"prediction": "approved", "filter": "repaid == 1"})
    send(monitor, decisions(1))
    person.open(f"/monitors/{monitor.id}/report")
    person.sees("Only rows where repaid == 1 are watched.", ".opening")
    assert person.texts(".jobs .badge") == ["pass, filtered"]
