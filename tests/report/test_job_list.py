import hashlib
import re

import httpx
import pytest
from playwright.sync_api import expect

import evenhand
from evenhand_report.site.frame import Viewer
from evenhand_report.site.job_list import Filters, job_list_page
from evenhand_report.site.listed_job import ListedJob
from evenhand_schemas.resources.job import JobSummary
from evenhand_store.access.keys import create_key, list_keys, revoke_key
from evenhand_store.database.connections import connect
from evenhand_store.settings import Settings
from tests.harness import processes
from tests.harness.backends import cluster_environment
from tests.harness.decisions import decisions
from tests.harness.scripted_engine import scripted, scripted_repair
from tests.report.examples import HOSTILE

KEY = "k" * 24
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    env = {"EVENHAND_BOOTSTRAP_KEY": KEY}
    with processes.Node(tmp_path_factory.mktemp("locked"), "gateway", "--port=0", env=env) as node:
        yield node


def test_filters_and_links_lead_to_a_report(server, jobs, visit):
    listing = visit(server.url, "/")
    page = listing.page
    assert not listing.scrolls_sideways(360)
    page.get_by_text("More filters").click()
    page.get_by_label("Kind").select_option("audit")
    page.get_by_label("Tag", exact=True).fill(HOSTILE[1])
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".jobs li")).to_have_count(1)
    assert page.locator(".tag").all_inner_texts() == HOSTILE[:2]
    assert page.locator(".jobs .badge").inner_text() == "fail"
    assert page.locator("img").count() == 0
    page.get_by_role("link", name="Report").click()
    page.wait_for_url(f"{server.url}{jobs['hostile_names']}/report")


def test_progress_is_live_and_a_tags_disparity_is_plotted(scripted_server, scripted_api, visit, tmp_path):
    (table := tmp_path / "t.csv").write_text("p,g\n1,a\n")
    for ratio in (0.5, 0.7):
        scripted_api.run(scripted(table, model="watched", ratio=ratio))
    path = scripted_api.submit(scripted(table, model="watched", ratio=0.9, gate=tmp_path / "gate"))
    try:
        scripted_api.until_stage(path, "at the gate")
        page = visit(scripted_server.url, "/?tag=model%3Dwatched").page
        expect(page.locator(".jobs li").first).to_contain_text("at the gate, 1 of 2")
    finally:
        (tmp_path / "gate").touch()
    expect(page.locator(".canvas .mark")).to_have_count(3)
    first, second, third = (mark.bounding_box()["y"] for mark in page.locator(".canvas .mark").all())
    assert first - second == pytest.approx(second - third, abs=1)
    assert first > third


def test_a_browser_signs_in_keeps_its_focus_posts_from_the_reference_and_signs_out(locked, browser):
    locked.until_logged("Gateway started")
    database = connect(Settings(home=locked.folder / ".evenhand").database)
    key = create_key(database, "default", name="browser", allow=[str(locked.folder)])
    with locked.api(key) as api, browser.new_context(base_url=locked.url) as context:
        path, page = api.submit(scripted("a.csv", model="m")), context.new_page()

        def sign_in(key):
            page.get_by_label("API key").fill(key)
            page.get_by_role("button", name="Sign in").click()

        page.goto(f"{path}/report")
        sign_in("wrong")
        expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
        sign_in(key)
        expect(page.locator("main")).to_contain_text("The job has not succeeded")
        page.get_by_role("link", name="All jobs").click()
        page.locator(".tag").focus()
        api.post(f"{path}/cancel")
        expect(page.locator(".jobs li")).to_contain_text("cancelled")
        expect(page.locator(".tag")).to_be_focused()

        cookies = {cookie["name"]: cookie["value"] for cookie in context.cookies()}
        assert key not in str(cookies)
        elsewhere = httpx.post(
            f"{locked.url}/example", cookies=cookies, headers={"Origin": "http://localhost:1"}, trust_env=False
        )
        assert elsewhere.status_code == 401
        # Swagger UI takes seconds to resolve the schemas, and far longer on a busy machine.
        page.set_default_timeout(180_000)
        page.goto("/docs#/audits/create_audit")
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("202")
        page.goto("/")
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")
        assert httpx.get(locked.url, cookies=cookies, trust_env=False).status_code == 401

        sign_in(key)
        expect(page.locator(".jobs li")).to_have_count(2)
        revoke_key(database, next(each.id for each in list_keys(database) if each.name == "browser"))
        expect(page.locator("#signed-out")).to_be_visible()
        expect(page.locator("#stale")).to_be_hidden()


