"""A server as the site's tests use it, and a person at its pages."""

import json
import uuid
from dataclasses import dataclass

from playwright.sync_api import Page, expect
from sqlalchemy import Engine, insert, select

import evenhand
from evenhand_store.database.tables import job_names, job_tags, jobs
from evenhand_store.queue.search import searched_names
from tests.harness.api import Api
from tests.harness.decisions import decisions

DESKTOP, PHONE = 1280, 360
MAX_UPLOAD_BYTES = 500_000
FOUR_FIFTHS = {"metric": "impact_ratio", "min": 0.8}
FAIR, UNFAIR = (0.5, 0.5), (0.5, 0.25)


def csv_file(frame, name="loans.csv", **options):
    return {"name": name, "mimeType": "text/csv", "buffer": frame.to_csv(index=False).encode(**options)}


def with_unknown_labels():
    """A fair table that raises the doubt `unknown_label`."""
    frame = decisions(0, FAIR)
    frame.loc[::25, "repaid"] = -1
    return frame


@dataclass
class Site:
    url: str
    """The address that a browser uses."""

    api: Api
    client: evenhand.Client
    database: Engine
    key: str | None
    webhook: tuple = ()

    def spec(self, rates=FAIR, name="loans.csv", frame=None, dataset=None, **fields):
        table = csv_file(decisions(0, rates) if frame is None else frame)["buffer"]
        columns = {"uri": self.api.upload(name, table), "prediction": "approved"} | (dataset or {})
        return {"dataset": columns, "group_attribute": "sex", "fairness_target": FOUR_FIFTHS} | fields

    def audit(self, *arguments, **fields):
        return self.api.run(self.spec(*arguments, **fields))

    def monitor(self, name="approvals", **fields):
        spec = {"name": name, "dataset": {"prediction": "approved"}, "group_attribute": "sex"}
        return self.client.create_monitor(spec | {"fairness_target": FOUR_FIFTHS} | fields)

    def copy(self, job, *tag_lists, **columns):
        """Stores a finished job again with each list of tags, which is far quicker than to run it."""
        with self.database.begin() as connection:
            first = connection.execute(select(jobs).filter_by(id=job["id"])).one()._asdict() | columns
            del first["seq"]
            for tags in tag_lists:
                model = next((tag.removeprefix("model=") for tag in tags if tag.startswith("model=")), first["model"])
                row = first | {"id": uuid.uuid4().hex, "tags": tags, "model": model, "idempotency_key": None}
                own = {"project": row["project"], "job_seq": connection.scalar(insert(jobs).returning(jobs.c.seq), row)}
                connection.execute(insert(job_tags), [own | {"tag": tag} for tag in tags])
                names = searched_names(row["id"], tags, json.loads(row["spec"]))
                connection.execute(insert(job_names), own | {"names": names})


def send(monitor, *tables):
    sent = [monitor.send(table) for table in tables]
    monitor.wait(sent[-1])
    return sent


@dataclass
class Person:
    site: Site
    page: Page

    def open(self, path):
        self.page.goto(self.site.url + path)
        self.sees("")

    def sees(self, text, within="main"):
        """Each page that a test reads must also fit both screens, keep to the prefix, and show users' text as text."""
        expect(self.page.locator(within)).to_contain_text(text)
        self.page.wait_for_load_state()
        own = self.page.viewport_size
        for width in (DESKTOP + PHONE - own["width"], own["width"]):
            self.page.set_viewport_size(own | {"width": width})
            assert self.page.evaluate("document.documentElement.scrollWidth") <= width
        addresses, images = self.page.evaluate(
            """[[...document.querySelectorAll("a, form")].map((each) => each.href ?? each.action),
                document.images.length]"""
        )
        assert [each for each in addresses if not each.startswith(f"{self.site.url}/")] == []
        assert images == 0

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True).locator("visible=true")

    def sign_in(self, key):
        self.field("API key").fill(key)
        self.press("Sign in")

    def lets_the_page_refresh(self):
        self.page.evaluate("refresh()")

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()
