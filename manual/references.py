"""Writes the generated pages: `python -m manual.references`."""

from pathlib import Path

from manual.commands import commands_page
from manual.python_api import python_page
from manual.refusals import combinations_page, doubts_page
from manual.server import routes_page, settings_page
from manual.spec_fields import spec_page

FOLDER = Path(__file__).parents[1] / "docs/reference"
PAGES = {
    "commands.md": commands_page,
    "python.md": python_page,
    "spec.md": spec_page,
    "settings.md": settings_page,
    "routes.md": routes_page,
    "doubts.md": doubts_page,
    "combinations.md": combinations_page,
}

if __name__ == "__main__":
    for name, text in PAGES.items():
        (FOLDER / name).write_text(text(), encoding="utf-8")
