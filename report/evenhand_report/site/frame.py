"""What every page of a server has: its links, and the script that keeps it up to date."""

import base64
import hashlib
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from urllib.parse import urlencode

from markupsafe import Markup

from evenhand_report.pages import templates

_SCRIPT = (files("evenhand_report") / "templates" / "live.js").read_text(encoding="utf-8")
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()


@dataclass(frozen=True)
class Viewer:
    root: str
    """The relative address of the job list."""

    project: str | None = None
    is_signed_in: bool = False
    is_admin: bool = False
    key_names: Mapping[str, str] = field(default_factory=dict)
    max_upload_bytes: int = 0

    def action(self, path: str) -> str:
        """A form's address. It names the project, since another tab may sign in to another one meanwhile."""
        return f"{self.root}{path}?{urlencode({'project': self.project})}"

    def who(self, key_id: str | None) -> str:
        if key_id is None:
            return "someone without a key"
        return f"{name} (key {key_id})" if (name := self.key_names.get(key_id)) else f"the key {key_id}"


def render(template: str, viewer: Viewer, **values: object) -> str:
    page = templates.get_template(f"site/{template}")
    # A form carries this, so that pressing its button twice starts one job.
    values["once"] = uuid.uuid4().hex
    return page.render(viewer=viewer, script=Markup(_SCRIPT), script_hash=_SCRIPT_HASH, **values)
