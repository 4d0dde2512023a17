"""Files that hold removed rows, that hide rows in a cell, or that write a group only once."""

import json
import shutil

import deltalake
import openpyxl
import pandas as pd
import pytest

from evenhand_schemas.errors import InputError

ROWS = pd.DataFrame({"group": [*"AAAABBBB"], "label": [0, 1] * 4, "prediction": [1, 1, 1, 0, 1, 0, 0, 0]})


def rates(result):
    return {each.values[0]: (each.n, each.metrics["selection_rate"].value) for each in result.breakdowns[0].groups}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("partitions", [None, ["group"]])
def test_a_delta_table_is_read_as_of_its_latest_version(run_audit, tmp_path, partitions, packed):
    path, rows = tmp_path / "lake/table", ROWS.replace({"B": "B: 50%/é"})
    deltalake.write_deltalake(path, rows.assign(prediction=1), partition_by=partitions)
    deltalake.write_deltalake(path, pd.concat([rows, rows.assign(group="C")], ignore_index=True), mode="overwrite")
    deltalake.DeltaTable(path).create_checkpoint()
    deltalake.DeltaTable(path).delete("\"group\" = 'C'")
    table = shutil.make_archive(tmp_path / "packed", "zip", path.parent) if packed else path
    assert rates(run_audit(table)) == {"A": (4, 0.75), "B: 50%/é": (4, 0.25)}


def test_a_delta_table_is_never_read_past_its_folder_or_its_deletion_vectors(run_audit, tmp_path):
    deltalake.write_deltalake(tmp_path / "vectors", ROWS, configuration={"delta.enableDeletionVectors": "true"})
    with pytest.raises(InputError, match="deletionVectors"):
        run_audit(tmp_path / "vectors")
    deltalake.write_deltalake(tmp_path / "table", ROWS)
    ROWS.to_parquet(tmp_path / "other.parquet")
    added = {"path": "../other.parquet", "partitionValues": {}, "size": 1, "modificationTime": 0, "dataChange": True}
    (tmp_path / f"table/_delta_log/{1:020}.json").write_text(json.dumps({"add": added}))
    with pytest.raises(InputError, match="not in its folder"):
        run_audit(tmp_path / "table")


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("snapshot/snapshot-1", "Paimon"),
    ],
)
def test_other_table_formats_are_refused_by_name(run_audit, tmp_path, log, name):
    (tmp_path / "table" / log).parent.mkdir(parents=True)
    (tmp_path / "table" / log).write_text("{}")
    ROWS.to_parquet(tmp_path / "table/part-0.parquet")
    with pytest.raises(InputError, match=name):
        run_audit(tmp_path / "table")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("swallowed", [1, 2, 5])
@pytest.mark.parametrize("place", [0, 1, 3])
def test_a_cell_that_has_swallowed_rows_is_refused(run_audit, tmp_path, place, swallowed, line_end):
    rows = ROWS.astype(str)
    rows.insert(place, "note", "ok")
    rows.loc[[1, 1 + swallowed], "note"] = '"5 ft', '6"'
    (tmp_path / "t.csv").write_bytes(line_end.join(",".join(row) for row in [rows.columns, *rows.to_numpy()]).encode())
    with pytest.raises(InputError, match=f"swallowed the {swallowed} rows"):
        run_audit(tmp_path / "t.csv")


def test_a_text_of_several_lines_has_swallowed_nothing(run_audit, tmp_path):
    ROWS.assign(note="Dear team\nI, too, think, as you do\nThat, yes, it is, well").to_csv(
        tmp_path / "t.csv", index=False
    )
    assert rates(run_audit(tmp_path / "t.csv")) == {"A": (4, 0.75), "B": (4, 0.25)}


def test_a_merged_cell_belongs_to_all_its_rows_and_an_error_is_no_group(run_audit, tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in [["Decisions"], [*ROWS.columns], *ROWS.to_numpy().tolist(), ["#N/A", 1, 1]]:
        sheet.append(row)
    for cells in ("A1:C1", "A3:A6", "A7:A10", "C8:C10"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    result = run_audit(tmp_path / "t.xlsx")
    assert (rates(result), result.rows.missing_group) == ({"A": (4, 0.75), "B": (4, 0.25)}, 1)
