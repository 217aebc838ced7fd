"""Which objects a `relation_vqa` model related, found by disturbing each one's looks in turn."""

from dataclasses import dataclass

import keras
import numpy as np

from keras_spatial.common import HEAD_PREFIX, Tensor

_TRIALS = 32
_NOISE = 0.25  # the features are layer-normed, so this is a quarter of their spread


@dataclass(frozen=True)
class Explanation:
    """Positions are `(x, y)` in pixels.

    Attributes:
        subject: `(B, 2)`, where the object that the question picked is.
        objects: `(B, N, 2)`, where each object is.
        influence: `(B, N)`, how far noise on an object's features moves the answer's lead over
            the runner-up. It is 1 for the object that moves it most.
    """

    subject: np.ndarray
    objects: np.ndarray
    influence: np.ndarray


def explain_relations(model: keras.Model, inputs: dict[str, np.ndarray]) -> Explanation:
    """Explain the answers to one question per image. `plots.relations` draws the result."""
    question = np.asarray(inputs["question"])
    if question.ndim != 2:
        raise ValueError(f"Give one question per image. Received: shape {question.shape}")
    if model.blueprint.arguments.get("design") == "paper":
        raise ValueError("The paper's design sums over all cells, and has no subject to show.")
    found = [model.get_layer(name).output for name in ("objects", "subject")]
    found.append(model.get_layer("evidence").input[-1])  # the question, as a vector
    look = keras.Model(model.input, [*found, model.get_layer(HEAD_PREFIX).output])
    objects, subject, question, scores = look.predict(inputs, verbose=0)
    reason = _reasoning(model, *(keras.Input(x.shape[1:]) for x in found))
    runner_up, best = np.argsort(scores)[:, -2:].T

    noise = np.random.default_rng(0).normal(0, _NOISE, (_TRIALS, objects.shape[-1]))
    noise[:, -2:] = 0  # positions stay
    fixed = [np.repeat(x, _TRIALS, axis=0) for x in (subject, question)]
    influence = np.zeros(objects.shape[:2])
    for index in range(objects.shape[1]):
        trials = np.repeat(objects[:, None], _TRIALS, axis=1)
        trials[:, :, index] += noise
        scores = reason.predict([np.concatenate(trials), *fixed], batch_size=1024, verbose=0)
        scores, rows = scores.reshape(len(objects), _TRIALS, -1), np.arange(len(objects))
        influence[:, index] = (scores[rows, :, best] - scores[rows, :, runner_up]).std(axis=1)

    def to_pixels(x: np.ndarray) -> np.ndarray:
        last_pixel = np.array(np.shape(inputs["image"])[2:0:-1]) - 1
        return (x[..., :-3:-1] / model.get_layer("objects").extent + 1) / 2 * last_pixel

    influence /= influence.max(axis=1, keepdims=True).clip(1e-12)
    return Explanation(to_pixels(subject), to_pixels(objects), influence)


def _reasoning(model: keras.Model, objects: Tensor, subject: Tensor, asked: Tensor) -> keras.Model:
    """Call the last layers anew: a model cut from the graph would leave that one unfit to save."""
    x = [model.get_layer("relations")(objects, asked, subject), subject, asked]
    first, last = (model.layers.index(model.get_layer(name)) for name in ("evidence", HEAD_PREFIX))
    for layer in model.layers[first : last + 1]:
        x = layer(x)
    return keras.Model([objects, subject, asked], x)
