"""Probes. They need no key."""

from typing import Literal

from fastapi import APIRouter, HTTPException
from sqlalchemy import select, text

from evenhand_schemas.base import Document
from evenhand_service.gateway import CurrentGateway
from evenhand_service.problems import problem_responses
from evenhand_store.database.connections import has_disk_space
from evenhand_store.database.tables import jobs

router = APIRouter(tags=["operations"])


class Health(Document):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """The gateway is alive."""
    return Health()


@router.get("/readyz", responses=problem_responses({503: "The database is unavailable or full."}))
def check_ready(gateway: CurrentGateway) -> Health:
    """The gateway can accept jobs. That takes only the database: jobs outlast an outage of the broker or storage."""
    if not has_disk_space(gateway.database):
        raise HTTPException(503, "The server's disk is full. Jobs wait until there is space again.")
    with gateway.database.connect() as connection:
        connection.execute(select(jobs.c.seq).limit(1))
        # A standby, or a managed server that is short of space, answers but takes no writes.
        if connection.dialect.name == "postgresql" and connection.scalar(text("SHOW transaction_read_only")) == "on":
            raise HTTPException(503, "The server's database takes no writes.")
    return Health()
