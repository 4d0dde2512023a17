import pytest

from evenhand_schemas.kinds import KINDS, QUEUES
from evenhand_store.access.keys import Caller
from evenhand_store.database.connections import connect
from evenhand_store.files.storage import open_storage
from evenhand_store.migrations import migrate
from evenhand_store.queue import completions, jobs, leases
from evenhand_store.settings import Settings
from tests.harness.scripted_engine import scripted, scripted_repair


class Table:
    """A job table of the test's own, with short names for what tests do to it."""

    def __init__(self, settings):
        self.settings = settings
        self.database = connect(settings.database)
        self.storage = open_storage(settings.storage)
        migrate(self.database)

    def post(self, *, project="default", key_id=None, idempotency_key=None, kind="audit", **fields):
        document = (scripted if kind == "audit" else scripted_repair)("table.csv") | fields
        spec = KINDS[kind].spec.model_validate(document)
        submission = jobs.Submission(KINDS[kind], spec, document, Caller(project, key_id), idempotency_key)
        return jobs.create_job(self.database, self.settings, submission)

    def claim(self, seconds=600):
        return leases.claim(self.database, QUEUES, seconds)

    def succeed(self, lease, result="{}", files=(), disparities=None, outcome=None):
        completions.succeed(self.database, lease, files, result, outcome, disparities or {})

    def fan_out(self, lease, parts):
        steps = [{"name": f"part {index}", "arguments": {}, "units": 5} for index in range(parts)]
        completions.fan_out(self.database, lease, [], {}, steps, {"name": "merge", "arguments": {}, "units": 1})

    def find(self, job):
        return jobs.find_job(self.database, job.project, job.summary.kind, job.summary.id)

    def summary(self, job):
        return self.find(job).summary


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return Settings(home=tmp_path, database_url=url, max_attempts=3)


@pytest.fixture
def table(settings):
    table = Table(settings)
    yield table
    table.database.dispose()
