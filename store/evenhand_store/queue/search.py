"""What a job can be found by."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from evenhand_schemas.base import as_list

# Every upload lies in such a folder, whose name would match many searches.
_UPLOADS_FOLDER = re.compile(r".*/uploads/[0-9a-f]{32}/")


def search_form(text: str) -> str:
    """Drops letter case, and the different ways to encode an accent. The databases do neither alike."""
    return unicodedata.normalize("NFKC", text).casefold()


def searched_names(job_id: str, tags: Sequence[str], spec: dict[str, Any]) -> str:
    """The job's id, tags, policy, groups, architecture and files, one on each line."""
    files = [_UPLOADS_FOLDER.sub("", unquote(uri) if uri.startswith("file://") else uri) for uri in _uris(spec)]
    names = [spec.get("policy"), (spec.get("model") or {}).get("architecture"), *as_list(spec.get("group_attribute"))]
    return search_form("\n".join([job_id, *tags, *filter(None, names), *files])).replace("\0", "")


def _uris(part: object) -> Iterator[str]:
    if isinstance(part, dict) and isinstance(uri := part.get("uri"), str):
        yield uri
    for value in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _uris(value)


def columns_from_result(result_json: str) -> dict[str, Any]:
    """What lists show of a result, so that they need not read it."""
    result = json.loads(result_json)
    accepted = [*result.get("accepted_doubts", []), *result.get("after", {}).get("accepted_doubts", [])]
    return {
        "model_sha256": result.get("before", result).get("provenance", {}).get("checkpoint_sha256"),
        "accepted_codes": sorted({doubt["code"] for doubt in accepted}),
    }
