"""`predict` for readers and arrays, on any number of devices.

On TensorFlow Keras would build a `tf.data` pipeline, which is 3 to 12 times slower on 32 images.
"""

from typing import Any

import keras
import numpy as np
from keras import tree

from keras_spatial.datasets.reader import Reader
from keras_spatial.training.devices import devices_of, own_rows


def predict_in_order(
    model: keras.Model,
    data: Reader,
    verbose: Any = "auto",
    steps: int | None = None,
    callbacks: Any = None,
) -> Any:
    """Return the outputs in the order of the reader's source. Its batches may have any shapes."""
    devices = devices_of(model).count
    batches = [own_rows(rows, devices) for rows in data.sorted_batches()[:steps]]
    if not isinstance(callbacks, keras.callbacks.CallbackList):
        settings = {"verbose": verbose, "epochs": 1, "steps": len(batches)}
        callbacks = keras.callbacks.CallbackList(
            callbacks, add_progbar=verbose != 0, model=model, **settings
        )
    model.stop_predicting, outputs = False, []
    callbacks.on_predict_begin()
    for step, rows in enumerate(batches):
        callbacks.on_predict_batch_begin(step)
        outputs.append(model.predict_on_batch(data.inputs_of(rows)))
        callbacks.on_predict_batch_end(step, {"outputs": outputs[-1]})
        if model.stop_predicting:
            break
    callbacks.on_predict_end()
    joined = tree.map_structure(lambda *parts: np.concatenate(parts), *outputs)
    return data.in_order(joined, np.concatenate(batches[: len(outputs)]))
