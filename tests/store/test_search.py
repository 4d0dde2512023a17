import json

from alembic import command
from alembic.config import Config
from sqlalchemy import text, update

from evenhand_schemas.kinds import INSPECTION
from evenhand_store.access.keys import Caller
from evenhand_store.database import tables
from evenhand_store.database.connections import connect
from evenhand_store.migrations import migrate
from evenhand_store.queue import jobs, removal


def found(database, **filters):
    return [job.summary.id for job in jobs.list_jobs(database, "default", **filters)[0]]


def test_a_search_keeps_to_its_project_takes_no_wildcard_and_pages(table):
    first, second = (table.post(tags=["Café 100%", "team"]).summary.id for _ in range(2))
    table.post(tags=["café 1000"])
    table.post(project="other", tags=["Café 100%"])
    page, before = jobs.list_jobs(table.database, "default", search="FE\u0301 0%", limit=1)
    assert [job.summary.id for job in page] == [second]
    assert found(table.database, search="0%", tags=["team"], before=before) == [first]


def test_an_inspection_is_not_listed_and_is_removed_after_a_day(table):
    document = {"dataset": {"uri": "table.csv"}}
    submission = jobs.Submission(INSPECTION, INSPECTION.spec.model_validate(document), document, Caller())
    old, audit = jobs.create_job(table.database, table.settings, submission), table.post()
    table.succeed(table.claim())
    with table.database.begin() as connection:
        connection.execute(update(tables.jobs).values(created_at=0))
    new = jobs.create_job(table.database, table.settings, submission)
    assert found(table.database) == [audit.summary.id]
    removal.remove_old_inspections(table.database, table.storage)
    assert [table.find(job) is None for job in (old, audit, new)] == [True, False, False]


def test_older_jobs_become_searchable_and_two_uploads_of_one_model_share_a_history(settings):
    database, config = connect(settings.database), Config()
    config.set_main_option("script_location", "evenhand_store:migrations")
    result = {"provenance": {"checkpoint_sha256": "same"}, "accepted_doubts": [{"code": "unknown_label"}]}
    with database.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0008")
        for name in ("first", "second"):
            row = dict.fromkeys(["id", "request_hash", "stage", "model"], name) | {"project": "default", "tags": "[]"}
            row |= dict.fromkeys(["created_at", "time_limit", "retries", "done", "total"], 0)
            row |= {"kind": "audit", "queue": "light", "status": "succeeded", "result": json.dumps(result)}
            row["spec"] = json.dumps({"dataset": {"uri": f"file:///data/Pr%C3%AAts-{name}.csv"}})
            connection.execute(text(f"INSERT INTO jobs ({', '.join(row)}) VALUES (:{', :'.join(row)})"), row)
    migrate(database)
    assert found(database, search="PRÊTS-F") == ["first"]
    assert found(database, model="first", with_copies=True) == ["second", "first"]
    assert jobs.find_job(database, "default", "audit", "first").accepted_codes == ["unknown_label"]
    database.dispose()
