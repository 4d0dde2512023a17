"""Complete an image model's preprocessing from the spec and from the model's own settings."""

from evenhand_engine.models.inputs.images import Resizing
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import Preprocess

UNSCALED = Preprocess(mean=0.0, std=1.0)


def complete_preprocess(given: Preprocess | None, own: Preprocess | None, architecture: str) -> Preprocess:
    """The spec's fields win over the model's. Nothing is guessed, since wrong preprocessing gives wrong figures."""
    given_fields = given.model_dump(exclude_none=True) if given else {}
    own_fields = own.model_dump(exclude_none=True) if own else {}
    if "size" in given_fields or "resize" in given_fields:
        own_fields = {name: value for name, value in own_fields.items() if name not in ("size", "resize", "crop")}
    settled = Preprocess.model_validate({"interpolation": "bilinear"} | own_fields | given_fields)
    missing = [name for name in ("mean", "std") if getattr(settled, name) is None]
    if settled.size is None and settled.crop is None:
        missing.insert(0, "size (or resize and crop)")
    if missing:
        raise InputError(
            f"This {architecture} checkpoint does not carry its preprocessing. Give {', '.join(missing)} in "
            "model.preprocess, as the model was trained; mean 0 and std 1 leave pixels in 0 to 1."
        )
    if settled.on_device and settled.interpolation == "lanczos":
        raise InputError("Lanczos resizing cannot be done on the device. Leave model.preprocess.on_device out.")
    return settled


def side_of(preprocess: Preprocess) -> int:
    return preprocess.size or preprocess.crop or 0


def resizing_of(preprocess: Preprocess) -> Resizing:
    side = side_of(preprocess)
    return Resizing(side, side, preprocess.resize, preprocess.interpolation or "bilinear")
