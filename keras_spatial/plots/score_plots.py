"""Where a model is right, and where it is wrong."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np

from keras_spatial.plots.figures import Figure, panels

_MOST_CLASSES = 30


def confusion(truth: Sequence[str], found: Sequence[str]) -> Figure:
    """Draw the confusion matrix of each example's true and predicted class.

    Of more than 30 classes it shows those with the most mistakes, and the others as one.
    """
    names, index = np.unique([*truth, *found], return_inverse=True)
    pairs = index.reshape(2, -1)
    if len(names) > _MOST_CLASSES:
        mistakes = np.bincount(pairs[:, pairs[0] != pairs[1]].ravel(), minlength=len(names))
        shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES])
        pairs = np.where(np.isin(pairs, shown), np.searchsorted(shown, pairs), _MOST_CLASSES)
        names = np.append(names[shown], "(others)")
    counts = np.zeros((len(names),) * 2, int)
    np.add.at(counts, tuple(pairs), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    figure, (ax,) = panels(1, 1, size=(3 + 0.4 * len(names),) * 2, ticks=True)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=8)
    short = [name if len(name) <= 24 else f"{name[:23]}…" for name in names]
    ax.set_xticks(range(len(names)), short, rotation=45, ha="right", parse_math=False)
    ax.set_yticks(range(len(names)), short, parse_math=False)
    ax.set(xlabel="predicted", ylabel="true")
    return figure


def precision_recall(curves: Mapping[str, np.ndarray]) -> Figure:
    """Draw each class's precision at evenly spaced recalls. Of many classes, the 30 worst."""
    worst = sorted(curves, key=lambda name: curves[name].mean())[:_MOST_CLASSES]
    figure, (ax,) = panels(1, 1, size=(7.5, max(4.5, 0.22 * len(worst))), ticks=True)
    lines = [
        ax.plot(np.linspace(0, 1, len(curves[name])), curves[name], ["-", "--", ":"][rank // 10])[0]
        for rank, name in enumerate(worst)
    ]
    ax.set(xlabel="recall", ylabel="precision at an IoU of 0.5", xlim=(0, 1), ylim=(0, 1.02))
    titles = [f"{name} ({curves[name].mean():.2f})" for name in worst]
    for text in figure.legend(lines, titles, loc="outside right upper", fontsize=9).get_texts():
        text.set_parse_math(False)
    return figure


def bars(values: Mapping[str, float]) -> Figure:
    """Draw a bar for each score."""
    figure, (ax,) = panels(1, 1, size=(6, 1 + 0.3 * len(values)), ticks=True)
    ax.bar_label(ax.barh(range(len(values)), list(values.values()), color="gray"), fmt="{:.4g}")
    titles = [textwrap.shorten(name, 50) for name in values]
    ax.set_yticks(range(len(values)), titles, parse_math=False)
    ax.margins(x=0.15)
    ax.invert_yaxis()
    return figure
