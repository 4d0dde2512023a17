"""The generated pages are up to date, and the manual builds."""

import json
import subprocess
import sys

import pytest

from manual.references import FOLDER, PAGES
from tests.harness.processes import ROOT


@pytest.mark.parametrize("name", PAGES)
def test_each_generated_page_says_what_the_code_does(name):
    assert (FOLDER / name).read_text(encoding="utf-8") == PAGES[name](), "Run `make docs`."


@pytest.mark.parametrize("name", ["commands.md", "python.md", "settings.md", "spec.md"])
def test_everything_on_a_generated_page_is_described(name):
    assert [line for line in PAGES[name]().splitlines() if line.endswith("|  |")] == []


@pytest.mark.slow
def test_the_manual_builds_with_no_broken_link_and_can_be_searched(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", f"--site-dir={tmp_path}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    index = json.loads((tmp_path / "search/search_index.json").read_text(encoding="utf-8"))
    assert any("unknown_label" in page["text"] for page in index["docs"])
