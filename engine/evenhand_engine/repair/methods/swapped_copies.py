"""Samplation for paired targets. Its reserves are the training rows' sets, from which it draws pairs of copies."""

from dataclasses import replace

import numpy as np

from evenhand_engine.data.arrays import Rows
from evenhand_engine.models.abilities import Distillation, Distils, Inapplicable, TrainingSample, TunesOnPairs
from evenhand_engine.repair.search.candidates import Candidate, Origin, best
from evenhand_engine.repair.search.line_search import search_line
from evenhand_engine.repair.search.problem import RepairProblem
from evenhand_engine.sample.paired_sets import Sets

# A model must meet each group in many sets before it treats them alike in sets that it has not seen.
_FEWEST_SAMPLES = 4_000
_ROUNDS = 2
_SETTING = "swapped copies"


def on_swapped_copies(problem: RepairProblem, steps: int) -> Candidate:
    rows, grouping = problem.rows, problem.rows.breakdowns[-1]
    every_group = replace(grouping.take(rows.training), judged=np.ones(grouping.count, bool))
    sets = Sets.of(rows.sample.take(rows.training), every_group)
    if not sets.count:
        raise Inapplicable("no set of the training rows holds two groups")
    allowance = problem.settings.method.max_samples or max(_FEWEST_SAMPLES, len(rows.all_training) * 3 // 100)
    if isinstance(problem.tuner, TunesOnPairs) and rows.task.classes:
        return _fine_tuned(problem, problem.tuner, sets, allowance, steps)
    return _distilled(problem, _draw(problem, sets, allowance, 1), steps)


def _fine_tuned(problem: RepairProblem, tuner: TunesOnPairs, sets: Sets, allowance: int, steps: int) -> Candidate:
    leader, last_step = problem.original, problem.log.training_steps + steps
    for number in range(1, _ROUNDS + 1):
        if leader.assessment.is_settled or (left := last_step - problem.log.training_steps) < 1:
            break
        sample = _draw(problem, sets, min(allowance // _ROUNDS, tuner.most_paired_samples(left)), number)
        update, spent = tuner.fine_tune_on_pairs(leader.update, sample, problem.random("pairs", number))
        problem.log.training_steps += spent
        origin = Origin("samplation", _SETTING, number, (*leader.origin.samples, sample))
        found = problem.try_candidate(update, origin, 1.0)
        # This training does not over-correct, so a part of it is better only where all of it costs too much.
        if not found.assessment.affordable:
            found = search_line(problem, leader, update, origin, reach=1)
        leader = best(leader, found)
    return leader


def _distilled(problem: RepairProblem, sample: TrainingSample, steps: int) -> Candidate:
    """Move both rows of a pair to their mean. With more than two groups that falls short, so α may pass 1."""
    tuner = problem.tuner_that(Distils)
    logits = problem.tuner.logits(problem.tuner.unchanged, sample.inputs)
    change = (logits[np.arange(len(logits)) ^ 1] - logits) / 2
    plan = Distillation(sample.inputs, change, np.ones(len(change)), steps, problem.random("pairs"))
    update, spent = tuner.distil(plan)
    problem.log.training_steps += spent
    return search_line(problem, problem.original, update, Origin("samplation", _SETTING, samples=(sample,)), reach=4)


def _draw(problem: RepairProblem, sets: Sets, size: int, number: int) -> TrainingSample:
    """Draw pairs of rows that share a set and differ in their group. A pair's rows are next to each other."""
    rows = problem.rows
    pairs = rows.training[sets.rows[draw_pairs(sets, max(1, size // 2), problem.random("copies", number).generator)]]
    readable, inputs = problem.training_inputs(np.unique(pairs))
    if not len(seeds := pairs[np.isin(pairs, readable).all(axis=1)].ravel()):
        raise Inapplicable("none of the pairs that were drawn could be read")
    return TrainingSample(inputs[np.searchsorted(readable, seeds)], rows.labels[seeds], seeds)


def draw_pairs(sets: Sets, count: int, random: np.random.Generator) -> Rows:
    """Give `count` × 2 places in `sets.rows`. Every set is used once before any is used again."""
    order = np.lexsort((sets.groups, sets.of_row))
    cells = sets.of_row[order] * sets.group_count + sets.groups[order]
    chosen = np.resize(random.permutation(sets.count), count)
    start, end = (np.searchsorted(sets.of_row[order], chosen, side) for side in ("left", "right"))
    first = random.integers(start, end)
    # The second row is drawn from the rest of the set, by stepping over the first one's group.
    own_start, own_end = (np.searchsorted(cells, cells[first], side) for side in ("left", "right"))
    second = random.integers(start, end - (own_end - own_start))
    return np.asarray(order[np.column_stack([first, second + (second >= own_start) * (own_end - own_start)])])
