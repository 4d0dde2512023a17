"""Reads specs from YAML or JSON files, and merges them."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

import yaml

from evenhand.errors import EvenhandError
from evenhand_schemas.base import as_list
from evenhand_schemas.features.situations import IMSITU_START

# Specs are typed by hand, and pasted from web pages. These patterns find what that leaves in them.
_FENCE_OR_COMMENT = re.compile(r"^[ \t]*(```\w*[ \t\r]*|//.*)$", re.MULTILINE)
_INDENT_AND_KEY = re.compile(r"""^[ \t\xa0-]*(["']?[\w.-]+["']?:[ \t\xa0]+)?""", re.MULTILINE)
_SPACE_INDENT = re.compile(r"^ +(?=[\w-])", re.MULTILINE)

_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


def _refuse_repeats(names: list[str]) -> None:
    """A second `fairness_target` would silently replace the first."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f'"{name}" is given twice')


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads the label `no` as false, the key `on` as true and the code `010` as 8. Here they stay text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{pattern})\Z")) for tag, pattern in _SCALARS.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        _refuse_repeats([str(key.value) for key, _ in node.value])
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep=deep) for key, value in node.value}


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats([name for name, _ in pairs])
    return dict(pairs)


def parse_yaml(content: str, source: str) -> Any:
    try:
        # The round trip copies what an alias shares, and refuses what JSON cannot hold.
        return json.loads(json.dumps(yaml.load(content, _Loader)))
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise EvenhandError(
            f"{source} is not valid YAML{line}: {error.problem}. Check its indentation and quotes."
        ) from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise EvenhandError(f"{source} cannot be read: {' '.join(str(error).split())}") from None


def _resolve_paths(part: Any, folder: Path) -> None:
    if isinstance(part, dict) and isinstance(uri := part.get("uri"), str) and uri and "://" not in uri:
        part["uri"] = str(folder / Path(uri).expanduser())
    # The keys of these mappings are the user's own words, and one may be "uri".
    free: tuple[str, ...] = ("tags", "label_map", "prediction_map", "score", "reference_group", "fairness_target")
    free += ("memberships", "group_probabilities", "categories", "groups")
    members = [item for name, item in part.items() if name not in free] if isinstance(part, dict) else part
    for member in members if isinstance(members, list) else []:
        _resolve_paths(member, folder)


def _tidied(text: str) -> str:
    """Turns tabs and no-break spaces in the indentation into spaces, and drops code fences and // comments."""
    one_level = min(map(len, _SPACE_INDENT.findall(text)), default=2)
    text = _INDENT_AND_KEY.sub(lambda match: match[0].replace("\xa0", " ").expandtabs(one_level), text)
    return _FENCE_OR_COMMENT.sub("", text)


def _parse(path: Path) -> Any:
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise EvenhandError(f"{path} is not Unicode text. Save it as UTF-8.") from None
    try:
        return json.loads(text, object_pairs_hook=_json_object, parse_constant=str)
    except json.JSONDecodeError:
        # YAML also reads JSON that has comments or a trailing comma.
        return parse_yaml(_tidied(text), str(path))
    except ValueError as error:
        raise EvenhandError(f"{path} cannot be read: {error}.") from None


def is_policy_file(policy: str) -> bool:
    return Path(policy).suffix.lower() in (".yaml", ".yml", ".json")


def read_spec(path: Path) -> dict[str, Any]:
    """Reads one file. Its relative paths start from its own folder, so that it means the same wherever it is run."""
    if not path.exists():
        raise EvenhandError(f"{path} does not exist.")
    document = _parse(path)
    if not isinstance(document, dict):
        fault = "it is empty" if document is None else "it must be a mapping, with fields such as dataset"
        raise EvenhandError(f"{path} is not a spec: {fault}.")
    _resolve_paths(document, path.parent)
    if isinstance(policy := document.get("policy"), str) and is_policy_file(policy):
        document["policy"] = str(path.parent / Path(policy).expanduser())
    return document


def is_spec_file(path: Path, *, has_other_specs: bool) -> bool:
    """Whether a command's argument is a spec. A JSON file is a table if it looks like one, or `--spec` was given."""
    if path.suffix.lower() != ".json":
        return path.suffix.lower() in (".yaml", ".yml")
    if has_other_specs or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1024)
    text = start.decode(json.detect_encoding(start), "ignore")
    return not (text.lstrip().startswith("[") or IMSITU_START.match(text))


def _merge(earlier: Any, later: Any, field: str, path: Path) -> Any:
    if earlier is None or later is None or earlier == later:
        return later if earlier is None else earlier
    if field in ("fairness_target", "accept"):
        return [*as_list(earlier), *(item for item in as_list(later) if item not in as_list(earlier))]
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {
            key: _merge(earlier.get(key), later.get(key), f"{field}.{key}" if field else key, path)
            for key in earlier | later
        }
    raise EvenhandError(
        f"The spec files disagree on {field}: {path} has {json.dumps(later)}, and an earlier one has "
        f"{json.dumps(earlier)}. Keep it in one of them."
    )


def read_specs(paths: list[Path]) -> dict[str, Any]:
    """Merges the files field by field. Targets and `accept` add up. Two values for another field are refused."""
    document: dict[str, Any] = {}
    for path in paths:
        document = _merge(document, read_spec(path), "", path)
    return document
