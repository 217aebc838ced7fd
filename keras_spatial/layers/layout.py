"""How layers read the axes of their input."""

import keras

from keras_spatial.common import Shape, check_choice


def check_data_format(data_format: str | None) -> str:
    """Return the data format, which defaults to Keras's setting."""
    data_format = data_format or keras.config.image_data_format()
    return check_choice("data_format", data_format, ("channels_last", "channels_first"))


def channel_axis(data_format: str) -> int:
    return -1 if data_format == "channels_last" else 1


def spatial_rank(layer: keras.layers.Layer, input_shape: Shape) -> int:
    """Return the number of axes besides batch and channels, which must be 1, 2 or 3."""
    if not 3 <= len(input_shape) <= 5:
        raise ValueError(
            f"{type(layer).__name__} takes a batch axis, one to three spatial axes and a channel "
            f"axis. Received: an input of shape {tuple(input_shape)}"
        )
    return len(input_shape) - 2


def channel_count(layer: keras.layers.Layer, shape: Shape, axis: int = -1) -> int:
    """Return the number of channels, which a layer with weights must know when it is built."""
    if (channels := shape[axis]) is None:
        raise ValueError(
            f"{type(layer).__name__} needs to know the number of channels. "
            f"Received: an input of shape {tuple(shape)}"
        )
    return channels
