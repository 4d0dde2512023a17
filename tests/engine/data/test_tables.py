"""A table as people save it gives the clean table's result, or a message that names the cause."""

import csv
import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evenhand_engine.context import Limits
from evenhand_schemas.errors import InputError

CLEAN = "group,label,score\nMale,1,0.9\nMale,0,0.25\nMale,0,0.6\nFemale,1,0.4\nFemale,1,0.75\nFemale,0,0.1\n"
HEADER, *LINES = CLEAN.splitlines()
SCORED = {"prediction": None, "score": "score"}


def figures(result):
    return [
        (group.values, group.n, {name: metric.value for name, metric in group.metrics.items()})
        for group in result.breakdowns[0].groups
    ]


@pytest.fixture
def audit_text(tmp_path, run_audit):
    def run(text, dataset=SCORED, name="table.csv", **spec):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return run_audit(tmp_path / name, dataset, **spec)

    return run


def test_the_clean_table(audit_text):
    (_, _, female), (_, _, male) = figures(audit_text(CLEAN))
    assert (female["selection_rate"], male["selection_rate"]) == pytest.approx((1 / 3, 2 / 3))
    assert (female["true_positive_rate"], male["false_positive_rate"]) == (0.5, 0.5)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN.replace(",", ";").replace(".", ","), id="semicolons and decimal commas"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(CLEAN.replace(",", "|"), id="bars"),
        pytest.param("A title\n" + CLEAN.replace(",", "   ").replace("\nM", " \n  M"), id="runs of spaces"),
        pytest.param(f"```csv\n{CLEAN}```\n", id="Markdown code block"),
        pytest.param(CLEAN.replace("0.25", "\uff10.\uff12\uff15"), id="full-width digits"),
        pytest.param(CLEAN.replace("\nMale,0,0.6", "\nMale,0,0.6,").replace("0.75", '"0.75",,'), id="some longer rows"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="byte-order mark and CRLF"),
        pytest.param(CLEAN.replace("\n", "\r"), id="CR"),
        pytest.param(CLEAN.replace(",", " , "), id="padded cells"),
        pytest.param(CLEAN.replace("\nFemale", "\n\n,,\n   \nFemale") + ",,\n", id="empty rows"),
        pytest.param(CLEAN.replace("\nFemale", "\n,,\nFemale"), id="rows of separators"),
        pytest.param("Audit of model 7, by group\n\n" + CLEAN, id="title"),
        pytest.param("Audit,,\r\n,,\r\n\r\n" + CLEAN, id="spreadsheet title"),
        pytest.param("sep=;\n" + CLEAN.replace(",", ";"), id="Excel's hint"),
        pytest.param(CLEAN.replace(HEADER, "Group, LABEL ,Score"), id="header case"),
        pytest.param(CLEAN.replace("Male,0,0.6", "male ,0,0.6"), id="group spelling"),
        pytest.param(
            CLEAN.replace("Male,1", "Male,1.0").replace("Female,1,0.4", "Female,True,0.4"), id="label spelling"
        ),
        pytest.param(CLEAN.replace("Male", ' "Male"').replace("0.25", '"0,25"'), id="quotes"),
        pytest.param("\n".join([HEADER, *(line + "," for line in LINES)]), id="trailing separators"),
        pytest.param("\n".join([HEADER + ",", *LINES]), id="separator after the header"),
        pytest.param("\n".join([HEADER, *LINES[:3], HEADER, *LINES[3:]]), id="two files joined"),
        pytest.param(CLEAN.replace("0.25", "2.5E-01").replace("0.9", "+.9"), id="number spelling"),
    ],
)
def test_other_ways_to_save_it(audit_text, text):
    assert figures(audit_text(text)) == figures(audit_text(CLEAN))


