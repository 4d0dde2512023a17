import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand import EvenhandError
from evenhand.cli.build_spec import build_spec, parse_target
from evenhand.spec_files import read_spec, read_specs


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["spec.yaml", "spec.json"])
def test_a_spec_reads_as_windows_saves_it_with_paths_from_its_own_folder(tmp_path, name, encoding):
    spec = {"dataset": {"uri": "é.csv", "join": {"uri": "s3://b/k"}}, "tags": {"uri": "a"}}
    (tmp_path / name).write_text(json.dumps(spec, indent=2, ensure_ascii=False), encoding, newline="\r\n")
    spec["dataset"]["uri"] = str(tmp_path / "é.csv")
    assert read_spec(tmp_path / name) == spec


def test_yaml_keeps_words_and_codes_as_text(tmp_path):
    (path := tmp_path / "spec.yaml").write_text("classes: [no, yes, 010, 1, true]\non: id\nmax: 5e-2\n")
    assert read_spec(path) == {"classes": ["no", "yes", "010", 1, True], "on": "id", "max": 0.05}


@pytest.mark.parametrize("name", ["spec.yaml", "spec.json"])
def test_a_repeated_key_is_refused(tmp_path, name):
    (tmp_path / name).write_text('{"fairness_target": 1, "fairness_target": 2}')
    with pytest.raises(EvenhandError, match='"fairness_target" is given twice'):
        read_spec(tmp_path / name)


@given(st.floats(0, 1), st.sampled_from(["", " "]))
def test_a_target_keeps_its_bound_exactly(bound, space):
    assert parse_target(f"impact_ratio{space}>={space}{bound}") == {"metric": "impact_ratio", "min": bound}
    assert parse_target(f"accuracy_gap{space}<={space}{bound}") == {"metric": "accuracy_gap", "max": bound}


def test_a_target_names_its_group_metric_its_reference_and_both_bounds():
    assert parse_target("0.5 <= ratio( f1 , reference ) <= 2") == {
        "metric": "ratio",
        "of": "f1",
        "against": "reference",
        "min": 0.5,
        "max": 2,
    }
    assert parse_target("accuracy_gap(reference)>=-.1") == {
        "metric": "accuracy_gap",
        "against": "reference",
        "min": -0.1,
    }
    for text in ("ratio(f1)<=2", "worst(false_positive_rate)>=0.1", "gap(f1, White)<=1", "0<=gap(f1)>=1"):
        with pytest.raises(EvenhandError, match=r"would pass unfair models|is not a target"):
            parse_target(text)


def test_spec_files_are_merged_and_their_targets_add_up(tmp_path):
    first, second = tmp_path / "a.yaml", tmp_path / "b.yaml"
    first.write_text("dataset: {label: y}\nfairness_target: {metric: impact_ratio, min: 0.8}\nseed: 1")
    second.write_text("dataset: {score: s}\nfairness_target: [{metric: accuracy_gap, max: 0.1}]\nseed: 1")
    targets = [{"metric": "impact_ratio", "min": 0.8}, {"metric": "accuracy_gap", "max": 0.1}]
    assert read_specs([first, second]) == {
        "dataset": {"label": "y", "score": "s"},
        "fairness_target": targets,
        "seed": 1,
    }
    second.write_text("dataset: {label: z}")
    with pytest.raises(EvenhandError, match=r"disagree on dataset\.label"):
        read_specs([first, second])


CLEAN = "dataset:\n  uri: s3://b/t.csv\n  prediction: p\ngroup_attribute: g\nmin_group_size: 30\nadverse: true\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("  ", "\t"),
        CLEAN.replace("  ", "\t", 1),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("30", '"30"'),
        CLEAN.replace("30", "30.0"),
        CLEAN.replace("true", "yes"),
        f"```yaml\n{CLEAN}```\n",
        f"---\n# A comment\n{CLEAN}...\n",
    ],
)
def test_a_spec_as_people_type_or_paste_it_is_the_same_spec(tmp_path, text):
    (tmp_path / "clean.yaml").write_text(CLEAN)
    (tmp_path / "typed.yaml").write_text(text)
    clean, typed = (build_spec("audit", str(tmp_path / name), {}) for name in ("clean.yaml", "typed.yaml"))
    assert json.dumps(typed, sort_keys=True) == json.dumps(clean, sort_keys=True)


def test_flags_set_the_table_options():
    given = {
        "--group": ["g"],
        "--score": ["<=50K=p_low", ">50K=p_high"],
        "--columns": ["g, p_low,p_high"],
        "--label-map": ["<=50K.=<=50K"],
        "--unknown": ["-1"],
        "--accept": ["unknown_label"],
        "--adverse": True,
    }
    dataset = {"uri": "t.csv", "score": {"<=50K": "p_low", ">50K": "p_high"}, "columns": ["g", "p_low", "p_high"]}
    dataset |= {"label_map": {"<=50K.": "<=50K"}, "unknown": ["-1"]}
    wanted = {"dataset": dataset, "group_attribute": "g", "accept": ["unknown_label"], "adverse": True}
    assert build_spec("audit", "t.csv", given) == wanted


def test_score_of_goes_to_the_model_where_there_is_one():
    given = {"--group": ["g"], "--score-of": "default"}
    assert build_spec("audit", "t.csv", given)["dataset"]["score_of"] == "default"
    assert build_spec("audit", "t.csv", given | {"--model": "s3://models/m.onnx"})["model"]["score_of"] == "default"
