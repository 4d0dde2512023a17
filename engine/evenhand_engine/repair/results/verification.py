"""Whether a repair met its targets and passed on the evaluation rows and, if not, why."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.repair.certification.fixed_sequence import Certificate
from evenhand_engine.repair.certification.judge import Judged
from evenhand_engine.repair.job import Job
from evenhand_engine.repair.search.candidates import SearchLog
from evenhand_engine.repair.search.limits import Limit, accuracy_limit, further_limits
from evenhand_engine.sample.groups import group_name
from evenhand_schemas.methods import AUTO_METHOD, METHODS
from evenhand_schemas.metrics import metric_words
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.targets import TargetResult

UNCERTIFIED = (
    "These rows helped to choose this model, and once that is allowed for they do not confirm it. Audit it on new rows."
)


def audit_of(outcome: Outcome, audit: AuditResult) -> AuditResult:
    return audit if outcome.name is None else audit.of_label(outcome.name)


def in_doubt(doubts: list[Doubt]) -> str | None:
    reasons = (f"The figures meet the targets, but they are in doubt. {each.detail} {each.remedy}" for each in doubts)
    return next(reasons, None)


def withhold_pass(after: AuditResult, outcome: Outcome, judged: Judged, error_share: float) -> None:
    """Widen the intervals of a model that was not certified to those of the rows that had no part in choosing it."""
    own = (
        each for each in after.targets if each.label == outcome.name and not each.advisory and each.rule == "interval"
    )
    pairs = list(zip(own, judged.certifying_results(error_share), strict=True))
    for target, certifying in [pair for pair in pairs if pair[1].verdict != "pass"] or pairs:
        if target.verdict == "pass":
            target.verdict, target.advice, target.deciding_pair = "inconclusive", UNCERTIFIED, None
            target.low, target.high = (
                _widest(min, target.low, certifying.low),
                _widest(max, target.high, certifying.high),
            )


def _widest(pick: Callable[[float, float], float], first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else pick(first, second)


def misses_of(job: Job, after: AuditResult, judged: Judged) -> list[str]:
    """List the targets that the estimates miss, and the spec's limits that the model exceeds."""
    stated = [accuracy_limit(job.settings), *further_limits(job.settings)]
    exceeded = [limit for limit in judged.exceeded if limit in stated]
    return [
        *missed_targets(after),
        *(_excess(job, limit, job.judge.original.overall, judged.overall) for limit in exceeded),
    ]


def why_not(job: Job, log: SearchLog, certificate: Certificate, *, meets: bool) -> Iterator[str]:
    """Say what kept a repair from its aim. `meets` says whether its estimates met the targets all the same."""
    if job.settings.method.sample_size is not None:
        yield "sample_size is fixed, so there was no search; leave it out to have the strength found for you."
    elif certificate.beyond_limits is not None:
        goal = "Passing" if job.judge.settings.aims_to_pass else "Meeting the targets"
        yield from _cost(job, goal, job.judge.limits, job.judge.original.overall, certificate.beyond_limits.overall)
    elif not meets:
        yield from _out_of_reach(job, log)
    elif job.sizes.advice is None:
        yield "No model that the search found within the limits was fair enough for these rows to confirm it."
    yield from filter(None, [job.sizes.advice])


def only_inconclusive(job: Job, before: AuditResult) -> str | None:
    """An original that no target fails has not been shown to be unfair."""
    if job.judge.original.passes or before.verdict != "inconclusive":
        return None
    if not job.judge.original.meets:
        return "The original model was inconclusive, and did not fail. More rows would show whether it needs a repair."
    return "The original model's estimates meet the targets, so it needs more evaluation rows, and perhaps no repair."


