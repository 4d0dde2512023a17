"""Random tables, with categories of every type, and the formats that they are saved in."""

import datetime
from dataclasses import dataclass

import numpy as np
import pandas as pd

ROWS = 800
CATEGORIES = {
    "words": ["rent", "own", "with family", "NA"],
    "beyond ASCII": ["süd", "北", "west", "øst"],
    "digits as text": ["7", "03", "12", "3"],
    "truth as text": ["True", "False"],
    "truth": [True, False],
    "integers": [310, 120, 205, -5],
    "small integers": [2, 1, 3, 4],
    "codes": [2, 0, 3, 1],
    "whole floats": [3.0, 1.0, 20.0, 2.0],
    "single precision": [*np.array([0.1, 0.7, 2.3, 1.5], np.float32)],
    "dates": [datetime.date(2024, month, 1) for month in (3, 1, 2, 4)],
}
FORMATS = {
    "parquet": lambda rows, path: rows.to_parquet(path, index=False),
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "csv.gz": lambda rows, path: rows.to_csv(path, index=False),
    "tsv": lambda rows, path: rows.to_csv(path, index=False, sep="\t"),
    "semicolons.csv": lambda rows, path: rows.to_csv(path, index=False, sep=";", decimal=","),
    "json": lambda rows, path: rows.to_json(path, orient="records", date_format="iso"),
    "jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True, date_format="iso"),
    "xlsx": lambda rows, path: rows.to_excel(path, index=False),
    "frame": None,
}
NUMBERS, CATEGORICAL = ["income", "debt", "flag"], ["home type", "branch"]
INPUTS = ["income", "home type", "flag", "debt", "branch"]


class Choices:
    """Draws a combination's options, and keeps them so that a fault can be described."""

    def __init__(self, seed):
        self.random, self.made = np.random.default_rng(seed), {}

    def one(self, name, options):
        self.made[name] = [*options][self.random.integers(len(options))]
        return self.made[name]

    def chance(self, name, probability):
        self.made[name] = bool(self.random.random() < probability)
        return self.made[name]


@dataclass
class People:
    train: pd.DataFrame
    test: pd.DataFrame
    task: str
    sentinel: float
    """What stands for a missing debt."""


def draw_people(choose, *, has_offset):
    random, size = choose.random, 2 * ROWS
    in_b, income = random.random(size) < 0.5, random.normal(size=size).round(3)
    debt, no_debt = (random.gamma(2, size=size) + 0.001).round(3), random.random(size) < np.where(in_b, 0.3, 0.05)
    sentinel = choose.one("sentinel", [np.nan, np.nan, -999, -1, 0, 99999])
    rows = pd.DataFrame({"group": np.where(in_b, "B", "A"), "income": income, "flag": random.integers(2, size=size)})
    rows["debt"] = np.where(no_debt, sentinel, debt)
    rows["bureau"] = (choose.one("offset size", [0.5, 1, 3]) * (random.normal(size=size) / 2 - in_b)).round(3)
    merit = 1.5 + income + 0.3 * rows.flag - np.where(no_debt, 2, 0.3 * debt) + has_offset * rows.bureau
    for name in CATEGORICAL:
        values = CATEGORIES[choose.one(name, CATEGORIES)]
        codes = np.where(in_b & (random.random(size) < 0.3), 0, random.integers(len(values), size=size))
        is_blank = choose.chance(f"blanks in {name}", 0.3) & (random.random(size) < 0.1)
        rows[name] = (
            pd.Series([values[code] for code in codes]).mask(is_blank)
            if is_blank.any()
            else [values[code] for code in codes]
        )
        if rows[name].dtype == "str" and choose.chance(f"None in {name}", 0.2):
            rows[name] = rows[name].astype(object).where(~is_blank, None)
        merit += np.where(is_blank, 1, np.array([-1.5, 0.6, -0.4, 0.3])[codes])
    merit += random.logistic(size=size) / 2
    task = choose.one("task", ["binary", "binary", "binary", "three classes", "regression"])
    labels = {"binary": 1 * (merit > 0), "three classes": np.digitize(merit, [-1, 1]), "regression": np.exp(merit / 4)}
    rows["label"] = labels[task]
    return People(rows[:ROWS], rows[ROWS:].reset_index(drop=True), task, sentinel)


def save_table(choose, rows, folder):
    suffix = choose.one("format", FORMATS)
    if FORMATS[suffix] is None:
        return rows
    FORMATS[suffix](rows, path := folder / f"people.{suffix}")
    return path
