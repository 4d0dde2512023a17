"""Shows whether two versions of Evenhand give the same results.

    python -m benchmarks.same_results run OUT [--only GLOB] [--inputs DIR]
    python -m benchmarks.same_results compare OLD NEW [--only GLOB] [--show N]

Run it once with each version installed, or first on `PYTHONPATH`, and give both runs the same inputs. It calls only the
public `evenhand` package. `compare` exits with 1 if an estimate, a bound or a verdict moved.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="Run the specs, and save each result as JSON.")
    run.add_argument("out", type=Path)
    run.add_argument("--inputs", type=Path, default=Path(tempfile.gettempdir(), "same_inputs"), help="Made if absent.")
    compare = commands.add_parser("compare", help="Print what differs between two runs.")
    compare.add_argument("old", type=Path)
    compare.add_argument("new", type=Path)
    compare.add_argument("--show", type=int, default=3, help="The most differences to print of each kind in a spec.")
    for command in (run, compare):
        command.add_argument("--only", default="*", help="A pattern for the specs' names, such as 'audit-*'.")
    arguments = parser.parse_args()

    if arguments.command == "compare":
        from benchmarks.same_results.differences import compare_runs

        return compare_runs(arguments.old, arguments.new, arguments.only, arguments.show)
    # The order of a sum depends on the number of threads, which must be set before NumPy and torch are imported.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    from benchmarks.same_results.running import run_specs

    return run_specs(arguments.out.resolve(), arguments.inputs.resolve(), arguments.only)


if __name__ == "__main__":
    sys.exit(main())
