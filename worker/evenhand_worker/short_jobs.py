"""A spare slot, which keeps short audits from waiting for long jobs.

Nothing tells beforehand how long an audit will take. So this slot tries each one while the other slots are busy, and
returns it to the queue if it turns out to be long.
"""

import time
from collections.abc import Sequence
from pathlib import Path

from evenhand_schemas.kinds import Queue
from evenhand_store.queue import retries, turns
from evenhand_store.queue.leases import Lease, LeaseLostError, claim
from evenhand_worker.attempt import WorkerResources
from evenhand_worker.hardware import SlotPlan
from evenhand_worker.slot import Slot

_LOOK_SECONDS, _ALERT_SECONDS = 0.1, 0.5
# After this share of its time, an audit gives way to one that has not been tried.
_PROTECTED_SHARE = 0.15


class ShortJobSlot(Slot):
    def __init__(self, resources: WorkerResources, plan: SlotPlan, scratch: Path, others: Sequence[Slot]) -> None:
        super().__init__(resources, plan, scratch)
        self._others = [slot for slot in others if any(map(slot.serves, plan.queues))]
        self._pause = _LOOK_SECONDS
        self._woken_at = self._found_none_at = 0.0

    def wake(self, queue: str) -> None:
        self._woken_at = time.monotonic()

    def _claim(self) -> Lease | None:
        """It reads the job table often for a moment after a wake-up, and otherwise as seldom as an idle slot does."""
        settings, now = self._resources.settings, time.monotonic()
        is_alert = self._found_none_at < self._woken_at + _ALERT_SECONDS
        is_due = is_alert or now > self._found_none_at + settings.poll_seconds
        if not is_due or not (queues := self._blocked_queues()):
            return None
        lease = claim(self._resources.database, queues, settings.lease_seconds, only_short=True)
        self._found_none_at = now if lease is None else 0.0
        return lease

    def _blocked_queues(self) -> list[Queue]:
        def is_blocked(queue: Queue) -> bool:
            return all(slot.busy_since is not None for slot in self._others if slot.serves(queue))

        return [queue for queue in self._plan.queues if is_blocked(queue)]

    def _run_next_step(self) -> bool:
        """Its process starts only once a job is not over at once, and imports torch only when another slot does."""
        if not self.preloads_models and any(slot.preloads_models for slot in self._others):
            self.preloads_models = True
            if self._process is not None:
                self._process.kill()
        elif not self.preloads_models and self._process is None:
            since = min(slot.busy_since or float("inf") for slot in self._others)
            if time.monotonic() - since < 3 * _LOOK_SECONDS:
                return False
        return super()._run_next_step()

    def _after_renewal(self, lease: Lease) -> None:
        assert self.busy_since is not None
        database = self._resources.database
        used = (time.monotonic() - self.busy_since) / self._resources.settings.short_job_seconds
        if used >= 1 or (used >= _PROTECTED_SHARE and turns.untried_step_waits(database, self._blocked_queues())):
            retries.give_way(database, lease, may_be_short=used < 1)
            self._resources.waker.wake(lease.queue)
            raise LeaseLostError
