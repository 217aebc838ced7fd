"""Coordinate grids."""

from collections.abc import Sequence

from keras import ops

from keras_spatial.common import Tensor


def coordinate_grid(sizes: Sequence[Tensor], with_r: bool = False) -> Tensor:
    """Return float32 coordinates of shape `(*sizes, len(sizes) + with_r)`.

    Each axis runs from -1 to 1 over its own length, and is 0 where that length is 1. `r` is the
    distance in pixels from the centre, scaled so that the centre is -1 and the corners are 1.
    """
    steps = ops.meshgrid(*(ops.arange(n, dtype="float32") for n in sizes), indexing="ij")
    centre = ops.stack([ops.cast(n - 1, "float32") / 2 for n in sizes])
    offsets = ops.stack(steps, axis=-1) - centre
    grid = offsets / ops.maximum(centre, 0.5)
    if not with_r:
        return grid
    distance = ops.sqrt(ops.sum(ops.square(offsets), axis=-1, keepdims=True))
    corner = ops.maximum(ops.sqrt(ops.sum(ops.square(centre))), 0.5)
    return ops.concatenate([grid, 2 * distance / corner - 1], axis=-1)


def coordinate_channels(maps: Tensor, with_r: bool, data_format: str) -> Tensor:
    """Return the coordinates of `maps` as a batch of one, in their layout and dtype."""
    last = data_format == "channels_last"
    sizes = ops.shape(maps)[1:-1] if last else ops.shape(maps)[2:]
    grid = coordinate_grid(sizes, with_r)
    return ops.cast(ops.expand_dims(grid if last else ops.moveaxis(grid, -1, 0), 0), maps.dtype)


def append_coordinates(
    maps: Tensor, with_r: bool = False, data_format: str = "channels_last"
) -> Tensor:
    """Append the coordinate channels to every map of the batch."""
    grid = coordinate_channels(maps, with_r, data_format)
    grid = ops.broadcast_to(grid, (ops.shape(maps)[0], *ops.shape(grid)[1:]))
    return ops.concatenate([maps, grid], axis=-1 if data_format == "channels_last" else 1)
