"""What a repair cost, against each limit that its spec sets."""

from typing import Any, NamedTuple

from evenhand_report.figures import bare, exact, figure
from evenhand_report.glossary import difference_unit, higher_is_worse, term
from evenhand_report.names import in_words
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import RemediationResult
from evenhand_schemas.specs.remediation import MEAN_SCORE_ALLOWANCE


class Excess(NamedTuple):
    """A limit that the repair went beyond."""

    phrase: str
    flag: str
    """The flag that sets the limit."""


def spec_of(result: RemediationResult) -> dict[str, Any]:
    """The spec as it was stored. An older one lacks the newer fields."""
    return result.provenance.spec


def quality_metric(result: RemediationResult) -> str:
    """The overall metric that `max_accuracy_drop` limits."""
    return result.after.accuracy_metric


def overall(audit: AuditResult, metric: str) -> float | None:
    estimate = audit.overall.metrics.get(metric)
    return estimate.value if estimate else None


def limited_metrics(result: RemediationResult) -> list[str]:
    spec = spec_of(result)
    held = ["selection_rate", *["mean_score"] * (not result.is_a_rule)] * (
        spec.get("max_selection_rate_change") is not None
    )
    names = dict.fromkeys([quality_metric(result), *(spec.get("max_drop") or {}), *held])
    return [name for name in names if name in result.after.overall.metrics]


def excess_of(result: RemediationResult, metric: str) -> Excess | None:
    """Says how far an overall metric moved, if that was more than the spec allows."""
    spec, was, now = spec_of(result), overall(result.before, metric), overall(result.after, metric)
    if result.target_met or was is None or now is None:
        return None
    loss = round(now - was if higher_is_worse(metric, adverse=False) else was - now, 12)
    moved, unit = f"{term(metric).title} {'rose' if now > was else 'fell'}", difference_unit(metric)
    limits = [((spec.get("max_drop") or {}).get(metric), loss, unit, "--max-drop")]
    if metric in ("selection_rate", "mean_score"):
        allowed = spec.get("max_selection_rate_change")
        allowed = allowed and allowed * (MEAN_SCORE_ALLOWANCE if metric == "mean_score" else 1)
        limits.append((allowed, abs(loss), unit, "--max-selection-rate-change"))
    elif metric in ("accuracy", "value_accuracy", "ndcg"):
        limits.append((spec.get("max_accuracy_drop"), loss, unit, "--max-accuracy-drop"))
    elif metric == quality_metric(result) and was:
        limits.append((spec.get("max_accuracy_drop"), loss / was, "share", "--max-accuracy-drop"))
    for allowed, change, unit, flag in limits:
        if isinstance(allowed, int | float) and change > allowed:
            return Excess(f"{moved} {figure(change, unit, allowed)}, beyond the {bare(allowed, unit)} allowed", flag)
    return None


def excesses(result: RemediationResult) -> list[Excess]:
    return [excess for metric in limited_metrics(result) if (excess := excess_of(result, metric))]


def purpose_sentence(result: RemediationResult) -> str:
    """Says whether the model still selects as many, ranks as well, and gives scores that mean what they did."""
    moves = [
        f"the {term(name).title} went from {figure(was, term(name).unit)} to {figure(now, term(name).unit)}"
        for name in ("selection_rate", "roc_auc", "calibration_error")
        if None not in (was := overall(result.before, name), now := overall(result.after, name))
    ]
    return f"Over all rows, {in_words(moves)}." if moves else ""


def objective_sentence(result: RemediationResult) -> str:
    """Says what the search optimised, and any margin that was asked for. An older result records neither."""
    method = spec_of(result).get("method") or {}
    if result.objective is None or method.get("sample_size") is not None:
        return ""
    if (assurance := method.get("assurance")) is None:
        return result.objective
    goal = "pass" if method.get("aim") == "pass" else "meet the targets"
    return f"{result.objective} It aimed to {goal} on new rows with a chance of {exact(assurance, 'share')}."
