"""Run Evenhand's repair in this process."""

import tempfile
import time
from pathlib import Path

from evenhand_engine.local import run_locally
from evenhand_schemas.specs.remediation import RemediationSpec


def repair(census, model, target, seed, method):
    """Give the result, the saved model's selections on the population, and the seconds that the repair took."""
    with tempfile.TemporaryDirectory() as name:
        folder, datasets = Path(name), {}
        parts = {"dataset": census.training, "evaluation_dataset": census.evaluation(target.evaluation_rows, seed)}
        for field, rows in parts.items():
            model.inputs.iloc[rows].join(census.people[["PINCP", target.attribute]]).to_parquet(
                folder / field, index=False
            )
            datasets[field] = {"uri": str(folder / field), "input": list(model.inputs), "label": "PINCP"}
        spec = {
            "model": {"uri": str(model.path.resolve()), "architecture": model.architecture},
            "group_attribute": target.attribute,
            "fairness_target": target.spec,
            "method": {"name": method},
            # People outside the four largest races have no group here, on purpose.
            "accept": ["blank_groups"],
            "seed": seed,
        }
        started = time.perf_counter()
        result = run_locally(RemediationSpec.model_validate(spec | datasets), folder / "outputs")
        seconds = time.perf_counter() - started
        return result, model.chances(census.population, folder / "outputs" / result.model.file_name) > 0.5, seconds
