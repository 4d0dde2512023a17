"""Save the certified models, and audit the saved file. Only that file's own predictions can pass."""

from collections.abc import Callable
from typing import NamedTuple

from evenhand_engine.audit.audit import PredictedTable, TableAudit
from evenhand_engine.repair.certification.fixed_sequence import Certificate
from evenhand_engine.repair.certification.judge import Judged
from evenhand_engine.repair.job import Job, Proposal, Repair
from evenhand_schemas.results.audit import AuditResult


class Verified(NamedTuple):
    """A model's decisions on the evaluation rows, and their audit."""

    audit: TableAudit
    result: AuditResult


class Saved(NamedTuple):
    places: list[int]
    repair: Repair
    after: Verified
    judged: list[Judged]
    """There is one for each job."""


def save_certified(
    proposal: Proposal, jobs: list[Job], certificates: list[Certificate], verify: Callable[[PredictedTable], Verified]
) -> Saved:
    """Go back to a fairer model where the file falls just short, or where more margin would lift a doubt."""

    def save(steps: list[int]) -> Saved:
        places = [
            each.choices[min(step, len(each.choices) - 1)] for each, step in zip(certificates, steps, strict=True)
        ]
        after = verify((repair := proposal.save(places)).predicted)
        judged = [job.judge(job.outcome.predictions_in(after.audit.before_quota)) for job in jobs]
        return Saved(places, repair, after, judged)

    def step_back(steps: list[int], falls_short: Callable[[Saved, int], bool], saved: Saved) -> tuple[list[int], Saved]:
        while True:
            more = [
                falls_short(saved, at) and steps[at] < len(each.choices) - 1 for at, each in enumerate(certificates)
            ]
            if not any(more):
                return steps, saved
            steps = [step + grows for step, grows in zip(steps, more, strict=True)]
            saved = save(steps)

    def misses(saved: Saved, at: int) -> bool:
        judged, share = saved.judged[at], certificates[at].error_share
        return (
            not judged.succeeds
            or bool(judged.exceeded)
            or (judged.judge.settings.aims_to_pass and not judged.is_certified(share))
        )

    steps, saved = step_back([0] * len(jobs), misses, save([0] * len(jobs)))
    furthest = [len(each.choices) - 1 for each in certificates]
    if not _rows_could_overturn(saved) or steps == furthest:
        return saved
    if save(furthest).after.result.doubts:
        return save(steps)
    return step_back(steps, lambda each, at: misses(each, at) or bool(each.after.result.doubts), saved)[1]


def _rows_could_overturn(saved: Saved) -> bool:
    """Rows that were not judged cast doubt on a narrow pass, and may not on a wider one."""
    return bool(saved.after.result.doubts) and any(
        each.finding == "in_doubt" for each in saved.after.result.unjudged_rows
    )
