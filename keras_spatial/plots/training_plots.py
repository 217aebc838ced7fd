"""How training went."""

from collections.abc import Mapping, Sequence

import numpy as np

from keras_spatial.plots.figures import Figure, panels


def curves(history: Sequence[Mapping[str, float]]) -> Figure:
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


def comparison(
    runs: Mapping[str, Sequence[Sequence[float]]], length: float, x_label: str, y_label: str
) -> Figure:
    """For each method, plot the mean of its seeds' curves over a band of their range.

    A curve's points are evenly spaced, and its last lies at `length`.
    """
    figure, (ax,) = panels(1, 1, size=(4.6, 3.2), ticks=True)
    lines = []
    for seeds in map(np.asarray, runs.values()):
        x = np.linspace(0, length, seeds.shape[1] + 1)[1:]
        lines += ax.plot(x, seeds.mean(axis=0))
        ax.fill_between(x, seeds.min(axis=0), seeds.max(axis=0), alpha=0.2)
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    for text in ax.legend(lines, runs).get_texts():
        text.set_parse_math(False)
    return figure