def _out_of_reach(job: Job, log: SearchLog) -> Iterator[str]:
    settings, evaluator, method = job.settings, log.evaluator, job.settings.method.info
    if any(step.meets_targets for step in log.search):
        yield (
            "No model that the search found meets the targets on the evaluation rows. Some did on the rows that "
            "guided the search, so check that the training and evaluation rows come from the same population."
        )
        return
    if accuracy_limit(settings).is_relative:
        allowed = f"a rise of at most {settings.max_accuracy_drop:.1%} in error"
    else:
        allowed = f"a loss of at most {100 * settings.max_accuracy_drop:g} points of accuracy"
    others = " and within the other limits" if further_limits(settings) else ""
    kept = "this one" if log.method else "the original"
    yield f"No candidate met the targets for {allowed}{others}, and {kept} came closest."
    if log.cheapest_to_meet is None:
        yield "None that was tried met them at any cost."
    elif job.sizes.allow_a_pass:
        values = (partial(evaluator.overall, each) for each in (evaluator.original, log.cheapest_to_meet[1]))
        yield from _cost(job, "Meeting them", evaluator.limits, *values)
    if method.gives_a_rule and not settings.method.per_group:
        yield "One threshold can do little but select more rows or fewer. method.per_group allows one for each group."
    has_others = any(
        settings.plan.task in each.tasks
        for each in METHODS.values()
        if each is not method and not (each.tries_others or each.trains_anew)
    )
    if has_others and not (method.tries_others or method.gives_a_rule):
        yield f'The method "{AUTO_METHOD}" tries others too.'


def _cost(
    job: Job, goal: str, limits: list[Limit], was: Callable[[str], float], now: Callable[[str], float]
) -> Iterator[str]:
    """`was` and `now` give an overall metric of the original, and of a model that reaches the goal."""
    accuracy = accuracy_limit(job.settings)
    loss = accuracy.direction * (now(accuracy.metric) - was(accuracy.metric))
    if accuracy.is_relative:
        cost = f"a rise of about {max(loss, 0) / was(accuracy.metric):.1%} in error"
    else:
        cost = f"about {max(100 * loss, 0):.1f} points of accuracy"
    exceeded = [each for each in limits if each.room(was(each.metric), now(each.metric)) < 0]
    moves = [
        f"the {metric_words(each.metric)} from {was(each.metric):.3f} to {now(each.metric):.3f}"
        for each in exceeded
        if each != accuracy
    ]
    yield f"{goal} would cost {cost}" + f", and take {' and '.join(moves)}" * bool(moves) + "."
    if exceeded:
        yield f"To allow that, {' and '.join(dict.fromkeys(each.remedy for each in exceeded))}."
    if any(each.metric == "mean_score" for each in exceeded):
        yield "That field limits the mean score too, so that the scores stay calibrated."


def missed_targets(audit: AuditResult) -> list[str]:
    return [miss for target in audit.targets if not target.advisory and (miss := _miss(target))]


def _miss(target: TargetResult) -> str | None:
    name, value = f"the {target.info.title} by {group_name(target.attributes)}", target.value
    if value is None:
        return f"{name} is undefined ({target.reason})"
    if target.min is not None and value < target.min:
        return f"{name} is {_apart_from(value, target.min)}, below {target.min:g}"
    if target.max is not None and value > target.max:
        return f"{name} is {_apart_from(value, target.max)}, above {target.max:g}"
    return None


def _excess(job: Job, limit: Limit, before: Callable[[str], float], after: Callable[[str], float]) -> str:
    was, now = before(limit.metric), after(limit.metric)
    if math.isnan(now):
        return f"{metric_words(limit.metric)} is now undefined"
    moved = f"{metric_words(limit.metric)} {'rose' if limit.direction > 0 else 'fell'}"
    change, allowed = abs(now - was), limit.allowed(was)
    if limit == accuracy_limit(job.settings) and not limit.is_relative:
        return (
            f"{moved} {_apart_from(100 * change, 100 * allowed, 1)} points, past the {100 * allowed:g} points allowed"
        )
    return f"{moved} by {_apart_from(change, allowed)}, past the {allowed:.4g} allowed"


def _apart_from(value: float, bound: float, fewest: int = 3) -> str:
    """Show enough decimals that a figure which misses its bound does not seem to meet it."""
    digits = next((count for count in range(fewest, 12) if (round(value, count) - bound) * (value - bound) > 0), 12)
    return f"{value:.{digits}f}"
