"""ResNet-18 (He et al., arXiv:1512.03385), padded as torch pads."""

from collections.abc import Mapping

import numpy as np
from keras import layers

from keras_spatial.common import Tensor
from keras_spatial.layers.normalization import BatchNorm

_LAST = {"data_format": "channels_last"}
_STATISTICS = ("weight", "bias", "running_mean", "running_var")


def network(image: Tensor, output: str) -> Tensor:
    """Apply the network to standardised images. Layers are named as in timm."""
    x = layers.ReLU(name="relu1")(_normed(image, 64, 7, 2, "conv1", "bn1"))
    x = layers.ZeroPadding2D(1, name="pool_pad", **_LAST)(x)
    x = layers.MaxPooling2D(3, 2, name="pool", **_LAST)(x)
    stages = []
    for stage, filters in enumerate([64, 128, 256, 512], start=1):
        x = _block(x, filters, 1 if stage == 1 else 2, f"layer{stage}_0")
        x = _block(x, filters, 1, f"layer{stage}_1")
        stages.append(x)
    if output == "vector":
        return layers.GlobalAveragePooling2D(name="summary", **_LAST)(x)
    return x if output == "map" else stages[2:]


def layer_weights(published: Mapping[str, np.ndarray]) -> dict[str, list[np.ndarray]]:
    """Return the weights of each layer, from those of timm's `resnet18`."""
    weights = {}
    for key, value in published.items():
        name, kind = key.rsplit(".", 1)
        if value.ndim == 4:
            weights[name] = [value.transpose(2, 3, 1, 0)]
        elif kind == "running_mean":
            weights[name] = [published[f"{name}.{part}"] for part in _STATISTICS]
    return {name.replace(".", "_"): values for name, values in weights.items()}


def _block(x: Tensor, filters: int, strides: int, name: str) -> Tensor:
    y = _normed(x, filters, 3, strides, f"{name}_conv1", f"{name}_bn1")
    y = _normed(layers.ReLU(name=f"{name}_relu1")(y), filters, 3, 1, f"{name}_conv2", f"{name}_bn2")
    if strides > 1:
        x = _normed(x, filters, 1, strides, f"{name}_downsample_0", f"{name}_downsample_1")
    return layers.ReLU(name=f"{name}_relu2")(layers.Add(name=f"{name}_add")([x, y]))


def _normed(x: Tensor, filters: int, size: int, strides: int, name: str, norm: str) -> Tensor:
    # With a stride, Keras's "same" pads only below and to the right of an even side.
    if strides > 1 and size > 1:
        x = layers.ZeroPadding2D(size // 2, name=f"{name}_pad", **_LAST)(x)
    padding = "same" if strides == 1 else "valid"
    x = layers.Conv2D(filters, size, strides, padding, use_bias=False, name=name, **_LAST)(x)
    return BatchNorm(epsilon=1e-5, name=norm)(x)
