"""Send a job's requests: several at once, within its limits, again after a fault, and never twice for one answer."""

import hashlib
import json
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from tenacity import Retrying, retry_if_exception_type

from evenhand_engine.context import Context, Reply, SendRequest
from evenhand_engine.models.endpoints.protocol import Answer, BadReply, EndpointProtocol
from evenhand_engine.models.inputs.readers import Batch
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.endpoints import EndpointUsage, RequestLimits
from evenhand_schemas.model_spec import ModelSpec

_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_RETRY_AFTER = 0.25, 30, 900
# Being throttled is no fault while other requests get through. It ends the job after this many tries with none.
_MOST_THROTTLED = 12
_PASSING_FAULTS = (408, 409, 425, 429, 500, 502, 503, 504, 529)
_LETTERS_QUOTED, _MOST_SERVED_MODELS = 400, 10


class _Stopped(Exception):
    """Another request has failed the job."""


class _NoUsableReply(Exception):
    """One try has failed, and another may succeed."""


@dataclass
class _Failures:
    """One request's failed tries. Faults and throttling each have their own limit and their own backoff."""

    faults: int = 0
    throttled: int = 0
    is_throttled: bool = False
    asked: float | None = None
    """The seconds that the last reply asked to wait."""

    def add(self, reply: Reply | None, *, others_got_through: bool) -> None:
        self.asked = _seconds_to_wait(reply.retry_after) if reply else None
        self.is_throttled = reply is not None and (reply.status == 429 or self.asked is not None)
        if self.is_throttled:
            self.throttled = 1 if others_got_through else self.throttled + 1
        else:
            self.faults += 1

    def exceed(self, retries: int) -> bool:
        return self.faults > retries or self.throttled > _MOST_THROTTLED

    @property
    def backoff(self) -> float:
        count = self.throttled if self.is_throttled else self.faults
        return min(_FIRST_PAUSE * 2.0 ** (count - 1), _LONGEST_PAUSE)


