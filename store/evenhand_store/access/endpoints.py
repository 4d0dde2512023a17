"""Decides which endpoints a job may call, and with which secret."""

from dataclasses import dataclass, field

import httpx

from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_store.settings import Settings


@dataclass(frozen=True)
class Secret:
    origin: str
    header: str
    value: str = field(repr=False)


@dataclass(frozen=True)
class AllowedEndpoints:
    hosts: tuple[str, ...]
    secrets: dict[str, Secret]
    """Those of the credentials that the job names which its project may use, by name. It is handed no other."""

    @classmethod
    def of(cls, settings: Settings, project: str | None, *credentials: str | None) -> "AllowedEndpoints":
        """With no server there is no project, and the caller may use every credential in their own environment."""
        named = {name.casefold() for name in credentials if name}
        secrets = {
            name.casefold(): Secret(each.origin, each.header, each.secret.get_secret_value())
            for name, each in settings.endpoint_credentials.items()
            if name.casefold() in named and project in (None, each.project)
        }
        return cls(tuple(host.lower() for host in settings.endpoint_hosts), secrets)

    def secret_of(self, model: ModelSpec) -> Secret | None:
        return self.secrets.get((model.credential or "").casefold())

    def check_host(self, model: ModelSpec) -> httpx.URL:
        """Returns the URL to send to. It parses with httpx, which also sends, so both see the same host."""
        try:
            url = httpx.URL(model.uri or "")
            host = url.copy_with(port=None).netloc.decode()
        except (httpx.InvalidURL, ValueError):
            raise InputError("The endpoint's uri is not a valid URL.") from None
        if not {host, f"{host}:{_port(url)}"} & set(self.hosts):
            raise InputError(
                f"{url.netloc.decode()} is not among the endpoints that may be called. "
                "The operator lists them in EVENHAND_ENDPOINT_HOSTS."
            )
        return url

    def check_credential(self, model: ModelSpec) -> None:
        """The error reveals neither another project's credentials, nor the name, which may be a secret by mistake."""
        if model.credential is None:
            return
        url, secret = self.check_host(model), self.secret_of(model)
        origin = secret and httpx.URL(secret.origin)
        if not origin or (origin.scheme, origin.host, _port(origin)) != (url.scheme, url.host, _port(url)):
            raise InputError(
                f"This project has no credential of that name for {url.scheme}://{url.netloc.decode()}. "
                "The operator sets them in EVENHAND_ENDPOINT_CREDENTIALS."
            )


def _port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)
