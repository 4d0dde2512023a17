import csv
import io
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evenhand_report.junit import to_junit
from evenhand_report.views import VIEWS
from evenhand_schemas.results.audit import AuditResult
from tests.harness.api import eventually
from tests.report.examples import HOSTILE


def export(api, path, view):
    return api.get(f"{path}/report", params={"format": view}).raise_for_status().text


def markdown_parts(text):
    """The kinds of markup, and each run of text as a reader sees it."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inlines = [token.children for token in tokens if token.type == "inline"]
    kinds = {token.type for token in tokens} | {child.type for children in inlines for child in children}
    return kinds, ["".join(child.content for child in children).replace("\u2060", "") for children in inlines]


def test_every_kind_of_result_has_every_view(api, jobs):
    for path in jobs.values():
        assert export(api, path, "markdown").startswith("## ")
        assert ElementTree.fromstring(export(api, path, "junit")).findall("testsuite/testcase")
        assert list(csv.DictReader(io.StringIO(export(api, path, "csv"))))


def test_a_report_is_stored_beside_its_result_unasked_and_deleted_with_it(server, api):
    dataset = {"uri": api.upload("t.csv", b"p,g\n1,a\n0,b\n"), "prediction": "p"}
    job = api.run({"dataset": dataset, "group_attribute": "g"})
    [result] = server.folder.rglob(f"{job['id']}/*/result.json")
    eventually(result.with_name("report.html").exists)
    assert result.with_name("report.html").read_text() == export(api, f"/audits/{job['id']}", "html")
    api.delete(f"/audits/{job['id']}")
    assert not result.parent.exists()


def test_csv_has_the_results_own_figures_and_no_formula(api, jobs):
    groups = api.job(jobs["hostile_names"])["result"]["breakdowns"][0]["groups"]
    lines = list(csv.DictReader(io.StringIO(export(api, jobs["hostile_names"], "csv"))))
    wanted = ("group", "<b>group</b>", "true_positive_rate")
    rates = [line for line in lines if (line["level"], line["attributes"], line["metric"]) == wanted]
    assert [float(line["value"]) if line["value"] else None for line in rates] == [
        group["metrics"]["true_positive_rate"]["value"] for group in groups
    ]
    assert {"'+1;=2", f"'{HOSTILE[4]}", "中文族群"} <= {line["group"] for line in rates}


def test_markdown_shows_names_as_they_are(api, jobs):
    kinds, texts = markdown_parts(export(api, jobs["hostile_names"], "markdown"))
    assert not kinds & {"html_inline", "html_block", "link_open", "image", "code_inline", "em_open"}
    assert {name for name in HOSTILE if name.isprintable()} <= set(texts)


def test_junit_has_a_case_for_each_target_and_never_passes_an_unsure_one(api, jobs):
    result = AuditResult.model_validate(api.job(jobs["hostile_names"])["result"])
    verdicts = [target.verdict for target in result.targets]
    assert {"fail", "inconclusive"} <= set(verdicts)
    for allowed, unsure in ((False, "failure"), (True, "skipped")):
        cases = ElementTree.fromstring(to_junit(result, allow_inconclusive=allowed)).iter("testcase")
        tags = {"pass": "system-out", "fail": "failure", "inconclusive": unsure}
        assert [case[0].tag for case in cases] == [tags[verdict] for verdict in verdicts]


@pytest.fixture(scope="module")
def plain_result(api, jobs):
    return AuditResult.model_validate(api.job(jobs["regression"])["result"])


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("<>&\"'|`*_[]()=+-@#\\\n\r\t\x1b"), min_size=1))
def test_no_name_changes_the_structure_of_any_view(plain_result, name):
    def structure(group):
        result = plain_result.model_copy(deep=True)
        result.breakdowns[0].groups[0].values, result.warnings = [group], [f"{group} is small."]
        html, markdown, junit, table = (view.render(result) for view in VIEWS.values())
        lines = list(csv.reader(io.StringIO(table)))
        assert not any(line[3].lstrip().startswith(("=", "+", "-", "@")) for line in lines)
        assert "\x1b" not in html + markdown + junit + table
        kinds, texts = markdown_parts(markdown)
        elements = [element.tag for element in ElementTree.fromstring(junit).iter()]
        html = html.replace("<bdi>", "").replace("</bdi>", "")
        return html.count("<"), html.count('"'), kinds, len(texts), elements, [len(line) for line in lines]

    assert structure(name) == structure("plain")
