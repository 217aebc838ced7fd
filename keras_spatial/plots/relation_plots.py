"""What a model answered, and which objects it related."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_spatial.plots.figures import Figure, panels


def relations(
    images: np.ndarray,
    explanation: Any,
    questions: Sequence[str],
    answers: Sequence[str],
) -> Figure:
    """Draw each image with a ring on the subject, and lines to the objects that mattered.

    The more an object moved the model, the heavier its line.

    Args:
        images: `(N, H, W, 3)` in 0-255.
        explanation: From `models.explain_relations`, on these images, or None to draw no lines.
        questions: The text above each image.
        answers: The text below each image.
    """
    figure, axes = panels(len(images), columns=4, size=(2.5, 3.1))
    for index, ax in enumerate(axes):
        ax.imshow(np.asarray(images[index]).clip(0, 255).astype("uint8"), interpolation="nearest")
        ax.set_title(textwrap.fill(questions[index], 28), fontsize=10, parse_math=False)
        ax.set_xlabel(answers[index], fontsize=11, fontweight="bold", parse_math=False)
        if explanation is None:
            continue
        ax.autoscale(False)
        subject = explanation.subject[index]
        for position, weight in zip(
            explanation.objects[index], explanation.influence[index], strict=True
        ):
            line = np.stack([subject, position], axis=1)
            ax.plot(*line, color="black", linewidth=3 * weight, alpha=float(weight) ** 2)
        ax.scatter(
            subject[0], subject[1], s=900, facecolors="none", edgecolors="black", linewidths=1.5
        )
    return figure


def answers(probabilities: np.ndarray, labels: Sequence[str], titles: Sequence[str]) -> Figure:
    """Show the three likeliest of `(N, labels)` answers, under each question's text."""
    figure, axes = panels(len(probabilities), columns=2, size=(4.6, 2.0), ticks=True)
    for row, title, ax in zip(probabilities, titles, axes, strict=True):
        best = np.argsort(row)[-3:]
        ax.barh(range(len(best)), row[best], color="gray")
        ax.set_yticks(range(len(best)), [labels[index] for index in best], parse_math=False)
        ax.set_xlim(0, 1)
        ending = textwrap.wrap(title, 55)[-4:]
        ax.set_title("\n".join(ending), fontsize=9, loc="left", parse_math=False)
    return figure
