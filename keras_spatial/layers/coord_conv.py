"""Convolutions that know where they are (Liu et al., arXiv:1807.03247)."""

from typing import Any

from keras import ops

from keras_spatial.common import Shape, Tensor, serializable
from keras_spatial.layers.convolution import Convolution, PerAxis, check_per_axis, per_axis
from keras_spatial.ops.coordinates import coordinate_channels
from keras_spatial.ops.portable import is_portable


@serializable
class CoordConv(Convolution):
    """`AddCoords` followed by a convolution, at about the cost of the convolution alone.

    Takes `(B, *sizes, C)` with one to three spatial axes, of any size. The weights are those of
    the Keras convolution that would follow `AddCoords`: the kernel's last input channels belong to
    the coordinates, and where they are zero this is exactly the plain convolution.

    Args:
        *args, **kwargs: Those of `keras.layers.Conv2D`, and `padding="causal"` in 1D. `groups`
            must be 1, since the coordinates would reach only the last group.
        with_r: Also show the distance from the centre. See `AddCoords`.

    >>> tuple(CoordConv(8, 3, strides=2, padding="same")(ops.ones((1, 10, 6, 3))).shape)
    (1, 5, 3, 8)
    """

    input_axis = -2
    """The kernel's axis of input channels."""

    def __init__(self, *args: Any, with_r: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.with_r = with_r
        if self.groups != 1:
            raise ValueError(
                "`groups` must be 1, since the coordinates would reach only the last group. "
                f"Received: groups={self.groups}"
            )

    def build(self, input_shape: Shape) -> None:
        self.channels = self.pin_input(input_shape)
        axes = self.channels + self.rank + self.with_r, self.filters
        self.add_kernel_and_bias(*(axes if self.input_axis == -2 else axes[::-1]))

    def call(self, inputs: Tensor) -> Tensor:
        inputs = ops.cast(inputs, self.compute_dtype)
        for_inputs, for_coordinates = ops.split(self.kernel, [self.channels], self.input_axis)
        # A convolution is linear in its channels, and the coordinates are the same for every
        # sample. So they are convolved once, and act as a bias that depends on the position.
        coordinates = coordinate_channels(inputs, self.with_r, self.data_format)
        bias = self.add_bias(self.convolve(coordinates, for_coordinates))
        outputs = self.convolve(inputs, for_inputs)
        if is_portable():  # OpenCV takes this sum for a residual, which it cannot broadcast
            bias = ops.broadcast_to(bias, ops.shape(outputs))
        return self.activation(outputs + bias)


@serializable
class CoordConvTranspose(CoordConv):
    """`AddCoords` followed by a transposed convolution. The coordinates are the input's.

    Takes the arguments of `keras.layers.Conv2DTranspose`, and `with_r`. See `CoordConv`.

    >>> tuple(CoordConvTranspose(8, 3, strides=2, padding="same")(ops.ones((1, 5, 3, 3))).shape)
    (1, 10, 6, 8)
    """

    input_axis = -1
    keras_class = "Conv{rank}DTranspose"

    def __init__(
        self,
        filters: int,
        kernel_size: PerAxis,
        strides: PerAxis = 1,
        padding: str = "valid",
        output_padding: PerAxis | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, kernel_size, strides, padding, **kwargs)
        if self.padding == "causal":
            raise ValueError("A transposed convolution cannot have padding='causal'.")
        if output_padding is not None:
            output_padding = check_per_axis("output_padding", output_padding, minimum=0)
        self.output_padding = output_padding

    def geometry(self, rank: int) -> dict[str, Any]:
        geometry = super().geometry(rank)
        if self.output_padding is not None:
            geometry["output_padding"] = per_axis("output_padding", self.output_padding, rank)
        return geometry

    def convolve(self, maps: Tensor, kernel: Tensor) -> Tensor:
        geometry = self.geometry(self.rank)
        del geometry["kernel_size"]
        return ops.conv_transpose(maps, kernel, **geometry)
