"""The table of methods decides what a spec may ask for, and the engine has a function for each of its rows."""

import pytest

from evenhand_engine.repair.methods.auto import _function_of
from evenhand_schemas.methods import METHODS
from evenhand_schemas.specs.conflicts import refuse_conflicts
from evenhand_schemas.specs.remediation import RemediationSpec

ENDPOINT = {
    "model": {
        "architecture": "endpoint",
        "uri": "http://127.0.0.1:5000/invocations",
        "protocol": "mlflow",
    },
    "dataset": {"uri": "rows.csv", "input": ["income"], "label": "repaid"},
    "group_attribute": "sex",
    "fairness_target": {"metric": "impact_ratio", "min": 0.8},
}


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, method in METHODS.items()
        if not (method.tries_others or method.gives_a_rule or method.trains_anew)
    ],
)
def test_each_method_has_its_function(name):
    assert _function_of(name).__name__ == name


def test_a_task_that_no_method_lists_is_refused(loans):
    with pytest.raises(ValueError, match=r'a repair cannot go with the task "hour"\. .* only be audited'):
        refuse_conflicts(RemediationSpec.model_validate(loans).features, "hour")


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({}, "threshold"),
        ({"method": {"per_group": True}}, "threshold"),
        ({"method": {"name": "samplation"}}, "samplation"),
    ],
)
def test_an_endpoints_default_is_a_threshold_and_its_recorded_spec_says_so(given, name):
    spec = RemediationSpec.model_validate(ENDPOINT | given)
    assert spec.method.name == name
    assert RemediationSpec.model_validate(spec.model_dump(mode="json")) == spec