def test_the_api_reference_needs_no_other_host(locked, visit):
    page = visit(locked.url, "/docs").page
    expect(page.locator('[data-path="/audits/{id}/report"]')).to_be_visible()


def test_a_repair_that_missed_is_listed_as_missed():
    times = {"progress": {"stage": "succeeded"}, "tags": [], "created_at": "2026-01-01T00:00:00Z"}
    job = JobSummary(id="a", kind="remediation", status="succeeded", verdict="fail", outcome="missed", **times)
    assert re.findall(r'class="badge (\w+)', listing(job)) == ["missed"]


def listing(job):
    return job_list_page(Viewer("./"), [ListedJob(job, scripted("a.csv"))], Filters(), None, [])


def test_a_running_job_shows_its_time_left():
    fields = {
        "progress": {"stage": "predicting", "seconds_left": 600},
        "tags": [],
        "created_at": "2026-01-01T00:00:00Z",
    }
    assert "about 10 min left" in listing(JobSummary(id="a", kind="audit", status="running", **fields))


@pytest.mark.parametrize("width", [1280, 360])
def test_a_new_user_goes_from_the_empty_list_to_a_report_and_from_an_alarm_to_its_cause(visit, tmp_path, width):
    with processes.serve(tmp_path) as node, evenhand.Client(node.url) as client:
        opened = visit(node.url, "/", viewport={"width": width, "height": 800})
        page = opened.page
        page.get_by_role("button", name="Run an example audit").click()
        expect(page.locator(".jobs li")).to_contain_text("Audit of example")
        expect(page.locator(".jobs li")).to_contain_text("on loans.csv, by sex")
        page.get_by_role("link", name="Report").click()
        expect(page.locator(".opening .badge")).to_have_text("fail")
        page.get_by_role("link", name="All jobs").click()
        page.get_by_role("link", name="example", exact=True).click()
        expect(page.locator("figure")).to_contain_text("Higher is fairer")
        expect(page.locator("figure")).to_contain_text("The dashed line is the target: at least 0.8.")

        spec = {"name": HOSTILE[0], "dataset": {"prediction": "approved"}, "group_attribute": "sex"}
        monitor = client.create_monitor(spec | {"fairness_target": {"metric": "impact_ratio", "min": 0.8}})
        for seed, rate in enumerate((0.5, 0.5, 0.3)):
            monitor.wait(job := monitor.send(decisions(seed, (0.5, rate))))
        page.get_by_role("link", name="Evenhand").click()
        expect(page.locator(".monitors .badge")).to_have_text("alarm")
        assert not opened.scrolls_sideways(width)
        page.locator(".monitors a").click()
        expect(page.locator("h1")).to_contain_text(re.compile(r"Since about batch 3.*for women and .* for men"))
        assert not opened.scrolls_sideways(width)
        page.get_by_role("link", name="where it began").click()
        page.wait_for_url(job.report_url)
        page.go_back()
        page.get_by_label("What did you find?").fill(HOSTILE[1])
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.locator(".opening .badge")).to_have_text("acknowledged")
        assert page.locator("img").count() == 0
        page.close()


def test_tags_combine_and_two_models_never_share_a_line(scripted_server, scripted_api, visit, tmp_path):
    (table := tmp_path / "t.csv").write_text("p,g\n1,a\n")
    for model in "abab":
        scripted_api.run(scripted(table, model=f"model-{model}", team="shared", ratio=0.5))
    page = visit(scripted_server.url, "/?tag=team%3Dshared").page
    assert page.locator(".legend li").all_inner_texts() == ["model-a", "model-b"]
    page.get_by_role("link", name="model=model-a").first.click()
    expect(page.locator(".chosen")).to_have_count(2)
    expect(page.locator(".jobs li")).to_have_count(2)


def test_the_model_link_works_behind_a_redirect_to_s3(browser, broker, postgres, s3, tmp_path):
    env = cluster_environment(broker, postgres, s3) | processes.SCRIPTED
    env["EVENHAND_PUBLIC_S3_URL"] = env.get("AWS_ENDPOINT_URL_S3") or env["AWS_ENDPOINT_URL"]
    with processes.serve(tmp_path, env=env) as node, node.api() as api, browser.new_context() as context:
        result = api.result(scripted_repair(api.upload("weights.pt", b"weights")), "remediations")
        page = context.new_page()
        page.goto(node.url)
        with page.expect_download() as started:
            page.get_by_role("link", name="Model", exact=True).click()
        assert started.value.url.startswith(env["EVENHAND_PUBLIC_S3_URL"])
        assert started.value.suggested_filename == f"repaired-{result['model']['file_name']}"
        assert hashlib.sha256(started.value.path().read_bytes()).hexdigest() == result["model"]["sha256"]
