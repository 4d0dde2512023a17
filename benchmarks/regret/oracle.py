"""The best rule that is blind to the group, tuned on the population itself at exactly the bound and the limit."""

import lightgbm
import numpy as np
from scipy import optimize, special


def oracle_accuracy(census, model, target, population, most_change):
    """It is the same in every run, so it is kept beside the models."""
    kept = census.folder / f"oracle-{model.name}-{target.metric}-{target.bound}-{most_change}.txt"
    if not kept.exists():
        kept.write_text(str(_tune_oracle(census, model, target, population, most_change)))
    return float(kept.read_text())


def _tune_oracle(census, model, target, population, most_change):
    """The rule is the model's score, a constant, and each cell's chance times one multiplier for each constraint."""
    cells = 2 * census.groups(target.attribute) + census.labels * (target.metric == "equalized_odds_difference")
    learner = lightgbm.LGBMClassifier(num_leaves=15, min_child_weight=5, n_jobs=0, verbose=-1)
    learner.fit(model.inputs.iloc[census.training], cells[census.training])
    examples = [np.argmax(cells[census.population] == cell) for cell in learner.classes_]
    effects = population.slacks[:, examples].T * len(census.population)
    # Many of the constraints are sums of others.
    basis, sizes, _ = np.linalg.svd(np.column_stack([effects, np.ones(len(examples))]), full_matrices=False)
    terms = learner.predict_proba(model.inputs.iloc[census.population]) @ basis[:, sizes > 1e-4 * sizes[0]]
    score = model.population_chances - 0.5
    everyone, rate = np.full(len(score), 1 / len(score)), np.mean(score > 0)
    gains = np.vstack([(2 * population.labels - 1) * everyone, population.slacks, everyone, -everyone]).astype(
        np.float32
    )
    room = np.append(np.full(len(population.slacks), population.room), most_change + np.array([-rate, rate]))
    terms, weights = terms.astype(np.float32), np.zeros(terms.shape[1])
    for softness in (0.05, 0.02, 0.008, 0.003):
        weights = _tuned(score, terms, gains, room - 1e-4, weights, softness)
    return population.score(score + terms @ weights > 0)[0]


def _tuned(score, terms, gains, room, start, softness):
    def soft(weights):
        return special.expit((score + terms @ weights) / softness).astype(np.float32)

    def slopes(weights):
        selected = soft(weights)
        return 100 * (gains @ (terms * (selected * (1 - selected) / softness)[:, None])).astype(float)

    def values(weights):
        return 100 * (gains @ soft(weights)).astype(float)

    within = {"type": "ineq", "fun": lambda at: values(at)[1:] + 100 * room, "jac": lambda at: slopes(at)[1:]}
    return optimize.minimize(
        lambda at: -values(at)[0],
        start,
        jac=lambda at: -slopes(at)[0],
        constraints=within,
        bounds=[(-3, 3)] * len(start),
        method="SLSQP",
        tol=1e-3,
        options={"maxiter": 30},
    ).x
