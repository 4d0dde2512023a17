import itertools

import pytest

from evenhand_engine.local import run_locally
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.remediation import RemediationSpec


@pytest.fixture
def run_audit(tmp_path):
    """Audit a table in this process. `dataset` fields left out are those of a small table of predictions."""

    def run(table, dataset=None, context=None, **spec):
        columns = {} if "model" in spec else {"label": "label", "prediction": "prediction"}
        dataset = {"uri": str(table), **columns, **(dataset or {})}
        spec = AuditSpec.model_validate({"group_attribute": "group", "dataset": dataset, **spec})
        return run_locally(spec, tmp_path / "outputs", **(context or {}))

    return run


@pytest.fixture
def run_repair(tmp_path):
    """Remediate in this process. Gives the result and the path of its model."""
    folders = (tmp_path / f"repair-{number}" for number in itertools.count())

    def run(**spec):
        folder = next(folders)
        result = run_locally(RemediationSpec.model_validate(spec), folder)
        return result, folder / result.model.file_name

    return run
