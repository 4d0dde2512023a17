"""The files of the prediction cache, and the part of their keys that identifies a model."""

import hashlib
import json
import os
import pkgutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evenhand_engine.models.loading import find_loader
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.versions import library_versions
from evenhand_schemas.model_spec import ModelSpec


def can_be_cached(spec: ModelSpec) -> bool:
    """A plug-in's code may change under the same name, as may an endpoint, so their predictions are never kept."""
    return bool(find_loader(spec.architecture) and spec.uri and not spec.is_endpoint)


def model_key(spec: ModelSpec, files: ModelFiles) -> list[object]:
    """List all that a model's own outputs depend on. Its judge is another model."""
    # Thresholds are applied again to stored scores, so their values are no part of the key.
    settings = spec.model_dump(mode="json", exclude={"uri", "threshold", "thresholds", "adapter", "judge"})
    key: list[object] = [files.sha256, files.name, files.adapter and files.adapter.sha256, settings]
    if can_be_cached(spec) and (loader := find_loader(spec.architecture)):
        key.append(library_versions(loader.libraries))
        if "torch" in loader.libraries:
            key.append(pkgutil.resolve_name("evenhand_engine.models.networks.running.device:device_name")())
    return key


@dataclass(frozen=True)
class CacheFiles:
    """A key is anything that JSON can hold. With no folder, nothing is kept."""

    folder: Path | None

    def read(self, key: object) -> bytes:
        with suppress(OSError):
            if path := self._path(key):
                os.utime(path)
                return path.read_bytes()
        return b""

    def write(self, key: object, content: bytes) -> None:
        """A full disk costs the next audit time, never this one its result."""
        with suppress(OSError):
            if path := self._path(key):
                with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                    file.write(content)
                Path(file.name).replace(path)

    def _path(self, key: object) -> Path | None:
        return self.folder and self.folder / f"predictions-{hashlib.sha256(json.dumps(key).encode()).hexdigest()}"
