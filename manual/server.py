"""The references of a server's settings and routes."""

from dataclasses import asdict
from pathlib import Path

from evenhand_engine.context import Limits
from evenhand_service.app import create_app
from evenhand_store.settings import Settings
from manual.markdown import page, table


def settings_page() -> str:
    settings = (
        [f"`EVENHAND_{name.upper()}`", _shown(name, field.default), field.description or ""]
        for name, field in Settings.model_fields.items()
    )
    limits = ([f"`EVENHAND_LIMITS__{name.upper()}`", _shown(name, value)] for name, value in asdict(Limits()).items())
    return page(
        "Settings",
        "Each setting is an environment variable. Write a list with commas. A command's option overrides its variable.",
        table(["variable", "default", "meaning"], settings),
        "## Limits",
        "Past a limit, the request is refused or the job fails. The message gives the limit.",
        table(["variable", "default"], limits),
        "An image's file has at most 256 MiB. A search has at most 3,000,000 slices, and reads at most a billion rows.",
    )


def _shown(name: str, value: object) -> str:
    if value is None or value in ([], {}):
        return ""
    if isinstance(value, list):
        return f"`{','.join(map(str, value))}`"
    if isinstance(value, bool | str | Path):
        return f"`{str(value).lower() if isinstance(value, bool) else value}`"
    if name.endswith("_bytes") and isinstance(value, int):
        return f"{value // 2**30} GiB" if value >= 2**30 else f"{value // 2**20} MiB"
    return f"{value:,}"


def routes_page() -> str:
    by_tag: dict[str, list[list[str]]] = {}
    for path, methods in create_app().openapi()["paths"].items():
        for method, route in methods.items():
            query = [each for each in route.get("parameters", []) if each["in"] == "query"]
            options = "".join(f" `{each['name']}`: {each.get('description', '')}" for each in query)
            row = [f"`{method.upper()} {path}`", route.get("description", route["summary"]), options]
            by_tag.setdefault(route["tags"][0], []).append(row)
    return page(
        "Routes",
        "[Use the HTTP API](../api.md) has examples. `openapi.yaml`, and `/docs` on a server, describe every field.",
        *(f"## {tag.capitalize()}\n\n{table(['route', 'meaning', 'query'], rows)}" for tag, rows in by_tag.items()),
    )
