"""An audit as a series of steps. Most have one. Where a model must predict many rows, shards share that work."""

from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import BaseModel

from evenhand_engine.audit.audit import PredictedTable
from evenhand_engine.audit.requirements import check_measurable
from evenhand_engine.audit.run import audit_rows, open_predictor, open_sample, start_audit
from evenhand_engine.audit.sections.section import sections_of
from evenhand_engine.audit.steps.looks import Look, gates_decide, plan_looks, review_early_look
from evenhand_engine.audit.steps.shards import PredictedRows, count_shards
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.models.cache import CachedModel
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.plan.plan import Plan
from evenhand_engine.steps import FanOut, Finished, Step, StepResult
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.specs.audit import AuditSpec

SHARD, MERGE = "shard", "merge shards"
# Each early look takes rows from all over the file, so one pass through it serves several.
_LOOKS_A_READ = 4


class _Position(BaseModel):
    """The arguments of a step, which say how far the audit has come."""

    look: int = 0
    shards: int = 0
    """How many shards predict the rows that this look adds."""

    shard: int = 0
    table_hashes: dict[str, str] = {}

    def file_name(self, shard: int | str) -> str:
        return f"predictions-{self.look}-{shard}.npz"


def audit_step(spec: AuditSpec, step: Step, context: Context) -> StepResult:
    position = _Position.model_validate(step.arguments)
    run = _Run(Plan.of(spec, context), replace(context, table_hashes=position.table_hashes), position)
    if step.name == SHARD:
        run.predict_shard()
        return None
    outcome = run.finish(may_split=True)
    return outcome if isinstance(outcome, FanOut) else Finished(outcome)


def audit(plan: Plan, context: Context) -> AuditResult:
    """Run a whole audit within the present step."""
    result = _Run(plan, context, _Position()).finish(may_split=False)
    assert isinstance(result, AuditResult)
    return result


