"""Networks from KerasCV and KerasHub, brought to this package's conventions.

Neither library is imported. What comes out is a plain Functional model.
"""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_spatial.common import Tensor, check_choice


def as_backbone(
    network: keras.Model,
    levels: Sequence[str] | None = None,
    *,
    scaling: keras.Layer | None = None,
) -> keras.Model:
    """Return a trunk for any builder's `backbone=`: 0-255 images in, feature maps out.

    It shares its weights with `network`. A transformer's tokens become a `(B, h, w, C)` map.

    Args:
        network: A KerasHub image task, such as an `ImageClassifier`, whose scaling of pixels
            becomes the first layer. Or a backbone that takes 0-255 images, or has `scaling`.
        levels: The maps to give, such as `["P2", "P3", "P4"]` for a detector. `Pn` has a stride
            of 2ⁿ. Layers after the coarsest are left out. Defaults to the last map alone.
        scaling: A layer from 0-255 pixels to those that the network was trained on, such as
            `keras.layers.Rescaling` or a KerasHub `ImageConverter`.
    """
    trunk = getattr(network, "backbone", network)
    if not _takes_images(trunk):
        raise ValueError(
            f"`network` must be a Functional model of (B, H, W, 3) images. Received: {network!r}"
        )
    if scaling is None and (scaling := _scaling_of(network)) is None:
        check_takes_pixels(trunk)
    image = keras.Input(trunk.inputs[0].shape[1:], name="image")
    x = _scaled(image, scaling)
    if levels is None and [len(y.shape) for y in trunk.outputs] == [3]:
        # A transformer stays whole: a record may name it, but not its unregistered layers.
        outputs = trunk(keras.tree.pack_sequence_as(trunk.input, [x]))
    else:
        ends = trunk.outputs if levels is None else _pyramid_maps(trunk, levels)
        outputs = keras.Model(trunk.inputs[0], ends[0] if len(ends) == 1 else ends, name="maps")(x)
    maps = keras.tree.map_structure(lambda y: _as_map(y, trunk), outputs)
    return keras.Model(image, maps, name="backbone")


def check_takes_pixels(network: Any) -> None:
    """Refuse another library's network that would misread 0-255 images."""
    if not _takes_images(network):
        return
    if _is_from_hub(network):
        fix = "Give its task, such as an `ImageClassifier.from_preset(…)`, to `models.as_backbone`"
    elif not getattr(network, "include_rescaling", True):
        fix = "Build it with `include_rescaling=True`"
    else:  # it may only wrap such a network
        steps = getattr(network, "operations", network.layers)
        first = next((x for x in steps if not isinstance(x, keras.layers.InputLayer)), None)
        return check_takes_pixels(first)
    raise ValueError(
        f"A backbone gets pixels in 0-255, and this {type(network).__name__} does not scale them. "
        f"{fix}, or say how to scale them: `models.as_backbone(network, scaling=layer)`."
    )


def with_preprocessing(model: keras.Model) -> keras.Model:
    """A KerasHub task prepares its inputs in `predict`. Return a model that does so in layers."""
    if not _is_from_hub(model, "Task"):
        # A copy would no longer show where it came from.
        check_takes_pixels(model)
        return model
    if model.preprocessor is None:
        return model
    if not _is_from_hub(model, "ImageClassifier") or (scaling := _scaling_of(model)) is None:
        raise ValueError(
            "Of KerasHub's tasks, only an image classifier whose preprocessor is a layer can be "
            "converted whole. Convert `models.as_backbone(task)`, or for text its `.backbone`. "
            f"Received: {type(model).__name__}"
        )
    x = image = keras.Input((None, None, 3), name="image")
    if getattr(scaling, "image_size", None):
        x = scaling.resizing(x)
    return keras.Model(image, model(_scaled(x, scaling)), name=model.name)


def _takes_images(network: Any) -> bool:
    return [len(x.shape) for x in getattr(network, "inputs", None) or ()] == [4]


def _is_from_hub(value: Any, *classes: str) -> bool:
    """Whether it is an instance of one of these KerasHub classes: by default, a network."""
    return any(
        cls.__module__.startswith("keras_hub.")
        and cls.__name__ in (classes or ("Backbone", "Task"))
        for cls in type(value).__mro__
    )


def _pyramid_maps(trunk: keras.Model, levels: Sequence[str]) -> list[Tensor]:
    pyramid = getattr(trunk, "pyramid_outputs", None) or {
        level: trunk.get_layer(name).output
        for level, name in getattr(trunk, "pyramid_level_inputs", {}).items()
    }
    if not pyramid:
        raise ValueError(
            f"'{trunk.name}' names no pyramid levels. Leave out `levels` for its last map, or "
            "choose maps with `keras.Model(model.input, [model.get_layer(name).output, …])`."
        )
    if isinstance(levels, str) or not levels:
        raise ValueError(f"`levels` must be a list out of {list(pyramid)}. Received: {levels!r}")
    return [pyramid[check_choice("levels", level, pyramid)] for level in levels]


def _as_map(tokens: Tensor, trunk: keras.Model) -> Tensor:
    """Drop the class and register tokens, which come first, and lay out the patches' tokens."""
    if len(tokens.shape) != 3:
        return tokens
    sides, (_, count, channels) = trunk.inputs[0].shape[1:3], tokens.shape
    if not hasattr(trunk, "patch_size") or None in (count, *sides):
        raise ValueError(
            "Tokens become a map only if the network has a `patch_size` and a fixed image size. "
            f"Received: '{trunk.name}', from {trunk.inputs[0].shape} to {tokens.shape}"
        )
    grid = np.floor_divide(sides, trunk.patch_size).tolist()
    while math.prod(grid) > count:  # Swin merges its patches, 2×2 at a time
        grid = [math.ceil(side / 2) for side in grid]
    patches = keras.layers.Cropping1D((count - math.prod(grid), 0))(tokens)
    return keras.layers.Reshape((*grid, channels))(patches)


def _scaling_of(task: keras.Model) -> keras.Layer | None:
    preprocessor = getattr(task, "preprocessor", None)
    scaling = getattr(preprocessor, "image_converter", preprocessor)
    return scaling if isinstance(scaling, keras.Layer) else None


def _scaled(image: Tensor, scaling: keras.Layer | None) -> Tensor:
    if scaling is None:
        return image
    if not _is_from_hub(scaling, "ImageConverter"):
        return scaling(image)
    scale = np.asarray(1.0 if scaling.scale is None else scaling.scale).tolist()
    offset = np.asarray(0.0 if scaling.offset is None else scaling.offset).tolist()
    return keras.layers.Rescaling(scale, offset, name="normalise")(image)
