import numpy as np
import pandas as pd
import pytest

import evenhand
from tests.report.examples import HOSTILE

CUT_OFF = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
HEADINGS = {
    "two_groups": ["Accuracy gap", "Accuracy across group × sex", "ROC curves", "Calibration", "Worst slices"],
    "questions": [
        "Each input's part in the gap",
        "With and without the control",
        "Accuracy and selection at each threshold",
    ],
    "sixty_groups": ["Worst group accuracy", "Accuracy by group"],
    "hostile_names": ["By <b>group</b>", "Warnings"],
    "one_group": ["Impact ratio"],
    "regression": ["Mean absolute error by group"],
    "amplification": ["Estimated against observed disparity", "Accuracy during joint training"],
    "repair": ["Before and after", "Who is affected", "Accuracy against the impact ratio by group", "What else moved"],
    "study": ["Amplification factor k", "k across width", "Estimated against observed disparity"],
}


@pytest.mark.parametrize("name", HEADINGS)
def test_each_report_is_one_file_that_fits_a_desktop_and_a_phone(server, jobs, visit, name):
    report = visit(server.url, f"{jobs[name]}/report")
    headings = report.page.locator("h2, h3").all_inner_texts()
    assert set(HEADINGS[name]) <= set(headings)
    assert (headings[0], headings[-2:]) == ("What to do next", ["Definitions", "Provenance"])
    for width in (1280, 768, 360):
        assert not report.scrolls_sideways(width)
    assert report.page.locator(".scroll").evaluate_all(CUT_OFF) == []
    assert len(report.requests) == 1


COLLIDING = """axes => axes.flatMap(axis => {
    const labels = [...axis.querySelectorAll("text[text-anchor=middle]")];
    const boxes = labels.map(label => label.getBoundingClientRect());
    return labels.filter((_, at) => at && boxes[at].left < boxes[at - 1].right + 2).map(label => label.textContent);
})"""


@pytest.mark.parametrize("name", ["two_groups", "questions", "regression", "repair", "study"])
def test_the_labels_of_an_axis_never_touch(server, jobs, visit, name):
    page = visit(server.url, f"{jobs[name]}/report").page
    for media, width in [("screen", 1280), ("screen", 880), ("screen", 340), ("print", 688)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".axis, .canvas").evaluate_all(COLLIDING) == []


def test_print_shows_folded_tables_and_every_column(browser):
    random, names = np.random.default_rng(0), [f"label {number}" for number in range(25)]
    frame = pd.DataFrame(random.random((3_000, 25)) < 0.5, columns=names)
    frame["site"], frame["region"] = random.choice(["a", "b"], 3_000), random.integers(16, size=3_000)
    fields = {"task": "multilabel", "label": names, "prediction": names[::-1], "group": ["site", "region"]}
    page = browser.new_page(viewport={"width": 688, "height": 900})
    page.set_content(evenhand.audit(frame, target="impact_ratio>=0.8", **fields).render("html"))
    folded = page.locator("details table").first
    assert not folded.is_visible()
    page.emulate_media(media="print")
    assert folded.is_visible()
    assert page.locator(".scroll").evaluate_all(CUT_OFF) == []
    page.close()


def test_a_report_opens_with_the_verdict_and_the_gap_and_prints(server, api, jobs, visit):
    groups = api.job(jobs["two_groups"])["result"]["breakdowns"][0]["groups"]
    north, south = (group["metrics"]["accuracy"]["value"] for group in groups)
    page = visit(server.url, f"{jobs['two_groups']}/report").page
    assert page.locator("header .badge").text_content() == "fail"
    target = api.job(jobs["two_groups"])["result"]["targets"][0]
    assert page.locator("h1").inner_text() == (
        f"Accuracy is {100 * (north - south):.1f} points lower for South than for North (confidence interval "
        f"{100 * target['low']:.1f} to {100 * target['high']:.1f}), beyond the 3 allowed."
    )
    assert "3,000 rows of two.csv" in page.locator("header").inner_text()
    assert page.pdf().startswith(b"%PDF")


def test_marks_lie_where_the_axis_says(server, api, jobs, visit):
    groups = api.job(jobs["sixty_groups"])["result"]["breakdowns"][0]["groups"]
    page = visit(server.url, f"{jobs['sixty_groups']}/report").page
    plot = page.locator("figure", has=page.get_by_role("heading", name="Accuracy by group"))
    centres = """parts => parts.map(part => {
        const box = part.getBoundingClientRect();
        return [(part.closest(".row").querySelector("bdi") ?? part).textContent, box.x + box.width / 2];
    })"""
    (low, left), *_, (high, right) = plot.locator(".axis text").evaluate_all(centres)
    low, high = (float(tick.removesuffix("%")) / 100 for tick in (low, high))
    marks = plot.locator(".mark").evaluate_all(centres)
    read = {name: low + (high - low) * (x - left) / (right - left) for name, x in marks}
    assert read == pytest.approx({g["values"][0]: g["metrics"]["accuracy"]["value"] for g in groups}, abs=0.003)


def test_names_stay_text_and_an_undefined_rate_has_a_reason_but_no_mark(server, jobs, visit):
    page = visit(server.url, f"{jobs['hostile_names']}/report").page
    assert page.locator("script, img, b").count() == 0
    for place in (".row .name bdi", ".legend bdi", "tbody th bdi"):
        shown = set(page.locator(place).all_text_contents())
        assert {name for name in HOSTILE[1:] if name.isprintable()} | {r"two\nlines"} <= shown

    row = page.locator("figure", has_text="True positive rate by").first.locator(".row", has_text=HOSTILE[0])
    assert row.locator(".value").inner_text() == "n/a"
    assert row.locator(".reason").inner_text() == "no rows with the positive label"
    assert row.locator(".mark").count() == 0


def test_right_to_left_names_keep_their_places_in_a_sentence(server, api, visit):
    first, second = "עברית", "العربية"
    table = "g,h,p\n" + f"{first},{second},0\n{second},{first},1\n" * 50
    dataset = {"uri": api.upload("t.csv", table.encode()), "prediction": "p"}
    job = api.run({"dataset": dataset, "group_attribute": ["g", "h"]})
    page = visit(server.url, f"/audits/{job['id']}/report").page
    name = page.locator("tbody th", has_text=f"{first} × {second}").first
    left, right = (name.get_by_text(part, exact=True).bounding_box()["x"] for part in (first, second))
    assert left < right
    assert page.locator("h1 bdi").all_text_contents() == [first, second]


def test_an_empty_cell_holds_nothing_so_that_a_phone_hides_its_heading(api, jobs):
    page = api.get(f"{jobs['repair']}/report").text
    assert 'data-column="Change" class="figure"></td>' in page
    assert "<bdi></bdi>" not in page
