import hashlib
import io
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.harness.decisions import decisions
from tests.report.examples import HOSTILE
from tests.report.site.servers import FAIR, FOUR_FIFTHS, MAX_UPLOAD_BYTES, UNFAIR, csv_file, with_unknown_labels

pytestmark = pytest.mark.slow
SELECTED_LESS = "One group is selected less often than another"


def upload(person, table, model=None):
    person.field("Table").set_input_files(table)
    if model:
        person.field("Model, if you have one").set_input_files(model)
    person.press("Upload and continue")


def newest(site, plural="audits"):
    return site.api.get(f"/{plural}").json()["items"][0]


def test_a_refusal_a_failure_and_a_doubt_each_lead_back_to_the_form(person, site):
    frame = with_unknown_labels().rename(columns={"approved": "decision", "repaid": "outcome"})
    frame = frame.assign(**{HOSTILE[0]: HOSTILE[1]})
    person.open("/")
    person.follow("Choose a table to audit")
    upload(person, csv_file(frame))
    person.sees("The table has 2,000 rows and 5 columns.")
    assert person.texts(".preview .role") == ["Group", "Prediction", "True outcome"]
    assert person.texts(".preview tbody tr:first-child td") == [str(cell)[:80] for cell in frame.iloc[0]]

    person.field("Name of the model").fill(HOSTILE[1])
    person.field(SELECTED_LESS).check()
    person.field("Impact ratio, at least").fill("80")
    person.press("Run the audit")
    person.sees("Nothing was started.", "[role=alert]")
    expect(person.field("Name of the model")).to_have_value(HOSTILE[1])

    person.field("Impact ratio, at least").fill("0.8")
    person.field("Selected outcome").fill("granted")
    person.press("Run the audit")
    person.sees("failed to run")
    person.sees("granted", "[role=alert]")
    person.press("Change the settings")
    person.sees("The last try failed.")
    person.field("Selected outcome").fill("1")
    person.press("Run the audit")

    person.press("Fix or accept the doubts")
    person.field("Accept the doubt “unknown label”").check()
    expect(person.field(SELECTED_LESS)).to_be_checked()
    person.press("Run the audit")
    person.sees("pass", ".opening .badge")
    job = newest(site)
    assert person.page.url == f"{site.url}/audits/{job['id']}/report"
    assert (job["spec"]["fairness_target"], job["spec"]["accept"]) == ([FOUR_FIFTHS], ["unknown_label"])
    assert job["model"] == HOSTILE[1]


def test_a_workbook_is_audited_under_a_policy_from_the_keyboard_without_javascript(new_person, site):
    site.client.put_policy("lending", {"fairness_target": FOUR_FIFTHS, "group_attribute": "sex"})
    with pd.ExcelWriter(content := io.BytesIO()) as workbook:
        for sheet, rates in {"Spring": FAIR, "Autumn": UNFAIR}.items():
            frame = decisions(0, rates, 200).rename(columns={"approved": "decision"})
            frame.to_excel(workbook, sheet_name=sheet, index=False)
    person = new_person(java_script_enabled=False)
    page = person.page

    def reload_until(text):
        """Spares the seconds that the page waits before it does this itself."""
        while page.locator("progress").count():
            assert 'http-equiv="refresh"' in page.content()
            page.reload()
        person.sees(text)

    person.open("/new?policy=lending")
    upload(person, {"name": "Loans 2026.xlsx", "mimeType": "application/zip", "buffer": content.getvalue()})
    reload_until("several sheets that could be the table: Spring, Autumn")
    person.field("Sheet").fill("Autumn")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    reload_until("The table has 400 rows")
    expect(person.field("Policy")).to_have_value("lending")
    person.field("Release").focus()
    page.keyboard.type("2026.1")
    for _ in ("Other tags", "More settings", "Run the audit"):
        page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    reload_until("What to do next")
    job = newest(site)
    assert (job["outcome"], job["policy"], job["tags"]) == ("fail", "lending@1", ["release=2026.1"])


