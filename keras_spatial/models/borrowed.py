"""Networks from KerasCV and KerasHub, brought to this package's conventions.

Neither library is imported. What comes out is a plain Functional model.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_spatial.common import Tensor, check_choice


def as_backbone(network: keras.Model, levels: Sequence[str] | None = None) -> keras.Model:
    """Return a trunk for any builder's `backbone=`: 0-255 images in, feature maps out.

    It shares its weights with `network`.

    Args:
        network: A KerasHub image task, such as an `ImageClassifier`, whose scaling of pixels
            becomes the first layer. Or a KerasCV or KerasHub backbone that takes 0-255 images.
        levels: The maps to give, such as `["P2", "P3", "P4"]` for a detector. `Pn` has a stride
            of 2ⁿ. Layers after the coarsest are left out. Defaults to the last map alone.
    """
    trunk = getattr(network, "backbone", network)
    if not getattr(trunk, "inputs", None) or [len(x.shape) for x in trunk.inputs] != [4]:
        raise ValueError(
            f"`network` must be a Functional model of (B, H, W, 3) images. Received: {network!r}"
        )
    outputs = trunk.outputs if levels is None else _pyramid_maps(trunk, levels)
    maps = keras.Model(trunk.inputs[0], outputs[0] if len(outputs) == 1 else outputs, name="maps")
    image = keras.Input(trunk.inputs[0].shape[1:], name="image")
    return keras.Model(image, maps(_scaled(image, _image_converter(network))), name="backbone")


def with_preprocessing(model: keras.Model) -> keras.Model:
    """A KerasHub task prepares its inputs in `predict`. Return a model that does so in layers."""
    if not hasattr(model, "preprocess_samples") or model.preprocessor is None:
        return model
    if (converter := _image_converter(model)) is None or not hasattr(model, "pooler"):
        raise ValueError(
            "Of KerasHub's tasks, only an image classifier can be converted whole. Convert its "
            f"`.backbone`. Received: {type(model).__name__}"
        )
    x = image = keras.Input((None, None, 3), name="image")
    if converter.image_size:
        x = converter.resizing(x)
    return keras.Model(image, model(_scaled(x, converter)), name=model.name)


def _pyramid_maps(trunk: keras.Model, levels: Sequence[str]) -> list[Tensor]:
    pyramid = getattr(trunk, "pyramid_outputs", None) or {
        level: trunk.get_layer(name).output
        for level, name in getattr(trunk, "pyramid_level_inputs", {}).items()
    }
    if not pyramid:
        raise ValueError(
            f"'{trunk.name}' names no pyramid levels. Choose its maps yourself, with "
            "`keras.Model(model.input, [model.get_layer(name).output, …])`."
        )
    if isinstance(levels, str) or not levels:
        raise ValueError(f"`levels` must be a list out of {list(pyramid)}. Received: {levels!r}")
    return [pyramid[check_choice("levels", level, pyramid)] for level in levels]


def _image_converter(network: keras.Model) -> Any:
    return getattr(getattr(network, "preprocessor", None), "image_converter", None)


def _scaled(image: Tensor, converter: Any) -> Tensor:
    if converter is None:
        return image
    scale = np.asarray(1.0 if converter.scale is None else converter.scale).tolist()
    offset = np.asarray(0.0 if converter.offset is None else converter.offset).tolist()
    return keras.layers.Rescaling(scale, offset, name="normalise")(image)
