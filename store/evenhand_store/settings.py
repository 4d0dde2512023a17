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
        env_prefix="EVENHAND_", env_nested_delimiter="__", env_ignore_empty=True, hide_input_in_errors=True
    )

    home: RealPath = Path(".evenhand")
    database_url: SecretStr | None = None
    broker_url: Annotated[SecretStr, AfterValidator(_refuse_sqlite)] | None = None
    storage_url: Annotated[str, StringConstraints(pattern=r"^(s3://[^/]|file:///|/)")] | None = None
    public_s3_url: Annotated[str, StringConstraints(pattern=r"^https?://")] | None = None
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    allow_paths: CommaSeparated[RealPath] = [Path()]
    allow_buckets: CommaSeparated[S3Url] = ["s3://"]
    allow_hub: bool = True
    bootstrap_key: LongSecret | None = None
    webhook_hosts: CommaSeparated[str] = []
    webhook_secret: LongSecret | None = None
    endpoint_hosts: CommaSeparated[str] = []
    # By name: EVENHAND_ENDPOINT_CREDENTIALS__SCORING__SECRET=...
    endpoint_credentials: dict[str, EndpointCredential] = {}

    queues: Annotated[CommaSeparated[Queue], Field(min_length=1)] = list(QUEUES)
    slots: PositiveInt | None = None
    light_slots: PositiveInt = 1
    short_job_seconds: NonNegativeFloat = 10
    require_gpu: bool = False
    cores: PositiveInt | None = None
    preload_models: bool | None = None
    cache_bytes: PositiveInt = 10 * 2**30
    engine: str = "evenhand_engine.jobs"

    lease_seconds: PositiveFloat = 30
    poll_seconds: PositiveFloat = 1
    max_attempts: PositiveInt = 4
    outage_seconds: PositiveFloat = 3600
    retention_days: PositiveFloat | None = None

    max_spec_bytes: PositiveInt = 4 * 2**20
    max_upload_bytes: PositiveInt = 20 * 2**30
    max_staged_bytes: PositiveInt = 200 * 2**30
    max_job_seconds: PositiveFloat = 7 * 86_400
    max_queued_jobs: PositiveInt = 10_000
    max_requests_per_minute: PositiveInt = 6_000
    # Overrides for the engine's own limits: EVENHAND_LIMITS__GROUPS=5000.
    limits: dict[str, PositiveInt] = {}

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
