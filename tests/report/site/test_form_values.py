import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand_report.site.demands import HARMS
from evenhand_report.site.form_values import Form, audit_of_form, form_of_audit
from evenhand_report.site.inputs import FormError
from evenhand_report.site.spec_fields import FIELDS_WITHOUT_A_MODEL

names = st.text('ab1 ,:=\n\r"é', min_size=1, max_size=4)
several = st.lists(names, min_size=1, max_size=3)
targets = st.builds(
    lambda harm, bound, more: harm.question | {harm.side: bound / 1000} | more,
    st.sampled_from(HARMS),
    st.integers(1, 999),
    st.sampled_from([{}, {"rule": "point"}]),
)
columns = {
    "label": names | several,
    "filter": several,
    "input": names | several,
    "threshold": st.floats(-1e9, 1e9),
    "label_map": st.dictionaries(names, names, min_size=1),
    "join": st.just({"uri": "s3://b/j.csv", "on": "id"}),
}
specs = st.fixed_dictionaries(
    {
        "dataset": st.fixed_dictionaries({"uri": st.just("s3://b/t.csv")}, optional=columns),
        "group_attribute": several,
        "fairness_target": st.lists(targets, min_size=1, max_size=4),
    },
    optional={
        "positive_label": names | several,
        "adverse": st.just(True),
        "seed": st.integers(0, 9),
        "bins": st.dictionaries(names, st.just([25, 45.5]) | st.just({"quantiles": 4}), min_size=1),
        "group_map": st.dictionaries(names, st.dictionaries(names, several, min_size=1), min_size=1),
        "model": st.just({"uri": "s3://b/m", "architecture": "onnx", "missing_category": "", "width": 3}),
    },
)


def in_order(spec):
    return spec | {"fairness_target": sorted(json.dumps(each, sort_keys=True) for each in spec["fairness_target"])}


@given(specs)
def test_a_form_that_is_sent_unchanged_gives_the_spec_that_filled_it_in(spec):
    assert in_order(audit_of_form(form_of_audit(spec), json.loads)) == in_order(spec)


@pytest.mark.parametrize(
    ("name", "text"), [("bins", "age 25"), ("bins", "age: old"), ("dataset.threshold", "nan"), ("other", "seed: [1")]
)
def test_text_that_cannot_be_read_names_its_input(name, text):
    with pytest.raises(FormError) as refusal:
        audit_of_form(Form({name: [text]}), json.loads)
    assert refusal.value.field == name


@pytest.mark.parametrize(
    "dataset", [{"delimiter": "\t"}, {"delimiter": " "}, {"label": " "}, {"score_of": " "}, {"input": ["a", "b"]}]
)
def test_blank_looking_values_and_settings_without_an_input_are_kept(dataset):
    spec = {"dataset": {"uri": "s3://b/t.csv"} | dataset, "group_attribute": ["sex"], "policy": "lending"}
    shown = {field.path for field in FIELDS_WITHOUT_A_MODEL} | {"dataset.uri", "group_attribute", "policy", "other"}
    sent = Form({name: values for name, values in form_of_audit(spec).items() if name in shown})
    assert audit_of_form(sent, json.loads) == spec


@pytest.mark.parametrize(
    "other",
    [
        'fairness_target: {"metric": "impact_ratio", "min": 0.8}\nfairness_target: {"metric": "flip_rate", "max": 1}',
        "dataset.filter: a == 1\ndataset.filter: b == 1",
        'dataset.filter: a == 1\ndataset: {"label": "y"}',
        "dataset.uri: s3://b/another.csv",
        "policy: stricter",
        'tags: ["nightly"]',
    ],
)
def test_a_setting_that_is_given_twice_is_refused(other):
    form = Form({"dataset.uri": ["s3://b/t.csv"], "policy": ["lending"], "tag.model": ["credit"], "other": [other]})
    with pytest.raises(FormError, match="given twice"):
        audit_of_form(form, json.loads)


def test_a_policys_version_can_be_named_among_the_other_settings():
    assert audit_of_form(Form({"other": ["policy: lending@2"]}), json.loads) == {"policy": "lending@2"}


def test_a_share_is_not_taken_for_a_percentage():
    form = Form({"harm": ["worst_group_accuracy"], "bound.worst_group_accuracy": ["0.8"], "group_attribute": ["sex"]})
    with pytest.raises(FormError, match="percentage"):
        audit_of_form(form, json.loads)
