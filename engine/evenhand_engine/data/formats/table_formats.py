"""Table formats that keep a log beside their Parquet files. Their folders also hold files that were removed."""

import re
import tempfile
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from evenhand_engine.context import Context
from evenhand_engine.data.formats.parquet_table import read_parquet
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_engine.data.names import listed
from evenhand_engine.files.folders import Folder
from evenhand_schemas.errors import InputError

_DELTA_LOG = "_delta_log/"
_OTHER_LOGS = {
    "an Apache Iceberg table": r"(^|/)metadata/[^/]*(metadata\.json(\.gz)?|version-hint\.text)$",
    "an Apache Hudi table": r"(^|/)\.hoodie/",
    "an Apache Paimon table": r"(^|/)snapshot/snapshot-\d+$",
    "a Lance table": r"(^|/)_versions/[^/]*\.manifest$",
    "the output of a Spark stream": r"(^|/)_spark_metadata/",
}


def find_delta_table(files: list[str], name: str) -> str | None:
    """Give the path of the folder's Delta table, if it holds one. Any other format with a log is refused."""
    roots = sorted({file.partition(_DELTA_LOG)[0] for file in files if f"/{_DELTA_LOG}" in f"/{file}"})
    if len(roots) > 1 or (roots and any(not file.startswith(roots[0]) for file in files if file.endswith(".parquet"))):
        raise InputError(f"{name} holds several tables, with Delta tables at {listed(roots)}. Name the folder of one.")
    for kind, log in _OTHER_LOGS.items() if not roots else ():
        if any(map(re.compile(log).search, files)):
            raise InputError(f"{name} is {kind}, whose files may hold removed rows. Export it as plain Parquet.")
    return roots[0] if roots else None


def read_delta(folder: Folder, root: str, name: str, context: Context) -> tuple[StoredTable, dict[str, Path]]:
    """Give the latest version, and the files that it was read from."""
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ModuleNotFoundError as error:
        raise InputError(f'{name} is a Delta table. To read it, install Evenhand\'s "delta" extra.') from error
    held = {file.removeprefix(root) for file in folder.files() if file.startswith(root)}
    scratch, parts = Path(tempfile.mkdtemp(dir=context.scratch)), {}

    def link(files: list[str]) -> None:
        """The library sees only files that were checked against the allowed locations."""
        for file in files:
            if file not in held:
                raise InputError(f'The log of the Delta table {name} names "{file[:200]}", which is not in its folder.')
            parts[file] = folder.stage(root + file)
            (scratch / "table" / file).parent.mkdir(parents=True, exist_ok=True)
            (scratch / "table" / file).symlink_to(parts[file].resolve())

    try:
        link([file for file in held if file.startswith(_DELTA_LOG)])
        table = DeltaTable(scratch / "table")
        link([unquote(path) for path in table.get_add_actions().column("path").to_pylist()])
        rows = table.to_pyarrow_dataset()
        with pq.ParquetWriter(scratch / "rows.parquet", rows.schema) as writer:
            for fragment in sorted(rows.get_fragments(), key=lambda each: each.path):
                for batch in fragment.to_batches(rows.schema):
                    writer.write_batch(batch)
    except (DeltaError, pa.ArrowInvalid) as error:
        raise InputError(f"The Delta table {name} cannot be read: {str(error)[:300]} Export it as Parquet.") from error
    return read_parquet({name: scratch / "rows.parquet"}, name), parts