def test_every_format_agrees(audit_text, run_audit, tmp_path):
    rows = [{"group": g, "label": int(y), "score": float(s)} for g, y, s in csv.reader(LINES)]
    clean = figures(audit_text(CLEAN))
    assert figures(audit_text("\n".join(map(json.dumps, rows)) + "\n\n", name="t.jsonl")) == clean
    table = pa.Table.from_pylist(rows)
    typed = table.set_column(1, "label", table["label"].cast(pa.bool_())).set_column(
        0, "group", table["group"].dictionary_encode()
    )
    pq.write_table(typed, tmp_path / "no-suffix")
    assert figures(run_audit(tmp_path / "no-suffix", SCORED)) == clean
    pq.write_to_dataset(table, tmp_path / "shards", partition_cols=["group"])
    (tmp_path / "shards/_SUCCESS").touch()
    assert figures(run_audit(tmp_path / "shards", SCORED)) == clean


def test_a_folder_of_splits_is_not_taken_for_shards(run_audit, tmp_path):
    for split in ("train", "test"):
        pq.write_table(pa.table({"group": ["a"], "label": [1], "prediction": [1]}), tmp_path / f"{split}-0.parquet")
    with pytest.raises(InputError, match="different splits"):
        run_audit(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("group", "sex"), 'table.csv has no column "group". Its columns are sex, label, score.'),
        (CLEAN.replace("score", "score,note"), "line 2 has 3 cells"),
        ("group,label,score,score\na,1,0.2,0.9\n", '2 columns named "score"'),
        ("\n" + CLEAN.replace("0.6", "high"), r'row 3 \(line 5\), column "score": "high" is not a finite number'),
        (CLEAN.replace("0.6", "NaN"), '"NaN" is not a finite number'),
        (CLEAN.removeprefix(HEADER), "name its columns in dataset.columns"),
        (CLEAN.replace("0.6", "0,6"), "line 4 has 4 cells, but the header has 3"),
        (CLEAN.replace("0.6", '"0.6'), "from line 4: a quote opens there and never closes"),
        ("group;label;score\na;1;1,250\nb;0;2,500\n", "decimal mark or a thousands separator"),
        (CLEAN.replace("Male", "Männer").encode("cp1252"), "not utf-8 text.*dataset.encoding"),
        (CLEAN.encode("utf-16-le"), "not utf-8 text"),
        (CLEAN + "Total,3,3\n", 'holds the total of "label"'),
        (CLEAN.replace("Male,1", "Male,n/a"), 'row 1 .* "n/a" is not among'),
        (HEADER + "\n", "has a header but no rows"),
        ("\n\n", "is empty"),
        (HEADER.strip(), "has a header but no rows"),
        (b"PAR1 cut short", "not a readable Parquet file"),
    ],
)
def test_a_fault_is_named(audit_text, text, message):
    with pytest.raises(InputError, match=message):
        audit_text(text)


def test_options_settle_what_the_file_cannot(audit_text):
    text = "group;label;score\nMänner;1;1,250\nFrauen;0;0,500\n".encode("cp1252")
    options = SCORED | {"encoding": "cp1252", "threshold": 1.0}
    for decimal, selected in ((",", 0.5), (".", 1.0)):
        result = audit_text(
            text.replace(b"0,500", b"1,000" if decimal == "." else b"0,500"), options | {"decimal": decimal}
        )
        assert result.overall.metrics["selection_rate"].value == selected
    assert [group.values for group in result.breakdowns[0].groups] == [["Frauen"], ["Männer"]]
    assert figures(audit_text(CLEAN.encode("utf-16"), SCORED | {"encoding": "utf-16"})) == figures(audit_text(CLEAN))


def test_only_an_empty_cell_is_missing(audit_text):
    result = audit_text("group,label,prediction\nNA,1,1\nNone,1,1\nnan,1,0\n01,1,1\n1,1,1\n ,0,0\nNA,,1\n", {})
    assert {group.values[0] for group in result.breakdowns[0].groups} == {"NA", "None", "nan", "01", "1"}
    assert (result.rows.missing_group, result.rows.missing_label, result.overall.n) == (1, 1, 7)


def test_bad_rows_are_skipped_and_counted_when_asked(audit_text):
    result = audit_text(CLEAN + "Male,1,high\nMale,1\nFemale,0,\n", SCORED | {"on_bad_row": "skip"})
    assert figures(result) == figures(audit_text(CLEAN))
    assert (result.rows.read, result.rows.skipped) == (9, 3)
    assert any("Bad rows left out: 3" in warning for warning in result.warnings)


