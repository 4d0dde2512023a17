"""An audit of some features, and the figures that two audits must share to count as the same."""

import copy
import zlib
from functools import cached_property
from itertools import count

import pytest

from evenhand_engine.local import run_locally
from evenhand_schemas.kinds import KINDS
from tests.invariants.features import people, spec_of
from tests.invariants.free_text import connect

_numbers = count()


class Case:
    def __init__(self, features, folder):
        self.features, self.folder = set(features), folder
        self.table = people(zlib.crc32(" ".join(features).encode()), features)
        self.path = self.write(self.table)

    def has(self, *features):
        return bool(self.features.intersection(features))

    def write(self, table):
        path = self.folder / f"table-{next(_numbers)}.parquet"
        table.to_parquet(path)
        table[["id"]].drop_duplicates().to_parquet(path.with_suffix(".keys.parquet"))
        return path

    def spec(self, table=None, *, without=(), adding=()):
        features = (self.features - set(without)) | set(adding)
        return copy.deepcopy(spec_of(features, self.folder, self.path if table is None else self.write(table)))

    def run(self, spec, kind="audit", earlier=None):
        outputs = self.folder / f"outputs-{next(_numbers)}"
        return run_locally(
            KINDS[kind].spec.model_validate(spec),
            outputs,
            connect=connect,
            earlier_audit=lambda _: earlier or self.earlier,
        )

    @cached_property
    def earlier(self):
        return self.run(self.spec(people(0, self.features), without=("baseline", "stop_early", "compare", "explain")))

    @cached_property
    def result(self):
        return self.run(self.spec())


def figures(result, ends=("value", "low", "high"), rename=str):
    """Key every figure by what it is about, so that the order of groups plays no part."""
    found = {}

    def add(key, estimates):
        found.update({(*key, name, end): getattr(each, end) for name, each in estimates.items() for end in ends})

    for label, outcome in [(None, result), *((label.name, label) for label in result.labels)]:
        add((label,), outcome.overall.metrics)
        for breakdown in outcome.breakdowns:
            add((label, *breakdown.attributes), breakdown.disparities)
            for group in breakdown.groups:
                key = (label, *breakdown.attributes, *map(rename, group.values))
                add(key, group.metrics)
                add((*key, "ratio"), group.ratios)
    for target in result.targets:
        add((target.label, *target.attributes, "target"), {target.metric: target})
    return found


def assert_same(found, expected, only=lambda key: True, tolerance=1e-9):
    found, expected = ({key: value for key, value in each.items() if only(key)} for each in (found, expected))
    assert expected
    assert found == pytest.approx(expected, abs=tolerance)


def judgement(result):
    return result.verdict, [target.verdict for target in result.targets], {doubt.code for doubt in result.doubts}
