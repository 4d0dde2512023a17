"""The pages that a browser gets in place of an error's JSON."""

from evenhand_report.site.frame import Viewer, render
from evenhand_schemas.resources.problem import Problem


def sign_in_page(root: str, wanted: str, refusal: str = "") -> str:
    """`wanted` is the address to open afterwards, relative to the job list."""
    return render("sign_in.html", Viewer(root), wanted=wanted, refusal=refusal)


def error_page(root: str, problem: Problem) -> str:
    return render("error.html", Viewer(root), problem=problem)
