"""The short pages that a browser gets in place of JSON."""

from collections.abc import Sequence
from urllib.parse import parse_qsl

from evenhand_report.site.frame import Viewer, render
from evenhand_schemas.resources.problem import Problem
from evenhand_schemas.results.evidence import ServerKey


def sign_in_page(root: str, wanted: str, refusal: str = "", unsent: str = "") -> str:
    """`wanted` is the address to open afterwards, relative to the job list. `unsent` is a form that was sent there."""
    return render("sign_in.html", Viewer(root), wanted=wanted, refusal=refusal, unsent=unsent)


def unsent_form_page(viewer: Viewer, action: str, unsent: str) -> str:
    """Offers to send again a form that arrived after its sign-in had expired."""
    return render("unsent.html", viewer, action=action, fields=parse_qsl(unsent, keep_blank_values=True))


def signing_keys_page(viewer: Viewer, keys: Sequence[ServerKey]) -> str:
    return render("signing_keys.html", viewer, keys=keys)


def error_page(root: str, problem: Problem) -> str:
    return render("error.html", Viewer(root), problem=problem)
