"""A section fills one field of an audit's result, and declares what it needs."""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from evenhand_engine.audit.audit import Audit
from evenhand_engine.data.table import Table
from evenhand_engine.models.predictor import Predictor
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.results.audit import AuditResult

AuditT = TypeVar("AuditT", bound=Audit)


@dataclass(frozen=True)
class Section(Generic[AuditT]):
    field: str
    reads: type[AuditT]
    find: Callable[[AuditT, AuditResult], object]
    """Gives the field's value, from an audit whose targets have been judged. It may add to the audit's notes."""

    wanted: Callable[[Plan], object] = lambda plan: True
    check: Callable[[Plan, Sample], None] = lambda plan, sample: None
    """Refuses, before any model runs, a sample that it cannot use."""

    check_model: Callable[[Predictor, Table], None] = lambda predictor, table: None
    why_all_rows: str | None = None
    """Why an audit with this section cannot stop early."""


@functools.cache
def all_sections() -> list[Section[Any]]:
    """Collect the `SECTIONS` of every module in this folder."""
    package = importlib.import_module("evenhand_engine.audit.sections")
    names = [module.name for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")]
    return [section for name in names if name != __name__ for section in importlib.import_module(name).SECTIONS]


def sections_of(plan: Plan) -> list[Section[Any]]:
    return [section for section in all_sections() if section.wanted(plan)]
