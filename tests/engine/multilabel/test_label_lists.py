"""Columns of lists, as programs really write them."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import evenhand
from evenhand.errors import EvenhandError

NAMES = ["hat", "scarf", "warm smile"]
GROUPS = np.arange(600) % 2
# Only "scarf" is unfair.
APPLIES = np.random.default_rng(0).random((600, 3)) < 0.3 + GROUPS[:, None] * np.array([0, 0.4, 0])
RATES = APPLIES.mean(axis=0).tolist()


def names_in(row):
    return np.array(NAMES)[row].tolist()


def audit(cells, **fields):
    frame = pd.DataFrame({"group": GROUPS, "tags": cells})
    fields = fields if "score" in fields else {"prediction": "tags"} | fields
    return evenhand.audit(
        frame, task="multilabel", group="group", target="demographic_parity_difference<=0.9", **fields
    )


def rates(result):
    return [label.overall.metrics["selection_rate"].value for label in result.labels]


def as_r_writes(row):
    names = names_in(row)
    return f"c({json.dumps(names)[1:-1]})" if len(names) > 1 else "".join(names) or "character(0)"


WRITERS = {
    "JSON names": lambda row: json.dumps(names_in(row)),
    "no-break spaces": lambda row: json.dumps(names_in(row)).replace(" ", "\xa0"),
    "JSON truths": lambda row: json.dumps(row.tolist()),
    "JSON floats": lambda row: json.dumps(row.astype(float).tolist()),
    "Python names": lambda row: str(names_in(row)),
    "Python truths": lambda row: str(row.tolist()),
    "tuple": lambda row: str(tuple(row.astype(int).tolist())),
    "tuple of names": lambda row: str(tuple(names_in(row))),
    "set": lambda row: str(set(names_in(row))),
    "numbers in braces": lambda row: "{" + ",".join(map(str, row.astype(int))) + "}",
    "commas": lambda row: ", ".join(names_in(row)),
    "bars": lambda row: "|".join(names_in(row)),
}
PRINTERS = {
    "NumPy numbers": lambda row: str(list(row.astype(int))),
    "NumPy truths": lambda row: str(list(row)),
    "NumPy names": lambda row: str(list(np.array(NAMES)[row])),
    "NumPy names with spaces": lambda row: str(np.array(NAMES)[row]),
    "NumPy integers": lambda row: str(row.astype(int)),
    "NumPy signs": lambda row: str(2 * row - 1),
    "NumPy floats": lambda row: str(row.astype(float)),
    "NumPy array": lambda row: repr(row.astype(np.float32)),
    "NumPy scalar": lambda row: repr(row.sum()),
    "tensor": lambda row: str(torch.tensor(row).half()),
    "tensor of one": lambda row: str(torch.tensor([row.sum()])),
    "R": as_r_writes,
    "R with one name": lambda row: as_r_writes(row & [True, False, False]),
    "PostgreSQL": lambda row: "{" + ",".join(f'"{name}"' if " " in name else name for name in names_in(row)) + "}",
    "frozen set": lambda row: str(frozenset(names_in(row & [True, False, False]))),
    "no quotes": lambda row: f"[{', '.join(names_in(row))}]",
}


@pytest.mark.parametrize("writer", WRITERS)
def test_json_python_and_separated_names_read_the_same(writer):
    result = audit(list(map(WRITERS[writer], APPLIES)))
    assert (rates(result), result.verdict) == (pytest.approx(RATES), "pass")


@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize("field", ["prediction", "score"])
def test_a_list_as_another_program_prints_it_is_refused(printer, field):
    with pytest.raises(EvenhandError, match=r'column "tags": .* R, torch, NumPy .* Write it as \["a", "b"\]'):
        audit(list(map(PRINTERS[printer], APPLIES)), **{field: "tags"})


@pytest.mark.parametrize(
    "write",
    [
        lambda row: json.dumps(dict(zip(NAMES, row.astype(float).tolist(), strict=True))),
        lambda row: str(dict(zip(NAMES, row.tolist(), strict=True))),
        lambda row: ";".join(f"{name}:{0.1 + 0.8 * yes:.2f}" for name, yes in zip(NAMES, row, strict=True)),
        lambda row: json.dumps([{"label": name, "score": 0.9} for name in names_in(row)]),
        lambda row: "; ".join(f"{name}: {10 + 80 * yes}%" for name, yes in zip(NAMES, row, strict=True)),
        lambda row: "; ".join(f"{name} ({0.1 + 0.8 * yes:.2f})" for name, yes in zip(NAMES, row, strict=True)),
        lambda row: f"Tags({', '.join(names_in(row))})",
    ],
)
@pytest.mark.parametrize("field", ["prediction", "score"])
def test_text_that_is_no_list_is_never_split_into_labels(write, field):
    with pytest.raises(EvenhandError, match="is not a list of names or of numbers"):
        audit(list(map(write, APPLIES)), **{field: "tags"})


def test_cells_of_other_types_are_refused_with_their_cause():
    with pytest.raises(EvenhandError, match="holds mappings"):
        audit([dict(zip(NAMES, row.tolist(), strict=True)) for row in APPLIES])
    with pytest.raises(EvenhandError, match="cells must be numbers, text, bytes or plain lists"):
        audit(list(torch.tensor(APPLIES)))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    stray=st.sampled_from(["NA", "None", "skipped", "[]", "[1]", "[0, 1, 0, 1]"]),
    count=st.sampled_from([1, 30, 200]),
    brackets=st.booleans(),
)
def test_a_stray_cell_never_changes_how_the_others_are_read(stray, count, brackets):
    cells = [json.dumps(row).strip("" if brackets else "[]") for row in APPLIES.astype(int).tolist()]
    cells[:count] = [stray] * count
    with pytest.raises(EvenhandError, match=r"row 1, .*most cells list 3 values"):
        audit(cells)
    assert rates(audit(cells, on_bad_row="skip")) == pytest.approx(APPLIES[count:].mean(axis=0))


def test_0_and_1_can_be_the_names_of_two_labels():
    result = audit([json.dumps(np.flatnonzero(row).tolist()) for row in APPLIES[:, :2]])
    assert rates(result) == pytest.approx(RATES[:2])


@pytest.mark.parametrize(
    ("separator", "first", "code"),
    [(";", "NA", "unknown_prediction"), (";", "None", "unknown_prediction"), (" ", "hat,scarf", "class_spelling")],
)
def test_a_name_that_is_probably_no_label_holds_back_the_pass(separator, first, code):
    result = audit([first, *(separator.join(names_in(row & [True, True, False])) for row in APPLIES[1:])])
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == ("inconclusive", [code])


def test_names_that_each_carry_a_score_hold_back_the_pass():
    scores = np.random.default_rng(0).integers(2, 12, APPLIES.shape)
    result = audit(["; ".join(f"{name}={each}" for name, each in zip(NAMES, row, strict=True)) for row in scores])
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == ("inconclusive", ["quantities_as_classes"])


@pytest.mark.parametrize("write", [";".join, json.dumps, str])
@pytest.mark.parametrize(
    "names",
    [("priority:1", "priority:2", "'90s"), ("(other)", "area [ui]", '12" single'), ("sci", "fi", "sci fi")],
)
def test_names_with_signs_in_them_are_read_whole(write, names):
    result = audit([write(np.array(names)[row].tolist()) for row in APPLIES])
    assert dict(zip((label.name for label in result.labels), rates(result), strict=True)) == pytest.approx(
        dict(zip(names, RATES, strict=True))
    )
    assert not result.doubts


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (-1, 1), ("no", "yes")])
def test_two_labels_that_seldom_agree_are_read_in_order(no, yes):
    applies = np.column_stack([APPLIES[:, 1], APPLIES[:, 1] == (np.arange(600) < 20)])
    result = audit(np.where(applies, yes, no).tolist(), positive_label=yes)
    assert rates(result) == pytest.approx(applies.mean(axis=0))


def test_one_cell_in_brackets_leaves_the_blank_ones_empty():
    cells = [";".join(names_in(row)) for row in APPLIES]
    cells[cells.index("")] = "[]"
    assert rates(audit(cells)) == pytest.approx(RATES)


def test_labels_that_a_map_merges_are_one_label():
    result = audit(
        [["hat", "cap"] if row[0] else ["scarf"] * row[1] for row in APPLIES.tolist()], prediction_map={"cap": "hat"}
    )
    assert rates(result) == pytest.approx([RATES[0], (APPLIES[:, 1] & ~APPLIES[:, 0]).mean()])


def test_predictions_that_never_join_two_names_are_lists_if_the_labels_are():
    labels, first = (
        [separator.join(names_in(row)[:most]) for row in APPLIES] for separator, most in ((";", 3), ("", 1))
    )
    frame = pd.DataFrame({"group": GROUPS, "tags": labels, "first": first})
    result = evenhand.audit(frame, task="multilabel", group="group", label="tags", prediction="first")
    assert rates(result) == pytest.approx([first.count(name) / 600 for name in NAMES])


def test_a_longer_list_among_pairs_of_0_and_1_is_refused():
    with pytest.raises(EvenhandError, match="not all of the same length"):
        audit([[0, 1, 0], *([group, 1 - group] for group in GROUPS[1:].tolist())])
