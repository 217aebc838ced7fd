"""What the readers do to an image, as layers, so that an exported file takes a photo."""

from typing import Any

import keras
from keras import ops

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, serializable
from keras_spatial.export.signature import name_outputs, named_inputs, pack_inputs
from keras_spatial.ops.pixels import range_factor
from keras_spatial.ops.resampling import axis_weights, resampled
from keras_spatial.ops.sets import compact, top

_FILL_SAMPLES = 8  # along each side, as in `letterbox`


def with_preparation(model: Any, input_size: tuple[int, int] | None) -> keras.Model:
    """Return a model that takes images of `input_size`, or of any size, as `predict` takes them."""
    inputs, fits = named_inputs(model), getattr(model, "fits_images", False)
    if input_size is None and not fits:
        return model
    images = [name for name, x in inputs.items() if len(x.shape) == 4]
    if len(images) != 1:
        raise ValueError(f"`image_size` needs one input of images. Received: {list(inputs)}")
    (name,) = images
    shapes = {key: x.shape[1:] for key, x in inputs.items()}
    shapes[name] = *(input_size or (None, None)), shapes[name][-1]
    given = {key: keras.Input(shapes[key], dtype=x.dtype, name=key) for key, x in inputs.items()}

    fits = fits and input_size != model.image_size
    image = FitImages(model.image_size, model.task.fitting)(given[name]) if fits else given[name]
    outputs = name_outputs(model, model(pack_inputs(model, {**given, name: image})))
    if fits and "boxes" in outputs:
        outputs = ToOwnPixels(model.image_size)(outputs, given[name])
    return keras.Model(given, outputs, name=f"prepared_{model.name}")


@serializable
class FitImages(ConfiguredLayer):
    """Brings `(B, H, W, 3)` images to a size.

    Args:
        fitting: `"crop"` and `"pad"` as in `read_image`, or `"letterbox"` as in `read_boxes`.
    """

    def __init__(self, size: tuple[int, int], fitting: str, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.size, self.fitting = tuple(size), fitting

    def call(self, images: Tensor) -> Tensor:
        images, is_cubic = images * range_factor(images), self.fitting != "letterbox"
        weights, inside, probes = [], [], []
        scaled = _scaled_sides(images, self.size, self.fitting == "crop")
        for length, wanted, side in zip(ops.shape(images)[1:3], self.size, scaled, strict=True):
            margin = (wanted - side) / 2
            margin = {"crop": margin, "pad": ops.round(margin), "letterbox": 0.0}[self.fitting]
            centres = ops.arange(wanted, dtype="float32")[:, None] + 0.5 - margin
            step = ops.cast(length, "float32") / side
            weights.append(axis_weights(length, centres * step, step, is_cubic))
            inside.append(ops.cast(ops.abs(centres - side / 2) < side / 2, "float32"))
            spots = (ops.arange(_FILL_SAMPLES, dtype="float32")[:, None] + 0.5) / _FILL_SAMPLES
            probes.append(axis_weights(wanted, ops.floor(spots * side) + 0.5, 1.0))
        fitted = resampled(images, *weights)
        fill = 255.0 if is_cubic else _median(resampled(fitted, *probes))
        covered = (inside[0] * ops.transpose(inside[1]))[None, :, :, None]
        fitted = covered * fitted + (1 - covered) * fill
        return fitted / range_factor(fitted)  # or the model would brighten a nearly black image

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], *self.size, 3


@serializable
class ToOwnPixels(ConfiguredLayer):
    """Takes detections back from a letterbox, and drops those that lay wholly on its filling."""

    def __init__(self, size: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.size = tuple(size)

    def call(self, found: dict[str, Tensor], images: Tensor) -> dict[str, Tensor]:
        height, width = (ops.cast(side, "float32") for side in ops.shape(images)[1:3])
        rows, columns = _scaled_sides(images, self.size, fills=False)
        frame = ops.stack([width, height] * 2)
        boxes = ops.minimum(found["boxes"] * (frame / ops.stack([columns, rows] * 2)), frame)
        real = ops.min(boxes[..., 2:] - boxes[..., :2], axis=-1) > 0  # padding has no area either
        kept = {
            "boxes": ops.where(real[..., None], boxes, -1.0),
            **{key: ops.where(real, found[key], -1) for key in ("labels", "confidence")},
        }
        count = ops.sum(ops.cast(real, "int32"), axis=1)
        return {**{key: compact(x, real) for key, x in kept.items()}, "num_detections": count}

    def compute_output_spec(self, found: Any, images: Any) -> dict[str, keras.KerasTensor]:
        return {key: keras.KerasTensor(x.shape, x.dtype) for key, x in found.items()}


def _scaled_sides(images: Tensor, size: tuple[int, ...], fills: bool) -> list[Tensor]:
    """Return the height and width at which the images fill `size`, or fit inside it."""
    sides = [ops.cast(side, "float32") for side in ops.shape(images)[1:3]]
    zoom = (ops.maximum if fills else ops.minimum)(size[0] / sides[0], size[1] / sides[1])
    return [x * zoom if fills else ops.maximum(ops.round(x * zoom), 1.0) for x in sides]


def _median(samples: Tensor) -> Tensor:
    """Return `(B, 1, 1, 3)` from a square of samples."""
    count = _FILL_SAMPLES**2
    channels = ops.reshape(ops.transpose(samples, (0, 3, 1, 2)), (-1, count))
    middle = top(channels, count // 2 + 1)[0][:, count // 2 - 1 :]
    return ops.reshape(ops.floor(ops.mean(middle, axis=1)), (-1, 1, 1, 3))
