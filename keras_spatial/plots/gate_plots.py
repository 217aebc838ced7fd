"""What a context-gated convolution does to its kernel."""

from collections.abc import Sequence

import numpy as np

from keras_spatial.plots.figures import Figure, panels


def gates(
    values: np.ndarray, images: Sequence[np.ndarray] = (), titles: Sequence[str] = ()
) -> Figure:
    """Show one layer's gates in a column for each sample: by pair of channels, and by tap.

    Args:
        values: `(B, *kernel_size, inputs, outputs)`, from `models.get_gates` or `CGC.gates`.
        images: The samples in 0-255, to show below their gates.
        titles: One for each sample.
    """
    values = np.asarray(values)
    if values.ndim < 4:
        raise ValueError(f"Gates are (B, *kernel_size, inputs, outputs). Received: {values.shape}")
    count = len(values)
    by_channel = values.reshape(count, -1, *values.shape[-2:]).mean(axis=1)
    by_tap = values.mean(axis=(-2, -1)).reshape(count, -1, values.shape[-3])
    figure, axes = panels(count * (3 if len(images) else 2), count, size=(2.0, 1.9))
    for row, (name, maps) in enumerate({"inputs by outputs": by_channel, "taps": by_tap}.items()):
        own = axes[row * count :][:count]
        for value, ax in zip(maps, own, strict=True):
            shown = ax.imshow(value, vmin=maps.min(), vmax=maps.max(), aspect="auto")
        own[0].set_ylabel(name)
        figure.colorbar(shown, ax=own[-1])
    for image, ax in zip(images, axes[2 * count :], strict=False):
        ax.imshow(np.asarray(image).clip(0, 255).astype("uint8"))
    for title, ax in zip(titles, axes[:count], strict=False):
        ax.set_title(title, fontsize=10, parse_math=False)
    return figure
