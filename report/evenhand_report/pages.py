"""Renders HTML pages. Each is one file that loads nothing."""

from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evenhand_report.figures import counted, figure, interval
from evenhand_report.names import RIGHT_TO_LEFT_RUN, printable
from evenhand_report.outline import Result, sections_of, summarise


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _isolated(text: str) -> Markup:
    """Escapes a text, and keeps each right-to-left name in it from reordering the words around it."""
    return Markup(RIGHT_TO_LEFT_RUN.sub(r"<bdi>\g<0></bdi>", str(escape(printable(text)))))


templates = Environment(
    loader=PackageLoader("evenhand_report"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_as_text,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals |= {"counted": counted, "figure": figure, "interval": interval}
templates.filters["isolated"] = _isolated


def to_html(result: Result, *, served: bool = False, offers: Mapping[str, str] | None = None) -> str:
    """Only a page that a server gives out links to the job's files. In a saved page, the links would lead nowhere.

    `offers` maps the address of each next step that the site can take to the words on its button.
    """
    summary = summarise(result)
    page = templates.get_template("report.html")
    return page.render(summary=summary, sections=sections_of(result, summary), served=served, offers=offers)
