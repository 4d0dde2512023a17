import numpy as np
import pytest


@pytest.fixture(autouse=True)
def arithmetic_faults_are_errors():
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        yield


@pytest.fixture
def audit_frame(run_audit, tmp_path):
    """Audit a frame through a Parquet file, so that every stage runs."""

    def run(table, dataset=None, **spec):
        table.to_parquet(tmp_path / "table.parquet")
        return run_audit(tmp_path / "table.parquet", dataset, **spec)

    return run
