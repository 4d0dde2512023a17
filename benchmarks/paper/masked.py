"""d̃ as the paper's section 4.2 can be read: from one model of all classes, with the other outputs masked.

Evenhand's own d̃ comes from models that are trained on each group alone, as the paper's equation 1 defines it.
"""

from itertools import combinations
from pathlib import Path

import numpy as np
from statsmodels.regression.linear_model import OLS

from evenhand_schemas.results.amplification import Difficulty
from evenhand_schemas.results.study import Setting, StudyResult


def masked_accuracies(classes: list[str], setting: Setting, difficulty: Difficulty) -> np.ndarray:
    """For each stitched task of `difficulty`, the masked accuracy of `setting` on its two groups."""
    pairs = map(frozenset, combinations(classes, 2))
    accuracy = dict(zip(pairs, setting.class_pair_accuracy or [], strict=True))
    tasks = [[frozenset(group.split(" / ")) for group in pair.groups] for pair in difficulty.pairs]
    return np.array([[accuracy[group].value for group in task] for task in tasks], float)


def print_masked(folder: Path) -> None:
    """Print each masked figure whose results are in the folder."""
    drawn, one_task, class_pairs = (
        StudyResult.model_validate_json(path.read_bytes()) if path.exists() else None
        for path in (folder / f"{name}.json" for name in ("architectures", "extremes", "class_pairs"))
    )
    for setting in drawn.settings if drawn else []:
        if setting.difficulty and setting.class_pair_accuracy:
            first, second = masked_accuracies(drawn.classes, setting, setting.difficulty).T
            fit = OLS([pair.observed.value for pair in setting.difficulty.pairs], first - second).fit()
            print(f"{setting.name}: the slope of d on the masked d̃ is {fit.params[0]:.2f} ± {fit.bse[0]:.2f}.")
    if one_task and class_pairs:
        (stitched,) = one_task.settings
        same_model = next(setting for setting in class_pairs.settings if setting.name == stitched.name)
        ((easy, hard),) = masked_accuracies(class_pairs.classes, same_model, stitched.difficulty)
        print(f"extremes: the masked d̃ is {easy:.3f} − {hard:.3f} = {easy - hard:.3f}.")
