"""A first stage of training on 8 of the 25 cells, which has a tenth of the pairs."""

from typing import Any

import keras
import numpy as np

from keras_spatial import datasets
from keras_spatial.layers import AddCoords, RelationNetwork

SIDE, SHOWN = 5, 8
GAIN = 25  # on the sum, which the whole model scales for all 625 pairs


def chosen_cells(scenes: datasets.Scenes, rng: np.random.Generator) -> np.ndarray:
    """Return one-hot rows: the cells that see an object best, and then any others."""
    column, row = np.moveaxis((scenes.centres - 2) // 16, -1, 0)  # cells look at 10, 26, ..., 74
    order = rng.random((len(scenes), SIDE**2))
    np.put_along_axis(order, row * SIDE + column, -1, axis=1)
    return np.eye(SIDE**2, dtype="float32")[order.argsort()[:, :SHOWN]]


def on_chosen_cells(model: Any) -> keras.Model:
    """Return a model that has its own `g`, and shares all else. `hand_over` passes that `g` on."""
    inputs = {
        "image": keras.Input((*model.image_size, 3), name="image"),
        "question": keras.Input((None, model.question_length), name="question"),
        "cells": keras.Input((SHOWN, SIDE**2), name="cells"),
    }
    cells = AddCoords(data_format="channels_last")(model.backbone(inputs["image"]))
    objects = keras.ops.matmul(inputs["cells"], keras.layers.Reshape((SIDE**2, -1))(cells))
    relations = RelationNetwork(model.get_layer("relations").g_units, (), name="relations")
    x = relations(objects, inputs["question"]) * GAIN
    for layer in model.layers[model.layers.index(model.get_layer("scale")) :]:
        x = layer(x)

    # The question and the positions start louder, or the cells' many features drown them.
    seen = np.r_[np.ones(cells.shape[-1] - 2), 3, 3]
    loudness = np.r_[seen, seen, np.full(model.question_length, 4)]
    relations.g[0].kernel.assign(relations.g[0].kernel.numpy() * loudness[:, None])
    return keras.Model(inputs, x)


def hand_over(rehearsed: keras.Model, model: keras.Model) -> None:
    *hidden, kernel, bias = rehearsed.get_layer("relations").get_weights()
    model.get_layer("relations").set_weights([*hidden, GAIN * kernel, GAIN * bias])
