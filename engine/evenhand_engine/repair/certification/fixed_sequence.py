"""Walk a path from its fairest model, and list the models that may be returned."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.repair.certification.judge import Judge, Judged
from evenhand_engine.repair.certification.path import ModelPath
from evenhand_engine.repair.search.objective import Objective

# A model that changes more is returned only if it is more accurate by this many standard errors.
_CLEARLY = 2
_MODELS_KEPT, _STARTS_TRIED, _STEPS_BACK = 64, 12, (1, 2, 4, 8, 16, 1_000)


@dataclass(frozen=True)
class Certificate:
    choices: list[int]
    """The model to return, and then fairer ones, in case its saved file falls just short."""

    certified: list[int]
    """The models that passed in order. No other model of the path may be called a pass."""

    error_share: float = 1.0
    """The share of the chance of a wrong pass at which they passed or, if none did, that of the last attempt."""

    beyond_limits: Judged | None = None
    """Where no model succeeds within the limits: the one nearest to the original that does so beyond them."""

    lacks_margin: bool = False


def certify(path: ModelPath, judge: Judge, objective: Objective) -> Certificate:
    @lru_cache(_MODELS_KEPT)
    def judged(place: int) -> Judged:
        return judge.original if place == path.original else judge(path.predict(place))

    has_intervals = any(target.rule == "interval" for target in judge.settings.plan.counting_targets)
    certified, share = _certified_run(path, judged) if has_intervals else ([*range(path.length)], 1.0)
    if judge.settings.method.sample_size is not None:
        return Certificate([path.start], certified, share)
    run = certified if has_intervals and judge.settings.aims_to_pass else _meeting_run(path, judged)
    allowed = (place for place in reversed(run) if judged(place).succeeds and not judged(place).exceeded)
    chosen = None
    for chosen in allowed:
        if judged(chosen).has_margin:
            break
    if chosen is None:
        too_dear = next((judged(place) for place in reversed(run) if judged(place).succeeds), None)
        return Certificate([_fairest_within_limits(path, judged)], certified, share, too_dear)
    fairer = sorted({max(chosen - distance, run[0]) for distance in _STEPS_BACK} - {chosen}, reverse=True)
    choices = [chosen, *(place for place in fairer if not judged(place).exceeded)]
    most_accurate = _from_most_accurate(choices, judged, objective)
    return Certificate(most_accurate, certified, share, lacks_margin=not judged(chosen).has_margin)


def _certified_run(path: ModelPath, judged: Callable[[int], Judged]) -> tuple[list[int], float]:
    """List the models from a start up to the first that does not pass, and give that start's share of the error."""
    start, share = path.start, path.error_shares[0]
    if path.others and not judged(start).is_certified(share):
        start, share = min(path.others, key=lambda place: judged(place).certifying_shortfall), path.error_shares[1]
    return list(takewhile(lambda place: judged(place).is_certified(share), range(start, path.length))), share


def _meeting_run(path: ModelPath, judged: Callable[[int], Judged]) -> list[int]:
    """List some neighbouring models whose estimates meet the targets. That claims nothing, so any start will do."""
    starts = (path.start, *path.others, *range(path.start, path.length, path.length // _STARTS_TRIED + 1))
    start = next((place for place in starts if judged(place).meets), path.length)
    return list(takewhile(lambda place: judged(place).meets, range(start, path.length)))


def _fairest_within_limits(path: ModelPath, judged: Callable[[int], Judged]) -> int:
    """An original whose estimates meet the targets lacks only rows, so nothing is spent on changing it."""
    if judged(path.original).meets:
        return path.original
    places = range(path.start, path.length)
    edge = (
        places[0]
        if not judged(path.start).exceeded
        else places[bisect.bisect(places, False, key=lambda place: not judged(place).exceeded)]
    )
    allowed = [
        place
        for place in (path.original, edge, *path.others, *_meeting_run(path, judged))
        if not judged(place).exceeded
    ]
    return min(allowed, key=lambda place: judged(place).shortfall)


def _from_most_accurate(places: list[int], judged: Callable[[int], Judged], objective: Objective) -> list[int]:
    """Less of a change usually costs less. Where the repair itself gains accuracy, more of it may be better."""

    def costs(place: int) -> Floats:
        return objective.costs_of(judged(place).outcome)

    least, gains = costs(places[0]), [0.0]
    for place in places[1:]:
        saved = least - costs(place)
        gains.append(float(saved.sum() - _CLEARLY * np.linalg.norm(saved)))
    return places[int(np.argmax(gains)) :]
