"""The arguments of Keras's convolutions, for layers whose rank comes from their input."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import activations, constraints, initializers, ops, regularizers

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, check_choice, check_count
from keras_spatial.layers.layout import channel_axis, channel_count, check_data_format, spatial_rank
from keras_spatial.ops.windows import Windows

PerAxis = int | Sequence[int]


class Convolution(ConfiguredLayer):
    """Holds, checks and serializes what `keras.layers.Conv2D` takes. Subclasses make the kernel."""

    keras_class = "Conv{rank}D"  # the layer whose output has the same shape

    def __init__(
        self,
        filters: int,
        kernel_size: PerAxis,
        strides: PerAxis = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: PerAxis = 1,
        groups: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(activity_regularizer=regularizers.get(activity_regularizer), **kwargs)
        self.filters = check_count("filters", filters)
        self.kernel_size = check_per_axis("kernel_size", kernel_size)
        self.strides = check_per_axis("strides", strides)
        self.padding = check_choice("padding", str(padding).lower(), ("valid", "same", "causal"))
        self.data_format = check_data_format(data_format)
        self.dilation_rate = check_per_axis("dilation_rate", dilation_rate)
        self.groups = check_count("groups", groups)
        self.activation = activations.get(activation)
        self.use_bias = use_bias
        self.kernel_initializer = initializers.get(kernel_initializer)
        self.bias_initializer = initializers.get(bias_initializer)
        self.kernel_regularizer = regularizers.get(kernel_regularizer)
        self.bias_regularizer = regularizers.get(bias_regularizer)
        self.kernel_constraint = constraints.get(kernel_constraint)
        self.bias_constraint = constraints.get(bias_constraint)
        if np.max(self.strides) > 1 and np.max(self.dilation_rate) > 1:
            raise ValueError(
                "`strides` and `dilation_rate` cannot both be above 1. "
                f"Received: strides={strides}, dilation_rate={dilation_rate}"
            )
        if not use_bias and (bias_regularizer or bias_constraint):
            raise ValueError("`bias_regularizer` and `bias_constraint` need `use_bias=True`.")

    def pin_input(self, input_shape: Shape) -> int:
        """Check the arguments against the input, fix its rank, and return its channel count."""
        axis = channel_axis(self.data_format)
        self.rank = spatial_rank(self, input_shape)
        self.compute_output_shape(input_shape)
        channels = channel_count(self, input_shape, axis)
        self.input_spec = keras.InputSpec(ndim=self.rank + 2, axes={axis: channels})
        return channels

    def add_kernel_and_bias(self, *channel_axes: int) -> None:
        self.kernel = self.add_weight(
            (*self.geometry(self.rank)["kernel_size"], *channel_axes),
            self.kernel_initializer,
            regularizer=self.kernel_regularizer,
            constraint=self.kernel_constraint,
            name="kernel",
        )
        if self.use_bias:
            self.bias = self.add_weight(
                (self.filters,),
                self.bias_initializer,
                regularizer=self.bias_regularizer,
                constraint=self.bias_constraint,
                name="bias",
            )

    def geometry(self, rank: int) -> dict[str, Any]:
        """Return the kernel's geometry, with one value for each spatial axis."""
        if self.padding == "causal" and rank != 1:
            raise ValueError(f"padding='causal' needs one spatial axis. Received: {rank} of them")
        return {
            "kernel_size": per_axis("kernel_size", self.kernel_size, rank),
            "strides": per_axis("strides", self.strides, rank),
            "dilation_rate": per_axis("dilation_rate", self.dilation_rate, rank),
            "padding": self.padding,
            "data_format": self.data_format,
        }

    @property
    def windows(self) -> Windows:
        geometry = self.geometry(self.rank)
        del geometry["data_format"]
        return Windows(**geometry)

    def convolve(self, maps: Tensor, kernel: Tensor) -> Tensor:
        return self.windows.convolve(maps, kernel, self.data_format)

    def add_bias(self, maps: Tensor) -> Tensor:
        if not self.use_bias:
            return maps
        trailing = 0 if self.data_format == "channels_last" else self.rank
        return ops.add(maps, ops.reshape(self.bias, (self.filters, *[1] * trailing)))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        rank = spatial_rank(self, input_shape)
        plain = getattr(keras.layers, self.keras_class.format(rank=rank))
        return tuple(plain(self.filters, **self.geometry(rank)).compute_output_shape(input_shape))

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        config["activation"] = activations.serialize(self.activation)
        for weight in ("kernel", "bias"):
            for role in ("initializer", "regularizer", "constraint"):
                name = f"{weight}_{role}"
                config[name] = keras.saving.serialize_keras_object(getattr(self, name))
        return config


def check_per_axis(name: str, value: PerAxis, minimum: int = 1) -> PerAxis:
    if isinstance(value, Sequence):
        return tuple(check_count(name, item, minimum) for item in value)
    return check_count(name, value, minimum)


def per_axis(name: str, value: PerAxis, rank: int) -> tuple[int, ...]:
    values = tuple(value) if isinstance(value, Sequence) else (value,) * rank
    if len(values) != rank:
        raise ValueError(
            f"`{name}` must be one number, or one for each of the input's {rank} spatial axes. "
            f"Received: {name}={values}"
        )
    return values
