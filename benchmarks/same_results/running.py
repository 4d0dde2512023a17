"""Runs the specs in this process, and saves what each one gives."""

import json
import time
import traceback
from contextlib import chdir
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

import evenhand
from benchmarks.same_results.endpoint import serving
from benchmarks.same_results.inputs import write_inputs
from benchmarks.same_results.specs import SPECS


def result_of(name, endpoint_url):
    keywords = dict(SPECS[name])
    if "baseline" in keywords:
        keywords["baseline"] = result_of(keywords["baseline"], endpoint_url)
    if "protocol" in keywords:
        keywords["model"] = endpoint_url + keywords["model"]
    if callable(keywords.get("model")):
        keywords["model"] = keywords["model"]()
    return (evenhand.audit if name.startswith("audit-") else evenhand.remediate)(**keywords)


def document_of(name, endpoint_url):
    """A refusal or a crash is saved too, so that it is compared and the other specs still run."""
    try:
        return result_of(name, endpoint_url).model_dump(mode="json", by_alias=True)
    except evenhand.EvenhandError as error:
        return {"refusal": str(error)}
    except Exception as error:
        traceback.print_exc()
        return {"crash": repr(error)}


def summary(document):
    if stopped := document.keys() & {"refusal", "crash"}:
        return "".join(f"{kind}: {document[kind]}" for kind in stopped)
    outcome = f"{document['method']}, met: {document['target_met']}" if "after" in document else document["verdict"]
    return " ".join([str(outcome), *(doubt["code"] for doubt in document["doubts"])])


def run_specs(out, inputs, pattern):
    """Returns the exit code, which is 1 if a spec crashed."""
    if not (names := [name for name in SPECS if fnmatch(name, pattern)]):
        raise SystemExit(f"No spec's name matches {pattern}.")
    write_inputs(inputs)
    out.mkdir(parents=True, exist_ok=True)
    print(f"The engine is {Path(find_spec('evenhand_engine').origin).parent}.")
    crashes, run_began = 0, time.perf_counter()
    with chdir(inputs), serving() as endpoint_url:
        for name in names:
            began = time.perf_counter()
            document = document_of(name, endpoint_url)
            (out / f"{name}.json").write_text(json.dumps(document, indent=1).replace(f"{inputs}/", ""))
            crashes += "crash" in document
            print(f"{name:44} {time.perf_counter() - began:5.1f} s  {summary(document)}", flush=True)
    print(f"{len(names)} specs took {time.perf_counter() - run_began:.0f} s, and {crashes} crashed.")
    return int(crashes > 0)
