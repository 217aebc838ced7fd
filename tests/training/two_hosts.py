"""A program for each of two processes: `fit` on a reader, and then the shell's `train`."""

import json

import keras
import numpy as np

import keras_spatial as ks
from keras_spatial.datasets.image_folders import ImageBatches
from keras_spatial.training.devices import all_devices
from keras_spatial_shell import commands


def classifier():
    keras.utils.set_random_seed(0)
    trunk = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(2, 3)])
    return ks.models.cgc_resnet(labels=["a", "b"], backbone=trunk)


def fit(model):
    """Three batches, the last one short: Keras alone would deal one process two, and hang."""
    data = ks.datasets.read_images("images", 8, batch_size=4)
    model.fit(data, epochs=2, shuffle=False, verbose=0)
    return model.get_weights()


if __name__ == "__main__":
    devices, read, batch = all_devices(), [], ImageBatches.batch
    ImageBatches.batch = lambda self, rows, rng: (
        read.append(rows.tolist()) or batch(self, rows, rng)
    )
    is_keras = keras.backend.backend() != "tensorflow"
    with (keras.distribution.DataParallel() if is_keras else devices.engine).scope():
        weights = fit(classifier())
    np.savez(f"weights{devices.process}.npz", *weights)
    print(json.dumps(read), flush=True)
    commands.main()
