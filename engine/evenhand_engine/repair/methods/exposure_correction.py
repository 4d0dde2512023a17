"""Learn the correction that evens out a ranker's places, and fold it into the model."""

import numpy as np

from evenhand_engine.models.abilities import Distillation, Distils
from evenhand_engine.repair.correction.list_solver import ListCorrection
from evenhand_engine.repair.search.candidates import Candidate, Origin, best
from evenhand_engine.repair.search.line_search import search_line
from evenhand_engine.repair.search.problem import RepairProblem

_ROUNDS = 3


def exposure_correction(problem: RepairProblem, steps: int) -> Candidate:
    """Each further round makes good what the model did not take up in the last one."""
    tuner, inputs = problem.tuner_that(Distils), problem.training_sample[1]
    correction, leader, update = ListCorrection(problem), problem.original, None
    solution = correction.solve()
    for number in range(1, _ROUNDS + 1):
        change, random = correction.training_change(solution.weights), problem.random("distil")
        update, spent = tuner.distil(Distillation(inputs, change, np.ones(len(inputs)), steps, random, update))
        problem.log.training_steps, steps = problem.log.training_steps + spent, steps - spent
        logits, origin = problem.tuner.search_logits(update), Origin("exposure_correction", round=number)
        known = logits if problem.tuner.scales_logits(update) else None
        leader = best(leader, search_line(problem, problem.original, update, origin, reach=4, end_logits=known))
        if number == _ROUNDS or leader.assessment.is_settled:
            break
        solution = correction.solve((solution, logits))
    return leader
