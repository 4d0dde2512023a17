import json
from dataclasses import replace

import pytest
from sqlalchemy import delete, func, select
from standardwebhooks import Webhook

from evenhand_store.access.keys import create_key
from evenhand_store.database.tables import jobs, sign_ins, uploads
from evenhand_store.settings import Settings
from evenhand_store.webhooks.secrets import signing_key
from tests.harness.api import Api, eventually
from tests.harness.decisions import decisions
from tests.harness.tls_proxy import PREFIX
from tests.harness.webhooks import SECRET
from tests.report.site.servers import FAIR, FOUR_FIFTHS, MAX_UPLOAD_BYTES, UNFAIR, Person, send

pytestmark = pytest.mark.slow
with_keys = pytest.mark.parametrize("site", ["keyed_server"], indirect=True)


def count(site, table):
    with site.database.connect() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_the_sign_in_address_opens(person, site):
    person.open("/sign-in")
    person.sees("Sign in" if site.key else "Jobs", "h1")


@with_keys
@pytest.mark.parametrize("is_proxied", [True, False], ids=["behind TLS", "direct"])
def test_signing_in_keeps_to_the_prefix_and_back_shows_no_report_after_signing_out(person, site, is_proxied):
    job, page = site.audit(FAIR), person.page
    if not is_proxied:
        # A browser caches nothing that came with an untrusted certificate, so only this case puts Back to the test.
        person = Person(replace(site, url=str(site.api.base_url).rstrip("/")), page)
    page.context.clear_cookies()
    person.open(f"/audits/{job['id']}/report")
    person.sign_in(site.key)
    person.sees("pass", ".opening .badge")
    [cookie] = page.context.cookies()
    assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == (PREFIX if is_proxied else "/", is_proxied, True)
    person.follow("← All jobs")
    person.press("Sign out")
    person.sees("Sign in", "h1")
    assert page.context.cookies() == []
    while not page.url.endswith("/report"):
        page.go_back()
    person.sees("Sign in", "h1")


@with_keys
def test_a_note_outlives_an_expired_sign_in(person, site):
    send(monitor := site.monitor(), decisions(0, UNFAIR))
    person.open(f"/monitors/{monitor.id}/report")
    person.field("What did you find?").fill("Zurückgesetzt & geprüft")
    with site.database.begin() as connection:
        connection.execute(delete(sign_ins))
    person.press("Acknowledge")
    person.sign_in("wrong")
    person.sees("unknown or revoked")
    person.sign_in(site.key)
    person.press("Send it now")
    person.sees("acknowledged", ".opening .badge")
    person.sees("Zurückgesetzt & geprüft")


@with_keys
def test_a_tab_neither_shows_nor_changes_the_project_that_another_tab_signed_in_to(person, site):
    other_key = create_key(site.database, "blue")
    with Api(str(site.api.base_url), other_key) as blue:
        blue.post("/example")
    person.open("/")
    second = Person(site, person.page.context.new_page())
    second.open("/sign-in")
    second.sign_in(other_key)
    second.sees("Audit of example")
    person.lets_the_page_refresh()
    person.sees("signed in to another project", ".notice:visible")
    person.sees("There are no jobs yet.")
    person.press("Run an example audit")
    person.sees("Nothing was changed.")
    assert count(site, jobs) == 1


def test_another_site_can_post_no_form(new_person, site):
    job, monitor = site.audit(UNFAIR), site.monitor()
    actions = [f"audits/{job['id']}/{action}" for action in ("stop", "remove", "again", "edit", "repair")]
    actions += [f"monitors/{monitor.id}/{action}" for action in ("report", "send")]
    actions += ["example", "new", f"new/{job['id']}", f"new/{job['id']}/read", "sign-in", "sign-out"]
    requests = new_person().page.request
    for origin in ("https://elsewhere.example", "null"):
        headers = {"Origin": origin, "Upgrade-Insecure-Requests": "1"}
        for action in actions:
            answer = requests.post(f"{site.url}/{action}", form={"note": "planted"}, headers=headers)
            assert (answer.status in (401, 403), "planted" in answer.text()) == (True, False), action
    assert count(site, jobs) == 1
    own = {"Origin": site.url.removesuffix(PREFIX)}
    assert requests.post(f"{site.url}/{actions[1]}", headers=own).ok
    assert count(site, jobs) == 0


def test_a_form_stores_no_file_if_one_is_past_the_limit(site):
    before = count(site, uploads)
    for size in (MAX_UPLOAD_BYTES + 1, 5 * MAX_UPLOAD_BYTES):
        answer = site.api.post("/new", files={"table": ("t.csv", b"a\n1\n"), "model": ("m.onnx", bytes(size))})
        assert (answer.status_code, f"{MAX_UPLOAD_BYTES:,} bytes" in answer.json()["detail"]) == (413, True)
    assert count(site, uploads) == before


def test_a_program_gets_json_and_sees_no_inspection(site):
    site.client.put_policy("lending", {"fairness_target": FOUR_FIFTHS})
    job, monitor = site.audit(FAIR, "Loans.csv", policy="lending"), site.monitor()
    site.audit(UNFAIR, "cards.csv")
    site.api.post(f"/audits/{job['id']}/edit")
    java = {"Accept": "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", "User-Agent": "Java/11"}
    for path in (f"/audits/{job['id']}", f"/monitors/{monitor.id}", "/policies", "/policies/lending", "/signing-keys"):
        assert site.api.get(path).json() == site.api.get(path, headers=java).json()
    assert (count(site, jobs), site.api.get("/").text.count("This job's page")) == (3, 2)
    assert site.api.get("/inspections").status_code == 404
    for filters in ({"policy": "lending"}, {"policy": "lending@1"}, {"search": "LOAN"}, {"outcome": "pass"}):
        assert [each.id for each in site.client.jobs(**filters)] == [job["id"]]
    assert [*site.client.jobs(policy="lend"), *site.client.jobs(policy="lending@2")] == []


@with_keys
def test_an_alarms_webhook_names_the_alarm_that_an_acknowledgement_needs(site):
    host, calls = site.webhook
    send(monitor := site.monitor(webhook_url=f"http://{host}/alarms"), decisions(0, UNFAIR))
    _, headers, body = eventually(lambda: next((call for call in calls if b'"kind":"alarm"' in call[2]), None))
    alarm = Webhook(signing_key(Settings(webhook_secret=SECRET), "red")).verify(body, headers)
    assert alarm == json.loads(monitor.summary.alarm.model_dump_json())

    def acknowledge(**body):
        return site.api.post(f"/monitors/{monitor.id}/acknowledge", json=body)

    unnamed = acknowledge()
    assert (unnamed.status_code, alarm["id"] in unnamed.json()["detail"]) == (409, True)
    assert acknowledge(alarm="another").status_code == 422
    assert acknowledge(alarm=alarm["id"]).json()["state"] == "acknowledged"