def applicants(seed, rows=3000):
    random = np.random.default_rng(seed)
    is_man = random.random(rows) < 0.5
    skill, district = random.normal(size=rows), random.normal(2 * is_man, 0.3)
    hired = skill + 0.4 * district + random.normal(0, 0.5, rows) > 0.4
    columns = {"sex": np.where(is_man, "men", "women"), "skill": skill, "district": district, "hired": 1 * hired}
    return pd.DataFrame(columns).round(3)


@pytest.fixture(scope="module")
def model_file():
    rows = applicants(0)
    data = lightgbm.Dataset(rows[["skill", "district"]], rows["hired"])
    booster = lightgbm.train({"objective": "binary", "num_leaves": 6, "verbose": -1}, data, 25)
    return {"name": "hiring.txt", "mimeType": "text/plain", "buffer": booster.model_to_string().encode()}


def test_a_failed_audit_of_a_model_leads_to_a_repair_and_its_download(person, site, model_file):
    person.open("/new")
    upload(person, csv_file(applicants(1), "held-out.csv"), model_file)
    person.sees("Audit hiring.txt on held-out.csv")
    expect(person.field("Kind of model")).to_have_value("lightgbm")
    expect(person.field("True outcome")).to_have_value("hired")
    person.field(SELECTED_LESS).check()
    person.press("Run the audit")
    person.follow("Repair this model")
    person.field("Training table").set_input_files(csv_file(applicants(0), "training.csv"))
    person.field("Most accuracy that it may cost").fill("8")
    person.press("Run the repair")
    person.sees("Most accuracy that it may cost: should be less than or equal to 1")
    person.sees("Leave it blank to keep training.csv.")
    person.field("Most accuracy that it may cost").fill("0.08")
    person.field("Method").select_option("correction")
    person.press("Run the repair")

    link = person.page.get_by_role("link", name="Download the repaired model", exact=True)
    expect(link).to_be_visible()
    with person.page.expect_download() as started:
        link.click()
    audit, repair = newest(site), newest(site, "remediations")
    assert repair["spec"]["evaluation_dataset"] == audit["spec"]["dataset"]
    assert hashlib.sha256(started.value.path().read_bytes()).hexdigest() == repair["result"]["model"]["sha256"]
    # With S3, the browser gets the file from a signed link.
    assert ("Signature=" in started.value.url) == bool(site.key)
    person.follow("This job")
    person.sees("training.csv", "dl:last-of-type")

    # The same model's file, uploaded again, has the same history.
    person.open(f"/new?earlier={audit['id']}")
    upload(person, csv_file(applicants(2), "later.csv"), model_file | {"name": "hiring (1).txt"})
    person.press("Run the audit")
    person.follow("This job")
    person.follow("hiring (1).txt")
    person.sees("History of")
    assert [len(person.texts(each)) for each in (".jobs li", ".canvas .mark", ".canvas .curve")] == [3, 2, 1]


def test_a_file_past_the_limit_is_refused_with_and_without_javascript(new_person, site):
    large = {"name": "large.csv", "mimeType": "text/csv", "buffer": bytes(MAX_UPLOAD_BYTES + 1)}
    refusal = re.compile(f"larger than the limit of {MAX_UPLOAD_BYTES:,} bytes")
    for has_script in (True, False):
        person = new_person(java_script_enabled=has_script)
        person.open("/new")
        upload(person, large)
        if has_script:
            assert refusal.search(person.field("Table").evaluate("(input) => input.validationMessage"))
        else:
            person.sees(refusal)


@pytest.mark.parametrize("site", ["open_server"], indirect=True)
def test_the_form_opens_although_the_earlier_audit_has_been_deleted(person, site):
    earlier = site.audit()["id"]
    person.open(f"/new?earlier={earlier}")
    upload(person, csv_file(applicants(1), "later.csv"))
    person.sees("Audit later.csv")
    site.api.delete(f"/audits/{earlier}")
    person.page.reload()
    person.sees("The roles are guesses")
