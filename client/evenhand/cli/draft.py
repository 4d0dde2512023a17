"""Tells a model from a table, and drafts the spec that audits them."""

import tempfile
from pathlib import Path

from evenhand.errors import EvenhandError
from evenhand.saving import CHECKPOINT_SUFFIXES, PICKLE_SUFFIXES
from evenhand_engine.inspection.draft import SavedModel, column_comments, draft_lines
from evenhand_engine.inspection.saved_models import architecture_of
from evenhand_engine.inspection.tables import describe_columns, local_context, read_table
from evenhand_schemas.specs.dataset import TableFile


def _is_model(path: Path) -> bool:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if path.suffix.lower() in CHECKPOINT_SUFFIXES or set(suffixes) & {*PICKLE_SUFFIXES}:
        return True
    # A gzipped table starts as a compressed pickle does.
    if suffixes[-1:] == [".gz"] and suffixes[-2:-1] != [".tar"]:
        return False
    return (path / "config.json").exists() or architecture_of(path) is not None


def draft_spec(paths: list[Path]) -> str:
    models = list(filter(_is_model, paths))
    tables = [path for path in paths if path not in models]
    if len(models) > 1 or len(tables) > 1:
        raise EvenhandError(
            f"Give one table and one model. {' and '.join(map(str, models if len(models) > 1 else tables))} "
            + ("are models." if len(models) > 1 else "are in no format that Evenhand knows as a model's.")
        )
    lines = ["# A draft: check each guess, and fill in the lines that are commented out."]
    table = TableFile(uri=str(tables[0].resolve())) if tables else None
    model = SavedModel(str(models[0].resolve()), models[0]) if models else None
    with tempfile.TemporaryDirectory() as scratch:
        context, columns = local_context(Path(scratch)), []
        if table:
            stored = read_table(table, [], context)
            columns = describe_columns(stored)
            lines += column_comments(stored.size, columns)
        return "\n".join([*lines, *draft_lines(table, columns, model, context)])
