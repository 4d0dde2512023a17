"""Search for a decision rule for each outcome, save them all in one file, and decide by what that file says."""

from dataclasses import replace

import numpy as np

from evenhand_engine.audit.audit import PredictedTable
from evenhand_engine.data.arrays import Codes
from evenhand_engine.data.names import listed
from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.outcomes.tasks.classification import thresholded
from evenhand_engine.repair.job import Extras, Job, Repair
from evenhand_engine.repair.methods.threshold import ThresholdLine
from evenhand_engine.sample.groups import group_by
from evenhand_schemas.names import name_key
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import DecisionRule, LabelRules


class DecisionRules:
    def __init__(self, jobs: list[Job], original: PredictedTable) -> None:
        self._jobs, self._original = jobs, original
        self._lines = [ThresholdLine(job, job.outcome.predictions_in(original.predictions)) for job in jobs]
        self.logs, self.paths = [each.log for each in self._lines], [each.path for each in self._lines]

    def save(self, places: list[int]) -> Repair:
        """If nothing beats an outcome's present threshold, a rule for that outcome alone holds that one."""
        jobs, original, shares = self._jobs, self._original, self._shares(places)
        found = list(map(ThresholdLine.rule, self._lines, shares))
        changed = {job.outcome.name: rule for job, rule, share in zip(jobs, found, shares, strict=True) if share}
        rules = found[0] if jobs[0].outcome.name is None else LabelRules.model_validate({"labels": changed})
        file = jobs[0].context.outputs / "rule.json"
        file.write_text(rules.model_dump_json(indent=2), encoding="utf-8")
        rules, answers = rules.model_validate_json(file.read_bytes()), original.predictions.answers.copy()
        for outcome in (job.outcome for job in jobs):
            if isinstance(rules, DecisionRule):
                answers = _decide(rules, outcome, original)
            elif outcome.name in rules.labels:
                answers[:, outcome.column] = _decide(rules.labels[outcome.name], outcome, original)
        predictions = replace(original.predictions, answers=answers)
        return Repair(file, replace(original, predictions=predictions, is_original=False), rules)

    def finish(self, places: list[int]) -> Extras:
        for line, share in zip(self._lines, self._shares(places), strict=True):
            line.choose(share)
        return Extras()

    def _shares(self, places: list[int]) -> list[float]:
        return [each.line.shares[place] for each, place in zip(self._lines, places, strict=True)]


def _decide(rule: DecisionRule, outcome: Outcome, original: PredictedTable) -> Codes:
    scores, grouping = outcome.predictions_in(original.predictions).scores, group_by(original.sample, rule.attributes)
    assert scores is not None
    by_group = {tuple(map(name_key, group.values)): group.threshold for group in rule.groups}
    cuts = [by_group.get(tuple(map(name_key, values)), rule.threshold) for values in grouping.values]
    row_cuts = np.array([*cuts, rule.threshold])[grouping.codes]
    return thresholded(scores, row_cuts, outcome.task.classes.index(rule.positive_label))


def describe_rules(rules: DecisionRule | LabelRules, after: AuditResult) -> None:
    """Say in the audit who is selected, now that the rules decide."""
    if isinstance(rules, DecisionRule):
        cut = "its group's threshold" if rules.groups else f"{rules.threshold:g}"
        side = "at or above" if after.positive_label in (None, rules.positive_label) else "below"
        after.selection = f'A row counts as selected where its score for "{rules.positive_label}" is {side} {cut}.'
        return
    after.selection = f"A rule decides {listed([*rules.labels])}. The other labels are decided as they were."
    for label in after.labels:
        if rule := rules.labels.get(label.name):
            label.threshold = None if rule.groups else rule.threshold
