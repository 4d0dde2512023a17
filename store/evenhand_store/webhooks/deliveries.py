"""Webhooks that are waiting to be sent. A row is added when a job ends, and removed when the receiver accepts it."""

from dataclasses import dataclass

from sqlalchemy import Engine, delete, select, update

from evenhand_store.database.connections import NOW
from evenhand_store.database.tables import deliveries

# If a gateway dies while sending, another takes over after this time. It is longer than any one request.
_SENDING_SECONDS = 60


@dataclass(frozen=True)
class Delivery:
    job_id: str
    project: str
    url: str
    body: str
    tries: int


def take_due(database: Engine) -> Delivery | None:
    is_due = deliveries.c.due_at <= NOW
    with database.begin() as connection:
        job_id = connection.scalar(select(deliveries.c.job_id).where(is_due).order_by(deliveries.c.due_at).limit(1))
        if job_id is None:
            return None
        row = connection.execute(
            update(deliveries)
            .where(deliveries.c.job_id == job_id, is_due)
            .values(tries=deliveries.c.tries + 1, due_at=NOW + _SENDING_SECONDS)
            .returning(*deliveries.c["job_id", "project", "url", "body", "tries"])
        ).first()
    return None if row is None else Delivery(*row)


def retry_later(database: Engine, delivery: Delivery, seconds: float) -> None:
    with database.begin() as connection:
        connection.execute(update(deliveries).filter_by(job_id=delivery.job_id).values(due_at=NOW + seconds))


def close_delivery(database: Engine, delivery: Delivery) -> None:
    with database.begin() as connection:
        connection.execute(delete(deliveries).filter_by(job_id=delivery.job_id))
