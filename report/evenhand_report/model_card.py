"""The page that goes with a repaired model: what was done, on which data, and every metric before and after."""

from collections.abc import Iterable, Sequence

from evenhand_report.markdown import escaped, grid
from evenhand_report.names import file_name, joined
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.groups import Population
from evenhand_schemas.results.remediation import RemediationResult


def model_card(result: RemediationResult) -> str:
    opening = "# Model card\n\nEvery figure comes from rows that no training saw.\n"
    if not result.labels:
        return opening + _sections(result, "##")
    outcome = f"Targets met for all labels: {'yes' if result.target_met else 'no'}. {escaped(result.reason or '')}"
    labels = (f"\n## {escaped(each.name)}\n{_sections(result.of_label(each.name), '###')}" for each in result.labels)
    return (
        f"{opening}\n{outcome.strip()}\n\nThe labels that are not described here were not changed.\n{''.join(labels)}"
    )


def _sections(result: RemediationResult, heading: str) -> str:
    setting, alpha = next(((step.setting, step.alpha) for step in result.search if step.chosen), ("", None))
    rows, provenance = result.rows, result.provenance
    facts = [
        ("Target met", "yes" if result.target_met else "no"),
        ("Verdict before and after", f"{result.before.verdict}, {result.after.verdict}"),
        ("Method", ", ".join(filter(None, [result.method or "none: unchanged", setting]))),
        ("Objective", result.objective or ""),
        ("Share of the tuning kept (α)", "" if alpha is None else f"{alpha:.3f}"),
        ("Generated samples", f"{result.samples_used:,}"),
        ("Rows", f"{rows.training:,} training, {rows.search:,} search, {rows.verification:,} verification"),
        ("Original checkpoint (SHA-256)", provenance.checkpoint_sha256 or ""),
        (f"{result.model.file_name} (SHA-256)", result.model.sha256),
        *((f"{file_name(uri)} (SHA-256)", digest) for uri, digest in provenance.data_sha256.items()),
        ("Seed and device", f"{provenance.seed}, {provenance.device}"),
        ("Versions", ", ".join(f"{name} {version}" for name, version in provenance.versions.items())),
    ]
    targets = [
        (old.measure, joined(old.attributes), _bound(old.min, old.max), _shown(old), _shown(new), new.verdict)
        for old, new in zip(result.before.targets, result.after.targets, strict=True)
    ]
    changes = [
        (
            change.metric,
            joined(change.attributes) * change.compares_groups,
            _number(change.before),
            _number(change.after),
            "worse" * change.worse,
        )
        for change in result.changes
    ]
    metrics = _metrics("all rows", result.before.overall, result.after.overall)
    for old, new in zip(result.before.breakdowns, result.after.breakdowns, strict=True):
        for was, now in zip(old.groups, new.groups, strict=True):
            metrics += _metrics(joined(was.values), was, now)
    affected = [
        (
            joined(each.values),
            *(
                "" if count is None else f"{count:,}"
                for count in (each.n, each.changed, each.to_positive, each.from_positive)
            ),
        )
        for each in result.decision_changes
    ]
    warnings = (text for text in (*result.warnings, *result.after.warnings) if text not in (result.reason or ""))
    notes = [*filter(None, [result.reason]), *warnings]
    sections = {
        "What was done": _table(("", ""), (fact for fact in facts if fact[1])),
        "Before you ship it": "\n".join(f"- {escaped(note)}" for note in notes),
        "Targets": _table(("metric", "by", "bound", "before", "after", "verdict"), targets),
        "Disparities": _table(("metric", "by", "before", "after", ""), changes),
        "Who is affected": _table(("group", "rows", "predictions changed", "to positive", "from positive"), affected),
        "Every group": _table(("group", "rows", "metric", "before", "after"), metrics),
    }
    return "".join(f"\n{heading} {title}\n\n{body}\n" for title, body in sections.items() if body)


def _metrics(name: str, before: Population, after: Population) -> list[tuple[str, ...]]:
    return [
        (name, f"{before.n:,}", metric, _shown(old), _shown(new))
        for metric, old in before.metrics.items()
        if (new := after.metrics.get(metric)) is not None and (old.value, new.value) != (None, None)
    ]


def _bound(low: float | None, high: float | None) -> str:
    return ", ".join(f"{sign} {value:g}" for sign, value in (("≥", low), ("≤", high)) if value is not None)


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def _shown(estimate: Estimate) -> str:
    interval = (
        f" ({estimate.low:.3f} to {estimate.high:.3f})"
        if estimate.low is not None and estimate.high is not None
        else ""
    )
    return _number(estimate.value) + interval


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return grid([header, ["---"] * len(header), *([escaped(cell) for cell in row] for row in rows)])
