"""Judge a figure against its target."""

from dataclasses import dataclass

from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.figure import End, Figure
from evenhand_engine.plan.plan import Plan
from evenhand_engine.plan.targets import Target, verdict_on
from evenhand_engine.statistics.estimates import finite
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.deciding import overall_verdict
from evenhand_schemas.results.targets import DecidingPair, TargetResult, Verdict


def record_notes(result: AuditResult, notes: Notes, accept: list[str]) -> None:
    """Add warnings and doubts to a result. A pipeline reads only the verdict, so nothing passes under a doubt."""
    result.warnings = list(
        dict.fromkeys([*notes.texts(), *result.warnings] if notes.doubts else [*result.warnings, *notes.warnings])
    )
    for doubt in notes.doubts:
        kept = result.accepted_doubts if doubt.code in accept else result.doubts
        kept += [doubt] * (doubt not in kept)
    for target in result.targets:
        if result.doubts and target.verdict != "fail":
            advice = f"{result.doubts[0].detail} {result.doubts[0].remedy}"
            target.verdict, target.advice, target.rows_needed = "inconclusive", advice, []
    result.verdict = overall_verdict(result.targets)
    for label in result.labels:
        label.verdict = overall_verdict(target for target in result.targets if target.label == label.name)


@dataclass(frozen=True)
class Gate:
    """One of a job's targets, with its share of the job's chance of error."""

    target: Target
    ways_to_fail: int
    """Any one failure fails the job, so they share the chance of error. Passing needs them all, and shares nothing."""

    error_share: float = 1.0
    advises: bool = True
    """Whether an inconclusive verdict should say what rows would decide it."""

    @classmethod
    def all_of(cls, plan: Plan, outcome_count: int = 1) -> list["Gate"]:
        def ways(target: Target) -> int:
            bounds = (target.min is not None) + (target.max is not None)
            outcomes = len(target.labels) if target.labels else outcome_count
            return bounds * outcomes * (1 if target.info.is_overall else len(target.judged_on))

        shared = sum(ways(target) for target in plan.counting_targets if target.rule == "interval")
        return [
            cls(
                target,
                1 if target.rule == "point" else ways(target) if target.advisory else shared,
                plan.error_share,
                advises=not plan.is_early,
            )
            for target in plan.targets
        ]

    @property
    def alphas(self) -> tuple[float, float]:
        """The chance that the low end, and the high end, may miss."""
        alpha = (1 - self.target.confidence) * self.error_share
        shared = alpha / self.ways_to_fail
        return alpha if self.target.max is None else shared, alpha if self.target.min is None else shared

    def judge(self, figure: Figure, attributes: list[str]) -> TargetResult:
        figure = figure.deciding(*self.alphas)
        target, point = self.target, figure.point
        low, high = figure.bounds(*self.alphas)
        seen = point.partial_value
        verdict: Verdict = "inconclusive"
        if seen is not None:
            low, high = min(low, seen), max(high, seen)
            if target.rule == "interval":
                verdict = verdict_on(target, low, high)
            elif point.value is not None:
                verdict = verdict_on(target, seen, seen)
            else:
                verdict = verdict_on(target, seen, high) if figure.is_a_maximum else verdict_on(target, low, seen)
        if verdict == "pass" and point.value is None:
            verdict = "inconclusive"
        return TargetResult(
            metric=target.metric,
            of=target.of,
            against=target.against,
            attributes=attributes,
            value=point.value,
            low=None if seen is None else finite(low),
            high=None if seen is None else finite(high),
            reason=point.reason,
            min=target.min,
            max=target.max,
            verdict=verdict,
            confidence=target.confidence,
            rule=target.rule,
            advisory=target.advisory,
            group_metric=point.group_metric,
            highest=point.highest,
            lowest=point.lowest,
            deciding_pair=self._deciding_pair(figure, verdict),
            partial_value=finite(seen) if seen is not None and point.value is None else None,
        )

    def _deciding_pair(self, figure: Figure, verdict: Verdict) -> DecidingPair | None:
        """A failure rests on the fairer end of the interval, and any other verdict on the less fair end."""
        failing = None if verdict != "fail" else self.target.max if figure.is_a_maximum else self.target.min
        if self.target.rule == "point":
            return figure.deciding_pair(*self.alphas, "value", failing)
        end: End = "low" if (verdict == "fail") == figure.is_a_maximum else "high"
        return figure.deciding_pair(*self.alphas, end, failing)