class Calls:
    def __init__(self, spec: ModelSpec, protocol: EndpointProtocol, context: Context) -> None:
        self._spec, self._protocol, self._context = spec, protocol, context
        self.limits = spec.requests or RequestLimits()
        self.usage = EndpointUsage()
        self._earlier: dict[str, Answer] = {}
        for entry in map(json.loads, context.journal.entries()):
            self.usage = EndpointUsage.model_validate(entry["usage"])
            self._earlier |= {key: Answer(**fields) for key, fields in entry["answers"].items()}
        self.usage.reused = 0
        self._unsaved: dict[str, Answer] = {}
        self._saved_requests, self._began = self.usage.requests, time.monotonic()
        self._occurrences = Counter[str]()
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._next_start, self._answered = 0.0, 0

    def check_cap(self, requests: int) -> None:
        """Refuse, before any is paid for, more requests than the cap leaves room for."""
        cap, needed = self.limits.max_requests, self.usage.requests + requests - len(self._earlier)
        if cap is not None and needed > cap:
            raise InputError(
                f"This job needs at least {needed:,} requests, and model.requests.max_requests is {cap:,}. "
                "Raise it, or use fewer rows."
            )

    def ask(self, batches: list[Batch], keys: list[bytes], on_progress: Callable[[int], None]) -> list[Answer]:
        """Answer each batch, in order. A key stands for its batch's content. `on_progress` gets the rows answered."""
        ids = [self._request_id(key) for key in keys]
        answers = {name: self._earlier.pop(name) for name in ids if name in self._earlier}
        self.usage.reused += len(answers)
        waiting = [(name, batch) for name, batch in zip(ids, batches, strict=True) if name not in answers][::-1]

        def work(send: SendRequest) -> None:
            with suppress(_Stopped):
                while True:
                    with self._lock:
                        if not waiting:
                            return
                        name, batch = waiting.pop()
                    answers[name] = self._keep(name, self._answer(send, batch, name))

        self._stop.clear()
        try:
            with self._context.connect(self._spec) as send, ThreadPoolExecutor(self.limits.concurrency) as pool:
                running = {pool.submit(work, send) for _ in range(min(self.limits.concurrency, len(waiting)))}
                try:
                    while running:
                        ended, running = wait(running, self._saving_interval, FIRST_EXCEPTION)
                        for each in ended:
                            each.result()
                        self._save()
                        on_progress(sum(map(len, batches)) * len(answers) // len(batches))
                finally:
                    self._stop.set()
        finally:
            self._save()
        return [answers[name] for name in ids]

    def _request_id(self, key: bytes) -> str:
        """Equal rows are asked about one by one, as they would be in use, so each gets an id of its own."""
        digest = hashlib.sha256(key).hexdigest()[:32]
        self._occurrences[digest] += 1
        return f"{digest}-{self._occurrences[digest]}"

    @property
    def _saving_interval(self) -> float:
        """A crash loses the answers of this many seconds. It grows, so that a long job leaves few entries."""
        return min(0.2 + (time.monotonic() - self._began) / 500, 30)

    def _save(self) -> None:
        with self._lock:
            answers, self._unsaved, usage = self._unsaved, {}, self.usage.model_dump()
        if answers or usage["requests"] > self._saved_requests:
            entry = {"usage": usage, "answers": {name: vars(answer) for name, answer in answers.items()}}
            self._context.journal.append(json.dumps(entry).encode())
            self._saved_requests = usage["requests"]

    def _keep(self, request_id: str, answer: Answer) -> Answer:
        with self._lock:
            usage, self._unsaved[request_id] = self.usage, answer
            self._answered += 1
            if answer.prompt_tokens is not None:
                usage.prompt_tokens = (usage.prompt_tokens or 0) + answer.prompt_tokens
            if answer.completion_tokens is not None:
                usage.completion_tokens = (usage.completion_tokens or 0) + answer.completion_tokens
            if answer.served_model and len(usage.served_models) < _MOST_SERVED_MODELS:
                usage.served_models = sorted({*usage.served_models, answer.served_model[:200]})
        return answer

    def _answer(self, send: SendRequest, batch: Batch, request_id: str) -> Answer:
        failures = _Failures()
        retrying = Retrying(
            retry=retry_if_exception_type(_NoUsableReply),
            stop=lambda _: failures.exceed(self.limits.retries),
            before_sleep=lambda _: self._schedule_retry(failures),
            # A throttled request waits for its turn instead, with all the others.
            wait=lambda _: 0 if failures.is_throttled else failures.backoff * random.uniform(0.75, 1),
            sleep=self._pause,
            reraise=True,
        )
        try:
            return retrying(self._try_once, send, batch, request_id, failures)
        except _NoUsableReply as fault:
            tries = failures.faults + failures.throttled
            raise InputError(f"The endpoint gave no usable reply in {tries} tries. In the last, {fault}.") from None

    def _try_once(self, send: SendRequest, batch: Batch, request_id: str, failures: _Failures) -> Answer:
        answered, reply = self._answered, None
        self._wait_for_a_turn()
        request = self._protocol.request(batch, request_id)
        try:
            reply = send(json.dumps(request, default=_as_json).encode())
            return self._read(reply, request, len(batch), request_id)
        except BadReply as error:
            fault = f"the reply {error}"
        except ConnectionError as error:
            fault = str(error)
        except TimeoutError as error:
            fault = f"{error}. If the server answers one request at a time, lower model.requests.concurrency"
        failures.add(reply, others_got_through=self._answered > answered)
        raise _NoUsableReply(fault)

    def _schedule_retry(self, failures: _Failures) -> None:
        if failures.asked is not None and failures.asked > _LONGEST_RETRY_AFTER:
            raise InputError(f"The endpoint asks to wait {failures.asked:,.0f} seconds. Post the job again after that.")
        with self._lock:
            self.usage.retries += 1
            if failures.is_throttled:
                # A server that throttles one request wants fewer of all.
                self._next_start = max(self._next_start, time.monotonic() + (failures.asked or failures.backoff))

    def _pause(self, seconds: float) -> None:
        """Sleep, but wake as soon as the job stops."""
        self._stop.wait(seconds)

    def _wait_for_a_turn(self) -> None:
        while not self._stop.is_set():
            with self._lock:
                if (early := self._next_start - (now := time.monotonic())) <= 0:
                    if self.usage.requests == self.limits.max_requests:
                        raise InputError(
                            f"The job has sent the {self.usage.requests:,} requests that model.requests.max_requests "
                            f"allows, and has rows left. {self.usage.retries:,} of them got no usable reply."
                        )
                    self._next_start = now + (1 / self.limits.per_second if self.limits.per_second else 0)
                    self.usage.requests += 1
                    return
            self._pause(early)
        raise _Stopped

    def _read(self, reply: Reply, request: dict[str, Any], rows: int, request_id: str) -> Answer:
        if 200 <= reply.status < 300:
            try:
                document = json.loads(reply.body)
            except (ValueError, RecursionError):
                raise BadReply("was not JSON") from None
            return self._protocol.read(document, rows, request_id)
        text = reply.body.decode(errors="replace")
        quoted = f'{reply.status}: "{" ".join(text.split())[:_LETTERS_QUOTED]}"'
        if reply.status in _PASSING_FAULTS:
            raise BadReply(f"was {quoted}")
        if 300 <= reply.status < 400:
            raise InputError(
                f"The endpoint answered {reply.status}. Redirects are not followed, so give the final URL."
            )
        if reply.status != 401 and (answer := self._protocol.read_error(text, request)):
            return answer
        if reply.status in (401, 403):
            # Such a reply often repeats a part of the key.
            raise InputError(f"The endpoint answered {reply.status}. Check model.credential, and what it may use.")
        hint = " Lower model.requests.batch_size." * (reply.status == 413)
        raise InputError(f"The endpoint answered {quoted}.{hint}")


def _as_json(cell: Any) -> str:
    if not hasattr(cell, "isoformat"):
        return str(cell)
    return str(cell.isoformat())


def _seconds_to_wait(retry_after: str | None) -> float | None:
    """The header holds a number of seconds, or a date."""
    with suppress(TypeError, ValueError):
        return max(0.0, float(str(retry_after)))
    with suppress(TypeError, ValueError):
        return max(0.0, (parsedate_to_datetime(str(retry_after)) - datetime.now(UTC)).total_seconds())
    return None
