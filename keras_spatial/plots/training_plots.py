"""How training went."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from keras_spatial.plots.figures import panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def curves(history: Sequence[Mapping[str, float]]) -> "Figure":
    """Plot each metric against the step, beside its `val_` twin.

    Args:
        history: One row of logs per epoch, each with a `"step"`.
    """
    names = list(dict.fromkeys(key.removeprefix("val_") for key in history[-1] if key != "step"))
    figure, axes = panels(len(names), columns=3, size=(4.0, 3.0), ticks=True)
    steps = [row["step"] for row in history]
    for name, ax in zip(names, axes, strict=True):
        for key, label in ((name, "training"), (f"val_{name}", "validation")):
            if key in history[-1]:
                ax.plot(steps, [row[key] for row in history], marker=".", label=label)
        ax.set_title(name, parse_math=False)
        ax.set_xlabel("step")
        ax.legend()
    return figure
