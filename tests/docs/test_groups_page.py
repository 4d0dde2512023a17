"""The examples of docs/groups.md and docs/targets.md run, and docs/metrics.md defines every metric."""

import numpy as np
import pandas as pd

from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_schemas.metrics import METRICS
from tests.docs.test_examples import blocks
from tests.harness.processes import ROOT


def loans(size=4000):
    random = np.random.default_rng(0)
    choices = {"sex": ["F", "M"], "product": ["car", "home"], "region": ["N", "S"], "race": ["Asian", "Black", "White"]}
    choices |= {"last_name": ["Lee", "Smith"], "zip": [601, 10001]}
    table = pd.DataFrame({name: random.choice(values, size) for name, values in choices.items()})
    for race in choices["race"]:
        table[race.lower()] = (table.race == race) | (random.random(size) < 0.05)
        table[f"p_{race.lower()}"] = np.where(table.race == race, 0.8, 0.1)
    score, surveyed = random.random(size), table.pop("race").where(random.random(size) < 0.1)
    outcomes = {"approved": score > 0.5, "repaid": random.random(size) < score}
    return table.assign(score=score, income=random.lognormal(size=size), surveyed_race=surveyed, **outcomes)


def test_the_examples_of_the_groups_page_raise_no_doubt(tmp_path, monkeypatch):
    shares = {"api": [0.4, 0.1], "black": [0.2, 0.3], "white": [0.4, 0.6]}
    pd.DataFrame({"name": ["LEE", "SMITH"], "count": [1, 3], **shares}).to_parquet(tmp_path / "surnames.parquet")
    pd.DataFrame({"zcta5": ["00601", "10001"], **shares}).to_parquet(tmp_path / "zctas.parquet")
    monkeypatch.chdir(tmp_path)
    opening, *examples = blocks("docs/groups.md", "python")
    names = {"loans": loans()}
    exec(opening, names)
    for example in examples:
        exec(example, names)
        assert names["result"].doubts == []
        assert names["result"].targets[0].value is not None
    assert names["result"].estimated_groups.source == "bisg"


def test_the_examples_of_the_targets_page_pass():
    names = {"loans": loans()}
    for example in blocks("docs/targets.md", "python"):
        exec(example, names)
        assert names["result"].verdict == "pass"


def test_the_metrics_page_names_every_metric():
    page = (ROOT / "docs/metrics.md").read_text()
    assert [name for name in (*METRICS, *group_metrics()) if f"`{name}`" not in page] == []