def test_a_single_precision_score_meets_the_threshold_it_was_written_as(run_audit, tmp_path):
    table = pa.table({"group": ["a", "b"], "score": pa.array([0.7, 0.69], pa.float32())})
    pq.write_table(table, tmp_path / "t.parquet")
    result = run_audit(tmp_path / "t.parquet", SCORED | {"label": None, "threshold": 0.7})
    assert result.overall.metrics["selection_rate"].value == 0.5


NAMES = st.text('ab,;"\t|é\n ', min_size=1, max_size=6).map(lambda text: f"x{text}x")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.tuples(NAMES, st.booleans()), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_whatever_csv_writes_is_read_back(run_audit, tmp_path, rows, delimiter):
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("group", "prediction"), *rows])
    result = run_audit(tmp_path / "t.csv", {"label": None})
    sizes = {" ".join(group.values[0].split()): group.n for group in result.breakdowns[0].groups}
    names = [" ".join(name.split()) for name, _ in rows]
    assert sizes == {name: names.count(name) for name in names}
    assert result.overall.metrics["selection_rate"].value == pytest.approx(sum(p for _, p in rows) / len(rows))


def test_rows_that_needed_mending_keep_their_place(audit_text):
    text = CLEAN.replace("\nMale,0,0.25", "\n\nMale,0,0.25,").replace("0.4", "high,")
    with pytest.raises(InputError, match=r"row 4 \(line 6\)"):
        audit_text(text)


def test_compressed_files_and_json_arrays(audit_text):
    rows = [{"group": g, "label": int(y), "score": float(s)} for g, y, s in csv.reader(LINES)]
    clean, array = figures(audit_text(CLEAN)), json.dumps(rows, indent=2)
    assert figures(audit_text(array, name="t.json")) == clean
    assert figures(audit_text(gzip.compress(CLEAN.encode()), name="t.CSV.GZ")) == clean
    assert figures(audit_text(gzip.compress(array.encode()), name="t.json.gz")) == clean
    for content, name, message in [
        (gzip.compress(CLEAN.encode())[:-20], "t.csv.gz", "cut short"),
        (gzip.compress(CLEAN.encode()), "t.csv", "end its name with .gz"),
        (array[:-20], "t.json", "not valid JSON at line"),
        ("{}", "t.json", "is empty"),
        ("[1, 2]", "t.json", "item 1 is not a JSON object"),
        ("[" * 100_000, "t.json", "nested too deeply"),
        (CLEAN, "t.xlsx", "not an .xlsx workbook"),
    ]:
        with pytest.raises(InputError, match=message):
            audit_text(content, name=name)
    with pytest.raises(InputError, match="more than the limit of 1,000 bytes"):
        audit_text(gzip.compress(b"a" * 2000), name="t.csv.gz", context={"limits": Limits(unpacked_bytes=1000)})


@pytest.mark.parametrize("separator", [",", ";", "\t", "  "])
def test_a_file_with_no_header_is_read_by_the_columns_given(audit_text, separator):
    text = "\n".join(LINES).replace(",", separator)
    assert figures(audit_text(text, SCORED | {"columns": HEADER.split(",")})) == figures(audit_text(CLEAN))
    with pytest.raises(InputError, match="names 4 columns"):
        audit_text(text, SCORED | {"columns": ["id", *HEADER.split(",")]})


def test_a_workbook_is_read_from_the_one_sheet_that_holds_the_table(audit_text, run_audit, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Notes on each group"])
    for row in [["Audit"], [], [*HEADER.split(","), "note"], *([g, int(y), float(s)] for g, y, s in csv.reader(LINES))]:
        (book["Rows"] if "Rows" in book else book.create_sheet("Rows")).append(row)
    book.save(path)
    assert figures(run_audit(path, SCORED)) == figures(audit_text(CLEAN))
    book.copy_worksheet(book["Rows"]).delete_rows(4)
    book.save(path)
    with pytest.raises(InputError, match=r"Rows, Rows Copy\. Name one in dataset\.sheet"):
        run_audit(path, SCORED)
    assert [run_audit(path, SCORED | {"sheet": name}).overall.n for name in ("rows", "Rows Copy")] == [6, 5]
