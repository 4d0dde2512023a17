"""What is needed to repeat a result."""

from typing import Any

from pydantic import Field, JsonValue

from evenhand_schemas.base import Document


class Provenance(Document):
    """What is needed to repeat a result."""

    checkpoint_sha256: str | None = None
    """The hash of the checkpoint file, or of a model folder's files."""

    adapter_sha256: str | None = None
    """The hash of the adapter's files, where the spec names one."""

    judge_sha256: str | None = None
    """The hash of the judge's files, where a local model judged free text."""

    judge_adapter_sha256: str | None = None
    """The hash of that judge's adapter."""

    data_sha256: dict[str, str] = Field(default_factory=dict)
    """The hash of each table read, by URI. `URI#images` covers the image files that the table names, in row order."""

    spec: dict[str, JsonValue] = Field(default_factory=dict)
    """The spec with its defaults filled in, the model's own classes and preprocessing among them.

    Sent again, it gives the same result. So it holds nothing that Evenhand had to guess.
    """

    preprocess: dict[str, JsonValue] | None = None
    """The preprocessing that was applied, guesses included."""

    image_processor: dict[str, JsonValue] | None = None
    """The settings of a transformers model's own image processor, where it did the preprocessing."""

    seed: int = 0
    """The seed of every random choice."""

    device: str = "cpu"
    """What the model ran on."""

    lower_precision: str | None = None
    """The precision that the clear cases ran in, where that is below single precision. Their scores are rounded."""

    versions: dict[str, str] = Field(default_factory=dict)
    """The versions of Evenhand, Python and the libraries used."""

    def model_hashes(self, model: dict[str, Any]) -> dict[str, str]:
        """Give the hash of each file that a spec's `model` names, by its URI."""
        judge = model.get("judge") or {}
        parts = [
            (model, self.checkpoint_sha256),
            (model.get("adapter"), self.adapter_sha256),
            (judge, self.judge_sha256),
            (judge.get("adapter"), self.judge_adapter_sha256),
        ]
        return {part["uri"]: sha256 for part, sha256 in parts if part and sha256}
