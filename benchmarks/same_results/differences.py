"""Finds and prints what differs between two runs' results."""

import json
import math
from collections import Counter, defaultdict
from fnmatch import fnmatch

TOLERANCE = 1e-9
KINDS = ("verdicts", "estimates", "bounds", "doubts", "texts", "hashes", "fields added", "fields removed")
FAILING_KINDS = KINDS[:3]

IGNORED = {"versions", "format_version", "uri", "seconds"}
TEXTS = {"warnings", "advice", "reason", "detail", "remedy", "notice", "selection", "objective", "compared", "scale"}
TEXTS |= {"refusal", "crash", "condition", "setting"}
# These fields name an entry of a list, so that a new entry does not make all that follow it look changed.
NAMING_FIELDS = ("code", "name", "label", "verb", "kind", "metric", "attributes", "values")


def kind_of(path, old, new):
    fields = [step for step in path if not step.startswith("[")]
    is_number = any(isinstance(value, int | float) for value in (old, new))
    if fields[-1] in TEXTS and not is_number:
        return "texts"
    if {"doubts", "accepted_doubts"} & set(fields):
        return "doubts"
    if any(field.endswith(("sha256", "size_bytes")) for field in fields):
        return "hashes"
    if fields[-1] == "verdict" or isinstance(old, bool) or isinstance(new, bool):
        return "verdicts"
    return "bounds" if fields[-1] in ("low", "high") else "estimates"


def by_name(entries):
    named, seen = {}, Counter()
    for entry in entries:
        parts = [entry.get(field) for field in NAMING_FIELDS] if isinstance(entry, dict) else []
        name = " ".join("/".join(map(str, part)) if isinstance(part, list) else str(part) for part in parts if part)
        named[f"[{name}]" if name and not seen[name] else f"[{name}#{seen[name]}]"] = entry
        seen[name] += 1
    return named


def are_equal(old, new):
    if isinstance(old, int | float) and isinstance(new, int | float):
        return math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return old == new


def differences(old, new, path=()):
    """Yields the kind, the path, the old value and the new value of each difference."""
    if isinstance(old, dict) and isinstance(new, dict):
        for field in old | new:
            if field in IGNORED or (*path[-1:], field) == ("provenance", "spec"):
                continue
            if field in old and field in new:
                yield from differences(old[field], new[field], (*path, field))
            else:
                yield "fields added" if field in new else "fields removed", (*path, field), None, None
    elif isinstance(old, list) and isinstance(new, list) and path[-1] == "warnings":
        yield from (("texts", path, text, None) for text in old if text not in new)
        yield from (("texts", path, None, text) for text in new if text not in old)
    elif isinstance(old, list) and isinstance(new, list):
        old, new = by_name(old), by_name(new)
        for name in old | new:
            yield from differences(old.get(name), new.get(name), (*path, name))
    elif not are_equal(old, new):
        yield kind_of(path, old, new), path, old, new


def describe(path, old, new):
    if old is None and new is None:
        return ".".join(step for step in path if not step.startswith("["))
    return f"{'.'.join(path).replace('.[', '[')}: {json.dumps(old)[:160]} -> {json.dumps(new)[:160]}"


def ending(document):
    return next((f"{kind}: {document[kind]}" for kind in ("refusal", "crash") if kind in document), "result")


def lines_by_kind(old, new):
    if ending(old).partition(":")[0] != ending(new).partition(":")[0]:
        return {"verdicts": [f"{ending(old)} -> {ending(new)}"]}
    lines = defaultdict(dict)
    for kind, *difference in differences(old, new):
        lines[kind][describe(*difference)] = None
    # A skops file has other bytes each time that it is saved.
    if old.get("model", {}).get("file_name", "").endswith(".skops"):
        lines.pop("hashes", None)
    return {kind: list(lines[kind]) for kind in KINDS if kind in lines}


def compare_runs(old_folder, new_folder, pattern, most_shown):
    """Returns the exit code, which is 1 if an estimate, a bound or a verdict moved, or if a result is missing."""
    old, new = (
        {path.stem: path for path in folder.glob("*.json") if fnmatch(path.stem, pattern)}
        for folder in (old_folder, new_folder)
    )
    if not (names := sorted(old.keys() & new.keys())):
        raise SystemExit(f"{old_folder} and {new_folder} have no result in common.")
    specs_by_kind, fields = Counter(), Counter()
    for name in names:
        found = lines_by_kind(json.loads(old[name].read_text()), json.loads(new[name].read_text()))
        specs_by_kind.update(found.keys())
        # A new field appears in nearly every result, so each is listed once, at the end.
        fields.update(f"{kind}: {line}" for kind in ("fields added", "fields removed") for line in found.pop(kind, []))
        if found:
            print(name)
        for kind, lines in found.items():
            print(f"  {kind} ({len(lines)})", *lines[:most_shown], sep="\n    ")
    for line, count in sorted(fields.items()):
        print(f"{line} (in {count} specs)")
    if missing := sorted(old.keys() - new.keys()):
        print(f"{new_folder} lacks {len(missing)} results, such as {missing[0]}. Use --only to compare a part.")
    counts = ", ".join(f"{kind} in {specs_by_kind[kind]}" for kind in KINDS if specs_by_kind[kind])
    print(f"{len(names)} specs were compared. " + (f"Differences: {counts}." if counts else "Nothing differs."))
    return int(bool(missing) or any(specs_by_kind[kind] for kind in FAILING_KINDS))
