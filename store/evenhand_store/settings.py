"""The operator's settings. Each field is read from the variable `EVENHAND_` plus its name in capitals."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL, make_url

from evenhand_schemas.kinds import QUEUES, Queue

Item = TypeVar("Item")


def _split(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


CommaSeparated = Annotated[list[Item], NoDecode, BeforeValidator(_split)]
RealPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
S3Url = Annotated[str, StringConstraints(pattern=r"^s3://")]
LongSecret = Annotated[SecretStr, Field(min_length=24)]


def _fits_a_header(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value().strip()
    if len(value) < 8 or not (value.isascii() and value.isprintable()):
        raise ValueError("a secret is one line of 8 or more ASCII characters")
    return SecretStr(value)


def _refuse_sqlite(broker_url: SecretStr) -> SecretStr:
    if broker_url.get_secret_value().startswith("sqla+sqlite"):
        raise ValueError(
            "a SQLite file cannot be the broker. Unset this variable if the gateway and the workers share a home "
            "folder, or else give a redis:// URL"
        )
    return broker_url


class EndpointCredential(BaseModel):
    """A secret that one project may have sent to one endpoint."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    secret: Annotated[SecretStr, AfterValidator(_fits_a_header)]
    origin: Annotated[str, StringConstraints(pattern=r"^https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?/?$")]
    project: str = "default"
    header: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")] = "Authorization"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EVENHAND_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    home: RealPath = Path(".evenhand")
    """The folder for scratch files, caches, and whatever has no URL of its own. It must be on a local disk."""

    database_url: SecretStr | None = None
    """The job table, as `postgresql://...`. The default is SQLite, in the home."""

    broker_url: Annotated[SecretStr, AfterValidator(_refuse_sqlite)] | None = None
    """Redis or Valkey, as `redis://`, `rediss://` or `sentinel://`. It wakes workers that have another home."""

    storage_url: Annotated[str, StringConstraints(pattern=r"^(s3://[^/]|file:///|/)")] | None = None
    """Uploads and results, as `s3://bucket/prefix`, with boto3's `AWS_*` variables. The default is in the home."""

    public_s3_url: Annotated[str, StringConstraints(pattern=r"^https?://")] | None = None
    """The S3 address that callers can reach. With it, downloads redirect to presigned links."""

    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    """One of `DEBUG`, `INFO`, `WARNING` and `ERROR`."""

    allow_paths: CommaSeparated[RealPath] = [Path()]
    """The folders that jobs may read. A lone `,` means none. Give gateways and workers the same value."""

    allow_buckets: CommaSeparated[S3Url] = ["s3://"]
    """The buckets or prefixes that jobs may read. `s3://` means any."""

    allow_hub: bool = True
    """Whether jobs may name `hf://` models."""

    bootstrap_key: LongSecret | None = None
    """A first API key, of 24 or more characters. It is of the project `default`, and reads every allowed location."""

    webhook_hosts: CommaSeparated[str] = []
    """The hosts that webhooks may go to, as `host` or `host:port`."""

    webhook_secret: LongSecret | None = None
    """24 or more characters, from which each project's secret for webhooks is derived."""

    endpoint_hosts: CommaSeparated[str] = []
    """The hosts of the models that jobs may call, as `host` or `host:port`. Gateways and workers both need it."""

    endpoint_credentials: dict[str, EndpointCredential] = {}
    """The secrets for those hosts, as JSON. Gateways and workers both need them."""

    queues: Annotated[CommaSeparated[Queue], Field(min_length=1)] = list(QUEUES)
    """The queues that a worker serves."""

    slots: PositiveInt | None = None
    """How many models a worker runs or trains at once. The default is one for each GPU, or 1."""

    light_slots: PositiveInt = 1
    """How many audits of predictions it runs beside them."""

    short_job_seconds: NonNegativeFloat = 10
    """How long an audit may run in the slot for short jobs. 0 removes that slot."""

    require_gpu: bool = False
    """Whether a worker exits with an error when its models cannot run on a GPU."""

    cores: PositiveInt | None = None
    """How many cores a worker's slots share. The default is all. Set it under a CPU quota, or on a shared machine."""

    preload_models: bool | None = None
    """Whether slots import torch at start, and not for their first model. That takes seconds and much memory.

    The default is true on a worker that has a GPU, or that does not serve the `light` queue.
    """

    cache_bytes: PositiveInt = 10 * 2**30
    """The size of a worker's cache of S3 objects and predictions. It is trimmed every 15 seconds.

    Hugging Face's cache gets the same limit if `HF_HUB_CACHE` is `work/hub` in the home, as in the worker's image.
    """

    engine: str = "evenhand_engine.jobs"
    """The module that job processes load. Only tests replace it."""

    lease_seconds: PositiveFloat = 30
    """A worker that is silent for this long loses its step to another worker."""

    poll_seconds: PositiveFloat = 1
    """How often an idle slot looks for work without being woken."""

    max_attempts: PositiveInt = 4
    """How often a step may crash, run out of memory or lose its worker before its job fails."""

    outage_seconds: PositiveFloat = 3600
    """How long a step keeps retrying while the storage is unavailable or a disk is full."""

    retention_days: PositiveFloat | None = None
    """Deletes jobs and their files this long after they end, and unused uploads of that age."""

    max_spec_bytes: PositiveInt = 4 * 2**20
    """The largest spec. A spec also has at most 20 levels and 200,000 values."""

    max_upload_bytes: PositiveInt = 20 * 2**30
    """The largest upload."""

    max_staged_bytes: PositiveInt = 200 * 2**30
    """The largest file or folder that a spec may name."""

    max_job_seconds: PositiveFloat = 7 * 86_400
    """The longest that a job may take, from its first start."""

    max_queued_jobs: PositiveInt = 10_000
    """The most unfinished jobs of one API key."""

    max_requests_per_minute: PositiveInt = 6_000
    """The most requests of one API key, at each gateway."""

    limits: dict[str, PositiveInt] = {}
    """Overrides for the engine's limits, as in `EVENHAND_LIMITS__GROUPS=5000`."""

    @property
    def database_folder(self) -> Path:
        return self.home / "databases"

    @property
    def scratch_folder(self) -> Path:
        return self.home / "work" / "scratch"

    @property
    def cache_folder(self) -> Path:
        return self.home / "work" / "cache"

    @property
    def hub_folder(self) -> Path:
        """The worker trims Hugging Face's cache only where `HF_HUB_CACHE` puts it here."""
        return self.home / "work" / "hub"

    @property
    def database(self) -> URL:
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.database_folder / "jobs.sqlite"))
        url = make_url(self.database_url.get_secret_value())
        return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url

    @property
    def broker(self) -> str | None:
        """The broker's URL, or None where workers are woken through named pipes in the home folder."""
        return self.broker_url.get_secret_value() if self.broker_url else None

    @property
    def storage(self) -> str:
        return self.storage_url or str(self.home / "storage")