@dataclass
class _Run:
    plan: Plan
    context: Context
    position: _Position
    _parts: list[PredictedRows] = field(default_factory=list)

    def __post_init__(self) -> None:
        plan, context = self.plan, self.context
        self._predictor = open_predictor(plan, context)
        self._table, self._sample = open_sample(plan, self._predictor.info, context)
        check_measurable(plan, self._sample)
        # A table's own predictions are read first, so that the rows which lack one are in no look.
        self._own: Predictions | None = None
        if plan.model is None:
            self._own = self._predictor.predict(self._table, self._sample.task, self._table.good_rows, context)
        # A long table's list of rows is large, and its own predictions need none unless it may stop early.
        self._looks: list[Look] = []
        if plan.model is not None or plan.stops_early:
            self._looks = plan_looks(plan, self._sample, self._table.good_rows, self._table.notes)

    def predict_shard(self) -> None:
        at = self.position
        assert isinstance(self._predictor, CachedModel)
        self._predictor.keep_loaded()
        shards = np.array_split(self._added_rows(at.look), at.shards)
        before, all_rows = sum(map(len, shards[: at.shard])), sum(map(len, shards))

        def progress(stage: str, done: int = 0, total: int = 0) -> None:
            self.context.progress(stage, before + done, all_rows)

        context = replace(self.context, progress=progress)
        part = PredictedRows.of(self._predictor.uncached, self._table, self._sample.task, shards[at.shard], context)
        part.save(self._table, self.context.outputs / at.file_name(at.shard))

    def finish(self, *, may_split: bool) -> AuditResult | FanOut:
        for section in sections_of(self.plan):
            section.check_model(self._predictor, self._table)
        if self._own is not None and not self._looks:
            return audit_rows(self.plan, self._with(self._own), None, self.context)
        for index, look in list(enumerate(self._looks))[self.position.look :]:
            predictions = self._own or self._predict(index, may_split=may_split)
            if isinstance(predictions, FanOut):
                return predictions
            if result := self._judge(look, predictions):
                break
        assert result is not None
        if self._parts:
            result.provenance.device = ", ".join(sorted(self._parts[0].devices))
        return result

    def _with(self, predictions: Predictions) -> PredictedTable:
        return PredictedTable(self._table, self._sample, predictions, self._predictor)

    def _added_rows(self, look: int) -> Rows:
        rows = self._looks[look].rows
        return rows if look == 0 else np.setdiff1d(rows, self._looks[look - 1].rows, assume_unique=True)

    def _predict(self, look: int, *, may_split: bool) -> Predictions | FanOut | None:
        """Predict the rows that a look adds. It gives None where an early look has no readable row."""
        table, task, predictor, rows = self._table, self._sample.task, self._predictor, self._added_rows(look)
        assert isinstance(predictor, CachedModel)
        if look % _LOOKS_A_READ == 0 and (coming := self._looks[look:-1][:_LOOKS_A_READ]):
            table.expect(coming[-1].rows)
        if self.position.shards and look == self.position.look:
            part = self._load_shards(predictor, rows)
        elif (recalled := predictor.recall(table, task, rows, self.context)) is not None:
            part = PredictedRows(rows, recalled.take(rows), {predictor.info.device})
        elif may_split and (shards := count_shards(predictor, table, len(rows), self.context)) > 1:
            return self._fan_out(predictor, look, shards)
        else:
            part = PredictedRows.of(predictor, table, task, rows, self.context)
        self._parts = [PredictedRows.merged([*self._parts, part])]
        if self._parts[0].predictions is None and self._looks[look].plan.is_early:
            return None
        return self._parts[0].for_table(table)

    def _fan_out(self, predictor: CachedModel, look: int, shards: int) -> FanOut:
        predictor.keep_loaded()
        at = _Position(look=look, shards=shards, table_hashes=self._table.file_hashes)
        PredictedRows.merged(self._parts).save(self._table, self.context.outputs / at.file_name("earlier"))
        sizes = map(len, np.array_split(self._added_rows(look), shards))
        parts = [Step(SHARD, at.model_dump() | {"shard": shard}, size) for shard, size in enumerate(sizes)]
        return FanOut(parts, then=Step(MERGE, at.model_dump()))

    def _load_shards(self, predictor: CachedModel, rows: Rows) -> PredictedRows:
        table, at = self._table, self.position

        def load(shard: int | str) -> PredictedRows:
            return PredictedRows.load(table, self.context.earlier_output(at.file_name(shard)))

        self._parts = [load("earlier")]
        noticed = table.faults.findings(table.notes)
        part = PredictedRows.merged([load(shard) for shard in range(at.shards)])
        if part.predictions is not None and part.devices == {predictor.info.device}:
            predictor.remember(table, self._sample.task, rows, part.for_table(table), noticed)
        return part

    def _judge(self, look: Look, predictions: Predictions | None) -> AuditResult | None:
        """Give the result, unless this is an early look that decides nothing."""
        if predictions is None:
            return None
        plan, table, predicted = look.plan, self._table, self._with(predictions)
        rows = look.rows[~table.bad[look.rows]] if self._own is None else look.rows
        if not plan.is_early:
            return audit_rows(plan, predicted, rows, self.context)

        def look_early(plan: Plan) -> AuditResult | None:
            result = audit_rows(plan, predicted, rows, self.context)
            if result.verdict != "inconclusive":
                whole = self._sample.take(table.good_rows)
                met_bad_rows = whole.size < len(self._looks[-1].rows)
                review_early_look(result, plan, whole, self._sample.take(rows), met_bad_rows=met_bad_rows)
            return None if result.verdict == "inconclusive" else result

        plain_plan = plan.without_options()
        # A few rows may lack what the plan needs, such as the reference group. The last look refuses a real lack.
        try:
            if not gates_decide(start_audit(plain_plan, predicted, rows, self.context)):
                return None
            plain = look_early(plain_plan)
        except InputError:
            return None
        return plain if plain is None or plain_plan.options == plan.options else look_early(plan)
