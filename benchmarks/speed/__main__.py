"""Time Evenhand beside its rivals, over HTTP with a warm worker, from POST to result.

    python -m benchmarks.speed [ROW ...]

EVENHAND_TEST_DATA names the folder of public data. The cold_start row times the command line instead.
The resnet row needs SeaweedFS's `weed`, and the rows with several workers need Redis and PostgreSQL too.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.rivals import DEVICE
from benchmarks.speed.rows import Rows
from benchmarks.speed.site import Site

ROWS = (
    "small", "cold_start", "million", "ten_million", "widths", "faces", "early", "heads", "repair", "resnet", "text",
    "short_jobs", "two_workers", "paced_workers", "growth", "dimensions", "memory", "prompts", "precision", "gpu_text",
    "resnet50", "decoding", "study", "shared_models",
)  # fmt: skip


def main(names):
    data = os.environ.get("EVENHAND_TEST_DATA")
    if not data or not set(names) <= set(ROWS):
        sys.exit(f"{__doc__}The rows are {', '.join(ROWS)}.")
    data = Path(data).resolve()
    print(f"{f'{os.cpu_count()} cores, {DEVICE}':58} {'ours':>9} {'rival':>9} {'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder, "server"), folder, data) as site:
        rows = Rows(site, data, Path(folder))
        for name in names or ROWS:
            for row in getattr(rows, name)():
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
